"""Computes the checksum that ties a recorded fact to the source that it stands for.

Checksums are stored in users' files, so a change to what they cover needs a new format of facts.
"""

from __future__ import annotations

import re
from binascii import crc32
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from ..source import nodes
from ..source.nodes import Expr, Node
from ..source.walk import dotted, walk
from .interpreter import Interpreter
from .names import Either, External, Member, Symbol
from .provenance import Provenance
from .scopes import (
    Binding,
    ClassBinding,
    FunctionBinding,
    ImportBinding,
    LoopBinding,
    ParamBinding,
    ProgramPoint,
)

_TOKEN = re.compile(r"""(\"\"\"|'''|"|')(?:\\.|(?!\1).)*\1|\#[^\n]*|\w+|\S""", re.DOTALL)
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_PROSE = re.compile(r"\w\s+\w")
# Methods that run although no text names them.
_IMPLICIT_METHODS = (
    *("__get_pydantic", "__pydantic_init_subclass__", "__getattr__", "__getitem__"),
    *("__new__", "__init__", "__post_init__", "model_post_init"),
)
_CONTAINER_METHODS = frozenset({*dir(list), *dir(dict), *dir(set)})


class Fingerprint(NamedTuple):
    """`provenance` holds the definitions on the way. `is_global` means that none is local."""

    checksum: str
    provenance: Provenance
    is_global: bool


def text_of(interpreter: Interpreter, node: Node, point: ProgramPoint) -> str:
    """Return a node's source, or "" if no file holds it."""
    return _source(interpreter, point, node.start, node.end)


def checksum_of(texts: Iterable[str]) -> str:
    """Hash pieces of code. Their comments and layout do not count."""
    code = (" ".join(_tokens(text)) for text in texts)
    return f"{crc32(chr(0).join(code).encode(errors='surrogatepass')):08x}"


def fingerprint(
    interpreter: Interpreter,
    roots: Iterable[Node],
    point: ProgramPoint,
    *,
    are_called: bool = False,
) -> Fingerprint:
    """Hash some nodes, with every declaration of the project that their names lead to.

    `are_called` is for decorators, which are called with no parentheses.
    """
    search = _Search(interpreter)
    roots = list(roots)
    search.add(roots, point, provenance := Provenance(), are_called=are_called)
    search.finish()
    names = {node.id for node in walk(*roots) if isinstance(node, nodes.Name)}
    return Fingerprint(checksum_of(search.texts), provenance, _are_global(names, point))


def _are_global(names: set[str], point: ProgramPoint | None) -> bool:
    while point and point.scope.kind != "module":
        if point.local or not names.isdisjoint(point.scope.bindings):
            return False
        point = point.scope.outer
    return not (point and point.local)


def _source(interpreter: Interpreter, point: ProgramPoint, start: int, end: int) -> str:
    modules = interpreter.names.modules
    file = modules.find(point.scope.module)
    return modules.text(file).text[start:end] if file else ""


def _tokens(text: str) -> Iterator[str]:
    for found in _TOKEN.finditer(text):
        if quote := found[1]:
            yield f'"{found[0][len(quote) : -len(quote)]}"'
        elif found[0][0] not in "#,":
            yield found[0]


class _Search:
    def __init__(self, interpreter: Interpreter) -> None:
        self.texts: list[str] = []
        # Each binding comes with whether it is called.
        self._waiting: list[tuple[Binding, bool]] = []
        # A method counts once some text has an attribute of its name: it may be a property.
        self._methods: list[tuple[nodes.FunctionDef, ProgramPoint]] = []
        self._attributes: set[str] = set()
        self._interpreter = interpreter
        self._seen: set[tuple[Binding, bool]] = set()
        self._provenances: dict[Binding, Provenance] = {}

    def add(
        self,
        roots: Iterable[Node],
        point: ProgramPoint,
        provenance: Provenance,
        *,
        are_called: bool = False,
    ) -> None:
        """Take the text of some nodes, and queue what they name."""
        roots = list(roots)
        self.texts += [text_of(self._interpreter, root, point) for root in roots]
        inside = list(walk(*roots, into_definitions=True))
        called: set[Node] = {node.func for node in inside if isinstance(node, nodes.Call)}
        called.update(roots if are_called else ())
        self._attributes.update(node.attr for node in inside if isinstance(node, nodes.Attribute))
        with self._interpreter.recording(provenance):
            for node in inside:
                for name in _names_in(node):
                    symbol = self._interpreter.names.symbol(name, point)
                    self._queue(symbol, node in called, provenance)

    def finish(self) -> None:
        """Take every declaration that the texts so far lead to."""
        while True:
            used = next((m for m in self._methods if m[0].name in self._attributes), None)
            if self._waiting:
                self._expand(*self._waiting.pop())
            elif used:
                self._methods.remove(used)
                self.add(used[:1], used[1], Provenance())
            else:
                return

    def _queue(self, symbol: Symbol | None, is_called: bool, user: Provenance) -> None:
        match symbol:
            case External():
                self.texts.append(symbol.dotted)
            case Member(base):
                self._queue(base, False, user)
            case Either(_, options):
                for option in options:
                    self._queue(option, is_called, user)
            case Binding():
                user.uses[self._provenances.setdefault(symbol, Provenance(symbol))] = None
                for each in symbol.point.scope.bindings.get(symbol.name, ()):
                    if (each, is_called) not in self._seen:
                        self._seen.add((each, is_called))
                        self._waiting.append((each, is_called))

    def _expand(self, binding: Binding, is_called: bool) -> None:
        """Take the declaration of a binding."""
        provenance = self._provenances.setdefault(binding, Provenance(binding))
        point = binding.point
        match binding:
            case ClassBinding():
                self._class(binding, provenance)
            case FunctionBinding() if is_called:
                self.add([binding.node], ProgramPoint(binding.inner), Provenance())
            case LoopBinding(node=loop):
                self.add([loop.iterable], point, provenance)
            case FunctionBinding() | ImportBinding() | ParamBinding():
                pass
            case _ if 0 <= point.at < len(point.scope.statements):
                _, statement = point.scope.statements[point.at]
                self.add([statement], point, provenance)
                for where, other in point.scope.statements:
                    if _changes(other, binding.name):
                        self.add([other], where, Provenance())

    def _class(self, cls: ClassBinding, provenance: Provenance) -> None:
        node = cls.node
        self.texts.append(_source(self._interpreter, cls.point, node.start, node.doc_end))
        self.add(node.decorators, cls.header, provenance, are_called=True)
        self.add([*node.bases, *node.keywords], cls.header, provenance)
        for point, statement in cls.inner.statements:
            if not isinstance(statement, nodes.FunctionDef):
                self.add([statement], point, provenance)
            elif statement.name.startswith(_IMPLICIT_METHODS):
                self.add([statement], point, Provenance())
            else:
                self.add(statement.decorators, point, Provenance())
                self._methods.append((statement, point))


def _changes(statement: nodes.Statement, name: str) -> bool:
    """Tell whether a statement sets an item or attribute of a name, or fills it as a container."""
    targets: Sequence[Expr]
    match statement:
        case nodes.Assign(targets):
            pass
        case nodes.AugAssign(target) | nodes.Delete(target):
            targets = [target]
        case nodes.ExprStatement(nodes.Call(nodes.Attribute(_, method) as target)):
            targets = [target] if method in _CONTAINER_METHODS else []
        case _:
            return False
    return any(not isinstance(each, nodes.Name) and _root(each) == name for each in targets)


def _root(expr: Expr) -> str | None:
    while isinstance(expr, nodes.Attribute | nodes.Subscript):
        expr = expr.value
    return expr.id if isinstance(expr, nodes.Name) else None


def _names_in(node: Node) -> Iterator[Expr]:
    """Yield the name that a node is, or the names in a string that may be an annotation."""
    match node:
        case nodes.Name() | nodes.Attribute() if "()" not in (dotted(node) or "()"):
            yield node
        case nodes.Constant(str(text)) if not _PROSE.search(text):
            for path in _DOTTED_NAME.findall(text):
                head, *rest = path.split(".")
                start: Expr = nodes.Name(head)
                yield reduce(nodes.Attribute, rest, start)
