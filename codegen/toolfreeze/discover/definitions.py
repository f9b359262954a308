"""Makes a candidate of a function, from its decorators and from the calls that register it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..evaluate.names import Names
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    FunctionBinding,
    LoopBinding,
    ParamBinding,
    Placed,
    ProgramPoint,
)
from ..frameworks.interface import Container
from ..frameworks.roles import CarriedOption
from ..model.diagnostics import Problem
from ..source.nodes import Call, Expr, Name
from ..source.walk import callee, is_none, walk, words
from . import sites
from .candidates import Candidate, Decorator, Rank, UnreadRegistration
from .flow.records import Registrar, Registration, Site, ToolFacts
from .markers import Keywords, Marker, traced_marker, written_marker
from .signature import passed_params

_COPIED_SIGNATURE = "@wraps copies its signature from something other than a plain project function"


class Definitions:
    """Reads the functions that may be tools. `patterns` are those of the `decorators` setting."""

    def __init__(
        self, names: Names, patterns: Sequence[str], registrations: Sequence[Registration] = ()
    ) -> None:
        self.names, self._patterns = names, patterns
        self._by_site: dict[Site, list[Registration]] = {}
        for each in registrations:
            for site in {each.site, each.use}:
                self._by_site.setdefault(site, []).append(each)

    def candidate(self, function: FunctionBinding, rank: Rank) -> Candidate:
        """Build the candidate for a function, with all of its decorators."""
        bindings, applied = self.final_bindings(function)
        applied += ((expr, function.point) for expr in function.node.decorators)
        decorators = tuple(Decorator(*each, self._marker(*each)) for each in applied)
        points = [function.point, *(each.point for each in decorators)]
        is_conditional = any(map(self._is_conditional, points))
        is_conditional |= any(each.marker and each.marker.is_conditional for each in decorators)
        candidate = Candidate(function, rank, decorators, is_conditional=is_conditional)
        if bindings != [function]:
            candidate = candidate.blocked_by(_name_problem(function, bindings))
        for expr, point, marker in decorators:
            for each in self._made_by(expr, point):
                is_own = each.registrar and each.site != Site.of(function.module, expr)
                if is_own or (marker and marker.api is None):
                    candidate = self._forwarded(candidate, each)
        return candidate

    def _made_by(self, expr: Expr, point: ProgramPoint) -> list[Registration]:
        """Return the registrations that a decorator makes, itself or through what it calls."""
        return self._by_site.get(Site.of(point.scope.module, expr), [])

    def _marker(self, expr: Expr, point: ProgramPoint) -> Marker | None:
        """Return the marker that a decorator is. Only `flow` knows the class of its object."""
        marker = written_marker(self.names, self._patterns, expr, point)
        site = Site.of(point.scope.module, expr)
        calls = [each.call for each in self._by_site.get(site, ()) if each.site == site]
        if not calls or (marker and marker.api is None):
            return marker
        traced = traced_marker(self.names, calls[0])
        if marker is None:
            return traced
        if len(calls) == 1 and (traced.args or traced.keywords) and self._has_local_names(marker):
            marker = replace(marker, args=traced.args, keywords=traced.keywords)
        if marker.framework or traced.framework is None:
            return marker
        return replace(marker, api=traced.api, framework=traced.framework)

    def _has_local_names(self, marker: Marker) -> bool:
        """Tell whether a marker's arguments depend on a function's variables, or on a loop."""
        return any(
            isinstance(symbol := self.names.symbol(each, point), ParamBinding | LoopBinding)
            or (isinstance(symbol, AssignBinding) and symbol.point.scope.kind == "function")
            for expr, point in (*marker.args, *marker.keywords.values())
            for each in walk(expr)
            if isinstance(each, Name) and (point.guards or point.scope.kind != "module")
        )

    def _forwarded(self, candidate: Candidate, registration: Registration) -> Candidate:
        """Add what the project's own decorator passes on to a framework."""
        marker, registrar = traced_marker(self.names, registration.call), registration.registrar
        if registrar and not registrar.is_listed:
            candidate = candidate.blocked_by(self._unlisted(registrar))
        if registration.docstring:
            docstring = sites.placed(self.names, registration.docstring)
            candidate = replace(candidate, forwarded_docstring=docstring)
        # The docstring is read from the function, in the way that the settings ask for.
        for key, (value, _) in list(marker.keywords.items()):
            is_description = key and marker.role(key) == CarriedOption("description")
            if is_description and {"__doc__", "getdoc"} & {*words(value)}:
                del marker.keywords[key]
        return replace(candidate, forwarded=(*candidate.forwarded, marker))

    def registered(self, registration: Registration) -> list[Candidate]:
        """Make a candidate of a function that is registered apart from its own decorators."""
        names, registrar = self.names, registration.registrar
        function, owner, variant = (
            each and sites.definition_at(names, each)
            for each in (registration.function, registration.owner, registration.async_variant)
        )
        if not isinstance(function, FunctionBinding):
            return []
        marker = traced_marker(names, registration.call)
        is_configured = marker.args or marker.keywords or registration.partial
        candidate = self.candidate(function, Rank.CONFIGURED if is_configured else Rank.LISTED)
        if registrar and not registrar.is_listed:
            rank = Rank.MARKED if registrar.is_decorator else Rank.SUSPECTED
            candidate = replace(candidate, rank=rank).blocked_by(self._unlisted(registrar))
        elif registration.wrapper and not registrar:
            message = (
                f"it is registered inside {registration.wrapper}(): make that a decorator, "
                "or set `live` and run `toolfreeze record`"
            )
            candidate = candidate.blocked_by(UnreadRegistration("unreachable-tool", message))
        if registration.is_replaced:
            message = "a loop defines it again with other defaults, and its name holds the last"
            candidate = candidate.blocked_by(Problem("unreachable-tool", message))
        given = (key for key, (value, _) in marker.keywords.items() if key and not is_none(value))
        if "async-variant" in map(marker.role, given):
            message = "its async variant is not a plain function of the project"
            candidate = candidate.blocked_by(Problem("unreachable-tool", message))
        call, point = sites.expression_at(names, registration.use)
        held = sites.assigned_at(point)
        candidate = replace(
            candidate,
            registrar=marker,
            made_at=registration.use,
            read_from=(point, sites.expression_at(names, registration.site)[1]),
            variable=(point.scope, held.name) if held and sites.value_of(held) is call else None,
            owner=owner if isinstance(owner, ClassBinding) else None,
            async_variant=variant if isinstance(variant, FunctionBinding) else None,
            bound=self._bound(function, registration),
        )
        return self.unwrapped(candidate)

    def _bound(self, function: FunctionBinding, registration: Registration) -> Mapping[str, Placed]:
        """Match the arguments of `functools.partial` to the function's parameters."""
        if registration.partial is None:
            return {}
        marker, params = traced_marker(self.names, registration.partial), passed_params(function)
        positional = [each.name for each in params if each.kind in ("positional", "either")]
        given = dict(zip(positional, marker.args, strict=False))
        given |= {key or "**": value for key, value in marker.keywords.items()}
        return {**{p.name: given[p.name] for p in params if p.name in given}, **given}

    def _unlisted(self, registrar: Registrar) -> UnreadRegistration:
        """Report a decorator or helper of the project that registers tools, and is not opted in."""
        expr, point = sites.expression_at(self.names, registrar.site)
        # For `@expose("name")`, that is `expose` and not the function that it returns.
        written = self.names.symbol(callee(expr), point) if registrar.is_decorator else None
        name = written.dotted if isinstance(written, FunctionBinding) else registrar.name
        message = f"{name} registers it as a tool: list {name!r} under `decorators`"
        return UnreadRegistration("unlisted-decorator", message)

    def final_bindings(self, function: FunctionBinding) -> tuple[list[Binding], list[Placed]]:
        """Return what a function's name may hold in the end, and the decorators on the way.

        It looks through each `f = decorator(f)`.
        """
        names, scope = self.names, function.point.scope
        is_plain = len(scope.bindings[function.name]) == 1 and not function.point.guards
        if is_plain or scope.kind == "function":
            return [function], []
        bindings = names.final(scope, function.name)
        wrappers: list[Placed] = []
        match bindings:
            # After `if enabled: f = mark(f)`, both bindings lead to the same function.
            case [AssignBinding(value=Call() as call) as latest, earlier] if (
                earlier is function and self._made_by(call, latest.point)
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
        return self.names.branches.runs(ProgramPoint(point.scope, point.at, guards)) is None

    def unwrapped(self, candidate: Candidate) -> list[Candidate]:
        """Follow `@wraps(original)`, since a framework reads the signature of the original.

        A wrapper of whatever function it is given is no tool itself, so the result may be empty.
        """
        names = self.names
        for expr, point, _ in candidate.decorators if candidate.markers else ():
            if isinstance(expr, Call) and names.canonical(expr.func, point) == "functools.wraps":
                original = names.symbol(expr.args[0], point) if expr.args else None
                if isinstance(original, ParamBinding | LoopBinding):
                    return []
                if (
                    isinstance(original, FunctionBinding)
                    and not (expr.args[1:] or expr.keywords or original.node.decorators)
                    and (original.point.scope.kind == "class") == (point.scope.kind == "class")
                ):
                    return [replace(candidate, function=original, wrapper=candidate.function)]
                candidate = candidate.blocked_by(Problem("unreachable-tool", _COPIED_SIGNATURE))
        return [candidate]


def _name_problem(function: FunctionBinding, bindings: list[Binding]) -> Problem:
    """Report a name that may hold something else, or nothing, once its module is imported."""
    name, module = function.name, function.module
    if function in bindings:
        message = f"{name} is bound differently in branches that cannot be decided"
        return Problem("ambiguous-name", message)
    if not bindings:
        return Problem("unreachable-tool", f"{name} is not defined when {module} is imported")
    return Problem("unreachable-tool", f"once {module} is imported, {name} is not this function")


def with_facts(names: Names, candidate: Candidate, facts: ToolFacts) -> Candidate:
    """Add the options that a tool gets from its containers, and from later assignments."""
    containers = []
    for marker in (traced_marker(names, each) for each in facts.inherited):
        inherited = {key: (marker.role(key), each) for key, each in marker.keywords.items() if key}
        containers.append(Marker(marker.written, marker.api, inherited=inherited))
    # Several calls may each make an object of one function.
    own = None if candidate.owner else candidate.made_at
    made = (each for each in facts.assignments if own in (None, each.made_at))
    assigned: Keywords = {each.name: sites.placed(names, each.value) for each in made}
    maker = next((each for each in reversed(candidate.markers) if each.framework), None)
    if maker and maker.framework and isinstance(maker.api, Container):
        # A container makes its tools with the framework's own factory.
        maker = replace(maker, api=maker.framework.factories[0])
    later = maker and assigned and replace(maker, args=(), keywords=assigned, inherited={})
    points = [point for each in containers for _, (_, point) in each.inherited.values()]
    points += [point for _, point in assigned.values()]
    return replace(
        candidate,
        containers=tuple(containers),
        holders=facts.holders,
        injected=facts.injected,
        edits=facts.edits,
        later_assignments=later or None,
        read_from=(*candidate.read_from, *points),
    )
