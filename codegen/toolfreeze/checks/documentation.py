"""Rules about the descriptions of a tool and its parameters."""

from collections.abc import Iterator

from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..schema.describe import Description
from .rule import Rule, Violation
from .samples import DOCUMENTED, TITLE_DOC, sample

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
    remedy="Describe it in the docstring, in `Field(description=...)`, or by a string in "
    "`Annotated`.",
    bad=sample("title: str"),
    good=DOCUMENTED,
)


@UNDOCUMENTED_PARAMETER.checks(Description)
def check_parameters_are_documented(description: Description) -> Iterator[Violation]:
    for name in description.undocumented:
        yield Violation(f"the parameter {name} has no description", name)


UNKNOWN_DOCUMENTED_PARAMETER = Rule(
    code="TF104",
    name="unknown-documented-parameter",
    level="warning",
    explanation="The docstring describes a parameter that the function does not have.",
    remedy="Correct the name, or remove the entry.",
    bad=sample(doc=TITLE_DOC),
    good=DOCUMENTED,
)


@UNKNOWN_DOCUMENTED_PARAMETER.checks(ResolvedTool)
def check_documented_parameters_exist(tool: ResolvedTool) -> Iterator[Violation]:
    if tool.signature.takes_any_keyword or tool.has_explicit_schema:
        return
    known = {param.name for param in tool.candidate.function.node.params}
    for name in tool.docstring.parameters:
        if name.lstrip("*") not in known:
            yield Violation(f"the docstring describes {name}, which is not a parameter")


UNFOLDABLE_DESCRIPTION = Rule(
    code="TF105",
    name="unfoldable-description",
    level="warning",
    explanation="A description is known only at run time, so the docstring is used instead. The "
    "build can evaluate constants, f-strings, `+`, `join`, `format` and `dedent`.",
    remedy="Build the description from constants.",
    bad=sample(above="@tool(description=load_text())"),
    good=sample(above="@tool(description='Find ' + 'it.')"),
)


@UNFOLDABLE_DESCRIPTION.checks(ToolOptions)
def check_description_is_constant(options: ToolOptions) -> Iterator[Violation]:
    for keyword in options.keywords:
        if keyword.option == "description" and keyword.unknown:
            yield Violation(f"its description is known only at run time: {keyword.unknown}")
    if decorator := options.set_by_decorators.get("description"):
        yield Violation(f"@{decorator} sets __doc__: give the description under `options`")


@UNFOLDABLE_DESCRIPTION.checks(ResolvedTool)
def check_docstring_is_constant(tool: ResolvedTool) -> Iterator[Violation]:
    if tool.docstring_error:
        yield Violation(f"its __doc__ is known only at run time: {tool.docstring_error}")


@UNFOLDABLE_DESCRIPTION.checks(ResolvedTool)
def check_parameter_descriptions_are_constant(tool: ResolvedTool) -> Iterator[Violation]:
    for name, parameter in tool.signature.visible.items():
        for provenance in parameter.provenance.reach():
            for reason in provenance.dropped:
                yield Violation(f"parameter {name}: {reason}", name)
