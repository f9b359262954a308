from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Annotated, Generic, Literal, NamedTuple, TypedDict, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

T = TypeVar("T")


class Colour(StrEnum):
    RED = auto()
    BLUE = auto()


class Point(NamedTuple):
    x: int
    y: int = 0


class Label(TypedDict):
    text: str


@dataclass
class Layer:
    label: Label
    points: list[Point] = field(default_factory=list)


class Shape(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    line_width: int = Field(1, ge=1)
    colour: Colour = Colour.RED


class Circle(Shape):
    kind: Literal["circle"]
    radius: float

    @field_validator("radius")
    @classmethod
    def _positive(cls, radius: float) -> float:
        return abs(radius)


class Group(Shape):
    kind: Literal["group"]
    members: list[Annotated[Circle | Group, Field(discriminator="kind")]]


class Page(BaseModel, Generic[T]):
    items: list[T]
    after: Page[T] | None = None


def draw(shape: Circle | Group, layer: Layer | None = None) -> Shape:
    """Draw a shape."""
    assert layer is None or all(isinstance(point, Point) for point in layer.points)
    return shape


def count(page: Page[Colour], limit: int = Field(10, le=50, alias="max")) -> int:
    """Count a page's items, and those of the pages after it."""
    return min(limit, len(page.items) + (count(page.after, limit) if page.after else 0))


def shout(
    text: Annotated[str, AfterValidator(lambda text: text.upper())],
    marks: list[str] = Field(default_factory=lambda: ["!"]),
) -> str:
    """Say something loudly."""
    return text + "".join(marks)
