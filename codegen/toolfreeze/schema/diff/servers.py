"""Compares servers and agents: the tools that each offers, its prompts and its resources."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from ...model.features import SECTIONS
from .contract import Contract, Record
from .narrowing import moved
from .pairing import Change, Kind, blind_spots, came_or_went, fields, paired, reworded, where_read

# The lists that a server and a prompt hold, with the field that identifies each item.
_MEMBERS = {**SECTIONS, "other_tools": "name", "arguments": "name"}
# No URI changes with the name of a variable in its template.
_VARIABLE = re.compile(r"\{\w+\}")
_TEXTS = ("name", "instructions", "description")


def server_changes(old: Contract, new: Contract) -> Iterator[Change]:
    # What has become of a tool everywhere is not told again for each server.
    had, has = (Counter(each["name"] for each in side.tools) for side in (old, new))
    told = {e["source"] for e in (*old.tools, *new.tools) if had[e["name"]] != has[e["name"]]}

    def kept_tools(server: Record) -> Hashable:
        return frozenset(name for name in server.get("tools", ()) if had[name] and has[name])

    def largest_of_kind(server: Record) -> Hashable:
        """One that is split up lives on in the server that mounts the parts."""
        side = old.servers if server in old.servers else new.servers
        alike = (each for each in side if each.get("kind") == server.get("kind"))
        return server is max(alike, key=lambda e: len(e.get("tools", ()))) and server.get("kind")

    keys = fields("source"), fields("kind", "name"), kept_tools, fields("kind"), largest_of_kind
    for before, after in paired(old.servers, new.servers, *keys):
        label, noun = (after or before)["source"], (after or before).get("kind", "server")
        if before and after:
            is_unread = bool("tools" in after.get("unread", ()) or blind_spots(new, old))
            yield from _offered(before, after, told, is_unread)
            parts = (set(each.get("unread", ())) for each in (before, after))
            for change in where_read(_member("", before, after), *parts):
                yield change._replace(tool=label, source=label)
            continue
        # It may be in a file that cannot be read, which has been told.
        unread = blind_spots(new, old) if before else blind_spots(old, new)
        if all(each.severity != "error" for each in unread):
            change = came_or_went("", f"{noun} ", is_removed=bool(before))
            yield change._replace(tool=label, source=label)


def _offered(old: Record, new: Record, told: set[str], is_unread: bool) -> Iterator[Change]:
    ours, theirs = (
        [{"name": name, "source": source} for name, source in each.get("tools", {}).items()]
        for each in (old, new)
    )
    for before, after in paired(ours, theirs, fields("name"), fields("source")):
        name, source = (before or after)["name"], (before or after)["source"]
        if source in told or before.get("name") == after.get("name"):
            continue
        kind: Kind = "breaking" if before else "compatible"
        what = "now offered by" if after else "no longer offered by"
        if before and after:
            what = f"renamed to {after['name']} in"
        elif after and "tools" in old.get("unread", ()):
            continue
        elif before and is_unread:
            kind, what = "unreadable", "cannot be read in the new version's listing of"
        renamed_to = after.get("name") if before else None
        yield Change(kind, "", f"{what} {new['source']}", None, name, renamed_to, source)


def _member(place: str, old: Record, new: Record) -> Iterator[Change]:
    """Compare two versions of a server, or of one of its prompts, arguments or resources."""
    for field in _TEXTS:
        yield from reworded(place, field, old.get(field), new.get(field))
    if old.get("mime_type") != new.get("mime_type"):
        yield Change("breaking", place, moved(old, new, "mime_type"))
    if new.get("required") and not old.get("required"):
        yield Change("breaking", place, "is now required")
    elif old.get("required") and not new.get("required"):
        yield Change("compatible", place, "is no longer required")
    for section, key in _MEMBERS.items():
        keys = fields(key), lambda each: _VARIABLE.sub("{}", each.get("uri_template", ""))
        for before, after in paired(old.get(section, ()), new.get(section, ()), *keys):
            inner = f"{place}.{section}.{(before or after).get(key)}".removeprefix(".")
            if before and after:
                yield from _member(inner, before, after)
            elif after.get("required"):
                yield Change("breaking", inner, "added, and required")
            else:
                yield came_or_went(inner, is_removed=bool(before))
