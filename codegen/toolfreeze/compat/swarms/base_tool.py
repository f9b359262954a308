"""swarms' BaseTool: a set of functions, with methods that describe and run them."""

import inspect
import json
import logging
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, PrivateAttr, field_validator

from ...runtime.errors import (
    BaseToolError,
    FunctionSchemaError,
    ToolDocumentationError,
    ToolExecutionError,
    ToolNotFoundError,
    ToolTypeHintError,
    ToolValidationError,
)
from ...runtime.providers import Call
from ...runtime.providers.wire import fields
from ...runtime.toolset import is_toolset
from ...runtime.type_hints import signature_of
from ..handles import AnyFunction, Handle, Handles, Json, functions_in, name_of, read
from . import definitions
from .calls import (
    CallOutcome,
    calls_in,
    decoded,
    envelope,
    envelope_calls,
    is_call,
    response_format,
    run,
)
from .definitions import definition_of, definition_of_model, is_model
from .errors import raised_as, require, require_callable, require_items, require_text
from .formats import Formats

_log = logging.getLogger("toolfreeze.compat")
_NAME_KEYS = ("name", "function_name")


class BaseTool(BaseModel, Formats):
    """Describes and runs `tools` and the functions of `function_map`. Either may be a Toolset.

    Attributes:
        verbose: Whether each call's name is logged, at INFO on `toolfreeze.compat`.
        auto_execute_tool: Whether `dynamic_run` also runs what it can.
        autocheck, base_models, list_of_dicts, tool_system_prompt: Kept for the caller's own use.
    """

    verbose: bool | None = None
    base_models: list[type[BaseModel]] | None = None
    autocheck: bool | None = None
    auto_execute_tool: bool | None = None
    tools: list[AnyFunction] | None = None
    tool_system_prompt: str | None = None
    function_map: dict[str, AnyFunction] | None = None
    list_of_dicts: list[Json] | None = None
    _handles: Handles = PrivateAttr(default_factory=Handles)

    @field_validator("tools", mode="before")
    @classmethod
    def _open_tools(cls, given: Any) -> Any:
        is_open = is_toolset(given) or isinstance(given, list | tuple)
        return functions_in(given) if is_open else given

    @field_validator("function_map", mode="before")
    @classmethod
    def _open_map(cls, given: Any) -> Any:
        return {name_of(each): each for each in functions_in(given)} if is_toolset(given) else given

    def func_to_dict(self, function: Any = None) -> Json:
        """A function's definition in OpenAI's format."""
        require_callable(function)
        with raised_as(FunctionSchemaError, TypeError, ValueError):
            return definition_of(self._handle(function, name_of(function)), function.__doc__)

    def function_to_dict(self, func: AnyFunction) -> Json:
        """The same as `func_to_dict`."""
        return self.func_to_dict(func)

    def multiple_functions_to_dict(self, funcs: list[AnyFunction]) -> list[Json]:
        """The definitions, in the same order."""
        require_items(functions_in(funcs) if is_toolset(funcs) else funcs, "funcs")
        return [self.func_to_dict(each) for each in functions_in(funcs)]

    def base_model_to_dict(
        self, pydantic_type: type[BaseModel], output_str: bool = False, *args: Any, **kwargs: Any
    ) -> Any:
        """A model's definition in OpenAI's format, or the JSON of its legacy shape."""
        require(is_model(pydantic_type), "pydantic_type must be a subclass of pydantic's BaseModel")
        if output_str:
            return definitions.base_model_to_openai_function(pydantic_type, output_str=True)
        return definition_of_model(pydantic_type)

    def multi_base_models_to_dict(
        self, base_models: list[type[BaseModel]], output_str: bool = False
    ) -> Any:
        """The models' definitions: a list, or its JSON."""
        require(isinstance(base_models, list | tuple), "base_models must be a list")
        made = [definition_of_model(each) for each in base_models]
        return json.dumps(made, indent=2) if output_str else made

    def convert_tool_into_openai_schema(self) -> Json:
        """All of `tools` under `functions`. One FunctionSchemaError names each that fails."""
        require(self.tools, "there are no tools to convert")
        functions, failures = [], []
        for name, function in self._listed().items():
            try:
                functions.append(self.func_to_dict(function)["function"])
            except BaseToolError as error:
                failures.append(f"{name}: {error}")
        if failures:
            raise FunctionSchemaError(f"some tools cannot be converted: {'; '.join(failures)}")
        return {"type": "function", "functions": functions}

    def convert_funcs_into_tools(self) -> None:
        """Checks that all of `tools` can be described, and makes them the `function_map`."""
        if self.tools is not None:
            with raised_as(ToolValidationError, FunctionSchemaError):
                self.convert_tool_into_openai_schema()
            self.function_map = self._listed()

    def load_params_from_func_for_pybasemodel(
        self, func: AnyFunction, *args: Any, **kwargs: Any
    ) -> AnyFunction:
        """`load_basemodels_if_needed(func)`."""
        require_callable(func)
        with raised_as(FunctionSchemaError, Exception, start=f"{name_of(func)} cannot be read: "):
            return definitions.load_basemodels_if_needed(func)

    def get_docs_from_callable(self, item: AnyFunction) -> str:
        """The name, docstring and source of a function or class. Source may not be at hand."""
        require_callable(item)
        kind, source = "Class" if inspect.isclass(item) else "Function", ""
        with suppress(OSError, TypeError):
            source = inspect.getsource(item)
        docstring = inspect.cleandoc(item.__doc__ or "")
        return f"{kind} Name: {name_of(item)}\n\nDocumentation:\n{docstring}\n\n\n{source}"

    def check_func_if_have_docs(self, func: AnyFunction) -> bool:
        """True, or raises ToolDocumentationError."""
        require_callable(func)
        if not (func.__doc__ or "").strip():
            raise ToolDocumentationError(f"Function {name_of(func)} does not have documentation")
        return True

    def check_func_if_have_type_hints(self, func: AnyFunction) -> bool:
        """True if it has any hint at all, or raises ToolTypeHintError."""
        require_callable(func)
        signature = signature_of(func)
        hints = [each.annotation for each in signature.parameters.values()]
        if all(each is signature.empty for each in (*hints, signature.return_annotation)):
            raise ToolTypeHintError(f"Function {name_of(func)} does not have type hints")
        return True

    def detect_tool_input_type(self, input: object) -> str:
        """`Pydantic` for a model class or instance, else `Dictionary`, `Function` or `Unknown`."""
        if isinstance(input, BaseModel) or is_model(input):
            return "Pydantic"
        if isinstance(input, dict):
            return "Dictionary"
        return "Function" if callable(input) else "Unknown"

    def find_function_name(self, func_name: str) -> AnyFunction | None:
        """The first of `tools` that has this name."""
        require_text(func_name, "func_name")
        require(self.tools is not None, "there are no tools to search")
        return next((f for f in functions_in(self.tools or ()) if name_of(f) == func_name), None)

    def dynamic_run(self, input: Any) -> str:
        """The definition of a function or a model as JSON, or of a dict as a block of text.

        With `auto_execute_tool`, a function is registered. If it needs no argument it is run, as is
        a dict that is a call to a known tool, and the result is that of `execute_tool`.
        """
        require(input is not None, "input must not be None")
        with raised_as(ToolExecutionError, BaseToolError, start="dynamic_run failed: "):
            match self.detect_tool_input_type(input):
                case "Pydantic":
                    return json.dumps(definition_of_model(input), indent=2)
                case "Function":
                    return self._dynamic_function(input)
                case "Dictionary":
                    return self._dynamic_dict(input)
        raise ToolExecutionError(f"dynamic_run cannot take {type(input).__name__}")

    def detect_api_response_format(self, response: object) -> str:
        """The provider whose calls a response holds, or else `generic` or `unknown`."""
        return response_format(response)

    def check_str_for_functions_valid(self, output: str) -> bool:
        """Whether text is the JSON of an OpenAI tool call whose name is in `function_map`."""
        require(isinstance(output, str), "output must be a string")
        match decoded(output):
            case {"type": "function", "function": {"name": str(name)}}:
                return name in (self.function_map or ())
        return False

    def execute_tool(self, response: str, *args: Any, **kwargs: Any) -> Any:
        """Runs the calls in JSON text in turn, and gives the JSON of `results` and `summary`.

        A call's failure is among the results. Text that is no JSON object gives `{"error": ...}`.
        """
        functions, (data, error) = self._functions(), _parse(response, "response")
        return {"error": error} if error else envelope(self._run(envelope_calls(data), functions))

    def execute_tool_by_name(self, tool_name: str, response: str) -> Any:
        """As `execute_tool` for a call that names this tool. Any other object is its arguments,
        and then the tool's own value is returned and its failure raised.
        """
        require_text(tool_name, "tool_name")
        data, error = _parse(response, "response")
        handle = self._find(tool_name, f"Tool '{tool_name}' not found in function map")
        calls = envelope_calls(data)
        if any(call.name == tool_name for call in calls) and is_call(data, handle.properties):
            return envelope(self._run(calls, {tool_name: handle}))
        return {"error": error} if error else self._call(handle, data)

    def execute_tool_from_text(self, text: str) -> Any:
        """The value of the one call in JSON text."""
        data, error = _parse(text, "text")
        calls = envelope_calls(data)
        require(len(calls) == 1, error or "the text must name one tool, under `name`")
        handle = self._find(calls[0].name, f"Tool '{calls[0].name}' is not mapped to a function")
        return self._call(handle, calls[0].arguments)

    def execute_function_with_dict(self, func_dict: Json, func_name: str | None = None) -> Any:
        """The value of a call with flat arguments. `name` or `function_name` may name the tool."""
        require(isinstance(func_dict, dict), "func_dict must be a dict")
        functions, arguments = self._functions(), dict(func_dict)
        if not func_name:
            keys = [key for key in _NAME_KEYS if isinstance(arguments.get(key), str)]
            require(keys, "give func_name, or `name` or `function_name` in the dict")
            func_name = str(arguments.pop(min(keys, key=lambda k: arguments[k] not in functions)))
        handle = self._find(func_name, f"Function '{func_name}' not found")
        for key in _NAME_KEYS - handle.properties.keys():
            arguments.pop(key, None)
        return self._call(handle, arguments)

    def execute_multiple_functions_with_dict(
        self, func_dicts: list[Json], func_names: list[str] | None = None
    ) -> list[Any]:
        """`execute_function_with_dict` for each in turn. A failure is a ToolExecutionError."""
        require_items(func_dicts, "func_dicts")
        names = [""] * len(func_dicts) if func_names is None else func_names
        fits = isinstance(names, list) and len(names) == len(func_dicts)
        require(fits, "func_names must be a list as long as func_dicts")
        values = []
        for index, func_dict in enumerate(func_dicts):
            start = f"the function at index {index} failed: "
            with raised_as(ToolExecutionError, BaseToolError, start=start):
                values.append(self.execute_function_with_dict(func_dict, names[index]))
        return values

    def execute_function_calls_from_api_response(
        self,
        api_response: object,
        sequential: bool = False,
        max_workers: int = 4,
        return_as_string: bool = True,
    ) -> list[Any]:
        """One result for each call in any provider's response, in call order.

        A call that fails gives `ERROR: <type>: <message>`, so that the other results are not lost.
        If every call fails, ToolExecutionError is raised.
        """
        if not (calls := calls_in(api_response)):
            return []
        if not (sequential or (isinstance(max_workers, int) and max_workers >= 1)):
            raise ToolExecutionError("max_workers must be at least 1")
        outcomes = self._run(calls, self._functions(), 1 if sequential else max_workers)
        if all(errors := [each.error for each in outcomes]):
            raise ToolExecutionError("; ".join(map(str, errors))) from errors[0]
        return [each.formatted() if return_as_string else each.raw() for each in outcomes]

    def _dynamic_function(self, function: AnyFunction) -> str:
        definition, name = self.func_to_dict(function), name_of(function)
        if self.auto_execute_tool:
            require(self._listed().get(name, function) == function, f"two tools are named {name!r}")
            self.tools = list((self._listed() | {name: function}).values())
            self.function_map = {**(self.function_map or {}), name: function}
            if not definition["function"]["parameters"]["required"]:
                return envelope(self._run([Call(None, name, None)], {name: function}))
        return json.dumps(definition, indent=2)

    def _dynamic_dict(self, data: Json) -> str:
        if self.auto_execute_tool and (self.tools or self.function_map):
            calls, functions = envelope_calls(data), self._functions()
            is_definition = "description" in fields(data.get("function", data)) or any(
                fields(call.arguments).get("type") == "object" for call in calls
            )
            if not is_definition and any(call.name in functions for call in calls):
                return envelope(self._run(calls, functions))
        return self.dict_to_openai_schema_str(data)

    def _listed(self) -> dict[str, AnyFunction]:
        listed: dict[str, AnyFunction] = {}
        for function in functions_in(self.tools or ()):
            require((name := name_of(function)) not in listed, f"two tools are named {name!r}")
            listed[name] = function
        return listed

    def _handle(self, function: AnyFunction, name: str) -> Handle:
        return self._handles.get_or_read(function, name, lambda: read(function, name))

    def _functions(self) -> dict[str, AnyFunction]:
        is_given = self.tools is not None or self.function_map is not None
        require(is_given, "there is nothing to run: give tools or function_map")
        return self._listed() | (self.function_map or {})

    def _find(self, name: str, absent: str) -> Handle:
        if (function := self._functions().get(name)) is None:
            raise ToolNotFoundError(absent)
        return self._handle(function, name)

    def _call(self, handle: Handle, arguments: Any) -> Any:
        if self.verbose:
            _log.info("calling %r", handle.name)
        return handle.tools.call(handle.name, arguments)

    def _run(
        self, calls: list[Call], functions: dict[str, AnyFunction], workers: int = 1
    ) -> list[CallOutcome]:
        for call in calls if self.verbose else ():
            _log.info("calling %r", call.name)
        names = {call.name for call in calls} & functions.keys()
        return run(calls, {name: self._handle(functions[name], name) for name in names}, workers)


def _parse(text: str, what: str) -> tuple[Json, str | None]:
    """Parse a JSON object from text, or give swarms' error message if there is none."""
    require_text(text, what)
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as problem:
        return {}, f"Invalid JSON format: {problem}"
    if isinstance(data, dict):
        return data, None
    why = f"a JSON object is needed, not {type(data).__name__}"
    return {}, f"Unexpected error during execution: {why}"
