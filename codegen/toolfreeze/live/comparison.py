"""Compares the frozen tools with the listing of a framework or a server."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from ..schema import docstrings
from ..settings import Settings
from .equivalence import differ, says_the_same, schema_differences
from .listings import ListedTool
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
        tool, origin = listed[name]
        if name in frozen:
            yield _verdict(settings, frozen[name], tool)
        elif origin.source in skipped if origin else name in skipped_names:
            yield Verdict(name, [], "it is marked `# toolfreeze: skip`", is_compared=False)
        else:
            yield Verdict(name, ["it is offered live, but not frozen"])


def _verdict(settings: Settings, record: Mapping[str, Any], tool: ListedTool) -> Verdict:
    # What the `options` setting gives is meant to differ from the source.
    configured = {k for key in (tool.name, record["source"]) for k in settings.options.get(key, ())}
    found = schema_differences(record["input_schema"], tool.schema, is_strict=tool.is_strict)
    description = tool.description
    if settings.description == "summary" and not says_the_same(record["description"], description):
        description = docstrings.parse(description).summary
    if "description" not in configured and not says_the_same(record["description"], description):
        found.append(differ("description", record["description"], tool.description))
    for option in _COMPARED_OPTIONS:
        ours, theirs = record["options"].get(option), tool.options.get(option)
        is_approval = option == "requires_confirmation"
        # No setting excuses a call that runs unasked where its framework would ask.
        is_compared = option not in configured or (is_approval and theirs)
        is_same = bool(ours) == bool(theirs) if is_approval else ours == theirs
        if option in tool.options and is_compared and not is_same:
            found.append(differ(option, ours, theirs))
    omitted = list(dict.fromkeys(each.text for each in found if each.is_omission))
    more = f" and {len(omitted) - _MAX_OMISSIONS} more" if omitted[_MAX_OMISSIONS:] else ""
    return Verdict(
        tool.name,
        list(dict.fromkeys(each.text for each in found if not each.is_omission)),
        note=f"the listing leaves out {'; '.join(omitted[:_MAX_OMISSIONS])}{more}"
        if omitted
        else None,
    )
