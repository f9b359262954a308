"""Rules about a source file as a whole."""

from collections.abc import Iterator

from ..discover.candidates import ModuleProblem
from ..settings import Settings
from ..source.modules import File, Modules
from ..source.nodes import Import, ImportFrom
from .rule import (
    DOCUMENTED,
    fatal,
    sample,
    warning,
)

# The parser detects these two, and raises SourceError.
SYNTAX_ERROR = fatal(
    "TF001 syntax-error",
    explanation="The file is not valid Python, or cannot be read or decoded.",
    remedy="Fix the file, or list it under `exclude`.",
    bad="@tool\ndef find(:\n",
    good=DOCUMENTED,
)

SOURCE_TOO_LARGE = fatal(
    "TF002 source-too-large",
    explanation="The file exceeds a limit of the parser: 2 MiB of text, brackets nested 100 deep, "
    "1,000 terms in one chain of operators, or 1,000 branches in one `if`.",
    remedy="Split the file or the expression, or list the file under `exclude`.",
)

NOT_IMPORTABLE = fatal(
    "TF003 not-importable",
    explanation="Generated code imports each tool's module by name. So the file's path below a "
    "root must be a valid module name, and importing that name must find this file.",
    remedy="Rename the file or its folders, or set `roots`.",
)

NOT_STANDALONE = warning(
    "TF006 not-standalone",
    explanation="The output is standalone, but a tool's module imports toolfreeze. Calling the "
    "tool fails wherever toolfreeze is not installed.",
    remedy="Use the `discover`, `options` and `inject` settings instead of `@tool` and `Injected`.",
    bad=sample(above="from toolfreeze import tool\n\n@tool"),
    good=sample(above=""),
    settings="standalone = true",
    good_settings='discover = "public"',
)


def check_module(settings: Settings, modules: Modules, file: File) -> Iterator[ModuleProblem]:
    """Check a source file that holds at least one tool."""
    if not file.module:
        message = "its path is not a module name below any of the `roots`"
        yield ModuleProblem(NOT_IMPORTABLE.name, message)
    elif modules.find(file.module) != file:
        yield ModuleProblem(NOT_IMPORTABLE.name, f"importing {file.module} finds another file")
    # An import under an `if` or a `try`, or in a function, may be meant for development only.
    for statement in modules.syntax(file).body if settings.standalone else ():
        match statement:
            case Import(module) | ImportFrom(module, 0) if module.split(".")[0] == "toolfreeze":
                message = "the output is standalone, but this module imports toolfreeze"
                yield ModuleProblem(NOT_STANDALONE.name, message, statement)
                return
