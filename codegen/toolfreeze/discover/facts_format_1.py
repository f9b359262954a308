"""Computes the checksums that facts of format 1 hold, so that those stay valid with no import.

This only reads an old format: what it covers, and in which order, can never change.
"""

import re
from binascii import crc32
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce

from ..evaluate.names import Either, ExternalSymbol, MemberSymbol, Names, Symbol
from ..evaluate.scopes import (
    Binding,
    ClassBinding,
    FunctionBinding,
    ImportBinding,
    LoopBinding,
    ParamBinding,
    ProgramPoint,
)
from ..source import nodes
from ..source.nodes import Expr, Node
from ..source.walk import dotted, walk
from .sites import text_of

_TOKEN = re.compile(r"""(\"\"\"|'''|"|')(?:\\.|(?!\1).)*\1|\#[^\n]*|\w+|\S""", re.DOTALL)
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")
_PROSE = re.compile(r"\w\s+\w")
# Methods that run although no text names them.
_IMPLICIT = re.compile(
    "__get_pydantic|__(pydantic_init_subclass|getattr|getitem|new|init|post_init)__|model_post_init"
)
_CONTAINER_METHODS = frozenset({*dir(list), *dir(dict), *dir(set)})


def checksum_of(texts: Iterable[str]) -> str:
    """Hash pieces of code. Their comments and layout do not count."""
    code = (" ".join(_tokens(text)) for text in texts)
    return f"{crc32(chr(0).join(code).encode(errors='surrogatepass')):08x}"


def fingerprint(names: Names, roots: Sequence[Node], point: ProgramPoint, are_called: bool) -> str:
    """Hash some nodes, with every declaration of the project that their names lead to."""
    search = _DependencySearch(names)
    search.add(roots, point, are_called)
    while True:
        used = next((each for each in search.methods if each[0].name in search.attributes), None)
        if search.waiting:
            search.expand(*search.waiting.pop())
        elif used:
            search.methods.remove(used)
            search.add(used[:1], used[1])
        else:
            return checksum_of(search.texts)


def _tokens(text: str) -> Iterator[str]:
    for found in _TOKEN.finditer(text):
        if quote := found[1]:
            yield f'"{found[0][len(quote) : -len(quote)]}"'
        elif found[0][0] not in "#,":
            yield found[0]


class _DependencySearch:
    def __init__(self, names: Names) -> None:
        self.texts: list[str] = []
        # Each binding comes with whether it is called.
        self.waiting: list[tuple[Binding, bool]] = []
        # A method counts once some text has an attribute of its name: it may be a property.
        self.methods: list[tuple[nodes.FunctionDef, ProgramPoint]] = []
        self.attributes: set[str] = set()
        self._names = names
        self._seen: set[tuple[Binding, bool]] = set()

    def add(self, roots: Sequence[Node], point: ProgramPoint, are_called: bool = False) -> None:
        """Take the text of some nodes, and queue what they name."""
        self.texts += [text_of(self._names, root, point) for root in roots]
        inside = list(walk(*roots, into_definitions=True))
        called: set[Node] = {node.func for node in inside if isinstance(node, nodes.Call)}
        called.update(roots if are_called else ())
        self.attributes.update(node.attr for node in inside if isinstance(node, nodes.Attribute))
        for node in inside:
            for name in _names_in(node):
                self._queue(self._names.symbol(name, point), node in called)

    def _queue(self, symbol: Symbol | None, is_called: bool) -> None:
        match symbol:
            case ExternalSymbol():
                self.texts.append(symbol.dotted)
            case MemberSymbol(base):
                self._queue(base, False)
            case Either(_, options):
                for option in options:
                    self._queue(option, is_called)
            case Binding():
                for each in symbol.point.scope.bindings.get(symbol.name, ()):
                    if (each, is_called) not in self._seen:
                        self._seen.add((each, is_called))
                        self.waiting.append((each, is_called))

    def expand(self, binding: Binding, is_called: bool) -> None:
        """Take the declaration of a binding."""
        point = binding.point
        match binding:
            case ClassBinding():
                self._class(binding)
            case FunctionBinding() if is_called:
                self.add([binding.node], ProgramPoint(binding.inner))
            case LoopBinding(node=loop):
                self.add([loop.iterable], point)
            case FunctionBinding() | ImportBinding() | ParamBinding():
                pass
            case _ if 0 <= point.at < len(point.scope.statements):
                _, statement = point.scope.statements[point.at]
                self.add([statement], point)
                for where, other in point.scope.statements:
                    if _changes(other, binding.name):
                        self.add([other], where)

    def _class(self, cls: ClassBinding) -> None:
        node = cls.node
        self.texts.append(text_of(self._names, node, cls.point, node.doc_end))
        self.add(node.decorators, cls.header, are_called=True)
        self.add([*node.bases, *node.keywords], cls.header)
        for point, statement in cls.inner.statements:
            if isinstance(statement, nodes.FunctionDef) and not _IMPLICIT.match(statement.name):
                self.add(statement.decorators, point)
                self.methods.append((statement, point))
            else:
                self.add([statement], point)


def _changes(statement: nodes.Statement, name: str) -> bool:
    """Tell whether a statement sets an item or attribute of a name, or fills it as a container."""
    match statement:
        case nodes.Assign(targets):
            return any(_is_part(each, name) for each in targets)
        case nodes.AugAssign(target) | nodes.Delete(target):
            return _is_part(target, name)
        case nodes.ExprStatement(nodes.Call(nodes.Attribute(_, method) as target)):
            return method in _CONTAINER_METHODS and _is_part(target, name)
    return False


def _is_part(expr: Expr, name: str) -> bool:
    if not isinstance(expr, nodes.Attribute | nodes.Subscript):
        return False
    return dotted(expr.value) == name or _is_part(expr.value, name)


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
