"""Works out from the graph what each module registers, and what each server and agent offers."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, islice

from ...frameworks.interface import ToolClass
from ...source import nodes
from ...source.imports import with_packages
from ...source.walk import reachable
from .factories import target_of
from .graph import Graph
from .holders import HeldTool, Holder, keys_of
from .objects import Function
from .records import (
    ApiCall,
    Feature,
    Finding,
    FlowFacts,
    Offer,
    Registration,
    Server,
    Site,
    ToolFacts,
)
from .values import Known, Value, leaves

# A chain of mounts can double the names at each step.
_MAX_VISITS = 1_000
# Stands for a container that masks the errors of every tool in it.
_ON = Known(True).as_argument(Site("", 0, 0))
_MASKS = ApiCall("", "toolfreeze", "tool", (), {"mask_errors": _ON})
# A tool or a feature with its namespaces, and what added it.
_Offered = tuple[tuple[str, ...], HeldTool | Feature, str]


def gather(graph: Graph, sources: Collection[str], findings: Iterable[Finding]) -> FlowFacts:
    offers = {each: list(_offered(each)) for each in graph.holders if _is_listed(each, sources)}
    # A stand-in says nothing new of what a known server has too.
    known = set().union(*(_identities(all_) for e, all_ in offers.items() if not e.is_placeholder))
    offers = {k: v for k, v in offers.items() if not (k.is_placeholder and _identities(v) <= known)}
    adders = {adder for offered in offers.values() for _, _, adder in offered}
    adders -= _imported(graph)
    programs = {each for each in adders if each.partition(":")[0] in sources}
    servers = _numbered(e for pair in offers.items() for e in _as_imported(*pair, programs))
    # A feature goes to a source that reads it: its own, or else any that is at hand.
    features = defaultdict[str, dict[str, Feature]](dict)
    for server in servers:
        for _, each in server.features:
            choices = each.site.module, *(e.key.partition(":")[0] for e in server.tools), *sources
            features[next(name for name in choices if name in sources)][each.key] = each
    made = sorted({each.made_at for each in graph.tools if isinstance(each.api, ToolClass)})
    return FlowFacts(
        _registrations(graph, sources),
        _tool_facts(graph, set(sources), _prefixes(offers), findings),
        {module: tuple(sites) for module, sites in groupby(made, lambda site: site.module)},
        {module: tuple(each.values()) for module, each in features.items()},
        servers,
    )


def _imported(graph: Graph) -> set[str]:
    """Return the modules that are imported, and not only by a loader whose own import is gone."""
    imports = defaultdict[str, set[str]](set)
    for importer, module, _ in graph.imports:
        # A module's import of its own package does not start that package.
        imports[importer].update([module] * (not f"{importer}.".startswith(f"{module}.")))
    imported = set().union(*imports.values())
    started = {name for each in graph.holders for name in with_packages(each.module)}
    unused = reachable(graph.loaders - imported - started, lambda name: imports.get(name, ()))
    used = reachable(imports.keys() - unused, lambda name: imports.get(name, ()))
    return {e.module for e in graph.imports if e.module != e.importer and e.importer in used}


def _registrations(graph: Graph, sources: Collection[str]) -> dict[str, tuple[Registration, ...]]:
    """Give each registration to the source that asks for it. Other modules make no tools."""
    found = defaultdict[str, dict[str, Registration]](dict)
    # One that a constant rules out counts only if its function is not offered in another way.
    reached = {each.registration.function for each in graph.registrations if not each.is_off}
    reached.update(e.function for each in graph.holders for e, _ in each.features if e.function)
    for registration, function, given, is_off, is_asked in graph.registrations:
        module = registration.use.module
        if module not in sources and is_asked and not registration.registrar:
            module = function.frame.module
        if module in sources and not (is_off and registration.function in reached):
            if given in graph.patches or not _has_name(function, given):
                wrapper = given.node.name if isinstance(given, Function) else given.maker()
                registration = registration._replace(
                    wrapper=wrapper or "a wrapper", is_wrapper_alike=_is_alike(function, given)
                )
            named = function.frame.variables.get(function.node.name)
            if function.frame.tracer.settings.dispatch and _is_later_copy(named, function):
                registration = registration._replace(is_replaced=True)
            found[module][repr(registration)] = registration
    return {module: tuple(each.values()) for module, each in found.items()}


def _has_name(function: Function, given: Value) -> bool:
    """Tell whether a call by the function's name goes through `given`, which may be a wrapper."""

    def wrapped(value: Value) -> Iterable[Value]:
        inner = value.function if isinstance(value, HeldTool) else getattr(value, "wraps", None)
        return leaves(inner) if inner and value is not function else ()

    named = leaves(function.frame.variables.get(function.node.name, function))
    return given is function or given in reachable(named, wrapped)


def _is_later_copy(named: Value | None, function: Function) -> bool:
    """Tell whether a loop has defined a global function again, with defaults that may differ."""
    if function.frame.outer or not (target := named and target_of(named)):
        return False
    is_again = target.function is not function and target.function.node is function.node
    defaults = (each.default for each in function.node.params if each.default)
    return is_again and not all(isinstance(each, nodes.Constant) for each in defaults)


def _is_alike(function: Function, given: Value | None) -> bool:
    """Tell whether each wrapper of a function copies its attributes, and changes none."""
    while isinstance(given, Function) and given is not function:
        if any(name.startswith("__") for name in given.attributes):
            return False
        given = given.wraps and given.wraps.force()
    return getattr(given, "function", None) is function


def _tool_facts(
    graph: Graph, sources: set[str], prefix: dict[str, str], findings: Iterable[Finding]
) -> dict[str, ToolFacts]:
    edits = defaultdict[str, set[Site]](set)
    for key, site in ((key, e.site) for e in findings if e.kind == "edited" for key in e.tools):
        edits[key].add(site)
    inherited = defaultdict[str, dict[str, ApiCall]](dict)
    made_at = defaultdict[str, set[Site]](set)
    for holder in graph.holders:
        if holder.origin and holder.origin.module in sources:
            for key in keys_of(holder):
                made_at[key].add(holder.origin)
        own = {each.held.key for each in holder.contents if isinstance(each.held, HeldTool)}
        # A stand-in may be any of its framework's holders.
        is_any = holder.is_placeholder and holder.inherited
        reached = graph.all_of(holder.framework) if is_any else [holder]
        masks = [(_MASKS, True)] if holder.api and holder.api.masks_errors else []
        for call, reaches_mounts in (*holder.inherited, *masks):
            for key in keys_of(*reached) if reaches_mounts else own:
                inherited[key][repr(call)] = call
    return {
        key: ToolFacts(
            tuple(inherited[key].values()),
            tuple(graph.assignments[key]),
            tuple(sorted(made_at[key])),
            tuple(sorted(graph.injected[key])),
            prefix.get(key, ""),
            tuple(sorted(edits[key])),
        )
        for key in sorted(
            set().union(inherited, graph.assignments, made_at, graph.injected, prefix, edits)
        )
    }


def _is_listed(holder: Holder, sources: Collection[str]) -> bool:
    """Tell whether a holder is a server or an agent that the sources make or add to."""
    is_idle = ".<locals>." in holder.source and not (holder.contents or holder.foreign)
    if not (holder.kind and holder.source) or (holder.kind == "agent" and is_idle):
        return False
    sites = [each.site for each in holder.contents] + [each.site for each, _ in holder.features]
    return holder.source.partition(":")[0] in sources or any(e.module in sources for e in sites)


def _as_imported(holder: Holder, offered: list[_Offered], programs: set[str]) -> Iterator[Server]:
    """Yield a holder as its own module leaves it, and as each program that adds to it does.

    A module that nothing imports is a program, or its import was deleted. Either way, what it
    registers is there only for those who run or import it. So with an uncalled function.
    """
    made_in, _, name = holder.source.partition(":")
    programs = programs & {module for _, _, module in offered} - {made_in, holder.module}
    kind, site = holder.kind or "", holder.origin or Site(made_in, 0, 0)
    inner = (each for each in reachable([holder], _inner)[1:] if each.kind == "server")
    mounts = tuple(sorted({each.origin for each in inner if each.origin}))
    for module in (made_in, *sorted(programs)):
        kept = [(at, each) for at, each, adder in offered if adder not in programs - {module}]
        tools = {
            Offer(e.key, e.name or "", _prefix(at)) for at, e in kept if isinstance(e, HeldTool)
        }
        features = [(at, each) for at, each in kept if isinstance(each, Feature)]
        features += [((), Feature("server", site, holder.about))] * bool(holder.about)
        others = tuple(sorted(set(_other_tools(holder))))
        source = f"{module}.<locals>.{name}" if ":" in module else f"{module}:{name}"
        yield Server(source, kind, site, tuple(sorted(tools)), tuple(features), others, mounts)


def _prefixes(offers: dict[Holder, list[_Offered]]) -> dict[str, str]:
    """Return the prefix of each tool that all of the outermost servers and agents agree on."""
    inner = set(reachable((held for each in offers for held in _inner(each)), _inner))
    found = defaultdict[str, set[str]](set)
    for at, each, _ in (each for holder in offers.keys() - inner for each in offers[holder]):
        if isinstance(each, HeldTool):
            found[each.key].add(_prefix(at))
    return {key: min(all_) for key, all_ in found.items() if len(all_) == 1 and min(all_)}


def _inner(holder: Holder) -> list[Holder]:
    """Return the holders whose tools one offers. An agent that it hands over to keeps its own."""
    held = (e.held for e in holder.contents if e.is_offered and isinstance(e.held, Holder))
    return [each for each in held if each.kind != "agent" or each is holder.copy_of]


def _other_tools(outermost: Holder) -> Iterator[tuple[str, str]]:
    for holder in reachable([outermost], _inner):
        yield from ((name, "") for name in holder.foreign)
        for each in {e.held for e in holder.contents if e.is_offered}.difference(_inner(holder)):
            if isinstance(each, Holder):
                shown = each.as_tool | (holder.as_tool if holder.class_name == "handoff" else {})
                name = shown.get("name") or (each.copy_of or each).source
                yield name, shown.get("description", "")


def _offered(outermost: Holder) -> Iterator[_Offered]:
    waiting: list[tuple[tuple[str, ...], str, tuple[Holder, ...]]] = [((), "", (outermost,))]
    for outer, adder, route in islice(waiting, _MAX_VISITS):
        holder, at, inner = route[-1], outer + route[-1].namespaces, _inner(route[-1])
        for held, _, module, _, is_offered, namespaces in holder.contents:
            if is_offered and isinstance(held, HeldTool):
                yield at, held, adder or module
            elif is_offered and isinstance(held, Holder) and held in inner and held not in route:
                added = module if module != holder.module else ""
                waiting.append((at + namespaces, adder or added, (*route, held)))
        hidden = {tag for each in route[:-1] for tag in each.hidden_tags}
        for feature, module in holder.features:
            if feature.is_offered and hidden.isdisjoint(feature.tags):
                yield at, feature, adder or module


def _prefix(namespaces: tuple[str, ...]) -> str:
    return "".join(f"{each}_" for each in namespaces)


def _identities(offered: list[_Offered]) -> set[object]:
    return {each.key if isinstance(each, HeldTool) else each.site for _, each, _ in offered}


def _numbered(servers: Iterable[Server]) -> tuple[Server, ...]:
    """Drop the repeats of a function that ran twice, and number the others that share a source."""
    counts, found = Counter[str](), []
    for each in {repr(each): each for each in servers}.values():
        counts[each.source] += 1
        number = counts[each.source]
        found.append(each._replace(source=f"{each.source}#{number}") if number > 1 else each)
    return tuple(sorted(found, key=lambda each: each.source))
