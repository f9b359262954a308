"""Compares the frozen tools with the listing of a framework or a server."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..schema import docstrings
from ..settings import Settings
from .equivalence import Difference, differ, says_the_same, schema_differences
from .listings import ListedTool
from .listings.listed_tool import ASKS_SOMETIMES
from .project import Offered
from .verify import Verdict

_COMPARED_OPTIONS = (
    *("title", "read_only", "destructive", "idempotent", "open_world"),
    "requires_confirmation",
)
_MAX_OMISSIONS = 3


def compare(
    settings: Settings,
    records: Sequence[Mapping[str, Any]],
    listing: Sequence[Offered],
    skipped: Collection[str],
) -> Iterator[Verdict]:
    """Give a verdict on each tool of either side. `skipped` sources are left out on purpose."""
    listed = {each.tool.name: each for each in listing}
    frozen = {each["name"]: each for each in records}
    skipped_names = {source.replace(":", ".").rpartition(".")[2] for source in skipped}
    for name in sorted(frozen.keys() | listed.keys()):
        if name not in listed:
            yield Verdict(name, ["it is frozen, but not offered live"])
            continue
        origin = listed[name].origin
        if name in frozen:
            yield _verdict(settings, frozen[name], listed[name])
        elif origin.source in skipped if origin else name in skipped_names:
            yield Verdict(name, [], "it is marked `# toolfreeze: skip`", is_compared=False)
        else:
            yield Verdict(name, ["it is offered live, but not frozen"])


def _verdict(settings: Settings, record: Mapping[str, Any], offered: Offered) -> Verdict:
    tool = offered.tool
    # What the `options` setting gives is meant to differ from the source.
    configured = {k for key in (tool.name, record["source"]) for k in settings.options.get(key, ())}
    found = [*_schema(record["input_schema"], offered), *_options(record, tool, configured)]
    texts = [tool.description]
    if settings.description == "summary":
        texts.append(docstrings.parse(tool.description).summary)
    is_same = any(says_the_same(record["description"], each) for each in texts)
    if not (is_same or "description" in configured):
        found.append(differ("description", record["description"], tool.description))
    found = list(dict.fromkeys(found))
    omitted = [each.text for each in found if each.is_omission]
    if omitted[_MAX_OMISSIONS:]:
        omitted[_MAX_OMISSIONS:] = [f"and {len(omitted) - _MAX_OMISSIONS} more"]
    note = f"the listing leaves out {'; '.join(omitted)}" if omitted else None
    unchecked = None
    never_asks = settings.dispatch and not record["options"].get("requires_confirmation")
    if never_asks and ASKS_SOMETIMES in tool.options:
        unchecked = "its framework may ask for approval of a call, and frozen calls never do"
    return Verdict(tool.name, [d.text for d in found if not d.is_omission], unchecked, note)


def _schema(frozen: Mapping[str, Any], offered: Offered) -> Iterator[Difference]:
    """Compare schemas. The listing may leave a constraint out only if the live function has it."""
    tool, own = offered.tool, offered.function_schema
    lacking = schema_differences(frozen, own, is_strict=False) if own else []
    for each in schema_differences(frozen, tool.schema, is_strict=tool.is_strict):
        if each.is_omission and (not own or each in lacking):
            yield Difference(f"{each.text}: it is frozen, but absent live")
        else:
            yield each


def _options(
    record: Mapping[str, Any], tool: ListedTool, configured: Collection[str]
) -> Iterator[Difference]:
    for option in (each for each in _COMPARED_OPTIONS if each in tool.options):
        ours, theirs = record["options"].get(option), tool.options[option]
        if option == "requires_confirmation":
            # No setting excuses a call that runs unasked where its framework would ask.
            is_same = bool(ours) == bool(theirs) or (option in configured and not theirs)
        else:
            # Some servers make a title from the name.
            is_made_up = option == "title" and not ours and _letters(theirs) == _letters(tool.name)
            is_same = ours == theirs or is_made_up or option in configured
        if not is_same:
            yield differ(option, ours, theirs)


def _letters(text: object) -> str:
    return "".join(filter(str.isalnum, str(text).casefold()))
