"""Rules for a tool's decorators."""

from collections.abc import Iterator

from ..discover.candidates import Candidate, UnlistedRegistrar
from ..discover.decorators import Wrapper
from ..discover.resolved import ResolvedTool
from .rule import Rule, Violation
from .samples import DOCUMENTED, TITLE_DOC, sample


def _tool_parameters(tool: ResolvedTool) -> list[str]:
    return [param.name for param in tool.candidate.function.node.params]


def _has_fixed_signature(wrapper: Wrapper) -> bool:
    """Tell whether a wrapper takes only the parameters that it names, and copies no signature."""
    is_variadic = any(param.kind in ("*", "**") for param in wrapper.node.params)
    return not (is_variadic or wrapper.node.decorators)


_WITH_DB = """def with_db(function):
    wrapper = functools.wraps(function)(functools.partial(function, db=connect()))
    wrapper.__signature__ = without_db(function)
    return wrapper

@tool
@with_db"""

SIGNATURE_REWRITTEN = Rule(
    code="TF401",
    name="signature-rewritten",
    level="fatal",
    explanation="A decorator in the project changes `__signature__` or `__annotations__`, so the "
    "source does not show what the model should pass.",
    remedy="Under `wrappers`, map the decorator's dotted name to the parameters that it supplies "
    "itself, or to `[]` if there are none. Or set `live` and run `toolfreeze record`.",
    bad=sample("db", above=_WITH_DB),
    good_settings='wrappers = { "tools.with_db" = ["db"] }',
)


@SIGNATURE_REWRITTEN.checks(ResolvedTool)
def check_signature(tool: ResolvedTool) -> Iterator[Violation]:
    if (assigned := tool.assigned_signature) and assigned.sets_signature:
        yield Violation(
            "its signature is assigned to: list under `wrappers` the parameters that this "
            f"removes, as {assigned.name!r} = [...]"
        )
    for decorator in tool.decorators:
        if decorator.sets_signature or any(
            [param.name for param in wrapper.node.params] != _tool_parameters(tool)
            for wrapper in filter(_has_fixed_signature, decorator.wrappers)
        ):
            yield Violation(
                f"@{decorator.name} rewrites the signature: list under `wrappers` the parameters "
                f"that it supplies, if any, as {decorator.name!r} = [...]"
            )


_LANGCHAIN = "from langchain_core.tools import tool\n\n"

DECORATOR_ABOVE_MARKER = Rule(
    code="TF402",
    name="decorator-above-marker",
    level="fatal",
    explanation="The marker replaces the function with an object. A decorator above it wraps that "
    "object, so a direct call of the function would skip the decorator.",
    remedy="Move the decorator below the marker.",
    bad=sample(above=_LANGCHAIN + "@audited\n@tool"),
    good=sample(above=_LANGCHAIN + "@tool\n@audited"),
)


@DECORATOR_ABOVE_MARKER.checks(ResolvedTool)
def check_order(tool: ResolvedTool) -> Iterator[Violation]:
    for decorator in tool.decorators:
        if decorator.above_marker:
            yield Violation(
                f"@{decorator.name} is given the object that @{decorator.above_marker} returns, "
                "not the function, so frozen calls would skip it: move it below"
            )


_READER = """def reader(function):
    server.add_tool(function)
    return function

@reader"""

UNLISTED_DECORATOR = Rule(
    code="TF403",
    name="unlisted-decorator",
    level="error",
    explanation="A decorator or helper of the project registers the function as a tool. Frozen "
    "calls would skip anything else that it does when registering, so you must opt in.",
    remedy="List it under `decorators`, or mark the function `# toolfreeze: skip`. Or set `live` "
    "and run `toolfreeze record`.",
    bad=sample(above=_READER),
    good_settings='decorators = ["tools.reader"]',
)


@UNLISTED_DECORATOR.checks(Candidate)
def check_listed(candidate: Candidate) -> Iterator[Violation]:
    for each in candidate.obstacles:
        if isinstance(each, UnlistedRegistrar):
            yield Violation(
                f"{each.name} registers it as a tool: list {each.name!r} under `decorators`"
            )


_PASSES_DB = """def with_db(function):
    @functools.wraps(function)
    def wrapper(**keywords):
        return function(db=connect(), **keywords)
    return wrapper

@tool
@with_db"""

SUPPLIED_PARAMETER = Rule(
    code="TF406",
    name="supplied-parameter",
    level="warning",
    explanation="A decorator of the project passes a parameter that the model is also asked for.",
    remedy="Under `wrappers`, map the decorator's dotted name to the parameters that it supplies.",
    bad=sample("db: str", above=_PASSES_DB),
    good_settings='wrappers = { "tools.with_db" = ["db"] }',
)


@SUPPLIED_PARAMETER.checks(ResolvedTool)
def check_supplied(tool: ResolvedTool) -> Iterator[Violation]:
    for decorator in tool.decorators:
        for wrapper in decorator.wrappers:
            # Such wrappers break another rule, if they differ from the tool at all.
            if _has_fixed_signature(wrapper) or wrapper.takes_only_args:
                continue
            own = {param.name for param in wrapper.node.params}
            for name in wrapper.passes:
                if name in _tool_parameters(tool) and name not in own:
                    yield Violation(f"@{decorator.name} passes {name} itself", name)


_SETS_DOCSTRING = """def documented(function):
    function.__doc__ = load_text(function.__name__)
    return server.tool(description="Find a book.")(function)

@documented"""

DOCSTRING_REWRITTEN = Rule(
    code="TF409",
    name="docstring-rewritten",
    level="error",
    explanation="The decorator that registers the tool gives it another docstring at run time. The "
    "framework reads the parameters' descriptions from that, so the frozen ones would differ.",
    remedy="Write the text in the function's own docstring. If that says enough already, ignore "
    "this rule there.",
    bad=sample("title: str", above=_SETS_DOCSTRING, doc=TITLE_DOC),
    good=DOCUMENTED,
    settings='decorators = ["tools.documented"]',
)


@DOCSTRING_REWRITTEN.checks(ResolvedTool)
def check_docstring_is_known(tool: ResolvedTool) -> Iterator[Violation]:
    if tool.candidate.forwarded_docstring and tool.docstring_error and tool.spec.parameters:
        yield Violation("its decorator gives it a docstring that is known only at run time")
