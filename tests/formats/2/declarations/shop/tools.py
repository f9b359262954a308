import functools
from typing import Annotated, Literal

from pydantic import Field

import shop.limits
from toolfreeze import Injected, tool

from . import LARGEST
from .limits import COLOURS, STRICT, doubled
from .models import Reason, Receipt

Amount = Annotated[int, Field(le=1000)]
if STRICT:
    WAIT = 30
else:
    WAIT = 60


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@tool(timeout=WAIT)
@logged
def refund(
    user: str = "ada",  # who asked
    amount: Amount = 1,
    tip: Annotated[int, Field(le=LARGEST)] = 0,
) -> str:
    """Refund an amount."""
    return f"refunded {amount}"


@tool
def explain(reason: Reason | None = None) -> Receipt:
    """Note why."""
    return Receipt(number=1)


@tool
def paint(colour: Literal[*COLOURS] = "red", coats: int = Field(1, le=doubled(2))) -> str:
    """Paint it."""
    return "painted"


class Cart:
    def __init__(self):
        self.items = []

    @tool
    def add(self, count: int = Field(1, le=shop.limits.MOST)) -> int:
        """Add items."""
        return 1


def make():
    SMALL = 5
    calls = 0

    @tool
    def price(size: int = Field(1, le=SMALL)) -> float:
        """Price an item."""
        return 2.5

    return price
