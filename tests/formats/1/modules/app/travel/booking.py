from textwrap import dedent
from typing import TYPE_CHECKING

import app.kinds as kinds
from toolfreeze import tool

from ..kinds import Traveller as Person
from ..kinds.limits import MAX_SEATS
from ..kinds.places import Route

if TYPE_CHECKING:
    from ..kinds import Stop

CLASSES = ["first", "second"]
ABOUT = dedent(
    f"""
    Book up to {MAX_SEATS} seats,
    in {" or ".join(CLASSES)} class.
    """
)


@tool("book", description=ABOUT + "Costs {} euros.".format(9))
def book_seats(who: Person, route: Route, seats: kinds.limits.Seats = 1) -> str:
    return f"{who.home and who.home.town} {[type(stop).__name__ for stop in route]} {seats}"


def helper() -> None:
    """Unmarked, and so no tool."""
