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
    "        del each['default']\nslim(tool.parameters)",
    "loop": "for each in mcp._tool_manager.list_tools():\n    each.output_schema = None",
}


def codes(project, code, options="", **settings):
    project.write({"app.py": SERVER.format(options=options) + code})
    project.configure(sources=["app.py"], discover="marked", ignore=["TF103"], **settings)
    return [each["code"] for each in project.diagnostics()]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_reported_in_a_contract_and_refuses_calls(edit, project):
    assert codes(project, EDITS[edit], dispatch=False) == ["TF413"]
    assert codes(project, EDITS[edit]) in (["TF305"], ["TF310"])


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
    assert codes(project, "", "structured_output=bool(os.getenv('A'))") == ["TF306"]
