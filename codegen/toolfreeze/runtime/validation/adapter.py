"""Builds the validator of a tool that takes the user's own classes or functions."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib import import_module
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any, NotRequired

import typing_extensions
from pydantic import Field, PydanticUserError, TypeAdapter, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import SkipJsonSchema

from ..errors import ToolValidationError
from ..support import function_of
from .arguments import Validator
from .call_schemas import closed, for_a_call
from .decoding import parse

if TYPE_CHECKING:
    from ..table import Arguments


def adapter_for(hint: Any) -> TypeAdapter[Any]:
    """Build a complete TypeAdapter, which takes `typing.TypedDict` on Python 3.11 too."""
    for last in (False, True):
        try:
            adapter: TypeAdapter[Any] = TypeAdapter(hint)
            if not adapter.pydantic_complete:
                adapter.rebuild(_types_namespace={})
            break
        except PydanticUserError as problem:
            if last or problem.code != "typed-dict-version":
                raise
            _backport_typed_dicts(hint, {})
    return adapter


def hiding(model: Any, hidden: Iterable[str]) -> Any:
    """Derive an argument model in which the hidden fields are neither shown nor required."""
    skipped: Any = SkipJsonSchema
    unseen = (skipped[Any], None)
    fields: dict[str, Any] = {name: unseen for name in hidden if name in model.model_fields}
    return (
        create_model(model.__name__, __base__=model, __doc__=model.__doc__, **fields)
        if fields
        else model
    )


class ModelValidator(Validator):
    """Validates an argument model, and refuses unknown names whatever its config says."""

    def validate(self, arguments: Arguments) -> Any:
        data = parse(self._name, arguments)
        if unknown := data.keys() - self._input_schema()["properties"].keys():
            problem = f"{min(map(str, unknown))[:80]}: {self.unknown_name()}"
            raise ToolValidationError(f"invalid arguments for {self._name}: {problem}")
        return super().validate(data)


def frozen_validator(
    name: str,
    entry: dict[str, Any],
    dispatch: dict[str, Any],
    attached: Callable[..., Any] | None,
    input_schema: Callable[[], dict[str, Any]],
) -> Validator:
    """Build the validator for an entry of a dispatch module's JSON."""
    for module, alias, origin in entry.get("late", ()):
        # Pydantic reads a class's annotations among its module's globals, so a name imported
        # there only for type checkers is imported there now.
        with suppress(ImportError):
            vars(import_module(module)).setdefault(alias, _imported(origin))
    if "model" in entry:
        model = hiding(resolve_name(entry["model"]), [h["name"] for h in entry.get("hidden", ())])
        return ModelValidator(name, closed(adapter_for(model).core_schema), input_schema, True)
    arguments = dispatch[entry["arguments"]]
    if "live" in entry:
        function = function_of(attached or resolve_name(entry["source"]))
        arguments = _with_live_parts(arguments, entry["live"], inspect.unwrap(function))
    schema = for_a_call(adapter_for(arguments).core_schema, entry.get("own_defaults", ()))
    return Validator(name, closed(schema, classes="closed" in entry), input_schema, True)


def _imported(origin: str) -> Any:
    module, _, name = origin.partition(":")
    return getattr(__import__(module, fromlist=[name]), name) if name else import_module(module)


def hint_of(function: Any, annotation: Any) -> Any:
    """Evaluate an annotation, resolving forward references in the function's globals."""
    holder = types.SimpleNamespace(__annotations__={"hint": annotation})
    scope = {each.__name__: each for each in getattr(function, "__type_params__", ())}
    return typing.get_type_hints(holder, function.__globals__, scope, include_extras=True)["hint"]


def _with_live_parts(arguments: Any, live: dict[str, list[str]], function: Any) -> Any:
    """Fill in from the function what cannot be imported: a lambda, or a local class."""
    fields = typing.get_type_hints(arguments, include_extras=True)
    parameters = inspect.signature(function).parameters
    annotated: Any = Annotated
    optional: Any = NotRequired
    for name, parts in live.items():
        is_optional = typing.get_origin(fields[name]) is NotRequired
        hint = typing.get_args(fields[name])[0] if is_optional else fields[name]
        if "annotation" in parts:
            hint = hint_of(function, parameters[name].annotation)
        if "default" in parts:
            default = parameters[name].default
            hint = annotated[hint, default if isinstance(default, FieldInfo) else Field(default)]
        fields[name] = optional[hint] if is_optional else hint
    return typing_extensions.TypedDict(arguments.__name__, fields)  # type: ignore[operator]


def _backport_typed_dicts(hint: Any, seen: dict[int, Any]) -> None:
    """Make each `typing.TypedDict` in a type validate as a `typing_extensions` one."""
    if id(hint) in seen:
        return
    seen[id(hint)] = hint
    below = [typing.get_origin(hint), *typing.get_args(hint)]
    if type(hint).__name__ == "TypeAliasType":
        below.append(hint.__value__)
    elif isinstance(hint, type) and hint.__module__.partition(".")[0] not in (
        "builtins",
        "pydantic",
    ):
        with suppress(NameError, TypeError):
            fields = typing.get_type_hints(hint, include_extras=True)
            below += fields.values()
            if type(hint).__module__ == "typing" and typing.is_typeddict(hint):
                _backport(hint, fields)
    for each in below:
        _backport_typed_dicts(each, seen)


def _backport(original: Any, fields: dict[str, Any]) -> None:
    optional: Any = NotRequired
    for name, hint in fields.items():
        if name in original.__optional_keys__ and typing.get_origin(hint) not in (
            NotRequired,
            typing.Required,
        ):
            fields[name] = optional[hint]
    generic: Any = typing.Generic
    variables = getattr(original, "__parameters__", ())
    bases = (typing_extensions.TypedDict, *([generic[variables]] if variables else []))
    kept = ("__module__", "__doc__", "__pydantic_config__")
    namespace = {name: vars(original)[name] for name in kept if name in vars(original)}
    backport: Any = types.new_class(
        original.__name__, bases, {}, lambda made: made.update(namespace, __annotations__=fields)
    )

    def core_schema(source: Any, handler: Any) -> Any:
        args = typing.get_args(source)
        return handler.generate_schema(backport[args] if args else backport)

    original.__get_pydantic_core_schema__ = staticmethod(core_schema)
