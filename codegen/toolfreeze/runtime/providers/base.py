"""The protocols that a provider's module follows.

Code that lists tools imports this module only for type checking.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    from ..content import File, Image
    from ..table import Record
    from .raw_call import Call, ModelTurn

Json: TypeAlias = dict[str, Any]
Fields: TypeAlias = Mapping[str, Any]


class Answer(Protocol):
    """The part of a result that a provider reads."""

    @property
    def call(self) -> Call: ...
    @property
    def ok(self) -> bool: ...
    @property
    def text(self) -> str: ...
    @property
    def images(self) -> Sequence[Image]: ...
    @property
    def files(self) -> Sequence[File]: ...


class Provider(Protocol):
    """A format for tool definitions and results."""

    NAME: str

    def define(self, record: Record, schema: Json, strict: bool) -> Json:
        """Build one tool's definition, which may share objects with the arguments.

        `schema` may be that of an earlier definition. Raises ProviderOptionError.
        """

    def collect(self, definitions: Iterable[Json], /) -> list[Json]:
        """Combine definitions into the list that is sent."""

    def split(self, tools: Iterable[Json], /) -> list[Json]:
        """Undo `collect`."""

    def rename(self, definition: Json, name: str) -> Json:
        """Copy a definition under another name."""

    def parts(self, definition: Json) -> tuple[Any, Any, Any]:
        """Return a definition's name, description and parameters, unchecked."""

    def reply(self, results: Iterable[Answer], model: str | None = None) -> list[Json]:
        """Build the messages that answer a response, for `model` if its id is known."""


class Reader(Provider, Protocol):
    """A provider whose calls arrive in a model's response."""

    def read(self, data: Fields) -> ModelTurn | None:
        """Read a whole response, or return None if it is not this provider's."""

    def turn(self, items: list[Json]) -> list[Json]:
        """Build the messages that hold a turn's items, less what a server would refuse."""

    def owns(self, item: Fields) -> bool:
        """Whether a call, block or part taken out of a response is this provider's."""

    def calls(self, items: Sequence[Any], refusal: str | None) -> list[Call]:
        """Return the calls among such items, each with `refusal`."""


class DeferredLoader(Reader, Protocol):
    """A provider that can search for tools and load them on demand."""

    SEARCH_TOOL: dict[str, str]

    def defer(self, definitions: Iterable[Json]) -> list[Json]:
        """Mark definitions to stay out of the prompt until SEARCH_TOOL finds them."""
