"""Names the guards that a tool's definition shows, so that `diff` notices when one goes."""

import re
from collections.abc import Iterator

from ..evaluate.names import ExternalSymbol, Names
from ..evaluate.scopes import DefinitionBinding, Placed, ProgramPoint
from ..frameworks.roles import Protection
from ..model.pythons import STANDARD_MODULES
from ..source import nodes
from ..source.walk import callee, calls, dotted, flatten, last_name, own_calls, walk, words
from .options import ToolOptions

CONDITION = "a condition on offering it"
GUARDING_NAME = re.compile(
    r"(?i)auth(?!or(?!i))|access|admin|approv|confirm|guard|permi|protect|redact|require|restrict"
)
# A decorator whose source cannot be read may guard, unless its name shows that it has another job.
_OTHER_JOB = re.compile(
    r"(?i)trac(?:e|ing)|span|telemetry|logfire|\blog(?!in)|observe|instrument|metric|sentry|weave"
    r"|retry|backoff|cache|memoiz|deprecat|beartype|typechecked|^(pydantic|toolfreeze|typing\w*)\."
    r"|\.(get|post|put|patch|delete|route|command|task|prompt|resource|time)$"
)
# A role or a scope is one short word. Longer text is a message, or may be a secret.
_ROLE = re.compile(r"\S{1,30}")


def own_guards(names: Names, options: ToolOptions) -> Iterator[str]:
    for use in options.keywords:
        if use.option == "requires_confirmation" and use.unknown:
            yield f"{use.name}=..."
        elif isinstance(use.role, Protection) and not use.is_off:
            yield from (f"{use.name}={each}" for each in _checks(names, use.value))
    for applied, where, marker in options.candidate.decorators:
        expr, point = names.expand(applied, where)
        if not marker and (
            GUARDING_NAME.search(last_name(callee(applied)))
            or _may_refuse(names, callee(expr), point)
        ):
            yield f"@{_named(expr)}"
    if options.candidate.is_conditional:
        yield CONDITION


def _checks(names: Names, value: Placed | None) -> list[str]:
    expr = names.expand(*value)[0] if value else nodes.Opaque()
    return list(map(_named, expr.items if isinstance(expr, nodes.List | nodes.Tuple) else [expr]))


def _named(expr: nodes.Expr) -> str:
    """Name a check, with the roles or scopes that it is given."""
    given = (*expr.args, *expr.keywords) if isinstance(expr, nodes.Call) else ()
    variables = {each.name for each in walk(*given) if isinstance(each, nodes.Param)}
    roles = ", ".join(sorted(set(filter(_ROLE.fullmatch, words(*given))) - variables))
    return (last_name(callee(expr)) or "...") + (roles and f"({roles})")


def _may_refuse(names: Names, expr: nodes.Expr, at: ProgramPoint) -> bool:
    """Whether a decorator's wrapper may fail, or answer by itself, other than on an exception."""
    decorator = names.symbol(expr, at)
    if isinstance(decorator, ExternalSymbol):
        is_standard = decorator.module.partition(".")[0] in STANDARD_MODULES
        return not (is_standard or _OTHER_JOB.search(decorator.dotted))
    if not isinstance(decorator, DefinitionBinding):
        return not _OTHER_JOB.search(dotted(expr) or "")
    for scope in list(decorator.inner.nested())[1:]:
        for point, statement in scope.statements:
            if any(each.kind == "try" and each.arm for each in point.guards):
                continue
            helpers = (names.symbol(each.func, point) for each in own_calls(statement))
            bodies = (each.node.body for each in helpers if isinstance(each, DefinitionBinding))
            if any(map(_fails, [statement, *(each for body in bodies for each in flatten(body))])):
                return True
            is_conditional = any(each.kind == "if" for each in point.guards)
            if is_conditional and _answers(statement):
                return True
    return False


def _fails(statement: nodes.Statement) -> bool:
    return isinstance(statement, nodes.Raise | nodes.Assert)


def _answers(statement: nodes.Statement) -> bool:
    """Whether it returns what is neither a variable nor a call that passes `*args` on."""
    if not isinstance(statement, nodes.Return) or isinstance(statement.value, nodes.Name):
        return False
    given = (each for call in calls(statement) for each in call.args)
    return not any(isinstance(each, nodes.Starred) for each in given)
