from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, Optional

from toolfreeze import Injected

from .plumbing import Database, Isbn, with_clock

if TYPE_CHECKING:
    from mcp.server.mcpserver import Context as Request

MaybeDatabase = Optional[Database]


def lend(db: Database, /, isbn: Isbn, *, user: str, desk: Injected[int] = 1) -> str:
    """Lend a book."""
    return f"{db.name} {type(isbn).__name__} {user} {desk}"


def search(words: str, db: MaybeDatabase = None, request: Request | None = None) -> str:
    """Search the catalogue."""
    return f"{words} {db and db.name} {request}"


@with_clock
def stamp(clock: str, pages: array[int]) -> str:
    """Stamp some pages."""
    return f"{clock} {sum(pages)}"
