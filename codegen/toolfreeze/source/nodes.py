"""A module's summary: its statements as plain JSON data, which can be cached.

An expression or statement is a list that starts with its kind, and is read with `match`.

Expressions
    ["const", value]  ["bytes", latin1]  ["ellipsis"]  ["name", id]  ["attr", expr, name]
    ["index", expr, expr]  ["slice", lower, upper, step]  ["star", expr]
    ["call", expr, [expr], [[keyword or None, expr]]]
    ["tuple" | "list" | "set", [expr]]  ["dict", [[key or None, expr]]]
    ["binary" | "boolean", operator, expr, expr]  ["unary", operator, expr]
    ["compare", expr, [[operator, expr]]]  ["choice", test, expr, expr]
    ["text", [expr]]  ["format", expr, conversion, spec]  ["lambda", [Param], expr]
    ["comprehension", "list" | "set" | "dict", expr, [[target, iterable, [test]]]]
    ["other", [expr]]

Statements
    ["import", module, alias]  ["from", module, level, name, alias]
    ["assign", [target], expr]  ["declare", target, annotation, expr or None]
    ["augment", target, operator, expr]  ["type", name, [TypeParam], expr]
    ["def", Function]  ["class", Class]
    ["if", [[test, body]], body]  ["try", body, [body], body]  ["for", target, iterable, body]
    ["with", [expr], [target], body]  ["maybe", body]
    ["return", expr]  ["expr", expr]  ["del", target]  ["global", [name]]  ["raise"]
"""

from collections.abc import Iterator
from typing import Any, Literal, TypeAlias, TypedDict

Expr: TypeAlias = list[Any]
Statement: TypeAlias = list[Any]
Body: TypeAlias = list[Statement]
# A name, a bound and a default.
TypeParam: TypeAlias = list[Any]

NONE: Expr = ["const", None]


class Param(TypedDict):
    name: str
    kind: Literal["positional", "either", "keyword", "*", "**"]
    annotation: Expr | None
    default: Expr | None


class Definition(TypedDict):
    name: str
    # How many definitions of this name come earlier in the file: enough to find its line.
    nth: int
    doc: str | None
    decorators: list[Expr]
    type_params: list[TypeParam]
    body: Body


class Function(Definition):
    is_async: bool
    params: list[Param]
    returns: Expr | None


class Class(Definition):
    bases: list[Expr]
    keywords: list[list[Any]]


def dotted(expr: Expr) -> str | None:
    """`a.b.c` for a chain of names. Anything else at its head is written `()`."""
    match expr:
        case ["name", name]:
            return str(name)
        case ["attr", base, name]:
            return f"{dotted(base) or '()'}.{name}"
    return None


def callee(expr: Expr) -> Expr:
    """What `expr` calls, or `expr` if it is no call."""
    result: Expr = expr[1] if expr[0] == "call" else expr
    return result


def calls(node: Any) -> Iterator[Expr]:
    """Every call within `node`, outermost first, short of nested definitions."""
    waiting = [node]
    while waiting:
        item = waiting.pop()
        if len(item) == 4 and item[0] == "call" and type(item[1]) is list:
            yield item
        waiting += [child for child in reversed(item) if type(child) is list]
