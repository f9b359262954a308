"""Computes the checksum that ties a recorded fact to the source that it stands for.

Checksums are stored in users' files, so a change to what they cover needs a new format of facts.
"""

from __future__ import annotations

import re
from binascii import crc32
from collections.abc import Iterable, Iterator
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
_SCHEMA_HOOKS = ("__get_pydantic", "__pydantic_init_subclass__", "__init__", "__new__")


class Fingerprint(NamedTuple):
    """`provenance` holds the definitions on the way. `is_global` means that none is local."""

    checksum: str
    provenance: Provenance
    is_global: bool


def text_of(interpreter: Interpreter, node: Node, point: ProgramPoint) -> str:
    """Return a node's source, or "" if no file holds it."""
    return _source(interpreter, point, node.start, node.end)


def checksum_of(texts: Iterable[str]) -> str:
    """Hash pieces of code. Their order, comments and layout do not count."""
    code = sorted({" ".join(_tokens(text)) for text in texts})
    return f"{crc32(chr(0).join(code).encode(errors='surrogatepass')):08x}"


def fingerprint(
    interpreter: Interpreter, roots: Iterable[Node], point: ProgramPoint
) -> Fingerprint:
    """Hash some nodes, with every declaration of the project that their names lead to."""
    search = _Search(interpreter)
    roots = list(roots)
    search.add(roots, point, provenance := Provenance())
    while search.waiting:
        search.expand(*search.waiting.pop())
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
        self.waiting: list[tuple[Binding, bool]] = []
        self._interpreter = interpreter
        self._seen: set[tuple[Binding, bool]] = set()
        self._provenances: dict[Binding, Provenance] = {}

    def add(self, roots: Iterable[Node], point: ProgramPoint, provenance: Provenance) -> None:
        """Take the text of some nodes, and queue what they name."""
        roots = list(roots)
        self.texts += [text_of(self._interpreter, root, point) for root in roots]
        inside = list(walk(*roots, into_definitions=True))
        called = {node.func for node in inside if isinstance(node, nodes.Call)}
        with self._interpreter.recording(provenance):
            for node in inside:
                for name in _names_in(node):
                    symbol = self._interpreter.names.symbol(name, point)
                    self._queue(symbol, node in called, provenance)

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
                        self.waiting.append((each, is_called))

    def expand(self, binding: Binding, is_called: bool) -> None:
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

    def _class(self, cls: ClassBinding, provenance: Provenance) -> None:
        node = cls.node
        self.texts.append(_source(self._interpreter, cls.point, node.start, node.doc_end))
        self.add([*node.decorators, *node.bases, *node.keywords], cls.header, provenance)
        for point, statement in cls.inner.statements:
            if not isinstance(statement, nodes.FunctionDef):
                self.add([statement], point, provenance)
            elif statement.name.startswith(_SCHEMA_HOOKS):
                self.add([statement], point, Provenance())
            else:
                self.add(statement.decorators, point, Provenance())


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
