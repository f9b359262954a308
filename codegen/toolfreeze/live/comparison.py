"""Compares tools.json with the listing of a framework or a server."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..model.features import SECTIONS, item_of
from ..model.outcomes import REMOVAL
from ..runtime.providers.mcp import HINTS
from ..schema.handwritten import definition_of
from ..schema.normalize import normalize
from ..settings import Settings
from . import equivalence
from .equivalence import Difference, description_differences, differ, schema_differences
from .listings.listed_tool import ASKS_SOMETIMES, ListedTool, Listing

Entry = Mapping[str, Any]

_FLAGS = ("requires_confirmation", "strict", "app_only")
_COMPARED_OPTIONS = ("title", *HINTS, *_FLAGS, "examples", "provider_options")
_MAX_OMISSIONS = 3
_HANDOFF_DIFFERS = "source does not show all that is sent of it: run `toolfreeze record`"
HANDOFF_NOT_FROZEN = "it leads to another agent, and so is frozen only with `dispatch = false`"


class Verdict(NamedTuple):
    """The result for one tool or server. `unchecked` says what could not be compared, and why."""

    name: str
    differences: list[str]
    unchecked: str | None = None
    note: str | None = None
    is_compared: bool = True


def verdict_on(name: str, found: Iterable[Difference], unchecked: list[str]) -> Verdict:
    """Sort what was found into differences, places that were not compared, and a note."""
    differences: list[str] = []
    omitted: list[str] = []
    for each in dict.fromkeys(found):
        (unchecked if each.is_doubt else omitted if each.omitted else differences).append(each.text)
    if omitted[_MAX_OMISSIONS:]:
        omitted[_MAX_OMISSIONS:] = [f"and {len(omitted) - _MAX_OMISSIONS} more"]
    note = f"the listing leaves out {'; '.join(omitted)}" if omitted else None
    return Verdict(name, differences, "; ".join(unchecked), note)


def stored(settings: Settings, path: str = "tools.json") -> Any:
    """Read a file of the generated package. Raises OSError or ValueError."""
    return json.loads(Path(settings.output, path).read_bytes())


def compare(
    settings: Settings, listings: Sequence[Listing], skipped: Collection[str]
) -> tuple[list[Verdict], list[Verdict]]:
    """Give a verdict on each tool that is listed or should be, and on servers and agents.

    `skipped` sources are left out on purpose.
    """
    document = stored(settings)
    entries, records = document.get("servers", ()), document["tools"]
    servers = [each for each in entries if each["kind"] != "registry"]
    verdicts: list[Verdict] = []
    others: list[Verdict] = []
    listed: list[Entry | None] = []
    seen, sources = set[str](), {each["source"] for each in records}
    for listing in listings:
        entry = listed_entry(entries, listing, records)
        frozen = _records(records, entries, entry, listing.tools, is_whole=not listings[1:])
        agents = (entry or {}).get("other_tools", ())
        found = _verdicts(settings, frozen, listing.tools, skipped, sources, agents)
        label = f"{entry['source']}: " if entry and listings[1:] else ""
        verdicts += (each._replace(name=label + each.name) for each in found)
        listed += [entry]
        others += [_server(entry, listing.features)] if entry and listing.features else []
        seen.update(each["source"] for each in frozen.values())
    for each in (each for each in servers if each not in listed and "tools" in each):
        # A server all of whose tools were compared may well be mounted in a listed one.
        if (any(listed) and each["kind"] == "agent") or not seen.issuperset(each["tools"].values()):
            others.append(Verdict(each["source"], [], is_compared=False))
    seen.update(source for each in entries for source in each.get("tools", {}).values())
    why = "it is not listed, and source does not show which server or agent offers it"
    unseen = (each["name"] for each in records if each["source"] not in seen)
    return verdicts + [Verdict(name, [], why, is_compared=False) for name in unseen], others


def _verdicts(
    settings: Settings,
    frozen: Entry,
    listing: Sequence[ListedTool],
    skipped: Collection[str],
    sources: Collection[str],
    agents: Sequence[Entry],
) -> Iterator[Verdict]:
    counts, listed = Counter(each.name for each in listing), {each.name: each for each in listing}
    skipped_names = {source.replace(":", ".").rpartition(".")[2] for source in skipped}

    def verdict(name: str) -> Verdict:
        if name not in listed and REMOVAL in frozen[name].get("guards", ()):
            return Verdict(name, [], "the source takes it from the server", is_compared=False)
        if name not in listed:
            return Verdict(name, ["it is frozen, but not offered live"])
        if any(each[:3] != listed[name][:3] for each in listing if each.name == name):
            return Verdict(name, [f"{counts[name]} tools of this name are offered live"])
        if name in frozen:
            return _tool(settings, frozen[name], listed[name])
        if listed[name].source in skipped or (not listed[name].source and name in skipped_names):
            return Verdict(name, [], "it is marked `# toolfreeze: skip`", is_compared=False)
        if listed[name].is_handoff and settings.dispatch:
            return Verdict(name, [], HANDOFF_NOT_FROZEN, is_compared=False)
        if listed[name].is_handoff:
            told = (is_told(listed[name], e["name"], e.get("description", "")) for e in agents)
            return Verdict(name, [] if any(told) else [_HANDOFF_DIFFERS])
        where = " for this server or agent, by this name" * (listed[name].source in sources)
        return Verdict(name, [f"it is offered live, but not frozen{where}"])

    return map(verdict, sorted({*frozen, *listed}))


def is_told(handoff: ListedTool, name: str, description: str) -> bool:
    """Tell whether an entry of `other_tools` says all that is sent of a handoff."""
    # OpenAI Agents makes both texts from the agent's, unless it is given others.
    usual = f"Handoff to the {name} agent to handle the request. {description}"
    return (
        _letters(handoff.name) in (_letters(name), _letters(f"transfer to {name}"))
        and (handoff.description or "").split() in (description.split(), usual.split())
        and equivalence.property_names(handoff.schema) <= {"input"}
    )


def listed_entry(
    entries: Sequence[Entry], listing: Listing, records: Sequence[Entry] = ()
) -> Entry | None:
    """Find what was listed: by a path, or else the one of its kind that is most like it."""
    names, paths = {each.name for each in listing.tools}, listing.paths
    sources = {each.source for each in listing.tools}
    texts = {(each.name, _letters(each.description)) for each in listing.tools}
    described = {e["source"] for e in records if (e["name"], _letters(e["description"])) in texts}
    words = ((listing.features or {}).get("instructions") or "").split()

    def distance(entry: Entry) -> tuple[object, ...]:
        tools = entry.get("tools", {})
        is_made_there = entry["source"].partition(".<locals>.")[0] in paths
        own = {*tools.values()}
        unlike = len(tools.keys() ^ names), len(own - sources), len(own - described)
        return not is_made_there, unlike, entry.get("instructions", "").split() != words

    asked = [each for each in entries if each["source"] in paths[:1]]
    held = [each for each in entries if each["source"] in paths]
    alike = [
        each
        for each in entries
        if each["kind"] == listing.kind
        if listing.kind == "server" or sources & {*each.get("tools", {}).values()}
    ]
    return min(asked or held or alike, key=distance, default=None)


def _records(
    records: Sequence[Entry],
    entries: Sequence[Entry],
    entry: Entry | None,
    tools: Sequence[ListedTool],
    is_whole: bool,
) -> dict[str, Entry]:
    """Return the records to compare with a listing, by the names that they have there.

    One that `is_whole` has no other listing beside it.
    """
    listed = {each.name: each.source for each in tools}
    is_registry = entry and entry["kind"] == "registry"
    servers = [each for each in entries if is_registry or each["kind"] != "registry"]
    owned = {source for each in servers for source in each.get("tools", {}).values()}
    found = {}
    # Of several records with one name, that of the listed function comes last.
    for record in sorted(records, key=lambda each: each["source"] == listed.get(each["name"])):
        is_listed, is_owned = record["name"] in listed, record["source"] in owned
        # Another's tool is not missing from this listing, and cannot stand for one that is in it.
        is_free = not (entry and is_owned) or (is_registry and is_listed)
        if is_free and (is_listed or is_registry or (is_whole and not servers[1:])):
            found[record["name"]] = record
    for name, source in (entry or {}).get("tools", {}).items():
        same = [each for each in records if each["source"] == source]
        # One function may be registered under several names, of which a namespace changes each.
        found[name] = max(same, key=lambda e: (e["name"] == name, name.endswith(e["name"])))
    return found


def configured(settings: Settings, *keys: str) -> set[str]:
    """Name the options that the settings give a tool, which are meant to differ from its source."""
    given = {option for key in keys for option in settings.options.get(key, ())}
    return given | {"strict"} if settings.strict else given


def option_differences(record: Entry, live: Entry) -> Iterator[tuple[str, Difference]]:
    """Compare the hints and flags for which `live` has a place."""
    for option in (each for each in _COMPARED_OPTIONS if each in live):
        ours, theirs = record["options"].get(option), live[option]
        if bool(ours) != bool(theirs) if option in _FLAGS else ours != theirs:
            yield option, differ(option, ours, theirs)


def _tool(settings: Settings, record: Entry, tool: ListedTool) -> Verdict:
    options = dict(tool.options)
    # Some servers make a title from the name.
    if "title" not in record["options"] and _letters(options.get("title")) == _letters(tool.name):
        options.pop("title", None)
    record = {**record, "options": {"strict": settings.strict, **record["options"]}}
    texts = description_differences(record["description"], tool, settings.description)
    given = configured(settings, tool.name, record["source"])
    # No setting excuses a call that runs unasked where its framework would ask.
    given -= {"requires_confirmation"} if options.get("requires_confirmation") else set()
    by_option = [*(("description", each) for each in texts), *option_differences(record, options)]
    unchecked = [f"the settings give its {option}" for option, _ in by_option if option in given]
    found = [
        *_schemas(settings, record, tool),
        *(each for name, each in by_option if name not in given),
    ]
    never_asks = settings.dispatch and not record["options"].get("requires_confirmation")
    if never_asks and ASKS_SOMETIMES in options:
        unchecked.append("its framework may ask for approval of a call, and frozen calls never do")
    return verdict_on(tool.name, found, unchecked)


def _schemas(settings: Settings, record: Entry, tool: ListedTool) -> Iterator[Difference]:
    """Compare schemas. The listing may leave a constraint out only if the live function has it."""
    own, frozen = tool.function_schema, record["input_schema"]
    if tool.output_schema is not None:
        outputs = equivalence.output_differences(record["output_schema"], tool.output_schema)
        yield from (d._replace(is_doubt=False) if d.omitted else d for d in outputs)
    # Only a schema that was written by hand is frozen open.
    if tool.is_handwritten or tool.is_handoff or frozen.get("additionalProperties") is not False:
        read = definition_of({"name": tool.name, "schema": dict(tool.schema)}) or tool
        yield from equivalence.json_differences(
            "input_schema", frozen, normalize(dict(read.schema))
        )
        return
    if settings.dispatch and (other := equivalence.reshaped(frozen, tool.schema)):
        frozen = other[0]
        yield Difference(other[1], is_doubt=True)
    ours, theirs = (each.get("description") or "" for each in (frozen, tool.schema))
    if ours and theirs:
        if ours.split() != theirs.split() and not settings.description:
            yield differ("input, description", ours, theirs)
    # Some frameworks repeat the tool's description at the root.
    elif _letters(theirs) not in _letters(tool.description):
        yield Difference("the description of its input schema is not frozen", is_doubt=True)
    by_function = schema_differences(frozen, own, is_strict=False) if own else []
    whole = f"{record['description'] if tool.may_be_shortened else ''} {tool.description or ''}"
    for each in schema_differences(frozen, tool.schema, is_strict=tool.is_strict, docstring=whole):
        if each.is_wording or not each.omitted:
            yield each
        elif not own or each in by_function:
            yield each._replace(text=f"{each.text}: it is frozen, but absent live", omitted="")
        else:
            yield each._replace(is_doubt=False)
            there = (d for d in by_function if d.text.startswith(each.omitted))
            yield from (d._replace(omitted="") for d in there if not d.is_wording)


def _letters(text: object) -> str:
    return "".join(filter(str.isalnum, str(text).casefold()))


def _server(entry: Entry, live: Entry) -> Verdict:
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
    for name in sorted(ours | theirs):
        inner, one, other = f"{place}.{name}", ours.get(name), theirs.get(name)
        if not (one and other):
            sides = "frozen, but not offered live" if one else "offered live, but not frozen"
            yield f"{inner}: it is {sides}"
            continue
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
    if field != "description":
        # FastMCP 2 puts a mount's prefix before the name of a resource too.
        return not ours or f"_{theirs}".endswith(f"_{ours}")
    # FastMCP moves a docstring's entries to the arguments, and adds a note on each one's type.
    if is_argument:
        return theirs.startswith(ours)
    listed = ListedTool("", live, {}, may_be_shortened=True)
    return all(each.omitted for each in description_differences(frozen or "", listed, None))
