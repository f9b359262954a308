"""Rules about what providers accept in one tool's definition."""

import re
from collections.abc import Iterator

from ..discover.resolved import ResolvedTool
from ..runtime import providers
from ..runtime.providers.definitions import ProviderOptionError, option
from ..schema.describe import Description
from ..schema.examples import mismatches
from .rule import TITLE_DOC, Rule, Violation, sample

_USUAL_NAME = r"[\w-]{1,64}"
_NAMES = {"gemini": r"[A-Za-z_][\w.:-]{0,63}", "mcp": r"[\w.-]{1,128}"}

UNPORTABLE_NAME = Rule(
    code="TF302",
    name="unportable-name",
    level="fatal",
    explanation="One of the `providers` does not accept the tool's name. All accept up to 64 ASCII "
    "letters, digits, `_` and `-` that start with a letter or `_`.",
    remedy="Give the tool such a name with `name=`, or under `options`.",
    bad=sample(above="@tool(name='find a book')"),
    good=sample(above="@tool(name='find_book')"),
)


@UNPORTABLE_NAME.checks(ResolvedTool)
def check_name(tool: ResolvedTool) -> Iterator[Violation]:
    patterns = {each: _NAMES.get(each, _USUAL_NAME) for each in tool.providers or ["mcp"]}
    name = tool.spec.name
    if refusing := [e for e, form in patterns.items() if not re.fullmatch(form, name, re.ASCII)]:
        yield Violation(f"the name {name!r} is not accepted by {', '.join(refusing)}")


# `schema.dialects` detects these four while it converts a schema to a provider's dialect.
NOT_STRICT = Rule(
    code="TF501",
    name="not-strict",
    level="fatal",
    explanation="The provider's strict mode cannot express a parameter's schema.",
    remedy="Change the parameter's type, or opt the tool out with `@tool(strict=False)`.",
    bad=sample("title: dict[str, str]", doc=TITLE_DOC),
    good=sample("title: dict[str, str]", above="@tool(strict=False)", doc=TITLE_DOC),
    settings="strict = true",
)

_UNSET = "UNSET = object()\n\n@tool"

CANNOT_LEAVE_OUT = Rule(
    code="TF507",
    name="cannot-leave-out",
    level="error",
    explanation="OpenAI's strict mode makes the model send every parameter and key. Where the type "
    "takes None, a null means None, so the model cannot leave a value alone.",
    remedy="Opt the tool out with `@tool(strict=False)`, or take None out of the type. If None "
    "does what leaving it out does, ignore this rule there.",
    bad=sample("title: str | None = UNSET", above=_UNSET, doc=TITLE_DOC),
    good=sample("title: str = UNSET", above=_UNSET, doc=TITLE_DOC),
    settings="strict = true",
)

PROVIDER_LIMIT = Rule(
    code="TF502",
    name="provider-limit",
    level="error",
    explanation="The tool exceeds a limit that the provider documents, so a request with it would "
    "fail.",
    remedy="Make the schema smaller, or opt the tool out of `strict`.",
)

UNCONFIRMED_LIMIT = Rule(
    code="TF503",
    name="unconfirmed-limit",
    level="warning",
    explanation="The tool exceeds a limit that users of the provider have reported, but that the "
    "provider does not document.",
    remedy="Try the tool with that provider. If it works, ignore this rule there.",
)

BAD_EXAMPLE = Rule(
    code="TF505",
    name="bad-example",
    level="fatal",
    explanation="An example is the arguments of one call, and must fit the tool's input schema. "
    "Anthropic refuses a request with one that does not, and other models would imitate it.",
    remedy="Write the example as a model would send it: JSON values under the parameters' names.",
    bad=sample("title: str", above="@tool(examples=[{'name': 'Emma'}])", doc=TITLE_DOC),
    good=sample("title: str", above="@tool(examples=[{'title': 'Emma'}])", doc=TITLE_DOC),
)


@BAD_EXAMPLE.checks(Description)
def check_examples(description: Description) -> Iterator[Violation]:
    record = description.record
    found = mismatches(option(record, "examples") or (), record["input_schema"])
    for number, reason in found.items():
        yield Violation(f"example {number} does not fit the schema: {reason}")


RESERVED_PROVIDER_OPTION = Rule(
    code="TF506",
    name="reserved-provider-option",
    level="fatal",
    explanation="`provider_options` adds fields to a definition. If it replaced the name or the "
    "schema, the model would be told of a tool other than the one that runs.",
    remedy="Remove the field, and change the function or the option that it comes from.",
    bad=sample(above="@tool(provider_options={'anthropic': {'name': 'search'}})"),
    good=sample(above="@tool(name='search')"),
)


@RESERVED_PROVIDER_OPTION.checks(Description)
def check_provider_options(description: Description) -> Iterator[Violation]:
    # This covers providers that the settings leave out, since `serve` defines MCP's at run time.
    record = description.record
    for name in option(record, "provider_options") or ():
        try:
            providers.provider(name).define(record, record["input_schema"], False)
        except ProviderOptionError as error:
            yield Violation(str(error))
