"""Decides which modules and functions to step through, and returns what was found."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ... import frameworks
from ...model.trace import FlowInputs
from ...settings import Settings
from ...source.imports import File
from ...source.modules import Modules
from ...source.outline import code_words
from ..prefilter import FRAMEWORK_WORDS, Prefilter
from . import definitions
from .conditions import reachable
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
        self._relevant = {*FRAMEWORK_WORDS, "tool"}
        self._words: dict[Site, frozenset[str]] = {}

    def run(self) -> None:
        tracer = self._tracer
        for module in tracer.sources:
            if module in tracer.chosen:
                tracer.load(module)
        while True:
            if modules := sorted(set(self._users()) - tracer.frames.keys()):
                for module in modules:
                    tracer.load(module)
            elif functions := self._entry_points():
                for each in functions:
                    if each.node in tracer.uncalled:
                        tracer.afresh(each.frame.module, partial(self._enter, each))
                        tracer.uncalled.pop(each.node, None)
            else:
                break
        self.decisive_words |= self._relevant
        if tracer.unfinished:
            self._refuse(tracer.unfinished)

    def _refuse(self, unfinished: list[str]) -> None:
        """Report every tool that the code which was not followed to its end could have reached."""
        tracer = self._tracer

        def imported(module: str) -> set[str]:
            file = tracer.modules.locate(module)
            return tracer.prefilter.imported(file) if file else set()

        users = (each.module for each in tracer.prefilter.importers(set(unfinished)))
        near = reachable({*unfinished, *users}, imported)
        holders = [each for each in tracer.graph.holders if each.module in near]
        keys = [f"{each}:" for each in near if each in tracer.sources]
        tracer.graph.report("too-complex", Site(unfinished[0], 0, 0), "", *holders, keys=keys)

    def _body_words(self, function: Function) -> frozenset[str]:
        """Return the words of a function's signature and body."""
        node, modules = function.node, self._tracer.modules
        site = Site(
            function.frame.module,
            function.name_site.end if node.name_start else node.start,
            node.end,
        )
        if site not in self._words:
            file = modules.locate(site.module)
            self._words[site] = code_words(
                modules.text(file).text[site.start : site.end] if file else ""
            )
        return self._words[site]

    def _find_relevant_words(self) -> None:
        """Add the names of servers and tools, and of the definitions that mention any of them."""
        tracer, relevant = self._tracer, self._relevant
        classes = (each.frame for each in tracer.uncalled.values() if each.frame.cls)
        pending: list[tuple[str, frozenset[str]]] = []
        frames = {*tracer.frames.values(), *classes}
        for frame in (each for each in frames if each.module in tracer.chosen):
            for name, value in _named_values(frame):
                if name in relevant or name.startswith("__"):
                    continue
                if _leads_to_tools(value):
                    relevant.add(name)
                elif isinstance(value, Function) and value.frame.kind != "function":
                    pending.append((name, self._body_words(value)))
                elif isinstance(value, Class) and isinstance(
                    init := value.attributes.get("__init__"), Function
                ):
                    pending.append((name, self._body_words(init)))
        while (
            found := {name for name, words in pending if not relevant.isdisjoint(words)} - relevant
        ):
            relevant |= found

    def _is_relevant(self, function: Function, registering: Collection[str]) -> bool:
        words, frame = self._body_words(function), function.frame
        if frame.cls and function.node.name == "__init__" and _leads_to_tools(frame.cls):
            return True
        if frame.module in self._tracer.chosen and not self._relevant.isdisjoint(words):
            return True
        if "import" in words and not words.isdisjoint(registering):
            return True
        while frame.outer:
            enclosed = {name for name, each in frame.variables.items() if _leads_to_tools(each)}
            self.decisive_words |= enclosed
            if not enclosed.isdisjoint(words):
                return frame.kind == "function"
            frame = frame.outer
        return False

    def _users(self) -> Iterator[str]:
        """Yield the modules outside the sources that use them, and the importers of registrars."""
        tracer, prefilter = self._tracer, self._tracer.prefilter
        for module, file in tracer.chosen.items():
            if module not in tracer.frames:
                imported = prefilter.imported(file)
                is_user = any(each in tracer.sources or each in tracer.frames for each in imported)
                if is_user or prefilter.guards_all(file):
                    yield module
        # A condition on any import that leads to such a module is one on its tools.
        holders = tracer.graph.holders
        found = {e.module for each in holders for e in each.contents if e.module != each.module}
        while found := found - self.registering:
            self.registering |= found
            found = {each.module for each in prefilter.importers(found)}
            yield from found

    def _entry_points(self) -> list[Function]:
        """Return the relevant functions that nothing has called, those that call others first."""
        self._find_relevant_words()
        registering = {each.rpartition(".")[2] for each in self.registering}
        self.decisive_words |= registering
        waiting = [
            (each, self._body_words(each))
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
        inits = (c.attributes.get("__init__") for c in cls.ancestors() if isinstance(c, Class))
        init = next((each for each in inits if isinstance(each, Function)), None)
        if init is None:
            frame = self._tracer.frames[cls.source.partition(":")[0]]
            at = Invocation(cls.node, frame, cls.node.name)
            return definitions.instantiate(self._tracer, cls, Arguments(), at)
        at = Invocation(init.node, init.frame, cls.node.name)
        return definitions.instantiate(self._tracer, cls, Arguments((), {None: Unknown()}), at)


def _named_values(frame: Frame) -> Iterator[tuple[str, Value]]:
    """Yield a frame's variables, and the attributes of the instances among them."""
    instances = [each for each in frame.variables.values() if isinstance(each, Instance)]
    if frame.cls and frame.cls.first_instance:
        instances.append(frame.cls.first_instance)
    yield from frame.variables.items()
    for each in instances:
        yield from each.attributes.items()


def _leads_to_tools(value: Value) -> bool:
    if isinstance(value, External):
        owner = frameworks.owner(value.dotted)
        return owner is not None and value.dotted.rpartition(".")[2] in owner.names - {
            *owner.contexts
        }
    if isinstance(value, Class):
        return any(isinstance(each, Tool) for each in value.attributes.values()) or any(
            isinstance(each, External) and _leads_to_tools(each) for each in value.ancestors()
        )
    return is_framework_object(value) and (not isinstance(value, Tool) or value.is_object)
