"""A drop-in replacement for the BESSER Agentic Framework's tools and its agent's registry."""

import inspect
import itertools
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar, overload

from .. import builtin
from ..builtin import Task, TaskError, TaskList, WorkspaceError
from ..runtime.errors import ToolValidationError
from ..runtime.failures import describe
from ..runtime.toolset import Toolset, is_toolset, registry_of
from . import handles
from .handles import AnyFunction, Json, handles_in, name_of, types_of

__all__ = [
    "Agent",
    "Task",
    "TaskList",
    "Tool",
    "ToolError",
    "Workspace",
    "WorkspaceError",
    "build_task_tools",
]

_F = TypeVar("_F", bound=AnyFunction)
_W = TypeVar("_W", bound=builtin.Workspace)
_module_numbers = itertools.count()


class ToolError(ToolValidationError):
    """A tool's arguments were refused, or a tool could not be loaded."""


class Tool:
    """A function, or one tool of a Toolset, whose results and failures are text for a model.

    Attributes:
        schema: The JSON Schema of its arguments.
    """

    def __init__(
        self, fn: AnyFunction | Toolset, name: str | None = None, description: str | None = None
    ) -> None:
        function = handles.function_in(fn, name)
        if not callable(function):
            raise TypeError(f"a Tool needs a callable, not {type(function).__name__}")
        self.fn: AnyFunction = function
        self.name = name or name_of(function, "tool")
        self._handle = handles.read(function, self.name, untyped=str)
        said = self._handle.description
        is_docstring = said == handles.prose_of(function)
        self.description = description or (_first_line(said) if is_docstring else said) or self.name
        self.schema = _shaped(self._handle.schema())

    def __repr__(self) -> str:
        return f"Tool(name={self.name!r})"

    @property
    def openai_schema(self) -> Json:
        """The definition in OpenAI's format."""
        return handles.format_tool_definition(self.name, self.description, self.schema)

    def validate_args(self, args: Mapping[str, Any] | None) -> Json:
        """The arguments as the function would be given them. Raises ToolError."""
        with self._checked(args) as given:
            tool = registry_of(self._handle.tools).load(self._handle.name)
            validated = dict(tool.validate(given))
        _refuse_non_finite(validated, given)
        return validated

    def call(self, args: Mapping[str, Any] | None = None) -> str:
        """The tool's value as text, or `ERROR: <type>: <message>`. Async tools are awaited."""
        tools = self._handle.tools
        try:
            with self._checked(args) as given:
                tools = tools.with_hooks(before=lambda c: _refuse_non_finite(c.arguments, given))
                return _text(tools.call(self._handle.name, given))
        except Exception as error:
            return f"ERROR: {error if isinstance(error, TaskError) else describe(error)}"

    @contextmanager
    def _checked(self, args: object) -> Iterator[Json]:
        """Give the arguments for the runtime, and put its refusal of them in BAF's words."""
        args = {} if args is None else args
        if not isinstance(args, Mapping):
            kind = type(args).__name__
            raise ToolError(f"Tool '{self.name}' expects a dict of arguments, got {kind}")
        # The runtime would hand these to a function that takes `**kwargs`.
        if unknown := [name for name in args if name not in self._handle.properties]:
            names = sorted(unknown, key=str)
            raise ToolError(f"Tool '{self.name}' received unknown argument(s): {names}")
        # BAF reads a boolean with spaces around it, and pydantic does not.
        given = {
            name: value.strip() if isinstance(value, str) and self._is_boolean(name) else value
            for name, value in args.items()
        }
        try:
            yield given
        except ToolValidationError as error:
            raise error if isinstance(error, ToolError) else self._reworded(error, given) from None

    def _is_boolean(self, name: str) -> bool:
        types = types_of(self._handle.properties[name], self._handle.record["input_schema"])
        return set(types) - {"null"} == {"boolean"}

    def _reworded(self, error: Exception, given: Mapping[str, Any]) -> ToolError:
        """Convert a validation error to BAF's message, which names only the first problem."""
        required = self._handle.record["input_schema"].get("required", ())
        if missing := [name for name in required if name not in given]:
            return ToolError(f"Tool '{self.name}' missing required argument(s): {missing}")
        place, kind = vars(error).get("first_problem", ((), ""))
        if not place or place[0] not in given:
            return ToolError(str(error))
        name = place[0]
        expected = " or ".join(types_of(self.schema["properties"][name], self.schema))
        message = f"Invalid argument '{name}': expected {expected}, got {given[name]!r}"
        if len(place) == 1 and kind.endswith(("_type", "_parsing", "_from_float")):
            return ToolError(message)
        # The JSON type alone would not tell the model what to change.
        return ToolError(f"{message} ({str(error).partition(': ')[2]})")


class Workspace(builtin.Workspace):
    """A named root folder with BAF's defaults: writable, and with its dot files shown."""

    _is_lossy = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str = "workspace",
        description: str | None = None,
        writable: bool = True,
        max_read_bytes: int = 200_000,
    ) -> None:
        super().__init__(path, name, description, writable=writable, max_read_bytes=max_read_bytes)
        self.path, self.dot_files = os.fspath(path), True

    def top_level_listing(self) -> str:
        """What is directly under the root, for a system prompt."""
        return self.list_directory()

    def _locate(self, relative_path: str, follow: bool = True) -> Path:
        try:
            return super()._locate(relative_path, follow)
        except WorkspaceError:
            raise WorkspaceError("Path escapes workspace") from None


class _Workspaces(builtin.Workspaces):
    """An agent's workspaces. Those added later are seen by the tools made earlier."""

    def get(self, name: str | None = None) -> builtin.Workspace:
        try:
            return super().get(name)
        except WorkspaceError as error:
            raise ValueError(str(error)) from None


class Agent:
    """A registry of tools. It has no states, no model and no loop."""

    def __init__(self, name: str = "agent") -> None:
        self.name = name
        self._tools: dict[str, Tool] = {}
        self._workspaces = _Workspaces()
        # The workspace tools that no tool of the user's has displaced.
        self._builtin: set[str] = set()

    @property
    def tools(self) -> dict[str, Tool]:
        """The registered tools by name, in the order of registration."""
        return dict(self._tools)

    @property
    def workspaces(self) -> dict[str, builtin.Workspace]:
        """The workspaces by name."""
        return dict(self._workspaces._by_name)

    def new_tool(
        self, fn: AnyFunction | Toolset, name: str | None = None, description: str | None = None
    ) -> Tool:
        """Makes a Tool and registers it."""
        return self.add_tool(Tool(fn, name, description))

    def add_tool(self, tool: Tool) -> Tool:
        """Replaces a Tool of the same name and function. For another, raises ValueError."""
        if not isinstance(tool, Tool):
            raise TypeError("add_tool takes a Tool: use new_tool, or load_tools for a Toolset")
        self._register([tool])
        return tool

    @overload
    def tool(self, fn: _F, *, name: str | None = None, description: str | None = None) -> _F: ...
    @overload
    def tool(
        self, fn: str | None = None, *, name: str | None = None, description: str | None = None
    ) -> Callable[[_F], _F]: ...
    def tool(
        self, fn: Any = None, *, name: str | None = None, description: str | None = None
    ) -> Any:
        """`new_tool` as a decorator, bare or called. It returns the same function."""
        if isinstance(fn, str):
            fn, name = None, fn

        def register(function: AnyFunction) -> AnyFunction:
            self.new_tool(function, name, description)
            return function

        return register if fn is None else register(fn)

    def load_tools(self, path: str | os.PathLike[str] | Toolset) -> list[Tool]:
        """Registers all the tools of a file, a folder or a Toolset, or else none of them.

        Files are imported, and one that fails raises ToolError. A Toolset imports nothing.
        """
        source: Any = path
        tools = [Tool(each) for each in handles_in(source)] if is_toolset(source) else _load(source)
        self._register(tools)
        return tools

    def new_workspace(
        self,
        path: str | os.PathLike[str],
        name: str = "workspace",
        description: str | None = None,
        writable: bool = True,
        max_read_bytes: int = 200_000,
    ) -> Workspace:
        """Makes a Workspace and adds it."""
        return self.add_workspace(Workspace(path, name, description, writable, max_read_bytes))

    def add_workspace(self, workspace: _W) -> _W:
        """Also registers the tools that read and, if it is writable, those that write."""
        if workspace.name in self._workspaces._by_name:
            raise ValueError(f"A workspace named '{workspace.name}' is already registered")
        self._workspaces._by_name[workspace.name] = workspace
        offered = {each.name: each for each in handles_in(self._workspaces.tools)}
        for name in ("list_directory", "read_file", "write_file", "create_file", "delete_file"):
            if name in offered and name not in self._tools:
                self._tools[name] = Tool(offered[name])
                self._builtin.add(name)
        return workspace

    def call_tool(
        self, name: str, args: Mapping[str, Any] | None = None, task_list: TaskList | None = None
    ) -> str:
        """`Tool.call` by name. With a `task_list`, its tools are looked among first."""
        planning = {} if task_list is None else {t.name: t for t in build_task_tools(task_list)}
        tool = planning.get(name) or self._tools.get(name)
        return tool.call(args) if tool else f"ERROR: tool '{name}' is not registered"

    def _register(self, tools: list[Tool]) -> None:
        added: dict[str, Tool] = {}
        for tool in tools:
            holder = added.get(tool.name) or self._tools.get(tool.name)
            if holder and holder.fn != tool.fn and tool.name not in self._builtin - added.keys():
                raise ValueError(f"A tool named '{tool.name}' is already registered")
            added[tool.name] = tool
        self._tools |= added
        self._builtin -= added.keys()


def build_task_tools(
    task_list: TaskList,
    session: object = None,
    stream_steps: bool = False,
    step_cell: object = None,
) -> list[Tool]:
    """The list's three tools. The other arguments are for BAF's user interface, and are unused."""
    return [Tool(each) for each in handles_in(task_list.tools)]


def _first_line(prose: str) -> str:
    """The first line, and the rest of its sentence if that was wrapped."""
    first, *rest = (line.strip() for line in prose.split("\n"))
    for line in rest:
        if first.endswith((".", "!", "?", ":")) or not line[:1].islower():
            break
        first += f" {line}"
    return first


def _shaped(schema: Json) -> Json:
    """Convert a schema to BAF's form: no defaults, `Optional[X]` as X, one-line descriptions."""
    required = schema.setdefault("required", [])
    schema.pop("additionalProperties", None)
    for name, each in schema["properties"].items():
        each.pop("default", None)
        if name not in required and {"type": "null"} in each.get("anyOf", ()):
            others = [member for member in each.pop("anyOf") if member != {"type": "null"}]
            each = (others[0] if len(others) == 1 else {"anyOf": others}) | each
        _plain(each)
        if "description" in each:
            each["description"] = " ".join(each["description"].split())
        schema["properties"][name] = each
    return schema


def _plain(schema: Json) -> None:
    """BAF shows a value of no particular type as a string, and such a dict as a bare object."""
    if schema.keys() <= {"description"}:
        schema["type"] = "string"
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
    if isinstance(schema.get("items"), dict):
        _plain(schema["items"])


def _refuse_non_finite(validated: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Pydantic reads "nan" and "inf" as floats, though neither is a JSON number."""
    for name in given:
        if not _is_finite(validated.get(name)):
            raise ToolError(f"Invalid argument '{name}': expected number, got {given[name]!r}")


def _is_finite(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if hasattr(value, "__pydantic_fields_set__"):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return not isinstance(value, list | tuple | set | frozenset) or all(map(_is_finite, value))


def _text(value: object) -> str:
    if value is None:
        return "OK"
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value)
    except (TypeError, ValueError):
        return str(value)


def _load(path: str | os.PathLike[str]) -> list[Tool]:
    """Import a file or a folder's files, and make a Tool of each public callable."""
    root = Path(path)
    if not root.exists():
        raise FileNotFoundError(f"load_tools: path does not exist: {os.fspath(path)}")
    files = sorted(filter(Path.is_file, root.glob("*.py"))) if root.is_dir() else [root]
    # All are compiled first, so that a syntax error is found before any file has run.
    compiled = {}
    for file in files:
        with _blaming(file):
            compiled[file] = compile(file.read_bytes(), file.absolute(), "exec", dont_inherit=True)
    return [each for file, code in compiled.items() for each in _public(_run(file, code))]


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as problem:
        raise ToolError(f"load_tools: {file} could not be loaded: {describe(problem)}") from problem


def _run(file: Path, code: CodeType) -> ModuleType:
    # Its own name could shadow a real module. Pydantic looks for annotations in sys.modules.
    module = ModuleType(f"_baf_tools_{next(_module_numbers)}_{file.stem}")
    module.__file__ = code.co_filename
    sys.modules[module.__name__] = module
    folder = os.path.dirname(code.co_filename)
    sys.path.append(folder)
    try:
        with _blaming(file):
            exec(code, vars(module))
    except ToolError:
        del sys.modules[module.__name__]
        raise
    finally:
        sys.path.remove(folder)
    return module


def _public(module: ModuleType) -> Iterator[Tool]:
    seen = set()
    for binding, each in sorted(vars(module).items()):
        is_function = callable(each) and not (inspect.isclass(each) or binding.startswith("_"))
        is_own = is_function and getattr(each, "__module__", None) == module.__name__
        if is_own and id(each) not in seen:
            seen.add(id(each))
            name = name_of(each, binding)
            # A lambda has no name of its own, and a wrapper or a closure may have another's.
            is_borrowed = "<" in getattr(each, "__qualname__", "") and name == each.__name__
            yield Tool(each, binding if is_borrowed else name)
