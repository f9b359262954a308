"""Evaluate a return annotation, and judge without pydantic whether it can hide anything."""

from __future__ import annotations

import sys
import types
import typing
from contextlib import suppress
from typing import Any, get_args, get_origin


class Unresolved(type):
    """Stands in for a name that cannot be found, however an annotation goes on to use it."""

    def __getitem__(cls, item: object) -> Unresolved:
        return cls

    def __getattr__(cls, name: str) -> Unresolved:
        if name.startswith("_"):
            raise AttributeError(name)
        return Unresolved(name, (), {})


def evaluate(annotation: Any, scope: dict[str, Any], local: dict[str, Any]) -> Any:
    """Evaluate an annotation among a module's globals, importing `TYPE_CHECKING` names."""
    holder = types.SimpleNamespace(__annotations__={"hint": annotation})
    local, tried = dict(local), set()
    while True:
        try:
            return typing.get_type_hints(holder, scope, local, include_extras=True)["hint"]
        except NameError as problem:
            if not problem.name or problem.name in tried:
                raise
            tried.add(problem.name)
            if not _import_for_type_checkers(problem.name, scope):
                local[problem.name] = Unresolved(problem.name, (), {})


def _import_for_type_checkers(name: str, scope: dict[str, Any]) -> bool:
    """Run the module's own statement under `if TYPE_CHECKING:` that defines `name`, if any."""
    import ast

    with suppress(Exception):
        tree = ast.parse(scope["__loader__"].get_source(scope["__spec__"].name))
        guarded = [
            statement
            for node in tree.body
            if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
            for statement in node.body
        ]
        for statement in guarded:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                statement.names = [
                    each
                    for each in statement.names
                    if (each.asname or each.name.partition(".")[0]) == name
                ]
                if statement.names:
                    # Pydantic reads a class's annotations among these globals, so it goes there.
                    exec(compile(ast.Module([statement], []), "<imports>", "exec"), scope)
    return name in scope


def import_field_types(hint: Any, seen: set[int] | None = None) -> None:
    """Import the `TYPE_CHECKING` names that the fields of the classes in `hint` use."""
    seen = set() if seen is None else seen
    for part in parts(hint):
        if isinstance(part, type) and declares_fields(part) and id(part) not in seen:
            seen.add(id(part))
            for cls in part.__mro__:
                with suppress(Exception):
                    scope = vars(sys.modules[cls.__module__])
                    for annotation in cls.__annotations__.values():
                        import_field_types(evaluate(annotation, scope, {}), seen)


def parts(hint: Any, aliases: tuple[Any, ...] = ()) -> list[Any]:
    """List a type, its arguments and its metadata, through aliases but not into classes."""
    origin = get_origin(hint)
    below = [*get_args(hint), *([origin] if origin else [])]
    if _is_alias(hint) and hint not in aliases:
        below, aliases = [hint.__value__], (*aliases, hint)
    elif isinstance(hint, typing.NewType):
        below = [hint.__supertype__]
    elif isinstance(hint, typing.TypeVar):
        below = [hint.__bound__]
    return [hint, *(part for each in below for part in parts(each, aliases))]


def _is_alias(hint: object) -> bool:
    return type(hint).__name__ == "TypeAliasType"


def declares_fields(cls: type) -> bool:
    """Whether `cls` is a model, a dataclass, a TypedDict or a NamedTuple."""
    marks = ("__pydantic_fields__", "__dataclass_fields__", "__required_keys__", "_fields")
    return any(hasattr(cls, mark) for mark in marks)


def can_hide(hint: Any) -> bool:
    """Whether serializing through `hint` may differ from serializing a value as it is."""
    return any(
        hasattr(part, "__get_pydantic_core_schema__")
        or (isinstance(part, type) and declares_fields(part))
        for part in parts(hint)
    )


def unresolved_names(hint: Any) -> set[str]:
    return {part.__name__ for part in parts(hint) if isinstance(part, Unresolved)}


def has_serializer(hint: Any) -> bool:
    """Whether a type has a `PlainSerializer` or a `WrapSerializer` outside its classes."""
    return any(type(part).__name__.endswith("Serializer") for part in parts(hint))
