"""swarms' BaseTool: a set of functions, with methods that describe and run them."""

import json
import logging
from typing import Any

from ...runtime.errors import BaseToolError, ToolExecutionError, ToolNotFoundError
from ...runtime.providers import Call
from ...runtime.providers.wire import fields
from ..handles import AnyFunction, Handle, Json, name_of
from .calls import calls_in, decoded, envelope_calls, is_call, response_format
from .definitions import definition_of_model
from .describer import Describer
from .errors import raised_as, require, require_items, require_text
from .formats import Formats
from .running import CallOutcome, envelope, run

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
