"""The error for a source file that cannot be read."""


class SourceError(Exception):
    """A file cannot be read as Python. `too_large` means that it is past a limit."""

    def __init__(
        self,
        message: str,
        line: int = 1,
        column: int = 1,
        too_large: bool = False,
        wrong_encoding: bool = False,
    ):
        super().__init__(message)
        self.line = line
        self.column = column
        self.too_large = too_large
        self.wrong_encoding = wrong_encoding
