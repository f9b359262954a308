"""Rules about what providers accept in one tool's definition."""

import re
from collections.abc import Iterator

from ..discover.resolved import ResolvedTool
from ..model.diagnostics import Problem
from ..runtime import providers
from ..runtime.providers.base import ProviderOptionError, option
from ..schema.describe import Description
from ..schema.examples import mismatches
from .rule import (
    TITLE_DOC,
    error,
    fatal,
    sample,
    warning,
)

_USUAL_NAME = r"[\w-]{1,64}"
_NAMES = {"gemini": r"[A-Za-z_][\w.:-]{0,63}", "mcp": r"[\w.-]{1,128}"}

UNPORTABLE_NAME = fatal(
    "TF302 unportable-name",
    explanation="One of the `providers` does not accept the tool's name. All accept up to 64 ASCII "
    "letters, digits, `_` and `-` that start with a letter or `_`.",
    remedy="Give the tool such a name with `name=`, or under `options`.",
    bad=sample(above="@tool(name='find a book')"),
    good=sample(above="@tool(name='find_book')"),
)

# `schema.dialects` detects these four while it converts a schema to a provider's dialect.
NOT_STRICT = fatal(
    "TF501 not-strict",
    explanation="The provider's strict mode cannot express a parameter's schema.",
    remedy="Change the parameter's type, or opt the tool out with `@tool(strict=False)`.",
    bad=sample("title: dict[str, str]", doc=TITLE_DOC),
    good=sample("title: dict[str, str]", above="@tool(strict=False)", doc=TITLE_DOC),
    settings="strict = true",
)

_UNSET = "UNSET = object()\n\n@tool"

CANNOT_LEAVE_OUT = error(
    "TF507 cannot-leave-out",
    explanation="OpenAI's strict mode makes the model send every parameter and key. Where the type "
    "takes None, a null means None, so the model cannot leave a value alone.",
    remedy="Opt the tool out with `@tool(strict=False)`, or take None out of the type. If None "
    "does what leaving it out does, ignore this rule there.",
    bad=sample("title: str | None = UNSET", above=_UNSET, doc=TITLE_DOC),
    good=sample("title: str = UNSET", above=_UNSET, doc=TITLE_DOC),
    settings="strict = true",
)

PROVIDER_LIMIT = error(
    "TF502 provider-limit",
    explanation="The tool exceeds a limit that the provider documents, so a request with it would "
    "fail.",
    remedy="Make the schema smaller, or opt the tool out of `strict`.",
)

UNCONFIRMED_LIMIT = warning(
    "TF503 unconfirmed-limit",
    explanation="The tool exceeds a limit that users of the provider have reported, but that the "
    "provider does not document.",
    remedy="Try the tool with that provider. If it works, ignore this rule there.",
)

BAD_EXAMPLE = fatal(
    "TF505 bad-example",
    explanation="An example is the arguments of one call, and must fit the tool's input schema. "
    "Anthropic refuses a request with one that does not, and other models would imitate it.",
    remedy="Write the example as a model would send it: JSON values under the parameters' names.",
    bad=sample("title: str", above="@tool(examples=[{'name': 'Emma'}])", doc=TITLE_DOC),
    good=sample("title: str", above="@tool(examples=[{'title': 'Emma'}])", doc=TITLE_DOC),
)

RESERVED_PROVIDER_OPTION = fatal(
    "TF506 reserved-provider-option",
    explanation="`provider_options` adds fields to a definition. If it replaced the name or the "
    "schema, the model would be told of a tool other than the one that runs.",
    remedy="Remove the field, and change the function or the option that it comes from.",
    bad=sample(above="@tool(provider_options={'anthropic': {'name': 'search'}})"),
    good=sample(above="@tool(name='search')"),
)


def check_tool(tool: ResolvedTool) -> Iterator[Problem]:
    patterns = {each: _NAMES.get(each, _USUAL_NAME) for each in tool.providers or ["mcp"]}
    name = tool.spec.name
    if refusing := [e for e, form in patterns.items() if not re.fullmatch(form, name, re.ASCII)]:
        yield UNPORTABLE_NAME.problem(f"the name {name!r} is not accepted by {', '.join(refusing)}")


def check_description(description: Description) -> Iterator[Problem]:
    record, schema = description.record, description.record["input_schema"]
    for number, reason in mismatches(option(record, "examples") or (), schema).items():
        yield BAD_EXAMPLE.problem(f"example {number} does not fit the schema: {reason}")
    # This covers providers that the settings leave out, since `serve` defines MCP's at run time.
    for name in option(record, "provider_options") or ():
        try:
            providers.provider(name).define(record, schema, False)
        except ProviderOptionError as problem:
            yield RESERVED_PROVIDER_OPTION.problem(str(problem))
