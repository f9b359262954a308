"""Names the guards that a tool's definition shows, so that `diff` notices when one goes."""

import re
from collections.abc import Iterator

from ..evaluate.names import ExternalSymbol, Names
from ..evaluate.scopes import DefinitionBinding, Placed, ProgramPoint
from ..frameworks.roles import Protection
from ..model.outcomes import REMOVAL
from ..model.pythons import STANDARD_MODULES
from ..source import nodes
from ..source.walk import callee, calls, dotted, flatten, last_name, own_calls, walk, words
from .options import ToolOptions

CONDITION = "a condition on offering it"
GUARDING_NAME = re.compile(
    r"(?i)auth(?!or(?!i))|access|admin|approv|confirm|guard|permi|protect|redact|require|restrict"
)
_OTHER_JOB = re.compile(
    r"(?i)trac(?:e|ing)|span|telemetry|logfire|\blog(?!in)|observe|instrument|metric|sentry|weave"
    r"|retry|backoff|cache|memoiz|deprecat|beartype|typechecked|^(pydantic|toolfreeze|typing\w*)\."
    r"|track|monitor|profil(e$|er)|to_a?sync|asyncify|atomic"
    r"|\.(get|post|put|patch|delete|route|command|task|prompt|resource|time)$"
)
# A role or a scope is one short word. Longer text is a message, or may be a secret.
_ROLE = re.compile(r"\S{1,30}")
_SECRET = re.compile(r"(?i)key|secret|token|pass|pin")


def own_guards(names: Names, options: ToolOptions) -> Iterator[str]:
    for use in options.keywords:
        is_protection = isinstance(use.role, Protection) and not use.is_off
        if is_protection and use.name.endswith("enabled") and _is_false(names, use.value):
            yield REMOVAL
        elif is_protection or (use.option == "requires_confirmation" and use.unknown):
            yield from (f"{use.name}={each}" for each in _checks(names, use.value))
    remark = ""
    for applied, where, marker in reversed(options.candidate.decorators):
        expr, point = names.expand(applied, where)
        if marker and "." in marker.written and not isinstance(marker.symbol, ExternalSymbol):
            # A server keeps the function as it is given it.
            remark = " [above the marker]"
        elif not marker and _is_guard(names, callee(expr), point):
            yield f"@{_named(names, expr, point)}{remark}"
    if options.candidate.is_conditional:
        yield CONDITION


def _is_false(names: Names, value: Placed | None) -> bool:
    return bool(value and getattr(names.expand(*value)[0], "value", None) is False)


def _checks(names: Names, value: Placed | None) -> list[str]:
    if value is None:
        return ["..."]
    expr, point = names.expand(*value)
    listed = expr.items if isinstance(expr, nodes.List | nodes.Tuple) else [expr]
    return [_named(names, *names.expand(each, point)) for each in listed]


def _named(names: Names, expr: nodes.Expr, point: ProgramPoint) -> str:
    """Name a check, with the roles or scopes that it is given, in place or by a constant."""
    call = expr if isinstance(expr, nodes.Call) else None
    written = (*call.args, *(each.value for each in call.keywords)) if call else ()
    values = ((each, names.expand(each, point)[0]) for each in written)
    given = [e if _SECRET.search(last_name(e)) or any(calls(v)) else v for e, v in values]
    variables = {each.name for each in walk(*given) if isinstance(each, nodes.Param)}
    roles = ", ".join(sorted(set(filter(_ROLE.fullmatch, words(*given))) - variables))
    name = _origin(names, callee(expr), point).rpartition(".")[2]
    return (name or "...") + (roles and f"({roles})")


def _origin(names: Names, expr: nodes.Expr, at: ProgramPoint) -> str:
    """Return a function's own name, whatever it is imported as. Another package's is dotted."""
    symbol = names.symbol(expr, at)
    if isinstance(symbol, DefinitionBinding):
        return symbol.name
    return symbol.dotted if isinstance(symbol, ExternalSymbol) else dotted(expr) or last_name(expr)


def _is_guard(names: Names, expr: nodes.Expr, at: ProgramPoint) -> bool:
    """Weigh what a decorator may do and what it is called. A name for another job outweighs one."""
    name = _origin(names, expr, at)
    signs = bool(GUARDING_NAME.search(name.rpartition(".")[2])) + _may_refuse(names, expr, at)
    return signs > bool(_OTHER_JOB.search(name))


def _may_refuse(names: Names, expr: nodes.Expr, at: ProgramPoint) -> bool:
    """Whether a decorator's wrapper may fail, or answer by itself, other than on an exception."""
    decorator = names.symbol(expr, at)
    if isinstance(decorator, ExternalSymbol):
        return decorator.dotted.partition(".")[0] not in STANDARD_MODULES
    if not isinstance(decorator, DefinitionBinding):
        return True
    for scope in list(decorator.inner.nested())[1:]:
        for point, statement in scope.statements:
            if any(each.kind == "try" and each.arm for each in point.guards):
                continue
            helpers = (names.symbol(each.func, point) for each in own_calls(statement))
            bodies = (each.node.body for each in helpers if isinstance(each, DefinitionBinding))
            run = [statement, *(each for body in bodies for each in flatten(body))]
            if any(isinstance(each, nodes.Raise | nodes.Assert) for each in run):
                return True
            is_conditional = any(each.kind == "if" for each in point.guards)
            if is_conditional and _answers(statement):
                return True
    return False


def _answers(statement: nodes.Statement) -> bool:
    """Whether it returns what is neither a variable nor a call that passes `*args` on."""
    if not isinstance(statement, nodes.Return) or isinstance(statement.value, nodes.Name):
        return False
    given = (each for call in calls(statement) for each in call.args)
    return not any(isinstance(each, nodes.Starred) for each in given)
