"""A handle on one tool of a Toolset, frozen or read live. Every adapter uses it."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from typing import Any, TypeVar

from ..runtime.errors import ToolValidationError
from ..runtime.marker import MARK
from ..runtime.subschemas import alternatives, listed_types
from ..runtime.table import MemoryTable
from ..runtime.toolset import Toolset, is_toolset

Json = dict[str, Any]
AnyFunction = Callable[..., Any]
_T = TypeVar("_T")
NO_TOOLS = Toolset(MemoryTable(()))


class Handle:
    """The tool `name` of `tools`. It is callable, so it can be put in a list of functions.

    Attributes:
        unusable: By parameter, why its hint was ignored: None if it has none.
        omissible: The parameters that have no default, and are None when left out.
    """

    def __init__(self, tools: Toolset, name: str) -> None:
        self.tools = tools
        self.name = self.__name__ = name
        self.record = tools.record(name)
        self.description = self.__doc__ = str(self.record["description"])
        self.unusable: Mapping[str, Exception | None] = {}
        self.omissible: Iterable[str] = ()

    def __repr__(self) -> str:
        return f"<tool {self.name}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        placed = dict(zip(self.properties, args, strict=False))
        if len(placed) < len(args) or placed.keys() & kwargs.keys():
            raise ToolValidationError(f"too many positional arguments for {self.name}")
        return self.tools.call(self.name, placed | kwargs)

    @property
    def properties(self) -> Mapping[str, Any]:
        """The schema of each parameter that a model fills."""
        return dict(self.record["input_schema"].get("properties", {}))

    def schema(self) -> Json:
        """A copy of the input schema."""
        return dict(deepcopy(self.record["input_schema"]))


class Handles(dict[object, Handle]):
    """A cache of handles, so that each function is read once."""

    def get_or_read(
        self, function: AnyFunction, variant: object, read: Callable[[], Handle]
    ) -> Handle:
        """Return the cached handle, or call `read`. `variant` is the rest of the cache key."""
        if isinstance(function, Handle):
            return function
        # A bound method is new at each access. Any other callable may be unhashable, and its
        # handle keeps it alive.
        key = function if inspect.ismethod(function) else id(function), variant
        if key not in self:
            self[key] = read()
        return self[key]

    def __reduce__(self) -> tuple[Any, ...]:
        # Handles hold closures, so a copy or a pickle of the owner reads its functions afresh.
        return Handles, ()


def handles_in(tools: Toolset) -> list[Handle]:
    """A handle on each of the tools. No tool module is imported."""
    # Joining lets our error classes catch a standalone package's.
    ours = tools if isinstance(tools, Toolset) else NO_TOOLS + tools
    return [Handle(ours, name) for name in ours]


def functions_in(given: Toolset | Iterable[_T | Toolset]) -> list[_T | Handle]:
    """List the functions, replacing each Toolset with handles on its tools."""
    items: Iterable[Any] = [given] if is_toolset(given) else given
    return [each for item in items for each in (handles_in(item) if is_toolset(item) else [item])]


def function_in(given: Any, name: str | None) -> Any:
    """Return `given` or, from a Toolset, its tool `name` (optional if it has only one)."""
    if not is_toolset(given):
        return given
    if name is None and len(given) != 1:
        raise ValueError(f"the Toolset has {len(given)} tools: choose one with name=")
    return handles_in(given.select(name) if name else given)[0]


def name_of(function: Any, default: str | None = None) -> str:
    """The name that `@tool` gave a function, or else its own."""
    name = getattr(function, MARK, {}).get("name") or getattr(function, "__name__", None)
    if name is None and isinstance(function, functools.partial):
        return name_of(function.func, default)
    return str(name or default or type(function).__name__)


def options_of(function: object) -> Json:
    """Copy the options that `@tool` gave a function, or that a tool was frozen with."""
    if isinstance(function, Handle):
        options = function.record.get("options", {})
        return {"description": function.description, "cacheable": "cache_ttl" in options, **options}
    return dict(getattr(function, MARK, {}))


def refuse_changes(function: object, **wanted: object) -> None:
    """Raise ValueError if an option is wanted that a frozen tool lacks."""
    added = [key for key, each in wanted.items() if each and not options_of(function).get(key)]
    if added and isinstance(function, Handle):
        raise ValueError(
            f"{function.name} is frozen: give {' and '.join(added)} in its source, "
            "and generate again"
        )


def format_tool_definition(name: str, description: str, parameters: Json) -> Json:
    """A definition in OpenAI's format. An empty description is kept, since callers index it."""
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def wrapper_of(function: AnyFunction, call: Callable[..., Any] | None = None) -> AnyFunction:
    """Build a function that looks like `function` and runs `call`, by default `function`."""
    target = call or function

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
        return await target(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(function)
    return functools.wraps(function)(async_wrapper if is_async else wrapper)


def types_of(schema: Any, root: Json) -> list[str]:
    """The JSON types that `schema` takes, through unions and references. By default, `any`."""
    found: list[str] = []
    for each in alternatives(schema, root):
        parts = [each, *(one for part in each.get("allOf", ()) for one in alternatives(part, root))]
        found += next(filter(None, map(listed_types, parts)), ["any"])
    return list(dict.fromkeys(found)) or ["any"]
