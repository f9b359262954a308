from typing import Annotated

from pydantic import BaseModel, Field

from toolfreeze import tool


class Place(BaseModel):
    """Somewhere on Earth."""

    town: str
    country: str = "NO"


@tool(read_only=True, title="Forecast")
def forecast(place: Place, days: Annotated[int, Field(ge=1, le=7)] = 3) -> list[str]:
    """Forecast the weather – in “plain” words.

    Args:
        days: How far ahead.
    """
    return [f"rain in {place.town}, {place.country}"] * days
