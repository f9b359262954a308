"""Sorts each change between two versions of a tool table: breaking, compatible or wording."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ...runtime import options
from ...runtime.errors import FunctionSchemaError
from ...runtime.frozen import check_format
from .narrowing import gained, lost
from .shapes import Schema, canonical
from .wording import notes

Kind: TypeAlias = Literal["breaking", "compatible", "wording"]
Record: TypeAlias = Mapping[str, Any]
_Finding: TypeAlias = tuple[Kind, str, str]

KINDS: tuple[Kind, ...] = ("breaking", "compatible", "wording")
_FIELDS: dict[str, Any] = {
    "name": str,
    "source": str,
    "description": str,
    "input_schema": dict,
    "output_schema": dict | None,
    "options": dict | None,
}


@dataclass(frozen=True, slots=True)
class Change:
    """One change, at a place such as `input.limit`. The empty place is the tool itself."""

    tool: str
    kind: Kind
    place: str
    message: str


def read_records(data: bytes, where: str) -> list[Record]:
    """Read the records in a tools.json. Raises FunctionSchemaError if it is anything else."""
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as problem:
        raise FunctionSchemaError(f"{where} is not valid JSON: {problem}") from None
    if not (isinstance(document, dict) and "format" in document):
        raise FunctionSchemaError(f"{where} is not a tools.json: it states no format")
    check_format(document["format"], where)
    records = document.get("tools")
    if not (isinstance(records, list) and all(isinstance(each, dict) for each in records)):
        raise FunctionSchemaError(f"{where} is damaged: it has no list of tools")
    for number, record in enumerate(records, 1):
        for field, kind in _FIELDS.items():
            if not isinstance(record.get(field), kind):
                raise FunctionSchemaError(f"{where} is damaged: tool {number} has no valid {field}")
    if len({record["name"] for record in records}) < len(records):
        raise FunctionSchemaError(f"{where} is damaged: two of its tools have the same name")
    return records


def compare(old: Iterable[Record], new: Iterable[Record]) -> list[Change]:
    """List every change by tool, most severe first. An undecidable change counts as breaking."""
    before, after = ({record["name"]: record for record in records} for records in (old, new))
    changes = []
    for name in sorted(before.keys() | after.keys()):
        if name not in after:
            changes.append(Change(name, "breaking", "", "tool removed"))
        elif name not in before:
            changes.append(Change(name, "compatible", "", "tool added"))
        else:
            # A change such as a new pattern both loses and gains values: report it once.
            worst: dict[tuple[str, str], Kind] = {}
            findings = _tool(before[name], after[name])
            for kind, place, message in sorted(findings, key=lambda each: KINDS.index(each[0])):
                worst.setdefault((place, message), kind)
            changes += (Change(name, kind, *what) for what, kind in worst.items())
    return changes


def _tool(old: Record, new: Record) -> Iterator[_Finding]:
    if old["description"] != new["description"]:
        yield "wording", "", "description changed"
    if old["source"] != new["source"]:
        yield "compatible", "", f"moved from {old['source']} to {new['source']}"
    yield from _schema("input", old["input_schema"], new["input_schema"])
    before, after = old.get("output_schema"), new.get("output_schema")
    if before is not None and after is not None:
        yield from _schema("output", before, after)
    elif before is not None:
        yield "breaking", "output", "schema removed, so it may be anything"
    elif after is not None:
        yield "compatible", "output", "schema added"
    yield from _options(old.get("options") or {}, new.get("options") or {})
    for field in sorted((old.keys() | new.keys()) - _FIELDS.keys()):
        if canonical(old.get(field)) != canonical(new.get(field)):
            yield "breaking", field, "changed, and cannot be compared"


def _schema(side: str, old: Schema, new: Schema) -> list[_Finding]:
    if canonical(old) == canonical(new):
        return []
    # A caller breaks on input that is no longer accepted, and on output that is new to it.
    harmful, harmless = (lost, gained) if side == "input" else (gained, lost)
    found: list[_Finding] = []
    found += (("breaking", side + gap.path, gap.message) for gap in harmful(old, new))
    found += (("compatible", side + gap.path, gap.message) for gap in harmless(old, new))
    for note in notes(old, new):
        if note.keyword == "default":
            found.append(
                ("compatible", side + note.path, _moved("default", note.before, note.after))
            )
        else:
            verb = "added" if not note.before else "changed" if note.after else "removed"
            found.append(("wording", side + note.path, f"{note.keyword} {verb}"))
    return found or [("wording", side, "written differently, but allows the same values")]


def _options(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[_Finding]:
    for option in sorted(old.keys() | new.keys()):
        before, after = old.get(option), new.get(option)
        if canonical(before) != canonical(after):
            texts = (None if value is None else canonical(value) for value in (before, after))
            yield options.severity(option, before, after), "options", _moved(option, *texts)


def _moved(what: str, before: str | None, after: str | None) -> str:
    if before and after:
        return f"{what} {before} became {after}"
    return f"{what} {before} removed" if before else f"{what} {after} added"
