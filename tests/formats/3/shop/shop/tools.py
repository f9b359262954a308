from typing import Annotated

from pydantic import AfterValidator, Field

from toolfreeze import Flatten, Injected, tool

from . import MOST
from .limits import COATS
from .models import Audited, Filter, Reason, Receipt


@tool(requires_confirmation=lambda amount: amount > 100)
def refund(user: str, amount: Annotated[int, Field(le=MOST)] = 500) -> str:
    """Refund an amount."""
    return f"{amount} to {user}"


@tool
def explain(reason: Reason, ledger: Injected[list[str]]) -> Receipt:
    """Note why."""
    ledger.append(reason.kind.value)
    return Audited(note=reason.text, secret="withheld")


@tool(read_only=True)
async def find(where: Flatten[Filter], newest: bool = True) -> list[str]:
    """Find orders."""
    return [type(where).__name__, where.item, str(where.limit)]


@tool
def paint(coats: int = Field(1, le=COATS)) -> int:
    """Paint it."""
    return coats


class Cart:
    @tool
    def add(self, item: Annotated[str, AfterValidator(lambda text: text.strip())]) -> str:
        """Add an item."""
        return item


def make(cost: float):
    @tool
    def price(units: int = 1) -> float:
        """Price some units."""
        return cost * units

    return price
