"""Rules for a tool's decorators."""

from collections.abc import Iterator

from ..discover.resolved import ResolvedTool
from .rule import DOCUMENTED, TITLE_DOC, Rule, Violation, sample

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
