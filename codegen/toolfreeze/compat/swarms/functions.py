"""swarms' small helpers for functions: documenting them, finding them, and loading their models."""

import inspect
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel

from ...runtime.validation.adapter import adapter_for
from ..handles import Function, name_of, wrapper_of
from ..reading import class_hints
from .definitions import is_model

_T = TypeVar("_T")


def scrape_tool_func_docs(fn: Any) -> str:
    """A function's name, docstring and parameters as text. `Type` holds the default."""
    function = getattr(fn, "func", fn)
    lines = [
        f"Name: {each.name}, Type: {None if each.default is each.empty else each.default}, "
        f"Annotation: {None if each.annotation is each.empty else each.annotation}"
        for each in inspect.signature(function).parameters.values()
    ]
    heading = f"Function: {name_of(function)}\nDocstring: {inspect.getdoc(function)}\nParameters:\n"
    return heading + "\n".join(lines)


def tool_find_by_name(tool_name: str, tools: Iterable[_T]) -> _T | None:
    """The first object with that `name`, which a plain function does not have."""
    return next((each for each in tools if getattr(each, "name", None) == tool_name), None)


def get_load_param_if_needed_function(t: Any) -> Callable[..., BaseModel] | None:
    """Return a loader for a model class, bare or in `Annotated`."""
    model = t.__origin__ if typing.get_origin(t) is Annotated else t
    if not is_model(model):
        return None

    def load(v: Mapping[str, Any], t: Any = model) -> BaseModel:
        loaded: BaseModel = adapter_for(t).validate_python(v)
        return loaded

    return load


def load_basemodels_if_needed(func: Function) -> Function:
    """A wrapper that converts each argument whose hint holds a model, a dataclass or an enum."""
    adapters = {name: adapter_for(hint) for name, hint in class_hints(func).items()}
    signature = inspect.signature(func)

    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name in adapters and value is not signature.parameters[name].default:
                bound.arguments[name] = adapters[name].validate_python(value)
        return func(*bound.args, **bound.kwargs)

    return wrapper_of(func, call)
