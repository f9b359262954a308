"""Which holder holds which tool, and what was found on the way. It is resolved once, at the end."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import groupby

from ...frameworks.interface import Framework, ToolClass
from ...frameworks.web import WEB
from ...source.nodes import Constant
from ...source.walk import reachable
from .conditions import Conditions, ImportEdge, import_conditions, is_exhaustive, without
from .holders import Holder, Plugin, Tool, tools_of, with_contents
from .objects import Function
from .offers import Offers
from .records import (
    ApiCall,
    Argument,
    Assignment,
    Finding,
    FlowFacts,
    ProjectFlow,
    Registration,
    Selection,
    Site,
    ToolFacts,
)
from .values import Value, leaves

_MAX_PATHS = 64
_PROTECTIONS = ("protection", "possible-protection", "server-protection")
# Stands for a container that masks the errors of every tool in it.
_MASKS = ApiCall(
    "", "toolfreeze", "tool", (), {"mask_errors": Argument(Site("", 0, 0), Constant(True))}
)


class Graph:
    def __init__(self) -> None:
        self.tools_made = 0
        self.tools: list[Tool] = []
        self.holders: list[Holder] = []
        # By the object, those that stand for one of no known class which registers tools.
        self.anonymous: dict[object, Holder] = {}
        self.plugins: dict[Plugin, Site] = {}
        self.imports: dict[ImportEdge, None] = {}
        # Each with its function, and what the framework is given. One that a constant rules out
        # counts only if there is no other.
        self.registrations: list[tuple[Registration, Function, Value]] = []
        self.ruled_out: list[tuple[Registration, Function, Value]] = []
        # For each tool, the attributes that are set and the parameters that are dependencies.
        self.assignments = defaultdict[str, list[Assignment]](list)
        self.injected = defaultdict[str, set[str]](set)
        # The tools that the project runs itself, as in `tool.invoke(...)`.
        self.invoked: list[Tool] = []
        # The calls of factories that were given something other than a known function.
        self.unfollowed: dict[Site, str] = {}
        # The methods of unknown objects that may be named like a protection, as they are shown.
        self.unknown_calls: dict[Site, tuple[str, str]] = {}
        # The frameworks that are given frozen tools.
        self.adapted: set[Framework | None] = set()
        # What the project's own markers make as they run, with the place and the name of each.
        self.wrappers: list[tuple[Value, Site, str]] = []
        # The modules that have added to a holder which another one made.
        self.adders: set[str] = set()
        self._reports: dict[Finding, list[Holder | Tool]] = {}

    def holder_for(self, receiver: object) -> Holder:
        if receiver not in self.anonymous:
            self.anonymous[receiver] = Holder(None, is_placeholder=True)
            self.holders.append(self.anonymous[receiver])
        return self.anonymous[receiver]

    def report(self, finding: Finding, *subjects: Holder | Tool) -> None:
        """Record a finding about holders or tools. It covers the tools that they get later, too."""
        self._reports.setdefault(finding, []).extend(subjects)

    def resolve(self, sources: Collection[str]) -> ProjectFlow:
        """Turn what was recorded into the facts for each module, and findings that name tools."""
        self._report_unattached()
        # A listing outside the sources is of tools that are not meant to be frozen.
        findings = (
            *self._conditional(),
            *(e for e in self._findings() if e.kind != "listing" or e.site.module in sources),
            *(Finding("unfollowed", *each) for each in self.unfollowed.items()),
        )
        offers = Offers(self.holders, self.imports, sources)
        tools = self._tool_facts(sources, offers.prefixes())
        made = sorted({each.made_at for each in self.tools if isinstance(each.api, ToolClass)})
        instances = {module: tuple(sites) for module, sites in groupby(made, lambda e: e.module)}
        facts = FlowFacts(
            self._by_module(sources), tools, instances, offers.features(), offers.servers
        )
        return ProjectFlow(facts, findings)

    def _all_of(self, framework: Framework | None) -> list[Holder | Tool]:
        found: list[Holder | Tool] = [*self.holders, *self.tools]
        return [each for each in found if each.framework is framework]

    def _report_unattached(self) -> None:
        """Report the guards that were not seen to belong to a holder, and so may apply to all."""
        bodies = {function.node for _, function, _ in self.registrations}
        for plugin, site in self.plugins.items():
            # One that a tool's own function makes is made in a frozen call too.
            is_attached = plugin.is_used or not bodies.isdisjoint(plugin.callers)
            if plugin.effect in ("protection", "server-protection") and not is_attached:
                subjects = self._all_of(plugin.framework)
                if plugin.framework in self.adapted:
                    # The framework runs the frozen form of the tools that it is not given itself.
                    subjects = [each for each in subjects if isinstance(each, Holder)]
                selection = Selection.of(plugin.names)
                self.report(
                    Finding(plugin.effect, site, plugin.name, selection=selection), *subjects
                )
        for framework in filter(None, dict.fromkeys(each.framework for each in self.holders)):
            for site, (name, shown) in self.unknown_calls.items():
                if framework.method("", name).effect == "protection":
                    self.report(
                        Finding("possible-protection", site, shown), *self._all_of(framework)
                    )

    def _findings(self) -> Iterable[Finding]:
        held = _keys(*self.holders)
        unheld = [each for each in self.tools if each.key not in held]
        escaped = {s for each, all_ in self._reports.items() if each.kind == "escape" for s in all_}
        placeholders = [each for each in self.holders if each.is_placeholder]
        keys_in = cache(lambda framework: _keys(*self._all_of(framework)))
        merged: dict[Finding, frozenset[str]] = {}
        for finding, subjects in self._reports.items():
            keys, may_guard = set(finding.tools), finding.kind in (*_PROTECTIONS, "unclassified")
            covered = with_contents(*subjects)
            holders = [each for each in covered if isinstance(each, Holder)]
            for each in (each for each in dict.fromkeys(subjects) if isinstance(each, Holder)):
                if each in escaped and not (each.is_placeholder or each.framework is WEB):
                    keys |= _keys(
                        *(p for p in placeholders if p.framework in (None, each.framework))
                    )
                elif may_guard and any(
                    e in placeholders for e in (each, *(m.held for m in each.contents))
                ):
                    # It stands for, or wraps, one that may be any of its framework's.
                    keys |= keys_in(each.framework)
            # A tool that no holder was seen to get may be in any that gets tools unseen.
            unseen = {each.framework for each in holders if each.is_open or each in escaped}
            covered += (e for e in unheld if finding.kind in _PROTECTIONS and e.framework in unseen)
            keys.update(each.key for each in covered if isinstance(each, Tool))
            handlers = (e.site for each in holders for e, _ in each.features if e.kind == "tools")
            listings = frozenset(handlers if may_guard or finding.kind == "escape" else ())
            finding = finding._replace(tools=frozenset(), listings=listings)
            merged[finding] = merged.get(finding, frozenset()) | keys
        return (finding._replace(tools=keys) for finding, keys in merged.items())

    def _conditional(self) -> Iterator[Finding]:
        """Find the tools that each outermost holder offers only under some condition."""
        # A server has its tools whether or not a web app serves it.
        holders = [each for each in self.holders if each.framework is not WEB]
        pairs = {(e.module, holder.module) for holder in holders for e in holder.contents}
        programs = import_conditions(
            self.imports, {m for pair in pairs if pair[0] != pair[1] for m in pair}
        )
        # If one program leaves a module out, it does not matter that another imports it.
        on_import = {
            pair: next(filter(None, (without(*(e.get(m, ()) for m in pair)) for e in programs)), ())
            for pair in pairs
        }
        paths = defaultdict[str, dict[Conditions, None]](dict)
        visited = defaultdict[Holder, set[Conditions]](set)

        def visit(holder: Holder, outer: Conditions, route: tuple[Holder, ...]) -> None:
            for held, conditions, module, *_ in holder.contents:
                path = tuple(dict.fromkeys(outer + on_import[module, holder.module] + conditions))
                if isinstance(held, Tool):
                    paths[held.key][path] = None
                elif (
                    held not in route
                    and path not in visited[held]
                    and len(visited[held]) < _MAX_PATHS
                ):
                    visited[held].add(path)
                    visit(held, path, (*route, held))

        inner = {each.held for holder in holders for each in holder.contents}
        for holder in (each for each in holders if each not in inner):
            visit(holder, (), (holder,))
        by_site = defaultdict[Site, set[str]](set)
        for key, found in paths.items():
            if not is_exhaustive(list(found)):
                by_site[min(found, key=len)[0].site].add(key)
        return (Finding("conditional", site, "", frozenset(keys)) for site, keys in by_site.items())

    def _tool_facts(
        self, sources: Collection[str], prefixes: dict[str, str]
    ) -> dict[str, ToolFacts]:
        inherited = defaultdict[str, dict[str, ApiCall]](dict)
        made_at = defaultdict[str, set[Site]](set)
        for holder in self.holders:
            if holder.origin and holder.origin.module in sources:
                for key in _keys(holder):
                    made_at[key].add(holder.origin)
            own = {each.held.key for each in holder.contents if isinstance(each.held, Tool)}
            # A stand-in may be any of its framework's holders.
            is_any = holder.is_placeholder and holder.inherited
            reached = self._all_of(holder.framework) if is_any else [holder]
            masks = [(_MASKS, True)] if holder.api and holder.api.masks_errors else []
            for call, reaches_mounts in (*holder.inherited, *masks):
                for key in _keys(*reached) if reaches_mounts else own:
                    inherited[key][repr(call)] = call
        return {
            key: ToolFacts(
                tuple(inherited[key].values()),
                tuple(self.assignments[key]),
                tuple(sorted(made_at[key])),
                tuple(sorted(self.injected[key])),
                prefixes.get(key, ""),
            )
            for key in sorted({*inherited, *self.assignments, *made_at, *self.injected, *prefixes})
        }

    def _by_module(self, sources: Collection[str]) -> dict[str, tuple[Registration, ...]]:
        """Give each registration to the source that asks for it. Other modules make no tools."""
        found = defaultdict[str, dict[str, Registration]](dict)
        reached = {each.function for each, _, _ in self.registrations}
        ruled_out = [each for each in self.ruled_out if each[0].function not in reached]
        for registration, function, given in (*self.registrations, *ruled_out):
            module = registration.use.module
            if module not in sources and function.node.decorators and not registration.registrar:
                module = function.frame.module
            if module in sources:
                if not _has_name(function, given):
                    wrapper = given.node.name if isinstance(given, Function) else given.maker()
                    registration = registration._replace(wrapper=wrapper or "a wrapper")
                found[module][repr(registration)] = registration
        return {module: tuple(each.values()) for module, each in found.items()}


def _keys(*subjects: Holder | Tool) -> set[str]:
    return {each.key for each in tools_of(*subjects)}


def _has_name(function: Function, given: Value) -> bool:
    """Tell whether a call by the function's name goes through `given`, which may be a wrapper."""

    def wrapped(value: Value) -> Iterable[Value]:
        inner = value.function if isinstance(value, Tool) else getattr(value, "wraps", None)
        return leaves(inner) if inner and value is not function else ()

    named = leaves(function.frame.variables.get(function.node.name, function))
    return given is function or given in reachable(named, wrapped)
