"""The book's functions for making definitions and answering calls without a tool class."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from ...live.specs import hint_of
from ...runtime.errors import BaseToolError
from ...runtime.failures import unwrap
from ...runtime.providers.wire import fields
from ...runtime.type_hints import signature_of
from ...schema.describe import members
from ..handles import AnyFunction, Handle, Json, format_tool_definition
from ..reading import read


def context_names(function: AnyFunction) -> list[str]:
    """The parameters that take the context."""
    if isinstance(function, Handle):
        return ["context"]
    parameters = signature_of(function).parameters.values()
    return [each.name for each in parameters if _takes_context(function, each)]


def function_to_input_schema(func: AnyFunction) -> Json:
    """The JSON Schema of a function's arguments, less the context."""
    return _handle(func).schema()


def function_to_tool_definition(func: AnyFunction) -> Json:
    """A function's definition in OpenAI's format."""
    handle = _handle(func)
    return format_tool_definition(handle.name, handle.description, handle.schema())


def tool_execution(tool_box: Mapping[str, AnyFunction], tool_call: object) -> str:
    """Runs one of OpenAI's tool calls, a dict or an object. Its value or error is text."""
    call = fields(fields(tool_call).get("function", tool_call))
    name = str(call.get("name"))
    if name not in tool_box:
        return f"Error: Unknown tool '{name}'"
    try:
        handle = _handle(tool_box[name])
        return str(handle.tools.call(handle.name, call.get("arguments")))
    except BaseToolError as error:
        return f"Error executing {name}: {unwrap(error)}"


def _takes_context(function: AnyFunction, parameter: inspect.Parameter) -> bool:
    try:
        kinds = members(hint_of(function, parameter.annotation))
    except Exception:
        words = re.findall(r"\w+", str(parameter.annotation))
        return parameter.name == "context" or "ExecutionContext" in words
    # The class goes by its name, since a reader of the book may have written their own.
    names = {cls.__name__ for each in kinds if isinstance(each, type) for cls in each.__mro__}
    is_untyped = Any in kinds or object in kinds
    return "ExecutionContext" in names or (parameter.name == "context" and is_untyped)


def _handle(function: AnyFunction) -> Handle:
    return read(function, hidden=context_names(function))
