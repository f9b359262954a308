"""Decides which modules and functions to step through, and returns what was found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from ...model.trace import FlowInputs
from ...settings import Settings
from ...source.deferred import parsed
from ...source.imports import File
from ...source.modules import Modules
from ...source.walk import reachable
from ..prefilter import Prefilter
from . import definitions
from .records import ProjectFlow, Site
from .relevance import Relevance
from .tracer import Tracer
from .values import Arguments, Class, Function, Instance, Invocation, Unknown, Value


class _CallersMatterError(Exception):
    """A function whose callers were left out adds to a server that it did not make.

    A condition in any of those callers is one on the tools.
    """


def follow(
    settings: Settings, modules: Modules, files: Sequence[File], prefilter: Prefilter
) -> tuple[ProjectFlow, FlowInputs]:
    """Follow the servers and tools of the sources, and of the modules that use them."""
    sources = dict.fromkeys(each.module for each in files if each.module)
    for enters_all_callers in (False, True):
        relevance = Relevance(modules, prefilter, enters_all_callers)
        schedule = _Schedule(tracer := Tracer(settings, modules, sources, prefilter, relevance))
        with suppress(_CallersMatterError):
            schedule.run()
            break
    for module, body in tracer.bodies.items():
        tracer.read[module].update(each.start for each in parsed(body))
    inputs = FlowInputs(
        {module: frozenset(offsets) for module, offsets in tracer.read.items()},
        tracer.relevance.decisive_words() | {"import", *schedule.registering_names()},
        frozenset(schedule.registering),
        frozenset(tracer.stateful),
        not tracer.unfinished,
    )
    return tracer.graph.resolve(sources), inputs


class _Schedule:
    """Runs the chosen sources, then the modules that use what they define, then the entry points.

    An entry point is a function that nothing in the project was seen to call. It is left out if it
    has none of the words that could lead to a server or a tool.
    """

    def __init__(self, tracer: Tracer) -> None:
        self.registering: set[str] = set()
        self._tracer = tracer

    def run(self) -> None:
        tracer = self._tracer
        for module in tracer.sources:
            if module in tracer.chosen:
                tracer.load(module)
        while True:
            if modules := sorted(set(self._users()) - tracer.frames.keys()):
                for module in modules:
                    tracer.load(module)
                continue
            classes = (each.frame for each in tracer.uncalled.values() if each.frame.cls)
            tracer.relevance.update({*tracer.frames.values(), *classes})
            if tracer.scripts:
                while tracer.scripts:
                    tracer.scripts.pop(0)()
            elif functions := self._entry_points():
                for each in functions:
                    if each.node in tracer.uncalled:
                        tracer.afresh(each.frame.module, partial(self._enter, each))
                        tracer.uncalled.pop(each.node, None)
            else:
                break
        if tracer.unfinished:
            self._refuse(tracer.unfinished)
        if file := tracer.prefilter.cut_off:
            graph, site = tracer.graph, Site(file.module, 0, 0)
            graph.report("too-complex", site, "", *graph.holders, *graph.tools)
            graph.unfollowed[site] = "too much source leads to tools, so this file is not followed"

    def _refuse(self, unfinished: list[str]) -> None:
        """Report every tool that the code which was not followed to its end could have reached."""
        tracer = self._tracer

        def imported(module: str) -> set[str]:
            file = tracer.modules.locate(module)
            return tracer.prefilter.imported(file) if file else set()

        users = (each.module for each in tracer.prefilter.importers(set(unfinished)))
        near = set(reachable([*unfinished, *users], imported))
        holders = [each for each in tracer.graph.holders if each.module in near]
        keys = [f"{each}:" for each in near if each in tracer.sources]
        tracer.graph.report("too-complex", Site(unfinished[0], 0, 0), "", *holders, keys=keys)

    def registering_names(self) -> set[str]:
        return {each.rpartition(".")[2] for each in self.registering}

    def _users(self) -> Iterator[str]:
        """Yield the modules outside the sources that use them, and the importers of registrars."""
        tracer, prefilter = self._tracer, self._tracer.prefilter
        if prefilter.cut_off:
            return
        for module, file in tracer.chosen.items():
            if module not in tracer.frames:
                imported = prefilter.imported(file)
                is_user = any(each in tracer.sources or each in tracer.frames for each in imported)
                if is_user or prefilter.guards_all(file):
                    yield module
        # A condition on any import that leads to such a module is one on its tools.
        found = tracer.registrars
        while found := found - self.registering:
            self.registering |= found
            found = {each.module for each in prefilter.importers(found)}
            yield from found

    def _entry_points(self) -> list[Function]:
        """Return the relevant functions that nothing has called, those that call others first."""
        tracer, relevance = self._tracer, self._tracer.relevance
        registering = self.registering_names()

        def imports_registrar(function: Function) -> bool:
            words = relevance.words_of(function) if registering else frozenset()
            return "import" in words and not words.isdisjoint(registering)

        waiting = tracer.uncalled.values()
        functions = [
            each for each in waiting if relevance.is_relevant(each) or imports_registrar(each)
        ]
        mentioned = {w for each in functions for w in relevance.words_of(each) - {each.node.name}}

        def is_mentioned(function: Function) -> bool:
            cls = function.frame.cls
            return function.node.name in mentioned or bool(cls and cls.node.name in mentioned)

        return [each for each in functions if not is_mentioned(each)] or functions

    def _enter(self, function: Function) -> None:
        """Call a function with arguments that are all unknown."""
        tracer, cls, node = self._tracer, function.frame.cls, function.node
        given = Arguments((), {None: Unknown()})
        if cls and function.kind != "staticmethod":
            receiver: Value = cls
            if function.kind != "classmethod":
                receiver = cls.first_instance or self._instantiate(cls)
            given = given._replace(args=(receiver,))
        holders = tracer.graph.holders if node in tracer.relevance.closed else []
        before = {each: (*each.contents, *each.features) for each in holders}
        if node in tracer.uncalled:
            tracer.call(function, given, Invocation(node, function.frame, node.name))
        for each in (e for e in holders if e in before or not e.framework):
            if (*each.contents, *each.features) != before.get(each, ()):
                raise _CallersMatterError

    def _instantiate(self, cls: Class) -> Instance:
        init = next(iter(cls.methods("__init__")), None)
        if init is None:
            frame = self._tracer.frames[cls.source.partition(":")[0]]
            at = Invocation(cls.node, frame, cls.node.name)
            return definitions.instantiate(self._tracer, cls, Arguments(), at)
        at = Invocation(init.node, init.frame, cls.node.name)
        return definitions.instantiate(self._tracer, cls, Arguments((), {None: Unknown()}), at)
