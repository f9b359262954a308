"""The fields of BaseTool, and its methods that describe and check functions and models."""

import inspect
import json
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, PrivateAttr, field_validator

from ...runtime.errors import (
    BaseToolError,
    FunctionSchemaError,
    ToolDocumentationError,
    ToolTypeHintError,
    ToolValidationError,
)
from ...runtime.toolset import is_toolset
from ...runtime.type_hints import signature_of
from ..handles import AnyFunction, Handle, Handles, Json, functions_in, name_of
from ..reading import read
from . import definitions
from .definitions import definition_of, definition_of_model, is_model
from .errors import raised_as, require, require_callable, require_items, require_text


class Describer(BaseModel):
    """The methods of BaseTool that do not run tools."""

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
        hints = [
            signature.return_annotation,
            *(p.annotation for p in signature.parameters.values()),
        ]
        if all(each is signature.empty for each in hints):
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

    def _listed(self) -> dict[str, AnyFunction]:
        listed: dict[str, AnyFunction] = {}
        for function in functions_in(self.tools or ()):
            require((name := name_of(function)) not in listed, f"two tools are named {name!r}")
            listed[name] = function
        return listed

    def _handle(self, function: AnyFunction, name: str) -> Handle:
        return self._handles.get_or_read(function, name, lambda: read(function, name))
