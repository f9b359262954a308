"""Joins what was found by following values through the project to one module's candidates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from .. import frameworks
from ..evaluate.names import Names
from ..evaluate.scopes import ClassBinding, FunctionBinding
from ..frameworks.interface import Container, Factory
from ..frameworks.roles import Option
from ..source import nodes
from ..source.walk import last_name, walk
from . import sites
from .arguments import Keywords, Placed
from .candidates import CallSite, Candidate, InlineWrapper, Rank, UnfollowedCall, UnlistedRegistrar
from .definitions import Definitions
from .flow.records import ApiCall, FlowFacts, Registration, Site
from .markers import Marker, Markers


class Followed:
    """Adds the tools that reach a framework indirectly, and the options that reach each tool."""

    def __init__(self, names: Names, markers: Markers, facts: FlowFacts, module: str) -> None:
        self._names = names
        self._definitions = Definitions(names, markers)
        self._facts = facts
        self._module = module

    def join(self, found: Sequence[Candidate | CallSite]) -> list[Candidate | CallSite]:
        """Complete the result of searching the module."""
        candidates = [each for each in found if isinstance(each, Candidate)]
        others = [each for each in found if not isinstance(each, Candidate)]
        by_site: dict[Site, list[int]] = {}
        for index, candidate in enumerate(candidates):
            for site in self._sites(candidate):
                by_site.setdefault(site, []).append(index)

        added: list[Candidate | CallSite] = []
        replaced: set[int] = set()
        for registration in self._facts.registrations.get(self._module, ()):
            known = by_site.get((registration.registrar or registration).site, [])
            if registration.partial or registration.owner:
                replaced.update(known)
            elif known:
                for index in known:
                    candidates[index] = self._refined(candidates[index], registration)
                continue
            added += self._candidate(registration)
        kept = [each for index, each in enumerate(candidates) if index not in replaced]
        return [
            self._with_facts(each) if isinstance(each, Candidate) else each
            for each in (*kept, *added, *others)
            if not (
                isinstance(each, UnfollowedCall) and self._site(each.call) in self._facts.followed
            )
        ]

    def _site(self, node: nodes.Node) -> Site:
        return Site.of(self._module, node)

    def _sites(self, candidate: Candidate) -> list[Site]:
        """Return the call, or else the decorators, that make a candidate a tool."""
        if candidate.call:
            return [self._site(candidate.call)]
        return [
            self._site(each.expr)
            for each in candidate.decorators
            if each.point.scope.module == self._module
        ]

    def _refined(self, candidate: Candidate, registration: Registration) -> Candidate:
        """Add what the framework is really given, where the search saw less."""
        site = (registration.registrar or registration).site
        own = (
            candidate.registrar
            if candidate.call
            else next(
                (each.marker for each in candidate.decorators if self._site(each.expr) == site),
                None,
            )
        )
        is_direct = own is not None and own.api is not None and registration.registrar is None
        if is_direct and own and (own.framework or registration.call.framework is None):
            return candidate
        marker = self._marker(registration.call)
        if is_direct and own:
            marker = replace(marker, symbol=own.symbol)
            if candidate.call:
                return replace(candidate, registrar=marker)
            return self._with_decorator(candidate, site, marker)
        if registration.docstring:
            docstring = sites.placed(self._names, registration.docstring)
            candidate = replace(candidate, forwarded_docstring=docstring)
        # The docstring is read from the function, in the way that the settings ask for.
        keywords = {
            key: value
            for key, value in marker.keywords.items()
            if not (key and marker.role(key) == Option("description") and _reads_docstring(value))
        }
        return replace(
            candidate, forwarded=(*candidate.forwarded, replace(marker, keywords=keywords))
        )

    def _with_decorator(self, candidate: Candidate, site: Site, marker: Marker) -> Candidate:
        decorators = tuple(
            each._replace(marker=marker) if self._site(each.expr) == site else each
            for each in candidate.decorators
        )
        return replace(candidate, decorators=decorators)

    def _candidate(self, registration: Registration) -> Iterator[Candidate | CallSite]:
        names, registrar = self._names, registration.registrar
        function = sites.definition_at(names, registration.function)
        if not isinstance(function, FunctionBinding):
            return
        marker = self._marker(registration.call)
        call, point = sites.expression_at(names, registration.site)
        is_configured = marker.args or marker.keywords or registration.partial
        candidate = self._definitions.candidate(
            function, Rank.CONFIGURED if is_configured else Rank.LISTED
        )
        if registration.site in self._sites(candidate):
            candidate = self._with_decorator(
                replace(candidate, rank=Rank.MARKED), registration.site, marker
            )
        else:
            candidate = replace(candidate, registrar=marker, read_from=(point,))
        if registrar and not registrar.is_listed:
            rank = Rank.MARKED if registrar.is_decorator else Rank.SUSPECTED
            candidate = replace(candidate, rank=rank).blocked_by(UnlistedRegistrar(registrar.name))
        elif registration.wrapper and not registrar:
            candidate = candidate.blocked_by(InlineWrapper(registration.wrapper))
        owner = registration.owner and sites.definition_at(names, registration.owner)
        variant = registration.async_variant and sites.definition_at(
            names, registration.async_variant
        )
        candidate = replace(
            candidate,
            owner=owner if isinstance(owner, ClassBinding) else None,
            async_variant=variant if isinstance(variant, FunctionBinding) else None,
            bound=self._bound(function, registration.partial),
        )
        yield self._definitions.unwrapped(candidate, call)

    def _bound(self, function: FunctionBinding, partial: ApiCall | None) -> Mapping[str, Placed]:
        """Match the arguments of `functools.partial` to the function's parameters."""
        if partial is None:
            return {}
        marker, params = self._marker(partial), function.node.params
        is_static = "staticmethod" in map(last_name, function.node.decorators)
        if function.point.scope.kind == "class" and not is_static:
            params = params[1:]
        positional = [each.name for each in params if each.kind in ("positional", "either")]
        given = dict(zip(positional, marker.args, strict=False))
        given |= {key or "**": value for key, value in marker.keywords.items()}
        return {**{p.name: given[p.name] for p in params if p.name in given}, **given}

    def _marker(self, call: ApiCall) -> Marker:
        framework = frameworks.owner(call.framework) if call.framework else None
        apis = framework.apis if framework else frameworks.GENERIC_FACTORIES
        alike = (each for each in apis if each.name == call.api)
        api = next((each for each in alike if isinstance(each, Factory | Container)), None)
        if api is None and call.api:
            api = frameworks.find_api(call.api, None)
        keywords: Keywords = {
            key: sites.placed(self._names, each) for key, each in call.keywords.items()
        }
        args = tuple(sites.placed(self._names, each) for each in call.args)
        return Marker(call.written, api, framework, args=args, keywords=keywords)

    def _with_facts(self, candidate: Candidate) -> Candidate:
        facts = self._facts.tools.get(candidate.key)
        if facts is None:
            return candidate
        containers = []
        for marker in map(self._marker, facts.inherited):
            inherited = {
                key: (marker.role(key), each) for key, each in marker.keywords.items() if key
            }
            containers.append(Marker(marker.written, marker.api, inherited=inherited))
        assigned: Keywords = {
            each.name: sites.placed(self._names, each.value)
            for each in facts.assignments
            if candidate.owner or each.made_at in self._sites(candidate) or not candidate.call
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


def _reads_docstring(value: Placed) -> bool:
    found = (each for each in walk(value[0]) if isinstance(each, nodes.Attribute | nodes.Name))
    return any(last_name(each) in ("__doc__", "getdoc") for each in found)
