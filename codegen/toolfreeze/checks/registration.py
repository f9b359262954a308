"""Rules for how a function is registered as a tool, and for what was recorded of it."""

from .rule import Rule, sample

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


OUTDATED_FACT = Rule(
    code="TF601",
    name="outdated-fact",
    level="fatal",
    explanation="A recorded fact stands for some source text, and for the declarations that this "
    "text leads to. One of them has changed since it was recorded.",
    remedy="Run `toolfreeze record`, and commit what it writes.",
)


LISTED_GUARD = Rule(
    code="TF602",
    name="listed-guard",
    level="error",
    explanation="The tool is known from its framework's listing, where its calls pass through a "
    "wrapper or a check that its definition does not show. Frozen calls go straight to the "
    "function.",
    remedy="Set `dispatch = false` to keep calls in the framework. Or do the same in a decorator "
    "or a `before` hook, and then ignore this rule there.",
)
