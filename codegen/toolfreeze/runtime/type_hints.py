"""Evaluate annotations, with the names that their module imports only for type checkers.

Pydantic looks for a class's types among its module's globals, so such a name is put there. The
build lists those that a tool needs. Where there is no such list, they are found in the source.
"""

from __future__ import annotations

import ast
import sys
import types
import typing
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import resolve_name
from typing import TYPE_CHECKING, Any, get_args, get_origin

if TYPE_CHECKING:
    from inspect import Signature
if sys.version_info >= (3, 14):
    import annotationlib


def signature_of(function: Any) -> Signature:
    """Read a signature, whose annotations may name what only a type checker imports."""
    import inspect

    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=annotationlib.Format.FORWARDREF)
    return inspect.signature(function)


def annotations_of(owner: Any) -> dict[str, Any]:
    """Read the annotations of a function or a class in the same way."""
    if sys.version_info >= (3, 14):
        with suppress(TypeError):
            return annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF)
    return getattr(owner, "__annotations__", {})


def injected_names(function: object) -> set[str]:
    """Name the `Injected` parameters of a function that the build may never have seen."""
    hints = annotations_of(function) if callable(function) else {}
    # As text, since an annotation may be postponed, or be a standalone package's copy.
    marks = ("Injected[", "marker.Injection")
    return {name for name, hint in hints.items() if any(mark in str(hint) for mark in marks)}


def import_for_type_checkers(imports: Iterable[Sequence[str]]) -> None:
    """Make each import, given as the module, the name and its origin `module[:attribute]`."""
    for module, name, origin in imports:
        with suppress(ImportError):
            vars(import_module(module)).setdefault(name, _imported(origin))


def evaluate(annotation: Any, scope: dict[str, Any], local: Mapping[str, Any]) -> Any:
    """Evaluate an annotation among a module's globals. Raises NameError for an unknown name."""
    holder = types.SimpleNamespace(__annotations__={"hint": annotation})
    while True:
        try:
            return typing.get_type_hints(holder, scope, dict(local), include_extras=True)["hint"]
        except NameError as problem:
            if not problem.name or problem.name in scope or not _define(problem.name, scope):
                raise


def evaluate_in(function: Any, annotation: Any) -> Any:
    """Evaluate one of a function's annotations."""
    params = {each.__name__: each for each in getattr(function, "__type_params__", ())}
    return evaluate(annotation, function.__globals__, params)


def parameter_hints(function: Any, names: Collection[str]) -> dict[str, Any]:
    """Read some parameters' hints, each with its `Field(...)` default. Skip any that fails."""
    found = {}
    for name, each in signature_of(function).parameters.items():
        if name in names and each.annotation is not each.empty:
            with suppress(Exception):
                hint = evaluate_in(function, each.annotation)
                is_field = any(cls.__name__ == "FieldInfo" for cls in type(each.default).__mro__)
                found[name] = with_field(hint, each.default) if is_field else hint
    return found


def with_field(hint: Any, field: Any) -> Any:
    """Make a `Field(...)` default part of a hint, in the order in which pydantic merges them.

    Its constraints go before those of the hint, which so win. The rest of it goes last.
    """
    from copy import copy

    annotated: Any = typing.Annotated
    if not (field.metadata and get_origin(hint) is annotated):
        return annotated[hint, field]
    rest, items = copy(field), get_args(hint)
    rest.metadata = []
    # `Advertised` stands for the type itself, and would drop what came before it.
    at = 1 + (type(items[1]).__name__ == "Advertised")
    return annotated[(*items[:at], *field.metadata, *items[at:], rest)]


def typed_dict(hints: Mapping[str, Any], optional: Collection[str] = ()) -> Any:
    """Make the type of a tool's arguments."""
    from typing_extensions import TypedDict

    make: Any = TypedDict
    may_lack: Any = typing.NotRequired
    return make("Arguments", {k: may_lack[v] if k in optional else v for k, v in hints.items()})


def import_field_types(hint: Any, seen: set[int] | None = None) -> None:
    """Import the names that the fields of the classes in `hint` have only for type checkers."""
    seen = set() if seen is None else seen
    for part in parts(hint):
        if isinstance(part, type) and declares_fields(part) and id(part) not in seen:
            seen.add(id(part))
            for cls in part.__mro__:
                for annotation in annotations_of(cls).values():
                    with suppress(Exception):
                        scope = vars(sys.modules[cls.__module__])
                        import_field_types(evaluate(annotation, scope, {}), seen)


def parts(hint: Any, aliases: tuple[Any, ...] = ()) -> list[Any]:
    """List a type, its arguments and its metadata, through aliases but not into classes."""
    origin = get_origin(hint)
    below = [*get_args(hint), *([origin] if origin else [])]
    if is_alias(hint) and hint not in aliases:
        below, aliases = [hint.__value__], (*aliases, hint)
    elif isinstance(hint, typing.NewType):
        below = [hint.__supertype__]
    elif isinstance(hint, typing.TypeVar):
        below = [hint.__bound__]
    return [hint, *(part for each in below for part in parts(each, aliases))]


def is_alias(hint: object) -> bool:
    return type(hint).__name__ == "TypeAliasType"


def declares_fields(cls: type) -> bool:
    """Whether `cls` is a model, a dataclass, a TypedDict or a NamedTuple."""
    marks = ("__pydantic_fields__", "__dataclass_fields__", "__required_keys__", "_fields")
    # The last is of a model of pydantic 1.
    return any(hasattr(cls, mark) for mark in (*marks, "__exclude_fields__"))


def _imported(origin: str) -> Any:
    module, _, name = origin.partition(":")
    return getattr(__import__(module, fromlist=[name]), name) if name else import_module(module)


def _define(name: str, scope: dict[str, Any]) -> bool:
    """Give a module a name that it imports, or makes an alias of, under `if TYPE_CHECKING:`."""
    with suppress(Exception):
        for statement in _for_type_checkers(scope):
            match statement:
                case ast.Import(aliases):
                    for each in aliases:
                        if (each.asname or each.name.partition(".")[0]) == name:
                            module = import_module(each.name)
                            scope[name] = module if each.asname else import_module(name)
                case ast.ImportFrom(origin, aliases, level):
                    for each in aliases:
                        if (each.asname or each.name) == name:
                            absolute = resolve_name(
                                "." * level + (origin or ""), scope["__package__"]
                            )
                            scope[name] = _imported(f"{absolute}:{each.name}")
                case ast.Assign([ast.Name(alias)], value) | ast.AnnAssign(
                    ast.Name(alias), _, ast.expr() as value
                ) if alias == name:
                    scope[name] = evaluate(ast.unparse(value), scope, {})
    return name in scope


def _for_type_checkers(scope: dict[str, Any]) -> Iterator[ast.stmt]:
    import linecache

    # Not every loader gives source: pytest's does not.
    for node in ast.parse("".join(linecache.getlines(scope["__file__"], scope))).body:
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            yield from node.body
