import functools
import inspect
from collections.abc import Callable
from typing import Any

from pydantic_core import core_schema


class Database:
    def __init__(self, name: str) -> None:
        self.name = name


class Isbn(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())


def with_clock(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return function("noon", *args, **kwargs)

    signature = inspect.signature(function)
    kept = list(signature.parameters.values())[1:]
    setattr(wrapper, "__signature__", signature.replace(parameters=kept))
    return wrapper
