"""Rules for how a function is decorated and registered, and for what was recorded of it."""

from collections.abc import Iterator

from ..discover.resolved import ResolvedTool
from ..model.diagnostics import Problem
from .rule import DOCUMENTED, LANGCHAIN, error, fatal, sample, warning

_WITH_DB = """def with_db(function):
    wrapper = functools.wraps(function)(functools.partial(function, db=connect()))
    wrapper.__signature__ = without_db(function)
    return wrapper

@tool
@with_db"""

SIGNATURE_REWRITTEN = fatal(
    "TF401 signature-rewritten",
    explanation="A decorator in the project changes `__signature__` or `__annotations__`, so the "
    "source does not show what the model should pass.",
    remedy="Under `wrappers`, map the decorator's dotted name to the parameters that it supplies "
    "itself, or to `[]` if there are none. Or set `live` and run `toolfreeze record`.",
    bad=sample("db", above=_WITH_DB),
    good_settings='wrappers = { "tools.with_db" = ["db"] }',
)

DECORATOR_ABOVE_MARKER = fatal(
    "TF402 decorator-above-marker",
    explanation="The marker replaces the function with an object. A decorator above it wraps that "
    "object, so a direct call of the function would skip the decorator.",
    remedy="Move the decorator below the marker.",
    bad=sample(above=LANGCHAIN + "@audited\n@tool"),
    good=sample(above=LANGCHAIN + "@tool\n@audited"),
)

_READER = """def reader(function):
    server.add_tool(function)
    return function

@reader"""

UNLISTED_DECORATOR = error(
    "TF403 unlisted-decorator",
    explanation="A decorator or helper of the project registers the function as a tool. Frozen "
    "calls would skip anything else that it does when registering, so you must opt in.",
    remedy="List it under `decorators`, or mark the function `# toolfreeze: skip`. Or set `live` "
    "and run `toolfreeze record`.",
    bad=sample(above=_READER),
    good_settings='decorators = ["tools.reader"]',
)

_PASSES_DB = """def with_db(function):
    @functools.wraps(function)
    def wrapper(**keywords):
        return function(db=connect(), **keywords)
    return wrapper

@tool
@with_db"""

SUPPLIED_PARAMETER = warning(
    "TF406 supplied-parameter",
    explanation="A decorator of the project passes a parameter that the model is also asked for.",
    remedy="Under `wrappers`, map the decorator's dotted name to the parameters that it supplies.",
    bad=sample("db: str", above=_PASSES_DB),
    good_settings='wrappers = { "tools.with_db" = ["db"] }',
)

_SETS_DOCSTRING = """def documented(function):
    function.__doc__ = load_text(function.__name__)
    return server.tool(description="Find a book.")(function)

@documented"""

DOCSTRING_REWRITTEN = error(
    "TF409 docstring-rewritten",
    explanation="The decorator that registers the tool gives it another docstring at run time. The "
    "framework reads the parameters' descriptions from that, so the frozen ones would differ.",
    remedy="Write the text in the function's own docstring. If that says enough already, ignore "
    "this rule there.",
    bad=sample("title: str", above=_SETS_DOCSTRING),
    good=DOCUMENTED,
    settings='decorators = ["tools.documented"]',
)

UNREACHABLE_TOOL = fatal(
    "TF404 unreachable-tool",
    explanation="Generated code calls a function by its name. Here that name holds something else "
    "once the module is imported, or the framework is given a wrapper that has no name.",
    remedy="Give each tool a name of its own, and apply wrappers as decorators.",
    bad=sample(above="") + "\nserver.add_tool(audited(find))\n",
    good=sample(above="@audited") + "\nserver.add_tool(find)\n",
)

UNFOLLOWED_REGISTRATION = warning(
    "TF405 unfollowed-registration",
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

HANDWRITTEN_LISTING = warning(
    "TF407 unreadable-definition",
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

UNDISPATCHED_DEFINITION = warning(
    "TF410 undispatched-definition",
    explanation="Frozen calls need a hand-written definition's function, and must enforce all of "
    "its schema. Otherwise the tool is left out.",
    remedy="Set `dispatch = false` to freeze the definitions alone. Or add the function to a dict "
    "under the tool's name, and write the schema with the keywords that are enforced.",
    bad=_DEFINITION + sample(),
    good=_DEFINITION + _LOOK_UP.format("title"),
)

DEFINITION_MISMATCH = error(
    "TF411 definition-mismatch",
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

UNREADABLE_FEATURE = warning(
    "TF412 unreadable-feature",
    explanation="A server's instructions, or one of its prompts or resources, is known only at run "
    "time. tools.json leaves that part out, so `diff` does not see it change.",
    remedy="Write it from constants, or set `live` to the server and run `toolfreeze record`. "
    "If it is meant to vary, ignore this rule there.",
    bad=sample(above=_PROMPT.format("input()")),
    good=sample(above=_PROMPT.format("'Review a book.'")),
)

_SDK = "from mcp.server import MCPServer\n\nmcp = MCPServer()\n\n@mcp.tool()"
_FETCHED = 'mcp._tool_manager.get_tool("find")'

EDITED_DEFINITION = error(
    "TF413 edited-definition",
    explanation="Code changes a tool's schema or description after its framework has made the "
    "tool, so the source does not show what the model is sent. "
    "With `dispatch = true`, this is error TF305 or TF310.",
    remedy="Make the change in the tool's declaration. Or set `live` to the server, or to a "
    "function that returns it with the change made, and run `toolfreeze record`.",
    bad=sample("title: str", above=_SDK) + f'\n{_FETCHED}.parameters["required"] = []\n',
    good=sample('title: str = ""', above=_SDK),
    settings="dispatch = false",
)

UNMATCHED_PATTERN = error(
    "TF408 unmatched-pattern",
    explanation="An entry of the `functions` setting fits no function, so a tool that was meant is "
    "missing.",
    remedy="Write `module:function`, `module:Class.method` or `module:Class.*`.",
    bad=sample(above="").replace("def find", "def search"),
    good=sample(above=""),
    settings='functions = ["tools:find"]',
)

OUTDATED_FACT = fatal(
    "TF601 outdated-fact",
    explanation="A recorded fact stands for some source text, and for the declarations that this "
    "text leads to. One of them has changed since it was recorded.",
    remedy="Run `toolfreeze record`, and commit what it writes.",
)

LISTED_GUARD = error(
    "TF602 listed-guard",
    explanation="The tool is known from its framework's listing, where its calls pass through a "
    "wrapper or a check that its definition does not show. Frozen calls go straight to the "
    "function.",
    remedy="Set `dispatch = false` to keep calls in the framework. Or do the same in a decorator "
    "or a `before` hook, and then ignore this rule there.",
)


def check_tool(tool: ResolvedTool) -> Iterator[Problem]:
    if tool.candidate.forwarded_docstring and tool.docstring_error and tool.spec.parameters:
        yield DOCSTRING_REWRITTEN.problem(
            "its decorator gives it a docstring that is known only at run time"
        )
