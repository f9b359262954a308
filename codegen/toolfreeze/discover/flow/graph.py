"""Which holder holds which tool, and what was found on the way. It is resolved once, at the end."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from ... import frameworks
from ...frameworks.interface import Framework, ToolClass
from ...frameworks.web import WEB
from ...source.nodes import Constant
from ...source.walk import reachable
from .conditions import Conditions, ImportEdge, import_conditions, is_exhaustive, without
from .offers import Offers
from .records import (
    ApiCall,
    Argument,
    Assignment,
    Finding,
    FindingKind,
    FlowFacts,
    ProjectFlow,
    Registration,
    Selection,
    Site,
    ToolFacts,
)
from .value_operations import leaves
from .values import Function, Holder, Invocation, Membership, Plugin, Tool, Unknown, Value

if TYPE_CHECKING:
    from .tracer import Tracer

_MAX_PATHS = 64
_PROTECTIONS = ("protection", "possible-protection", "server-protection")
# Stands for a container that masks the errors of every tool in it.
_MASKS = ApiCall(
    "", "toolfreeze", "tool", (), {"mask_errors": Argument(Site("", 0, 0), Constant(True))}
)


class _Report(NamedTuple):
    finding: Finding
    subjects: tuple[Holder | Tool, ...]


class Graph:
    """`events` counts the changes to the graph, so that a call which made none can be told."""

    def __init__(self) -> None:
        self.events = 0
        self.tools_made = 0
        self.tools: list[Tool] = []
        self.holders: list[Holder] = []
        # The tools that the project runs itself, as in `tool.invoke(...)`.
        self.invoked: list[Tool] = []
        # The calls of factories that were given something other than a known function.
        self.unfollowed: dict[Site, str] = {}
        # The frameworks that are given frozen tools.
        self.adapted: set[Framework | None] = set()
        # What the project's own markers make as they run, with the place and the name of each.
        self.wrappers: list[tuple[Value, Site, str]] = []
        # For each tool, the parameters whose default is a dependency.
        self.injected: dict[str, set[str]] = {}
        # The modules that have added to a holder which another one made.
        self.adders: set[str] = set()
        self._anonymous: dict[object, Holder] = {}
        self._imports: list[ImportEdge] = []
        self._reports: list[_Report] = []
        self._plugins: list[tuple[Plugin, Site]] = []
        self._unknown_calls: list[tuple[str, Invocation]] = []
        self._registrations: list[tuple[Registration, Function, Value]] = []
        self._ruled_out: list[tuple[Registration, Function, Value]] = []
        self._assignments: dict[str, list[Assignment]] = {}

    def note_holder(self, holder: Holder) -> Holder:
        self.events += not holder.is_placeholder
        self.holders.append(holder)
        return holder

    def holder_for(self, receiver: object) -> Holder:
        """Return the holder that stands for an object of no known class which registers tools."""
        if receiver not in self._anonymous:
            self._anonymous[receiver] = self.note_holder(Holder(None, "", (), "", True))
        return self._anonymous[receiver]

    def known_holder(self, receiver: object) -> Holder | None:
        """Return the holder that stands for an object, if that has registered a tool."""
        holder = self._anonymous.get(receiver)
        return holder if holder and holder.contents else None

    def note_tool(self, tool: Tool, at: Invocation) -> None:
        self.tools.append(tool)
        self.events += 1
        if tool.framework is not None:
            self.report("handed-over", at.name_site, f"{at.name}()", tool)

    def note_plugin(self, plugin: Plugin, at: Invocation) -> Plugin:
        self.events += 1
        self._plugins.append((plugin, at.name_site))
        return plugin

    def note_import(self, importer: str, module: str, conditions: Conditions) -> None:
        self._imports.append(ImportEdge(importer, module, conditions))

    def note_unknown_call(self, name: str, at: Invocation) -> None:
        """Note a method of an unknown object, in case it is named like a protection."""
        if name in frameworks.EFFECT_NAMES:
            self._unknown_calls.append((name, at))

    def hold(self, tracer: Tracer, holder: Holder, held: Tool | Holder, site: Site) -> None:
        given = holder.given
        if isinstance(held, Tool):
            # An `if` around both the holder and its tool chooses which tools there are.
            given = tuple(c for c in given if not (c.kind == "if" and c.depth == holder.depth))
        self.events += 1
        self.adders |= {tracer.importing} - {holder.module}
        conditions, is_offered = without(tracer.conditions, given), not tracer.is_unreachable
        holder.contents.append(Membership(held, conditions, tracer.importing, site, is_offered))

    def register(
        self, registration: Registration, function: Function, given: Value, is_ruled_out: bool
    ) -> None:
        """Record a registration. One that a constant rules out counts only if there is no other."""
        found = self._ruled_out if is_ruled_out else self._registrations
        found.append((registration, function, given))

    def assign(self, tool: Tool, assignment: Assignment) -> None:
        self.events += 1
        self._assignments.setdefault(tool.key, []).append(assignment)

    def report(
        self,
        kind: FindingKind,
        site: Site,
        subject: str,
        *subjects: Holder | Tool,
        selection: Selection | None = None,
        prefix: str | None = None,
        keys: Collection[str] = (),
        guard: str = "",
    ) -> None:
        """Record a finding about holders or tools. It covers the tools that they get later, too.

        `keys` are functions that it also covers, if they turn out to be tools.
        """
        self.events += 1
        finding = Finding(kind, site, subject, frozenset(keys), selection, prefix, guard)
        self._reports.append(_Report(finding, subjects))

    def tools_of(self, *subjects: Holder | Tool) -> list[Tool]:
        """Return the tools that are, or are held by, the subjects."""
        return [each for each in _with_contents(*subjects) if isinstance(each, Tool)]

    def resolve(self, sources: Collection[str]) -> ProjectFlow:
        """Turn what was recorded into the facts for each module, and findings that name tools."""
        # A listing outside the sources is of tools that are not meant to be frozen.
        findings = [
            each
            for each in (*self._conditional(), *self._findings())
            if each.kind != "listing" or each.site.module in sources
        ]
        findings += (Finding("unfollowed", *each) for each in self.unfollowed.items())
        offers = Offers(self.holders, self._imports, sources)
        tools = self._tool_facts(sources, offers.prefixes())
        facts = FlowFacts(
            self._by_module(sources), tools, self._instances(), offers.features(), offers.servers
        )
        return ProjectFlow(facts, tuple(findings))

    def _findings(self) -> Iterator[Finding]:
        reports = list(self._reports)
        held = {tool.key for tool in self.tools_of(*self.holders)}
        unheld = [tool for tool in self.tools if tool.key not in held]
        bodies = {function.node for _, function, _ in self._registrations}
        for plugin, site in self._plugins:
            # One that a tool's own function makes is made in a frozen call too.
            if plugin.is_used or not bodies.isdisjoint(plugin.callers):
                continue
            # It was not seen to be given to any holder, so it may apply to all of them.
            if plugin.effect in ("protection", "server-protection"):
                selection = None if plugin.names is None else Selection(plugin.names)
                finding = Finding(plugin.effect, site, plugin.name, selection=selection)
                subjects = self._all_of(plugin.framework)
                if plugin.framework in self.adapted:
                    # The framework runs the frozen form of the tools that it is not given itself.
                    subjects = tuple(each for each in subjects if isinstance(each, Holder))
                reports.append(_Report(finding, subjects))
        used = {each.framework for each in self.holders if each.framework}
        for name, at in self._unknown_calls:
            for framework in used:
                if framework.method("", name).effect == "protection":
                    finding = Finding("possible-protection", at.name_site, f"{at.name}()")
                    reports.append(_Report(finding, self._all_of(framework)))

        escaped = {s for each in reports if each.finding.kind == "escape" for s in each.subjects}
        placeholders = [each for each in self.holders if each.is_placeholder]
        merged: dict[Finding, set[str]] = {}
        for finding, subjects in reports:
            covered = list(subjects)
            for each in (each for each in subjects if isinstance(each, Holder)):
                if each in escaped and not (each.is_placeholder or each.framework is WEB):
                    covered += (p for p in placeholders if p.framework in (None, each.framework))
                elif finding.kind in (*_PROTECTIONS, "unclassified") and self._reaches_placeholder(
                    each
                ):
                    covered += self._all_of(each.framework)
            if finding.kind in (*_PROTECTIONS, "escape", "unclassified"):
                finding = finding._replace(listings=_listings(subjects))
            keys = merged.setdefault(finding._replace(tools=frozenset()), set())
            # A tool that no holder was seen to get may be in any that gets tools unseen.
            for inner in _with_contents(*subjects) if finding.kind in _PROTECTIONS else ():
                if isinstance(inner, Holder) and (inner.is_open or inner in escaped):
                    covered += (tool for tool in unheld if tool.framework is inner.framework)
            keys.update(finding.tools, (tool.key for tool in self.tools_of(*covered)))
        return (finding._replace(tools=frozenset(keys)) for finding, keys in merged.items())

    def _reaches_placeholder(self, holder: Holder) -> bool:
        """Tell whether a holder stands for, or wraps, one that may be any of its framework's."""
        inner = (each.held for each in holder.contents if isinstance(each.held, Holder))
        return holder.is_placeholder or any(each.is_placeholder for each in inner)

    def _all_of(self, framework: object) -> tuple[Holder | Tool, ...]:
        found: list[Holder | Tool] = [*self.holders, *self.tools]
        return tuple(each for each in found if each.framework is framework)

    def _conditional(self) -> Iterator[Finding]:
        """Find the tools that each outermost holder offers only under some condition."""
        # A server has its tools whether or not a web app serves it.
        holders = [each for each in self.holders if each.framework is not WEB]
        pairs = {(e.module, holder.module) for holder in holders for e in holder.contents}
        apart = {name for pair in pairs if pair[0] != pair[1] for name in pair}
        programs = import_conditions(self._imports, apart)
        inner = {each.held for holder in holders for each in holder.contents}
        paths: dict[str, list[Conditions]] = {}

        def visit(holder: Holder, outer: Conditions, route: tuple[Holder, ...]) -> None:
            for held, conditions, module, *_ in holder.contents:
                # If one program leaves a module out, it does not matter that another imports it.
                extra = (without(e.get(module, ()), e.get(holder.module, ())) for e in programs)
                on_import = next(filter(None, extra), ())
                path = tuple(dict.fromkeys((*outer, *on_import, *conditions)))
                if isinstance(held, Tool):
                    paths.setdefault(held.key, []).append(path)
                    continue
                seen = visited.setdefault(held, set())
                if held not in route and path not in seen and len(seen) < _MAX_PATHS:
                    seen.add(path)
                    visit(held, path, (*route, held))

        visited: dict[Holder, set[Conditions]] = {}
        for holder in holders:
            if holder not in inner:
                visit(holder, (), (holder,))
        by_site: dict[Site, set[str]] = {}
        for key, found in paths.items():
            if not is_exhaustive(list(dict.fromkeys(found))):
                by_site.setdefault(min(found, key=len)[0].site, set()).add(key)
        return (Finding("conditional", site, "", frozenset(keys)) for site, keys in by_site.items())

    def _tool_facts(
        self, sources: Collection[str], prefixes: dict[str, str]
    ) -> dict[str, ToolFacts]:
        inherited: dict[str, dict[str, ApiCall]] = {}
        holders: dict[str, set[Site]] = {}
        for holder in self.holders:
            if holder.origin and holder.origin.module in sources:
                for tool in self.tools_of(holder):
                    holders.setdefault(tool.key, set()).add(holder.origin)
            own = [each.held for each in holder.contents if isinstance(each.held, Tool)]
            # A stand-in may be any of its framework's holders.
            is_any = holder.is_placeholder and holder.options
            reached = self._all_of(holder.framework) if is_any else (holder,)
            for call, reaches_mounts in [*holder.options, *[(_MASKS, True)] * holder.masks_errors]:
                for tool in self.tools_of(*reached) if reaches_mounts else own:
                    inherited.setdefault(tool.key, {})[repr(call)] = call
        return {
            key: ToolFacts(
                tuple(inherited.get(key, {}).values()),
                tuple(self._assignments.get(key, ())),
                tuple(sorted(holders.get(key, ()))),
                tuple(sorted(self.injected.get(key, ()))),
                prefixes.get(key, ""),
            )
            for key in (*inherited, *self._assignments, *holders, *self.injected, *prefixes)
        }

    def _instances(self) -> dict[str, tuple[Site, ...]]:
        made = sorted({each.made_at for each in self.tools if isinstance(each.api, ToolClass)})
        return {module: tuple(sites) for module, sites in groupby(made, lambda site: site.module)}

    def _by_module(self, sources: Collection[str]) -> dict[str, tuple[Registration, ...]]:
        """Give each registration to the source that asks for it. Other modules make no tools."""
        found: dict[str, dict[str, Registration]] = {}
        reached = {each.function for each, _, _ in self._registrations}
        ruled_out = [each for each in self._ruled_out if each[0].function not in reached]
        for registration, function, given in (*self._registrations, *ruled_out):
            module = registration.use.module
            is_collected = function.node.decorators and not registration.registrar
            if is_collected and module not in sources:
                module = function.frame.module
            if module in sources:
                if not _has_name(function, given):
                    made_by = given.made_by if isinstance(given, Unknown) else None
                    wrapper = given.node.name if isinstance(given, Function) else made_by
                    registration = registration._replace(wrapper=wrapper or "a wrapper")
                found.setdefault(module, {})[repr(registration)] = registration
        return {module: tuple(each.values()) for module, each in found.items()}


def _listings(subjects: Iterable[Holder | Tool]) -> frozenset[Site]:
    holders = (each for each in _with_contents(*subjects) if isinstance(each, Holder))
    return frozenset(e.site for each in holders for e, _ in each.features if e.kind == "tools")


def _with_contents(*subjects: Holder | Tool) -> list[Holder | Tool]:
    """Return the subjects and all that they hold, at any depth."""
    return reachable(
        subjects, lambda s: (e.held for e in s.contents) if isinstance(s, Holder) else ()
    )


def _has_name(function: Function, given: Value) -> bool:
    """Tell whether a call by the function's name goes through `given`, which may be a wrapper."""

    def wrapped(value: Value) -> Iterable[Value]:
        inner = value.function if isinstance(value, Tool) else getattr(value, "wraps", None)
        return leaves(inner) if inner and value is not function else ()

    named = leaves(function.frame.variables.get(function.node.name, function))
    return given in reachable([function, *named], wrapped)
