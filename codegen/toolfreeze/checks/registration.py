"""Rules for how a function is registered as a tool."""

from collections.abc import Iterator

from ..discover.candidates import (
    Candidate,
    CopiedSignature,
    InlineWrapper,
    LostName,
    UnknownAsyncVariant,
    UnmatchedPattern,
)
from ..discover.resolved import ResolvedTool
from .rule import Rule, Violation
from .samples import sample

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
                yield Violation(
                    f"it is registered inside {wrapper}(): make that a decorator, "
                    "or set `live` and run `toolfreeze record`"
                )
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
    remedy="Register each function by name. If this is inside a decorator or helper of yours, list "
    "that under `decorators`. Or set `live` and run `toolfreeze record`. Or mark each function "
    "with `@tool`, and ignore this rule there.",
    bad=sample() + "\nserver.add_tool(load_plugin())\n",
    good=sample(),
)


_LISTING = """from mcp.server import Server

server = Server("library", on_list_tools=list_tools)

@tool"""

HANDWRITTEN_LISTING = Rule(
    code="TF407",
    name="handwritten-listing",
    level="warning",
    explanation="A low-level MCP server lists its tools by hand, so no function is known to answer "
    "each one. They are not frozen.",
    remedy="Give each a function marked with `@tool`, or leave them in that server. Then ignore "
    "this rule there.",
    bad=sample(above=_LISTING),
    good=sample(),
)

UNMATCHED_PATTERN = Rule(
    code="TF408",
    name="unmatched-pattern",
    level="error",
    explanation="An entry of the `functions` setting fits no function, so a tool that was meant is "
    "missing.",
    remedy="Write `module:function`, `module:Class.method` or `module:Class.*`.",
    bad=sample(above="").replace("def find", "def search"),
    good=sample(above=""),
    settings='functions = ["tools:find"]',
)


@UNMATCHED_PATTERN.checks(UnmatchedPattern)
def check_pattern_fits(site: UnmatchedPattern) -> Iterator[Violation]:
    yield Violation(f"`functions` has the entry {site.pattern!r}, which fits no function")
