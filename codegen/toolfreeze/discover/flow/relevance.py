"""Tells from its words whether a function may bear on tools, so that no other has to be parsed."""

from collections.abc import Iterable, Iterator
from functools import cache

from ... import frameworks
from ...source import nodes
from ...source.modules import Modules
from ...source.walk import blocks, callee, children, flatten, reachable, used_names, words
from ..prefilter import (
    ANYWHERE,
    FRAMEWORK_WORDS,
    MARKER_USE,
    Prefilter,
    is_framework_source,
    words_in,
)
from .frames import Frame
from .holders import Tool
from .objects import Class, Function, Instance
from .values import External, Value, leaves

_FRAMEWORKS = FRAMEWORK_WORDS | ANYWHERE
_CONTAINERS = frozenset(f":{api.name}" for each in frameworks.ALL for api in each.containers)
# A function with only these needs a server from its caller, which then has signs of its own.
_WEAK = _CONTAINERS | {e for e in ANYWHERE - {MARKER_USE} if e[1:] not in frameworks.API_NAMES}


class Relevance:
    """A function is relevant if it has a sign, which is a word as `words_in` spells it.

    The signs start as the frameworks' names. The names of the project's servers and tools join
    them, and so do those of its relevant functions, unless they are `closed`. The name of an
    attribute counts only in the files that import its class, at any remove.

    Attributes:
        chosen: The modules that lead to tools, or may guard them.
        idle: The functions that have no sign, or only one that needs a server as an argument.
        closed: The relevant functions that neither pass their arguments on nor return the result.
    """

    def __init__(self, modules: Modules, prefilter: Prefilter, enters_all_callers: bool) -> None:
        self.chosen = {each.module: each for each in sorted(prefilter.followed())}
        self.idle: set[nodes.FunctionDef] = set()
        self.closed: set[nodes.FunctionDef] = set()
        self.modules, self.prefilter = modules, prefilter
        self._enters_all_callers = enters_all_callers
        self._signs, self._weak = set(_FRAMEWORKS - _WEAK), set(_WEAK)
        self._words: dict[nodes.FunctionDef, frozenset[str]] = {}
        self._terms: dict[nodes.FunctionDef, frozenset[str]] = {}
        self._enclosed: set[str] = set()
        # For each sign that is an attribute, the modules of the classes that have it.
        self._owners: dict[str, set[str]] = {}
        self._near = cache(lambda module: set(reachable([module], self._imported)))

    def decisive_words(self) -> frozenset[str]:
        """Return the words whose coming or going may change which functions are relevant."""
        used = (word for file in self.chosen.values() for word in self.prefilter.used(file))
        return frozenset([*self._signs, *self._weak, *self._enclosed, *used])

    def words_of(self, function: Function) -> frozenset[str]:
        node = function.node
        if node not in self._words:
            file = self.modules.locate(function.frame.module)
            code = self.modules.text(file).text[node.start : node.end] if file else ""
            self._words[node] = words_in(code)
        return self._words[node]

    def names_a_framework(self, function: Function) -> bool:
        return not self.words_of(function).isdisjoint(_FRAMEWORKS)

    def update(self, frames: Iterable[Frame]) -> None:
        """Add the names of servers and tools, and of the definitions that mention any of them."""
        pending: list[tuple[str, Class | None, Function]] = []
        for frame in (each for each in frames if each.module in self.chosen):
            for name, value, owner in _named_values(frame):
                if _leads_to_tools(value):
                    self._add(name, owner)
                    self._weak.update([f":{name}"] * _is_container(value))
                    continue
                inner = value.attributes.get("__init__") if isinstance(value, Class) else value
                functions = (e for e in leaves(inner or value) if isinstance(e, Function))
                pending += ((name, owner, e) for e in functions if e.frame.kind != "function")
        while found := [e for e in pending if self._signs_in(e[2]) and self._is_open(e[2])]:
            for name, owner, _ in found:
                self._add(name, owner)
            pending = list(set(pending).difference(found))
        self.idle = {e.node for _, _, e in pending if not self._signs_in(e)}

    def _add(self, name: str, owner: Class | None) -> None:
        self._signs.add(f".{name}" if owner else name)
        if owner and f".{name}" not in ANYWHERE:
            modules = (each.source.partition(":")[0] for each in owner.project_classes())
            self._owners.setdefault(f".{name}", set()).update(modules)

    def _imported(self, module: str) -> set[str]:
        return self.prefilter.imported(self.chosen[module]) & self.chosen.keys()

    def _signs_in(self, function: Function) -> list[str]:
        module, owners = function.frame.module, self._owners
        found = self._terms_of(function) & self._signs
        return [e for e in found if e not in owners or owners[e] & self._near(module)]

    def _is_open(self, function: Function) -> bool:
        """Tell whether a relevant function's callers matter, and note it if they do not."""
        names = {each.removeprefix(".") for each in self._signs_in(function)}
        is_open = (
            self._enters_all_callers
            or self.names_a_framework(function)
            or _is_linked_to_callers(function.node, names)
        )
        (self.closed.discard if is_open else self.closed.add)(function.node)
        return is_open

    def _terms_of(self, function: Function) -> frozenset[str]:
        if function.node not in self._terms:
            self._terms[function.node] = frozenset(self._reachable_words(function))
        return self._terms[function.node]

    def _reachable_words(self, function: Function) -> Iterator[str]:
        """Yield the words of a function, if its file can get at something of that name."""
        file, cls = self.chosen.get(function.frame.module), function.frame.cls
        if file is None:
            return
        if is_framework_source(file):
            text = self.modules.text(file).text[function.node.start : function.node.end]
            yield from self.words_of(function) & {MARKER_USE} if "tool" in text else ()
            return
        found, used = self.words_of(function), self.prefilter.used(file)
        top = function.source.partition(":")[2].partition(".")[0]
        # Naming its own class gets a method nothing, unless it makes an instance.
        named = {each for each in found if each.removeprefix(":") in used}
        yield from found & ANYWHERE | (named - {top} if cls and f".{top}" not in found else named)
        yield from (each for each in found if each[0] == "." and (named or top in used))

    def is_relevant(self, function: Function) -> bool:
        frame = function.frame
        if frame.cls and function.node.name == "__init__" and _leads_to_tools(frame.cls):
            return True
        if self._signs_in(function) or not self._weak.isdisjoint(self._terms_of(function)):
            return True
        # It may use a server of the function around it.
        scopes = (each for each in frame.scopes() if each.kind == "function")
        names = {k for each in scopes for k, v in each.variables.items() if _leads_to_tools(v)}
        self._enclosed |= names
        return bool(names) and not names.isdisjoint(self.words_of(function))


def _is_linked_to_callers(function: nodes.FunctionDef, signs: set[str]) -> bool:
    """Tell whether a chain of variables may link some names to a parameter or to the result."""
    outside = {"return", *(each.name for each in function.params)}
    variables, links = set(outside), list[set[str]]()
    for statement in flatten(function.body):
        if isinstance(statement, nodes.Definition | nodes.Import | nodes.ImportFrom):
            if isinstance(statement, nodes.Definition) and statement.may_mention(*signs):
                return True
            continue
        inner = {each for block in blocks(statement) for each in block}
        parts = [e for e in children(statement) if e not in inner]
        parts = [each.test if isinstance(each, nodes.Branch) else each for each in parts]
        parts = [each for each in parts if not isinstance(each, nodes.Handler)]
        link = used_names(*parts) | signs.intersection(words(*parts))
        match statement:
            case nodes.Return() | nodes.ExprStatement(nodes.Yield()):
                link.add("return")
            case nodes.ExprStatement(call) if isinstance(callee(call), nodes.Name):
                link = link if link & signs else set()
            case nodes.If() | nodes.While() | nodes.Raise() | nodes.Assert():
                link = link if link & signs else set()
            case nodes.Assign(targets):
                variables |= used_names(*targets)
            case nodes.AnnAssign(target) | nodes.For(target):
                variables |= used_names(target)
            case nodes.With(items):
                variables |= used_names(*(each.target for each in items if each.target))
        links.append(link)
    linked = reachable(signs, lambda name: (n for e in links if name in e for n in e & variables))
    return not outside.isdisjoint(linked)


def _named_values(frame: Frame) -> Iterator[tuple[str, Value, Class | None]]:
    """Yield a frame's variables and its instances' attributes, with the class of each attribute."""
    instances = [each for each in frame.variables.values() if isinstance(each, Instance)]
    if frame.cls and frame.cls.first_instance:
        instances.append(frame.cls.first_instance)
    for table, cls in [(frame.variables, frame.cls), *((e.attributes, e.cls) for e in instances)]:
        yield from ((name, each, cls) for name, each in table.items() if name[:2] != "__")


def _is_container(value: Value) -> bool:
    if isinstance(value, Class):
        return any(map(_is_container, value.external_bases()))
    return isinstance(value, External) and f":{value.name}" in _CONTAINERS


def _leads_to_tools(value: Value) -> bool:
    if isinstance(value, External):
        return _is_api(value.dotted)
    if isinstance(value, Class):
        has_tools = any(isinstance(each, Tool) for each in value.attributes.values())
        return has_tools or any(map(_leads_to_tools, value.external_bases()))
    return value.is_framework_object() and (not isinstance(value, Tool) or value.is_object)


@cache
def _is_api(dotted: str) -> bool:
    owner, name = frameworks.owner(dotted), dotted.rpartition(".")[2]
    return owner is not None and name in owner.names and name not in owner.contexts
