"""What the tools take and return."""

from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import BaseModel, Field, NaiveDatetime, field_validator


class Equipment(StrEnum):
    """Something that a room may have."""

    SCREEN = "screen"
    CAMERA = "camera"
    WHITEBOARD = "whiteboard"


class Slot(BaseModel):
    """A stretch of time.

    Attributes:
        start: In the office's local time, with no offset, on a quarter of an hour.
        minutes: How long it lasts.
    """

    start: NaiveDatetime
    minutes: int = Field(30, ge=15, le=480)

    @field_validator("start")
    @classmethod
    def _on_a_quarter(cls, start: datetime) -> datetime:
        if start.minute % 15 or start.second or start.microsecond:
            raise ValueError("a slot starts on a quarter of an hour")
        return start

    @property
    def end(self) -> datetime:
        return self.start + timedelta(minutes=self.minutes)


class Room(BaseModel):
    """A meeting room."""

    name: str
    seats: int
    equipment: list[Equipment]


class Booking(BaseModel):
    """A room that is held for a meeting."""

    id: int
    room: str
    title: str
    slot: Slot
