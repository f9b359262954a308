"""Rules for what makes a provider or a client refuse a tool, or misleads it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..discover.resolved import ResolvedTool
from ..model.diagnostics import Problem
from ..runtime import providers, subschemas
from ..runtime.providers.base import ProviderOptionError, option
from ..runtime.providers.patterns import portable
from ..schema.describe import Description
from ..schema.examples import mismatches
from ..source.nodes import Attribute, Call, Lambda, Name
from ..source.walk import walk
from .rule import SERVER, error, fatal, sample, warning

_MCP = ("mcp", "fastmcp")
_USUAL_NAME = r"[\w-]{1,64}"
_NAMES = {"gemini": r"[A-Za-z_][\w.:-]{0,63}", "mcp": r"[\w.-]{1,128}"}


class SentTool(NamedTuple):
    """A tool and its record. `reordered` is its record with sets reversed, if it uses any."""

    tool: ResolvedTool
    record: dict[str, Any]
    reordered: dict[str, Any] | None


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
    bad=sample("title: dict[str, str]"),
    good=sample("title: dict[str, str]", above="@tool(strict=False)"),
    settings="strict = true",
)

_UNSET = "UNSET = object()\n\n@tool"

CANNOT_LEAVE_OUT = error(
    "TF507 cannot-leave-out",
    explanation="OpenAI's strict mode makes the model send every parameter and key. Where the type "
    "takes None, a null means None, so the model cannot leave a value alone.",
    remedy="Opt the tool out with `@tool(strict=False)`, or take None out of the type. If None "
    "does what leaving it out does, ignore this rule there.",
    bad=sample("title: str | None = UNSET", above=_UNSET),
    good=sample("title: str = UNSET", above=_UNSET),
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
    bad=sample("title: str", above="@tool(examples=[{'name': 'Emma'}])"),
    good=sample("title: str", above="@tool(examples=[{'title': 'Emma'}])"),
)

RESERVED_PROVIDER_OPTION = fatal(
    "TF506 reserved-provider-option",
    explanation="`provider_options` adds fields to a definition. If it replaced the name or the "
    "schema, the model would be told of a tool other than the one that runs.",
    remedy="Remove the field, and change the function or the option that it comes from.",
    bad=sample(above="@tool(provider_options={'anthropic': {'name': 'search'}})"),
    good=sample(above="@tool(name='search')"),
)

ARRAY_WITHOUT_ITEMS = warning(
    "TF510 array-without-items",
    explanation="The server sends an array schema with no `items`, as pydantic writes for a tuple "
    "of fixed length, or as its own code leaves an optional list by keeping only the `type` of "
    "an `anyOf`. VS Code refuses such a tool.",
    remedy="Use a list, with `min_length` and `max_length` if need be, or a model. In a schema "
    "that is written or rewritten by hand, keep `items`.",
    bad=sample("title: tuple[str, str]", above=SERVER),
    good=sample("title: list[str]", above=SERVER),
)

_FIELD = f"from pydantic import Field\n{SERVER}"

REFUSED_PATTERN = warning(
    "TF511 refused-pattern",
    explanation="The server sends a pattern that JavaScript does not compile under its `u` flag. "
    "Clients then fail each call of the tool, or drop the whole server.",
    remedy="Leave out flags such as `(?i)`, `(?P<name>`, `\\A`, `\\z` and needless backslashes.",
    bad=sample("title: str = Field(pattern=r'(?i)^[a-z]+$')", above=_FIELD),
    good=sample("title: str = Field(pattern=r'^[A-Za-z]+$')", above=_FIELD),
)
# What JavaScript may take although it is not portable.
_JAVASCRIPT = re.compile(r"\\[pPkc0-9]|\\u\{|\(\?<\w|\(\?[ims-]+:|\[[^\]]*(\[(?!:)|&&|--|~~|\|\|)")

LONG_NAME = warning(
    "TF512 long-name",
    explanation="MCP clients put the server's name before the tool's. Cursor drops a tool if the "
    "two come to 60 characters, and providers refuse a name of over 64. The server counts under "
    "its own name, or as 9 characters if that is a title with spaces.",
    remedy="Shorten the tool's name or the server's. If users are told to add the server under a "
    "shorter name, list TF512 under `ignore`.",
    bad=sample(
        above=f"{SERVER}(name='find_a_book_by_its_title_or_its_author_on_any_of_the_shelves')"
    ),
    good=sample(above=SERVER),
)

UNSTABLE_LISTING = warning(
    "TF513 unstable-listing",
    explanation="What the framework sends depends on the order of a set, the clock or chance. It "
    "changes at each launch, which defeats prompt caching and has clients ask for approval again.",
    remedy="Use `sorted(...)` or a tuple. For a time or an id, default to None and make the value "
    "in the function.",
    bad=sample("title: str = ' '.join({'Emma', 'Persuasion'})", above=SERVER),
    good=sample("title: str = ' '.join(('Emma', 'Persuasion'))", above=SERVER),
)
_VOLATILE = ("now", "utcnow", "today", "time", "time_ns", "uuid1", "uuid4", "getpid", "token_hex")

CONTRADICTORY_HINT = warning(
    "TF514 contradictory-hint",
    explanation="A hint says the opposite of the tool's name. Clients run a read-only or harmless "
    "tool without asking, and ask each time for a destructive one.",
    remedy="Correct the hint, or the name.",
    bad=sample(above="@tool(name='delete_book', read_only=True)"),
    good=sample(above="@tool(name='delete_book', destructive=True)"),
)
_READS = ("get", "list", "read", "search", "find")
_ASKS = ("can", "check", "describe", "estimate", "is", "plan", "preview", "show", "validate")
_DESTROYS = ("delete", "destroy", "erase", "purge", "wipe")
_WRITES = (*_DESTROYS, "remove", "create", "update", "write", "insert", "upload", "rename", "send")
_VERB = re.compile(r"[A-Z]?[a-z]+")

INVISIBLE_TEXT = warning(
    "TF515 invisible-text",
    explanation="A description holds characters that a model reads and a reviewer does not see. "
    "They may hide instructions, or come from a backslash in a docstring, as in `\\b`.",
    remedy="Remove them. If a backslash was meant, make the docstring a raw string.",
    bad=sample(doc="Find a\\u200b book."),
    good=sample(),
)
# Joiners and marks of direction are part of emoji and of some scripts, so they count only in ASCII.
_INVISIBLE = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\u3164\ufeff]"
    r"|[\U000e0000-\U000e01ef]"
    r"|(?<![^\x00-\x7f])[\u200c-\u200f\ufe00-\ufe0e](?![^\x00-\x7f\u200c-\u200f])"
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


def check_sent(sent: SentTool) -> Iterator[Problem]:
    record, candidate = sent.record, sent.tool.candidate
    root = record["input_schema"]
    parts: list[tuple[str | None, dict[str, Any]]] = [
        (name, each)
        for name, schema in root.get("properties", {}).items()
        for each in subschemas.reach(schema, root)
    ]
    for name, described in ((None, record), *parts):
        text = str(described.get("description", "")).replace("\n", " ")
        # The pattern is slow to compile, and most text has no need of it.
        if not (text.isascii() and text.isprintable()) and (found := re.search(_INVISIBLE, text)):
            where = f"the description of {name}" if name else "its description"
            message = f"{where} holds the invisible character U+{ord(found[0]):04X}"
            yield INVISIBLE_TEXT.problem(message, name)
    if record["options"] and (message := _contradiction(record["name"], record["options"])):
        yield CONTRADICTORY_HINT.problem(message)

    # Our own definitions mend what they can. Any other code sends the schema as it stands.
    senders = {each.packages[0].partition(".")[0] for each in candidate.frameworks}
    if candidate.handwritten or senders - {"toolfreeze"}:
        yield from _unstable(sent)
    if not (candidate.handwritten or senders.intersection(_MCP)):
        return
    results = ((None, each) for each in subschemas.walk(record["output_schema"] or {}))
    for name, schema in (*parts, *results):
        if name and "array" in subschemas.listed_types(schema) and "items" not in schema:
            message = f"{name} is sent with an array that has no `items`"
            yield ARRAY_WITHOUT_ITEMS.problem(message, name)
        for each in filter(None, (schema.get("pattern"), *schema.get("patternProperties", ()))):
            if portable(str(each)) != each and not _JAVASCRIPT.search(str(each)):
                message = f"JavaScript refuses the pattern {each} of {name or 'its result'}"
                yield REFUSED_PATTERN.problem(message, name)


def _unstable(sent: SentTool) -> Iterator[Problem]:
    if sent.reordered and sent.reordered != sent.record:
        ours, theirs = (
            e["input_schema"].get("properties", {}) for e in (sent.record, sent.reordered)
        )
        for name in [each for each in ours if ours[each] != theirs.get(each)] or [None]:
            message = f"{name or 'its definition'} follows the order of a set"
            yield UNSTABLE_LISTING.problem(message, name)
    for name, parameter in sent.tool.signature.visible.items():
        nodes = list(walk(parameter.node))
        # A factory runs for each call, and is not listed.
        for node in () if any(isinstance(each, Lambda) for each in nodes) else nodes:
            match node:
                case Call(Attribute(_, called) | Name(called), args) if called in _VOLATILE:
                    # `datetime.time(9)` is a constant.
                    if called != "time" or not (args or node.keywords):
                        message = f"{name} is listed with the result of {called}()"
                        yield UNSTABLE_LISTING.problem(message, name)


def _contradiction(name: str, options: dict[str, Any]) -> str:
    words = [each.lower() for each in _VERB.findall(name)]
    verb, second, *_ = *words, "", ""
    # The first word may be a product's, as in `jira_delete_issue`.
    if second in (*_DESTROYS, "create", "remove") and verb not in (*_READS, *_ASKS):
        verb = second
    if verb in _WRITES and options.get("read_only"):
        return f"its name says {verb}, and it is marked read-only"
    if verb in _DESTROYS and options.get("destructive") is False:
        return f"its name says {verb}, and it is marked as not destructive"
    if verb in _READS and options.get("destructive") and not {"and", "or"}.intersection(words):
        return f"its name says {verb}, and it is marked destructive"
    return ""
