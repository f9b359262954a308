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

from ..source.nodes import Expr, callee, dotted
from ..source.text import SourceError
from . import folding, trusted
from .errors import NotStaticError
from .names import External
from .scopes import Binding, ProgramPoint, Scope, with_type_params

if TYPE_CHECKING:
    from .interpreter import Interpreter

_SCHEMA_HOOKS = ("__get_pydantic_core_schema__", "__get_pydantic_json_schema__", "__iter__")


class Replaced:
    """Marks what the `types` setting gave, so that the arguments of a generic are passed over."""

    @classmethod
    def of(cls, hint: Any) -> Any:
        # A class stays bare, since it may be used as a base.
        is_base = isinstance(hint, type) and hint.__module__ != "builtins" and hint is not Any
        return hint if is_base else Annotated[hint, cls]


def forget_spellings() -> None:
    """typing's caches take `A | B` for `B | A`, so what came before would order a schema."""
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
    forget_spellings()
    return folding.bounded(Union[members])  # noqa: UP007


def subscript(interpreter: Interpreter, base: Any, index: Expr, point: ProgramPoint) -> Any:
    exprs = index[1] if index[0] == "tuple" else [index]
    if Replaced in getattr(base, "__metadata__", ()):
        return base
    if base is Annotated or base is typing_extensions.Annotated:
        hint = interpreter.annotation(exprs[0], point)
        args = [hint, *(item for e in exprs[1:] for item in _metadata(interpreter, e, point))]
        if len(args) == 1:
            return hint
    else:
        args = interpreter.items(exprs, point)
        if index[0] != "tuple" and isinstance(args[0], tuple):
            args = list(args[0])
        if base is not Literal and base is not typing_extensions.Literal:
            args = [_argument(interpreter, arg, point) for arg in args]
    forget_spellings()
    return folding.bounded(base[args[0] if len(args) == 1 else tuple(args)])


def _argument(interpreter: Interpreter, value: Any, point: ProgramPoint) -> Any:
    if isinstance(value, list):
        return [as_type(interpreter, item, point) for item in value]
    return value if value is ... else as_type(interpreter, value, point)


def _metadata(interpreter: Interpreter, expr: Expr, point: ProgramPoint) -> list[Any]:
    """The items of `Annotated` that pydantic or a description could use."""
    names = interpreter.names
    symbol = names.symbol(callee(names.expand(expr, point)[0]), names.expand(expr, point)[1])
    if isinstance(symbol, Binding) and symbol.kind == "class":
        if any(names.class_attribute(symbol, hook) for hook in _SCHEMA_HOOKS):
            raise NotStaticError(f"{symbol.dotted} writes its own schema", "own-schema")
        if all(isinstance(base, Binding) for base in names.bases(symbol)):
            return []
    try:
        return interpreter.items([expr], point)
    except NotStaticError as problem:
        if not is_text(names.expand(expr, point)[0]):
            raise
        interpreter.provenance.dropped.append(f"a description cannot be folded: {problem}")
        return []


def is_text(expr: Expr) -> bool:
    match expr:
        case ["text", _] | ["const", str()]:
            return True
        case ["binary", _, left, right]:
            return is_text(left) or is_text(right)
        case ["call", ["attr", receiver, _], *_]:
            return is_text(receiver)
    return False


def with_default(hint: Any, default: Any) -> Any:
    """A parameter's type, with a `Field(...)` default as part of it."""
    forget_spellings()
    return Annotated[hint, default] if isinstance(default, FieldInfo) else hint


def type_statement(interpreter: Interpreter, binding: Binding) -> Any:
    _, name, params, value = binding.node
    # The statement is lazy: it sees its own name, and what comes after it.
    point = with_type_params(ProgramPoint(binding.point.scope, guards=binding.point.guards), params)
    variables = tuple(interpreter.evaluate(["name", param[0]], point) for param in params)
    make: Any = typing_extensions.TypeAliasType
    return make(name, interpreter.annotation(value, point), type_params=variables)


def type_parameter(interpreter: Interpreter, binding: Binding) -> Any:
    name, bound, default = binding.node
    point = ProgramPoint(binding.point.scope)
    options = {"default": interpreter.annotation(default, point)} if default else {}
    choices = []
    if bound and bound[0] == "tuple":
        choices = [interpreter.annotation(each, point) for each in bound[1]]
    elif bound:
        options["bound"] = interpreter.annotation(bound, point)
    make: Any = typing_extensions.TypeVar
    return make(name, *choices, **options)


def made_by(interpreter: Interpreter, binding: Binding) -> str | None:
    """The trusted name whose call a binding is assigned, such as `typing.NewType`."""
    if binding.kind == "assign" and binding.node[0] == "call":
        symbol = interpreter.names.symbol(binding.node[1], binding.point)
        if isinstance(symbol, External):
            return trusted.canonical(symbol.dotted)
    return None


def is_named_alias(interpreter: Interpreter, binding: Binding) -> bool:
    return made_by(interpreter, binding) in ("typing.TypeAliasType", "typing.TypedDict")


def from_settings(text: str) -> tuple[Expr, ProgramPoint]:
    """An annotation in the settings. It sees typing's and pydantic's names, and dotted ones."""
    expr = parse(text)
    modules = ("uuid", "pathlib", "decimal", "datetime", "pydantic", "typing")
    body: list[Any] = [["from", module, 0, "*", None] for module in modules]
    waiting = [expr]
    while waiting:
        node = waiting.pop()
        waiting += [child for child in node if isinstance(child, list)]
        if len(node) == 3 and node[0] == "attr":
            head = (dotted(node) or "").partition(".")[0]
            body.append(["import", head, None])
    return expr, ProgramPoint(Scope("", "module", body))
