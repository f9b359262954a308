"""Problems found in the sources, as data."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning"]


class Location(NamedTuple):
    """A span on one line. `path` is relative to the settings' folder, and `excerpt` is the line."""

    path: str
    line: int = 1
    column: int = 1
    width: int = 0
    excerpt: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.line}:{self.column}"


class Fix(NamedTuple):
    """Marks a diagnostic that `check --fix` can act on, while its file has this `fingerprint`."""

    is_safe: bool
    parameter: str
    fingerprint: str


class Problem(NamedTuple):
    """A violation that a stage meets in a tool as it does its own job. `rule` is a rule's name."""

    rule: str
    message: str
    parameter: str | None = None


class Diagnostic(NamedTuple):
    """One violation of a rule. `tool` is the function's `module:qualname`.

    It carries the rule's name and remedy, so a cached build prints without importing the rules.
    """

    code: str
    name: str
    severity: Severity
    message: str
    remedy: str
    location: Location
    tool: str | None = None
    is_style: bool = False
    fix: Fix | None = None
