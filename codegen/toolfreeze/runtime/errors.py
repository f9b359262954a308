"""The exceptions that toolfreeze raises at run time."""


class BaseToolError(Exception):
    """The root of every toolfreeze error."""


class ToolValidationError(BaseToolError):
    """The arguments were refused, and the tool did not run."""


class ToolExecutionError(BaseToolError):
    """The tool failed, or could not be run."""


class ToolNotFoundError(BaseToolError):
    """The Toolset has no tool of that name."""


class FunctionSchemaError(BaseToolError):
    """A schema could not be made or read."""


class ToolDocumentationError(BaseToolError):
    """A function has no description."""


class ToolTypeHintError(BaseToolError):
    """A parameter has no usable type hint."""
