"""Rules about the descriptions of a tool and its parameters."""

from collections.abc import Iterator, Mapping, Sequence

from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..schema.describe import Description
from ..schema.flattening import is_flattened
from ..source.docstring_edits import DocstringLiteral
from ..source.edits import Edit, FunctionSource
from ..source.nodes import AnnAssign, Attribute, ClassDef, Constant, Name
from ..source.walk import used_names, walk
from . import spelling
from .rule import DOCUMENTED, TITLE_DOC, Rule, Violation, sample

MISSING_DOCSTRING = Rule(
    code="TF101",
    name="missing-docstring",
    level="error",
    explanation="The tool has no description, and a model chooses a tool by its description.",
    remedy="Write a docstring, or give `description=`.",
    bad="@tool\ndef find() -> str: ...\n",
    good=sample(),
)


@MISSING_DOCSTRING.checks(ResolvedTool)
def check_docstring(tool: ResolvedTool) -> Iterator[Violation]:
    docstring = tool.description_docstring
    if docstring is not None and not docstring.full:
        yield Violation(f"{tool.candidate.function.name} has no docstring and no description")


MISSING_SUMMARY = Rule(
    code="TF102",
    name="missing-summary",
    level="warning",
    explanation="The docstring has only sections, so the tool's description is empty.",
    remedy="Start the docstring with a sentence that says what the tool does.",
    bad=sample("title: str", doc="Args:\n        title: Its title.\n    "),
    good=DOCUMENTED,
    is_style=True,
)


@MISSING_SUMMARY.checks(ResolvedTool)
def check_summary(tool: ResolvedTool) -> Iterator[Violation]:
    docstring = tool.description_docstring
    if docstring is not None and docstring.full and not docstring.prose:
        yield Violation("the docstring has no summary")


UNDOCUMENTED_PARAMETER = Rule(
    code="TF103",
    name="undocumented-parameter",
    level="warning",
    explanation="A parameter has no description, so the model sees only its name and type.",
    remedy="Describe it in `Field(description=...)`, by a string in `Annotated`, or in the "
    "docstring if the model is sent that.",
    bad=sample("title: str"),
    good=DOCUMENTED,
    is_style=True,
)


@UNDOCUMENTED_PARAMETER.checks(Description)
def check_parameters_are_documented(description: Description) -> Iterator[Violation]:
    for name in description.undocumented:
        yield Violation(f"the parameter {name} has no description", name)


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


UNKNOWN_DOCUMENTED_PARAMETER = Rule(
    code="TF104",
    name="unknown-documented-parameter",
    level="warning",
    explanation="The docstring describes a parameter that the function does not have.",
    remedy="Correct the name, or remove the entry.",
    bad=sample(doc=TITLE_DOC),
    good=DOCUMENTED,
    is_style=True,
)


@UNKNOWN_DOCUMENTED_PARAMETER.checks(ResolvedTool)
def check_documented_parameters_exist(tool: ResolvedTool) -> Iterator[Violation]:
    has_fields = any(is_flattened(each.annotation) for each in tool.spec.parameters)
    if tool.signature.takes_any_keyword or tool.has_explicit_schema or has_fields:
        return
    known = {param.name for param in tool.candidate.function.node.params}
    for name in tool.docstring.parameters:
        if name.lstrip("*") not in known:
            yield Violation(f"the docstring describes {name}, which is not a parameter", name)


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


UNFOLDABLE_DESCRIPTION = Rule(
    code="TF105",
    name="unfoldable-description",
    level="warning",
    explanation="A description is known only at run time, so the docstring is used instead. The "
    "build can evaluate constants, f-strings, `+`, `join`, `format` and `dedent`.",
    remedy="Run `toolfreeze record`, build the description from constants, or give it under "
    "`options`.",
    bad=sample(above="@tool(description=load_text())"),
    good=sample(above="@tool(description='Find ' + 'it.')"),
)


@UNFOLDABLE_DESCRIPTION.checks(ToolOptions)
def check_description_is_constant(options: ToolOptions) -> Iterator[Violation]:
    if "description" in options.values:
        return
    for keyword in options.keywords:
        if keyword.option == "description" and keyword.unknown:
            yield Violation(f"its description is known only at run time: {keyword.unknown}")
    if decorator := options.set_by_decorators.get("description"):
        yield Violation(f"@{decorator} sets its __doc__")


@UNFOLDABLE_DESCRIPTION.checks(ResolvedTool)
def check_docstring_is_constant(tool: ResolvedTool) -> Iterator[Violation]:
    if tool.docstring_error and not tool.has_own_description:
        yield Violation(f"its __doc__ is known only at run time: {tool.docstring_error}")


@UNFOLDABLE_DESCRIPTION.checks(ResolvedTool)
def check_parameter_descriptions_are_constant(tool: ResolvedTool) -> Iterator[Violation]:
    for name, parameter in tool.signature.visible.items():
        for provenance in parameter.provenance.reach():
            for reason in provenance.dropped:
                yield Violation(f"parameter {name}: {reason}", name)


UNKNOWN_OUTPUT_SCHEMA = Rule(
    code="TF106",
    name="unknown-output-schema",
    level="warning",
    explanation="The tool's MCP server lists an output schema that source cannot tell, so the "
    "contract has none.",
    remedy="Run `toolfreeze record`.",
    bad=sample(above="from fastmcp.tools import tool\n\n@tool(output_schema=load_schema())"),
    good=sample(above="from fastmcp.tools import tool\n\n@tool"),
)


@UNKNOWN_OUTPUT_SCHEMA.checks(ResolvedTool)
def check_output_schema_is_known(tool: ResolvedTool) -> Iterator[Violation]:
    if tool.output.unknown:
        yield Violation(f"the output schema of {tool.spec.name} is left out: {tool.output.unknown}")
