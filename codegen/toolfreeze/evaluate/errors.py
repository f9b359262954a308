"""The error for a value that cannot be known from source alone."""

from typing import Literal

from ..source.nodes import Attribute, Call, Expr, FString, Name, Subscript
from ..source.walk import last_name
from .scopes import ProgramPoint

Cause = Literal["unknown", "ambiguous", "own-schema", "unsupported"]


class NotStaticError(Exception):
    """An expression cannot be evaluated without running code.

    `route` leads from the outermost class to the field at fault.

    `expressions` holds the expression that failed and then each one that needed its value. Each
    comes with the point where it was evaluated, whose `scope.module` names its module.
    """

    def __init__(self, reason: str, cause: Cause = "unknown") -> None:
        super().__init__(reason)
        self.cause = cause
        self.route: list[str] = []
        self.expressions: list[tuple[Expr, ProgramPoint]] = []

    @property
    def is_about_a_type(self) -> bool:
        """Whether a class could not be read, as opposed to a value. Only then can `types` help."""
        if self.cause != "unknown" or not self.expressions:
            return self.cause in ("unknown", "own-schema")
        (failed, _), *users = self.expressions
        needs_value = any(
            isinstance(expr, Call | FString)
            or (isinstance(expr, Subscript) and last_name(expr.value) == "Literal")
            for expr, _ in users
        )
        return isinstance(failed, Name | Attribute) and not needs_value
