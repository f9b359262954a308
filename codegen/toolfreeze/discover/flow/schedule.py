"""Decides which modules and functions to step through, and returns what was found."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial

from ...model.trace import FlowInputs
from ...settings import Settings
from ...source.deferred import parsed
from ...source.imports import File, with_packages
from ...source.modules import Modules
from ...source.walk import reachable
from ..prefilter import Prefilter
from . import calls, definitions, facts, statements
from .conditions import ImportEdge
from .frames import Invocation
from .holders import framework_objects
from .objects import Function
from .records import Finding, ProjectFlow, Site
from .relevance import Relevance
from .tracer import Tracer
from .values import Unknown


class _CallersMatterError(Exception):
    """A function whose callers were left out adds to a server or a list that it did not make.

    A condition in any of those callers is one on the tools.
    """


def follow(
    settings: Settings, modules: Modules, files: Sequence[File], prefilter: Prefilter
) -> tuple[ProjectFlow, FlowInputs]:
    """Follow the servers and tools of the sources, and of the modules that use them."""
    sources = dict.fromkeys(each.module for each in files if each.module)
    for is_thorough in (False, True):
        tracer = Tracer(settings, sources, Relevance(modules, prefilter, is_thorough))
        with suppress(_CallersMatterError):
            registering = _run(tracer)
            break
    _refuse_unfinished(tracer)
    for module, body in tracer.bodies.items():
        tracer.read[module].update(each.start for each in parsed(body))
    inputs = FlowInputs(
        {module: frozenset(offsets) for module, offsets in tracer.read.items()},
        tracer.relevance.decisive_words() | {"import", *_last_names(registering)},
        frozenset(registering),
        frozenset(tracer.stateful),
        tracer.is_complete,
    )
    findings = tuple(tracer.graph.findings(sources))
    return ProjectFlow(facts.gather(tracer.graph, sources, findings), findings), inputs


def _run(tracer: Tracer) -> set[str]:
    """Run the chosen sources, then their users, then the `__main__` blocks and the entry points.

    Return the modules whose import adds to another's server.
    """
    registering: set[str] = set()
    modules = [each for each in tracer.sources if each in tracer.relevance.chosen]
    while True:
        for module in modules:
            tracer.load(module)
        if modules := sorted(set(_users(tracer, registering)) - tracer.frames.keys()):
            continue
        classes = (each.frame for each in tracer.uncalled.values() if each.frame.cls)
        tracer.relevance.update({*tracer.frames.values(), *classes})
        scripts, tracer.scripts = tracer.scripts, {}
        for module, body in scripts.items():
            tracer.afresh(module, partial(statements.execute, tracer.frames[module], body))
        functions = [] if scripts else _entry_points(tracer, registering)
        for each in (each for each in functions if each.node in tracer.uncalled):
            # A decorator, an instance or a console script may call it where source does not show.
            is_called = each.node.decorators or each.frame.cls or each.node.name == "main"
            entry = "" if is_called else each.source
            tracer.afresh(each.frame.module, partial(_enter, tracer, each), entry)
            tracer.uncalled.pop(each.node, None)
        if not (scripts or functions):
            return registering


def _last_names(modules: set[str]) -> set[str]:
    return {each.rpartition(".")[2] for each in modules}


def _users(tracer: Tracer, registering: set[str]) -> Iterator[str]:
    """Yield the modules outside the sources that use them, and the importers of registrars."""
    prefilter = tracer.prefilter
    if prefilter.cut_off:
        return
    for module, file in tracer.relevance.chosen.items():
        imported = () if module in tracer.frames else prefilter.imported(file)
        is_user = any(each in tracer.sources or each in tracer.frames for each in imported)
        if is_user or (imported and prefilter.guards_all(file)):
            yield module
    # A condition on any import that leads to such a module is one on its tools.
    found, importers = tracer.registrars, set[File]()
    while found := found - registering:
        registering |= found
        importers.update(prefilter.importers(found))
        found = {each.module for each in importers}
    names = _last_names(registering)
    for file in sorted(importers):
        units = (each.words.split() for each in tracer.outline_of(file.module).units)
        if any("import_module" in e or ("import" in e and names.intersection(e)) for e in units):
            yield file.module
        elif file.module not in tracer.frames:
            for name in sorted(prefilter.imported(file) & registering):
                tracer.graph.imports[ImportEdge(file.module, name, ())] = None


def _entry_points(tracer: Tracer, registering: set[str]) -> list[Function]:
    """Return the relevant functions that nothing has called, those that call others first."""
    words_of, late = tracer.relevance.words_of, _late_imports(tracer, registering)
    found = [
        each
        for each in tracer.uncalled.values()
        if tracer.relevance.is_relevant(each)
        or (registering and "import" in words_of(each) and words_of(each) & late(each.frame.module))
    ]
    mentioned = {word for each in found for word in words_of(each) - {each.node.name}}
    names = {each: (each.node.name, each.frame.cls and each.frame.cls.node.name) for each in found}
    return [each for each in found if mentioned.isdisjoint(names[each])] or found


def _late_imports(tracer: Tracer, registering: set[str]) -> Callable[[str], set[str]]:
    """Make a function that names a module's imports which may run a registrar for the first time.

    Only for those does it matter which function has the import, and under what conditions.
    """
    plain = defaultdict[str, list[str]](list)
    for edge in (each for each in tracer.graph.imports if not each.conditions):
        plain[edge.importer].append(edge.module)

    @cache
    def imported(module: str) -> set[str]:
        return _imported(tracer, module) & registering

    @cache
    def late(module: str) -> set[str]:
        done = set(reachable(with_packages(module), plain.__getitem__))
        waiting = tracer.registrars - done
        ahead = imported(module) - done
        return _last_names({e for e in ahead if waiting.intersection(reachable([e], imported))})

    return late


def _imported(tracer: Tracer, module: str) -> set[str]:
    file = tracer.modules.locate(module)
    return tracer.prefilter.imported(file) if file else set()


def _enter(tracer: Tracer, function: Function) -> None:
    """Call a function with arguments that are all unknown."""
    cls, node = function.frame.cls, function.node
    call = Invocation(node, function.frame, node.name, (), {None: Unknown()})
    if cls and function.kind == "classmethod":
        call = call._replace(args=(cls,))
    elif cls and function.kind != "staticmethod":
        making = Invocation(cls.node, function.frame.scopes()[-1], cls.node.name)
        for init in cls.methods("__init__")[:1]:
            making = call._replace(node=init.node, frame=init.frame, written=cls.node.name)
        call = call._replace(args=(cls.first_instance or definitions.instantiate(cls, making),))
    is_closed, count = node in tracer.relevance.closed, len(tracer.graph.holders)
    before = is_closed and _shared_state(tracer, count)
    result = calls.follow(function, call) if node in tracer.uncalled else Unknown()
    if is_closed and (framework_objects(result) or _shared_state(tracer, count) != before):
        raise _CallersMatterError


def _shared_state(tracer: Tracer, count: int) -> list[object]:
    """Return what is in the first holders, in those of no known class, and in the lists."""
    holders = (e for i, e in enumerate(tracer.graph.holders) if i < count or not e.framework)
    contents = [each for holder in holders for each in (*holder.contents, *holder.features)]
    return [*contents, *framework_objects(*tracer.relevance.lists)]


def _refuse_unfinished(tracer: Tracer) -> None:
    """Report every tool that the code which was not followed to its end could have reached."""
    graph, prefilter = tracer.graph, tracer.prefilter
    if unfinished := tracer.unfinished:
        users = (each.module for each in prefilter.importers(set(unfinished)))
        near = set(reachable([*unfinished, *users], partial(_imported, tracer)))
        keys = frozenset(f"{each}:" for each in near if each in tracer.sources)
        finding = Finding("too-complex", Site(unfinished[0], 0, 0), "", keys)
        graph.report(finding, *(each for each in graph.holders if each.module in near))
        for module in unfinished:
            text = "this module cannot be followed to the end, and may register more tools"
            graph.unfollowed[Site(module, 0, 0)] = text
    if prefilter.cut_off:
        site = Site(prefilter.cut_off.module, 0, 0)
        graph.report(Finding("too-complex", site, ""), *graph.holders, *graph.tools)
        graph.unfollowed[site] = "too much source leads to tools, so this file is not followed"
