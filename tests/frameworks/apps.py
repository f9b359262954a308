"""For each framework: the source of shop.py, and an app that calls its frozen tools."""

EXAMPLES = {
    "FastMCP": (
        '''
from fastmcp import Context, FastMCP
from fastmcp.dependencies import Depends

mcp = FastMCP("shop")


def open_stock() -> dict[str, int]:
    return {}


@mcp.tool(name="stock_level", timeout=5, annotations={"readOnlyHint": True})
async def level(item: str, ctx: Context, stock: dict[str, int] = Depends(open_stock)) -> int:
    """Count an item's units in stock."""
    return stock[item]
''',
        """
from generated import tools

assert tools.bind(ctx=None, stock={"tea": 7}).call("stock_level", {"item": "tea"}) == 7
assert tools.schemas("mcp")[0]["annotations"] == {"readOnlyHint": True}
""",
    ),
    "The MCP SDK": (
        '''
from mcp.server.mcpserver import MCPServer


def register(server: MCPServer, prices: dict[str, float]):
    @server.tool()
    def price(item: str, units: int = 1) -> float:
        """Price some units of an item."""
        return prices[item] * units

    return price
''',
        """
from mcp.server.mcpserver import MCPServer

from generated import tools
from shop import register

price = register(MCPServer("shop"), {"tea": 2.5})
assert tools.attach(price).call("price", {"item": "tea", "units": 2}) == 5.0
""",
    ),
    "LangChain": (
        '''
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import tool
from pydantic import BaseModel, Field


class Order(BaseModel):
    item: str = Field(description="What to order.")
    units: int = Field(1, ge=1)


@tool("place_order", args_schema=Order)
def order(item: str, units: int, config: RunnableConfig) -> str:
    """Order an item."""
    return f"{units} {item} for {config['configurable']['user']}"
''',
        """
from generated import tools

mine = tools.bind(config={"configurable": {"user": "u1"}})
assert mine.call("place_order", {"item": "tea"}) == "1 tea for u1"
""",
    ),
    "OpenAI Agents": (
        '''
from agents import RunContextWrapper, function_tool


@function_tool(name_override="refund_order", needs_approval=True)
async def refund(ctx: RunContextWrapper[dict[int, str]], order: int) -> str:
    """Refund an order."""
    return f"refunded {ctx.context.pop(order)}"
''',
        """
from agents import RunContextWrapper

from generated import tools

mine = tools.bind(ctx=RunContextWrapper({7: "tea"}))
calls = [{"type": "tool_use", "id": "1", "name": "refund_order", "input": {"order": 7}}]
assert mine.run(calls)[0].pending
assert mine.run(calls, confirm=lambda call: True)[0].text == "refunded tea"
""",
    ),
    "pydantic-ai": (
        '''
from pydantic_ai import Agent, RunContext

agent = Agent(deps_type=dict[str, int])


@agent.tool
def reserve(ctx: RunContext[dict[str, int]], item: str) -> int:
    """Set a unit aside, and count those left."""
    ctx.deps[item] -= 1
    return ctx.deps[item]
''',
        """
from types import SimpleNamespace

from generated import tools

assert tools.bind(ctx=SimpleNamespace(deps={"tea": 3})).call("reserve", {"item": "tea"}) == 2
""",
    ),
    "Strands": (
        '''
from strands import tool


class Till:
    def __init__(self, rate: float) -> None:
        self.rate = rate

    @tool(name="add_tax")
    def taxed(self, amount: float) -> float:
        """Add sales tax to an amount."""
        return amount * (1 + self.rate)
''',
        """
from generated import tools
from shop import Till

assert tools.bind(Till(0.25)).call("add_tax", {"amount": 8}) == 10.0
""",
    ),
    "The Claude Agent SDK": (
        """
from claude_agent_sdk import tool


@tool("stock_level", "Count an item's units in stock.", {"item": str})
async def level(args: dict[str, str]) -> dict[str, object]:
    return {"content": [{"type": "text", "text": f"7 {args['item']}"}]}
""",
        """
from generated import tools

calls = [{"type": "tool_use", "id": "1", "name": "stock_level", "input": {"item": "tea"}}]
assert tools.run(calls)[0].text == "7 tea"
""",
    ),
}
