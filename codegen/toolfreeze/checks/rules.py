"""Collects the rules and checks that the family modules define.

`toolfreeze explain`, the rule reference and the rules' tests are all made from `RULES`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..model.diagnostics import Problem
from ..schema.describe import Description
from ..settings import UsageError
from . import clients, documentation, options, project, protections, registration, signatures
from .rule import Fixer, Rule

_FAMILIES = (clients, documentation, options, project, protections, registration, signatures)
_MEMBERS = [member for family in _FAMILIES for member in vars(family).values()]

RULES = sorted({member for member in _MEMBERS if isinstance(member, Rule)})
BY_CODE = {rule.code: rule for rule in RULES}
BY_NAME = {rule.name: rule for rule in RULES}
# By code and safety. A rule may have one of each, and its safe one comes first.
FIXERS = {(each.rule.code, each.is_safe): each for each in _MEMBERS if isinstance(each, Fixer)}
# By each stage's view of a tool.
CHECKS: dict[type, list[Callable[[Any], Iterator[Problem]]]] = {
    ToolOptions: [
        options.check_name,
        *(e.check_options for e in (documentation, options, protections, signatures)),
    ],
    ResolvedTool: [
        e.check_tool for e in (clients, documentation, options, registration, signatures)
    ],
    Description: [documentation.check_description, clients.check_description],
    clients.SentTool: [clients.check_sent],
}


def validate_ignored(codes: Iterable[str]) -> None:
    """Raise UsageError unless each code of the `ignore` setting is a rule that can be ignored."""
    for code in codes:
        if code not in BY_CODE:
            problem = f"there is no rule {code!r}: `toolfreeze explain` lists them"
        elif BY_CODE[code].level == "fatal":
            problem = f"{code} cannot be ignored, since a tool that breaks it cannot be frozen"
        else:
            continue
        raise UsageError(f"[tool.toolfreeze] ignore: {problem}")
