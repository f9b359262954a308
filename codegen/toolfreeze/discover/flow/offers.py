"""Works out from the graph what each server and agent offers, and under which names."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from ...source.walk import reachable
from .conditions import ImportEdge
from .holders import Holder, Membership, Tool
from .records import Feature, Offer, Server, Site

# A chain of mounts can double the names at each step.
_MAX_VISITS = 1_000
_Offered = tuple[tuple[str, ...], Tool | Feature, str]


class Offers:
    """`servers` are those that the sources make or add to, sorted by source."""

    def __init__(
        self, holders: Sequence[Holder], imports: Iterable[ImportEdge], sources: Collection[str]
    ) -> None:
        self._sources = sources
        self._offered = {each: list(_offered(each)) for each in holders if self._is_listed(each)}
        # A stand-in says nothing new of what a known server has too.
        known = {
            _identity(e)
            for h, all_ in self._offered.items()
            if not h.is_placeholder
            for _, e, _ in all_
        }
        for holder, offered in list(self._offered.items()):
            if holder.is_placeholder and known.issuperset(_identity(e) for _, e, _ in offered):
                del self._offered[holder]
        imported = {each.module for each in imports if each.module != each.importer}
        found = (each for holder in self._offered for each in self._as_imported(holder, imported))
        self.servers = _numbered(found)

    def _is_listed(self, holder: Holder) -> bool:
        if not (holder.kind and holder.source):
            return False
        is_global = ".<locals>." not in holder.source
        if holder.kind == "agent" and not (is_global or holder.contents or holder.foreign):
            return False
        made_in = holder.source.partition(":")[0]
        sites = [each.site for each in holder.contents] + [each.site for each, _ in holder.features]
        return made_in in self._sources or any(each.module in self._sources for each in sites)

    def _as_imported(self, holder: Holder, imported: set[str]) -> Iterator[Server]:
        """Yield a holder as its own module leaves it, and as each program that adds to it does.

        A module that nothing imports is a program, or its import was deleted. Either way, what it
        registers is there only for those who run or import it. So with an uncalled function.
        """
        offered, (made_in, _, name) = self._offered[holder], holder.source.partition(":")
        adders = {each for _, _, each in offered} - imported - {made_in, holder.module}
        programs = {each for each in adders if each.partition(":")[0] in self._sources}
        kind, site = holder.kind or "", holder.origin or Site(made_in, 0, 0)
        for module in (made_in, *sorted(programs)):
            kept = [each for each in offered if each[2] == module or each[2] not in programs]
            tools = {
                Offer(e.key, e.name or "", _prefix(at)) for at, e, _ in kept if isinstance(e, Tool)
            }
            features = [(at, each) for at, each, _ in kept if isinstance(each, Feature)]
            features += [((), Feature("server", site, holder.about))] * bool(holder.about)
            source = f"{module}.<locals>.{name}" if ":" in module else f"{module}:{name}"
            others = tuple(sorted(set(_other_tools(holder))))
            yield Server(source, kind, site, tuple(sorted(tools)), tuple(features), others)

    def prefixes(self) -> dict[str, str]:
        """Return the prefix of each tool that all of the outermost servers and agents agree on."""
        mounted = [held for each in self._offered for held, _ in _inner(each)]
        inner = set(reachable(mounted, lambda each: (held for held, _ in _inner(each))))
        found: dict[str, set[str]] = {}
        for holder, offered in self._offered.items():
            for namespaces, each, _ in () if holder in inner else offered:
                if isinstance(each, Tool):
                    found.setdefault(each.key, set()).add(_prefix(namespaces))
        return {key: min(all_) for key, all_ in found.items() if len(all_) == 1 and min(all_)}

    def features(self) -> dict[str, tuple[Feature, ...]]:
        """Give each feature to a source that reads it: its own, or else any that is at hand."""
        found: dict[str, dict[str, Feature]] = {}
        for server in self.servers:
            modules = [each.key.partition(":")[0] for each in server.tools]
            for _, each in server.features:
                choices = (each.site.module, *modules, *self._sources)
                module = next(name for name in choices if name in self._sources)
                found.setdefault(module, {})[each.key] = each
        return {module: tuple(each.values()) for module, each in found.items()}


def _inner(holder: Holder) -> Iterator[tuple[Holder, Membership]]:
    """Yield the holders whose tools one offers. An agent that it hands over to keeps its own."""
    for each in holder.contents:
        held = each.held if each.is_offered else None
        if isinstance(held, Holder) and (held.kind != "agent" or held is holder.copy_of):
            yield held, each


def _other_tools(outermost: Holder) -> Iterator[str]:
    for holder in reachable([outermost], lambda each: (held for held, _ in _inner(each))):
        yield from holder.foreign
        for each in (e.held for e in holder.contents if e.is_offered):
            if isinstance(each, Holder) and each.kind == "agent" and each is not holder.copy_of:
                name = each.about.get("name")
                text = getattr(name and name.literal, "value", None)
                yield text if isinstance(text, str) else (each.copy_of or each).source


def _offered(outermost: Holder) -> Iterator[_Offered]:
    """Yield each tool and feature with its namespaces, and what added it."""
    waiting: list[tuple[tuple[str, ...], str, tuple[Holder, ...]]] = [((), "", (outermost,))]
    for outer, adder, route in islice(waiting, _MAX_VISITS):
        holder = route[-1]
        at = outer + holder.namespaces
        own = [(e.held, e.adder) for e in holder.contents if e.is_offered]
        for each, module in (*own, *(e for e in holder.features if e[0].is_offered)):
            if not isinstance(each, Holder):
                yield at, each, adder or module
        for held, mount in _inner(holder):
            if held not in route:
                added = mount.adder if mount.adder != holder.module else ""
                waiting.append((at + mount.namespaces, adder or added, (*route, held)))


def _prefix(namespaces: tuple[str, ...]) -> str:
    return "".join(f"{each}_" for each in namespaces)


def _identity(offered: Tool | Feature) -> object:
    return offered.key if isinstance(offered, Tool) else offered.site


def _numbered(servers: Iterable[Server]) -> tuple[Server, ...]:
    """Drop the repeats of a function that ran twice, and number the others that share a source."""
    counts = Counter[str]()
    found = []
    for each in {repr(each): each for each in servers}.values():
        counts[each.source] += 1
        number = counts[each.source]
        found.append(each._replace(source=f"{each.source}#{number}") if number > 1 else each)
    return tuple(sorted(found, key=lambda each: each.source))
