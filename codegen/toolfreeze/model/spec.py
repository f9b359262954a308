"""The description of a tool that is read from source at build time, or from a live function."""

from collections.abc import Mapping
from dataclasses import field
from enum import Enum
from typing import Any, Literal, TypeAlias

from ..runtime.table import Hidden
from .record import ValueRecord

# How a docstring is read: in one of the ways of the `description` setting, or as a framework does.
OwnStyle: TypeAlias = Literal["summary", "prose", "full"]
# These describe no parameter by its entry in the docstring.
UnparsedStyle: TypeAlias = Literal["nothing", "whole", "whole-and-fields"]
Style: TypeAlias = Literal[
    OwnStyle,
    UnparsedStyle,
    "whole-and-parameters",
    "docstring-parser",
    "fastmcp",
    "langchain",
    "openai-agents",
    "pydantic-ai",
    "smolagents",
    "strands",
]


class Absent(Enum):
    """Marks a default or a return type that has no known value."""

    NONE = "there is none"
    UNKNOWN = "there is one, which cannot be read"

    def __reduce_ex__(self, protocol: object) -> tuple[type, tuple[str]]:
        # Early releases of Python 3.11 pickle a member through `getattr`, which the cache refuses.
        return type(self), (self.value,)


class Parameter(ValueRecord):
    """A parameter that the model fills. A `Field(...)` default is part of `annotation`."""

    name: str
    annotation: Any
    default: Any = Absent.NONE
    # How many of the items in `Annotated` come from a `Field(...)` default.
    default_items: int = 0


class ToolSpec(ValueRecord):
    """Everything that a tool's schemas are made from.

    `model` is an argument model that replaces `parameters`. `explicit_schema` is an input schema
    that the author wrote by hand, which is advertised instead of the derived one. `documented` is
    what the docstring says of each parameter. `closes_classes` means that a class refuses unknown
    keys unless it sets `extra`, which a framework's tool would not expect.
    """

    name: str
    source: str
    description: str
    parameters: tuple[Parameter, ...] = ()
    hidden: tuple[Hidden, ...] = ()
    returns: Any = Absent.NONE
    options: Mapping[str, Any] = field(default_factory=dict)
    is_async: bool = False
    model: Any = None
    documented: Mapping[str, str] = field(default_factory=dict)
    explicit_schema: Mapping[str, Any] | None = None
    closes_classes: bool = False
    # Whether `explicit_schema` is sent just as it is, and not through a framework.
    is_handwritten: bool = False
    # Whether `description` is taken from the docstring that `documented` is.
    is_from_docstring: bool = False
    style: Style = "prose"
