"""Code that changes what a framework sends, after the tool is made, is never missed in silence."""

import pytest

SERVER = '''
import os
from mcp.server import MCPServer

mcp = MCPServer("x")

@mcp.tool({options})
def find(n: int, secret: str = "") -> int:
    """Find."""
    return n

tool = mcp._tool_manager.get_tool("find")
'''
EDITS = {
    "description": "tool.description = 'Other.'",
    "item": "tool.parameters['properties']['n']['enum'] = [1]",
    "removal": "tool.parameters.get('properties', {}).pop('secret')",
    "helper": "def slim(schema):\n    for name, each in schema['properties'].items():\n"
    "        each.pop('default', None)\nslim(tool.parameters)",
    "default": "tool.parameters['properties']['n'].setdefault('minimum', 1)",
    "loop": "for each in mcp._tool_manager.list_tools():\n    each.output_schema = None",
}


def codes(project, code, options="", **settings):
    project.write({"app.py": SERVER.format(options=options) + code})
    project.configure(sources=["app.py"], discover="marked", ignore=["TF103"], **settings)
    return [each["code"] for each in project.diagnostics()]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_refuses_the_tool(edit, project):
    assert codes(project, EDITS[edit], dispatch=False) == ["TF413"]
    assert project.cli("generate").returncode == 1
    assert codes(project, EDITS[edit]) in (["TF305"], ["TF310"])


def recorded(project, code, options=""):
    codes(project, code, options, dispatch=False, live="app:mcp")
    for command in ("record", "generate", "verify"):
        result = project.cli(command)
        assert result.returncode == 0, result
    assert project.diagnostics() == []
    [tool] = project.records().values()
    return tool


@pytest.mark.parametrize(
    ("edit", "path", "expected"),
    [
        ("description", "description", "Other."),
        ("item", "input_schema.properties.n", {"type": "integer", "enum": [1]}),
        ("removal", "input_schema.properties", {"n": {"type": "integer"}}),
        ("helper", "input_schema.properties.secret", {"type": "string"}),
        ("default", "input_schema.properties.n.minimum", 1),
        ("loop", "output_schema", None),
    ],
)
def test_record_freezes_the_edited_definition(edit, path, expected, project):
    value = recorded(project, EDITS[edit])
    for key in path.split("."):
        value = value[key]
    assert value == expected


def test_record_freezes_a_title_that_was_taken_away(project):
    assert "title" not in recorded(project, "tool.title = None", "title='Finder'")["options"]


LIMITED = """
LIMIT = 1
def limit(schema):
    schema["properties"]["n"]["maximum"] = LIMIT
limit(tool.parameters)
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("LIMIT = 1", "LIMIT = 2", ["TF601"]),
        ("maximum", "minimum", ["TF601"]),
        ("limit(tool.parameters)", "", ["TF601"]),
        ("limit(tool.parameters)", "limit(tool.parameters)\ntool.description = 'x'", ["TF601"]),
        ("n: int", "n: float", ["TF601"]),
        ("-> int", "-> float", ["TF601"]),
        ("Find.", "Look.", ["TF601"]),
        ("return n", "return n + 1", []),
        ("LIMIT = 1", "OTHER = 2\nLIMIT = 1  # as before", []),
    ],
)
def test_a_recorded_edit_is_tied_to_its_source(old, new, expected, project):
    recorded(project, LIMITED)
    project.write({"app.py": (project.folder / "app.py").read_text().replace(old, new)})
    assert [each["code"] for each in project.diagnostics()] == expected


@pytest.mark.parametrize(
    ("each", "expected"),
    [("each.model_copy(update={'description': 'Other.'})", ["TF413"]), ("each", [])],
)
def test_a_server_that_rewrites_its_listing(each, expected, project):
    code = f"""
class Own(MCPServer):
    async def list_tools(self):
        return [{each} for each in await super().list_tools() if each.name != "wipe"]
Own("y").add_tool(find)
"""
    assert codes(project, code, dispatch=False) == expected


def test_reading_a_definition_is_no_edit(project):
    code = "names = [name for name in tool.parameters['properties']]\nnames.pop()\n"
    code += "copied = dict(tool.parameters)\ncopied.pop('title')"
    assert codes(project, code) == []


def test_an_output_schema_that_is_decided_at_run_time(project):
    options = "structured_output=bool(os.getenv('UNSET_FLAG'))"
    assert codes(project, "", options) == ["TF306"]
    assert recorded(project, "", options)["output_schema"] is None
