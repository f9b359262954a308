"""Builds type hints from values.

typing and pydantic `eval` any string that stands where a type should. So every value that goes
there passes through `as_type`, which reads a string itself.
"""

from __future__ import annotations

import dataclasses
import types
import typing
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union

import typing_extensions
from pydantic.fields import FieldInfo

from ..runtime.type_hints import with_field
from ..source import nodes
from ..source.errors import SourceError
from ..source.nodes import Expr
from ..source.walk import callee, dotted, walk
from . import folding, scopes
from .errors import NotStaticError
from .scopes import AssignBinding, Binding, ClassBinding, ProgramPoint, Scope, with_type_params

if TYPE_CHECKING:
    from .interpreter import Interpreter

_SCHEMA_HOOKS = ("__get_pydantic_core_schema__", "__get_pydantic_json_schema__", "__iter__")


class Replaced:
    """Marks a type that came from the `types` setting, so that any subscript on it is ignored."""

    @classmethod
    def of(cls, hint: Any) -> Any:
        # A class stays bare, since it may be used as a base.
        is_base = isinstance(hint, type) and hint.__module__ != "builtins" and hint is not Any
        return hint if is_base else Annotated[hint, cls]


def clear_typing_caches() -> None:
    """Empty the caches of subscripted types in `typing`.

    They treat `A | B` and `B | A` as the same key, so a type built for an earlier tool would decide
    the order in a later tool's schema. `typing` has no public way to clear or bypass them, and
    building our own aliases would not be enough, since pydantic subscripts `Annotated`, `Union` and
    generic models itself.
    """
    for clear in typing._cleanups:  # type: ignore[attr-defined]
        clear()


def is_type(value: object) -> bool:
    if isinstance(value, type | types.GenericAlias | types.UnionType | dataclasses.InitVar):
        return True
    return value is dataclasses.KW_ONLY or (
        type(value).__module__ in ("typing", "typing_extensions")
        and not isinstance(value, typing_extensions.Doc)
    )


def parse(text: str) -> Expr:
    from ..source.parse import parse_annotation

    try:
        return parse_annotation(text)
    except SourceError:
        raise NotStaticError(f"the quoted annotation {text[:60]!r} is not a type") from None


def unquoted(hint: Expr | None) -> Expr:
    """Return an annotation without its quotes, or Opaque if there is no expression to return."""
    if not (isinstance(hint, nodes.Constant) and isinstance(hint.value, str)):
        return hint or nodes.Opaque()
    try:
        return parse(hint.value)
    except NotStaticError:
        return nodes.Opaque()


def as_type(interpreter: Interpreter, value: Any, point: ProgramPoint) -> Any:
    if isinstance(value, str):
        interpreter.provenance.quoted = True
        return interpreter.annotation(parse(value), point)
    if value is None:
        return types.NoneType
    if not is_type(value):
        raise NotStaticError(f"a {type(value).__name__} value is not a type")
    return value


def union(interpreter: Interpreter, members: tuple[Any, ...], point: ProgramPoint) -> Any:
    members = tuple(as_type(interpreter, member, point) for member in members)
    clear_typing_caches()
    return folding.bounded(Union[members])  # noqa: UP007


def subscript(interpreter: Interpreter, base: Any, index: Expr, point: ProgramPoint) -> Any:
    exprs = index.items if isinstance(index, nodes.Tuple) else (index,)
    if Replaced in getattr(base, "__metadata__", ()):
        return base
    if base is Annotated or base is typing_extensions.Annotated:
        hint = interpreter.annotation(exprs[0], point)
        args = [hint, *(item for e in exprs[1:] for item in _metadata(interpreter, e, point))]
        if len(args) == 1:
            return hint
    else:
        args = interpreter.items(exprs, point)
        if not isinstance(index, nodes.Tuple) and isinstance(args[0], tuple):
            args = list(args[0])
        if base is not Literal and base is not typing_extensions.Literal:
            args = [_argument(interpreter, arg, point) for arg in args]
    clear_typing_caches()
    return folding.bounded(base[args[0] if len(args) == 1 else tuple(args)])


def _argument(interpreter: Interpreter, value: Any, point: ProgramPoint) -> Any:
    if isinstance(value, list):
        return [as_type(interpreter, item, point) for item in value]
    return value if value is ... else as_type(interpreter, value, point)


def _metadata(interpreter: Interpreter, expr: Expr, point: ProgramPoint) -> list[Any]:
    """Evaluate an item of `Annotated`, unless it is of no use to pydantic or to a description."""
    names = interpreter.names
    expanded, defined_at = names.expand(expr, point)
    symbol = names.symbol(callee(expanded), defined_at)
    if isinstance(symbol, ClassBinding):
        if any(names.class_attribute(symbol, hook) for hook in _SCHEMA_HOOKS):
            raise NotStaticError(f"{symbol.dotted} writes its own schema", "own-schema")
        if all(isinstance(base, Binding) for base in names.bases(symbol)):
            return []
    try:
        return interpreter.items([expr], point)
    except NotStaticError as problem:
        if not is_text(expanded):
            raise
        interpreter.provenance.dropped.append(f"a description is known only at run time: {problem}")
        return []


def is_text(expr: Expr) -> bool:
    """Whether an expression clearly gives a string."""
    match expr:
        case nodes.FString() | nodes.Constant(str()):
            return True
        case nodes.BinOp(_, left, right):
            return is_text(left) or is_text(right)
        case nodes.Call(nodes.Attribute(receiver)):
            return is_text(receiver)
    return False


def with_default(hint: Any, default: Any) -> Any:
    """Return a parameter's type, with a `Field(...)` default as part of it."""
    clear_typing_caches()
    return with_field(hint, default) if isinstance(default, FieldInfo) else hint


def type_statement(interpreter: Interpreter, binding: scopes.TypeStatementBinding) -> Any:
    name, params, value = binding.name, binding.node.type_params, binding.node.value
    # The statement is lazy: it sees its own name, and what comes after it.
    point = with_type_params(ProgramPoint(binding.point.scope, guards=binding.point.guards), params)
    variables = tuple(interpreter.evaluate(nodes.Name(param.name), point) for param in params)
    make: Any = typing_extensions.TypeAliasType
    return make(name, interpreter.annotation(value, point), type_params=variables)


def type_parameter(interpreter: Interpreter, binding: scopes.TypeParamBinding) -> Any:
    name, bound, default = binding.name, binding.node.bound, binding.node.default
    point = ProgramPoint(binding.point.scope)
    options = {"default": interpreter.annotation(default, point)} if default else {}
    choices = []
    if isinstance(bound, nodes.Tuple):
        choices = [interpreter.annotation(each, point) for each in bound.items]
    elif bound:
        options["bound"] = interpreter.annotation(bound, point)
    make: Any = typing_extensions.TypeVar
    return make(name, *choices, **options)


def made_by(interpreter: Interpreter, binding: Binding) -> str:
    """Return the function that made a binding's value, such as `typing.NewType`, or ""."""
    if isinstance(binding, AssignBinding) and isinstance(binding.value, nodes.Call):
        return interpreter.names.canonical(binding.value.func, binding.point)
    return ""


def from_settings(text: str) -> tuple[Expr, ProgramPoint]:
    """Parse an annotation in the settings. It can use common types and any dotted name."""
    expr = parse(text)
    modules = ("uuid", "pathlib", "decimal", "datetime", "pydantic", "typing")
    paths = (dotted(node) or "" for node in walk(expr) if isinstance(node, nodes.Attribute))
    body: nodes.Body = (
        *(nodes.ImportFrom(module, 0, "*") for module in modules),
        *(nodes.Import(path.partition(".")[0]) for path in paths),
    )
    return expr, ProgramPoint(Scope("", "module", body))
