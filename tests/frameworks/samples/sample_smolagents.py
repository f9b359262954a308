from typing import ClassVar

from smolagents import Tool, tool


@tool
def weigh(food: str, bowls: int = 1) -> str:
    """Weigh some food.

    Args:
        food: What to weigh.
        bowls: How many bowls of it.

    Returns:
        What came of it.
    """
    return f"{bowls} bowls of {food}"


class Fry(Tool):
    name = "fry"
    description = "Fry some food."
    inputs: ClassVar = {
        "food": {"type": "string", "description": "What to fry."},
        "minutes": {"type": "integer", "description": "For how long.", "nullable": True},
    }
    output_type = "string"

    def setup(self):
        self.oil = "hot"
        self.is_initialized = True

    def forward(self, food, minutes=2):
        return f"{food} in {self.oil} oil for {minutes}"


INSTANCES = [Fry()]
TOOLS = [weigh, Fry()]
HIDDEN = {}
CALLS = {"weigh": {"food": "rice"}, "fry": {"food": "egg"}}
