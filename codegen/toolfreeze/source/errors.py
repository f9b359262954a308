"""The error for a source file that cannot be read."""


class SourceError(Exception):
    """A file cannot be read as Python. `too_large` means that it is past a limit."""

    def __init__(self, message: str, line: int = 1, column: int = 1, *, too_large: bool = False):
        super().__init__(message)
        self.line, self.column, self.too_large = line, column, too_large


class EncodingError(SourceError):
    """A file's bytes are not in the encoding that it declares."""
