"""The error for a value that cannot be known from source alone."""

from typing import Literal

from ..source.nodes import Expr
from .scopes import ProgramPoint

Cause = Literal["unknown", "ambiguous", "own-schema"]


class NotStaticError(Exception):
    """An expression cannot be evaluated without running code.

    `route` leads from the outermost class to the field at fault. `shapes_schema` means that the
    expression is known to affect the schema, so it cannot be left for run time.

    `expressions` holds the expression that failed and then each one that needed its value. Each
    comes with the point where it was evaluated, whose `scope.module` names its module.
    """

    def __init__(self, reason: str, cause: Cause = "unknown") -> None:
        super().__init__(reason)
        self.cause = cause
        self.route: list[str] = []
        self.shapes_schema = False
        self.expressions: list[tuple[Expr, ProgramPoint]] = []
