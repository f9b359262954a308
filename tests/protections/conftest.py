import textwrap
from typing import NamedTuple

import pytest

FUNCTIONS = '''
def wipe() -> str:
    """Wipe the disk."""
    return "wiped"

def ping() -> str:
    """Answer."""
    return "pong"
'''
FASTMCP = "from fastmcp import FastMCP\nmcp = FastMCP('app')\n"
TAGGED = FUNCTIONS.replace("def wipe", "@mcp.tool(tags={'admin'})\ndef wipe").replace(
    "def ping", "@mcp.tool(tags={'public'})\ndef ping"
)
WEB = (
    "from fastapi import FastAPI\nfrom starlette.applications import Starlette\n"
    "from starlette.middleware import Middleware\nfrom starlette.routing import Mount\n"
    "from starlette.middleware.cors import CORSMiddleware\n"
)
HEADS = {
    "fastmcp": FASTMCP + TAGGED,
    "server": f"{FASTMCP}{FUNCTIONS}\nmcp.add_tool(ping)\n",
    "mcp": "from mcp.server.mcpserver import MCPServer\nmcp = MCPServer('app')\n"
    + FUNCTIONS.replace("def ", "@mcp.tool()\ndef "),
    "pydantic_ai": f"from pydantic_ai import Agent, FunctionToolset, Tool\n{FUNCTIONS}\n",
    "langchain": "from langchain_core.tools import tool\n"
    + FUNCTIONS.replace("def ", "@tool\ndef "),
    "agents": "from agents import Agent, Runner, function_tool\n"
    + FUNCTIONS.replace("def ", "@function_tool\ndef "),
    "plain": FUNCTIONS,
}


class Outcome(NamedTuple):
    diagnostics: list
    tools: dict

    @property
    def codes(self):
        return [each["code"] for each in self.diagnostics]

    def option(self, name):
        """The tools that have an option switched on."""
        return [key for key, tool in self.tools.items() if tool.get("options", {}).get(name)]


@pytest.fixture
def build(project):
    """`build(head, source, other_module=...)` freezes app.py, which defines `wipe` and `ping`."""

    def build(head, source="", settings=None, **modules):
        text = f"import os\n{HEADS[head]}{textwrap.dedent(source)}"
        project.write({"app.py": text, **{f"{name}.py": each for name, each in modules.items()}})
        defaults = {"sources": ["app.py"], "discover": "marked", "ignore": ["TF004"]}
        project.configure(**defaults | (settings or {}))
        diagnostics = project.diagnostics("--keep-going")
        has_output = (project.folder / "generated/tools.json").exists()
        return Outcome(diagnostics, project.records() if has_output else {})

    return build
