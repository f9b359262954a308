"""Tells from its words whether a function may bear on tools, so that no other has to be parsed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from ... import frameworks
from ...source import nodes
from ...source.modules import Modules
from ...source.walk import reachable, used_names, walk, words
from ..function_words import GUARD_SET, MARKER_USE, only_mentioned, words_in
from ..prefilter import ANYWHERE, FRAMEWORK_WORDS, Prefilter, is_framework_source
from .frames import Frame
from .holders import HeldTool
from .objects import Class, Function, Instance
from .values import External, Items, Value, leaves

_FRAMEWORKS = FRAMEWORK_WORDS | ANYWHERE
_METHODS = {each for each in ANYWHERE if each.startswith(".")}
_CONTAINERS = {f":{api.name}" for each in frameworks.ALL for api in each.containers}
# A function with only these needs a server from its caller, which then has signs of its own.
_WEAK = _CONTAINERS | {each for each in _METHODS if each[1:] not in frameworks.API_NAMES}
_WEAK |= {".run_streamed", ".run_sync", GUARD_SET}


class Relevance:
    """A function is relevant if it has a sign, which is a word as `words_in` spells it.

    The signs start as the frameworks' names. The names of the project's servers and tools join
    them, and so do those of its relevant functions, unless they are `closed`.

    Attributes:
        chosen: The modules that lead to tools, or may guard them.
        idle: The functions that have no sign, or only one that needs a server as an argument.
        lists: The collections that are globals or attributes in those modules.
        closed: The relevant functions that neither pass their arguments on nor return the result.
    """

    def __init__(self, modules: Modules, prefilter: Prefilter, is_thorough: bool) -> None:
        self.modules, self.prefilter, self._is_thorough = modules, prefilter, is_thorough
        self.chosen = {each.module: each for each in sorted(prefilter.followed())}
        self.idle: set[nodes.FunctionDef] = set()
        self.closed: set[nodes.FunctionDef] = set()
        self.lists: set[Value] = set()
        self._signs, self._weak, self._enclosed = set(_FRAMEWORKS - _WEAK), set(_WEAK), set[str]()
        # For each attribute that is a sign, its classes and their bases.
        self._owners = defaultdict[str, set[Class]](set)
        self._imports = cache(lambda name: prefilter.imported(self.chosen[name]) & {*self.chosen})
        self._near = cache(lambda module: set(reachable([module], self._imports)))
        self._words, self._terms = cache(words_in), cache(self._reachable_words)
        self._is_linked = cache(_is_linked_to_callers)

    def decisive_words(self) -> frozenset[str]:
        """Return the words whose coming or going may change which functions are relevant."""
        used = map(self.prefilter.used, self.chosen.values())
        return frozenset(self._signs.union(self._weak, self._enclosed, *used))

    def _code(self, function: Function) -> str:
        file, node = self.modules.locate(function.frame.module), function.node
        return self.modules.text(file).text[node.start : node.end] if file else ""

    def words_of(self, function: Function) -> frozenset[str]:
        return self._words(self._code(function))

    def names_a_framework(self, function: Function) -> bool:
        return not self.words_of(function).isdisjoint(_FRAMEWORKS)

    def update(self, frames: Iterable[Frame]) -> None:
        """Add the names of servers and tools, and of the definitions that mention any of them."""
        pending: set[tuple[Function, str, Class | None]] = set()
        for name, value, owner in _named_values(e for e in frames if e.module in self.chosen):
            self.lists.update([value] * isinstance(value, Items))
            if _leads_to_tools(value):
                self._add(name, owner)
                self._weak.update([f":{name}"] * _is_container(value))
                continue
            inner = value.attributes.get("__init__", value) if isinstance(value, Class) else value
            functions = (each for each in leaves(inner) if isinstance(each, Function))
            pending.update((e, name, owner) for e in functions if e.frame.kind != "function")
        while found := [each for each in pending if self._is_open(each[0])]:
            pending.difference_update(found)
            for _, name, owner in found:
                self._add(name, owner)
        self.closed = {each.node for each, _, _ in pending if any(self._signs_in(each))}
        self.idle = {each.node for each, _, _ in pending} - self.closed

    def _add(self, name: str, owner: Class | None) -> None:
        self._signs.add(f".{name}" if owner else name)
        if owner and f".{name}" not in ANYWHERE:
            self._owners[f".{name}"].update(owner.project_classes())

    def _signs_in(self, function: Function) -> Iterator[tuple[str, bool]]:
        """Yield a function's signs, each with whether it is sure to mean what it was added for.

        Many classes have a `run`. It counts in a file that imports the owner at any remove, and is
        sure in one that names the owner.
        """
        module = function.frame.module
        for sign in self._terms(function) & self._signs:
            owners = self._owners.get(sign, ())
            used = self.prefilter.used(self.chosen[module])
            if not owners or any(each.node.name in used for each in owners):
                yield sign, True
            elif any(each.source.partition(":")[0] in self._near(module) for each in owners):
                yield sign, self._is_thorough

    def _is_open(self, function: Function) -> bool:
        """Tell whether a function is relevant, and its callers are too."""
        signs = frozenset(e.lstrip(".") for e, is_sure in self._signs_in(function) if is_sure)
        if not signs:
            return False
        is_direct = self._is_thorough or self.names_a_framework(function)
        return is_direct or self._is_linked(function.node, signs)

    def _reachable_words(self, function: Function) -> frozenset[str]:
        """Return the words of a function, if its file can get at something of that name."""
        if (file := self.chosen.get(function.frame.module)) is None:
            return frozenset()
        if is_framework_source(file):
            # Only the use of a marker counts there.
            is_suspect = "tool" in self._code(function)
            return self.words_of(function) & {MARKER_USE} if is_suspect else frozenset()
        found, used, cls = self.words_of(function), self.prefilter.used(file), function.frame.cls
        # Naming its own class gets a method nothing, unless it makes an instance.
        own = {cls.node.name} if cls and f".{cls.node.name}" not in found else set()
        found = frozenset(e for e in found - own if e[0] in ".<" or e.removeprefix(":") in used)
        return found - only_mentioned(self._code(function), found)

    def is_relevant(self, function: Function) -> bool:
        cls = function.frame.cls
        if cls and function.node.name == "__init__" and _leads_to_tools(cls):
            return True
        if any(self._signs_in(function)) or not self._weak.isdisjoint(self._terms(function)):
            return True
        # It may use a server of the function around it.
        scopes = (each for each in function.frame.scopes() if each.kind == "function")
        names = {k for each in scopes for k, v in each.variables.items() if _leads_to_tools(v)}
        self._enclosed |= names
        found = self.words_of(function) & names
        return bool(found - only_mentioned(self._code(function), found))


def _is_linked_to_callers(function: nodes.FunctionDef, signs: frozenset[str]) -> bool:
    """Tell whether a chain of variables may link some names to a parameter or to the result."""
    outside = {"return", *(each.name for each in function.params)}
    variables, links = set(outside), list[set[str]]()
    for node in walk(*function.body):
        match node:
            case nodes.Definition() if node.may_mention(*signs):
                return True
            case nodes.Return() | nodes.Yield():
                links.append({"return", *words(node)})
            case nodes.Call(head) if type(head) is nodes.Attribute or signs & {*words(node)}:
                links.append({*words(node)})
            case nodes.For(target, value) | nodes.WithItem(value, target) if target:
                variables |= used_names(target)
                links.append({*words(target, value)})
            case nodes.Assign() | nodes.AnnAssign() | nodes.AugAssign() | nodes.NamedExpr():
                targets = node.targets if isinstance(node, nodes.Assign) else [node.target]
                variables |= used_names(*targets)
                links.append({*words(node)})
    linked = reachable(signs, lambda name: (n for e in links if name in e for n in e & variables))
    return not outside.isdisjoint(linked)


def _named_values(frames: Iterable[Frame]) -> Iterator[tuple[str, Value, Class | None]]:
    """Yield some frames' variables and their instances' attributes, each with its class."""
    for frame in frames:
        values = (*frame.variables.values(), frame.cls and frame.cls.first_instance)
        tables = ((each.attributes, each.cls) for each in values if isinstance(each, Instance))
        for table, cls in ((frame.variables, frame.cls), *tables):
            yield from ((name, each, cls) for name, each in table.items() if name[:2] != "__")


def _is_container(value: Value) -> bool:
    bases = value.external_bases() if isinstance(value, Class) else [value]
    return any(isinstance(each, External) and f":{each.name}" in _CONTAINERS for each in bases)


def _leads_to_tools(value: Value) -> bool:
    if isinstance(value, External):
        owner = value.framework
        return owner is not None and value.name in owner.names and value.name not in owner.contexts
    if isinstance(value, Class):
        has_tools = any(isinstance(each, HeldTool) for each in value.attributes.values())
        return has_tools or any(map(_leads_to_tools, value.external_bases()))
    return value.is_framework_object() and (not isinstance(value, HeldTool) or value.is_object)
