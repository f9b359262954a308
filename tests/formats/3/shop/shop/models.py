from enum import Enum

from pydantic import BaseModel, Field, field_validator


class Kind(Enum):
    LATE = "late"
    LOST = "lost"


class Reason(BaseModel):
    """Why it was refunded."""

    kind: Kind
    text: str = ""

    @field_validator("text")
    @classmethod
    def lowered(cls, value):
        return value.lower()


class Filter(BaseModel):
    item: str
    limit: int = Field(10, le=50)


class Receipt(BaseModel):
    note: str


class Audited(Receipt):
    secret: str
