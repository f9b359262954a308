"""Collects the rules and checks that the family modules define.

`toolfreeze explain`, the rule reference and the rules' tests are all made from `RULES`.
"""

from collections.abc import Iterable, Iterator

from ..settings import UsageError
from . import (
    clients,
    decorators,
    documentation,
    options,
    portability,
    project,
    protections,
    registration,
    signatures,
    source_files,
)
from .rule import Check, Fixer, Rule, Violation

_FAMILIES = (
    source_files,
    project,
    documentation,
    signatures,
    decorators,
    registration,
    options,
    protections,
    portability,
    clients,
)
_MEMBERS = [member for family in _FAMILIES for member in vars(family).values()]
_CHECKS = list(dict.fromkeys(member for member in _MEMBERS if isinstance(member, Check)))

RULES = sorted({member for member in _MEMBERS if isinstance(member, Rule)})
BY_CODE = {rule.code: rule for rule in RULES}
BY_NAME = {rule.name: rule for rule in RULES}
# By code and safety. A rule may have one of each, and its safe one comes first.
FIXERS = {(each.rule.code, each.is_safe): each for each in _MEMBERS if isinstance(each, Fixer)}


def violations(subject: object) -> Iterator[tuple[Rule, Violation]]:
    """Run every check that is registered for the class of `subject`."""
    for check in _CHECKS:
        if type(subject) is check.subject:
            for violation in check.find(subject):
                yield check.rule, violation


def validate_ignored(codes: Iterable[str]) -> None:
    """Raise UsageError unless each code of the `ignore` setting is a rule that can be ignored."""
    for code in codes:
        if code not in BY_CODE:
            problem = f"there is no rule {code!r}: `toolfreeze explain` lists them"
        elif not BY_CODE[code].can_ignore:
            problem = f"{code} cannot be ignored, since a tool that breaks it cannot be frozen"
        else:
            continue
        raise UsageError(f"[tool.toolfreeze] ignore: {problem}")
