"""Evaluates calls, with special handling for those that take types or functions."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Callable, Iterable
from enum import EnumType
from typing import TYPE_CHECKING, Any

import pydantic

from ..source.nodes import Call, Constant, Dict, Expr, IfExp, Keyword, Starred
from ..source.walk import calls, dotted, is_none, last_name
from . import folding, trusted
from .errors import NotStaticError
from .names import ExternalSymbol
from .scopes import FunctionBinding, ProgramPoint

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


class LazyArguments:
    """The arguments of a call, each evaluated only when it is asked for."""

    def __init__(
        self,
        interpreter: Interpreter,
        args: Iterable[Expr],
        keywords: Iterable[Keyword],
        point: ProgramPoint,
    ) -> None:
        """Those in `*args` and `**kwargs` become constants at once."""
        self.interpreter, self.point = interpreter, point
        self.positional: list[Expr] = []
        self.keywords: dict[str, Expr] = {}
        for arg in args:
            is_starred = isinstance(arg, Starred)
            self.positional += (
                map(Constant, interpreter.items([arg], point)) if is_starred else [arg]
            )
        for each in keywords:
            if each.name:
                self.keywords[each.name] = each.value
            else:
                self.keywords |= {k: Constant(v) for k, v in self.value(each.value).items()}

    def value(self, argument: Expr) -> Any:
        return self.interpreter.evaluate(argument, self.point)

    def hint(self, argument: Expr) -> Any:
        return self.interpreter.annotation(argument, self.point)

    def by_name(self, *names: str) -> dict[str, Expr]:
        """Return the keywords, and the positional arguments under the given names."""
        return dict(zip(names, self.positional, strict=False)) | self.keywords

    def values(self, *types: str, without: tuple[str, ...] = ()) -> dict[str, Any]:
        """Evaluate the keywords: those in `types` as types, and those in `without` not at all."""
        given = (pair for pair in self.keywords.items() if pair[0] not in without)
        return {name: (self.hint if name in types else self.value)(each) for name, each in given}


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
        return _FORMS[name](trusted.value(name), LazyArguments(interpreter, args, keywords, point))
    allowed = trusted.function(name)
    target = allowed or interpreter.evaluate(function, point)
    if not (allowed or isinstance(target, EnumType | folding.Pure | typing.NewType)):
        raise NotStaticError(f"{dotted(function) or 'a function'}() is not called at build time")
    values = interpreter.items(args, point)
    named = LazyArguments(interpreter, (), keywords, point).values()
    if name == "pydantic.AliasGenerator":
        _check_generators(*values, *named.values())
    return folding.call(name, target, values, named)


def default_of(interpreter: Interpreter, expr: Expr, point: ProgramPoint) -> Any:
    """Evaluate a default. One that can be left for run time is `trusted.inert`."""
    try:
        return interpreter.evaluate(expr, point)
    except NotStaticError as problem:
        called = ((each.func, at) for each, at in problem.expressions if isinstance(each, Call))
        is_in_field = any(
            _FORMS.get(interpreter.names.canonical(*each)) is _field for each in called
        )
        if is_in_field or may_make_field(interpreter, expr, point):
            raise
        return trusted.inert


def may_make_field(interpreter: Interpreter, expr: Expr, point: ProgramPoint) -> bool:
    """Whether a default that could not be evaluated may still be a `Field(...)`."""
    expr, point = interpreter.names.expand(expr, point)
    if isinstance(expr, IfExp):
        return any(may_make_field(interpreter, arm, point) for arm in (expr.body, expr.orelse))
    if not isinstance(expr, Call):
        return False
    symbol = interpreter.names.symbol(expr.func, point)
    made = calls(*symbol.node.body) if isinstance(symbol, FunctionBinding) else [expr]
    return any(last_name(call.func) in ("Field", "FieldInfo", "field") for call in made)


def _field(make: Callable[..., Any], call: LazyArguments) -> Any:
    options: dict[str, Any] = {}
    for name, expr in call.by_name("default").items():
        if name == "default_factory" and not is_none(expr):
            options[name] = trusted.inert
        elif name == "exclude_if":
            # Whatever the function is, a result may lack the field.
            options[name] = None if is_none(expr) else trusted.inert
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
    options = call.values("bound", "default", "tp", "value")
    return make(call.value(name), *map(call.hint, types), **options)


def _typed_dict(make: Callable[..., Any], call: LazyArguments) -> Any:
    name, fields = map(call.value, call.positional)
    typed = {key: call.hint(Constant(hint)) for key, hint in dict(fields).items()}
    if make is trusted.value("typing.NamedTuple"):
        return make(name, list(typed.items()))
    return make(name, typed, **call.values("extra_items"))


def _create_model(make: Callable[..., Any], call: LazyArguments) -> Any:
    options = call.values(without=("__validators__", "__module__"))
    for name, value in options.items():
        if not name.startswith("__"):
            hint, *default = value if isinstance(value, tuple) else (value, ...)
            options[name] = (call.hint(Constant(hint)), *default)
    if "__config__" in options:
        options["__config__"] = config(options["__config__"])
    return make(call.value(call.positional[0]), __module__=call.point.scope.module, **options)


_FORMS: dict[str, Callable[[Any, LazyArguments], Any]] = {
    "annotated_types.Predicate": lambda make, call: make(trusted.inert),
    "collections.namedtuple": lambda make, call: make(
        *map(call.value, call.positional), **call.values()
    ),
    "dataclasses.field": _field,
    "pydantic.AfterValidator": _validator,
    "pydantic.BeforeValidator": _validator,
    "pydantic.ConfigDict": lambda make, call: config_of(call),
    "pydantic.Discriminator": _discriminator,
    "pydantic.Field": _field,
    "pydantic.PlainSerializer": lambda make, call: NoOutputSchema(),
    "pydantic.PlainValidator": _validator,
    "pydantic.WrapSerializer": lambda make, call: NoOutputSchema(),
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
