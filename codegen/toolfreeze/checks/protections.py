"""Rules for what guards a tool in its framework, and would not guard a frozen call."""

from collections.abc import Iterator

from ..discover.flow.records import FindingKind
from ..discover.options import ToolOptions
from ..frameworks.roles import Protection
from ..model.diagnostics import Problem
from .options import DROPPED_OPTION, UNKNOWN_KEYWORD
from .registration import EDITED_DEFINITION, HANDWRITTEN_LISTING, UNFOLLOWED_REGISTRATION
from .rule import SERVER, Rule, error, sample

_AGENTS = "from agents import function_tool\n\n"
_MAX_SKIPPED = 4
_OR_STAY = "If calls stay in the framework, set `dispatch = false`. Otherwise"

DROPPED_PROTECTION = error(
    "TF305 dropped-protection",
    explanation="The framework would guard this tool with a guardrail, an auth check, an approval "
    "function or a test of whether it is enabled, or would filter its results or errors. Or the "
    "app's own dispatcher does more than choose a hand-written tool. Frozen calls go through "
    "neither.",
    remedy="Move the check into the function, a decorator, a `before` hook, `tools.select(...)` or "
    "the `requires_confirmation` option, and then ignore this rule there. If calls stay in the "
    "framework, set `dispatch = false`.",
    bad=sample(above=_AGENTS + "@function_tool(is_enabled=is_admin)"),
    good=sample(above=_AGENTS + "@function_tool(needs_approval=True)"),
)

SERVER_PROTECTION = error(
    "TF307 server-protection",
    explanation="The tool's server or agent has auth, middleware or hooks, which frozen calls do "
    "not pass through.",
    remedy=f"{_OR_STAY} do the same in a `before` hook or in your own server, and ignore this "
    "rule there.",
    bad=sample(above=SERVER.replace("()", "(auth=verifier)")),
    good=sample(above=SERVER.replace("()", "(auth=verifier)  # toolfreeze: ignore[TF307]")),
)

CONDITIONAL_TOOL = error(
    "TF308 conditional-tool",
    explanation="The framework offers the tool only under a condition. A frozen call would run "
    "whether or not that condition holds.",
    remedy=f"{_OR_STAY} leave it out with `tools.select(...)` where the condition fails, and "
    "ignore this rule there.",
    bad='if ALLOW_WRITES:\n    @tool\n    def erase() -> str:\n        """Erase a book."""\n',
    good=sample(),
)

POSSIBLE_PROTECTION = error(
    "TF309 possible-protection",
    explanation="A call may take tools away at run time, but the source shows neither whether it "
    "does nor which ones. A frozen call would run any of them.",
    remedy=f"{_OR_STAY} leave the same tools out with `tools.select(...)`, and ignore this rule "
    "there.",
    bad=sample(above=SERVER) + "\nfor name in disabled_tools():\n    mcp.remove_tool(name)\n",
    good=sample(above=SERVER),
)

UNFOLLOWED_USE = error(
    "TF310 unfollowed-use",
    explanation="A server, an agent, a toolset or a tool is passed to another package's code, or "
    "is used in a way that toolfreeze has not classified. That may add a protection, which frozen "
    "calls would not apply.",
    remedy=f"{_OR_STAY} put any guard that it adds in a `before` hook or `tools.select(...)`, "
    "and ignore this rule there.",
    bad=sample(above="import gateway\n" + SERVER) + "\ngateway.protect(mcp)\n",
    good=sample(above=SERVER) + "\nmcp.run()\n",
)

_CONFIRMED = sample(
    above="from pydantic_ai import Agent\nfrom toolfreeze import tool\n\n"
    "@tool(requires_confirmation=True)"
)

POLICY_BYPASSED = error(
    "TF311 policy-bypassed",
    explanation="A tool with a toolfreeze policy or an `Injected` parameter is given straight to a "
    "framework. That calls the plain function, so it applies no policy and lets the model fill the "
    "parameter.",
    remedy="Give the framework `adapt(tools)`, from its module in `toolfreeze.integrations`. "
    "That needs `dispatch = true`.",
    bad=_CONFIRMED + "\nagent = Agent(tools=[find])\n",
    good=_CONFIRMED,
)

TOO_COMPLEX = error(
    "TF312 too-complex",
    explanation="Following a module or an entry point took too many steps, or over 4 MiB of "
    "source leads to tools only through other files. So a protection may have been missed, and "
    "the tools that could be reached are refused.",
    remedy="Move the code that defines and registers tools to functions and modules of its own, "
    "or narrow `roots` to the code that serves them.",
)

# The rule and the message for each kind of finding.
FINDINGS: dict[FindingKind, tuple[Rule, str]] = {
    "protection": (
        DROPPED_PROTECTION,
        "frozen calls of {tools} would lose the protection of {subject}",
    ),
    "possible-protection": (POSSIBLE_PROTECTION, "{subject} may take away any of {tools}"),
    "server-protection": (SERVER_PROTECTION, "{subject} does not apply to frozen calls of {tools}"),
    "conditional": (
        CONDITIONAL_TOOL,
        "whether the framework offers {tools} is decided here, at run time",
    ),
    "renames": (
        DROPPED_OPTION,
        "{subject} does not rename {tools}: set `prefixes` or `options`, "
        "or set `live` and run `toolfreeze record`",
    ),
    "dropped": (DROPPED_OPTION, "{subject} has no effect on frozen calls of {tools}"),
    "unclassified": (UNFOLLOWED_USE, "{subject} is not known, and may protect {tools}"),
    "edited": (EDITED_DEFINITION, "source cannot tell what {subject} does to {tools}"),
    "escape": (UNFOLLOWED_USE, "{subject} is not followed, and may protect {tools}"),
    "handed-over": (POLICY_BYPASSED, "{subject} will call {tools} without {lost}"),
    "unfollowed": (UNFOLLOWED_REGISTRATION, "{subject}"),
    "listing": (HANDWRITTEN_LISTING, "source cannot tell which tools {subject} lists"),
    "too-complex": (
        TOO_COMPLEX,
        "this module cannot be followed to the end, and may guard {tools}",
    ),
}

# With `dispatch = false`, calls stay in the framework, and these rules have nothing to report.
_OF_FRAMEWORKS = (DROPPED_PROTECTION, SERVER_PROTECTION, CONDITIONAL_TOOL, POSSIBLE_PROTECTION)
ABOUT_CALLS = tuple(e.code for e in (*_OF_FRAMEWORKS, UNFOLLOWED_USE, TOO_COMPLEX, UNKNOWN_KEYWORD))


def check_options(options: ToolOptions) -> Iterator[Problem]:
    if options.candidate.is_conditional:
        yield CONDITIONAL_TOOL.problem(f"{options.name} is a tool only under a condition")
    if (written := options.candidate.handwritten) and (found := list(written.skipped)):
        if len(found) > _MAX_SKIPPED:
            found[_MAX_SKIPPED:] = [f"{len(found) - _MAX_SKIPPED} more"]
        yield DROPPED_PROTECTION.problem(
            f"frozen calls would skip {' and '.join(found)}: if that guards "
            "nothing, ignore this rule on its line or on its function"
        )
    for use in options.keywords:
        if isinstance(use.role, Protection) and not use.is_off:
            message = f"frozen calls would lose the protection of {use.marker}({use.name}=...)"
            yield DROPPED_PROTECTION.problem(message)
        elif use.option == "requires_confirmation" and use.unknown:
            yield DROPPED_PROTECTION.problem(f"{use.name} is known only at run time: {use.unknown}")
