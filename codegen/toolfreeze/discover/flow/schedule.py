"""Decides which modules and functions to step through, and returns what was found."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from functools import partial

from ... import frameworks
from ...settings import Settings
from ...source.modules import Modules
from . import definitions
from .imports import ImportGraph
from .records import Finding, ProjectFlow, Site
from .tracer import TooComplexError, Tracer
from .value_operations import is_framework_object, is_tracked
from .values import (
    Arguments,
    Class,
    External,
    Frame,
    Function,
    Instance,
    Invocation,
    Module,
    Tool,
    Unknown,
    Value,
)

# An identifier, or else a comment or a string, which is passed over.
_WORD = re.compile(r"#.*|(?s:\"\"\".*?\"\"\"|'''.*?''')|\"[^\"\n]*\"|'[^'\n]*'|(\w+)")
# The frameworks' names, apart from the plain words that any program has.
_ALWAYS_RELEVANT = {
    *(
        each
        for each in frameworks.API_NAMES | frameworks.EFFECT_NAMES
        if not (each.isalpha() and each.islower())
    ),
    *("disable", "filtered", "import_module", "prepared", "tool"),
}


def trace(
    settings: Settings, modules: Modules, sources: dict[str, None], imports: ImportGraph
) -> ProjectFlow:
    """Step through the sources and the modules that use them."""
    tracer = Tracer(settings, modules, sources)
    try:
        _Schedule(tracer, imports).run()
    except (TooComplexError, RecursionError):
        found = tracer.graph.resolve(sources)
        finding = Finding("too-complex", Site(tracer.importing, 0, 0), "")
        return found._replace(findings=(*found.findings, finding))
    return tracer.graph.resolve(sources)


class _Schedule:
    """Runs the sources, then the modules that use what they define, then the entry points.

    An entry point is a function that nothing in the project was seen to call. A module or an
    entry point is left out if it has none of the words that could lead to a server or a tool.
    """

    def __init__(self, tracer: Tracer, imports: ImportGraph) -> None:
        self._tracer = tracer
        self._imports = imports
        self._relevant = set(_ALWAYS_RELEVANT)
        self._words: dict[Site, frozenset[str]] = {}

    def run(self) -> None:
        tracer = self._tracer
        for module in (*tracer.sources, *sorted(self._imports.guards())):
            tracer.load(module)
        while True:
            self._find_relevant_words()
            if modules := sorted(set(self._users())):
                for module in modules:
                    tracer.load(module)
            elif functions := self._entry_points():
                for each in functions:
                    if each.node in tracer.uncalled:
                        tracer.afresh(each.frame.module, partial(self._enter, each))
            else:
                return

    def _words_of(self, site: Site) -> frozenset[str]:
        if site not in self._words:
            text = self._imports.text(site.module)[site.start : site.end or None]
            self._words[site] = frozenset(_WORD.findall(text))
        return self._words[site]

    def _body_words(self, function: Function) -> frozenset[str]:
        """Return the words of a function's signature and body, without those of its docstring."""
        node, module = function.node, function.frame.module
        start = node.name_start + len(node.name) if node.name_start else node.start
        signature = self._words_of(Site(module, start, node.header_end or node.end))
        return signature | self._words_of(Site(module, node.doc_end or node.start, node.end))

    def _find_relevant_words(self) -> None:
        """Add the names of servers and tools, and of the definitions that mention any of them."""
        tracer, relevant = self._tracer, self._relevant
        classes = (each.frame for each in tracer.uncalled.values() if each.frame.cls)
        pending: list[tuple[str, frozenset[str]]] = []
        for frame in {*tracer.frames.values(), *classes}:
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

    def _registering(self) -> set[str]:
        """Return the modules whose import adds to a holder."""
        return {each.module for holder in self._tracer.graph.holders for each in holder.contents}

    def _is_relevant(self, function: Function, registering: Collection[str]) -> bool:
        words, frame = self._body_words(function), function.frame
        if frame.cls and function.node.name == "__init__" and _leads_to_tools(frame.cls):
            return True
        if not self._relevant.isdisjoint(words) or (
            "import" in words and not words.isdisjoint(registering)
        ):
            return True
        while frame.outer:
            if any(
                _leads_to_tools(frame.variables[each]) for each in words & frame.variables.keys()
            ):
                return frame.kind == "function"
            frame = frame.outer
        return False

    def _users(self) -> Iterator[str]:
        """Yield the modules that have not run, and import something relevant from one that has."""
        tracer = self._tracer
        registering = self._registering()
        for module, frame in tracer.frames.items():
            names = {
                name
                for name, value in frame.variables.items()
                if not isinstance(value, External)
                and (
                    name in self._relevant
                    or (module in tracer.sources and is_tracked(value))
                    or isinstance(value, Tool)
                )
            }
            for importer in self._imports.importers(module):
                if importer in tracer.frames or not isinstance(
                    tracer.module_value(importer), Module
                ):
                    continue
                words = self._words_of(Site(importer, 0, 0))
                is_user = not (names.isdisjoint(words) or self._relevant.isdisjoint(words))
                if is_user or module in registering or (frame.star_imports and names):
                    yield importer

    def _entry_points(self) -> list[Function]:
        """Return the relevant functions that nothing has called, those that call others first."""
        registering = {each.rpartition(".")[2] for each in self._registering()}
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
            tracer.uncalled.pop(node, None)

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
