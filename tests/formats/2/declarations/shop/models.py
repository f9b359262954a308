from enum import Enum
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from .limits import *


def tidy(text):
    return text.strip()


class Kind(Enum):
    LATE = "late"
    LOST = "lost"


class Base(BaseModel):
    model_config = ConfigDict(alias_generator=camel)


class Reason(Base):
    """Why it was refunded."""

    text: Annotated[str, AfterValidator(tidy), Field(max_length=Limits.NOTE)] = ""
    kind: "Kind | None" = None

    @field_validator("text")
    @classmethod
    def lowered(cls, value):
        return value.lower()

    def shout(self):
        return self.text + "!"


class Receipt(BaseModel):
    number: int
