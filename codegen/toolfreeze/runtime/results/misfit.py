"""The error for a value that does not fit its declared type."""


class MisfitError(TypeError):
    """A value does not fit a declared type. The message holds nothing of the value."""

    def __init__(self, value: object) -> None:
        super().__init__(f"the {type(value).__name__} does not fit its declared type")
