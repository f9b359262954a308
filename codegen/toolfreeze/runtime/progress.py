"""Progress reports, which a tool sends to the app while it runs."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal, TypeAlias

    Level: TypeAlias = Literal["debug", "info", "warning", "error"]

_LEVELS = ("debug", "info", "warning", "error")


class ProgressUpdate:
    """One report from a running tool: a step, or else a log message.

    Attributes:
        call_id: The id of the call, or None.
        name: The tool's name.
        progress: How much is done. None for a log message.
        total: How much there is to do, if the tool knows.
        message: What the tool says about it, if anything.
        level: The level of a log message. None for a step.
    """

    __slots__ = ("call_id", "level", "message", "name", "progress", "total")

    def __init__(
        self,
        call_id: str | None,
        name: str,
        progress: float | None = None,
        total: float | None = None,
        message: str | None = None,
        level: Level | None = None,
    ) -> None:
        self.call_id = call_id
        self.name = name
        self.progress = progress
        self.total = total
        self.message = message
        self.level = level

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self.__slots__)
        return f"ProgressUpdate({fields})"


class Progress:
    """The type of a hidden parameter through which a tool reports. It needs no binding.

    Its methods are plain calls, from any thread. `Progress()` drops every report, which suits a
    test that calls the function itself.
    """

    __slots__ = ("_call_id", "_listener", "_name")

    def __init__(
        self,
        listener: Callable[[ProgressUpdate], object] | None = None,
        call_id: str | None = None,
        name: str = "",
    ) -> None:
        self._listener = listener
        self._call_id = call_id
        self._name = name

    def __call__(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """Report how much is done."""
        if self._listener is not None:
            self._listener(ProgressUpdate(self._call_id, self._name, progress, total, message))

    def log(self, message: str, level: Level = "info") -> None:
        """Send a log message."""
        if level not in _LEVELS:
            raise ValueError(f"there is no level {level!r}: choose from {', '.join(_LEVELS)}")
        if self._listener is not None:
            self._listener(ProgressUpdate(self._call_id, self._name, message=message, level=level))


def is_progress(kind: str | None) -> bool:
    """Whether the class of a hidden parameter, given as `module:qualname`, is `Progress`."""
    return kind in ("toolfreeze:Progress", "toolfreeze.runtime.progress:Progress")
