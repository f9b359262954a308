"""Helpers for generated dispatch modules. Each name here is part of the output format."""

from collections.abc import Callable, Mapping
from types import FunctionType, MethodType
from typing import Any, ParamSpec, Protocol, TypeVar, overload

from .errors import ToolExecutionError

_P = ParamSpec("_P")
_R = TypeVar("_R")
# Where frameworks' tool objects keep their function. Strands binds `_tool_func` to its instance.
_HOLDERS = ("_tool_func", "func", "coroutine", "fn", "function")
# A plain wrapper has `__wrapped__` too, but must not be skipped. It can be called.
_LAST_RESORTS = ("__wrapped__", "handler", "entrypoint")
# Empty. In a call, it tells a type checker that a decorator supplies the missing arguments.
SUPPLIED: dict[str, Any] = {}


class _ToolObject(Protocol):
    """A callable tool object whose signature differs from its function's."""

    @property
    def func(self) -> Callable[..., Any]: ...


@overload
def function_of(marked: _ToolObject) -> Callable[..., Any]: ...
@overload
def function_of(marked: Callable[_P, _R]) -> Callable[_P, _R]: ...
@overload
def function_of(marked: object) -> Callable[..., Any]: ...
def function_of(marked: Any) -> Any:
    """The function that a marker was given, with the user's other decorators still on it."""
    if type(marked) is FunctionType or type(marked) is MethodType:
        return marked
    if "Tool" in type(marked).__name__ or not callable(marked):
        for name in _HOLDERS if callable(marked) else _HOLDERS + _LAST_RESORTS:
            if callable(held := getattr(marked, name, None)):
                return function_of(held)
    if callable(marked):
        return marked
    raise ToolExecutionError(f"no function was found in the {type(marked).__name__} of a tool")


def method_of(instance: object, name: str) -> Callable[..., Any]:
    """A marked method, bound to `instance` even if its marker would not bind it."""
    function: Any = function_of(getattr(instance, name))
    bound: Callable[..., Any] = (
        function if hasattr(function, "__self__") else MethodType(function, instance)
    )
    return bound


def default_of(function: Callable[..., Any], name: str) -> Any:
    """The default of a parameter, for one that could not be read from source."""
    import inspect

    from .type_hints import signature_of

    return signature_of(inspect.unwrap(function)).parameters[name].default


def without(arguments: Mapping[str, object], *names: str) -> dict[str, Any]:
    """The arguments that are left to pass by keyword."""
    return {name: value for name, value in arguments.items() if name not in names}


def fields_of(model: Any) -> dict[str, Any]:
    """An argument model's fields, as keywords."""
    return {name: getattr(model, name) for name in type(model).model_fields}


def dumped(arguments: Mapping[str, object]) -> dict[str, Any]:
    """The arguments with each model and dataclass as a dict, as some frameworks pass them."""
    from pydantic_core import SchemaSerializer

    plain: dict[str, Any] = SchemaSerializer({"type": "any"}).to_python(dict(arguments))
    return plain


class Advertised:
    """Validates as the class at `module:path` if pydantic can, and else as `advertised`."""

    def __init__(self, name: str, advertised: object) -> None:
        self._name = name
        self._advertised = advertised

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pkgutil import resolve_name

        from pydantic import PydanticSchemaGenerationError

        try:
            return handler.generate_schema(resolve_name(self._name))
        except (ImportError, PydanticSchemaGenerationError):
            return handler.generate_schema(self._advertised)
