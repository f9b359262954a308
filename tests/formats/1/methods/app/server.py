from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Server:
    def tool(self, name: str | None = None) -> Callable[[F], F]:
        return lambda function: function

    def reader(self, title: str) -> Callable[[F], F]:
        return lambda function: function

    def add_tool(self, function: Callable[..., Any]) -> None:
        pass
