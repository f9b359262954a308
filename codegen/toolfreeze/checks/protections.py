"""Rules for what guards a tool in its framework, and would not guard a frozen call."""

from collections.abc import Iterator

from ..discover.candidates import ToolsChanged
from ..discover.options import ToolOptions
from ..frameworks.roles import Protection
from .rule import Rule, Violation
from .samples import sample

_AGENTS = "from agents import function_tool\n\n"

DROPPED_PROTECTION = Rule(
    code="TF305",
    name="dropped-protection",
    level="error",
    explanation="The framework would guard this tool with a guardrail, an auth check, an approval "
    "function or a test of whether it is enabled. Frozen calls do not go through the framework.",
    remedy="Move the check into the function, a decorator, a `before` hook, `tools.select(...)` or "
    "the `requires_confirmation` option, and then ignore this rule there.",
    bad=sample(above=_AGENTS + "@function_tool(is_enabled=is_admin)"),
    good=sample(above=_AGENTS + "@function_tool(needs_approval=True)"),
)


@DROPPED_PROTECTION.checks(ToolOptions)
def check_protective_keywords(options: ToolOptions) -> Iterator[Violation]:
    for use in options.keywords:
        if isinstance(use.role, Protection) and not use.is_off:
            yield Violation(
                f"frozen calls would lose the protection of {use.marker}({use.name}=...)"
            )
        elif use.option == "requires_confirmation" and use.unknown:
            yield Violation(f"{use.name} is known only at run time: {use.unknown}")


@DROPPED_PROTECTION.checks(ToolsChanged)
def check_protective_calls(site: ToolsChanged) -> Iterator[Violation]:
    if site.effect == "protection":
        yield Violation(f"{site.written}() does not apply to frozen calls")


SERVER_PROTECTION = Rule(
    code="TF307",
    name="server-protection",
    level="warning",
    explanation="The tool's server has auth or middleware, which frozen calls do not pass through.",
    remedy="Do the same in a `before` hook or in your own server, and ignore this rule.",
    bad=sample(above="from fastmcp import FastMCP\n\nmcp = FastMCP(auth=verifier)\n\n@mcp.tool"),
    good_settings='ignore = ["TF307"]',
)


@SERVER_PROTECTION.checks(ToolOptions)
def check_server_keywords(options: ToolOptions) -> Iterator[Violation]:
    for use in options.keywords:
        if use.role == "server-protection":
            yield Violation(f"its server's {use.name}= does not apply to frozen calls")


@SERVER_PROTECTION.checks(ToolsChanged)
def check_server_calls(site: ToolsChanged) -> Iterator[Violation]:
    if site.effect == "server-protection":
        yield Violation(f"{site.written}() does not apply to frozen calls")


CONDITIONAL_TOOL = Rule(
    code="TF308",
    name="conditional-tool",
    level="warning",
    explanation="The framework offers the tool only under a condition. It is frozen whether or not "
    "that condition holds.",
    remedy="Leave it out with `tools.select(...)` where the condition fails, and ignore this rule.",
    bad='if ALLOW_WRITES:\n    @tool\n    def erase() -> str:\n        """Erase a book."""\n',
    good=sample(),
)


@CONDITIONAL_TOOL.checks(ToolOptions)
def check_unconditional(options: ToolOptions) -> Iterator[Violation]:
    if options.candidate.is_conditional:
        yield Violation(f"{options.name} is a tool only under a condition")
