"""Finds each change between two contracts, and says how it bears on callers."""

import re
from collections import Counter, deque
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import filterfalse
from typing import Any

from ...model.diagnostics import Diagnostic
from ...model.outcomes import REMOVAL
from ...runtime import options
from ...runtime.subschemas import container_parts, listed_types, reach, resolve, union_members
from .contract import Contract, Record, StoredTool, comparable
from .narrowing import gaps_between, moved
from .pairing import KINDS, Change, blind_spots, came_or_went, fields, paired, reworded, where_read
from .servers import server_changes
from .shapes import Schema, canonical, is_wording

# The share of its words that a description keeps, if a tool was renamed and reworded at once.
_ALIKE = 0.7
# What frameworks pass. One that goes cannot have become an argument of the model's.
_CONTEXT = re.compile(r"\w*(ctx|context|wrapper|config|runtime|run_manager|callbacks|call_id)")
# The app's machinery, which only a parameter of a like name can stand for.
_MACHINERY = re.compile(
    r"(\w*_)?(state|store|deps|db|database|conn|connection|pool|session|client|api|http|service"
    r"|repo|repository|cache|logger|progress|request|settings)"
)
# The part of a tool that a warning leaves unread.
_PARTS = {"unknown-output-schema": "output", "dropped-option": "options"}
# A function that decides whether to ask for approval.
_ASKS = re.compile(r"\w*(approval|confirm)\w*=")


def compare(old: Contract, new: Contract, allowed: Sequence[str] = ()) -> list[Change]:
    """List every change, most severe first. An undecidable one counts as breaking."""
    found = list(_refused_by_clients(old, new))
    old, new = comparable(old, new)
    # A reason was reviewed with one break, so an entry that the old version has covers no more.
    had, has = ({(k, *v.split()) for k, v in (e.accepted or {}).items()} for e in (old, new))
    reasons = {name: " ".join(words) for name, *words in has - had if words}
    reasons |= dict.fromkeys(allowed, "allowed on the command line")
    found += [*_tools(old, new), *server_changes(old, new)]
    unique: dict[Hashable, Change] = {}
    for each in sorted(found, key=lambda each: (KINDS.index(each.kind), each.tool)):
        if each.fails:
            reason = reasons.get(each.tool) or reasons.get(each.renamed_to or "")
            each = each._replace(reason=reason)
        # A change such as a new pattern both loses and gains values: report it once.
        unique.setdefault((each.tool, each.source, each.place, each.message), each)
    return list(unique.values())


def _refused_by_clients(old: Contract, new: Contract) -> Iterator[Change]:
    """Find what TF510 cannot: a server's own code may drop `items`, which only a listing shows."""

    def bare_arrays(contract: Contract) -> set[tuple[str, str]]:
        return {
            (tool["name"], f"input.{parameter['name']}")
            for tool in contract.tools
            for root in [tool["input_schema"]]
            for parameter in _parameters(root)
            for each in reach(root["properties"][parameter["name"]], root)
            if "array" in listed_types(each) and "items" not in each
        }

    message = "is now an array with no `items`, so VS Code refuses the tool"
    for name, place in sorted(bare_arrays(new) - bare_arrays(old)) if new.format is None else ():
        yield Change("breaking", place, message, tool=name)


def _tools(old: Contract, new: Contract) -> Iterator[Change]:
    unread: set[str] = set()
    for version, side in (("old", old), ("new", new)):
        for (name, source), problem in _refused(side).items():
            unread |= {name, source} - {""}
            yield _unreadable(version, problem)._replace(tool=name, source=source)
    ours, theirs = ([e for e in side.tools if e["name"] not in unread] for side in (old, new))
    # Definitions that are written by hand may share a source, which then shows no rename.
    shared = Counter(e["source"] for e in ours) | Counter(e["source"] for e in theirs)
    for before, after in paired(
        ours,
        theirs,
        fields("name", "source"),
        fields("name"),
        lambda each: shared[each["source"]] == 1 and each["source"],
        lambda each: each["description"] and canonical(each["input_schema"]) + each["description"],
        lambda each: each["description"],
        lambda each: _likeness(each, ours),
    ):
        if before and after:
            parts = (_unread_parts(*each) for each in ((old, before), (new, after)))
            found = list(where_read(_tool(before, after), *parts))
            # A server's guards go with it, and it is told that no server has the tool now.
            if _is_offered(old, before) and not _is_offered(new, after):
                found = [each for each in found if each.place != "guards"]
        elif (before or after)["source"] in unread:
            continue
        elif gaps := blind_spots(new, old) if before else blind_spots(old, new):
            found = [_unreadable("new" if before else "old", gaps[0])]
        else:
            found = [came_or_went("", "tool ", is_removed=bool(before))]
        name = (before or after)["name"]
        renamed_to = after["name"] if after and after["name"] != name else None
        for each in found:
            yield each._replace(tool=name, renamed_to=renamed_to, source=after.get("source", ""))


def _is_offered(contract: Contract, tool: Record) -> bool:
    return any(tool["source"] in each.get("tools", {}).values() for each in contract.servers)


def _unread_parts(contract: Contract, tool: Record) -> set[str]:
    own = (each.name for each in contract.problems if each.tool == tool["source"])
    return {_PARTS[each] for each in own if each in _PARTS}


def _likeness(tool: Record, among: Sequence[Record]) -> Hashable:
    """Key a tool by the description nearest to its own, among those with the same parameters."""
    schema = tool["input_schema"]
    texts = [tuple(e["description"].split()) for e in among if e["input_schema"] == schema]
    near = get_close_matches(tuple(tool["description"].split()), filter(None, texts), 1, _ALIKE)
    return (canonical(schema), near[0]) if near else None


def _refused(contract: Contract) -> dict[tuple[str, str], Diagnostic]:
    """Map the name and source of each tool that the build refused to its first error.

    An error that belongs to no tool goes by the path of its file.
    """
    errors = [each for each in reversed(contract.problems) if each.severity == "error"]
    by_source = {each.tool: each for each in errors}
    passed = {(each["name"], each["source"]) for each in contract.tools}
    return {(each.location.path, ""): each for each in errors if not each.tool} | {
        (name, source): by_source[source]
        for source, name, *_ in contract.declared
        if source in by_source and (name, source) not in passed
    }


def _unreadable(version: str, problem: Diagnostic) -> Change:
    why = f"{problem.location}: {problem.code} {problem.message}"
    return Change("unreadable", "", f"cannot be read in the {version} version ({why})")


def _tool(old: Record, new: Record) -> Iterator[Change]:
    if old["name"] != new["name"]:
        yield Change("breaking", "", f"renamed to {new['name']}")
    elif old["source"] and new["source"] and old["source"] != new["source"]:
        modules = [each["source"].partition(":")[0] for each in (old, new)]
        where = modules if modules[0] != modules[1] else [old["source"], new["source"]]
        yield Change("compatible", "", f"moved from {where[0]} to {where[1]}")
    yield from reworded("", "description", old["description"], new["description"])
    yield from _input(old, new)
    before, after = old.get("output_schema"), new.get("output_schema")
    if before is not None and after is not None:
        yield from _schema("output", before, after)
    elif before != after:
        yield came_or_went("output", "schema ", is_removed=after is None)
    ours, theirs = old.get("options") or {}, new.get("options") or {}
    # A definition that is written by hand says that it is not strict, and others leave it unsaid.
    for name in sorted(e for e in ours | theirs if e != "strict" or ours.get(e) or theirs.get(e)):
        if canonical(ours.get(name)) != canonical(theirs.get(name)):
            kind = options.severity(name, ours.get(name), theirs.get(name))
            yield Change(kind, "options", _option_moved(ours, theirs, name))
    had, has = (Counter[str](each.get("guards", ())) for each in (old, new))
    for each in () if REMOVAL in has else had - has:
        # A remark in brackets says why a guard may not apply, so one that loses it is stronger.
        is_stronger = each.partition(" [")[0] in has - had
        if not (is_stronger or (_ASKS.match(each) and theirs.get("requires_confirmation") is True)):
            yield Change("unsafe", "guards", f"{each} is gone")
    for each in has - had:
        if each == REMOVAL:
            yield Change("breaking", "", "now taken away from its server")
        else:
            yield Change("compatible", "guards", f"{each} added")
    for field in sorted((old.keys() | new.keys()) - StoredTool.model_fields.keys()):
        if canonical(old.get(field)) != canonical(new.get(field)):
            yield Change("breaking", field, "changed, and cannot be compared")


def _option_moved(old: Record, new: Record, name: str) -> str:
    if name == "tags" and all(isinstance(each.get(name, []), list) for each in (old, new)):
        had, has = (set(map(canonical, each.get(name, ()))) for each in (old, new))
        moves = {"lost": had - has, "gained": has - had}
        told = (f"{verb} {', '.join(sorted(tags))}" for verb, tags in moves.items() if tags)
        return f"tags {' and '.join(told) or 'written differently'}"
    # A condition is stored as a checksum, which tells a reviewer nothing.
    conditions = [isinstance(each.get(name), dict) for each in (old, new)]
    if name != "requires_confirmation" or not any(conditions):
        return moved(old, new, name)
    if all(conditions):
        return f"the condition of {name} changed"
    return f"{name} {'no longer' if conditions[0] else 'now'} depends on a condition"


def _input(old: Record, new: Record) -> Iterator[Change]:
    schema = old["input_schema"]
    ours, theirs = _parameters(schema), _parameters(new["input_schema"])
    hidden, still = (set(each.get("hidden", ())) for each in (old, new))
    # A context may be renamed to free its name.
    if any(map(_CONTEXT.fullmatch, still - hidden)):
        hidden = set(filterfalse(_CONTEXT.fullmatch, hidden))
    exposed = [f"input.{each['name']}" for each in theirs if each["name"] in hidden]
    yield from (Change("unsafe", each, "was hidden, and the model now sets it") for each in exposed)
    keys = fields("name"), _letters, fields("schema", "required")
    renames = {
        before["name"]: after["name"]
        for before, after in paired(ours, theirs, *keys)
        if before and after and before["name"] != after["name"]
    }
    for name, new_name in renames.items():
        yield Change("breaking", f"input.{name}", f"renamed to {new_name}")
    if renames:
        properties = {renames.get(k, k): v for k, v in schema["properties"].items()}
        schema = schema | {"properties": properties}
        if "required" in schema:
            schema["required"] = [renames.get(name, name) for name in schema["required"]]
    had, has = (set(filterfalse(_CONTEXT.fullmatch, each)) for each in (hidden, still))
    went = sorted(each for each in had - has if f"input.{each}" not in exposed)
    # Where as many others are hidden now, it takes a like name to suspect more than a rename.
    lost = [each for each in went if len(went) > len(has - had) and not _MACHINERY.fullmatch(each)]
    for each in _schema("input", schema, new["input_schema"]):
        suspects = [e for e in went if e in lost or e.strip("_") in each.place[6:]]
        if each.place in exposed:
            continue
        if suspects and each.message.startswith("added"):
            message = f"added, and may hand the model what the hidden {' or '.join(suspects)} was"
            each = Change("unsafe", each.place, message)
        yield each


def _letters(parameter: Record) -> Hashable:
    """Key `startAt` and `start_at` alike."""
    return re.sub("[-_]", "", parameter["name"]).lower()


def _parameters(schema: Mapping[str, Any]) -> list[Record]:
    properties, required = schema.get("properties"), schema.get("required", [])
    if not (isinstance(properties, dict) and isinstance(required, list)):
        return []
    return [
        {"name": name, "schema": canonical(each), "required": name in required}
        for name, each in properties.items()
    ]


def _schema(side: str, old: dict[str, Any], new: dict[str, Any]) -> list[Change]:
    if canonical(old) == canonical(new):
        return []
    # A caller breaks on input that is no longer accepted, and on output that is new to it.
    harmful, harmless = (gaps_between(old, new, are_lost=side == e) for e in ("input", "output"))
    found = [Change("breaking", side + gap.path, gap.message) for gap in harmful]
    for gap in harmless:
        # That it is harmless has been proved, though not what else has changed.
        is_vague = gap.message.startswith("changed, and cannot") and gap not in harmful
        message = "changed, in a way that breaks no caller" if is_vague else gap.message
        found.append(Change("compatible", side + gap.path, message))
    found += _notes(side, old, new)
    return found or [Change("wording", side, "written differently, but allows the same values")]


def _notes(side: str, old: Schema, new: Schema) -> Iterator[Change]:
    """Find the changes that do not affect validation: those to wording and to defaults.

    It walks both schemas in step, visiting a shared definition once, by its shortest path.
    """
    queue: deque[tuple[str, Any, Any]] = deque([(side, old, new)])
    # The nodes are kept, so that no other can take their ids.
    seen: dict[tuple[int, int], object] = {}
    while queue:
        place, before, after = queue.popleft()
        pair = id(before), id(after)
        if pair in seen or not (isinstance(before, dict) and isinstance(after, dict)):
            continue
        seen[pair] = before, after
        before, after = _followed(old, before), _followed(new, after)
        for keyword in filter(is_wording, before | after):
            yield from reworded(place, keyword, before.get(keyword), after.get(keyword))
        had, has = ("default" in each and canonical(each["default"]) for each in (before, after))
        if had != has:
            yield Change("compatible", place, moved(before, after, "default"))
        ours, theirs = _children(old, before), _children(new, after)
        queue += ((place + key[0], ours[key], theirs[key]) for key in ours if key in theirs)


def _followed(root: Schema, node: dict[str, Any]) -> dict[str, Any]:
    target = resolve(root, node.get("$ref"))
    return target | node if isinstance(target, dict) else node


def _children(root: Schema, node: dict[str, Any]) -> dict[tuple[str, str], Any]:
    """Map a node's subschemas by their path step, and a label for members of a union."""
    children = _fields(node)
    members = [m for m in union_members(node) if isinstance(m, dict) and m.get("type") != "null"]
    for member in members:
        children["", canonical(member.get("$ref", member.get("type")))] = member
    if len(members) == 1:
        # So that the fields of `X | None` line up with those of `X`.
        children |= _fields(_followed(root, members[0]))
    return children


def _fields(node: dict[str, Any]) -> dict[tuple[str, str], Any]:
    steps = container_parts(node, ".*")
    if isinstance(properties := node.get("properties"), dict):
        steps |= {f".{name}": each for name, each in properties.items()}
    return {(step, ""): each for step, each in steps.items()}
