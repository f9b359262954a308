"""The records that define a rule, attach a fix to it, and write its samples."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from ..model.diagnostics import Diagnostic, Location, Problem, Severity

if TYPE_CHECKING:
    from ..source.edits import Edit, FunctionSource

Level = Literal["fatal", "error", "warning"]
MakeEdits = Callable[["FunctionSource", Sequence[str]], Iterable["Edit"]]

_MAX_MESSAGE = 600


class RootCause(Problem):
    """Whatever else is wrong with its tool is likely to follow from it, and is not reported."""


class Rule(NamedTuple):
    """A rule, with the text and the samples that `toolfreeze explain` and the tests use.

    A "fatal" rule is an error that cannot be ignored, because no tool can be frozen despite it.
    A style rule has no bearing on whether calls are safe or correct, so it is shown as a count.
    Each sample is a file `tools.py`. `bad` breaks the rule under `settings`. `good` (or `bad`, if
    the remedy is only a setting) passes once `good_settings` is added.
    """

    code: str
    name: str
    level: Level
    explanation: str
    remedy: str
    bad: str = ""
    good: str = ""
    settings: str = ""
    good_settings: str = ""
    is_style: bool = False

    @property
    def severity(self) -> Severity:
        return "warning" if self.level == "warning" else "error"

    def is_ignored(self, codes: Collection[str]) -> bool:
        """Whether `codes`, from the settings or a comment, turn this rule off."""
        return self.level != "fatal" and self.code in codes

    def problem(self, message: str, parameter: str | None = None) -> Problem:
        return Problem(self.name, message, parameter)

    def diagnostic(self, message: str, location: Location, tool: str | None = None) -> Diagnostic:
        """Report a violation. The message is put on one line, and cut if it is very long."""
        message = " ".join(message.split())[:_MAX_MESSAGE]
        return Diagnostic(
            self.code, self.name, self.severity, message, self.remedy, location, tool, self.is_style
        )

    def fixes(self, summary: str, *, is_safe: bool) -> Callable[[MakeEdits], "Fixer"]:
        """Decorate the function that makes this rule's edits. `summary` completes "--fix ..."."""
        return lambda function: Fixer(self, summary, is_safe, function)


class Fixer(NamedTuple):
    """A rule's fix. `edits` gets a function and the `parameter` of each of its violations."""

    rule: Rule
    summary: str
    is_safe: bool
    edits: MakeEdits


def _rule(level: Level, heading: str, *, is_style: bool = False, **texts: str) -> Rule:
    code, name = heading.split()
    return Rule(code, name, level, is_style=is_style, **texts)


fatal = partial(_rule, "fatal")
error = partial(_rule, "error")
warning = partial(_rule, "warning")
style = partial(_rule, "warning", is_style=True)


TITLE_DOC = "Find a book.\n\n    Args:\n        title: Its title.\n    "


def sample(params: str = "", *, above: str = "@tool", doc: str = "") -> str:
    """Write a function named `find`. `above` is the text before its `def` line."""
    doc = doc or (TITLE_DOC if params.partition(":")[0] == "title" else "Find a book.")
    return f'{above}\ndef find({params}) -> str:\n    """{doc}"""\n'.lstrip()


DOCUMENTED = sample("title: str")
LANGCHAIN = "from langchain_core.tools import tool\n\n"
SERVER = "from fastmcp import FastMCP\n\nmcp = FastMCP()\n\n@mcp.tool"
