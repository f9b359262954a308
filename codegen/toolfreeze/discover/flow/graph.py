"""Which holder holds which tool, and what was found on the way. It is resolved once, at the end."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from ...frameworks.interface import Framework
from ...frameworks.servers import WEB
from .conditions import Conditions, ImportEdge, import_conditions, is_exhaustive, without
from .holders import Held, HeldTool, Holder, Plugin, keys_of, with_contents
from .objects import Function
from .records import Assignment, Finding, Registration, Selection, Site
from .values import Value

# Of the paths that are followed to one holder.
_MAX = 64
_PROTECTIONS = ("protection", "possible-protection", "server-protection")


class Use(NamedTuple):
    """A registration of a function, or of what wraps that and is `given` to the framework."""

    registration: Registration
    function: Function
    given: Value
    # Whether a constant rules it out.
    is_off: bool
    # Whether it counts for the function's own module, if it is made outside the sources.
    is_asked: bool


class Graph:
    def __init__(self) -> None:
        self.tools_made = 0
        self.tools: list[HeldTool] = []
        self.holders: list[Holder] = []
        # By the object, those that stand for one of no known class which registers tools.
        self.anonymous: dict[object, Holder] = {}
        self.plugins: dict[Plugin, Site] = {}
        self.imports: dict[ImportEdge, None] = {}
        self.registrations: list[Use] = []
        # What one module has put in place of another's function.
        self.patches: set[Value] = set()
        # For each tool, the attributes that are set and the parameters that are dependencies.
        self.assignments = defaultdict[str, list[Assignment]](list)
        self.injected = defaultdict[str, set[str]](set)
        # The tools that the project runs itself, as in `tool.invoke(...)`.
        self.invoked: list[HeldTool] = []
        # The calls of factories that were given something other than a known function.
        self.unfollowed: dict[Site, str] = {}
        # By what they would be, the calls of unknown objects' methods that have a framework's name.
        self.unknown_calls: dict[Finding, str] = {}
        # The frameworks that are given frozen tools.
        self.adapted: set[Framework | None] = set()
        # What the project's own markers make as they run, with the place and the name of each.
        self.wrappers: list[tuple[Value, Site, str]] = []
        # The modules that have added to a holder which another one made.
        self.adders: set[str] = set()
        # The modules that only import others, and so are no programs.
        self.loaders: set[str] = set()
        self._reports: dict[Finding, list[Held]] = {}

    def holder_for(self, receiver: object) -> Holder:
        if receiver not in self.anonymous:
            self.anonymous[receiver] = Holder(None, is_placeholder=True)
            self.holders.append(self.anonymous[receiver])
        return self.anonymous[receiver]

    def report(self, finding: Finding, *subjects: Held) -> None:
        """Record a finding about holders or tools. It covers the tools that they get later, too."""
        self._reports.setdefault(finding, []).extend(subjects)

    def all_of(self, framework: Framework | None) -> list[Held]:
        found: list[Held] = [*self.holders, *self.tools]
        return [each for each in found if each.framework is framework]

    def findings(self, sources: Collection[str]) -> Iterator[Finding]:
        """Yield what was found, with the tools that each finding covers."""
        self._report_unattached()
        yield from self._conditional()
        # A listing outside the sources is of tools that are not meant to be frozen.
        yield from (e for e in self._reported() if e.kind != "listing" or e.site.module in sources)
        yield from (Finding("unfollowed", *each) for each in self.unfollowed.items())

    def _report_unattached(self) -> None:
        """Report the guards that were not seen to belong to a holder, and so may apply to all."""
        bodies = {each.function.node for each in self.registrations if not each.is_off}
        for plugin, site in self.plugins.items():
            # One that a tool's own function makes is made in a frozen call too.
            is_attached = plugin.is_used or not bodies.isdisjoint(plugin.callers)
            if plugin.effect in ("protection", "server-protection") and not is_attached:
                subjects, picked = self.all_of(plugin.framework), Selection.of(plugin.names)
                if plugin.framework in self.adapted:
                    # The framework runs the frozen form of the tools that it is not given itself.
                    subjects = [each for each in subjects if isinstance(each, Holder)]
                # `diff` must notice when one is taken off its holder, and its definition stays.
                guard = f"a use of {plugin.name}" if plugin.callers else None
                finding = Finding(plugin.effect, site, plugin.name, selection=picked, guard=guard)
                self.report(finding, *subjects)
        used = list(filter(None, dict.fromkeys(each.framework for each in self.holders)))
        for finding, name in self.unknown_calls.items():
            for each in (each for each in used if each.method("", name).effect == "protection"):
                self.report(finding, *self.all_of(each))

    def _reported(self) -> Iterator[Finding]:
        held = keys_of(*self.holders)
        unheld = [each for each in self.tools if each.key not in held]
        escaped = {s for each, all_ in self._reports.items() if each.kind == "escape" for s in all_}
        stand_ins = {each for each in self.holders if each.is_placeholder}
        keys_in = cache(lambda framework: keys_of(*self.all_of(framework)))
        merged = defaultdict[Finding, set[str]](set)
        for finding, subjects in self._reports.items():
            covered, may_guard = with_contents(*subjects), finding.kind in _PROTECTIONS
            holders = [each for each in covered if isinstance(each, Holder)]
            # A tool that no holder was seen to get may be in any that gets tools unseen.
            unseen = {e.framework for e in holders if may_guard and (e.is_open or e in escaped)}
            covered += (each for each in unheld if each.framework in unseen)
            may_guard |= finding.kind == "unclassified"
            handlers = (e.site for each in holders for e, _ in each.features if e.kind == "tools")
            listings = frozenset(handlers if may_guard or finding.kind == "escape" else ())
            keys = merged[finding._replace(tools=frozenset(), listings=listings)]
            keys.update(finding.tools, (each.key for each in covered if isinstance(each, HeldTool)))
            for each, framework in ((e, e.framework) for e in set(subjects) if type(e) is Holder):
                if each in escaped and not (each.is_placeholder or framework is WEB):
                    # It may come back as any stand-in.
                    keys |= keys_of(*(e for e in stand_ins if e.framework in (None, framework)))
                elif may_guard and stand_ins & {each, *(e.held for e in each.contents)}:
                    # It stands for, or wraps, one that may be any of its framework's.
                    keys |= keys_in(framework)
        return (finding._replace(tools=frozenset(keys)) for finding, keys in merged.items())

    def _conditional(self) -> Iterator[Finding]:
        """Find the tools that each outermost holder offers only under some condition."""
        # A server has its tools whether or not a web app serves it.
        holders = [each for each in self.holders if each.framework is not WEB]
        pairs = {(e.adder.partition(":")[0], h.module) for h in holders for e in h.contents}
        programs = import_conditions(self.imports, {m for a, b in pairs if a != b for m in (a, b)})
        paths = defaultdict[str, dict[Conditions, None]](dict)
        visited = defaultdict[Holder, set[Conditions]](set)

        def visit(holder: Holder, outer: Conditions, route: tuple[Holder, ...]) -> None:
            for held, conditions, adder, *_ in holder.contents:
                module = adder.partition(":")[0]
                # If one program leaves a module out, it does not matter that another imports it.
                extra = (without(e.get(module, ()), e.get(holder.module, ())) for e in programs)
                path = tuple(dict.fromkeys(outer + next(filter(None, extra), ()) + conditions))
                if isinstance(held, HeldTool):
                    paths[held.key][path] = None
                elif held not in route and path not in (seen := visited[held]) and len(seen) < _MAX:
                    seen.add(path)
                    visit(held, path, (*route, held))

        inner = {each.held for holder in holders for each in holder.contents}
        for holder in (each for each in holders if each not in inner):
            visit(holder, (), (holder,))
        by_site = defaultdict[Site, set[str]](set)
        for key, found in paths.items():
            if not is_exhaustive(list(found)):
                by_site[min(found, key=len)[0].site].add(key)
        return (Finding("conditional", site, "", frozenset(keys)) for site, keys in by_site.items())
