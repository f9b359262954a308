"""BAF's Tool, and its Agent as a registry."""

import enum
from typing import Annotated, Any, Optional

import pytest
from pydantic import BaseModel, Field

from toolfreeze.compat.baf import (
    Agent,
    TaskList,
    Tool,
    ToolError,
    Workspace,
    WorkspaceError,
    build_task_tools,
)


class Soil(enum.Enum):
    CLAY = "clay"


class Bed(BaseModel):
    width: float


def sow(
    seed: str,
    depth: Optional[int],  # noqa: UP045
    rows: int | None = None,
    spacing: float = 1.0,
    covered: bool = False,
    days: list[int] = (),
    notes: dict = None,  # noqa: RUF013
    *more,
    **extras,
):
    """Sow seed in a bed, and note
    the date.
    Water it afterwards.

    Args:
        seed: What to sow, by its
            common name.
    """
    return [seed, depth, rows, spacing, covered]


async def dig(bed: Bed, soil: Soil, spades: Annotated[int, Field(ge=1)] = 1, mark=""):
    """Dig.
    then rake"""
    return f"{bed.width} {soil.name}"


def test_the_schema():
    properties = {
        "seed": {"type": "string", "description": "What to sow, by its common name."},
        "depth": {"type": "integer"},
        "rows": {"type": "integer"},
        "spacing": {"type": "number"},
        "covered": {"type": "boolean"},
        "days": {"type": "array", "items": {"type": "integer"}},
        "notes": {"type": "object"},
    }
    assert Tool(sow).openai_schema["function"] == {
        "name": "sow",
        "description": "Sow seed in a bed, and note the date.",
        "parameters": {"type": "object", "properties": properties, "required": ["seed"]},
    }
    assert (Tool(dig).description, Tool(lambda: 1, "one").description) == ("Dig.", "one")
    assert Tool(dig).schema["properties"]["mark"] == {"type": "string"}
    with pytest.raises(TypeError):
        Tool("sow")


def test_what_has_no_particular_type_is_shown_as_a_string():
    def label(tags: list, rows: list[dict], note: Any):
        return [tags, note]

    assert Tool(label).schema["properties"] == {
        "tags": {"type": "array", "items": {"type": "string"}},
        "rows": {"type": "array", "items": {"type": "object"}},
        "note": {"type": "string"},
    }
    assert Tool(label).call({"tags": [1], "rows": [], "note": " a "}) == '[[1], " a "]'


def test_arguments_are_converted():
    given = {"seed": "é", "rows": " 3 ", "spacing": "1e1", "covered": " TRUE "}
    assert Tool(sow).validate_args(given) == {
        "seed": "é",
        "rows": 3,
        "spacing": 10,
        "covered": True,
    }
    assert Tool(sow).call(given) == '["\\u00e9", null, 3, 10.0, true]'
    assert Tool(sow).call({"seed": "a", "depth": None}) == '["a", null, null, 1.0, false]'
    assert Tool(dig).call({"bed": {"width": 2}, "soil": "clay"}) == "2.0 CLAY"


BED = {"bed": {"width": 1}, "soil": "clay"}


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        (sow, [], "Tool 'sow' expects a dict of arguments, got list"),
        (sow, {"z": 1, "a": 2}, "Tool 'sow' received unknown argument(s): ['a', 'z']"),
        (sow, None, "Tool 'sow' missing required argument(s): ['seed']"),
        (sow, {"seed": 1}, "Invalid argument 'seed': expected string, got 1"),
        (sow, {"seed": "", "rows": "x"}, "Invalid argument 'rows': expected integer, got 'x'"),
        (
            sow,
            {"seed": "", "spacing": "nan"},
            "Invalid argument 'spacing': expected number, got 'nan'",
        ),
        (
            sow,
            {"seed": "", "days": ["a"]},
            "Invalid argument 'days': expected array, got ['a'] (days[0]",
        ),
        (
            dig,
            {**BED, "soil": "sand"},
            "Invalid argument 'soil': expected string, got 'sand' (soil",
        ),
        (dig, {**BED, "spades": 0}, "Invalid argument 'spades': expected integer, got 0 (spades"),
        (dig, {**BED, "bed": {"width": "inf"}}, "Invalid argument 'bed'"),
    ],
)
def test_refusals(function, args, message):
    with pytest.raises(ToolError) as caught:
        Tool(function).validate_args(args)
    assert str(caught.value).startswith(message)
    assert Tool(function).call(args) == f"ERROR: ToolError: {caught.value}"


def test_results():
    functions = lambda: None, lambda: {1}, lambda: {}["k"]
    assert [Tool(each).call({}) for each in functions] == ["OK", "{1}", "ERROR: KeyError: 'k'"]


def test_registration():
    agent = Agent("gardener")
    assert agent.tool(sow) is sow and agent.tool(name="till", description="Till.")(dig) is dig
    again = Tool(sow, description="Again.")
    assert agent.add_tool(again) is again
    assert {n: t.description for n, t in agent.tools.items()} == {"sow": "Again.", "till": "Till."}
    with pytest.raises(ValueError, match="'sow' is already registered"):
        agent.new_tool(dig, "sow")
    assert agent.call_tool("dig") == "ERROR: tool 'dig' is not registered"


def test_loading_a_folder(project):
    shed = """
        from __future__ import annotations
        from os.path import join
        from pydantic import BaseModel
        from shed_prices import PRICE

        class Pot(BaseModel):
            size: int

        def repot(pot: Pot) -> int:
            return pot.size * PRICE

        alias = repot
        count = lambda: 2
        def _private(): ...
        """
    files = {"t/shed.py": shed, "t/shed_prices.py": "PRICE = 3", "t/a.py": "def weed(): ..."}
    project.write({**files, "t/below/deep.py": "def deep(): ..."})
    agent = Agent("gardener")
    assert [t.name for t in agent.load_tools(project.folder / "t")] == ["weed", "repot", "count"]
    assert agent.call_tool("repot", {"pot": {"size": 2}}) == "6"
    assert len(Agent("other").load_tools(str(project.folder / "t/below/deep.py"))) == 1
    with pytest.raises(FileNotFoundError, match="load_tools: path does not exist: "):
        agent.load_tools(project.folder / "absent")


@pytest.mark.parametrize(("broken", "printed"), [("def (", ""), ("import not_there", "ran\n")])
def test_a_broken_file_raises_and_nothing_is_registered(project, capsys, broken, printed):
    project.write({"a.py": "print('ran')\ndef weed(): ...", "b.py": broken})
    agent = Agent("gardener")
    with pytest.raises(ToolError, match=r"b\.py could not be loaded"):
        agent.load_tools(project.folder)
    assert (agent.tools, capsys.readouterr().out) == ({}, printed)


def test_workspaces(project):
    project.write({"docs/guide.txt": "hello", "notes/real.txt": "kept"})
    (project.folder / "notes/link").symlink_to("real.txt")
    agent = Agent("gardener")
    agent.new_tool(lambda: "mine", "create_file")
    docs = agent.new_workspace(project.folder / "docs", "docs", None, False, 2)
    assert list(agent.tools) == ["create_file", "list_directory", "read_file"]
    assert docs.top_level_listing() == agent.call_tool("list_directory") == "[FILE] guide.txt"
    assert agent.call_tool("read_file", {"relative_path": "guide.txt"}).startswith("he\n... [trunc")
    agent.add_workspace(Workspace(project.folder / "notes"))

    def delete(path, **where):
        return agent.call_tool("delete_file", {"relative_path": path, **where})

    assert delete("link", workspace="workspace") == "Deleted 'link'."
    assert [each.name for each in (project.folder / "notes").iterdir()] == ["real.txt"]
    assert delete("../x", workspace="workspace") == "ERROR: WorkspaceError: Path escapes workspace"
    assert delete("guide.txt", workspace="docs") == (
        "ERROR: WorkspaceError: Workspace 'docs' is read-only; cannot modify files."
    )
    assert agent.call_tool("list_directory").startswith("ERROR: ValueError: Multiple workspaces")
    agent.new_tool(lambda: "mine too", "read_file")
    assert [agent.call_tool(name) for name in ("create_file", "read_file")] == ["mine", "mine too"]
    with pytest.raises(ValueError, match="already"):
        agent.new_workspace(project.folder)
    with pytest.raises(WorkspaceError):
        Workspace(project.folder / "absent")


def test_tasks():
    tasks, agent = TaskList(), Agent("gardener")
    add, complete, skip = build_task_tools(tasks, None, False, None)
    assert add.call({"descriptions": ["sow", 4]}).startswith("ERROR: ToolError: Invalid argument")
    assert tasks.to_dict() == []
    assert add.call({"descriptions": []}).startswith("ERROR: descriptions list is empty")
    assert add.call({"descriptions": ["sow"]}) == "Added tasks:\n#1: sow"
    assert skip.call({"task_id": 2, "reason": ""}) == "ERROR: no task with id #2."
    agent.new_tool(lambda: "mine", complete.name)
    done = agent.call_tool("complete_task", {"task_id": "1", "result": "sown"}, tasks)
    assert (done, tasks.all_resolved()) == ("Task #1 marked completed — sown", True)
