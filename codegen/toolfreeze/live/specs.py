"""Reads a live function into a ToolSpec, and builds its schemas."""

import functools
import inspect
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import PydanticUndefinedAnnotation
from pydantic.fields import FieldInfo

from .. import frameworks
from ..model.spec import Absent, Parameter, ToolSpec
from ..runtime.errors import FunctionSchemaError, ToolTypeHintError
from ..runtime.marker import MARK
from ..runtime.options import checked
from ..runtime.table import Hidden
from ..runtime.type_hints import evaluate_in, import_field_types, signature_of, with_field
from ..runtime.wrappers import layers
from ..schema import docstrings
from ..schema.describe import Description, describe, describe_output, members

_EMPTY = inspect.Parameter.empty
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly")


def spec_of(
    function: Callable[..., Any],
    options: Mapping[str, Any] | None = None,
    hidden: Collection[str] = (),
    model: Any = None,
    stand_in: Callable[[str, Exception | None], Any] | None = None,
) -> ToolSpec:
    """Read a function's spec. `options` override those that `@tool` stored on it.

    `hidden` names more parameters to hide. `stand_in` gives the hint of a parameter whose own is
    missing or cannot be read, from its name and what went wrong. Without it, a missing one is Any.
    """
    inner = layers(function)[-1]
    try:
        chosen = {**getattr(function, MARK, {}), **(options or {})}
        chosen = {key: checked(key, value) for key, value in chosen.items() if value is not None}
        signature = signature_of(function)
    except (TypeError, ValueError) as problem:
        raise FunctionSchemaError(f"{function!r} cannot be a tool: {problem}") from problem
    own_name = (
        getattr(function, "__name__", None)
        or getattr(inner, "__qualname__", "").removesuffix(".__call__").rpartition(".")[2]
    )
    name = chosen.pop("name", own_name)
    parameters: dict[str, Parameter] = {}
    supplied = []
    for each in _named_parameters(inner, signature):
        is_injected = _is_injection(each.default)
        is_named = each.name in hidden or is_injected
        try:
            hint = hint_of(inner, each.annotation)
        except Exception as problem:
            if not (is_named or model or stand_in):
                raise ToolTypeHintError(
                    f"{name}: the hint of {each.name} cannot be read: {problem}"
                ) from problem
            hint = stand_in(each.name, problem) if stand_in and not is_named else Any
        if each.annotation is _EMPTY and stand_in and not is_named:
            hint = stand_in(each.name, None)
        if is_named or is_hidden(hint):
            supplied.append(Hidden(each.name, is_injected or each.default is _EMPTY, _kind(hint)))
        elif isinstance(each.default, FieldInfo):
            merged = with_field(hint, each.default)
            parameters[each.name] = Parameter(
                each.name, merged, default_items=1 + len(each.default.metadata)
            )
        else:
            default = Absent.NONE if each.default is _EMPTY else each.default
            parameters[each.name] = Parameter(each.name, hint, default)
    try:
        returns = hint_of(inner, signature.return_annotation)
    except Exception:
        returns = Absent.UNKNOWN
    is_partial = isinstance(function, functools.partial)
    docs = docstrings.parse(inner.__doc__ if is_partial else function.__doc__ or inner.__doc__)
    return ToolSpec(
        name=name,
        source=f"{getattr(inner, '__module__', '')}:{getattr(inner, '__qualname__', name)}",
        description=chosen.pop("description", docs.prose),
        parameters=() if model else tuple(parameters.values()),
        hidden=tuple(supplied),
        returns=returns,
        options=chosen,
        is_async=inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(inner),
        model=model,
        documented=docs.parameters,
    )


def described(spec: ToolSpec) -> Description:
    """Build the schemas of a live spec. Raises FunctionSchemaError."""
    try:
        try:
            return describe(spec, describe_output(spec.returns, spec.style))
        except PydanticUndefinedAnnotation:
            for hint in [spec.model, *(each.annotation for each in spec.parameters)]:
                import_field_types(hint)
            return describe(spec, describe_output(spec.returns, spec.style))
    except Exception as problem:
        reason = str(problem).partition("\n\n")[0]
        raise FunctionSchemaError(f"{spec.name} has no schema: {reason}") from problem


def _named_parameters(function: Any, signature: inspect.Signature) -> Iterator[inspect.Parameter]:
    """Yield the parameters, with the keys of `**kwargs: Unpack[...]` in place of variadic ones."""
    for each in signature.parameters.values():
        hint = None
        with suppress(Exception):
            hint = each.kind is each.VAR_KEYWORD and hint_of(function, each.annotation)
        if _form(hint) == "Unpack":
            yield from keys_of(typing.get_args(hint)[0])
        elif each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield each


def keys_of(keys: Any) -> Iterator[inspect.Parameter]:
    """Yield a parameter for each key of a TypedDict."""
    for name, hint in typing.get_type_hints(keys, include_extras=True).items():
        is_required = name in keys.__required_keys__
        while (origin := _form(hint)) in _QUALIFIERS:
            is_required = is_required if origin == "ReadOnly" else origin == "Required"
            (hint,) = typing.get_args(hint)
        default = _EMPTY if is_required else Absent.UNKNOWN
        kind = inspect.Parameter.KEYWORD_ONLY
        yield inspect.Parameter(name, kind, default=default, annotation=hint)


def _form(hint: Any) -> str:
    # By name, since typing and typing_extensions each have their own.
    return str(getattr(typing.get_origin(hint), "_name", ""))


def hint_of(function: Any, annotation: Any) -> Any:
    """Evaluate one of a function's hints. A missing one is `Any`. Errors propagate."""
    if annotation is _EMPTY:
        return Any
    function = layers(function)[-1]
    is_class = isinstance(annotation, type) and typing.get_origin(annotation) is None
    if is_class or not hasattr(function, "__globals__"):
        return annotation
    return evaluate_in(function, annotation)


def _lineage(thing: Any) -> list[str]:
    cls = thing if isinstance(thing, type) else type(thing)
    return [f"{each.__module__}.{each.__name__}" for each in cls.__mro__]


def _is_injection(value: Any) -> bool:
    return any(map(frameworks.is_injection, _lineage(value)))


def is_hidden(hint: Any) -> bool:
    """Tell whether a hint marks a parameter that a framework supplies."""
    return any(
        any(map(frameworks.is_context, _lineage(typing.get_origin(each) or each)))
        or any(map(_is_injection, getattr(each, "__metadata__", ())))
        for each in members(hint)
    )


def _kind(hint: Any) -> str | None:
    classes = (typing.get_origin(each) or each for each in members(hint))
    standard = ("builtins", "types", "typing", "collections.abc")
    found = (each for each in classes if isinstance(each, type) and each.__module__ not in standard)
    return next((f"{each.__module__}:{each.__qualname__}" for each in found), None)
