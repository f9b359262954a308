"""Every rule: its stable code, what it means, and a sample that breaks it and one that does not.

`toolfreeze explain`, the rule reference and the rules' tests are all made from this table.
"""

from typing import Literal, NamedTuple


class Rule(NamedTuple):
    """A sample is the file `tools.py`, under `settings` and then `mended_settings` as well."""

    code: str
    name: str
    # A "refusal" is an error that cannot be ignored: there is no tool to freeze in spite of it.
    level: Literal["refusal", "error", "warning"]
    explanation: str
    remedy: str
    broken: str = ""
    mended: str = ""
    settings: str = ""
    mended_settings: str = ""

    @property
    def severity(self) -> str:
        return "warning" if self.level == "warning" else "error"

    @property
    def can_ignore(self) -> bool:
        return self.level != "refusal"


def _tool(
    parameters: str = "",
    *,
    above: str = "@tool",
    doc: str = "Find a book.",
    returns: str = " -> str",
) -> str:
    return f'{above}\ndef find({parameters}){returns}:\n    """{doc}"""\n'.lstrip()


_TITLE = "Find a book.\n\n    Args:\n        title: Its title.\n    "
_GOOD = _tool("title: str", doc=_TITLE)
_LANGCHAIN = "from langchain_core.tools import tool\n\n"
_AGENTS = "from agents import function_tool\n\n"
_WITH_DB = """def with_db(function):
    wrapper = functools.wraps(function)(functools.partial(function, db=connect()))
    wrapper.__signature__ = without_db(function)
    return wrapper

@tool
@with_db"""
_PASSES_DB = """def with_db(function):
    @functools.wraps(function)
    def wrapper(**keywords):
        return function(db=connect(), **keywords)
    return wrapper

@tool
@with_db"""
_READER = """def reader(function):
    server.add_tool(function)
    return function

@reader"""
_OWN_SCHEMA = """class Isbn(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler): ...

@tool"""
_SHELF = "from __future__ import annotations\nfrom enum import Enum\n\n"
_LOCAL = '''def make():
    @tool
    def find(shelf: Shelf) -> str:
        """Find a book."""
'''

RULES = (
    Rule(
        "TF001",
        "syntax-error",
        "refusal",
        "The file is not Python, or cannot be read or decoded.",
        "Mend the file, or list it under `exclude`.",
        "@tool\ndef find(:\n",
        _GOOD,
    ),
    Rule(
        "TF002",
        "source-too-large",
        "refusal",
        "A file may hold 2 MiB, brackets 100 deep, and 1,000 terms in one chain of operators or "
        "branches in one `if`. The parser is not safe beyond that.",
        "Split the file or the expression, or list the file under `exclude`.",
    ),
    Rule(
        "TF003",
        "not-importable",
        "refusal",
        "Generated code imports each tool's module by name, so its path below a root has to be a "
        "module name, and to be the file which that name finds.",
        "Rename the file or its folders, or set `roots`.",
    ),
    Rule(
        "TF004",
        "no-tools",
        "error",
        "Only marked functions are tools by default, so that nothing reaches a model by accident.",
        "Mark functions with `@tool`, list your decorator under `decorators`, or pass `--public`.",
        _tool(above=""),
        _tool(),
    ),
    Rule(
        "TF005",
        "unused-options",
        "error",
        "An entry of the `options` setting names no tool, so a policy in it protects nothing.",
        "Key the entry by the tool's name, or by its `module:qualname`.",
        _tool(above="@tool(name='search')"),
        _tool(),
        "options = { find = { timeout = 5 } }",
    ),
    Rule(
        "TF006",
        "not-standalone",
        "warning",
        "A tool's module imports toolfreeze, so its first call fails where that is not installed.",
        "Use the `discover`, `options` and `inject` settings in place of `@tool` and `Injected`.",
        _tool(above="from toolfreeze import tool\n\n@tool"),
        _tool(above=""),
        "standalone = true",
        'discover = "public"',
    ),
    Rule(
        "TF101",
        "missing-docstring",
        "error",
        "A model chooses a tool by its description.",
        "Write a docstring, or give `description=`.",
        "@tool\ndef find() -> str: ...\n",
        _tool(),
    ),
    Rule(
        "TF102",
        "missing-summary",
        "warning",
        "The docstring has only sections, so the tool's description is empty.",
        "Open the docstring with a sentence that says what the tool does.",
        _tool("title: str", doc="Args:\n        title: Its title.\n    "),
        _GOOD,
    ),
    Rule(
        "TF103",
        "undocumented-parameter",
        "warning",
        "The model has only the parameter's name and type to go on.",
        "Describe it in the docstring, in `Field(description=...)`, or by a string in `Annotated`.",
        _tool("title: str"),
        _GOOD,
    ),
    Rule(
        "TF104",
        "unknown-documented-parameter",
        "warning",
        "The docstring describes a parameter that the function does not have.",
        "Correct the name, or remove the entry.",
        _tool(doc=_TITLE),
        _GOOD,
    ),
    Rule(
        "TF105",
        "unfoldable-description",
        "warning",
        "A description is made at run time, so the docstring stands in for it. Constants, "
        "f-strings, `+`, `join`, `format` and `dedent` do fold.",
        "Build the description from constants.",
        _tool(above="@tool(description=load_text())"),
        _tool(above="@tool(description='Find ' + 'it.')"),
    ),
    Rule(
        "TF201",
        "missing-hint",
        "error",
        "Without a hint there is no schema for the parameter. If the rule is ignored, it takes "
        "any value.",
        "Add a type hint. If the app supplies the parameter, list it under `inject`.",
        _tool("title", doc=_TITLE),
        _GOOD,
    ),
    Rule(
        "TF202",
        "unknown-type",
        "refusal",
        "toolfreeze reads the project's own source, the standard library's types and pydantic's. "
        "It does not guess at any other type or constraint.",
        "Map the type's dotted name to an annotation under `types`; or, if the app supplies the "
        "parameter, list it under `inject`.",
        _tool("title: ObjectId", above="from bson import ObjectId\n\n@tool", doc=_TITLE),
        mended_settings='types = { "bson.ObjectId" = "str" }',
    ),
    Rule(
        "TF203",
        "own-schema",
        "refusal",
        "The schema comes from code of yours, and none of that runs at build time.",
        "Map the class's dotted name to an annotation under `types`. Calls are still validated by "
        "the class itself.",
        _tool("title: Isbn", above=_OWN_SCHEMA, doc=_TITLE),
        mended_settings='types = { "tools.Isbn" = "str" }',
    ),
    Rule(
        "TF204",
        "ambiguous-name",
        "refusal",
        "What the name means depends on something that is known only at run time.",
        "Bind the name once, or to the same thing in each branch.",
        _tool(
            "title: Key",
            above="if LEGACY:\n    Key = int\nelse:\n    Key = str\n\n@tool",
            doc=_TITLE,
        ),
        _tool("title: Key", above="Key = int | str\n\n@tool", doc=_TITLE),
    ),
    Rule(
        "TF205",
        "unknown-default",
        "error",
        "A default made by another package's function may ask that package to supply the "
        "parameter, which the model must then not see.",
        "List the parameter under `inject`. If it is an ordinary default, ignore this rule there.",
        _tool("user: str = Provide('user')", above="from wiring import Provide\n\n@tool"),
        mended_settings='inject = ["user"]',
    ),
    Rule(
        "TF206",
        "local-class",
        "refusal",
        "The validator needs the real class. One that is local to a function, or defined only for "
        "type checkers, cannot be found from an annotation that is a string at run time.",
        "Define the class at the top level of a module.",
        _SHELF + _LOCAL.replace("    @", "    class Shelf(Enum):\n        TOP = 1\n\n    @"),
        f"{_SHELF}class Shelf(Enum):\n    TOP = 1\n\n{_LOCAL}",
    ),
    Rule(
        "TF207",
        "bad-schema",
        "refusal",
        "Pydantic refuses the parameter's type or constraints, or an argument schema given to the "
        "marker does not fit the function.",
        "Mend what the message names.",
        _tool(
            "title: str = Field(pattern='(')",
            above="from pydantic import Field\n\n@tool",
            doc=_TITLE,
        ),
        _tool(
            "title: str = Field(pattern='^.+$')",
            above="from pydantic import Field\n\n@tool",
            doc=_TITLE,
        ),
    ),
    Rule(
        "TF208",
        "missing-return-hint",
        "warning",
        "Without one there is no output schema, and a type checker knows nothing of the result.",
        "Add a return hint.",
        _tool(returns=""),
        _tool(),
    ),
    Rule(
        "TF209",
        "variadic-parameter",
        "warning",
        "The model can pass named parameters only, so `*args` and `**kwargs` stay empty.",
        "Name each parameter, or take a list or a dict.",
        _tool("**filters: str"),
        _GOOD,
    ),
    Rule(
        "TF301",
        "duplicate-name",
        "refusal",
        "A model calls a tool by its name alone.",
        "Rename one with `name=`, or give its module a prefix under `prefixes`.",
        _tool() + "\n" + _tool(above="@tool(name='find')").replace("def find", "def search"),
        _tool(),
    ),
    Rule(
        "TF302",
        "unportable-name",
        "refusal",
        "Every provider accepts a name of up to 64 ASCII letters, digits, `_` and `-` that starts "
        "with a letter or `_`. Some accept nothing else.",
        "Give the tool such a name with `name=`, or under `options`.",
        _tool(above="@tool(name='find a book')"),
        _tool(above="@tool(name='find_book')"),
    ),
    Rule(
        "TF303",
        "bad-option",
        "refusal",
        "A marker is given an option that does not exist, or a value of the wrong kind.",
        "Correct the option.",
        _tool(above="@tool(timeout=-1)"),
        _tool(above="@tool(timeout=5)"),
    ),
    Rule(
        "TF304",
        "unfoldable-option",
        "error",
        "Names and policies are frozen, so they must be known from source.",
        "Use a constant, or give the value under `options`, keyed by the tool's `module:qualname`.",
        _tool(above="@tool(timeout=load_timeout())"),
        _tool(above="@tool(timeout=2 * 60)"),
    ),
    Rule(
        "TF305",
        "dropped-protection",
        "error",
        "The framework would guard this tool with a guardrail, an auth check, an approval function "
        "or an enablement test. Frozen calls do not go through the framework.",
        "Move the check into the function, a decorator, a `before` hook, `tools.select(...)` or "
        "the `requires_confirmation` option, and then ignore this rule there.",
        _tool(above=_AGENTS + "@function_tool(is_enabled=is_admin)"),
        _tool(above=_AGENTS + "@function_tool(needs_approval=True)"),
    ),
    Rule(
        "TF306",
        "dropped-option",
        "warning",
        "A marker is given an option that frozen calls do nothing with.",
        "Check that the tool can do without it, and ignore this rule there.",
        _tool(above=_LANGCHAIN + "@tool(return_direct=True)"),
        _tool(above=_LANGCHAIN + "@tool"),
    ),
    Rule(
        "TF307",
        "server-protection",
        "warning",
        "The tool's server has auth or middleware, which frozen calls do not pass through.",
        "Do the same in a `before` hook or in your own server, and ignore this rule.",
        _tool(above="from fastmcp import FastMCP\n\nmcp = FastMCP(auth=verifier)\n\n@mcp.tool"),
        mended_settings='ignore = ["TF307"]',
    ),
    Rule(
        "TF308",
        "conditional-tool",
        "warning",
        "The framework offers the tool only under a condition. It is frozen whatever that gives.",
        "Leave it out with `tools.select(...)` where the condition fails, and ignore this rule.",
        'if ALLOW_WRITES:\n    @tool\n    def erase() -> str:\n        """Erase a book."""\n',
        _tool(),
    ),
    Rule(
        "TF401",
        "signature-rewritten",
        "refusal",
        "A decorator in the project changes `__signature__` or `__annotations__`, so the source "
        "does not show what the model should pass.",
        "Under `wrappers`, map the decorator's dotted name to the parameters that it supplies "
        "itself, or to `[]` if there are none.",
        _tool("db", above=_WITH_DB),
        mended_settings='wrappers = { "tools.with_db" = ["db"] }',
    ),
    Rule(
        "TF402",
        "decorator-above-marker",
        "refusal",
        "The marker replaces the function with an object. A decorator above it wraps that object, "
        "so calling the function would pass the decorator by.",
        "Move the decorator below the marker.",
        _tool(above=_LANGCHAIN + "@audited\n@tool"),
        _tool(above=_LANGCHAIN + "@tool\n@audited"),
    ),
    Rule(
        "TF403",
        "unlisted-decorator",
        "error",
        "A decorator or helper of the project registers the function as a tool. Freezing it would "
        "bypass whatever else that does on registering, so that is yours to decide.",
        "List it under `decorators`, or mark the function `# toolfreeze: skip`.",
        _tool(above=_READER),
        mended_settings='decorators = ["tools.reader"]',
    ),
    Rule(
        "TF404",
        "unreachable-tool",
        "refusal",
        "Generated code calls a function by its name, and this name holds something else by then, "
        "or the framework is given a wrapper that has no name.",
        "Give each tool a name of its own, and apply wrappers as decorators.",
        _tool(above="") + "\nserver.add_tool(audited(find))\n",
        _tool(above="@audited") + "\nserver.add_tool(find)\n",
    ),
    Rule(
        "TF405",
        "unfollowed-registration",
        "warning",
        "Something is registered as a tool, but source does not show which function it is.",
        "Register each function by name, or mark it with `@tool`. If this is inside a decorator or "
        "helper of yours, list that under `decorators`.",
        _tool() + "\nserver.add_tool(load_plugin())\n",
        _tool(),
    ),
    Rule(
        "TF406",
        "supplied-parameter",
        "warning",
        "A decorator of the project passes a parameter that the model is asked for as well.",
        "Under `wrappers`, map the decorator's dotted name to the parameters that it supplies.",
        _tool("db: str", above=_PASSES_DB),
        mended_settings='wrappers = { "tools.with_db" = ["db"] }',
    ),
    Rule(
        "TF501",
        "not-strict",
        "refusal",
        "Under `strict`, a provider takes only the schemas that its dialect can express.",
        "Change the parameter's type, or opt the tool out with `@tool(strict=False)`.",
        _tool("title: dict[str, str]", doc=_TITLE),
        _tool("title: dict[str, str]", above="@tool(strict=False)", doc=_TITLE),
        "strict = true",
    ),
    Rule(
        "TF502",
        "provider-limit",
        "error",
        "The tool is past a limit that the provider documents, so a request with it would fail.",
        "Make the schema smaller, or opt the tool out of `strict`.",
    ),
    Rule(
        "TF503",
        "unconfirmed-limit",
        "warning",
        "The tool is past a limit that the provider is reported to have, but does not document.",
        "Try the tool with that provider, and ignore this rule if it works.",
    ),
    Rule(
        "TF504",
        "request-limit",
        "warning",
        "Together the tools are more than the provider takes in one request.",
        "Send a part of them with `tools.select(...)`, or let the model search for them.",
    ),
)

BY_CODE = {rule.code: rule for rule in RULES}
BY_NAME = {rule.name: rule for rule in RULES}
