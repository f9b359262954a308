"""The records that define a rule, attach checks and a fix to it, and write its samples."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

from ..model.diagnostics import Diagnostic, Location, Severity

if TYPE_CHECKING:
    from ..source.edits import Edit, FunctionSource
    from ..source.nodes import Node

Subject = TypeVar("Subject")
MakeEdits = Callable[["FunctionSource", Sequence[str]], Iterable["Edit"]]

_MAX_MESSAGE = 600


class Violation(NamedTuple):
    """What a check yields. It may point at a tool's `parameter`, or at a `node` of a module."""

    message: str
    parameter: str | None = None
    node: "Node | None" = None


class Rule(NamedTuple):
    """A rule, with the text and the samples that `toolfreeze explain` and the tests use.

    A "fatal" rule is an error that cannot be ignored, because no tool can be frozen despite it.
    A style rule has no bearing on whether calls are safe or correct, so it is shown as a count.
    Each sample is a file `tools.py`. `bad` breaks the rule under `settings`. `good` (or `bad`, if
    the remedy is only a setting) passes once `good_settings` is added.
    """

    code: str
    name: str
    level: Literal["fatal", "error", "warning"]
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

    @property
    def can_ignore(self) -> bool:
        return self.level != "fatal"

    def is_ignored(self, codes: Collection[str]) -> bool:
        """Whether `codes`, from the settings or a comment, turn this rule off."""
        return self.can_ignore and self.code in codes

    def diagnostic(self, message: str, location: Location, tool: str | None = None) -> Diagnostic:
        """Report a violation. The message is put on one line, and cut if it is very long."""
        message = " ".join(message.split())[:_MAX_MESSAGE]
        return Diagnostic(
            self.code, self.name, self.severity, message, self.remedy, location, tool, self.is_style
        )

    def checks(
        self, subject: type[Subject]
    ) -> Callable[[Callable[[Subject], Iterable[Violation]]], "Check[Subject]"]:
        """Decorate a function that finds this rule's violations in each `subject` of a build."""
        return lambda function: Check(self, subject, function)

    def fixes(self, summary: str, *, is_safe: bool) -> Callable[[MakeEdits], "Fixer"]:
        """Decorate the function that makes this rule's edits. `summary` completes "--fix ..."."""
        return lambda function: Fixer(self, summary, is_safe, function)


class Check(NamedTuple, Generic[Subject]):
    """A function that finds the violations of one rule in one kind of subject."""

    rule: Rule
    subject: type[Subject]
    find: Callable[[Subject], Iterable[Violation]]


class Fixer(NamedTuple):
    """A rule's fix. `edits` gets a function and the `parameter` of each of its violations."""

    rule: Rule
    summary: str
    is_safe: bool
    edits: MakeEdits


def sample(
    parameters: str = "",
    *,
    above: str = "@tool",
    doc: str = "Find a book.",
    returns: str = " -> str",
) -> str:
    """Write a function named `find`. `above` is the text before its `def` line."""
    return f'{above}\ndef find({parameters}){returns}:\n    """{doc}"""\n'.lstrip()


TITLE_DOC = "Find a book.\n\n    Args:\n        title: Its title.\n    "
DOCUMENTED = sample("title: str", doc=TITLE_DOC)
