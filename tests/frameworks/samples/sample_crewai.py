from crewai.tools import BaseTool, tool
from pydantic import BaseModel, Field


@tool("Weigh the Cook's Food")
def weigh(food: str, bowls: int = 1) -> str:
    """Weigh some food.

    Args:
        food: What to weigh.

    Returns:
        What came of it.
    """
    return f"{bowls} bowls of {food}"


class Pot(BaseModel):
    litres: int


class BoilInput(BaseModel):
    pot: Pot = Field(description="What to boil it in.")
    salted: bool = False


class Boil(BaseTool):
    name: str = "BoilH2OFast"
    description: str = Field(default="Boil water.")
    args_schema: type[BaseModel] = BoilInput
    stove: str = "gas"

    def __init__(self, **kwargs):
        super().__init__(**kwargs)

    def _run(self, pot: dict, salted: bool = False) -> str:
        return f"{pot['litres']} litres on {self.stove}, salted {salted}"


class Rest(BaseTool):
    name: str = "2 let the dough rest under a damp cloth until it has doubled in size, or longer"
    description: str = "Let the dough rest."

    def _run(self, minutes: int) -> str:
        return f"rested {minutes}"


INSTANCES = [Boil(stove="coal"), Rest()]
TOOLS = [weigh, *INSTANCES]
HIDDEN = {}
CALLS = {
    "weigh_the_cooks_food": {"food": "rice"},
    "boil_h2o_fast": {"pot": {"litres": 2}},
}
