"""The arguments of a call, each evaluated only when it is asked for."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..source.nodes import Constant, Expr, Keyword, Starred
from . import hints
from .scopes import ProgramPoint

if TYPE_CHECKING:
    from .interpreter import Interpreter


@dataclass
class LazyArguments:
    interpreter: Interpreter
    positional: list[Expr]
    keywords: dict[str, Expr]
    point: ProgramPoint

    @classmethod
    def of(
        cls,
        interpreter: Interpreter,
        args: Iterable[Expr],
        keywords: Iterable[Keyword],
        point: ProgramPoint,
    ) -> LazyArguments:
        """Collect a call's arguments. Those in `*args` and `**kwargs` become constants at once."""
        positional: list[Expr] = []
        for arg in args:
            if isinstance(arg, Starred):
                positional += map(Constant, interpreter.items([arg], point))
            else:
                positional.append(arg)
        named: dict[str, Expr] = {}
        for keyword in keywords:
            if keyword.name is None:
                unpacked = interpreter.evaluate(keyword.value, point)
                named |= {name: Constant(value) for name, value in unpacked.items()}
            else:
                named[keyword.name] = keyword.value
        return cls(interpreter, positional, named, point)

    def value(self, argument: Expr) -> Any:
        return self.interpreter.evaluate(argument, self.point)

    def hint(self, argument: Expr) -> Any:
        """Evaluate an argument as a type."""
        return hints.as_type(self.interpreter, self.value(argument), self.point)

    def by_name(self, *names: str) -> dict[str, Expr]:
        """Return the keywords, and the positional arguments under the given names."""
        return dict(zip(names, self.positional, strict=False)) | self.keywords

    def values(
        self, *, types: tuple[str, ...] = (), without: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """Evaluate the keywords: those in `types` as types, and those in `without` not at all."""
        return {
            name: self.hint(argument) if name in types else self.value(argument)
            for name, argument in self.keywords.items()
            if name not in without
        }


def is_literal(argument: Expr | None, value: str | None) -> bool:
    """Whether an argument is known, without evaluating it, to be `value`."""
    return isinstance(argument, Constant) and argument.value == value
