"""Makes a candidate of a function's definition, following what later happens to its name."""

from __future__ import annotations

from dataclasses import replace

from ..evaluate.names import Names
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    FunctionBinding,
    LoopBinding,
    ParamBinding,
    Placed,
    ProgramPoint,
)
from ..frameworks.roles import CarriedOption
from ..model.diagnostics import Problem
from ..source.nodes import Call, Name
from ..source.walk import callee, words
from . import sites
from .candidates import Candidate, Decorator, Rank, UnreadRegistration
from .flow.records import Registrar, Registration, Site
from .markers import Markers, traced_marker

_COPIED_SIGNATURE = Problem(
    "unreachable-tool",
    "@wraps copies its signature from something other than a plain project function",
)


class Definitions:
    """Reads the definitions of functions that may be tools."""

    def __init__(self, names: Names, markers: Markers) -> None:
        self._names = names
        self._markers = markers

    def candidate(self, function: FunctionBinding, rank: Rank) -> Candidate:
        """Build the candidate for a function, with all of its decorators."""
        applied = [(expr, function.point) for expr in function.node.decorators]
        obstacles: tuple[Problem, ...] = ()
        if function.point.scope.kind != "function":
            bindings, wrappers = self.final_bindings(function)
            applied = wrappers + applied
            obstacles = _name_problems(function, bindings)
        decorators = tuple(Decorator(*each, self._markers.decorator(*each)) for each in applied)
        points = [function.point, *(each.point for each in decorators)]
        is_conditional = any(map(self._is_conditional, points)) or any(
            each.marker and each.marker.is_conditional for each in decorators
        )
        candidate = Candidate(
            function, rank, decorators, is_conditional=is_conditional, obstacles=obstacles
        )
        for decorator in decorators:
            for each in self._markers.registrations(decorator.expr, decorator.point):
                is_own = each.registrar and each.site != Site.of(function.module, decorator.expr)
                if is_own or (decorator.marker and decorator.marker.api is None):
                    candidate = self._forwarded(candidate, each)
        return candidate

    def _forwarded(self, candidate: Candidate, registration: Registration) -> Candidate:
        """Add what the project's own decorator passes on to a framework."""
        marker, registrar = traced_marker(self._names, registration.call), registration.registrar
        if registrar and not registrar.is_listed:
            candidate = candidate.blocked_by(unlisted(self._names, registrar))
        if registration.docstring:
            docstring = sites.placed(self._names, registration.docstring)
            candidate = replace(candidate, forwarded_docstring=docstring)
        # The docstring is read from the function, in the way that the settings ask for.
        keywords = {
            key: value
            for key, value in marker.keywords.items()
            if not (
                key and marker.role(key) == CarriedOption("description") and _reads_docstring(value)
            )
        }
        return replace(
            candidate, forwarded=(*candidate.forwarded, replace(marker, keywords=keywords))
        )

    def final_bindings(self, function: FunctionBinding) -> tuple[list[Binding], list[Placed]]:
        """Return what a function's name may hold in the end, and the decorators on the way.

        It looks through each `f = decorator(f)`.
        """
        names, scope = self._names, function.point.scope
        if len(scope.bindings[function.name]) == 1 and not function.point.guards:
            return [function], []
        bindings = names.final(scope, function.name)
        wrappers: list[Placed] = []
        match bindings:
            # After `if enabled: f = mark(f)`, both bindings lead to the same function.
            case [AssignBinding(value=Call() as call) as latest, earlier] if (
                earlier is function and self._markers.registrations(call, latest.point)
            ):
                bindings = [latest]
        while True:
            match bindings:
                case [AssignBinding(value=Call(head, [Name(name), *rest], keywords)) as last] if (
                    name == function.name
                ):
                    decorator = Call(head, tuple(rest), keywords) if rest or keywords else head
                    wrappers.append((decorator, last.point))
                    bindings = names.branches.reaching(scope.bindings[name], last.point)
                case _:
                    return bindings, wrappers

    def _is_conditional(self, point: ProgramPoint) -> bool:
        """Tell whether a point is under an `if` whose outcome is known only at run time."""
        guards = tuple(guard for guard in point.guards if guard.kind == "if")
        return self._names.branches.runs(ProgramPoint(point.scope, point.at, guards)) is None

    def unwrapped(self, candidate: Candidate) -> list[Candidate]:
        """Follow `@wraps(original)`, since a framework reads the signature of the original.

        A wrapper of whatever function it is given is no tool itself, so the result may be empty.
        """
        names, wrapper = self._names, candidate.function
        for expr, point, _ in candidate.decorators if candidate.markers else ():
            if not (
                isinstance(expr, Call) and names.canonical(expr.func, point) == "functools.wraps"
            ):
                continue
            original = names.symbol(expr.args[0], point) if expr.args else None
            if isinstance(original, ParamBinding | LoopBinding):
                return []
            if (
                isinstance(original, FunctionBinding)
                and not (expr.args[1:] or expr.keywords or original.node.decorators)
                and (original.point.scope.kind == "class") == (point.scope.kind == "class")
            ):
                return [replace(candidate, function=original, wrapper=wrapper)]
            candidate = candidate.blocked_by(_COPIED_SIGNATURE)
        return [candidate]


def unlisted(names: Names, registrar: Registrar) -> UnreadRegistration:
    """Report a decorator or helper of the project that registers tools, and is not opted in."""
    expr, point = sites.expression_at(names, registrar.site)
    # For `@expose("name")`, that is `expose` and not the function that it returns.
    written = names.symbol(callee(expr), point) if registrar.is_decorator else None
    name = written.dotted if isinstance(written, FunctionBinding) else registrar.name
    message = f"{name} registers it as a tool: list {name!r} under `decorators`"
    return UnreadRegistration("unlisted-decorator", message)


def _name_problems(function: FunctionBinding, bindings: list[Binding]) -> tuple[Problem, ...]:
    """Report a name that may hold something else, or nothing, once its module is imported."""
    name, module = function.name, function.module
    if bindings == [function]:
        return ()
    if function in bindings:
        message = f"{name} is bound differently in branches that cannot be decided"
        return (Problem("ambiguous-name", message),)
    if bindings:
        return (
            Problem("unreachable-tool", f"once {module} is imported, {name} is not this function"),
        )
    return (Problem("unreachable-tool", f"{name} is not defined when {module} is imported"),)


def _reads_docstring(value: Placed) -> bool:
    return not {"__doc__", "getdoc"}.isdisjoint(words(value[0]))
