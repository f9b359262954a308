"""`attach` with a framework's whole server or toolset."""

from unittest.mock import Mock

import pytest

from toolfreeze import ToolExecutionError, ToolNotFoundError

SOURCE = '''
from toolfreeze import tool

def _build(factor):
    @tool
    def scale(n: int) -> int:
        """Scale."""
        return n * factor

    return scale

class Cart:
    size = 2

    @tool
    def count(self) -> int:
        """Count."""
        return self.size
'''


def unfrozen() -> int:
    """Do nothing of ours."""
    return 0


def fastmcp_server(functions):
    from fastmcp import FastMCP

    inner, outer = FastMCP("inner", tools=functions), FastMCP("outer")
    outer.mount(inner, namespace="inner")
    return outer


def sdk_server(functions):
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("server")
    for function in functions:
        server.add_tool(function)
    return server


def pydantic_agent(functions):
    from pydantic_ai import Agent, FunctionToolset

    return Agent(tools=functions[:1], toolsets=[FunctionToolset(functions[1:]).prefixed("my")])


def langchain_list(functions):
    from langchain_core.tools import tool

    return [tool(each) for each in functions]


def langgraph_node(functions):
    from langgraph.prebuilt import ToolNode

    return ToolNode(functions)


def openai_agent(functions):
    from agents import Agent, function_tool

    return Agent(name="agent", tools=[function_tool(each) for each in functions])


def strands_agent(functions):
    strands = pytest.importorskip("strands")
    # A model that is never asked. The default one would look for AWS credentials.
    return strands.Agent(model=Mock(stateful=False), tools=list(map(strands.tool, functions)))


SERVERS = [fastmcp_server, sdk_server]
AGENTS = [pydantic_agent, langchain_list, langgraph_node, openai_agent, strands_agent]


@pytest.mark.parametrize("hold", SERVERS + AGENTS)
def test_functions_and_methods_are_found_in_a_frameworks_object(freeze, hold):
    tools, module = freeze(SOURCE)
    attached = tools.attach(hold([module._build(3), module.Cart().count, unfrozen]))
    assert (attached.call("scale", {"n": 2}), attached.call("count")) == (6, 2)
    assert [each.missing for each in attached.describe("mcp")] == [None, None]
    with pytest.raises(ToolNotFoundError, match="anything in this"):
        tools.attach(hold([unfrozen]))


def test_two_closures_for_one_tool_are_not_guessed_between(freeze):
    tools, module = freeze(SOURCE)
    with pytest.raises(ToolExecutionError, match="two different functions"):
        tools.attach([module._build(1), module._build(2)])
