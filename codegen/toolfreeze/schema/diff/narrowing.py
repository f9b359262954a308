"""Finds where one version of a schema allows a value that the other refuses.

It is conservative: if it finds no gap there is none, and what it cannot prove counts as a gap.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ...runtime.subschemas import item_schema
from ..normalize import COMMENT
from .patterns import includes
from .shapes import TYPES, Document, Schema, Shape, Undecided, canonical, group_of, telling_tag

_MAX_SHOWN = 8
_BOUNDS = {1: ["minimum", "exclusiveMinimum"], -1: ["maximum", "exclusiveMaximum"]}
_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
# The keywords with a rule of their own below. Any other must be unchanged.
_UNDERSTOOD = {
    *(*_BOUNDS[1], *_BOUNDS[-1], "multipleOf", "pattern"),
    *(end + size for end in ("min", "max") for size in _SIZES.values()),
    *("prefixItems", "items", "uniqueItems"),
    *("properties", "patternProperties", "additionalProperties", "propertyNames", "required"),
}


class Gap(NamedTuple):
    """One difference, at a path such as `.filters[].field`, described from old to new."""

    path: str
    message: str
    # Where it was found: a definition that many paths reach is reported once, by the shortest.
    origin: Hashable = None


def gaps_between(old: Schema, new: Schema, *, are_lost: bool) -> list[Gap]:
    """Find the values that are lost, or else those that are gained. A removed property is both."""
    inner, outer = (old, new) if are_lost else (new, old)
    try:
        return _Inclusion(inner, outer, inner_is_old=are_lost).schemas(inner, outer)
    except RecursionError:
        return [Gap("", "cannot be compared: it is nested too deeply")]


class _Inclusion:
    """An attempt to prove that the outer schema allows all that the inner one does."""

    def __init__(self, inner: Schema, outer: Schema, *, inner_is_old: bool) -> None:
        self._inner = Document(inner)
        self._outer = Document(outer)
        self._inner_is_old = inner_is_old
        self._allows = "no longer allows" if inner_is_old else "now allows"
        self._assumed: dict[tuple[int, int], None] = {}
        self._failed: dict[tuple[int, int], list[Gap]] = {}

    def schemas(self, inner: Schema, outer: Schema, path: str = "") -> list[Gap]:
        pair = id(inner), id(outer)
        if outer is True or pair in self._assumed:
            return []
        if pair not in self._failed:
            # A recursive type is assumed to fit while it is compared. If it does not, all that
            # was proved meanwhile may rest on that, and is forgotten.
            proved = len(self._assumed)
            self._assumed[pair] = None
            unique: dict[Hashable, Gap] = {}
            for gap in self._decide(inner, outer):
                origin = gap.origin or (pair, gap.path, gap.message)
                if origin not in unique or len(gap.path) < len(unique[origin].path):
                    unique[origin] = gap._replace(origin=origin)
            if not unique:
                return []
            while len(self._assumed) > proved:
                self._assumed.popitem()
            self._failed[pair] = list(unique.values())
        return [gap._replace(path=path + gap.path) for gap in self._failed[pair]]

    def _decide(self, inner: Schema, outer: Schema) -> list[Gap]:
        try:
            shapes, choices = self._inner.shapes(inner, False), self._outer.shapes(outer, True)
            gaps = list(self._unions(shapes, choices))
        except Undecided as reason:
            gaps = [Gap("", f"changed, and cannot be compared: it has {reason}")]
        # What has not changed needs no proof.
        return gaps if gaps and not self._same(inner, outer) else []

    def _same(self, inner: Schema, outer: Schema) -> bool:
        return self._inner.fingerprint(inner) == self._outer.fingerprint(outer)

    def _unions(self, shapes: list[Shape], choices: list[Shape]) -> Iterator[Gap]:
        refused: list[str] = []
        misfits: list[tuple[Shape, list[tuple[Shape, list[Gap]]]]] = []
        taken: set[int] = set()
        for shape in shapes:
            if shape.values is not None:
                refused += (key for key in shape.values if not self._fits(shape, key, choices))
                continue
            kinds = (shape.type, "number") if shape.type == "integer" else (shape.type,)
            alike = [each for each in choices if each.type in kinds]
            if not alike or all(each.values is not None for each in alike):
                refused.append(f"any {shape.type}" if alike else shape.type)
                continue
            union = len(alike) > 1 or sum(each.type == shape.type for each in shapes) > 1
            tried = []
            for choice in alike:
                if choice.values or (
                    union and telling_tag(self._inner, shape, self._outer, choice)
                ):
                    continue
                if not (gaps := list(self._shapes(shape, choice))):
                    taken.add(id(choice))
                    break
                tried.append((choice, gaps))
            else:
                misfits.append((shape, tried))
        for shape, tried in misfits:
            # A member that changed is reported field by field; one added or removed, as a whole.
            if near := [gaps for choice, gaps in tried if id(choice) not in taken]:
                yield from min(near, key=len)
            elif names := shape.rules.get("properties") if shape.type == "object" else None:
                refused.append(f"the object {{{', '.join(names)}}}")
            else:
                refused.append(f"one kind of {shape.type}")
        if refused:
            shown = list(dict.fromkeys(refused))
            if len(shown) > _MAX_SHOWN:
                shown[_MAX_SHOWN:] = [f"and {len(shown) - _MAX_SHOWN} more"]
            yield Gap("", f"{self._allows} {', '.join(shown)}")

    def _fits(self, shape: Shape, key: str, choices: list[Shape]) -> bool:
        """Whether one of a shape's listed values is allowed. It is taken as a shape of its own."""
        assert shape.values is not None
        value, kind, rules = shape.values[key], shape.type, dict(shape.rules)
        if type(value) in TYPES["number"]:
            kind = "integer" if isinstance(value, int) else kind
            rules |= {"minimum": value, "maximum": value, "multipleOf": value}
        elif kind in _SIZES:
            rules |= {end + _SIZES[kind]: len(value) for end in ("min", "max")}
        return any(
            type(value) in TYPES[choice.type]
            and (choice.values is None or key in choice.values)
            and not any(self._shapes(Shape(kind, rules, None), choice))
            for choice in choices
        )

    def _shapes(self, shape: Shape, choice: Shape) -> Iterator[Gap]:
        inner, outer = shape.rules, choice.rules
        if shape.type in ("integer", "number"):
            yield from self._numbers(inner, outer, whole=shape.type == "integer")
        elif shape.type in _SIZES:
            # On a union or after a validator, pydantic calls any size a `Length`, and enforces it.
            for size in dict.fromkeys((_SIZES[shape.type], "Length")):
                least, most = f"min{size}", f"max{size}"
                if inner.get(least, 0) < outer.get(least, 0):
                    yield self._moved(inner, outer, least)
                if inner.get(most, math.inf) > outer.get(most, math.inf):
                    yield self._moved(inner, outer, most)
        if shape.type == "string":
            if "pattern" in outer and inner.get("pattern") != outer["pattern"]:
                fits = "pattern" in inner and includes(outer["pattern"], inner["pattern"])
                if not fits:
                    doubt = ", and the two cannot be compared" if fits is None else ""
                    yield Gap("", self._moved(inner, outer, "pattern").message + doubt)
        elif shape.type == "array":
            yield from self._arrays(inner, outer)
        elif shape.type == "object":
            yield from self._objects(inner, outer)
        for keyword in sorted(outer.keys() - _UNDERSTOOD):
            group = group_of(keyword)
            ours, theirs = ({k: rules[k] for k in group if k in rules} for rules in (inner, outer))
            if not self._same(ours, theirs):
                unknown = Gap("", f"{keyword} changed, and cannot be compared")
                is_told = keyword in ("format", COMMENT)
                yield self._moved(inner, outer, keyword) if is_told else unknown

    def _numbers(self, inner: dict[str, Any], outer: dict[str, Any], whole: bool) -> Iterator[Gap]:
        for sign, keywords in _BOUNDS.items():
            if _floor(inner, sign, whole) < _floor(outer, sign, whole):
                yield self._moved(inner, outer, *keywords)
        if "multipleOf" in outer:
            step, needed = inner.get("multipleOf", 1 if whole else None), outer["multipleOf"]
            # Exact arithmetic on the floats themselves, since validators differ on 0.3 / 0.1.
            if step != needed and (
                step is None
                or not (needed and math.isfinite(needed) and math.isfinite(step))
                or Fraction(step) % Fraction(needed)
            ):
                yield self._moved(inner, outer, "multipleOf")

    def _arrays(self, inner: dict[str, Any], outer: dict[str, Any]) -> Iterator[Gap]:
        longest = inner.get("maxItems", math.inf)
        if outer.get("uniqueItems") and not inner.get("uniqueItems") and longest > 1:
            yield self._moved(inner, outer, "uniqueItems")
        fixed = max(len(rules.get("prefixItems", ())) for rules in (inner, outer))
        for index in range(fixed + 1):
            if index < longest:
                path = f"[{index}]" if index < fixed else "[]"
                yield from self.schemas(item_schema(inner, index), item_schema(outer, index), path)

    def _objects(self, inner: dict[str, Any], outer: dict[str, Any]) -> Iterator[Gap]:
        ours, theirs = inner.get("properties", {}), outer.get("properties", {})
        patterns = inner.get("patternProperties", {})
        if patterns.keys() != outer.get("patternProperties", {}).keys() or (
            patterns and ours.keys() != theirs.keys()
        ):
            yield Gap("", "the patterns of its keys changed, and cannot be compared")
            return
        for pattern, schema in patterns.items():
            yield from self.schemas(schema, outer["patternProperties"][pattern], ".*")

        our_rest, their_rest = (rules.get("additionalProperties", True) for rules in (inner, outer))
        old, new = (inner, outer) if self._inner_is_old else (outer, inner)
        for name in {**ours, **theirs, **dict.fromkeys(outer.get("required", ()))}:
            path = f".{name}"
            demanded = name in outer.get("required", ()) and name not in inner.get("required", ())
            gaps = self.schemas(ours.get(name, our_rest), theirs.get(name, their_rest), path)
            if (name in ours) == (name in theirs):
                if demanded:
                    now = "now" if self._inner_is_old else "no longer"
                    yield Gap(path, f"is {now} required")
                yield from gaps
            elif name in old.get("properties", ()):
                # An open object would still accept it, and then silently drop it.
                yield Gap(path, "removed")
            elif gaps or demanded:
                if name in new.get("required", ()):
                    yield Gap(path, "added, and required")
                elif self._inner_is_old:
                    yield Gap(path, "added to an open object, which allowed other values there")
                else:
                    yield Gap(path, "added")

        gaps = self.schemas(our_rest, their_rest, ".*")
        if gaps and their_rest is False:
            gaps = [Gap("", f"{self._allows} other properties")]
        yield from gaps
        if "propertyNames" in outer:
            keys = inner.get("propertyNames", True)
            shapes = [each for each in self._inner.shapes(keys, False) if each.type == "string"]
            for gap in self._unions(shapes, self._outer.shapes(outer["propertyNames"], True)):
                yield Gap("", f"as a key: {gap.message}")

    def _moved(self, inner: dict[str, Any], outer: dict[str, Any], *keywords: str) -> Gap:
        old, new = (inner, outer) if self._inner_is_old else (outer, inner)
        return Gap("", moved(old, new, *keywords))


def moved(old: Mapping[str, Any], new: Mapping[str, Any], *keys: str) -> str:
    """Say what became of some keys of a mapping."""
    before, after = (
        " and ".join(f"{key} {canonical(each[key])}" for key in keys if key in each)
        for each in (old, new)
    )
    if before and after:
        return f"{before} became {after.removeprefix(before.partition(' ')[0] + ' ')}"
    return f"{before} removed" if before else f"{after} added"


def _floor(rules: dict[str, Any], sign: int, whole: bool) -> tuple[float, bool]:
    """Return a bound and whether it is exclusive. Upper ones are negated: greater is tighter."""
    bounds = [(-math.inf, False)]
    for keyword, exclusive in zip(_BOUNDS[sign], (False, True), strict=True):
        if keyword in rules:
            limit = sign * rules[keyword]
            if whole and abs(limit) < math.inf:
                bounds.append((math.floor(limit) + 1 if exclusive else math.ceil(limit), False))
            else:
                bounds.append((limit, exclusive))
    return max(bounds)
