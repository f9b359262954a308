from google.adk.agents import Agent
from google.adk.tools import FunctionTool, ToolContext
from pydantic import BaseModel


class Pot(BaseModel):
    litres: int


def stir(pot: Pot, tool_context, turns: int = 3) -> str:
    """Stir a pot."""
    return f"{turns} turns in {pot.litres} litres"


async def taste(dish: str, ctx: ToolContext) -> dict:
    """Taste a dish.

    Args:
        dish: What to taste.

    Returns:
        What came of it.
    """
    return {"dish": dish, "good": True}


AGENT = Agent(name="cook", model="gemini-2.5-flash", tools=[FunctionTool(stir), taste])
INSTANCES = []
HIDDEN = {"tool_context": None, "ctx": None}
CALLS = {"stir": {"pot": {"litres": 2}}, "taste": {"dish": "soup"}}
