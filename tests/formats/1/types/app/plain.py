import os
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Literal, NewType, NotRequired, TypedDict
from uuid import UUID

Sku = NewType("Sku", str)
SIZES = ("small", "large")


class Line(TypedDict):
    """One line of an order.

    Args:
        sku: What is ordered.
    """

    sku: Sku
    parts: NotRequired[list["Line"]]


def place_order(
    lines: list[Line],
    due: date | None,
    size: Literal["small", "large"] = "small",
    notes: list[str] = [],
    region: Annotated[str, "Where it ships from."] = os.getenv("REGION", "north"),
) -> list[object]:
    """Place an order.

    Args:
        lines: What to order.
        due: When it is needed.

    Note:
        An order cannot be changed afterwards.
    """
    notes.append("placed")
    return [lines, due, size, notes, region]


def refund(order: UUID, amount: Decimal = Decimal("1.50"), wait: timedelta = timedelta(days=1), /, *, why: str = "") -> str:
    """Refund an order."""
    return f"{order.int} {amount} {wait.days} {why}"


async def tally(counts: dict[str, int], span: tuple[int, int], tags: frozenset[str] = frozenset({"b", "a"})) -> int:
    """Add up counts."""
    return sum(counts.values()) + span[1] - span[0] + len(tags)
