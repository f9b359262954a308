"""Why something has no value that can be known from source."""

from typing import Literal

Cause = Literal["unknown", "ambiguous", "own-schema"]


class NotStaticError(Exception):
    """An expression cannot be evaluated without running code.

    `route` leads from the outermost class to the field at fault. `shapes_schema` says that the
    expression was known to bear on the schema, so that leaving it to Python would be wrong.
    """

    def __init__(self, reason: str, cause: Cause = "unknown") -> None:
        super().__init__(reason)
        self.cause = cause
        self.route: list[str] = []
        self.shapes_schema = False
