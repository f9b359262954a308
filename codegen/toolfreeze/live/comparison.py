"""Compares the frozen tools with the listing of a framework or a server."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..settings import Settings
from .equivalence import (
    Difference,
    description_differences,
    differ,
    output_differences,
    schema_differences,
)
from .listings import ListedTool
from .listings.listed_tool import ASKS_SOMETIMES
from .project import Offered
from .verify import Verdict

_COMPARED_OPTIONS = (
    *("title", "read_only", "destructive", "idempotent", "open_world"),
    *("requires_confirmation", "strict"),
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
    found = list(_schema(record["input_schema"], offered))
    if tool.output_schema is not None:
        found += output_differences(record["output_schema"], tool.output_schema)
    # What the settings give is meant to differ from the source.
    configured = {k for key in (tool.name, record["source"]) for k in settings.options.get(key, ())}
    configured |= {"strict"} if settings.strict else set()
    unchecked = []
    for option, difference in _options(settings, record, tool):
        # No setting excuses a call that runs unasked where its framework would ask.
        is_lifted = option == "requires_confirmation" and tool.options[option]
        if option in configured and not is_lifted:
            unchecked.append(f"the settings give its {option}")
        else:
            found.append(difference)
    found = list(dict.fromkeys(found))
    omitted = [each.text for each in found if each.is_omission]
    if omitted[_MAX_OMISSIONS:]:
        omitted[_MAX_OMISSIONS:] = [f"and {len(omitted) - _MAX_OMISSIONS} more"]
    note = f"the listing leaves out {'; '.join(omitted)}" if omitted else None
    never_asks = settings.dispatch and not record["options"].get("requires_confirmation")
    if never_asks and ASKS_SOMETIMES in tool.options:
        unchecked.append("its framework may ask for approval of a call, and frozen calls never do")
    differences = [each.text for each in found if not each.is_omission]
    return Verdict(tool.name, differences, "; ".join(unchecked), note)


def _schema(frozen: Mapping[str, Any], offered: Offered) -> Iterator[Difference]:
    """Compare schemas. The listing may leave a constraint out only if the live function has it."""
    tool, own = offered.tool, offered.function_schema
    lacking = schema_differences(frozen, own, is_strict=False) if own else []
    for each in schema_differences(frozen, tool.schema, is_strict=tool.is_strict):
        if each.is_omission and not each.is_wording and (not own or each in lacking):
            yield Difference(f"{each.text}: it is frozen, but absent live")
        else:
            yield each


def _options(
    settings: Settings, record: Mapping[str, Any], tool: ListedTool
) -> Iterator[tuple[str, Difference]]:
    for each in description_differences(record["description"], tool, settings.description):
        yield "description", each
    for option in (each for each in _COMPARED_OPTIONS if each in tool.options):
        ours, theirs = record["options"].get(option), tool.options[option]
        if option == "strict" and ours is None:
            ours = settings.strict
        if option in ("requires_confirmation", "strict"):
            is_same = bool(ours) == bool(theirs)
        else:
            # Some servers make a title from the name.
            is_made_up = option == "title" and not ours and _letters(theirs) == _letters(tool.name)
            is_same = ours == theirs or is_made_up
        if not is_same:
            yield option, differ(option, ours, theirs)


def _letters(text: object) -> str:
    return "".join(filter(str.isalnum, str(text).casefold()))
