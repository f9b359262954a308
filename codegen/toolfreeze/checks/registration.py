"""Rules for how a function is registered as a tool, and for the options that it is given."""

from collections.abc import Iterator

from ..discover.candidates import (
    Candidate,
    CopiedSignature,
    InlineWrapper,
    LostName,
    ToolsChanged,
    UnfollowedCall,
    UnknownAsyncVariant,
)
from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..frameworks.roles import Definition, Hides
from .rule import Rule, Violation
from .samples import sample

# A tool works without these options, so one that is not constant is left out.
_LABELS = ("title", "tags", "category")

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


UNFOLDABLE_OPTION = Rule(
    code="TF304",
    name="unfoldable-option",
    level="error",
    explanation="Names and policies are frozen, so they must be known from source.",
    remedy="Use a constant, or give the value under `options`, keyed by the tool's "
    "`module:qualname`.",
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
        if use.unknown and (use.option not in exempt or isinstance(use.role, Hides)):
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
        is_optional |= isinstance(use.role, Definition) and use.role.optional
        if use.unknown and is_optional:
            yield Violation(f"{use.name} is known only at run time, and is left out: {use.unknown}")
        elif use.role in ("dropped", "function", "async-variant", "json-handler"):
            yield Violation(f"{use.marker}({use.name}=...) has no effect on frozen calls")


@DROPPED_OPTION.checks(ToolsChanged)
def check_renaming(site: ToolsChanged) -> Iterator[Violation]:
    has_options = len(site.call.args) > 1 or site.call.keywords
    if site.effect == "renames" or (site.effect == "may-rename" and has_options):
        yield Violation(
            f"{site.written}() does not rename frozen tools: set `prefixes` or `options`"
        )


UNREACHABLE_TOOL = Rule(
    code="TF404",
    name="unreachable-tool",
    level="fatal",
    explanation="Generated code calls a function by its name. Here that name holds something else "
    "once the module is imported, or the framework is given a wrapper that has no name.",
    remedy="Give each tool a name of its own, and apply wrappers as decorators.",
    bad=sample(above="") + "\nserver.add_tool(audited(find))\n",
    good=sample(above="@audited") + "\nserver.add_tool(find)\n",
)


@UNREACHABLE_TOOL.checks(Candidate)
def check_reachable(candidate: Candidate) -> Iterator[Violation]:
    function = candidate.wrapper or candidate.function
    name, module = function.name, function.module
    for obstacle in candidate.obstacles:
        match obstacle:
            case LostName(is_defined=True):
                yield Violation(f"once {module} is imported, {name} is not this function")
            case LostName():
                yield Violation(f"{name} is not defined when {module} is imported")
            case CopiedSignature():
                yield Violation(
                    "@wraps copies its signature from something other than a plain project function"
                )
            case InlineWrapper(wrapper):
                yield Violation(f"it is registered inside {wrapper}(): make that a decorator")
            case UnknownAsyncVariant():
                yield Violation("its async variant is not a plain function of the project")


@UNREACHABLE_TOOL.checks(ResolvedTool)
def check_wrappers_take_keywords(tool: ResolvedTool) -> Iterator[Violation]:
    for decorator in tool.decorators if tool.candidate.function.node.params else ():
        if any(wrapper.takes_only_args for wrapper in decorator.wrappers):
            yield Violation(f"the wrapper of @{decorator.name} takes no keywords: add `**kwargs`")


UNFOLLOWED_REGISTRATION = Rule(
    code="TF405",
    name="unfollowed-registration",
    level="warning",
    explanation="Something is registered as a tool, but the source does not show which function "
    "it is.",
    remedy="Register each function by name, or mark it with `@tool`. If this is inside a decorator "
    "or helper of yours, list that under `decorators`.",
    bad=sample() + "\nserver.add_tool(load_plugin())\n",
    good=sample(),
)


@UNFOLLOWED_REGISTRATION.checks(UnfollowedCall)
def check_followed(site: UnfollowedCall) -> Iterator[Violation]:
    yield Violation(f"{site.marker}() is given {site.argument}, not a known function")
