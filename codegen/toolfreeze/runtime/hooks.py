"""What hooks and `confirm` are given, and their types."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Mapping
    from contextlib import AbstractAsyncContextManager, AbstractContextManager
    from typing import Any, TypeAlias

    from .progress import ProgressUpdate
    from .results import ToolResult

    Decision: TypeAlias = bool | str | Mapping[str, Any] | None
    Confirm: TypeAlias = Callable[["ToolCall"], Decision | Awaitable[Decision]]
    Claim: TypeAlias = Callable[[str], bool | Awaitable[bool]]
    Before: TypeAlias = Callable[["ToolCall"], object]
    After: TypeAlias = Callable[[ToolResult], object]
    Around: TypeAlias = Callable[
        ["ToolCall"], AbstractContextManager[object] | AbstractAsyncContextManager[object]
    ]
    Supply: TypeAlias = Callable[[dict[str, Any]], AbstractAsyncContextManager[Mapping[str, Any]]]
    OnProgress: TypeAlias = Callable[[ProgressUpdate], object]
    OnResult: TypeAlias = Callable[[ToolResult], object]


class ToolCall:
    """A call that is about to run.

    Attributes:
        id: The provider's id for the call, or None. A call that needs approval always has one,
            which no other call of its response has.
        name: The tool's name.
        arguments: The validated arguments by name, with defaults filled in. Do not change them.
        options: The keywords that the tool was marked with, such as `category` and `tags`.
    """

    __slots__ = ("arguments", "id", "name", "options")

    def __init__(
        self, id: str | None, name: str, arguments: Any, options: Mapping[str, Any]
    ) -> None:
        self.id = id
        self.name = name
        self.arguments = arguments
        self.options = options

    def __repr__(self) -> str:
        return f"ToolCall(id={self.id!r}, name={self.name!r}, arguments={self.arguments!r})"
