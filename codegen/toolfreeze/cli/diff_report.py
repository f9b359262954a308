"""Writes what `diff` found for a terminal, a program, a pull request or GitHub's annotations."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any, NamedTuple

from ..model.diagnostics import Location
from ..schema.diff.contract import Contract
from ..schema.diff.pairing import FAILING, KINDS, Change
from ..schema.limits import tokens
from . import report

_CONTEXT_WORDS = 4
_MAX_NAMES = 6
_MAX_UNFOLDED = 5
_SECTIONS = (*FAILING, "accepted", *KINDS[len(FAILING) :])
# How the words that went ("-") and came ("+") are marked.
_PLAIN = {"-": "[-{}-]", "+": "{{+{}+}}"}
_COLOURED = {"-": "\x1b[9;31m{}\x1b[0m", "+": "\x1b[32m{}\x1b[0m"}
_HTML = {"-": "<del>{}</del>", "+": "<ins>{}</ins>"}


class DiffReport(NamedTuple):
    """`folder` is what the paths of the new version are relative to."""

    changes: Sequence[Change]
    old: Contract
    new: Contract
    warnings: Sequence[str]
    folder: str


class _Entry(NamedTuple):
    """One change, with every tool that has it. Each edit is a sign and some words."""

    change: Change
    tools: list[str]
    edits: list[tuple[str, str]]

    @property
    def section(self) -> str:
        return "accepted" if self.change.reason else self.change.kind


def _entries(changes: Sequence[Change]) -> list[_Entry]:
    found: dict[Hashable, _Entry] = {}
    for each in changes:
        edits = list(_edits(*each.texts)) if each.texts else []
        words = tuple(edit for edit in edits if edit[0])
        key = each.kind, each.place, each.message, each.reason, words
        found.setdefault(key, _Entry(each, [], edits)).tools.append(each.tool)
    entries = _joined(_joined(found.values(), "message", "; "), "place", ", ")
    return sorted(entries, key=lambda each: _SECTIONS.index(each.section))


def _joined(entries: Iterable[_Entry], field: str, separator: str) -> Iterator[_Entry]:
    """Make one entry of the compatible changes to parts of a tool that differ only in one field."""
    groups: dict[Hashable, list[_Entry]] = {}
    for each in entries:
        is_minor = each.change.kind == "compatible" and each.change.place
        rest = each.change.message if field == "place" else each.change.place
        groups.setdefault((rest, *each.tools) if is_minor else id(each), []).append(each)
    for group in groups.values():
        text: Any = separator.join(getattr(each.change, field) for each in group)
        yield group[0]._replace(change=group[0].change._replace(**{field: text}))


def _edits(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Yield the words that went and came, and with no sign a few of those around them."""
    before, after = (re.findall(r"\S+", text, re.ASCII) for text in (old, new))
    end = 0
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_WORDS):
        if group[0][1] > end:
            yield "", "..."
        for tag, start, end, new_start, new_end in group:
            if start < end:
                yield "" if tag == "equal" else "-", " ".join(before[start:end])
            if new_start < new_end and tag != "equal":
                yield "+", " ".join(after[new_start:new_end])
    if 0 < end < len(before):
        yield "", "..."


def _visible(text: str) -> str:
    """Spell out the characters that a reviewer would not see, or that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _code(text: str) -> str:
    """Quote text for Markdown. Only in a code span does GitHub leave links and @names alone."""
    # Backticks stay outside the spans, so that none can end one.
    return "&#96;".join(f"`{each}`" if each else "" for each in _visible(text).split("`"))


def _marked(entry: _Entry, marks: dict[str, str], quote: Callable[[str], str] = _visible) -> str:
    return " ".join(marks.get(sign, "{}").format(quote(words)) for sign, words in entry.edits)


def _what(change: Change) -> str:
    return f"{change.place}: {change.message}" if change.place else change.message


def _costs(found: DiffReport) -> Iterator[Counter[str]]:
    """Estimate each tool in both versions, unless it cannot be read in one."""
    unread = {each.tool for each in found.changes if each.kind == "unreadable" and not each.place}
    for contract in (found.old, found.new):
        tools = (each for each in contract.tools if each["name"] not in unread)
        yield sum((Counter({each["name"]: tokens(each)}) for each in tools), Counter())


def _verdict(found: DiffReport, entries: Sequence[_Entry]) -> str:
    counts = Counter(each.section for each in entries)
    tally = ", ".join(f"{count} {section}" for section, count in counts.items())
    word = "failed" if any(each.fails for each in found.changes) else "passed"
    old, new = (each.total() for each in _costs(found))
    cost = f"about {new:,} tokens" + (f", was {old:,} ({new - old:+,})" if new != old else "")
    extent = " in what can be read" if found.old.problems or found.new.problems else ""
    return f"{word}: {tally}; {cost}" if entries else f"no changes{extent}; {cost}"


def _text(found: DiffReport) -> str:
    is_coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    entries = _entries(found.changes)
    lines = [_verdict(found, entries)]
    for section, group in groupby(entries, lambda each: each.section):
        lines += ["", f"\x1b[1m{section}\x1b[0m" if is_coloured else section]
        for entry in group:
            names, what = ", ".join(entry.tools), _what(entry.change)
            if len(entry.tools) > _MAX_NAMES:
                lines += [f"  {len(entry.tools)} tools: {_visible(what)}", f"    {_visible(names)}"]
            else:
                lines.append(_visible(f"  {names}: {what}"))
            if entry.edits:
                lines.append(f"    {_marked(entry, _COLOURED if is_coloured else _PLAIN)}")
            if entry.change.reason:
                lines.append(_visible(f"    {entry.change.kind}, but: {entry.change.reason}"))
    return "\n".join(lines)


def _folded(summary: str, lines: Sequence[str], indent: str = "") -> list[str]:
    block = [f"<details><summary>{summary}</summary>", "", *lines, "", "</details>"]
    return [each and indent + each for each in block]


def _markdown(found: DiffReport) -> str:
    entries = _entries(found.changes)
    lines = [f"**Tool contract: {_verdict(found, entries)}**"]
    for section, group in groupby(entries, lambda each: each.section):
        items = [_markdown_item(each) for each in group]
        body = [line for item in items for line in item]
        if section in FAILING or (len(items) <= _MAX_UNFOLDED and len("".join(body)) < 2000):
            lines += ["", f"### {section.capitalize()}", "", *body]
        else:
            lines += ["", *_folded(f"{section.capitalize()} ({len(items)})", body)]
    if body := [f"- {_code(each)}" for each in found.warnings]:
        is_long = len(body) > _MAX_UNFOLDED
        lines += ["", *(_folded("Warnings", body) if is_long else ["### Warnings", "", *body])]
    return "\n".join(lines)


def _markdown_item(entry: _Entry) -> list[str]:
    names, is_long = ", ".join(map(_code, entry.tools)), len(entry.tools) > _MAX_NAMES
    line = f"- {f'{len(entry.tools)} tools' if is_long else names}: {_code(_what(entry.change))}"
    if entry.edits:
        line += f"<br>{_marked(entry, _HTML, _code)}"
    if entry.change.reason:
        line += f"<br>{entry.change.kind}, but: {_code(entry.change.reason)}"
    return [line, *_folded("Which", [names], "  ")] if is_long else [line]


def _github(found: DiffReport) -> str:
    places = {source: Location(path, line) for source, _, path, line in found.new.declared}
    entries = _entries(found.changes)
    lines = [_verdict(found, entries)]
    for entry in entries:
        change = entry.change
        heading = f"{', '.join(entry.tools)}: {_what(change)}"
        parts = heading, _marked(entry, _PLAIN), change.reason
        location = places.get(change.source)
        location = location and report.relocated(location, found.folder)
        level = "error" if change.fails else "notice"
        message = "\n".join(_visible(each) for each in parts if each)
        lines.append(report.annotation(level, entry.section, message, location))
    return "\n".join(lines)


def _json(found: DiffReport) -> str:
    before, after = _costs(found)
    costs = {
        name: {"before": before[name], "after": after[name]}
        for name in sorted(before | after)
        if before[name] != after[name]
    }
    document = {
        "changes": [_json_change(each) for each in found.changes if each.kind != "unreadable"],
        "unreadable": [_json_change(each) for each in found.changes if each.kind == "unreadable"],
        "tokens": {"before": before.total(), "after": after.total(), "tools": costs},
    }
    return json.dumps(document, indent=2)


def _json_change(change: Change) -> dict[str, object]:
    before, after = change.texts or (None, None)
    shown = ("tool", "renamed_to", "kind", "place", "message", "reason")
    fields = {name: getattr(change, name) for name in shown}
    fields |= {"allowed": bool(change.reason), "before": before, "after": after}
    return {name: value for name, value in fields.items() if value is not None}


FORMATS = {"text": _text, "json": _json, "markdown": _markdown, "github": _github}
