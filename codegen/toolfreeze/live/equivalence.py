"""Compares a frozen schema with a listed one by what they mean, not by how they are spelled."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

from ..model.spec import Style
from ..runtime import subschemas
from ..schema import docstrings
from ..schema.constraints import COMMENT
from ..schema.descriptions import description_of
from .listings import ListedTool

Schema = Mapping[str, Any]

_CONSTRAINTS = (
    *("type", "enum", "format", "pattern", "minLength", "maxLength", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
)
_MAX_NESTING = 50
# How pydantic-ai sends a docstring that has a Returns section.
_XML = re.compile(r"</?summary>|<returns>.*</returns>", re.DOTALL)
_HEADING = re.compile(r"^ *(?:[\w -]*:|[\w ]+\n *---)", re.MULTILINE)


class Difference(NamedTuple):
    """`is_omission` means that the listing only leaves out a constraint, as many frameworks do.

    `is_wording` means that it leaves out text, which some version of its framework sends.
    """

    text: str
    is_omission: bool = False
    is_wording: bool = False


def shown(value: object) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)[:300]


def differ(path: str, frozen: object, listed: object) -> Difference:
    return Difference(f"{path}: frozen {shown(frozen)}, live {shown(listed)}")


def description_differences(
    frozen: str, tool: ListedTool, setting: Style | None
) -> list[Difference]:
    """Compare a tool's descriptions word for word. `setting` is the user's `description`."""
    listed = tool.description or ""
    chosen = description_of(docstrings.parse(_XML.sub("", listed)), setting) if setting else listed
    if frozen.split() in (listed.split(), chosen.split()):
        return []
    starts = [frozen[: each.start()].split() for each in _HEADING.finditer(frozen)]
    if (tool.may_be_shortened or setting) and listed.split() in starts:
        return [Difference("the description's sections", is_omission=True, is_wording=True)]
    return [differ("description", frozen, tool.description)]


def _says_the_same(frozen: str, listed: str) -> bool:
    """Compare descriptions in a schema, where toolfreeze's own tools leave sections out."""
    return frozen.split() in (listed.split(), docstrings.parse(listed, of_class=True).prose.split())


def schema_differences(frozen: Schema, listed: Schema, *, is_strict: bool) -> list[Difference]:
    """Compare two input schemas. `is_strict` means that the listed one makes all required."""
    comparison = _SchemaPair(frozen, listed, is_strict)
    ours, theirs = (next(iter(_options(root, root)), {}) for root in (frozen, listed))
    return list(comparison.properties("parameter ", ours, theirs))


def output_differences(frozen: Schema | None, listed: Schema) -> list[Difference]:
    if not (frozen and listed):
        return [differ("output schema", frozen, listed or None)] if frozen or listed else []
    # A server puts a value that is no object under this key.
    is_wrapped = property_names(listed) == {"result"} != property_names(frozen)
    inner = listed.get("properties", {}).get("result") if is_wrapped else listed
    comparison = _SchemaPair(frozen, listed, is_strict=False)
    return list(comparison.value("output", _options(frozen, frozen), _options(inner, listed)))


def property_names(schema: Schema) -> set[str]:
    return {name for each in _options(schema, schema) for name in each.get("properties", ())}


def _options(node: object, root: Schema, depth: int = 0) -> list[dict[str, Any]]:
    """List a schema's alternatives, with references followed and shared keywords copied in."""
    if not isinstance(node, Mapping) or depth > _MAX_NESTING:
        return [{}]
    own = dict(node)
    if "const" in own:
        own["enum"] = [own.pop("const")]
    if "$ref" in own:
        branches = [subschemas.target(dict(root), own.pop("$ref"))]
    elif isinstance(own.get("type"), list):
        branches = [{"type": name} for name in own.pop("type")]
    elif len(own.get("allOf", ())) == 1:
        branches = own.pop("allOf")
    else:
        branches = own.pop("anyOf", None) or own.pop("oneOf", None)
    if not branches:
        return [own]
    return [
        option | own | {"descriptions": _descriptions([own, option])}
        for branch in branches
        for option in _options(branch, root, depth + 1)
    ]


def _descriptions(options: list[dict[str, Any]]) -> list[str]:
    """List the descriptions that apply to some alternatives, outermost first."""
    texts = (text for o in options for text in (o.get("description"), *o.get("descriptions", ())))
    return [text for text in texts if isinstance(text, str) and text.strip()]


def _is_null(option: Schema) -> bool:
    return option.get("type") == "null" or option.get("enum") == [None]


def _takes_null(options: list[dict[str, Any]]) -> bool:
    return any(_is_null(each) or None in each.get("enum", ()) for each in options)


def _values(options: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drop null, and `integer` where a plain `number` covers it."""
    covered = any(_constraints(each) == {"type": "number"} for each in options)
    return [o for o in options if not (_is_null(o) or (covered and o.get("type") == "integer"))]


def _constraints(option: Schema) -> dict[str, Any]:
    found = {key: option[key] for key in _CONSTRAINTS if option.get(key) is not None}
    if "enum" in found:
        found["enum"] = sorted((each for each in found["enum"] if each is not None), key=shown)
    return found


class _SchemaPair:
    def __init__(self, frozen: Schema, listed: Schema, is_strict: bool) -> None:
        self._frozen = frozen
        self._listed = listed
        self._is_strict = is_strict
        # The result for each pair of objects. It is empty while a recursive type is compared.
        self._compared: dict[tuple[int, int], list[Difference]] = {}

    def properties(self, prefix: str, frozen: Schema, listed: Schema) -> Iterator[Difference]:
        ours, theirs = frozen.get("properties", {}), listed.get("properties") or {}
        for name in {**ours, **theirs}:
            if name not in theirs:
                yield Difference(f"{prefix}{name}: it is frozen, but hidden or absent live")
            elif name not in ours:
                yield Difference(f"{prefix}{name}: it is listed live, but hidden or absent frozen")
            else:
                required = (name in (each.get("required") or ()) for each in (frozen, listed))
                yield from self._property(prefix + name, ours[name], theirs[name], *required)

    def _property(
        self, path: str, frozen: object, listed: object, is_required: bool, is_required_live: bool
    ) -> Iterator[Difference]:
        ours, theirs = _options(frozen, self._frozen), _options(listed, self._listed)
        # Frameworks disagree on whether a value that may be null must be sent.
        may_differ = _takes_null(ours) or (self._is_strict and is_required_live)
        if is_required != is_required_live and not may_differ:
            yield differ(f"{path}, required", is_required, is_required_live)
        defaults = [each[0]["default"] for each in (ours, theirs) if "default" in each[0]]
        if defaults[1:] and not _is_same_default(*defaults):
            yield differ(f"{path}, default", *defaults)
        yield from self.value(path, ours, theirs, is_optional=not is_required)

    def value(
        self,
        path: str,
        ours: list[dict[str, Any]],
        theirs: list[dict[str, Any]],
        *,
        is_optional: bool = False,
    ) -> Iterator[Difference]:
        texts = _descriptions(ours)
        for text in _descriptions(theirs)[:1]:
            if not any(_says_the_same(each, text) for each in texts or [""]):
                yield differ(f"{path}, description", next(iter(texts), None), text)
        if texts and not _descriptions(theirs):
            yield Difference(f"{path}, description", is_omission=True, is_wording=True)
        if _takes_null(theirs) and not (is_optional or _takes_null(ours) or _is_any(ours)):
            yield differ(f"{path}, takes null", False, True)
        ours, theirs = _values(ours), _values(theirs)
        found = [[list(self._option(path, one, other)) for other in theirs] for one in ours]
        if len(ours) == len(theirs) == 1:
            yield from found[0][0]
            return
        agrees = [[all(d.is_omission for d in each) for each in row] for row in found]
        if not (all(map(any, agrees)) and all(map(any, zip(*agrees, strict=True)))):
            if len(ours) == len(theirs):
                yield from (d for row in found for d in min(row, key=len) if not d.is_omission)
            yield differ(f"{path}, alternatives", *map(_kinds, (ours, theirs)))
            return
        for row, flags in zip(found, agrees, strict=True):
            yield from min(compress(row, flags), key=len)

    def _option(self, path: str, frozen: Schema, listed: Schema) -> Iterator[Difference]:
        ours, theirs = _constraints(frozen), _constraints(listed)
        if "enum" in ours and "enum" in theirs:
            theirs["type"] = ours["type"] = None
        if COMMENT in frozen and "pattern" not in ours:
            # A decimal's pattern is frozen as words.
            theirs.pop("pattern", None)
        for key in {**ours, **theirs}:
            if key not in theirs:
                yield Difference(f"{path}, {key} {shown(ours[key])}", is_omission=True)
            elif ours.get(key) != theirs[key]:
                yield differ(f"{path}, {key}", ours.get(key), theirs[key])
        parts = [subschemas.container_parts(each, "{}") for each in (frozen, listed)]
        for step in parts[0] | parts[1]:
            one, other = (each.get(step) for each in parts)
            if other:
                options = _options(one, self._frozen), _options(other, self._listed)
                yield from self._once(one, other, self.value(f"{path}{step}", *options))
            elif one:
                yield Difference(f"{path}{step}", is_omission=True)
        if listed.get("properties"):
            inside = self.properties(f"{path}.", frozen, listed)
            yield from self._once(frozen.get("properties"), listed["properties"], inside)
        elif frozen.get("properties"):
            yield Difference(f"{path}, properties", is_omission=True)

    def _once(self, one: object, other: object, found: Iterator[Difference]) -> list[Difference]:
        key = id(one), id(other)
        if key not in self._compared:
            self._compared[key] = []
            self._compared[key] = list(found)
        return self._compared[key]


def _is_any(options: list[dict[str, Any]]) -> bool:
    return any(not _constraints(each) for each in options)


def _is_same_default(frozen: object, listed: object) -> bool:
    # A set's items are frozen in order, and listed in any.
    if isinstance(frozen, list) and isinstance(listed, list):
        return sorted(map(shown, frozen)) == sorted(map(shown, listed))
    return frozen == listed


def _kinds(options: list[dict[str, Any]]) -> list[object]:
    return [each.get("enum") or each.get("type", "any") for each in options]
