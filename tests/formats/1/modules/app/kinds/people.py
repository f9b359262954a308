from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import BaseModel

if TYPE_CHECKING:
    from .places import Stop

__all__ = ["Traveller"]


class Traveller(BaseModel):
    name: str
    home: Stop | None = None
