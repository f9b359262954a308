"""Rules for what makes a client drop a tool or a server, or misleads it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..discover.resolved import ResolvedTool
from ..model.diagnostics import Problem
from ..runtime import subschemas
from ..runtime.providers.patterns import portable
from ..source.nodes import Attribute, Call, Lambda, Name
from ..source.walk import walk
from .rule import (
    SERVER,
    TITLE_DOC,
    sample,
    warning,
)

_MCP = ("mcp", "fastmcp")


class SentTool(NamedTuple):
    """A tool and its record. `reordered` is its record with sets reversed, if that differs."""

    tool: ResolvedTool
    record: dict[str, Any]
    reordered: dict[str, Any] | None


ARRAY_WITHOUT_ITEMS = warning(
    "TF510 array-without-items",
    explanation="The server sends an array schema with no `items`, as pydantic writes for a tuple "
    "of fixed length, or as its own code leaves an optional list by keeping only the `type` of "
    "an `anyOf`. VS Code refuses such a tool.",
    remedy="Use a list, with `min_length` and `max_length` if need be, or a model. In a schema "
    "that is written or rewritten by hand, keep `items`.",
    bad=sample("title: tuple[str, str]", above=SERVER, doc=TITLE_DOC),
    good=sample("title: list[str]", above=SERVER, doc=TITLE_DOC),
)


def _with_pattern(pattern: str) -> str:
    above = f"from pydantic import Field\n{SERVER}"
    return sample(f"title: str = Field(pattern=r'{pattern}')", above=above, doc=TITLE_DOC)


REFUSED_PATTERN = warning(
    "TF511 refused-pattern",
    explanation="The server sends a pattern that JavaScript does not compile under its `u` flag. "
    "Clients then fail each call of the tool, or drop the whole server.",
    remedy="Leave out flags such as `(?i)`, `(?P<name>`, `\\A`, `\\z` and needless backslashes.",
    bad=_with_pattern("(?i)^[a-z]+$"),
    good=_with_pattern("^[A-Za-z]+$"),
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
    bad=sample("title: str = ' '.join({'Emma', 'Persuasion'})", above=SERVER, doc=TITLE_DOC),
    good=sample("title: str = ' '.join(('Emma', 'Persuasion'))", above=SERVER, doc=TITLE_DOC),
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
    senders = {m.framework.packages[0].partition(".")[0] for m in candidate.markers if m.framework}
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
    if sent.reordered:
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
