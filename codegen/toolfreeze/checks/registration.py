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
    name="unreadable-definition",
    level="warning",
    explanation="A hand-written definition is known only at run time, and is left out. Or the "
    "source does not show what a low-level MCP server lists, so a tool may be missing.",
    remedy="Set `live` to the server or the list of definitions, and run `toolfreeze record`. Or "
    "write the definition from constants.",
    bad=sample(above=_LISTING),
    good=sample(),
)

_DEFINITION = """TOOLS = [{
    "name": "look_up",
    "description": "Look a book up.",
    "input_schema": {"type": "object", "properties": {"title": {"type": "string"}}},
}]

"""
_LOOK_UP = "def look_up({}: str) -> str: ...\n"

UNDISPATCHED_DEFINITION = Rule(
    code="TF410",
    name="undispatched-definition",
    level="warning",
    explanation="Frozen calls need a hand-written definition's function, and must enforce all of "
    "its schema. Otherwise the tool is left out.",
    remedy="Set `dispatch = false` to freeze the definitions alone. Or add the function to a dict "
    "under the tool's name, and write the schema with the keywords that are enforced.",
    bad=_DEFINITION + sample(),
    good=_DEFINITION + _LOOK_UP.format("title"),
)

DEFINITION_MISMATCH = Rule(
    code="TF411",
    name="definition-mismatch",
    level="error",
    explanation="A hand-written definition has a parameter that its function does not take, or "
    "leaves out one that the function needs. Calls would fail.",
    remedy="Give the two the same parameters. If the app supplies one, list it under `inject`.",
    bad=_DEFINITION + _LOOK_UP.format("name"),
    good=_DEFINITION + _LOOK_UP.format("title"),
)

_PROMPT = """from fastmcp import FastMCP

mcp = FastMCP("library")

@mcp.prompt(description={})
def review(title: str) -> str: ...

@mcp.tool"""

UNREADABLE_FEATURE = Rule(
    code="TF412",
    name="unreadable-feature",
    level="warning",
    explanation="A server's instructions, or one of its prompts or resources, is known only at run "
    "time. tools.json leaves that part out, so `diff` does not see it change.",
    remedy="Write it from constants, or set `live` to the server and run `toolfreeze record`. "
    "If it is meant to vary, ignore this rule there.",
    bad=sample(above=_PROMPT.format("input()")),
    good=sample(above=_PROMPT.format("'Review a book.'")),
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
