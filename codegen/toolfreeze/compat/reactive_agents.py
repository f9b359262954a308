"""A drop-in replacement for the tool classes and the `@tool` decorator of reactive-agents."""

import inspect
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any, Self, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, TypeAdapter, ValidationError

from ..runtime.errors import BaseToolError, ToolValidationError
from ..runtime.failures import unwrap
from ..runtime.hooks import ToolCall
from ..runtime.marker import MARK
from ..runtime.toolset import Toolset
from . import handles
from .handles import AnyFunction, Handle, Handles, Json, name_of, prose_of, read, wrapper_of

__all__ = ["Tool", "ToolInput", "ToolOutput", "create_tool_from_function", "tool"]

_F = TypeVar("_F", bound=AnyFunction)
_FLAGS = ("category", "requires_confirmation", "cacheable", "cache_ttl")
# Where `@tool` leaves its `parameters`.
_PARAMETERS = "__toolfreeze_parameters__"
_dump = TypeAdapter[Any](Any).dump_python


class ToolInput(BaseModel):
    """The base of argument models. It refuses unknown fields."""

    model_config = ConfigDict(extra="forbid")


class ToolOutput(BaseModel):
    """How a call ended: with a `result`, or with an `error`."""

    success: bool = True
    result: Any = None
    error: str | None = None


class Tool(BaseModel):
    """A function, or one tool of a Toolset, that a model can use. Tools are equal by name.

    Attributes:
        input_schema: An argument model, in place of the function's signature.
        output_schema: The class in which `use` returns values and errors.
        requires_confirmation: Whether a call runs only once it is approved.
        cacheable: Whether results are kept, for `cache_ttl` seconds.
        confirmation_callback: Given a sentence and the call's `tool`, `params` and `description`.
            It returns, sync or async, a bool or a pair of a bool and feedback.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    name: str = "unnamed_tool"
    description: str = ""
    function: AnyFunction | None = Field(default=None, exclude=True)
    input_schema: type[BaseModel] | None = Field(default=None, exclude=True)
    output_schema: type[BaseModel] | None = Field(default=None, exclude=True)
    category: str = "general"
    requires_confirmation: bool = False
    cacheable: bool = False
    cache_ttl: int | float = 300
    confirmation_callback: Callable[[str, Json], Any] | None = Field(default=None, exclude=True)
    _handles: Handles = PrivateAttr(default_factory=Handles)

    def __init__(self, function: AnyFunction | Toolset | None = None, **data: Any) -> None:
        data = {k: v for k, v in data.items() if v is not None or k not in Tool.model_fields}
        function = handles.function_in(function, data.get("name"))
        if callable(function):
            marked = _options_of(function)
            data = {key: marked[key] for key in _FLAGS if key in marked} | data
            data["name"] = data.get("name") or name_of(function, "unnamed_tool")
            data["description"] = (
                data.get("description") or marked.get("description") or prose_of(function)
            )
            # As in the generator, a second marker cannot lift the first one's protection.
            if marked.get("requires_confirmation"):
                data["requires_confirmation"] = True
        super().__init__(function=function, **data)
        if isinstance(function, Handle):
            self._handle()

    @classmethod
    def from_function(
        cls,
        function: AnyFunction | Toolset,
        name: str | None = None,
        description: str | None = None,
        input_schema: type[BaseModel] | None = None,
        output_schema: type[BaseModel] | None = None,
        **kwargs: Any,
    ) -> Self:
        """The constructor, with its commonest keywords in order."""
        schemas = {"input_schema": input_schema, "output_schema": output_schema}
        return cls(function, name=name, description=description, **schemas, **kwargs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tool) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def tool_definition(self) -> Json:
        """A fresh definition in OpenAI's format. Raises FunctionSchemaError."""
        given = _given_schema(self.function)
        schema = deepcopy(given) if given and not self.input_schema else self._handle().schema()
        description = self.description or f"Execute {self.name}"
        return handles.format_tool_definition(self.name, description, schema)

    async def use(
        self, params: Mapping[str, Any], *, confirm: Callable[[ToolCall], Any] | None = None
    ) -> Any:
        """Validates `params` and runs the tool. A failure is returned, never raised.

        `confirm` is that of `Toolset.call`, and is asked in place of `confirmation_callback`.
        """
        if self.function is None:
            return ToolOutput(success=False, error="Tool function not defined")
        decisions: list[Any] = []

        async def ask(call: ToolCall) -> Any:
            decisions.append(await _awaited((confirm or self._ask_callback)(call)))
            return decisions[-1]

        try:
            handle = self._handle()
            value = await handle.tools.acall(handle.name, params, confirm=ask)
        except ToolValidationError as error:
            return ToolOutput(success=False, error=f"Input validation failed: {error}")
        except BaseToolError as error:
            match decisions:
                case [None]:
                    return self._failure(str(error), ToolOutput)
                case [False | str() as reason]:
                    feedback = f" - Feedback: {reason}" if reason else ""
                    return self._failure(f"Action cancelled by user: {self.name}{feedback}")
            return self._failure(f"Tool Execution Error: {unwrap(error)}")
        return self._success(value)

    async def _ask_callback(self, call: ToolCall) -> bool | str | None:
        if (callback := self.confirmation_callback) is None:
            return None
        params = dict(call.arguments)
        details = {"tool": self.name, "params": params, "description": self.description}
        try:
            answer = await _awaited(callback(f"Run {self.name} with {params}", details))
        except Exception:
            return False
        approved, feedback = answer if isinstance(answer, tuple) else (answer, None)
        return True if approved is True else str(feedback or "")

    def _handle(self) -> Handle:
        """Return the handle for the current fields, which may be assigned at any time."""
        function, model = self.function or _nothing, self.input_schema
        flags = {"requires_confirmation": self.requires_confirmation, "cacheable": self.cacheable}
        handles.refuse_changes(function, **flags, input_schema=model)
        ttl = self.cache_ttl if self.cacheable and self.cache_ttl > 0 else None
        options = {**flags, "category": self.category, "cacheable": bool(ttl), "cache_ttl": ttl}

        def read_function() -> Handle:
            target = _with_dumps(function) if model else function
            schema, texts = _given_schema(function), _documented(function)
            return read(target, self.name, options, model=model, schema=schema, documented=texts)

        variant = self.name, model, *options.values()
        return self._handles.get_or_read(function, variant, read_function)

    def _success(self, value: Any) -> Any:
        if self.output_schema is None or isinstance(value, self.output_schema):
            return value
        try:
            return self.output_schema(result=value)
        except ValidationError as problem:
            first = problem.errors()[0]
            error = (
                f"{self.name} ran, but its result does not fit {self.output_schema.__name__}: "
                f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            )
            return ToolOutput(success=False, result=value, error=error)

    def _failure(self, error: str, default: type[BaseModel] | None = None) -> Any:
        kind = self.output_schema or default
        try:
            return kind(success=False, error=error) if kind else error
        except ValidationError:
            return ToolOutput(success=False, error=error)


@overload
def tool(description: _F) -> _F: ...
@overload
def tool(
    description: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    category: str = "general",
    requires_confirmation: bool = False,
    cacheable: bool = False,
    cache_ttl: float = 300,
) -> Callable[[_F], _F]: ...
def tool(
    description: Any = None,
    parameters: Mapping[str, Any] | None = None,
    category: str = "general",
    requires_confirmation: bool = False,
    cacheable: bool = False,
    cache_ttl: float = 300,
) -> Any:
    """Return a wrapper that has `tool_definition` and `tool_metadata`, for `Tool` to read.

    `parameters` is an input schema, or else maps names to objects with a `description`.
    """
    if callable(description):
        return tool()(description)
    flags = category, requires_confirmation, cacheable, cache_ttl
    metadata = dict(zip(_FLAGS, flags, strict=True))

    def decorate(function: AnyFunction) -> AnyFunction:
        wrapper = wrapper_of(function)
        # Our own mark, so that the other adapters enforce the flags too.
        options = dict(getattr(function, MARK, {}), category=category)
        options |= {"description": description} if description else {}
        options |= {"requires_confirmation": True} if requires_confirmation else {}
        options |= {"cacheable": True, "cache_ttl": cache_ttl} if cacheable and cache_ttl else {}
        vars(wrapper).update({MARK: options, _PARAMETERS: parameters, "tool_metadata": metadata})
        vars(wrapper)["tool_definition"] = Tool(wrapper).tool_definition
        return wrapper

    return decorate


def create_tool_from_function(
    func: AnyFunction,
    description: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Tool:
    """`@tool` and `Tool` in one step. Other keywords are those of `Tool`."""
    flags = {key: kwargs[key] for key in _FLAGS if key in kwargs}
    return Tool(tool(description, parameters, **flags)(func), **kwargs)


def _nothing() -> None:
    pass


async def _awaited(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _options_of(function: AnyFunction) -> Json:
    """Read what our marker, and reactive-agents' own, have left on a function."""
    marked = handles.options_of(function)
    said = _attribute(function, "tool_definition").get("function", {}).get("description")
    options = {"description": said, **marked, **_attribute(function, "tool_metadata")}
    kept = {"requires_confirmation": True} if marked.get("requires_confirmation") else {}
    return {"cacheable": "cache_ttl" in options, **options, **kept}


def _attribute(function: object, name: str) -> Json:
    found = getattr(function, name, None)
    return dict(found) if isinstance(found, Mapping) else {}


def _given_schema(function: AnyFunction | None) -> Json | None:
    """The input schema that was written by hand, for `@tool` or in a `tool_definition`."""
    if hasattr(function, _PARAMETERS):
        given = _attribute(function, _PARAMETERS)
    else:
        given = _attribute(function, "tool_definition").get("function", {}).get("parameters", {})
    return {"type": "object", **given} if "properties" in given else None


def _documented(function: AnyFunction) -> dict[str, str]:
    entries = {} if _given_schema(function) else _attribute(function, _PARAMETERS)
    return {
        name: each["description"]
        for name, each in entries.items()
        if isinstance(each, Mapping) and each.get("description")
    }


def _with_dumps(function: AnyFunction) -> AnyFunction:
    """Wrap `function` to take nested models as dicts, unless its hints name their classes."""
    typed = handles.class_hints(function)

    def call(*args: Any, **kwargs: Any) -> Any:
        dumps = {key: _dump(value) for key, value in kwargs.items() if key not in typed}
        return function(*args, **kwargs | dumps)

    return wrapper_of(function, call)
