from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from toolfreeze import tool

from .server import Server


class Base:
    def reset(self) -> int:
        """Start again from nothing."""
        self.count = 0
        return self.count


class Counter(Base):
    def __init__(self, server: Server, count: int) -> None:
        self.count = count
        server.tool(name="counter_reset")(self.reset)

    @tool
    async def add(self, step: int = 1) -> int:
        """Count on."""
        self.count += step
        return self.count

    @staticmethod
    @tool
    def limit() -> int:
        """The highest count."""
        return 99

    @tool
    @classmethod
    def kind(cls) -> str:
        """What is counting."""
        return cls.__name__


def register(server: Server, greeting: str) -> Callable[..., Any]:
    class Tone(Enum):
        WARM = "warm"

    @server.reader("Greet someone")
    def greet(name: str, tone: Tone = Tone.WARM) -> str:
        """Greet someone."""
        assert isinstance(tone, Tone)
        return f"{greeting}, {name}"

    return greet


def countdown(start: int) -> Iterator[int]:
    """Count down."""
    yield from range(start, 0, -1)


def list(prefix: str) -> str:
    """Named like a builtin."""
    return prefix


for each in (countdown, list):
    Server().add_tool(each)
