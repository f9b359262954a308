"""A handle on one tool of a Toolset, frozen or read live. All four interfaces use it.

They run a function whose hints are missing or mean nothing to pydantic, and pass any name to one
that takes `**kwargs`. Where the generator would refuse, `read` goes on and notes what it ignored.
"""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import is_dataclass, replace
from enum import Enum
from typing import Any, TypeVar

from pydantic import BaseModel

from ..live.specs import described, spec_of
from ..model.spec import Parameter, ToolSpec
from ..runtime.errors import FunctionSchemaError, ToolValidationError
from ..runtime.marker import MARK
from ..runtime.subschemas import alternatives, listed_types
from ..runtime.support import fields_of
from ..runtime.table import MemoryTable, Tool
from ..runtime.toolset import Toolset, is_toolset
from ..runtime.type_hints import parts, signature_of
from ..runtime.validation.arguments import Validator
from ..runtime.validation.decoding import decode
from ..schema import docstrings, handwritten
from ..schema.describe import Description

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


def read(
    function: AnyFunction,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    hidden: Collection[str] = (),
    model: Any = None,
    schema: Mapping[str, Any] | None = None,
    documented: Mapping[str, str] | None = None,
    untyped: Any = Any,
    inline: bool = False,
) -> Handle:
    """Inspect a function and build its Handle, unless it is one. Raises FunctionSchemaError.

    Args:
        options: Those of `@tool`.
        hidden: Parameters to hide, besides those that their hints hide.
        model: An argument model, in place of the signature.
        schema: A hand-written input schema. It is enforced as far as it fits the signature.
        documented: Descriptions of parameters, over the docstring's.
        untyped: The hint of a parameter that has no usable one.
        inline: Whether a sync function runs on an async caller's own thread.
    """
    if isinstance(function, Handle):
        return function
    name = name or name_of(function)
    unusable: dict[str, Exception | None] = {}

    def stand_in(parameter: str, problem: Exception | None) -> Any:
        unusable[parameter] = problem
        return untyped

    def usable(parameter: Parameter) -> Parameter:
        try:
            described(replace(spec, parameters=(parameter,)))
        except FunctionSchemaError as problem:
            return replace(parameter, annotation=stand_in(parameter.name, problem))
        return parameter

    spec = spec_of(function, {**(options or {}), "name": name}, {"self", *hidden}, model, stand_in)
    spec = replace(spec, documented={**spec.documented, **(documented or {})})
    # Only a worker thread can be timed out.
    if inline and "timeout" not in spec.options:
        spec = replace(spec, is_async=True)
    kinds = {each.kind for each in signature_of(function).parameters.values()}
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds and model is None
    if schema is not None and model is None:
        with suppress(ValueError):
            by_name = {each.name: each for each in spec.parameters}
            spec = replace(spec, parameters=handwritten.fit(schema, by_name, takes_any))
    try:
        description = described(spec)
    except FunctionSchemaError:
        if model is not None:
            raise
        spec = replace(spec, parameters=tuple(map(usable, spec.parameters)))
        description = described(spec)
    tool = _tool_of(function, spec, description, takes_any)
    handle = Handle(Toolset(MemoryTable([(description.record, tool)])), name)
    handle.unusable, handle.omissible = unusable, description.omissible
    return handle


def _tool_of(
    function: AnyFunction, spec: ToolSpec, description: Description, takes_any: bool
) -> Tool:
    """Build a tool with the validator of a frozen one. `takes_any` lets unknown names through."""
    schema = description.record["input_schema"]
    core_schema, is_model, flat = description.core_schema, bool(spec.model), description.flattened
    validator = Validator(spec.name, core_schema, lambda: schema, is_model=is_model, flattened=flat)
    mutable = {p.name: p.default for p in spec.parameters if type(p.default) in (list, dict, set)}
    parameters = signature_of(function).parameters.values()
    positional = [each for each in parameters if each.kind is each.POSITIONAL_ONLY]
    # A hidden name still goes to the validator, which refuses it.
    known = {*schema["properties"], *(p.name for p in spec.parameters)}
    known.update(each.name for each in spec.hidden)

    def validate_known(arguments: object) -> Any:
        data = decode(spec.name, arguments)
        others = {name: data.pop(name) for name in list(data) if name not in known}
        return validator.validate(data) | others

    def invoke(arguments: Any, /, **hidden: Any) -> Any:
        values = fields_of(arguments) if spec.model else arguments
        fresh = {name: deepcopy(value) for name, value in mutable.items() if name not in values}
        keywords = dict.fromkeys(description.omissible) | fresh | values | hidden
        return function(*[keywords.pop(each.name, each.default) for each in positional], **keywords)

    return Tool(
        spec.name,
        validate_known if takes_any else validator.validate,
        invoke,
        is_async=spec.is_async,
        options=description.record["options"],
        hidden=spec.hidden,
        output=function,
    )


def functions_in(given: Toolset | Iterable[_T | Toolset]) -> list[_T | Handle]:
    """List the functions, with handles in place of each Toolset. No tool module is imported."""
    items: Iterable[Any] = [given] if is_toolset(given) else given
    return [each for item in items for each in (handles_in(item) if is_toolset(item) else [item])]


def handles_in(tools: Toolset) -> list[Handle]:
    # Joining lets our error classes catch a standalone package's.
    ours = tools if isinstance(tools, Toolset) else NO_TOOLS + tools
    return [Handle(ours, name) for name in ours]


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


def prose_of(function: Any) -> str:
    """Return a docstring without its parameter, return, raise and example sections."""
    if isinstance(function, Handle):
        return function.description
    if isinstance(function, functools.partial) and "__doc__" not in vars(function):
        return prose_of(function.func)
    return docstrings.parse(function.__doc__).prose


def class_hints(function: AnyFunction) -> dict[str, Any]:
    """Return the hints that contain a model, a dataclass or an enum, by parameter."""
    spec = spec_of(function, stand_in=lambda name, problem: Any)
    return {each.name: each.annotation for each in spec.parameters if _has_class(each.annotation)}


def _has_class(hint: Any) -> bool:
    classes = (each for each in parts(hint) if isinstance(each, type))
    return any(issubclass(each, BaseModel | Enum) or is_dataclass(each) for each in classes)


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
