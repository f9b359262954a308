from pathlib import Path

from pydantic import Field
from vendor import Money
from vendor import load_settings

from toolfreeze import tool

HERE = Path(__file__).parent
settings = load_settings()


@tool(description=(HERE / "orders.md").read_text())
def orders(
    price: Money,
    limit: int = Field(10, le=settings.max_page),
    token: str = Field(settings.token, max_length=settings.max_page),
) -> str:
    return f"{type(price).__name__} {limit}"


def restock(item: str) -> str:
    """Order more of an item."""
    return item


def track(parcel):
    return f"{parcel} is on its way"


TRACK = {
    "name": "track",
    "description": "Track a parcel.",
    "input_schema": {
        "type": "object",
        "properties": {"parcel": {"type": "string", "maxLength": settings.max_page}},
        "required": ["parcel"],
    },
}
offered = [orders, restock] + [TRACK]
