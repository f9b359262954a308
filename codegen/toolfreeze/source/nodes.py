"""Python syntax as frozen, typed records, which can be cached and read with `match`.

The classes follow those of `ast`. Nodes compare and hash by identity, so `Constant(1)` is never
taken for `Constant(True)`, and a node can key a cache. Use `match` to compare structure.
"""

from __future__ import annotations

from dataclasses import field
from typing import Any, Literal, Protocol, TypeAlias, cast

from ..model.record import Record


class Node(Record):
    """`text[start:end]` is the node's source. Both are 0 in a node that no file holds."""

    start: int = field(default=0, kw_only=True)
    end: int = field(default=0, kw_only=True)

    def __repr__(self) -> str:
        names: tuple[str, ...] = self.__match_args__
        return f"{type(self).__name__}{[getattr(self, name) for name in names]}"


class Constant(Node):
    value: str | int | float | bool | None


class Bytes(Node):
    value: bytes


class EllipsisLiteral(Node):
    """`...`"""


class Name(Node):
    id: str


class Attribute(Node):
    value: Expr
    attr: str


class Subscript(Node):
    value: Expr
    index: Expr


class Slice(Node):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


class Starred(Node):
    value: Expr


class Keyword(Node):
    """`name=value`, or `**value` if it has no name."""

    name: str | None
    value: Expr


class Call(Node):
    func: Expr
    args: tuple[Expr, ...] = ()
    keywords: tuple[Keyword, ...] = ()


class Tuple(Node):
    items: tuple[Expr, ...]


class List(Node):
    items: tuple[Expr, ...]


class Set(Node):
    items: tuple[Expr, ...]


class DictItem(Node):
    """`key: value`, or `**value` if it has no key."""

    key: Expr | None
    value: Expr


class Dict(Node):
    items: tuple[DictItem, ...]


class BinOp(Node):
    operator: str
    left: Expr
    right: Expr


class BoolOp(Node):
    operator: str
    left: Expr
    right: Expr


class UnaryOp(Node):
    operator: str
    operand: Expr


class Comparison(Node):
    operator: str
    right: Expr


class Compare(Node):
    left: Expr
    comparisons: tuple[Comparison, ...]


class IfExp(Node):
    test: Expr
    body: Expr
    orelse: Expr


class FString(Node):
    """An f-string, or adjacent strings of which one is an f-string."""

    parts: tuple[Expr, ...]


class FormattedValue(Node):
    value: Expr
    conversion: str | None
    spec: FString


class Param(Node):
    """A parameter. It starts at its name, after any `*`."""

    name: str
    kind: ParamKind
    annotation: Expr | None = None
    default: Expr | None = None


class Lambda(Node):
    params: tuple[Param, ...]
    body: Expr


class ForClause(Node):
    target: Expr
    iterable: Expr
    tests: tuple[Expr, ...]


class Comprehension(Node):
    """The item of a dict comprehension is a tuple of the key and the value."""

    kind: Literal["list", "set", "dict", "generator"]
    item: Expr
    clauses: tuple[ForClause, ...]


class Await(Node):
    value: Expr


class Yield(Node):
    value: Expr | None
    is_from: bool = False


class NamedExpr(Node):
    target: Expr
    value: Expr


class Opaque(Node):
    """An expression that is never evaluated, such as a t-string, with the expressions in it."""

    parts: tuple[Expr, ...] = ()


class Import(Node):
    """One module of an `import`. Its span is the whole statement."""

    module: str
    alias: str | None = None


class ImportFrom(Node):
    """One name, or `*`, of a `from ... import`. Its span is the whole statement."""

    module: str
    level: int
    name: str
    alias: str | None = None


class Assign(Node):
    targets: tuple[Expr, ...]
    value: Expr


class AnnAssign(Node):
    target: Expr
    annotation: Expr
    value: Expr | None


class AugAssign(Node):
    target: Expr
    operator: str
    value: Expr


class TypeParam(Node):
    name: str
    bound: Expr | None
    default: Expr | None


class TypeStatement(Node):
    name: str
    type_params: tuple[TypeParam, ...]
    value: Expr


class Deferred(Protocol):
    """A function's body that has yet to be parsed."""

    def may_hold(self, word: str) -> bool: ...

    def parse(self) -> Body: ...


class _ParsedOnDemand:
    """Stands in for the body of a definition that has none yet. The default is an empty one."""

    def __get__(self, node: Any, owner: type) -> Any:
        return vars(node).setdefault("body", node.deferred.parse()) if node else ()


class Definition(Node):
    """A function or class. It starts at its first decorator, and `body` omits the docstring."""

    name: str
    doc: str | None = None
    decorators: tuple[Expr, ...] = ()
    type_params: tuple[TypeParam, ...] = ()
    body: Body = cast(Any, _ParsedOnDemand())
    name_start: int = field(default=0, kw_only=True)
    # After the colon that ends the signature.
    header_end: int = field(default=0, kw_only=True)
    # After the docstring, or `header_end` if there is none.
    doc_end: int = field(default=0, kw_only=True)
    deferred: Deferred | None = field(default=None, kw_only=True)

    def may_mention(self, *words: str) -> bool:
        """Return False only if the body has none of the words. It spares parsing the body."""
        return self.deferred is None or any(map(self.deferred.may_hold, words))

    @property
    def is_parsed(self) -> bool:
        return "body" in vars(self)

    def defer(self, body: Deferred) -> None:
        """Leave `body` unset until it is first read."""
        vars(self)["deferred"] = body
        del vars(self)["body"]


class FunctionDef(Definition):
    params: tuple[Param, ...] = ()
    returns: Expr | None = None
    is_async: bool = False


class ClassDef(Definition):
    bases: tuple[Expr, ...] = ()
    keywords: tuple[Keyword, ...] = ()


class Branch(Node):
    test: Expr
    body: Body


class If(Node):
    """An `if` with all of its `elif` branches."""

    branches: tuple[Branch, ...]
    orelse: Body


class Handler(Node):
    type: Expr | None
    name: str | None
    body: Body


class Try(Node):
    body: Body
    handlers: tuple[Handler, ...]
    orelse: Body
    finalbody: Body


class For(Node):
    target: Expr
    iterable: Expr
    body: Body
    orelse: Body


class While(Node):
    test: Expr
    body: Body
    orelse: Body


class WithItem(Node):
    value: Expr
    target: Expr | None


class With(Node):
    items: tuple[WithItem, ...]
    body: Body


class Case(Node):
    """`values` are the expressions that the pattern reads, and `captures` the names it binds."""

    values: tuple[Expr, ...]
    captures: tuple[str, ...]
    guard: Expr | None
    body: Body


class Match(Node):
    subject: Expr
    cases: tuple[Case, ...]


class Return(Node):
    value: Expr | None


class ExprStatement(Node):
    value: Expr


class Delete(Node):
    target: Expr


class Global(Node):
    """`global` or `nonlocal`."""

    names: tuple[str, ...]
    is_nonlocal: bool = False


class Raise(Node):
    exception: Expr | None = None
    cause: Expr | None = None


class Assert(Node):
    test: Expr
    message: Expr | None


class Jump(Node):
    """`break` or `continue`."""

    keyword: str


class SyntaxTree(Node):
    """One file. `pass` statements are left out."""

    body: Body
    pragmas: dict[int, tuple[str, ...]]
    # The span of each function body that the parser was not given, and whether it was read since.
    left_out: dict[tuple[int, int], bool]
    # The words that were looked for in those bodies.
    sought: set[str] = field(default_factory=set)


Expr: TypeAlias = (
    Constant | Bytes | EllipsisLiteral | Name | Attribute | Subscript | Slice | Starred | Call
    | Tuple | List | Set | Dict | BinOp | BoolOp | UnaryOp | Compare | IfExp | FString
    | FormattedValue | Lambda | Comprehension | Await | Yield | NamedExpr | Opaque
)  # fmt: skip
Statement: TypeAlias = (
    Import | ImportFrom | Assign | AnnAssign | AugAssign | TypeStatement | FunctionDef | ClassDef
    | If | Try | For | While | With | Match | Return | ExprStatement | Delete | Global | Raise
    | Assert | Jump
)  # fmt: skip
Body: TypeAlias = tuple[Statement, ...]
ParamKind: TypeAlias = Literal["positional", "either", "keyword", "*", "**"]
