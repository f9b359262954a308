"""Rules about the descriptions of a tool and its parameters."""

from collections.abc import Iterator, Mapping, Sequence

from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..model.diagnostics import Problem
from ..schema.describe import Description, is_flattened
from ..source.docstring_edits import DocstringLiteral
from ..source.edits import Edit, FunctionSource
from ..source.nodes import AnnAssign, Attribute, ClassDef, Constant, Name
from ..source.walk import used_names, walk
from . import spelling
from .rule import DOCUMENTED, TITLE_DOC, error, sample, style, warning

MISSING_DOCSTRING = error(
    "TF101 missing-docstring",
    explanation="The tool has no description, and a model chooses a tool by its description.",
    remedy="Write a docstring, or give `description=`.",
    bad="@tool\ndef find() -> str: ...\n",
    good=sample(),
)

MISSING_SUMMARY = style(
    "TF102 missing-summary",
    explanation="The docstring has only sections, so the tool's description is empty.",
    remedy="Start the docstring with a sentence that says what the tool does.",
    bad=sample("title: str", doc="Args:\n        title: Its title.\n    "),
    good=DOCUMENTED,
)

UNDOCUMENTED_PARAMETER = style(
    "TF103 undocumented-parameter",
    explanation="A parameter has no description, so the model sees only its name and type.",
    remedy="Describe it in `Field(description=...)`. A string in `Annotated`, or an entry in the "
    "docstring, will do if the model is sent that.",
    bad=sample("title: str", doc="Find a book."),
    good=DOCUMENTED,
)

UNKNOWN_DOCUMENTED_PARAMETER = style(
    "TF104 unknown-documented-parameter",
    explanation="The docstring describes a parameter that the function does not have.",
    remedy="Correct the name, or remove the entry.",
    bad=sample(doc=TITLE_DOC),
    good=DOCUMENTED,
)

UNFOLDABLE_DESCRIPTION = warning(
    "TF105 unfoldable-description",
    explanation="A description is known only at run time, so the docstring is used instead. The "
    "build can evaluate constants, f-strings, `+`, `join`, `format` and `dedent`.",
    remedy="Run `toolfreeze record`, build the description from constants, or give it under "
    "`options`.",
    bad=sample(above="@tool(description=load_text())"),
    good=sample(above="@tool(description='Find ' + 'it.')"),
)

UNKNOWN_OUTPUT_SCHEMA = warning(
    "TF106 unknown-output-schema",
    explanation="The tool's MCP server lists an output schema that source cannot tell, so the "
    "contract has none.",
    remedy="Run `toolfreeze record`.",
    bad=sample(above="from fastmcp.tools import tool\n\n@tool(output_schema=load_schema())"),
    good=sample(above="from fastmcp.tools import tool\n\n@tool"),
)


def check_options(options: ToolOptions) -> Iterator[Problem]:
    if "description" in options.values:
        return
    for use in options.keywords:
        if use.option == "description" and use.unknown:
            message = f"its description is known only at run time: {use.unknown}"
            yield UNFOLDABLE_DESCRIPTION.problem(message)
    if decorator := options.set_by_decorators.get("description"):
        yield UNFOLDABLE_DESCRIPTION.problem(f"@{decorator} sets its __doc__")


def check_tool(tool: ResolvedTool) -> Iterator[Problem]:
    function, docstring = tool.candidate.function, tool.description_docstring
    if docstring is not None and not docstring.full:
        yield MISSING_DOCSTRING.problem(f"{function.name} has no docstring and no description")
    elif docstring is not None and not docstring.prose:
        yield MISSING_SUMMARY.problem("the docstring has no summary")

    has_fields = any(is_flattened(each.annotation) for each in tool.spec.parameters)
    if not (tool.signature.takes_any_keyword or tool.has_explicit_schema or has_fields):
        known = {param.name for param in function.node.params}
        for name in (each for each in tool.docstring.parameters if each.lstrip("*") not in known):
            message = f"the docstring describes {name}, which is not a parameter"
            yield UNKNOWN_DOCUMENTED_PARAMETER.problem(message, name)

    if tool.docstring_error and not tool.has_own_description:
        message = f"its __doc__ is known only at run time: {tool.docstring_error}"
        yield UNFOLDABLE_DESCRIPTION.problem(message)
    for name, parameter in tool.signature.visible.items():
        for reason in (why for each in parameter.provenance.reach() for why in each.dropped):
            yield UNFOLDABLE_DESCRIPTION.problem(f"parameter {name}: {reason}", name)
    if tool.output.unknown:
        message = f"the output schema of {tool.spec.name} is left out: {tool.output.unknown}"
        yield UNKNOWN_OUTPUT_SCHEMA.problem(message)


def check_description(description: Description) -> Iterator[Problem]:
    for name in description.undocumented:
        yield UNDOCUMENTED_PARAMETER.problem(f"the parameter {name} has no description", name)


@UNDOCUMENTED_PARAMETER.fixes(
    "adds an empty entry to the docstring, in the file's own style. The warning stays until you "
    "write the description",
    is_safe=False,
)
def add_entries(function: FunctionSource, names: Sequence[str]) -> list[Edit]:
    literal = DocstringLiteral.of(function)
    if literal is None:
        return []
    named = (param.name for param in function.node.params if param.kind not in ("*", "**"))
    return literal.add([name for name in named if name in names and name not in literal.entries])


@UNKNOWN_DOCUMENTED_PARAMETER.fixes("corrects a name that is a clear misspelling", is_safe=True)
def correct_entries(function: FunctionSource, names: Sequence[str]) -> list[Edit]:
    literal = DocstringLiteral.of(function)
    if literal is None:
        return []
    corrections = _corrections(literal.entries, function)
    renamed = (old for old in names if old in corrections)
    return [edit for old in renamed for edit in literal.rename(old, corrections[old])]


@UNKNOWN_DOCUMENTED_PARAMETER.fixes(
    "removes the entry of a parameter that is gone. It keeps an entry that may be about an "
    "undescribed parameter under its old name, or about a field or a value of a parameter",
    is_safe=False,
)
def remove_entries(function: FunctionSource, names: Sequence[str]) -> list[Edit]:
    literal = DocstringLiteral.of(function)
    if literal is None:
        return []
    entries = literal.entries
    corrections = _corrections(entries, function)
    unclaimed = [
        each for each in _undescribed(entries, function) if each not in corrections.values()
    ]
    kept = {*corrections, *_renamed(entries, function, unclaimed)}
    unknown = (name for name in names if name in entries and name not in kept)
    return literal.remove([name for name in unknown if _is_gone(name, function, unclaimed)])


def _undescribed(entries: Mapping[str, str], function: FunctionSource) -> list[str]:
    return [param.name for param in function.node.params if not entries.get(param.name)]


def _corrections(entries: Mapping[str, str], function: FunctionSource) -> dict[str, str]:
    """Map each misspelt entry to its parameter."""
    params = [param.name for param in function.node.params]
    unknown = [name for name in entries if name.lstrip("*") not in params]
    found = spelling.corrections(unknown, _undescribed(entries, function))
    return {old: new for old, new in found.items() if new not in entries}


def _renamed(
    entries: Mapping[str, str], function: FunctionSource, undescribed: list[str]
) -> list[str]:
    """Find the entries that stand where a required parameter with no description does."""
    params = [each for each in function.node.params if each.name not in ("self", "cls")]
    described = [name for name, text in entries.items() if text]
    # A position says nothing in a docstring that leaves out several parameters.
    if len(described) < len(params) - 1:
        return []
    # From the end too, since a context comes first and has no entry.
    pairs = [
        *zip(described, params, strict=False),
        *zip(described[::-1], params[::-1], strict=False),
    ]
    return [
        name
        for name, param in pairs
        if param.name in undescribed and param.default is None and param.kind not in ("*", "**")
    ]


def _is_gone(name: str, function: FunctionSource, undescribed: list[str]) -> bool:
    """Whether an entry is for a former parameter, and so holds no text that is still wanted."""
    # "Default: 5" is prose that looks like an entry.
    if not name.lstrip("*").isidentifier() or name[0].isupper():
        return False
    # It may describe a field of a parameter, or one of its values.
    params = function.node.params
    types = used_names(*params)
    classes = (each for each in function.tree.body if isinstance(each, ClassDef))
    fields = (statement for each in classes if each.name in types for statement in each.body)
    for node in walk(*params, *fields, *function.node.body, into_definitions=True):
        match node:
            case Attribute(_, used) | Constant(str(used)) | AnnAssign(Name(used)) if used == name:
                return False
    return not any(spelling.resembles(name, each) for each in undescribed)
