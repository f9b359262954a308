"""Evaluates calls, with special handling for those that take types or functions."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any

import pydantic

from ..source.nodes import Call, Constant, Dict, Expr
from ..source.walk import dotted
from . import folding, hints, trusted
from .arguments import LazyArguments, is_literal
from .errors import NotStaticError
from .names import ExternalSymbol
from .scopes import ProgramPoint

if TYPE_CHECKING:
    from .interpreter import Interpreter

# Field's keywords that only inform the model, and those that no schema shows.
DESCRIPTIVE_KEYWORDS = ("description", "title", "examples", "example")
_KEYWORDS_NOT_IN_SCHEMA = ("field_title_generator", "repr", "hash", "compare")
_CONFIG_NOT_IN_SCHEMA = [
    "field_title_generator",
    "ignored_types",
    "json_encoders",
    "model_title_generator",
    "plugin_settings",
]


class NoOutputSchema:
    """Marks a value that has a custom serializer, so that its output type is unknown."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        if handler.mode == "serialization":
            raise NotStaticError("it has a serializer")
        return handler(schema)


def evaluate_call(interpreter: Interpreter, node: Call, point: ProgramPoint) -> Any:
    function, args, keywords = node.func, node.args, node.keywords
    symbol = interpreter.names.symbol(function, point)
    name = trusted.canonical(symbol.dotted) if isinstance(symbol, ExternalSymbol) else ""
    if name in _FORMS:
        try:
            return _FORMS[name](
                trusted.value(name), LazyArguments.of(interpreter, args, keywords, point)
            )
        except NotStaticError as problem:
            problem.shapes_schema |= name in ("pydantic.Field", "dataclasses.field")
            raise
    allowed = trusted.function(name)
    target = allowed or interpreter.evaluate(function, point)
    is_enum = isinstance(target, type) and issubclass(target, Enum)
    if not (allowed or is_enum or isinstance(target, folding.Pure | typing.NewType)):
        raise NotStaticError(f"{dotted(function) or 'a function'}() is not called at build time")
    parts = LazyArguments.of(interpreter, args, keywords, point)
    values, named = [parts.value(arg) for arg in parts.positional], parts.values()
    if name == "pydantic.AliasGenerator":
        _check_generators(*values, *named.values())
    return folding.call(name, target, values, named)


def _field(make: Callable[..., Any], call: LazyArguments) -> Any:
    options: dict[str, Any] = {}
    for name, expr in call.by_name("default").items():
        if name == "default_factory" and not is_literal(expr, None):
            options[name] = trusted.inert
        elif name == "exclude_if":
            # Whatever the function is, a result may lack the field.
            options[name] = None if is_literal(expr, None) else trusted.inert
        elif name == "metadata":
            options[name] = _field_metadata(expr, call)
        elif name not in _KEYWORDS_NOT_IN_SCHEMA:
            try:
                options[name] = call.value(expr)
            except NotStaticError as problem:
                if name == "default":
                    options["default_factory"] = trusted.inert
                elif name in DESCRIPTIVE_KEYWORDS:
                    call.interpreter.provenance.dropped.append(
                        f"a {name} is known only at run time: {problem}"
                    )
                else:
                    raise
    if callable(options.get("default")):
        options["default_factory"] = trusted.inert
        del options["default"]
    _check_extra(options)
    return make(**options)


def _field_metadata(argument: Expr, call: LazyArguments) -> dict[str, Any]:
    """Evaluate the part of a dataclass field's metadata that pydantic passes on to `Field`."""
    expr, point = call.interpreter.names.expand(argument, call.point)
    if not isinstance(expr, Dict):
        return {}
    known = inspect.signature(pydantic.Field).parameters
    items = (i for i in expr.items if isinstance(i.key, Constant) and i.key.value in known)
    return dict(call.interpreter.evaluate(Dict(tuple(items)), point))


def _check_extra(options: dict[str, Any]) -> None:
    if callable(options.get("json_schema_extra")) or options.get("schema_generator"):
        raise NotStaticError(
            "a function, given as json_schema_extra, writes the schema", "own-schema"
        )


def _check_generators(*generators: Any) -> None:
    for each in generators:
        if callable(each) and not folding.is_pure(each):
            raise NotStaticError("the alias generator cannot be run at build time")


def config(values: dict[str, Any]) -> dict[str, Any]:
    """Return a model's config without the keys that do not affect its schema."""
    _check_extra(values)
    _check_generators(values.get("alias_generator"))
    kept = {name: value for name, value in values.items() if name not in _CONFIG_NOT_IN_SCHEMA}
    # The encoders are never run, but that there are some makes the output's schema unknown.
    return kept | {"json_encoders": {}} if "json_encoders" in values else kept


def config_of(call: LazyArguments) -> dict[str, Any]:
    given = call.value(call.positional[0]) if call.positional else {}
    unread = dict.fromkeys(call.keywords.keys() & _CONFIG_NOT_IN_SCHEMA)
    return config({**given, **unread, **call.values(without=(*unread, "metaclass"))})


def _validator(make: Callable[..., Any], call: LazyArguments) -> Any:
    shown = call.by_name("func", "json_schema_input_type").get("json_schema_input_type")
    function = (lambda value, handler: value) if make is pydantic.WrapValidator else trusted.inert
    return make(function, call.hint(shown)) if shown else make(function)


def _serializer(make: Callable[..., Any], call: LazyArguments) -> Any:
    return NoOutputSchema()


def _discriminator(make: Callable[..., Any], call: LazyArguments) -> Any:
    try:
        chooser = call.value(call.by_name("discriminator")["discriminator"])
    except NotStaticError:
        chooser = None
    return make(chooser if isinstance(chooser, str) else trusted.inert)


def _collection(make: Callable[..., Any], call: LazyArguments) -> Any:
    item = call.hint(call.by_name("item_type")["item_type"])
    return make(item, **call.values(without=("item_type",)))


def _named_type(make: Callable[..., Any], call: LazyArguments) -> Any:
    """Call TypeVar, NewType or TypeAliasType, which take a name and then types."""
    name, *types = call.positional
    options = call.values(types=("bound", "default", "tp", "value"))
    return make(call.value(name), *map(call.hint, types), **options)


def _typed_dict(make: Callable[..., Any], call: LazyArguments) -> Any:
    name, fields = map(call.value, call.positional)
    typed = {
        key: hints.as_type(call.interpreter, hint, call.point) for key, hint in dict(fields).items()
    }
    if make is trusted.value("typing.NamedTuple"):
        return make(name, list(typed.items()))
    return make(name, typed, **call.values(types=("extra_items",)))


def _named_tuple(make: Callable[..., Any], call: LazyArguments) -> Any:
    return make(*map(call.value, call.positional), **call.values())


def _create_model(make: Callable[..., Any], call: LazyArguments) -> Any:
    options = call.values(without=("__validators__", "__module__"))
    for name, value in options.items():
        if not name.startswith("__"):
            hint, *default = value if isinstance(value, tuple) else (value, ...)
            options[name] = (hints.as_type(call.interpreter, hint, call.point), *default)
    if "__config__" in options:
        options["__config__"] = config(options["__config__"])
    return make(call.value(call.positional[0]), __module__=call.point.scope.module, **options)


_FORMS: dict[str, Callable[[Any, LazyArguments], Any]] = {
    "annotated_types.Predicate": lambda make, call: make(trusted.inert),
    "collections.namedtuple": _named_tuple,
    "dataclasses.field": _field,
    "pydantic.AfterValidator": _validator,
    "pydantic.BeforeValidator": _validator,
    "pydantic.ConfigDict": lambda make, call: config_of(call),
    "pydantic.Discriminator": _discriminator,
    "pydantic.Field": _field,
    "pydantic.PlainSerializer": _serializer,
    "pydantic.PlainValidator": _validator,
    "pydantic.WrapSerializer": _serializer,
    "pydantic.WrapValidator": _validator,
    "pydantic.confrozenset": _collection,
    "pydantic.conlist": _collection,
    "pydantic.conset": _collection,
    "pydantic.create_model": _create_model,
    "typing.ForwardRef": lambda make, call: call.hint(call.positional[0]),
    "typing.NamedTuple": _typed_dict,
    "typing.NewType": _named_type,
    "typing.TypeAliasType": _named_type,
    "typing.TypeVar": _named_type,
    "typing.TypedDict": _typed_dict,
    "typing.cast": lambda make, call: call.value(call.positional[1]),
}
