"""A problem found in the sources, as data."""

from typing import NamedTuple, Protocol


class Diagnostic(NamedTuple):
    """`path` is relative to the settings' folder, and `tool` is `module:qualname`."""

    code: str
    severity: str
    message: str
    path: str
    line: int = 1
    column: int = 1
    width: int = 0
    excerpt: str = ""
    tool: str | None = None


class Report(Protocol):
    """Reports that the tool in hand breaks a rule, given by name, at a parameter or as a whole."""

    def __call__(self, rule: str, message: str, parameter: str | None = None, /) -> None: ...
