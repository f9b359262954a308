from typing import Annotated

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, FunctionTool
from pydantic import BaseModel, Field


async def weigh(
    food: Annotated[str, "What to weigh."], cancellation_token: CancellationToken, bowls: int = 1
) -> str:
    return f"{bowls} bowls of {food}"


class Oven(BaseModel):
    minutes: int = Field(ge=1, description="How long to bake.")
    fan: bool = False


class Baked(BaseModel):
    note: str


class Bake(BaseTool[Oven, Baked]):
    def __init__(self):
        super().__init__(Oven, Baked, "bake", "Bake what is in the oven.")

    async def run(self, args: Oven, cancellation_token: CancellationToken) -> Baked:
        return Baked(note=f"{args.minutes} minutes, fan {args.fan}")


INSTANCES = [Bake()]
TOOLS = [FunctionTool(weigh, "Weigh some food.", "weigh_food"), *INSTANCES]
HIDDEN = {"cancellation_token": CancellationToken()}
CALLS = {"weigh_food": {"food": "rice"}, "bake": {"minutes": 5}}
