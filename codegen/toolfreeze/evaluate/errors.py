"""The error for a value that cannot be known from source alone."""

from typing import Literal

Cause = Literal["unknown", "ambiguous", "own-schema"]


class NotStaticError(Exception):
    """An expression cannot be evaluated without running code.

    `route` leads from the outermost class to the field at fault. `shapes_schema` means that the
    expression is known to affect the schema, so it cannot be left for run time.
    """

    def __init__(self, reason: str, cause: Cause = "unknown") -> None:
        super().__init__(reason)
        self.cause = cause
        self.route: list[str] = []
        self.shapes_schema = False
