"""Makes candidates of the registrations that `flow` found, and adds what it knows of each tool."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ..evaluate.names import Names
from ..evaluate.scopes import ClassBinding, FunctionBinding, Placed, ProgramPoint, Scope
from ..frameworks.interface import Container
from ..model.diagnostics import Problem
from ..source.nodes import AnnAssign, Assign, Expr, Name
from ..source.walk import is_none, last_name
from . import sites
from .arguments import Keywords
from .candidates import Candidate, Rank, UnreadRegistration
from .definitions import Definitions, unlisted
from .flow.records import Registration, Site, ToolFacts
from .markers import Marker, traced_marker


def registered(
    names: Names, definitions: Definitions, registrations: Sequence[Registration]
) -> Iterator[Candidate]:
    """Yield a candidate for each function that is registered apart from its own decorators."""
    for registration in registrations:
        function = sites.definition_at(names, registration.function)
        if not isinstance(function, FunctionBinding):
            continue
        marker, registrar = traced_marker(names, registration.call), registration.registrar
        call, point = sites.expression_at(names, registration.use)
        is_configured = marker.args or marker.keywords or registration.partial
        candidate = definitions.candidate(
            function, Rank.CONFIGURED if is_configured else Rank.LISTED
        )
        if registrar and not registrar.is_listed:
            rank = Rank.MARKED if registrar.is_decorator else Rank.SUSPECTED
            candidate = replace(candidate, rank=rank).blocked_by(unlisted(names, registrar))
        elif registration.wrapper and not registrar:
            message = (
                f"it is registered inside {registration.wrapper}(): make that a decorator, "
                "or set `live` and run `toolfreeze record`"
            )
            candidate = candidate.blocked_by(UnreadRegistration("unreachable-tool", message))
        if any(
            key and marker.role(key) == "async-variant" and not is_none(value)
            for key, (value, _) in marker.keywords.items()
        ):
            message = "its async variant is not a plain function of the project"
            candidate = candidate.blocked_by(Problem("unreachable-tool", message))
        owner, variant = (
            each and sites.definition_at(names, each)
            for each in (registration.owner, registration.async_variant)
        )
        candidate = replace(
            candidate,
            registrar=marker,
            made_at=registration.use,
            read_from=(point, sites.expression_at(names, registration.site)[1]),
            variable=_variable(call, point),
            owner=owner if isinstance(owner, ClassBinding) else None,
            async_variant=variant if isinstance(variant, FunctionBinding) else None,
            bound=_bound(names, function, registration),
        )
        yield from definitions.unwrapped(candidate)


def _variable(call: Expr, point: ProgramPoint) -> tuple[Scope, str] | None:
    """Return the scope and the name of the variable that a call's result is assigned to."""
    match point.scope.statements[point.at :][:1]:
        case [(_, Assign([Name(name)], value) | AnnAssign(Name(name), _, value))] if value is call:
            return point.scope, name
    return None


def _bound(
    names: Names, function: FunctionBinding, registration: Registration
) -> Mapping[str, Placed]:
    """Match the arguments of `functools.partial` to the function's parameters."""
    if registration.partial is None:
        return {}
    marker, params = traced_marker(names, registration.partial), function.node.params
    is_static = "staticmethod" in map(last_name, function.node.decorators)
    if function.point.scope.kind == "class" and not is_static:
        params = params[1:]
    positional = [each.name for each in params if each.kind in ("positional", "either")]
    given = dict(zip(positional, marker.args, strict=False))
    given |= {key or "**": value for key, value in marker.keywords.items()}
    return {**{p.name: given[p.name] for p in params if p.name in given}, **given}


def with_facts(names: Names, candidate: Candidate, facts: ToolFacts) -> Candidate:
    """Add the options that a tool gets from its containers, and from later assignments."""
    containers = []
    for marker in (traced_marker(names, each) for each in facts.inherited):
        inherited = {key: (marker.role(key), each) for key, each in marker.keywords.items() if key}
        containers.append(Marker(marker.written, marker.api, inherited=inherited))
    # Several calls may each make an object of one function.
    own: Site | None = None if candidate.owner else candidate.made_at
    assigned: Keywords = {
        each.name: sites.placed(names, each.value)
        for each in facts.assignments
        if own in (None, each.made_at)
    }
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
        later_assignments=later or None,
        read_from=(
            *candidate.read_from,
            *(each for each in points if each.at < len(each.scope.statements)),
        ),
    )
