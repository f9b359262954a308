"""The rules about what clients are sent report what is true, and nothing else."""

import json
import shutil

import pytest

HEADER = """
import datetime, enum, time, uuid
from typing import Annotated, Literal
from fastmcp import FastMCP
from pydantic import BaseModel, Field
from toolfreeze import tool

mcp = FastMCP()
WORDS = {"oak", "ash", "elm", "fir", "yew"}

class Box(BaseModel):
    corner: tuple[int, int]
    kinds: list[str] = list(WORDS)
"""


def codes(project, parameters="", above="@mcp.tool", doc="Do it.", name="work"):
    source = f"{HEADER}\n{above}\ndef {name}({parameters}) -> str:\n    {doc!r}\n"
    project.write({"app.py": source})
    project.configure(sources=["app.py"], discover="marked", dispatch=False)
    found = project.diagnostics()
    assert "error" not in [each["severity"] for each in found], found
    return sorted(each["code"] for each in found if each["code"].startswith("TF51"))


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("a: tuple[int, str] | None = None", ["TF510"]),
        ("a: list[Box]", ["TF510", "TF513"]),
        ("a: list, b: tuple[int, ...], c: set[str]", []),
        ("a: str = ','.join(WORDS)", ["TF513"]),
        ("a: str = Field(description=f'One of {[w.upper() for w in WORDS]}')", ["TF513"]),
        ("a: str = ','.join(sorted(w.upper() for w in WORDS))", []),
        ("a: str = ','.join(sorted(WORDS)), b: set[str] = WORDS, c: int = len(WORDS)", []),
        ("a: list[int] = list({3, 1, 2})", []),
        ("a: datetime.date = datetime.date.today(), b: float = time.time()", ["TF513"] * 2),
        ("a: datetime.time = datetime.time(9)", []),
        ("a: str = Field(default_factory=lambda: uuid.uuid4().hex)", []),
    ],
)
def test_parameters(project, parameters, expected):
    assert codes(project, parameters) == expected


def test_our_own_definitions_are_mended_and_stable(project):
    parameters = "a: Box, b: Annotated[str, Field(pattern='(?i)a')], c: str = ','.join(WORDS)"
    assert codes(project, parameters, above="@tool") == []


def test_the_contract_keeps_sets_in_order(project):
    codes(project, "a: str = ','.join(WORDS)")
    (parameter,) = project.records()["work"]["input_schema"]["properties"].values()
    assert parameter["default"] == "ash,elm,fir,oak,yew"


REFUSED = [r"(?i)a", r"(?P<x>a)", r"\Aa\z", r"a\-b", r"[\@]", r"https\:", r"a]", r"[[:alpha:]]"]
TAKEN = [r"^[A-Z]+-\d+(?:-\d+)*$", r"\p{L}", r"(?<x>a)", r"[a\-z]\/", r"[a&&b]", r"\u00e9+?"]


@pytest.mark.parametrize("pattern", REFUSED + TAKEN)
def test_patterns(project, pattern):
    found = codes(project, f"a: Annotated[str, Field(pattern={pattern!r})]")
    assert found == ["TF511"] * (pattern in REFUSED)


@pytest.mark.skipif(not shutil.which("node"), reason="it needs Node.js")
def test_javascript_agrees_on_the_patterns(project):
    script = f"""console.log(JSON.stringify({json.dumps(REFUSED + TAKEN)}.filter(each => {{
        try {{ new RegExp(each, "u") }} catch {{ return true }}
    }})))"""
    assert json.loads(project.run("node", "-e", script).stdout) == REFUSED


@pytest.mark.parametrize(
    ("name", "hint", "is_wrong"),
    [
        ("deleteIssue", "'readOnlyHint': True", True),
        ("jira_create_issue", "'readOnlyHint': True", True),
        ("purge", "'destructiveHint': False", True),
        ("get_issue", "'destructiveHint': True", True),
        ("get_and_clear", "'destructiveHint': True", False),
        ("preview_delete", "'readOnlyHint': True", False),
        ("list_deleted", "'readOnlyHint': True", False),
        ("last_update", "'readOnlyHint': True", False),
        ("create_issue", "'destructiveHint': False", False),
    ],
)
def test_hints(project, name, hint, is_wrong):
    found = codes(project, above=f"@mcp.tool(annotations={{{hint}}})", name=name)
    assert found == ["TF514"] * is_wrong


@pytest.mark.parametrize(
    ("text", "is_wrong"),
    [
        ("Add.\U000e0049\U000e0067", True),
        ("Add \u202eevil.", True),
        ("Add\u200d\u200c\u200d.", True),
        ("Match \bwords.", True),
        ("Greet \U0001f469\u200d\U0001f4bb \u2764\ufe0f 1\ufe0f\u20e3.", False),
        ("\u0645\u06cc\u200c\u062e\u0648\u0627\u0646\u062f\n\ta\u00a0b", False),
    ],
)
def test_invisible_text(project, text, is_wrong):
    found = codes(project, f"a: Annotated[str, Field(description={text!r})]", doc=text)
    assert found == ["TF515"] * (2 * is_wrong)


def test_a_definition_that_is_written_by_hand(project):
    source = """
        from mcp.types import Tool

        TOOLS = [
            Tool(
                name="tag",
                description="Tag a note.",
                inputSchema={"type": "object", "properties": {"tags": {"type": "array"}}},
            )
        ]
    """
    project.write({"app.py": source})
    project.configure(sources=["app.py"], discover="marked", dispatch=False)
    assert "TF510" in [each["code"] for each in project.diagnostics()]


@pytest.mark.parametrize(
    ("server", "length", "is_long"),
    [
        ("'example.billing-and-cost-management-server'", 18, True),
        ("'example.billing-and-cost-management-server'", 17, False),
        ("'db'", 57, False),
        ("'A server for billing and cost management'", 50, False),
        ("", 51, True),
    ],
)
def test_a_name_is_counted_with_its_servers(project, server, length, is_long):
    above = f"main = FastMCP({server})\nmain.mount(mcp, namespace='x')\n@mcp.tool"
    assert codes(project, above=above, name="w" * (length - 2)) == ["TF512"] * is_long


LISTS_BY_ITSELF = """
from fastmcp import FastMCP
from plainer import simplify

class Server(FastMCP):
    async def list_tools(self):
        return [simplify(each) for each in await super().list_tools()]

mcp = Server("shop")

@mcp.tool
def tag(labels: list[str] | None = None, others: list[str] = [], note: str | None = None) -> str:
    "Tag an order."
"""
PLAINER = """
def simplify(tool):
    for schema in tool.parameters["properties"].values():
        if "anyOf" in schema:
            member = schema.pop("anyOf")[0]
            schema["type"] = member["type"]
            {}
    return tool
"""


@pytest.mark.parametrize(
    "rest", ["", "schema.update(member)", "schema['items'] = member.get('items')"]
)
def test_a_server_whose_own_code_drops_items(project, rest):
    project.write({"app.py": LISTS_BY_ITSELF, "plainer.py": PLAINER.format("schema.update()")})
    project.configure(sources=["app.py"], discover="marked", dispatch=False).generate()
    project.write({"plainer.py": PLAINER.format(rest)})
    found = [each for each in project.diagnostics() if each["code"] == "TF510"]
    told = [(each["path"], each["message"].rpartition(": ")[2]) for each in found]
    assert told == ([] if rest else [("plainer.py", "tag.labels")])


def test_each_tool_that_shares_a_value_made_from_a_set_is_reported(project):
    first = "TEXT = ','.join(WORDS)\n@mcp.tool\ndef first(a: str = TEXT):\n    'Do.'\n@mcp.tool"
    assert codes(project, "a: str = TEXT", above=first) == ["TF513", "TF513"]
