"""The record of a change, and how the items of two versions are paired and told apart."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

from ...model.diagnostics import Diagnostic
from .contract import Contract, Record
from .shapes import canonical

Kind: TypeAlias = Literal["unsafe", "breaking", "unreadable", "compatible", "wording"]
KINDS: tuple[Kind, ...] = get_args(Kind)
FAILING = KINDS[:3]
Key: TypeAlias = Callable[[Record], Hashable]


class Change(NamedTuple):
    """One change to a tool, or to the server or agent whose source `tool` holds.

    Attributes:
        place: Such as `input.limit`. It is empty for the tool itself.
        texts: The old and the new wording.
        source: Where the new version defines the tool, if it does.
        reason: Why the change is accepted, if it is.
    """

    kind: Kind
    place: str
    message: str
    texts: tuple[str, str] | None = None
    tool: str = ""
    renamed_to: str | None = None
    source: str = ""
    reason: str | None = None

    @property
    def fails(self) -> bool:
        return self.kind in FAILING and self.reason is None


def paired(
    old: Sequence[Record], new: Sequence[Record], *keys: Key
) -> Iterator[tuple[Record, Record]]:
    """Pair the records by each key in turn, where it singles one out. An empty one means none."""
    sides = [dict(enumerate(old)), dict(enumerate(new))]
    for key in keys:
        ours, theirs = groups = [dict[Hashable, list[int]]() for _ in sides]
        for group, side in zip(groups, sides, strict=True):
            for index, record in side.items():
                group.setdefault(key(record), []).append(index)
        for value, indexes in ours.items():
            if value and len(indexes) == len(theirs.get(value, ())) == 1:
                yield sides[0].pop(indexes[0]), sides[1].pop(theirs[value][0])
    yield from ((each, {}) for each in sides[0].values())
    yield from (({}, each) for each in sides[1].values())


def fields(*names: str) -> Key:
    return lambda record: tuple(record.get(name) for name in names)


def blind_spots(contract: Contract, other: Contract) -> list[Diagnostic]:
    """List the problems that may hide any tool. A warning that both versions have is no change."""
    known = {each.message for each in other.problems if each.severity != "error"}
    return [each for each in contract.problems if not each.tool and each.message not in known]


def where_read(changes: Iterable[Change], old: set[str], new: set[str]) -> Iterator[Change]:
    """Given the parts that each version leaves unread, take no gap in one of them for a change."""
    sides = ("old", "added|gained", old - new), ("new", "removed|lost", new - old)
    for each in changes:
        part = each.place.partition(".")[0] or each.message.partition(" ")[0]
        for version, verbs, unread in sides:
            verb = re.search(verbs, each.message)
            if verb and part in unread and each.kind != "unsafe":
                message = f"{each.message[: verb.start()]}cannot be read in the {version} version"
                # Wording breaks no caller, whatever it has become.
                kind: Kind = "wording" if each.kind == "wording" else "unreadable"
                each = Change(kind, each.place, message)
        yield each


def came_or_went(place: str, noun: str = "", *, is_removed: bool) -> Change:
    if is_removed:
        return Change("breaking", place, f"{noun}removed")
    return Change("compatible", place, f"{noun}added")


def reworded(place: str, what: str, before: Any, after: Any) -> Iterator[Change]:
    if canonical(before) != canonical(after) and (before or after):
        verb = "added" if not before else "changed" if after else "removed"
        old, new = (v if isinstance(v, str) else canonical(v) if v else "" for v in (before, after))
        verb += " only in its spacing" if old.split() == new.split() else ""
        yield Change("wording", place, f"{what} {verb}", (old, new))
