"""Reads a live function into a Handle, as leniently as the four interfaces do.

They run a function whose hints are missing or mean nothing to pydantic, and pass any name to one
that takes `**kwargs`. Where the generator would refuse, this continues and records what it ignored.
"""

import functools
import inspect
from collections.abc import Collection, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import is_dataclass, replace
from enum import Enum
from typing import Any

from pydantic import BaseModel

from ..live.specs import described, spec_of
from ..model.spec import Parameter, ToolSpec
from ..runtime.errors import FunctionSchemaError
from ..runtime.support import fields_of
from ..runtime.table import MemoryTable, Tool
from ..runtime.toolset import Toolset
from ..runtime.type_hints import parts, signature_of
from ..runtime.validation.arguments import FlatValidator, ModelValidator, Validator
from ..runtime.validation.decoding import decode
from ..schema import docstrings, handwritten
from ..schema.describe import Description
from .handles import AnyFunction, Handle, name_of


def read(
    function: AnyFunction,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    hidden: Collection[str] = (),
    model: Any = None,
    schema: Mapping[str, Any] | None = None,
    documented: Mapping[str, str] | None = None,
    untyped: Any = Any,
    inline: bool = False,
) -> Handle:
    """Inspect a function and build its Handle, unless it is one. Raises FunctionSchemaError.

    Args:
        options: Those of `@tool`.
        hidden: Parameters to hide, besides those that their hints hide.
        model: An argument model, in place of the signature.
        schema: A hand-written input schema. It is enforced as far as it fits the signature.
        documented: Descriptions of parameters, over the docstring's.
        untyped: The hint of a parameter that has no usable one.
        inline: Whether a sync function runs on an async caller's own thread.
    """
    if isinstance(function, Handle):
        return function
    name = name or name_of(function)
    unusable: dict[str, Exception | None] = {}

    def stand_in(parameter: str, problem: Exception | None) -> Any:
        unusable[parameter] = problem
        return untyped

    def usable(parameter: Parameter) -> Parameter:
        try:
            described(replace(spec, parameters=(parameter,)))
        except FunctionSchemaError as problem:
            return replace(parameter, annotation=stand_in(parameter.name, problem))
        return parameter

    spec = spec_of(function, {**(options or {}), "name": name}, {"self", *hidden}, model, stand_in)
    spec = replace(spec, documented={**spec.documented, **(documented or {})})
    # Only a worker thread can be timed out.
    if inline and "timeout" not in spec.options:
        spec = replace(spec, is_async=True)
    kinds = {each.kind for each in signature_of(function).parameters.values()}
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds and model is None
    if schema is not None and model is None:
        with suppress(ValueError):
            by_name = {each.name: each for each in spec.parameters}
            spec = replace(spec, parameters=handwritten.fit(schema, by_name, takes_any))
    try:
        description = described(spec)
    except FunctionSchemaError:
        if model is not None:
            raise
        spec = replace(spec, parameters=tuple(map(usable, spec.parameters)))
        description = described(spec)
    tool = _tool_of(function, spec, description, takes_any)
    handle = Handle(Toolset(MemoryTable([(description.record, tool)])), name)
    handle.unusable, handle.omissible = unusable, description.omissible
    return handle


def prose_of(function: Any) -> str:
    """Return a docstring without its parameter, return, raise and example sections."""
    if isinstance(function, Handle):
        return function.description
    if isinstance(function, functools.partial) and "__doc__" not in vars(function):
        return prose_of(function.func)
    return docstrings.parse(function.__doc__).prose


def class_hints(function: AnyFunction) -> dict[str, Any]:
    """Return the hints that contain a model, a dataclass or an enum, by parameter."""
    spec = spec_of(function, stand_in=lambda name, problem: Any)
    return {each.name: each.annotation for each in spec.parameters if _has_class(each.annotation)}


def _has_class(hint: Any) -> bool:
    classes = (each for each in parts(hint) if isinstance(each, type))
    return any(issubclass(each, BaseModel | Enum) or is_dataclass(each) for each in classes)


def _tool_of(
    function: AnyFunction, spec: ToolSpec, description: Description, takes_any: bool
) -> Tool:
    """Build a tool with the validator of a frozen one. `takes_any` lets unknown names through."""
    schema = description.record["input_schema"]
    kind = ModelValidator if spec.model else Validator
    validator = kind(spec.name, description.core_schema, lambda: schema, True)
    if flattened := description.flattened:
        validator = FlatValidator(spec.name, description.core_schema, lambda: schema, flattened)
    mutable = {p.name: p.default for p in spec.parameters if type(p.default) in (list, dict, set)}
    parameters = signature_of(function).parameters.values()
    positional = [each for each in parameters if each.kind is each.POSITIONAL_ONLY]
    # A hidden name still goes to the validator, which refuses it.
    known = {*schema["properties"], *(p.name for p in spec.parameters)}
    known.update(each.name for each in spec.hidden)

    def validate_known(arguments: object) -> Any:
        data = decode(spec.name, arguments)
        others = {name: data.pop(name) for name in list(data) if name not in known}
        return validator.validate(data) | others

    def invoke(arguments: Any, /, **hidden: Any) -> Any:
        values = fields_of(arguments) if spec.model else arguments
        fresh = {name: deepcopy(value) for name, value in mutable.items() if name not in values}
        keywords = dict.fromkeys(description.omissible) | fresh | values | hidden
        return function(*[keywords.pop(each.name, each.default) for each in positional], **keywords)

    return Tool(
        spec.name,
        validate_known if takes_any else validator.validate,
        invoke,
        is_async=spec.is_async,
        options=description.record["options"],
        hidden=spec.hidden,
        output=function,
    )
