"""Rules for the options that a marker or a tool class is given."""

from collections.abc import Iterator

from ..discover.options import RECORDED_OPTIONS, ToolOptions
from ..discover.resolved import ResolvedTool
from ..frameworks.roles import Hides, Nested, WholeDefinition
from ..schema.flattening import field_names
from .rule import Rule, Violation, sample

# A tool works without these options, so one that is not constant is left out.
_LABELS = ("title", "tags", "category", "examples", "strict")
# The tool cannot be called rightly without the value of these.
_NEEDED = ("fixed-arguments", "keeps-models", "response-format")

BAD_OPTION = Rule(
    code="TF303",
    name="bad-option",
    level="fatal",
    explanation="A marker is given an option that does not exist, or a value of the wrong kind.",
    remedy="Correct the option.",
    bad=sample(above="@tool(timeout=-1)"),
    good=sample(above="@tool(timeout=5)"),
)


@BAD_OPTION.checks(ToolOptions)
def check_options_are_valid(options: ToolOptions) -> Iterator[Violation]:
    for use in options.keywords:
        if use.role == "invalid":
            yield Violation(f"@tool has no option {use.name!r}")
        elif use.invalid:
            yield Violation(use.invalid)


@BAD_OPTION.checks(ResolvedTool)
def check_condition_names_fields(tool: ResolvedTool) -> Iterator[Violation]:
    condition = tool.spec.options.get("requires_confirmation")
    fields = [name for each in tool.spec.parameters for name in field_names(each)]
    if fields and isinstance(condition, dict):
        known = [*(each.name for each in tool.candidate.function.node.params), *fields]
        for name in sorted(set(condition["parameters"]).difference(known)):
            yield Violation(
                f"requires_confirmation cannot be given {name}: it takes the tool's "
                f"parameters and their fields by name ({', '.join(known)})"
            )


UNFOLDABLE_OPTION = Rule(
    code="TF304",
    name="unfoldable-option",
    level="error",
    explanation="Names and policies are frozen, so they must be known from source.",
    remedy="Use a constant, or give the value under `options`, keyed by the tool's "
    "`module:qualname`. For a name, `toolfreeze record` also works.",
    bad=sample(above="@tool(timeout=load_timeout())"),
    good=sample(above="@tool(timeout=2 * 60)"),
)


@UNFOLDABLE_OPTION.checks(ToolOptions)
def check_options_are_constant(options: ToolOptions) -> Iterator[Violation]:
    for marker in options.unread_spreads:
        yield Violation(f"the `**` options of {marker} cannot be read, and may protect the tool")
    # Other rules cover these.
    exempt = (None, "description", "requires_confirmation", *_LABELS)
    for use in options.keywords:
        is_needed = use.role in _NEEDED or isinstance(use.role, Hides | Nested)
        if use.unknown and (is_needed or use.option not in exempt):
            yield Violation(f"{use.name} is known only at run time: {use.unknown}")
    if decorator := options.set_by_decorators.get("name"):
        yield Violation(f"@{decorator} sets __name__: give the name under `options`")


_LANGCHAIN = "from langchain_core.tools import tool\n\n"

DROPPED_OPTION = Rule(
    code="TF306",
    name="dropped-option",
    level="warning",
    explanation="A marker is given an option that has no effect on frozen calls.",
    remedy="Check that the tool can do without it, and ignore this rule there.",
    bad=sample(above=_LANGCHAIN + "@tool(return_direct=True)"),
    good=sample(above=_LANGCHAIN + "@tool"),
)


@DROPPED_OPTION.checks(ToolOptions)
def check_options_are_kept(options: ToolOptions) -> Iterator[Violation]:
    for use in options.keywords:
        is_optional = use.option in _LABELS or use.role == "hints"
        is_optional |= isinstance(use.role, WholeDefinition) and use.role.optional
        if use.unknown and is_optional:
            remedy = ". Run `toolfreeze record`" if use.option in RECORDED_OPTIONS else ""
            fate = (
                "may differ from the frozen one" if use.option in options.values else "is left out"
            )
            yield Violation(
                f"{use.name} is known only at run time, and {fate}: {use.unknown}{remedy}"
            )
        elif (
            use.role in ("dropped", "function", "async-variant", "json-handler") and not use.is_off
        ):
            yield Violation(f"{use.marker}({use.name}=...) has no effect on frozen calls")


UNKNOWN_KEYWORD = Rule(
    code="TF210",
    name="unknown-keyword",
    level="error",
    explanation="A marker is given a keyword that toolfreeze has not classified, perhaps because "
    "it is newer. It may protect the tool, and frozen calls would not apply it.",
    remedy="If it guards the tool, move the check into the function or a `before` hook. Then "
    "ignore this rule there.",
    bad=sample(above=_LANGCHAIN + "@tool(quota=3)"),
    good=sample(above=_LANGCHAIN + "@tool(quota=3)  # toolfreeze: ignore[TF210]"),
)


@UNKNOWN_KEYWORD.checks(ToolOptions)
def check_keywords_are_known(options: ToolOptions) -> Iterator[Violation]:
    for use in options.keywords:
        if use.role == "unknown":
            yield Violation(f"{use.marker}({use.name}=...) is not known, and may protect the tool")


def _tool_class(name: str, rest: str = "") -> str:
    return f'''from langchain_core.tools import BaseTool

class Find(BaseTool):
    name: str = "{name}"
    description: str = "Find a book."

    def _run(self) -> str: ...
{rest}'''


UNREADABLE_CLASS = Rule(
    code="TF211",
    name="unreadable-tool-class",
    level="error",
    explanation="A tool class is frozen once, from its source, and frozen calls go straight to its "
    "method. Here the tool's name, schema or protection is decided somewhere else.",
    remedy="Write a subclass for each tool, with a constant name and schema, or a function marked "
    "with `@tool` that calls the instance. If it is not meant as a tool, ignore this rule there.",
    bad=_tool_class("find", '\nTOOLS = [Find(name="find_map")]\n'),
    good=_tool_class("find_map"),
)


@UNREADABLE_CLASS.checks(ToolOptions)
def check_no_method_is_bypassed(options: ToolOptions) -> Iterator[Violation]:
    for use in options.keywords:
        if use.role == "bypassed-method":
            yield Violation(f"its class overrides {use.name}, which frozen calls do not use")


INSTANCE_DIFFERS = Rule(
    code="TF212",
    name="instance-differs",
    level="warning",
    explanation="A tool class is frozen as it is with the defaults of its `__init__`. An instance "
    "that is made with other arguments describes itself differently.",
    remedy="Give that instance a subclass of its own. If the class's description fits it too, "
    "ignore this rule there.",
    bad=_tool_class("find", '\nTOOLS = [Find(description="Find a map.")]\n'),
    good=_tool_class("find"),
)


@INSTANCE_DIFFERS.checks(ToolOptions)
def check_nothing_varies(options: ToolOptions) -> Iterator[Violation]:
    unknown = {use.name for use in options.keywords if use.unknown}
    for use in options.keywords:
        if use.role == "varies" and use.name not in unknown:
            yield Violation(f"some instances have another {use.name} than the frozen one")
