"""A drop-in replacement for the tool classes of the book "Build an AI Agent (From Scratch)"."""

import ast
import inspect
import re
import textwrap
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from pydantic import BaseModel, Field

from ..live.specs import hint_of
from ..mcp import Server, background, client
from ..mcp.errors import require_sdk
from ..runtime.errors import BaseToolError, ToolExecutionError
from ..runtime.failures import unwrap
from ..runtime.providers.wire import fields
from ..runtime.table import MemoryTable, Tool
from ..runtime.toolset import Toolset
from ..runtime.type_hints import signature_of
from ..schema import docstrings
from ..schema.describe import members
from . import handles
from .handles import AnyFunction, Handle, Handles, Json, format_tool_definition, prose_of, read

if TYPE_CHECKING:
    from mcp import ClientSession

__all__ = [
    "BaseTool",
    "Event",
    "ExecutionContext",
    "FunctionTool",
    "Message",
    "ToolCall",
    "ToolResult",
    "format_tool_definition",
    "function_to_input_schema",
    "function_to_tool_definition",
    "load_mcp_tools",
    "mcp_connection",
    "mcp_tools_to_openai_format",
    "tool",
    "tool_execution",
]

_UNSET: Any = object()
_CONTEXT = "__context__"
_TEMPLATE = "May {name} be run with {arguments}?"


class Message(BaseModel):
    """A turn of the conversation."""

    role: str
    content: str


class ToolCall(BaseModel):
    """A call that the model asked for."""

    tool_call_id: str
    name: str
    arguments: dict[str, Any]


class ToolResult(BaseModel):
    """The answer to a ToolCall."""

    tool_call_id: str
    name: str
    status: Literal["success", "error"]
    content: list[Any]


class Event(BaseModel):
    """What one author added to a run."""

    id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    execution_id: str
    timestamp: float = Field(default_factory=time.time)
    author: str
    content: list[Message | ToolCall | ToolResult] = []


@dataclass
class ExecutionContext:
    """What the tools of one run share. The model never sees it.

    Attributes:
        confirm: Decides on calls that need confirmation, as the `confirm` of `Toolset.call` does.
    """

    execution_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    events: list[Any] = field(default_factory=list)
    current_step: int = 0
    state: dict[str, Any] = field(default_factory=dict)
    final_result: Any = None
    session: Any = None
    session_manager: Any = None
    memory_manager: Any = None
    code_env: Any = None
    transfer_to: str | None = None
    transfer_tools: dict[str, Any] = field(default_factory=dict)
    confirm: Callable[[Any], Any] | None = field(default=None, kw_only=True)

    def add_event(self, event: Any) -> None:
        self.events.append(event)

    def increment_step(self) -> None:
        self.current_step += 1


class BaseTool(ABC):
    """A tool that is a class: override `execute`, and call the instance.

    The name defaults to the class's, and the description to the class's own docstring.
    """

    name: str
    description: str
    requires_confirmation = False
    confirmation_message_template = _TEMPLATE
    _tool_definition: Json | None = None

    def __init__(
        self,
        name: str | None = None,
        description: str | None = None,
        tool_definition: Json | None = None,
        requires_confirmation: bool = False,
        confirmation_message_template: str | None = None,
    ) -> None:
        # A subclass may have given any of these as a class attribute, as the generator allows.
        if name or not hasattr(type(self), "name"):
            self.name = name or type(self).__name__
        if description or not hasattr(type(self), "description"):
            self.description = description or docstrings.parse(type(self).__doc__).prose
        if tool_definition is not None:
            self._tool_definition = tool_definition
        if requires_confirmation:
            self.requires_confirmation = True
        if confirmation_message_template:
            self.confirmation_message_template = confirmation_message_template

    @property
    def tool_definition(self) -> Json | None:
        """The definition to show a model, if the tool was given one."""
        return self._tool_definition

    @abstractmethod
    async def execute(self, context: ExecutionContext, *args: Any, **kwargs: Any) -> Any:
        """Does the tool's work. `*args` only lets a type checker accept named parameters."""

    async def __call__(self, context: Any = _UNSET, /, **kwargs: Any) -> Any:
        """Validates the arguments, has the call confirmed if need be, and then awaits `execute`."""
        return await self._run_validated(self.execute, None, _context(context, kwargs), kwargs)

    def get_confirmation_message(self, arguments: Mapping[str, Any]) -> str:
        """The question to put to a person about one call."""
        return self.confirmation_message_template.format(name=self.name, arguments=arguments)

    async def process_llm_request(self, context: ExecutionContext, request: Any) -> None:  # noqa: B027
        """A hook in which a subclass may change a request before it goes to the model."""

    @cached_property
    def _handles(self) -> Handles:
        return Handles()

    async def _run_validated(
        self, function: AnyFunction, hidden: list[str] | None, context: Any, arguments: Json
    ) -> Any:
        handle, confirm = self._handle(function, hidden), getattr(context, "confirm", None)
        tools = handle.tools.bind(context, **dict.fromkeys(hidden or [_CONTEXT], context))
        try:
            return await tools.acall(handle.name, arguments, confirm=confirm)
        except BaseToolError as error:
            problem = unwrap(error)
        raise problem

    def _handle(self, function: AnyFunction, hidden: list[str] | None) -> Handle:
        """Build the handle. `hidden` names the context's parameters; None means the first one."""
        name = getattr(self, "name", type(self).__name__)
        # A flag that is off must not lift the function's own `@tool(requires_confirmation=...)`.
        options = {"requires_confirmation": True} if self.requires_confirmation else {}

        def read_function() -> Handle:
            definition = self.tool_definition or {}
            given = definition.get("function", definition).get("parameters") or {}
            schema = given if given.get("properties") else None
            target = _context_first(function) if hidden is None else function
            names = hidden or [_CONTEXT]
            return read(target, name, options, hidden=names, schema=schema, inline=True)

        return self._handles.get_or_read(function, (name, *options), read_function)


class FunctionTool(BaseTool):
    """A function, or one tool of a Toolset, as a BaseTool.

    The context goes to each parameter that is hinted as an ExecutionContext, and to one called
    `context` that has no other type.
    """

    def __init__(
        self,
        func: AnyFunction | Toolset,
        name: str | None = None,
        description: str | None = None,
        tool_definition: Json | None = None,
        sandbox_executable: bool = False,
        requires_confirmation: bool = False,
        confirmation_message_template: str = "",
    ) -> None:
        self.func: AnyFunction = handles.function_in(func, name)
        self.sandbox_executable = sandbox_executable
        self._context_names = _context_names(self.func)
        handles.refuse_changes(self.func, requires_confirmation=requires_confirmation)
        if sandbox_executable and self._context_names:
            raise ValueError("a sandbox tool must be a function that does not take the context")
        marked, name = handles.options_of(self.func), name or handles.name_of(self.func)
        asks = requires_confirmation or marked.get("requires_confirmation", False)
        super().__init__(name, None, tool_definition, asks, confirmation_message_template)
        self.description = description or marked.get("description") or prose_of(self.func)
        if tool_definition is None:
            schema = self._handle(self.func, self._context_names).schema()
            self._tool_definition = format_tool_definition(self.name, self.description, schema)

    async def execute(self, context: Any = _UNSET, /, **kwargs: Any) -> Any:
        """The function's value or exception. Bad arguments raise ToolValidationError."""
        context = _context(context, kwargs)
        return await self._run_validated(self.func, self._context_names, context, kwargs)

    async def __call__(self, context: Any = _UNSET, /, **kwargs: Any) -> Any:
        return await self.execute(_context(context, kwargs), **kwargs)

    def get_source_code(self) -> str:
        """The function without its decorators, to be run in a sandbox."""
        if not self.sandbox_executable:
            raise ValueError(f"{self.name} is not marked sandbox_executable")
        source = textwrap.dedent(inspect.getsource(self.func))
        start = ast.parse(source).body[0].lineno
        return "".join(source.splitlines(keepends=True)[start - 1 :])


class _Options(TypedDict, total=False):
    name: str | None
    description: str | None
    sandbox_executable: bool
    requires_confirmation: bool
    confirmation_message: str | None


@overload
def tool(func: AnyFunction, **options: Unpack[_Options]) -> FunctionTool: ...
@overload
def tool(
    func: str | None = None, **options: Unpack[_Options]
) -> Callable[[AnyFunction], FunctionTool]: ...
def tool(func: Any = None, *, confirmation_message: str | None = None, **options: Any) -> Any:
    """Replaces a function with a FunctionTool. It may be bare, or called with these keywords."""
    if isinstance(func, str):
        func, options["name"] = None, func
    options["confirmation_message_template"] = confirmation_message or ""
    return partial(FunctionTool, **options) if func is None else FunctionTool(func, **options)


def function_to_input_schema(func: AnyFunction) -> Json:
    """The JSON Schema of a function's arguments, less the context."""
    return _read(func).schema()


def function_to_tool_definition(func: AnyFunction) -> Json:
    """A function's definition in OpenAI's format."""
    handle = _read(func)
    return format_tool_definition(handle.name, handle.description, handle.schema())


def tool_execution(tool_box: Mapping[str, AnyFunction], tool_call: object) -> str:
    """Runs one of OpenAI's tool calls, a dict or an object. Its value or error is text."""
    call = fields(fields(tool_call).get("function", tool_call))
    name = str(call.get("name"))
    if name not in tool_box:
        return f"Error: Unknown tool '{name}'"
    try:
        handle = _read(tool_box[name])
        return str(handle.tools.call(handle.name, call.get("arguments")))
    except BaseToolError as error:
        return f"Error executing {name}: {unwrap(error)}"


async def load_mcp_tools(connection: Mapping[str, Any] | Server) -> list[FunctionTool]:
    """The tools of the server that `command`, `args` and `env` start, or of any other `Server`.

    They share one connection, which closes when the last of them is gone. A call gives the
    result's text, or raises ToolExecutionError if the server marks it as an error.
    """
    if not isinstance(connection, Server):
        connection = Server(**{key: each for key, each in connection.items() if each is not None})
    server = client.connect(connection)
    await background.arun(server.refresh())
    if server.failure:
        raise server.failure
    return [_function_tool(route) for route in client.offered(server)]


@asynccontextmanager
async def mcp_connection(connection: Mapping[str, Any]) -> AsyncIterator["ClientSession"]:
    """The SDK's own session with the server that `command`, `args` and `env` start."""
    require_sdk()
    import mcp

    from ..mcp.transports import open_program

    command = mcp.StdioServerParameters(**connection)
    async with open_program(command) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()
        yield session


def mcp_tools_to_openai_format(listing: Any) -> list[Json]:
    """A definition for each of the SDK's tools, given as a listing or as a list."""
    tools = getattr(listing, "tools", listing)
    return [format_tool_definition(t.name, t.description or "", t.input_schema) for t in tools]


def _function_tool(route: client.Route) -> FunctionTool:
    name, description = route.listed.name, route.listed.description or ""

    async def invoke(arguments: Json) -> str:
        result, text = await route.send(arguments)
        if result.is_error:
            raise ToolExecutionError(text or f"{name} failed")
        return text

    tool = Tool(route.tool.name, route.tool.validate, invoke, is_async=True)
    handle = Handle(Toolset(MemoryTable([(route.record, tool)])), tool.name)
    definition = format_tool_definition(name, description, handle.schema())
    return FunctionTool(handle, name, description, definition)


def _read(function: AnyFunction) -> Handle:
    return read(function, hidden=_context_names(function))


def _context_names(function: AnyFunction) -> list[str]:
    if isinstance(function, Handle):
        return ["context"]
    parameters = signature_of(function).parameters.values()
    return [each.name for each in parameters if _takes_context(function, each)]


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


def _context_first(execute: AnyFunction) -> AnyFunction:
    """`execute`, with its first argument taken from a keyword that no tool has."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return execute(kwargs.pop(_CONTEXT), *args, **kwargs)

    rest = signature_of(partial(execute, None)).parameters.values()
    context = inspect.Parameter(_CONTEXT, inspect.Parameter.KEYWORD_ONLY)
    parameters = sorted([*rest, context], key=lambda each: each.kind)
    wrapper = handles.wrapper_of(execute, call)
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    return wrapper


def _context(given: Any, kwargs: Json) -> Any:
    """The context, which is positional so that a tool may have an argument called `context`."""
    if given is not _UNSET:
        return given
    if "context" not in kwargs:
        raise TypeError("a tool is called with the context first")
    return kwargs.pop("context")
