"""Rules about a source file as a whole."""

from collections.abc import Iterator
from typing import NamedTuple

from ..settings import Settings
from ..source.modules import File, Modules
from ..source.nodes import Import, ImportFrom
from .rule import DOCUMENTED, Rule, Violation, sample


class ToolModule(NamedTuple):
    """A source file that holds at least one tool."""

    settings: Settings
    modules: Modules
    file: File


# The parser detects these two, and raises SourceError.
SYNTAX_ERROR = Rule(
    code="TF001",
    name="syntax-error",
    level="fatal",
    explanation="The file is not valid Python, or cannot be read or decoded.",
    remedy="Fix the file, or list it under `exclude`.",
    bad="@tool\ndef find(:\n",
    good=DOCUMENTED,
)

SOURCE_TOO_LARGE = Rule(
    code="TF002",
    name="source-too-large",
    level="fatal",
    explanation="The file exceeds a limit of the parser: 2 MiB of text, brackets nested 100 deep, "
    "1,000 terms in one chain of operators, or 1,000 branches in one `if`.",
    remedy="Split the file or the expression, or list the file under `exclude`.",
)

NOT_IMPORTABLE = Rule(
    code="TF003",
    name="not-importable",
    level="fatal",
    explanation="Generated code imports each tool's module by name. So the file's path below a "
    "root must be a valid module name, and importing that name must find this file.",
    remedy="Rename the file or its folders, or set `roots`.",
)


@NOT_IMPORTABLE.checks(ToolModule)
def check_importable(subject: ToolModule) -> Iterator[Violation]:
    module = subject.file.module
    if not module:
        yield Violation("its path is not a module name below any of the `roots`")
    elif subject.modules.find(module) != subject.file:
        yield Violation(f"importing {module} finds another file")


NOT_STANDALONE = Rule(
    code="TF006",
    name="not-standalone",
    level="warning",
    explanation="The output is standalone, but a tool's module imports toolfreeze. Calling the "
    "tool fails wherever toolfreeze is not installed.",
    remedy="Use the `discover`, `options` and `inject` settings instead of `@tool` and `Injected`.",
    bad=sample(above="from toolfreeze import tool\n\n@tool"),
    good=sample(above=""),
    settings="standalone = true",
    good_settings='discover = "public"',
)


@NOT_STANDALONE.checks(ToolModule)
def check_standalone(subject: ToolModule) -> Iterator[Violation]:
    if not subject.settings.standalone:
        return
    # An import under an `if` or a `try`, or in a function, may be meant for development only.
    for statement in subject.modules.syntax(subject.file).body:
        match statement:
            case Import(module) | ImportFrom(module, 0) if module.split(".")[0] == "toolfreeze":
                message = "the output is standalone, but this module imports toolfreeze"
                yield Violation(message, node=statement)
                return
