from typing import ClassVar

from llama_index.core.tools import FunctionTool, ToolMetadata
from llama_index.core.tools.tool_spec.base import BaseToolSpec
from pydantic import BaseModel, Field


def weigh(food: str, scales: str = "any") -> str:
    """Weigh some food.

    Args:
        food (str): What to weigh.

    Returns:
        What came of it.
    """
    return f"{food} on the {scales} scales"


class Pour(BaseModel):
    litres: int = Field(description="How much to pour.")


def pour(litres: int) -> str:
    return f"poured {litres}"


class Oven(BaseToolSpec):
    """All that an oven does."""

    spec_functions: ClassVar = ["bake", ("grill", "agrill")]

    def bake(self, minutes: int, fan: bool = False) -> str:
        """Bake for a while."""
        return f"{minutes} minutes, fan {fan}"

    def grill(self, food: str) -> str:
        """Grill some food."""
        return f"grilled {food}"

    async def agrill(self, food: str) -> str:
        return f"grilled {food}"

    def clean(self) -> None:
        """Clean the oven, which is not a tool."""


INSTANCES = [Oven()]
TOOLS = [
    FunctionTool.from_defaults(weigh, name="weigh_food", partial_params={"scales": "brass"}),
    FunctionTool(pour, ToolMetadata(name="pour_water", description="Pour.", fn_schema=Pour)),
    *Oven().to_tool_list(),
]
HIDDEN = {"scales": "brass"}
CALLS = {
    "weigh_food": {"food": "rice"},
    "pour_water": {"litres": 2},
    "bake": {"minutes": 5},
    "grill": {"food": "corn"},
}
