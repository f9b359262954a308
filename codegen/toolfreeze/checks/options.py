"""Rules for the options that a marker or a tool class is given."""

from collections.abc import Iterator

from ..discover.options import RECORDED_OPTIONS, KeywordUse, ToolOptions
from ..discover.resolved import ResolvedTool
from ..frameworks.roles import Hides, Nested, WholeDefinition
from ..model.diagnostics import Problem
from ..schema.describe import field_names
from .rule import LANGCHAIN, RootCause, error, fatal, sample, warning

# A tool works without these options, so one that is not constant is left out.
_LABELS = ("title", "tags", "category", "examples", "strict")
# The tool cannot be called rightly without the value of these.
_NEEDED = ("fixed-arguments", "keeps-models", "response-format")
# Other rules cover these, if they are not constant.
_EXEMPT = (None, "name", "description", "requires_confirmation", *_LABELS)
UNKNOWN_VALUE = "is known only at run time"

BAD_OPTION = fatal(
    "TF303 bad-option",
    explanation="A marker is given an option that does not exist, or a value of the wrong kind.",
    remedy="Correct the option.",
    bad=sample(above="@tool(timeout=-1)"),
    good=sample(above="@tool(timeout=5)"),
)

UNFOLDABLE_OPTION = error(
    "TF304 unfoldable-option",
    explanation="Names and policies are frozen, so they must be known from source.",
    remedy="Use a constant, or give the value under `options`, keyed by the tool's "
    "`module:qualname`. For a name, `toolfreeze record` also works. Mark a function that only "
    "wraps other tools `# toolfreeze: skip`.",
    bad=sample(above="@tool(timeout=load_timeout())"),
    good=sample(above="@tool(timeout=2 * 60)"),
)

DROPPED_OPTION = warning(
    "TF306 dropped-option",
    explanation="A marker is given an option that has no effect on frozen calls.",
    remedy="Check that the tool can do without it, and ignore this rule there.",
    bad=sample(above=LANGCHAIN + "@tool(return_direct=True)"),
    good=sample(above=LANGCHAIN + "@tool"),
)

UNKNOWN_KEYWORD = error(
    "TF210 unknown-keyword",
    explanation="A marker is given a keyword that toolfreeze has not classified, perhaps because "
    "it is newer. It may protect the tool, and frozen calls would not apply it.",
    remedy="If it guards the tool, move the check into the function or a `before` hook. Then "
    "ignore this rule there.",
    bad=sample(above=LANGCHAIN + "@tool(quota=3)"),
    good=sample(above=LANGCHAIN + "@tool(quota=3)  # toolfreeze: ignore[TF210]"),
)


def _tool_class(name: str, rest: str = "") -> str:
    return f'''from langchain_core.tools import BaseTool

class Find(BaseTool):
    name: str = "{name}"
    description: str = "Find a book."

    def _run(self) -> str: ...
{rest}'''


UNREADABLE_CLASS = error(
    "TF211 unreadable-tool-class",
    explanation="A tool class is frozen once, from its source, and frozen calls go straight to its "
    "method. Here the tool's name, schema or protection is decided somewhere else.",
    remedy="Write a subclass for each tool, with a constant name and schema, or a function marked "
    "with `@tool` that calls the instance. If it is not meant as a tool, ignore this rule there.",
    bad=_tool_class("find", '\nTOOLS = [Find(name="find_map")]\n'),
    good=_tool_class("find_map"),
)

INSTANCE_DIFFERS = warning(
    "TF212 instance-differs",
    explanation="A tool class is frozen as it is with the defaults of its `__init__`. An instance "
    "that is made with other arguments describes itself differently. So does a tool whose name "
    "is made from a parameter.",
    remedy="Give that instance a subclass of its own. If what is frozen fits it too, ignore "
    "this rule there.",
    bad=_tool_class("find", '\nTOOLS = [Find(description="Find a map.")]\n'),
    good=_tool_class("find"),
)


def check_name(options: ToolOptions) -> Iterator[Problem]:
    for use in (each for each in options.keywords if each.option == "name" and each.unknown):
        yield RootCause(UNFOLDABLE_OPTION.name, f"{use.name} {UNKNOWN_VALUE}: {use.unknown}")


def check_options(options: ToolOptions) -> Iterator[Problem]:
    for marker in options.unread_spreads:
        message = f"the `**` options of {marker} cannot be read, and may protect the tool"
        yield UNFOLDABLE_OPTION.problem(message)
    if decorator := options.set_by_decorators.get("name"):
        message = f"@{decorator} sets __name__: give the name under `options`"
        yield UNFOLDABLE_OPTION.problem(message)
    for use in options.keywords:
        given = f"{use.marker}({use.name}=...)"
        if use.role == "invalid" or use.invalid:
            yield BAD_OPTION.problem(use.invalid or f"@tool has no option {use.name!r}")
        if use.unknown:
            yield from _unknown_value(use, options)
        match use.role:
            case "dropped" | "function" | "async-variant" | "json-handler" if not use.is_off:
                yield DROPPED_OPTION.problem(f"{given} has no effect on frozen calls")
            case "unknown":
                yield UNKNOWN_KEYWORD.problem(f"{given} is not known, and may protect the tool")
            case "bypassed-method":
                message = f"its class overrides {use.name}, which frozen calls do not use"
                yield UNREADABLE_CLASS.problem(message)
            case "varies" if not any(e.unknown for e in options.keywords if e.name == use.name):
                message = f"some instances have another {use.name} than the frozen one"
                yield INSTANCE_DIFFERS.problem(message)


def _unknown_value(use: KeywordUse, options: ToolOptions) -> Iterator[Problem]:
    said = f"{use.name} {UNKNOWN_VALUE}"
    if use.role in _NEEDED or isinstance(use.role, Hides | Nested) or use.option not in _EXEMPT:
        yield UNFOLDABLE_OPTION.problem(f"{said}: {use.unknown}")
    if use.role == "structured-output":
        yield DROPPED_OPTION.problem(
            f"{said}, so the output schema may not be sent: {use.unknown}. "
            "Set `live` and run `toolfreeze record`"
        )
    is_optional = isinstance(use.role, WholeDefinition) and use.role.optional
    if is_optional or use.option in _LABELS or use.role == "hints":
        fate = "may differ from the frozen one" if use.option in options.values else "is left out"
        remedy = ". Run `toolfreeze record`" if use.option in RECORDED_OPTIONS else ""
        yield DROPPED_OPTION.problem(f"{said}, and {fate}: {use.unknown}{remedy}")


def check_tool(tool: ResolvedTool) -> Iterator[Problem]:
    condition = tool.spec.options.get("requires_confirmation")
    fields = [name for each in tool.spec.parameters for name in field_names(each)]
    if fields and isinstance(condition, dict):
        known = [*(each.name for each in tool.candidate.function.node.params), *fields]
        for name in sorted(set(condition["parameters"]).difference(known)):
            yield BAD_OPTION.problem(
                f"requires_confirmation cannot be given {name}: it takes the tool's "
                f"parameters and their fields by name ({', '.join(known)})"
            )
