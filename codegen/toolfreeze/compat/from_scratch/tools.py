"""The abstract BaseTool, and FunctionTool with its decorator."""

import ast
import inspect
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Any, TypedDict, Unpack, overload

from ...runtime.errors import BaseToolError
from ...runtime.failures import unwrap
from ...runtime.toolset import Toolset
from ...runtime.type_hints import signature_of
from ...schema import docstrings
from .. import handles
from ..handles import AnyFunction, Handle, Handles, Json, format_tool_definition
from ..reading import prose_of, read
from .context import ExecutionContext
from .helpers import context_names

_UNSET: Any = object()
_CONTEXT = "__context__"
_TEMPLATE = "May {name} be run with {arguments}?"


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
        context = _context(context, kwargs)
        return await _run(self._handle(self.execute, None), context, [_CONTEXT], kwargs)

    def get_confirmation_message(self, arguments: Mapping[str, Any]) -> str:
        """The question to put to a person about one call."""
        return self.confirmation_message_template.format(name=self.name, arguments=arguments)

    async def process_llm_request(self, context: ExecutionContext, request: Any) -> None:  # noqa: B027
        """A hook in which a subclass may change a request before it goes to the model."""

    @cached_property
    def _handles(self) -> Handles:
        return Handles()

    def _handle(self, function: AnyFunction, hidden: Collection[str] | None) -> Handle:
        """Build the handle. `hidden` names the context's parameters; None means the first one."""
        name = getattr(self, "name", type(self).__name__)
        needs_approval = bool(self.requires_confirmation)

        def read_function() -> Handle:
            definition = self.tool_definition or {}
            schema = definition.get("function", definition).get("parameters") or {}
            return read(
                _context_first(function) if hidden is None else function,
                name,
                {"requires_confirmation": needs_approval},
                hidden=[_CONTEXT] if hidden is None else hidden,
                schema=schema if schema.get("properties") else None,
                inline=True,
            )

        return self._handles.get_or_read(function, (name, needs_approval), read_function)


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
        self._context_names = context_names(self.func)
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
        """The function's value. Its exceptions propagate, and bad arguments raise
        ToolValidationError.
        """
        context = _context(context, kwargs)
        handle = self._handle(self.func, self._context_names)
        return await _run(handle, context, self._context_names, kwargs)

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


def _context_first(execute: AnyFunction) -> AnyFunction:
    """`execute`, with its first argument taken from a keyword that no tool has."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return execute(kwargs.pop(_CONTEXT), *args, **kwargs)

    rest = list(signature_of(execute).parameters.values())
    if rest and rest[0].kind not in (rest[0].VAR_POSITIONAL, rest[0].VAR_KEYWORD):
        del rest[0]
    context = inspect.Parameter(_CONTEXT, inspect.Parameter.KEYWORD_ONLY)
    wrapper = handles.wrapper_of(execute, call)
    vars(wrapper)["__signature__"] = inspect.Signature(
        sorted([*rest, context], key=lambda each: each.kind)
    )
    return wrapper


def _context(given: Any, kwargs: Json) -> Any:
    """The context, which is positional so that a tool may have an argument called `context`."""
    if given is not _UNSET:
        return given
    if "context" not in kwargs:
        raise TypeError("a tool is called with the context first")
    return kwargs.pop("context")


async def _run(handle: Handle, context: Any, names: Collection[str], arguments: Json) -> Any:
    tools = handle.tools.bind(context, **dict.fromkeys(names, context))
    try:
        return await tools.acall(handle.name, arguments, confirm=getattr(context, "confirm", None))
    except BaseToolError as error:
        problem = unwrap(error)
    raise problem
