"""Decides which modules and functions to step through, and returns what was found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import filterfalse

from ...frameworks import is_vendored
from ...model.trace import FlowInputs
from ...settings import Settings
from ...source.deferred import parsed
from ...source.imports import File
from ...source.modules import Modules
from ...source.walk import reachable
from ..prefilter import ANYWHERE, FRAMEWORK_WORDS, MARKER_USE, Prefilter, is_framework_source
from . import definitions
from .records import ProjectFlow, Site
from .tracer import Tracer
from .value_operations import is_framework_object
from .values import (
    Arguments,
    Class,
    External,
    Frame,
    Function,
    Instance,
    Invocation,
    Tool,
    Unknown,
    Value,
)


def follow(
    settings: Settings, modules: Modules, files: Sequence[File], prefilter: Prefilter
) -> tuple[ProjectFlow, FlowInputs]:
    """Follow the servers and tools of the sources, and of the modules that use them."""
    sources = dict.fromkeys(each.module for each in files if each.module)
    tracer = Tracer(settings, modules, sources, prefilter)
    schedule = _Schedule(tracer)
    schedule.run()
    for module, body in tracer.bodies.items():
        tracer.read[module].update(each.start for each in parsed(body))
    inputs = FlowInputs(
        {module: frozenset(offsets) for module, offsets in tracer.read.items()},
        frozenset(schedule.decisive_words),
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
        # The words whose coming or going may change which functions are entry points.
        self.decisive_words = {"import"}
        self.registering: set[str] = set()
        self._tracer = tracer
        # The relevant names of modules, and those of classes and instances.
        self._globals = set(FRAMEWORK_WORDS)
        self._members: set[str] = set()
        # The relevant variables of each frame, as they are since the last entry points ran.
        self._enclosed: dict[Frame, set[str]] = {}

    def run(self) -> None:
        tracer = self._tracer
        for module in tracer.sources:
            if module in tracer.chosen:
                tracer.load(module)
        while True:
            users = set(filterfalse(is_vendored, self._users()))
            if modules := sorted(users - tracer.frames.keys()):
                for module in modules:
                    tracer.load(module)
            elif functions := self._entry_points():
                for each in functions:
                    if each.node in tracer.uncalled:
                        tracer.afresh(each.frame.module, partial(self._enter, each))
                        tracer.uncalled.pop(each.node, None)
            else:
                break
        used = map(tracer.prefilter.used, tracer.chosen.values())
        self.decisive_words.update(ANYWHERE, self._globals, self._members, *used)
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

    def _find_relevant_words(self) -> None:
        """Add the names of servers and tools, and of the definitions that mention any of them."""
        tracer = self._tracer
        classes = (each.frame for each in tracer.uncalled.values() if each.frame.cls)
        pending: list[tuple[set[str], str, Function]] = []
        for frame in {*tracer.frames.values(), *classes}:
            for name, value, is_member in _named_values(frame):
                known = self._members if is_member else self._globals
                if name in known or name.startswith("__") or frame.module not in tracer.chosen:
                    continue
                function = value.attributes.get("__init__") if isinstance(value, Class) else value
                if _leads_to_tools(value):
                    known.add(name)
                elif isinstance(function, Function) and function.frame.kind != "function":
                    pending.append((known, name, function))
        while found := [each for each in pending if self._mentions_tools(each[2])]:
            for known, name, _ in found:
                known.add(name)
            pending = [each for each in pending if each[1] not in each[0]]

    def _mentions_tools(self, function: Function) -> bool:
        """Tell whether a function has a relevant name, and its file can get at what that names."""
        file, cls = self._tracer.chosen.get(function.frame.module), function.frame.cls
        if file is None:
            return False
        words, leading = self._tracer.words_of(function), self._tracer.prefilter.used(file)
        if is_framework_source(file):
            return MARKER_USE in words
        used = words & leading
        if not (words.isdisjoint(ANYWHERE) and used.isdisjoint(self._globals)):
            return True
        has_owner = used or (cls and cls.source.partition(":")[2].split(".")[0] in leading)
        return bool(has_owner) and not words.isdisjoint(self._members)

    def _is_relevant(self, function: Function, registering: set[str]) -> bool:
        frame = function.frame
        if frame.cls and function.node.name == "__init__" and _leads_to_tools(frame.cls):
            return True
        words = self._tracer.words_of(function)
        if self._mentions_tools(function) or ("import" in words and words & registering):
            return True
        for each in frame.inner_frames():
            if each not in self._enclosed:
                found = {name for name, value in each.variables.items() if _leads_to_tools(value)}
                self._enclosed[each] = found
                self.decisive_words |= found
            if not self._enclosed[each].isdisjoint(words):
                return each.kind == "function"
        return False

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
        self._find_relevant_words()
        self._enclosed.clear()
        registering = {each.rpartition(".")[2] for each in self.registering}
        self.decisive_words |= registering
        waiting = [
            (each, self._tracer.words_of(each))
            for each in self._tracer.uncalled.values()
            if self._is_relevant(each, registering)
        ]
        mentioned = {word for each, words in waiting for word in words if word != each.node.name}

        def is_mentioned(function: Function) -> bool:
            cls = function.frame.cls
            return function.node.name in mentioned or bool(cls and cls.node.name in mentioned)

        functions = [each for each, _ in waiting]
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
        if node in tracer.uncalled:
            tracer.call(function, given, Invocation(node, function.frame, node.name))

    def _instantiate(self, cls: Class) -> Instance:
        init = next(iter(cls.methods("__init__")), None)
        if init is None:
            frame = self._tracer.frames[cls.source.partition(":")[0]]
            at = Invocation(cls.node, frame, cls.node.name)
            return definitions.instantiate(self._tracer, cls, Arguments(), at)
        at = Invocation(init.node, init.frame, cls.node.name)
        return definitions.instantiate(self._tracer, cls, Arguments((), {None: Unknown()}), at)


def _named_values(frame: Frame) -> Iterator[tuple[str, Value, bool]]:
    """Yield a frame's variables and its instances' attributes, and whether each is an attribute."""
    instances = [each for each in frame.variables.values() if isinstance(each, Instance)]
    if frame.cls and frame.cls.first_instance:
        instances.append(frame.cls.first_instance)
    yield from ((*each, frame.cls is not None) for each in frame.variables.items())
    for each in instances:
        yield from ((*attribute, True) for attribute in each.attributes.items())


def _leads_to_tools(value: Value) -> bool:
    if isinstance(value, External):
        owner = value.framework
        return owner is not None and value.name in owner.names - {*owner.contexts}
    if isinstance(value, Class):
        has_tools = any(isinstance(each, Tool) for each in value.attributes.values())
        return has_tools or any(map(_leads_to_tools, value.external_bases()))
    return is_framework_object(value) and (not isinstance(value, Tool) or value.is_object)
