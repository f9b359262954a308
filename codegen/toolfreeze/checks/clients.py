"""Rules for what makes a client drop a tool or a server, or misleads it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..discover.resolved import ResolvedTool
from ..runtime import subschemas
from ..runtime.providers.patterns import portable
from ..source.nodes import Attribute, Call, Lambda, Name
from ..source.walk import walk
from .rule import TITLE_DOC, Rule, Violation, sample

_MCP = ("mcp", "fastmcp")
_SERVER = "from fastmcp import FastMCP\n\nmcp = FastMCP()\n\n@mcp.tool"


class SentTool(NamedTuple):
    """A tool and its record. `reordered` is its record with sets reversed, if that differs."""

    tool: ResolvedTool
    record: dict[str, Any]
    reordered: dict[str, Any] | None

    def is_sent_by(self, *packages: str) -> bool:
        """Whether one of these, or by default any code but ours, sends the schema as it stands.

        Our own definitions mend what they can.
        """
        candidate = self.tool.candidate
        found = {each.framework.packages[0] for each in candidate.markers if each.framework}
        senders = {each.partition(".")[0] for each in found} - {"toolfreeze"}
        return bool(candidate.handwritten or senders.intersection(packages or senders))

    def parameters(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yield each schema that a parameter holds or refers to, with the parameter's name."""
        root = self.record["input_schema"]
        for name, schema in root.get("properties", {}).items():
            yield from ((name, each) for each in subschemas.reach(schema, root))


ARRAY_WITHOUT_ITEMS = Rule(
    code="TF510",
    name="array-without-items",
    level="warning",
    explanation="The server sends an array schema with no `items`, as pydantic writes for a tuple "
    "of fixed length. VS Code refuses such a tool.",
    remedy="Use a list, with `min_length` and `max_length` if need be, or a model. In a schema "
    "that is written by hand, add `items`.",
    bad=sample("title: tuple[str, str]", above=_SERVER, doc=TITLE_DOC),
    good=sample("title: list[str]", above=_SERVER, doc=TITLE_DOC),
)


@ARRAY_WITHOUT_ITEMS.checks(SentTool)
def check_items(sent: SentTool) -> Iterator[Violation]:
    for name, schema in sent.parameters() if sent.is_sent_by(*_MCP) else ():
        if "array" in subschemas.listed_types(schema) and "items" not in schema:
            yield Violation(f"{name} is sent with an array that has no `items`", name)


def _with_pattern(pattern: str) -> str:
    above = f"from pydantic import Field\n{_SERVER}"
    return sample(f"title: str = Field(pattern=r'{pattern}')", above=above, doc=TITLE_DOC)


REFUSED_PATTERN = Rule(
    code="TF511",
    name="refused-pattern",
    level="warning",
    explanation="The server sends a pattern that JavaScript does not compile under its `u` flag. "
    "Clients then fail each call of the tool, or drop the whole server.",
    remedy="Leave out flags such as `(?i)`, `(?P<name>`, `\\A`, `\\z` and needless backslashes.",
    bad=_with_pattern("(?i)^[a-z]+$"),
    good=_with_pattern("^[A-Za-z]+$"),
)
# What JavaScript may take although it is not portable.
_JAVASCRIPT = re.compile(r"\\[pPkc0-9]|\\u\{|\(\?<\w|\(\?[ims-]+:|\[[^\]]*(\[(?!:)|&&|--|~~|\|\|)")


@REFUSED_PATTERN.checks(SentTool)
def check_patterns(sent: SentTool) -> Iterator[Violation]:
    if not sent.is_sent_by(*_MCP):
        return
    results = ((None, each) for each in subschemas.walk(sent.record["output_schema"] or {}))
    for name, schema in (*sent.parameters(), *results):
        for each in filter(None, (schema.get("pattern"), *schema.get("patternProperties", ()))):
            if portable(str(each)) != each and not _JAVASCRIPT.search(str(each)):
                yield Violation(
                    f"JavaScript refuses the pattern {each} of {name or 'its result'}", name
                )


_MAX_NAME = 50

LONG_NAME = Rule(
    code="TF512",
    name="long-name",
    level="warning",
    explanation="MCP clients put the server's name before the tool's. Cursor drops a tool if the "
    "two come to 60 characters, and providers refuse a name of over 64.",
    remedy=f"Keep the name to {_MAX_NAME} characters.",
    bad=sample(
        above=f"{_SERVER}(name='find_a_book_by_its_title_or_its_author_on_any_of_the_shelves')"
    ),
    good=sample(above=_SERVER),
)


@LONG_NAME.checks(SentTool)
def check_name_length(sent: SentTool) -> Iterator[Violation]:
    if sent.is_sent_by(*_MCP) and (length := len(sent.record["name"])) > _MAX_NAME:
        yield Violation(
            f"a name of {length} characters leaves clients too little room for a prefix"
        )


UNSTABLE_LISTING = Rule(
    code="TF513",
    name="unstable-listing",
    level="warning",
    explanation="What the framework sends depends on the order of a set, the clock or chance. It "
    "changes at each launch, which defeats prompt caching and has clients ask for approval again.",
    remedy="Use `sorted(...)` or a tuple. For a time or an id, default to None and make the value "
    "in the function.",
    bad=sample("title: str = ' '.join({'Emma', 'Persuasion'})", above=_SERVER, doc=TITLE_DOC),
    good=sample("title: str = ' '.join(('Emma', 'Persuasion'))", above=_SERVER, doc=TITLE_DOC),
)
_VOLATILE = ("now", "utcnow", "today", "time", "time_ns", "uuid1", "uuid4", "getpid", "token_hex")


@UNSTABLE_LISTING.checks(SentTool)
def check_is_stable(sent: SentTool) -> Iterator[Violation]:
    if not sent.is_sent_by():
        return
    if sent.reordered:
        ours, theirs = (
            e["input_schema"].get("properties", {}) for e in (sent.record, sent.reordered)
        )
        for name in [each for each in ours if ours[each] != theirs.get(each)] or [None]:
            yield Violation(f"{name or 'its definition'} follows the order of a set", name)
    for name, parameter in sent.tool.signature.visible.items():
        nodes = list(walk(parameter.node))
        # A factory runs for each call, and is not listed.
        for node in () if any(isinstance(each, Lambda) for each in nodes) else nodes:
            match node:
                case Call(Attribute(_, called) | Name(called), args) if called in _VOLATILE:
                    # `datetime.time(9)` is a constant.
                    if called != "time" or not (args or node.keywords):
                        yield Violation(f"{name} is listed with the result of {called}()", name)


CONTRADICTORY_HINT = Rule(
    code="TF514",
    name="contradictory-hint",
    level="warning",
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


@CONTRADICTORY_HINT.checks(SentTool)
def check_hints(sent: SentTool) -> Iterator[Violation]:
    words = [each.lower() for each in _VERB.findall(sent.record["name"])]
    options = sent.record["options"]
    verb, second, *_ = *words, "", ""
    # The first word may be a product's, as in `jira_delete_issue`.
    if second in (*_DESTROYS, "create", "remove") and verb not in (*_READS, *_ASKS):
        verb = second
    if verb in _WRITES and options.get("read_only"):
        yield Violation(f"its name says {verb}, and it is marked read-only")
    elif verb in _DESTROYS and options.get("destructive") is False:
        yield Violation(f"its name says {verb}, and it is marked as not destructive")
    elif verb in _READS and options.get("destructive") and not {"and", "or"}.intersection(words):
        yield Violation(f"its name says {verb}, and it is marked destructive")


INVISIBLE_TEXT = Rule(
    code="TF515",
    name="invisible-text",
    level="warning",
    explanation="A description holds characters that a model reads and a reviewer does not see. "
    "They may hide instructions, or come from a backslash in a docstring, as in `\\b`.",
    remedy="Remove them. If a backslash was meant, make the docstring a raw string.",
    bad=sample(doc="Find a\\u200b book."),
    good=sample(),
)
# Joiners and marks of direction are part of emoji and of some scripts, so they count only in ASCII.
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\u3164\ufeff]"
    r"|[\U000e0000-\U000e01ef]"
    r"|(?<![^\x00-\x7f])[\u200c-\u200f\ufe00-\ufe0e](?![^\x00-\x7f\u200c-\u200f])"
)


@INVISIBLE_TEXT.checks(SentTool)
def check_is_visible(sent: SentTool) -> Iterator[Violation]:
    for name, described in ((None, sent.record), *sent.parameters()):
        if found := _INVISIBLE.search(str(described.get("description", ""))):
            where = f"the description of {name}" if name else "its description"
            yield Violation(f"{where} holds the invisible character U+{ord(found[0]):04X}", name)
