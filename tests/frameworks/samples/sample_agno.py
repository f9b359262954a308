from typing import Literal

from agno.agent import Agent
from agno.run import RunContext
from agno.tools import Toolkit, tool


@tool(name="weigh_food", cache_results=False)
def weigh(food: str, unit: Literal["g", "oz"] = "g") -> str:
    """Weigh some food.

    Args:
        food: What to weigh.
        unit: The unit of the answer.

    Returns:
        What came of it.
    """
    return f"7 {unit} of {food}"


def greet(agent: Agent, run_context: RunContext, guests: list[str]) -> str:
    """Greet the guests."""
    return f"hello {' and '.join(guests)}"


class Kitchen(Toolkit):
    def __init__(self, knife: str = "cleaver", **kwargs):
        self.knife = knife
        super().__init__(name="kitchen", tools=[self.chop, self.grate], **kwargs)
        self.register(self.peel, name="peel_fruit")

    def chop(self, food: str, pieces: int = 2) -> str:
        """Chop some food."""
        return f"{food} in {pieces} with a {self.knife}"

    @tool(description="Grate some food finely.")
    def grate(self, food: str) -> str:
        return f"grated {food} beside the {self.knife}"

    def peel(self, fruit: str) -> str:
        """Peel a fruit."""
        return f"peeled {fruit}"


def make_agent():
    return Agent(tools=[weigh, greet, Kitchen()], telemetry=False)


INSTANCES = [Kitchen()]
HIDDEN = {"agent": None, "run_context": None}
CALLS = {
    "weigh_food": {"food": "rice"},
    "greet": {"guests": ["a", "b"]},
    "chop": {"food": "leek", "pieces": 3},
    "grate": {"food": "cheese"},
    "peel_fruit": {"fruit": "pear"},
}
