"""swarms' BaseTool: a set of functions, with methods that describe and run them."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from ...runtime.errors import (
    BaseToolError,
    ToolExecutionError,
    ToolNotFoundError,
    ToolValidationError,
)
from ...runtime.providers import Call
from ...runtime.providers.wire import fields
from ..handles import AnyFunction, Json, name_of
from . import running
from .calls import ARGUMENT_KEYS, NAMING_KEYS, calls_in, envelope_calls
from .describer import Describer, checked_text, definition_of_model
from .formats import Formats

_log = logging.getLogger("toolfreeze.compat")
_NAME_KEYS = ("name", "function_name")


class BaseTool(Describer, Formats):
    """Describes and runs `tools` and the functions of `function_map`. Either may be a Toolset.

    Attributes:
        verbose: Whether each call's name is logged, at INFO on `toolfreeze.compat`.
        auto_execute_tool: Whether `dynamic_run` also runs what it can.
        autocheck, base_models, list_of_dicts, tool_system_prompt: Kept for the caller's own use.
    """

    def dynamic_run(self, input: Any) -> str:
        """The definition of a function or a model as JSON, or of a dict as a block of text.

        With `auto_execute_tool`, a function is registered. If it needs no argument it is run, as is
        a dict that is a call to a known tool, and the result is that of `execute_tool`.
        """
        if input is None:
            raise ToolValidationError("input must not be None")
        try:
            match self.detect_tool_input_type(input):
                case "Pydantic":
                    return json.dumps(definition_of_model(input), indent=2)
                case "Function":
                    return self._dynamic_function(input)
                case "Dictionary":
                    return self._dynamic_dict(input)
        except BaseToolError as error:
            raise ToolExecutionError(f"dynamic_run failed: {error}") from error
        raise ToolExecutionError(f"dynamic_run cannot take {type(input).__name__}")

    def check_str_for_functions_valid(self, output: str) -> bool:
        """Whether text is the JSON of an OpenAI tool call whose name is in `function_map`."""
        if not isinstance(output, str):
            raise ToolValidationError("output must be a string")
        try:
            data = fields(json.loads(output))
        except (ValueError, RecursionError):
            return False
        name = fields(data.get("function")).get("name")
        is_call = data.get("type") == "function" and isinstance(name, str)
        return is_call and name in (self.function_map or ())

    def execute_tool(self, response: str, *args: Any, **kwargs: Any) -> Any:
        """Runs the calls in JSON text in turn, and gives the JSON of `results` and `summary`.

        A call's failure is among the results. Text that is no JSON object gives `{"error": ...}`.
        """
        checked_text(response, "response")
        functions = self._functions()
        data, failure = _parse(response)
        return failure or self._envelope(envelope_calls(data), functions)

    def execute_tool_by_name(self, tool_name: str, response: str) -> Any:
        """As `execute_tool` for a call that names this tool. Any other object is its arguments,
        and then the tool's own value is returned and its failure raised.
        """
        checked_text(tool_name, "tool_name")
        checked_text(response, "response")
        function = self._functions().get(tool_name)
        if function is None:
            raise ToolNotFoundError(f"Tool '{tool_name}' not found in function map")
        data, failure = _parse(response)
        if failure:
            return failure
        calls = envelope_calls(data)
        parameters = self._handle(function, tool_name).properties
        if any(call.name == tool_name for call in calls) and _is_call(data, parameters):
            return self._envelope(calls, {tool_name: function})
        return self._call(function, tool_name, data)

    def execute_tool_from_text(self, text: str) -> Any:
        """The value of the one call in JSON text."""
        data, failure = _parse(checked_text(text, "text"))
        if failure:
            raise ToolValidationError(failure["error"])
        calls = envelope_calls(data)
        if len(calls) != 1:
            raise ToolValidationError("the text must name one tool, under `name`")
        name = calls[0].name
        function = self._functions().get(name)
        if function is None:
            raise ToolNotFoundError(f"Tool '{name}' is not mapped to a function")
        return self._call(function, name, calls[0].arguments)

    def execute_function_with_dict(self, func_dict: Json, func_name: str | None = None) -> Any:
        """The value of a call with flat arguments. `name` or `function_name` may name the tool."""
        if not isinstance(func_dict, dict):
            raise ToolValidationError("func_dict must be a dict")
        functions, arguments = self._functions(), dict(func_dict)
        if not func_name:
            keys = [key for key in _NAME_KEYS if isinstance(arguments.get(key), str)]
            if not keys:
                raise ToolValidationError(
                    "give func_name, or `name` or `function_name` in the dict"
                )
            func_name = str(arguments.pop(min(keys, key=lambda k: arguments[k] not in functions)))
        function = functions.get(func_name)
        if function is None:
            raise ToolNotFoundError(f"Function '{func_name}' not found")
        for key in _NAME_KEYS:
            if key not in self._handle(function, func_name).properties:
                arguments.pop(key, None)
        return self._call(function, func_name, arguments)

    def execute_multiple_functions_with_dict(
        self, func_dicts: list[Json], func_names: list[str] | None = None
    ) -> list[Any]:
        """`execute_function_with_dict` for each in turn. A failure is a ToolExecutionError."""
        if not (isinstance(func_dicts, list) and func_dicts):
            raise ToolValidationError("func_dicts must be a list that is not empty")
        if func_names is not None and not (
            isinstance(func_names, list) and len(func_names) == len(func_dicts)
        ):
            raise ToolValidationError("func_names must be a list as long as func_dicts")
        values = []
        for index, func_dict in enumerate(func_dicts):
            name = func_names[index] if func_names else None
            try:
                values.append(self.execute_function_with_dict(func_dict, name))
            except BaseToolError as error:
                raise ToolExecutionError(
                    f"the function at index {index} failed: {error}"
                ) from error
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
        calls = calls_in(api_response)
        if not calls:
            return []
        if not (sequential or (isinstance(max_workers, int) and max_workers >= 1)):
            raise ToolExecutionError("max_workers must be at least 1")
        outcomes = self._run(calls, self._functions(), 1 if sequential else max_workers)
        if all(each.error for each in outcomes):
            raise ToolExecutionError("; ".join(str(each.error) for each in outcomes)) from (
                outcomes[0].error
            )
        return list(map(running.formatted if return_as_string else running.raw, outcomes))

    def _dynamic_function(self, function: AnyFunction) -> str:
        definition, name = self.func_to_dict(function), name_of(function)
        if self.auto_execute_tool:
            if self._listed().get(name, function) != function:
                raise ToolValidationError(f"two tools are named {name!r}")
            self.tools = list((self._listed() | {name: function}).values())
            self.function_map = {**(self.function_map or {}), name: function}
            if not definition["function"]["parameters"]["required"]:
                return self._envelope([Call(None, name, None)], {name: function})
        return json.dumps(definition, indent=2)

    def _dynamic_dict(self, data: Json) -> str:
        if self.auto_execute_tool and (self.tools or self.function_map):
            calls, functions = envelope_calls(data), self._functions()
            is_definition = "description" in fields(data.get("function", data)) or any(
                fields(call.arguments).get("type") == "object" for call in calls
            )
            if not is_definition and any(call.name in functions for call in calls):
                return self._envelope(calls, functions)
        return self.dict_to_openai_schema_str(data)

    def _functions(self) -> dict[str, AnyFunction]:
        if self.tools is None and self.function_map is None:
            raise ToolValidationError("there is nothing to run: give tools or function_map")
        return self._listed() | (self.function_map or {})

    def _call(self, function: AnyFunction, name: str, arguments: Any) -> Any:
        self._note(name)
        handle = self._handle(function, name)
        return handle.tools.call(handle.name, arguments)

    def _run(
        self, calls: list[Call], functions: Mapping[str, AnyFunction], max_workers: int = 1
    ) -> list[running.CallOutcome]:
        for call in calls:
            self._note(call.name)
        names = {call.name for call in calls} & functions.keys()
        handles = {name: self._handle(functions[name], name) for name in names}
        return running.run(calls, handles, max_workers)

    def _envelope(self, calls: list[Call], functions: Mapping[str, AnyFunction]) -> str:
        return running.envelope(self._run(calls, functions))

    def _note(self, name: str) -> None:
        if self.verbose:
            _log.info("calling %r", name)


def _is_call(data: Json, parameters: Mapping[str, Any]) -> bool:
    """Whether an object that names a tool is a call, and not arguments with a `name` among them."""
    holders = data.keys() & {"function", "functions", *ARGUMENT_KEYS}
    if data.keys() <= parameters.keys():
        return any(isinstance(data[key], dict) for key in holders)
    return bool(holders) or data.keys() <= NAMING_KEYS


def _parse(text: str) -> tuple[Json, Json | None]:
    """Parse a JSON object from text, or return swarms' error value if there is none."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as problem:
        return {}, {"error": f"Invalid JSON format: {problem}"}
    if not isinstance(data, dict):
        why = f"a JSON object is needed, not {type(data).__name__}"
        return {}, {"error": f"Unexpected error during execution: {why}"}
    return data, None
