"""Functions that read and traverse syntax nodes."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, get_args

from .nodes import (
    AnnAssign,
    Assign,
    Attribute,
    AugAssign,
    Body,
    Call,
    Constant,
    Definition,
    Expr,
    ExprStatement,
    For,
    If,
    ImportFrom,
    Lambda,
    Match,
    Name,
    NamedExpr,
    Node,
    Return,
    Statement,
    Subscript,
    Try,
    Tuple,
    While,
    With,
)

_T = TypeVar("_T")
_LEAVES = frozenset({Constant, Name})
_NO_WALRUS = frozenset({Constant, Lambda, Name, *get_args(Statement)})


def dotted(expr: Expr) -> str | None:
    """Return `a.b.c` for a chain of names. Anything else at its head is written `()`."""
    match expr:
        case Name(name):
            return name
        case Attribute(base, name):
            return f"{dotted(base) or '()'}.{name}"
    return None


def last_name(expr: Expr) -> str:
    """Return `c` for `c` or `a.b.c`, and "" for any other expression."""
    match expr:
        case Name(name) | Attribute(_, name):
            return name
    return ""


def callee(expr: Expr) -> Expr:
    """Return what `expr` calls, or `expr` itself if it is not a call."""
    return expr.func if isinstance(expr, Call) else expr


def unsubscripted(expr: Expr) -> Expr:
    """Return `A` for `A[B]`, or `expr` itself if it is not a subscript."""
    return expr.value if isinstance(expr, Subscript) else expr


def subscript_items(expr: Subscript) -> tuple[Expr, ...]:
    """Return `(B, C)` for `A[B, C]`, and `(B,)` for `A[B]`."""
    return expr.index.items if isinstance(expr.index, Tuple) else (expr.index,)


def is_none(expr: object) -> bool:
    """Whether `expr` is the literal `None`."""
    return isinstance(expr, Constant) and expr.value is None


def reachable(start: Iterable[_T], neighbours: Callable[[_T], Iterable[_T]]) -> list[_T]:
    """Return `start` and all that it leads to in any graph, each once and the nearest first."""
    found = list(dict.fromkeys(start))
    seen = set(found)
    for current in found:
        for each in neighbours(current):
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def children(node: Node, *, with_body: bool = True) -> list[Node]:
    """Return the nodes directly inside `node`, in the order of its fields."""
    found: list[Node] = []
    names: tuple[str, ...] = node.__match_args__
    for name in names if with_body else (each for each in names if each != "body"):
        value = getattr(node, name)
        if isinstance(value, Node):
            found.append(value)
        elif type(value) is tuple and value and isinstance(value[0], Node):
            found += value
    return found


def walk(*roots: Node, into_definitions: bool = False) -> Iterator[Node]:
    """Yield `roots` and every node inside them, outermost first.

    A `def` or `class` is yielded, but entered only with `into_definitions`.
    """
    waiting = list(reversed(roots))
    while waiting:
        node = waiting.pop()
        yield node
        if type(node) not in _LEAVES and (into_definitions or not isinstance(node, Definition)):
            waiting += reversed(children(node))


def used_names(*roots: Node) -> set[str]:
    """Return the variables that `roots` mention, without entering definitions."""
    return {node.id for node in walk(*roots) if isinstance(node, Name)}


def words(*roots: Node) -> Iterator[str]:
    """Yield each name, attribute and imported name, and each string, which `getattr` may use."""
    for node in walk(*roots, into_definitions=True):
        match node:
            case Name(word) | Attribute(_, word) | Constant(str(word)) | ImportFrom(name=word):
                yield word


def calls(*roots: Node) -> Iterator[Call]:
    """Yield every call in `roots`, outermost first, without entering definitions."""
    return (node for node in walk(*roots) if isinstance(node, Call))


def own_calls(statement: Statement) -> Iterator[Call]:
    """Yield the calls in an expression statement, an assignment, a `return` or a `with` line."""
    match statement:
        case ExprStatement() | Assign() | AnnAssign() | AugAssign() | Return():
            return calls(statement)
        case With(items):
            return calls(*(item.value for item in items))
    return iter(())


def walrus_names(statement: Statement) -> Iterator[str]:
    """Yield the names that `:=` binds in a statement, but not in its blocks or lambdas."""
    waiting = children(statement, with_body=False)
    while waiting:
        node = waiting.pop()
        if isinstance(node, NamedExpr):
            yield last_name(node.target)
        if type(node) not in _NO_WALRUS:
            waiting += children(node)


def blocks(statement: Statement) -> list[Body]:
    """Return the blocks of a compound statement that run in the statement's own scope."""
    match statement:
        case If(branches, orelse):
            return [*(branch.body for branch in branches), orelse]
        case Try(body, handlers, orelse, finalbody):
            return [body, *(handler.body for handler in handlers), orelse, finalbody]
        case For(body=body, orelse=orelse) | While(body=body, orelse=orelse):
            return [body, orelse]
        case With(_, body):
            return [body]
        case Match(_, cases):
            return [case.body for case in cases]
    return []


def flatten(body: Body) -> Iterator[Statement]:
    """Yield every statement of a body, those in its blocks too, without entering definitions."""
    for statement in body:
        yield statement
        for block in blocks(statement):
            yield from flatten(block)


def definitions(body: Body) -> Iterator[Definition]:
    """Yield every function and class, at any depth. A body that has none is not parsed."""
    for statement in flatten(body):
        if isinstance(statement, Definition):
            yield statement
            if statement.may_mention("def", "class"):
                yield from definitions(statement.body)
