"""Compares the entry of a server in tools.json with the server that was listed."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..model.features import SECTIONS, item_of
from ..settings import Settings
from .equivalence import description_differences, differ
from .listings import ListedTool
from .verify import Verdict

Entry = Mapping[str, Any]


def entries(settings: Settings) -> list[Entry]:
    """Read the generated package's servers and agents. Raises OSError or ValueError."""
    return list(json.loads(Path(settings.output, "tools.json").read_bytes()).get("servers", ()))


def entry_for(
    servers: Sequence[Entry], path: str | None, names: Collection[str], is_server: bool
) -> Entry | None:
    """Find what was listed: by its path, or else the server whose tools are most like its own."""
    alike = [each for each in servers if is_server and each["kind"] == "server"]
    alike.sort(key=lambda each: len(each.get("tools", {}).keys() ^ names))
    return next(iter([each for each in servers if each["source"] == path] or alike), None)


def records_of(
    entry: Entry,
    servers: Sequence[Entry],
    records: Sequence[dict[str, Any]],
    names: Collection[str],
) -> list[dict[str, Any]]:
    """Return the records to compare with a listing, under the names that they have there."""
    others = (each for each in servers if entry["kind"] == "registry" or each["kind"] != "registry")
    owned = {source for each in others for source in each.get("tools", {}).values()}
    # A tool that only other servers offer is not missing from this one.
    found = {e["name"]: e for e in records if e["source"] not in owned or e["name"] in names}
    for name, source in entry.get("tools", {}).items():
        same = [each for each in records if each["source"] == source]
        # One function may be registered under several names, of which a namespace changes each.
        record = max(same, key=lambda each: (each["name"] == name, name.endswith(each["name"])))
        found[name] = {**record, "name": name}
    return list(found.values())


def compare(entry: Entry, live: Entry) -> Verdict:
    """Compare all but the tools. `live` lacks each key that the server failed to list."""
    differences: list[str] = []
    unchecked = []
    for part in ("instructions", *SECTIONS):
        if part in entry.get("unread", ()):
            unchecked.append(f"source cannot tell all of its {part}")
        elif part not in live:
            unchecked.append(f"it did not list its {part}")
        elif part in SECTIONS:
            listed = [item_of(each) for each in live[part]]
            differences += _items(part, SECTIONS[part], entry.get(part, ()), listed)
        elif entry.get(part, "").split() != (live[part] or "").split():
            differences.append(differ(part, entry.get(part), live[part]).text)
    return Verdict(entry["source"], differences, "; ".join(unchecked))


def _items(place: str, key: str, frozen: Sequence[Entry], listed: Sequence[Entry]) -> Iterator[str]:
    # A URL gets a slash after its host.
    ours, theirs = ({each[key].rstrip("/"): each for each in side} for side in (frozen, listed))
    for name in sorted(ours.keys() | theirs.keys()):
        inner = f"{place}.{name}"
        if name not in theirs:
            yield f"{inner}: it is frozen, but not offered live"
        elif name not in ours:
            yield f"{inner}: it is offered live, but not frozen"
        else:
            one, other = ours[name], theirs[name]
            for field in ("name", "description", "mime_type", "required"):
                if not _agree(field, one.get(field), other.get(field), place.endswith("arguments")):
                    yield differ(f"{inner}.{field}", one.get(field), other.get(field)).text
            arguments = (each.get("arguments", ()) for each in (one, other))
            yield from _items(f"{inner}.arguments", "name", *arguments)


def _agree(field: str, frozen: Any, live: Any, is_argument: bool) -> bool:
    """Tell whether two values are the same, but for what a framework fills in or leaves out."""
    if field == "required":
        return bool(frozen) == bool(live)
    ours, theirs = (" ".join((each or "").split()) for each in (frozen, live))
    if field == "description":
        # FastMCP moves a docstring's entries to the arguments, and adds a note on each one's type.
        if is_argument:
            return theirs.startswith(ours)
        listed = ListedTool("", live, {}, may_be_shortened=True)
        return all(each.is_omission for each in description_differences(frozen or "", listed, None))
    # FastMCP 2 puts a mount's prefix before the name of a resource too.
    return not ours or f"_{theirs}".endswith(f"_{ours}")
