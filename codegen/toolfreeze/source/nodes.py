"""Python syntax as frozen, typed records, which can be cached and read with `match`.

The classes follow those of `ast`. Nodes compare and hash by identity, so `Constant(1)` is never
taken for `Constant(True)`, and a node can key a cache. Use `match` to compare structure.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, TypeAlias, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
def _node(cls: type[_T]) -> type[_T]:
    # Frozen for type checkers alone: at run time, it would make each node twice as slow to create.
    # `dataclass` is slow to write a docstring and a `repr` for each class.
    cls.__doc__ = cls.__doc__ or cls.__name__
    return dataclass(eq=False, repr=False, slots=True)(cls)


@_node
class Node:
    """`text[start:end]` is the node's source. Both are 0 in a node that no file holds."""

    start: int = field(default=0, kw_only=True)
    end: int = field(default=0, kw_only=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{[getattr(self, name) for name in self.__match_args__]}"


@_node
class Constant(Node):
    value: str | int | float | bool | None


@_node
class Bytes(Node):
    value: bytes


@_node
class EllipsisLiteral(Node):
    """`...`"""


@_node
class Name(Node):
    id: str


@_node
class Attribute(Node):
    value: Expr
    attr: str


@_node
class Subscript(Node):
    value: Expr
    index: Expr


@_node
class Slice(Node):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@_node
class Starred(Node):
    value: Expr


@_node
class Keyword(Node):
    """`name=value`, or `**value` if it has no name."""

    name: str | None
    value: Expr


@_node
class Call(Node):
    func: Expr
    args: tuple[Expr, ...] = ()
    keywords: tuple[Keyword, ...] = ()


@_node
class Tuple(Node):
    items: tuple[Expr, ...]


@_node
class List(Node):
    items: tuple[Expr, ...]


@_node
class Set(Node):
    items: tuple[Expr, ...]


@_node
class DictItem(Node):
    """`key: value`, or `**value` if it has no key."""

    key: Expr | None
    value: Expr


@_node
class Dict(Node):
    items: tuple[DictItem, ...]


@_node
class BinOp(Node):
    operator: str
    left: Expr
    right: Expr


@_node
class BoolOp(Node):
    operator: str
    left: Expr
    right: Expr


@_node
class UnaryOp(Node):
    operator: str
    operand: Expr


@_node
class Comparison(Node):
    operator: str
    right: Expr


@_node
class Compare(Node):
    left: Expr
    comparisons: tuple[Comparison, ...]


@_node
class IfExp(Node):
    test: Expr
    body: Expr
    orelse: Expr


@_node
class FString(Node):
    """An f-string, or adjacent strings of which one is an f-string."""

    parts: tuple[Expr, ...]


@_node
class FormattedValue(Node):
    value: Expr
    conversion: str | None
    spec: FString


@_node
class Param(Node):
    """A parameter. It starts at its name, after any `*`."""

    name: str
    kind: ParamKind
    annotation: Expr | None = None
    default: Expr | None = None


@_node
class Lambda(Node):
    params: tuple[Param, ...]
    body: Expr


@_node
class ForClause(Node):
    target: Expr
    iterable: Expr
    tests: tuple[Expr, ...]


@_node
class Comprehension(Node):
    """The item of a dict comprehension is a tuple of the key and the value."""

    kind: Literal["list", "set", "dict", "generator"]
    item: Expr
    clauses: tuple[ForClause, ...]


@_node
class Await(Node):
    value: Expr


@_node
class Yield(Node):
    value: Expr | None
    is_from: bool = False


@_node
class NamedExpr(Node):
    target: Expr
    value: Expr


@_node
class Opaque(Node):
    """An expression that is never evaluated, such as a t-string, with the expressions in it."""

    parts: tuple[Expr, ...] = ()


@_node
class Import(Node):
    """One module of an `import`. Its span is the whole statement."""

    module: str
    alias: str | None = None


@_node
class ImportFrom(Node):
    """One name, or `*`, of a `from ... import`. Its span is the whole statement."""

    module: str
    level: int
    name: str
    alias: str | None = None


@_node
class Assign(Node):
    targets: tuple[Expr, ...]
    value: Expr


@_node
class AnnAssign(Node):
    target: Expr
    annotation: Expr
    value: Expr | None


@_node
class AugAssign(Node):
    target: Expr
    operator: str
    value: Expr


@_node
class TypeParam(Node):
    name: str
    bound: Expr | None
    default: Expr | None


@_node
class TypeStatement(Node):
    name: str
    type_params: tuple[TypeParam, ...]
    value: Expr


class Deferred(Protocol):
    """A function's body that has yet to be parsed."""

    def may_hold(self, word: str) -> bool: ...

    def parse(self) -> Body: ...


@_node
class Definition(Node):
    """A function or class. It starts at its first decorator, and `body` omits the docstring."""

    name: str
    doc: str | None = None
    decorators: tuple[Expr, ...] = ()
    type_params: tuple[TypeParam, ...] = ()
    body: Body = ()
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
        try:
            object.__getattribute__(self, "body")
        except AttributeError:
            return False
        return True

    def defer(self, body: Deferred) -> None:
        """Leave `body` unset until it is first read."""
        object.__delattr__(self, "body")
        object.__setattr__(self, "deferred", body)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name != "body":
                raise AttributeError(name)
            self.body = self.deferred.parse()
            return self.body


@_node
class FunctionDef(Definition):
    params: tuple[Param, ...] = ()
    returns: Expr | None = None
    is_async: bool = False


@_node
class ClassDef(Definition):
    bases: tuple[Expr, ...] = ()
    keywords: tuple[Keyword, ...] = ()


@_node
class Branch(Node):
    test: Expr
    body: Body


@_node
class If(Node):
    """An `if` with all of its `elif` branches."""

    branches: tuple[Branch, ...]
    orelse: Body


@_node
class Handler(Node):
    type: Expr | None
    name: str | None
    body: Body


@_node
class Try(Node):
    body: Body
    handlers: tuple[Handler, ...]
    orelse: Body
    finalbody: Body


@_node
class For(Node):
    target: Expr
    iterable: Expr
    body: Body
    orelse: Body


@_node
class While(Node):
    test: Expr
    body: Body
    orelse: Body


@_node
class WithItem(Node):
    value: Expr
    target: Expr | None


@_node
class With(Node):
    items: tuple[WithItem, ...]
    body: Body


@_node
class Case(Node):
    """`values` are the expressions that the pattern reads, and `captures` the names it binds."""

    values: tuple[Expr, ...]
    captures: tuple[str, ...]
    guard: Expr | None
    body: Body


@_node
class Match(Node):
    subject: Expr
    cases: tuple[Case, ...]


@_node
class Return(Node):
    value: Expr | None


@_node
class ExprStatement(Node):
    value: Expr


@_node
class Delete(Node):
    target: Expr


@_node
class Global(Node):
    """`global` or `nonlocal`."""

    names: tuple[str, ...]
    is_nonlocal: bool = False


@_node
class Raise(Node):
    exception: Expr | None = None
    cause: Expr | None = None


@_node
class Assert(Node):
    test: Expr
    message: Expr | None


@_node
class Jump(Node):
    """`break` or `continue`."""

    keyword: str


@_node
class Pragma(Node):
    """A `# toolfreeze:` comment. `words` holds `skip`, or the codes that it ignores."""

    line: int
    words: tuple[str, ...]
    is_own_line: bool


@_node
class SyntaxTree(Node):
    """One file. `pass` statements are left out."""

    body: Body
    pragmas: tuple[Pragma, ...] = ()
    # The spans of the function bodies that the parser was not given.
    left_out: tuple[tuple[int, int], ...] = ()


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
