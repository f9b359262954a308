"""Calls. Most take folded arguments; those that hold types or functions are read in parts."""

from __future__ import annotations

import dataclasses
import inspect
import typing
from collections.abc import Callable
from enum import Enum
from typing import TYPE_CHECKING, Any

import pydantic

from ..source.nodes import Expr, dotted
from . import folding, hints, trusted
from .errors import NotStaticError
from .names import External
from .scopes import ProgramPoint

if TYPE_CHECKING:
    from .interpreter import Interpreter

# Field's keywords that only inform the model, and those that no schema shows.
WORDING = ("description", "title", "examples", "example")
_UNSEEN = ("exclude_if", "field_title_generator", "repr", "hash", "compare")
_UNSEEN_CONFIG = [
    "field_title_generator",
    "ignored_types",
    "json_encoders",
    "model_title_generator",
    "plugin_settings",
]


class NoOutputSchema:
    """Metadata for a value that a function of the user's serialises, to a type unknown."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        if handler.mode == "serialization":
            raise NotStaticError("it has a serializer")
        return handler(schema)


@dataclasses.dataclass
class Call:
    """A call whose arguments are evaluated as they are asked for."""

    interpreter: Interpreter
    args: list[Expr]
    keywords: dict[str, Expr]
    point: ProgramPoint

    @classmethod
    def of(
        cls, interpreter: Interpreter, args: list[Expr], keywords: list[Any], point: ProgramPoint
    ) -> Call:
        # What is spread has to be evaluated to be seen. ["const", value] then holds any value.
        spread: list[Expr] = []
        for arg in args:
            starred = arg[0] == "star"
            spread += [["const", v] for v in interpreter.items([arg], point)] if starred else [arg]
        named: dict[str, Expr] = {}
        for name, expr in keywords:
            if name is None:
                named |= {k: ["const", v] for k, v in interpreter.evaluate(expr, point).items()}
            else:
                named[name] = expr
        return cls(interpreter, spread, named, point)

    def value(self, expr: Expr) -> Any:
        return self.interpreter.evaluate(expr, self.point)

    def hint(self, expr: Expr) -> Any:
        return self.interpreter.annotation(expr, self.point)

    def name_arguments(self, *names: str) -> dict[str, Expr]:
        return dict(zip(names, self.args, strict=False)) | self.keywords

    def values(
        self, *, types: tuple[str, ...] = (), without: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        return {
            name: self.hint(expr) if name in types else self.value(expr)
            for name, expr in self.keywords.items()
            if name not in without
        }


def call(
    interpreter: Interpreter,
    function: Expr,
    args: list[Expr],
    keywords: list[Any],
    point: ProgramPoint,
) -> Any:
    symbol = interpreter.names.symbol(function, point)
    name = trusted.canonical(symbol.dotted) if isinstance(symbol, External) else ""
    if name in _FORMS:
        try:
            return _FORMS[name](trusted.value(name), Call.of(interpreter, args, keywords, point))
        except NotStaticError as problem:
            problem.shapes_schema |= name in ("pydantic.Field", "dataclasses.field")
            raise
    allowed = trusted.function(name)
    target = allowed or interpreter.evaluate(function, point)
    is_enum = isinstance(target, type) and issubclass(target, Enum)
    if not (allowed or is_enum or isinstance(target, folding.Pure | typing.NewType)):
        raise NotStaticError(f"{dotted(function) or 'a function'}() is not called at build time")
    parts = Call.of(interpreter, args, keywords, point)
    values, named = [parts.value(arg) for arg in parts.args], parts.values()
    if name == "pydantic.AliasGenerator":
        _check_generators(*values, *named.values())
    return folding.call(name, target, values, named)


def _field(make: Callable[..., Any], call: Call) -> Any:
    options: dict[str, Any] = {}
    for name, expr in call.name_arguments("default").items():
        if name == "default_factory" and expr != ["const", None]:
            options[name] = trusted.inert
        elif name == "metadata":
            options[name] = _field_metadata(expr, call)
        elif name not in _UNSEEN:
            try:
                options[name] = call.value(expr)
            except NotStaticError as problem:
                if name == "default":
                    options["default_factory"] = trusted.inert
                elif name in WORDING:
                    call.interpreter.provenance.dropped.append(
                        f"a {name} cannot be folded: {problem}"
                    )
                else:
                    raise
    if callable(options.get("default")):
        options["default_factory"] = trusted.inert
        del options["default"]
    _check_extra(options)
    return make(**options)


def _field_metadata(expr: Expr, call: Call) -> dict[str, Any]:
    """Pydantic reads a dataclass field's metadata as the keywords of `Field`."""
    expr, point = call.interpreter.names.expand(expr, call.point)
    if expr[0] != "dict":
        return {}
    known = [["const", name] for name in inspect.signature(pydantic.Field).parameters]
    return dict(call.interpreter.evaluate(["dict", [p for p in expr[1] if p[0] in known]], point))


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
    """A model's config, less what has no bearing on its schema."""
    _check_extra(values)
    _check_generators(values.get("alias_generator"))
    return {name: value for name, value in values.items() if name not in _UNSEEN_CONFIG}


def config_of(call: Call) -> dict[str, Any]:
    given = call.value(call.args[0]) if call.args else {}
    return config({**given, **call.values(without=(*_UNSEEN_CONFIG, "metaclass"))})


def _validator(make: Callable[..., Any], call: Call) -> Any:
    shown = call.name_arguments("func", "json_schema_input_type").get("json_schema_input_type")
    function = (lambda value, handler: value) if make is pydantic.WrapValidator else trusted.inert
    return make(function, call.hint(shown)) if shown else make(function)


def _serializer(make: Callable[..., Any], call: Call) -> Any:
    # A result is written by its value, so a serializer outside a model would not even run.
    return NoOutputSchema()


def _discriminator(make: Callable[..., Any], call: Call) -> Any:
    try:
        chooser = call.value(call.name_arguments("discriminator")["discriminator"])
    except NotStaticError:
        chooser = None
    return make(chooser if isinstance(chooser, str) else trusted.inert)


def _collection(make: Callable[..., Any], call: Call) -> Any:
    item = call.hint(call.name_arguments("item_type")["item_type"])
    return make(item, **call.values(without=("item_type",)))


def _named_type(make: Callable[..., Any], call: Call) -> Any:
    """TypeVar, NewType and TypeAliasType: a name, then types."""
    name, *types = call.args
    options = call.values(types=("bound", "default", "tp", "value"))
    return make(call.value(name), *map(call.hint, types), **options)


def _typed_dict(make: Callable[..., Any], call: Call) -> Any:
    name, fields = map(call.value, call.args)
    typed = {
        key: hints.as_type(call.interpreter, hint, call.point) for key, hint in dict(fields).items()
    }
    if make is trusted.value("typing.NamedTuple"):
        return make(name, list(typed.items()))
    return make(name, typed, **call.values(types=("extra_items",)))


def _named_tuple(make: Callable[..., Any], call: Call) -> Any:
    return make(*map(call.value, call.args), **call.values())


def _create_model(make: Callable[..., Any], call: Call) -> Any:
    options = call.values(without=("__validators__", "__module__"))
    for name, value in options.items():
        if not name.startswith("__"):
            hint, *default = value if isinstance(value, tuple) else (value, ...)
            options[name] = (hints.as_type(call.interpreter, hint, call.point), *default)
    if "__config__" in options:
        options["__config__"] = config(options["__config__"])
    return make(call.value(call.args[0]), __module__=call.point.scope.module, **options)


_FORMS: dict[str, Callable[[Any, Call], Any]] = {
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
    "typing.ForwardRef": lambda make, call: call.hint(call.args[0]),
    "typing.NamedTuple": _typed_dict,
    "typing.NewType": _named_type,
    "typing.TypeAliasType": _named_type,
    "typing.TypeVar": _named_type,
    "typing.TypedDict": _typed_dict,
    "typing.cast": lambda make, call: call.value(call.args[1]),
}
