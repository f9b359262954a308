"""Compares what is frozen with what is live: exactly, or by what it means and not its spelling."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Any, NamedTuple

from ..model.spec import Style
from ..runtime import subschemas
from ..schema import docstrings
from ..schema.describe import SINGLE_INPUT
from ..schema.normalize import COMMENT, LIMITS
from .listings import ListedTool

Schema = Mapping[str, Any]

# Keywords that frameworks write as they like, and those with a rule of their own. All else counts.
_NOT_CONSTRAINTS = {
    *("title", "$schema", "discriminator", "nullable", COMMENT, *LIMITS),
    *("description", "default", "required"),
    *(subschemas.BY_NAME | subschemas.IN_ORDER | subschemas.SINGLE),
}
_MAX_NESTING = 50
_MISSING = object()
# How pydantic-ai sends a docstring that has a Returns section.
_XML = re.compile(r"</?summary>|<returns>.*</returns>", re.DOTALL)
_HEADING = re.compile(r"^ *(?:[\w -]*:|[\w ]+\n *---)", re.MULTILINE)


class Difference(NamedTuple):
    """One place where the two sides do not agree.

    Attributes:
        omitted: If the listing only leaves something out, how any text about that thing starts.
        is_wording: Whether it is about text, of which some versions of a framework send less.
        is_doubt: Whether it leaves the place uncompared, and so shows no fault.
    """

    text: str
    omitted: str = ""
    is_wording: bool = False
    is_doubt: bool = False


def _unfrozen(what: str) -> Difference:
    """Source cannot tell it, as with a default from the environment. So its value is not shown."""
    return Difference(f"{what} is not frozen", is_doubt=True)


def shown(value: object) -> str:
    if value is None or value is _MISSING:
        return "nothing"
    return json.dumps(value, ensure_ascii=False)[:300]


def differ(path: str, frozen: object, live: object, side: str = "frozen") -> Difference:
    return Difference(f"{path}: {side} {shown(frozen)}, live {shown(live)}")


def json_differences(path: str, frozen: Any, live: Any, side: str = "frozen") -> list[Difference]:
    """Find each place where two JSON values differ. `side` is what to call the first."""
    if isinstance(frozen, dict) and isinstance(live, dict):
        keys = frozen | live
        pairs = [(f"{path}.{k}", frozen.get(k, _MISSING), live.get(k, _MISSING)) for k in keys]
    elif frozen is _MISSING and re.search(r"(?<!\.properties)\.default$", path):
        return [_unfrozen(path)]
    elif isinstance(frozen, list) and isinstance(live, list) and len(frozen) == len(live):
        if path.endswith((".anyOf", ".enum", ".required")):
            # typing's caches give a live union the order of any equal one made before it.
            frozen, live = _in_order(frozen), _in_order(live)
        pairs = [(f"{path}[{index}]", each, live[index]) for index, each in enumerate(frozen)]
    else:
        return [] if frozen == live else [differ(path, frozen, live, side)]
    return [each for pair in pairs for each in json_differences(*pair, side)]


def _in_order(value: Any) -> Any:
    """Sort a list that stands for a set. Any other value stays as it is."""
    if not isinstance(value, list):
        return value
    return sorted(value, key=lambda each: json.dumps(each, sort_keys=True))


def description_differences(
    frozen: str, tool: ListedTool, setting: Style | None
) -> list[Difference]:
    """Compare a tool's descriptions word for word. `setting` is the user's `description`."""
    listed = tool.description or ""
    chosen = (
        docstrings.description_of(docstrings.parse(_XML.sub("", listed)), setting)
        if setting
        else listed
    )
    if frozen.split() in (listed.split(), chosen.split()):
        return []
    starts = [frozen[: each.start()].split() for each in _HEADING.finditer(frozen)]
    if (tool.may_be_shortened or setting) and listed.split() in starts:
        return [Difference("the description's sections", "description", is_wording=True)]
    return [differ("description", frozen, tool.description)]


def schema_differences(
    frozen: Schema, listed: Schema, *, is_strict: bool, docstring: str = ""
) -> list[Difference]:
    """Compare two input schemas. `is_strict` means that the listed one makes all required.

    Either side may have text from `docstring` with a parameter, where the other leaves it there.
    """
    ours, theirs = ({"type": "object", **each} for each in (frozen, listed))
    return list(_SchemaPair(frozen, listed, is_strict, docstring).between("", ours, theirs))


def reshaped(frozen: Schema, listed: Schema) -> tuple[Schema, str] | None:
    """Put a frozen call's schema in its framework's shape, and say how that differs, if it does."""
    own, names = frozen.get("properties", {}), property_names(listed)
    if not own or names == own.keys():
        return None
    first = next(iter(own))
    if names == {SINGLE_INPUT}:
        return (
            listed,
            f"its framework sends one string, {SINGLE_INPUT}, and frozen calls take {first}",
        )
    model = subschemas.target(dict(frozen), own[first].get("$ref"))
    if len(own) == 1 and model and names == model.get("properties", {}).keys():
        inner = model | {"$defs": frozen["$defs"]}
        return inner, f"its framework sends the fields of {first}, and frozen calls take it whole"
    return None


def output_differences(frozen: Schema | None, listed: Schema) -> list[Difference]:
    if not (frozen and listed):
        return [differ("output schema", frozen, listed or None)] if frozen or listed else []
    # A server puts a value that is no object under this key.
    is_wrapped = property_names(listed) == {"result"} != property_names(frozen)
    inner = listed.get("properties", {}).get("result") if is_wrapped else listed
    return list(_SchemaPair(frozen, listed, is_strict=False).between("output", frozen, inner))


def property_names(schema: Schema) -> set[str]:
    return {name for each in _options(schema, schema) for name in each.get("properties", ())}


def _options(node: object, root: Schema, depth: int = 0) -> list[dict[str, Any]]:
    """List a schema's alternatives, with references followed and shared keywords copied in.

    `description` and `required` become lists of all that applies, outermost first.
    """
    own = dict(node) if isinstance(node, Mapping) and depth <= _MAX_NESTING else {}
    text = own.get("description")
    own["description"] = [text] if isinstance(text, str) and text.strip() else []
    own["required"] = own["required"] if isinstance(own.get("required"), list) else []
    if "const" in own:
        own["enum"] = [own.pop("const")]
    if "$ref" in own:
        branches = [subschemas.target(dict(root), own.pop("$ref"))]
    elif isinstance(own.get("type"), list):
        branches = [{"type": name} for name in own.pop("type")]
    elif len(own.get("allOf", ())) == 1:
        branches = own.pop("allOf")
    else:
        branches = own.pop("anyOf", None) or own.pop("oneOf", None) or []
    return [
        option | own | {key: own[key] + option[key] for key in ("description", "required")}
        for branch in branches
        for option in _options(branch, root, depth + 1)
    ] or [own]


def _takes_null(options: list[dict[str, Any]]) -> bool:
    return any(each.get("type") == "null" or None in each.get("enum", ()) for each in options)


def _values(options: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drop null, and `integer` where a plain `number` covers it."""
    is_covered = {"type": "number"} in map(_constraints, options)
    dropped = ("null", "integer") if is_covered else ("null",)
    return [o for o in options if o.get("type") not in dropped and o.get("enum") != [None]]


def _constraints(option: Schema) -> dict[str, Any]:
    kept = (key for key in option if key not in _NOT_CONSTRAINTS and not key.startswith("x-"))
    found = {key: option[key] for key in kept if option[key] is not None}
    if "enum" in found:
        found["enum"] = _in_order([each for each in found["enum"] if each is not None])
    return found


def _parts(option: Schema) -> dict[str, Any]:
    """Map a path's step to each schema directly inside, other than those of properties."""
    parts: dict[str, Any] = subschemas.container_parts(option, "{}")
    parts |= {f", {key}": option.get(key) for key in subschemas.SINGLE - {"items"}}
    parts |= {f", allOf[{index}]": each for index, each in enumerate(option.get("allOf", ()))}
    parts |= {f"{{{key}}}": each for key, each in option.get("patternProperties", {}).items()}
    del parts[", additionalProperties"]
    return {step: each for step, each in sorted(parts.items()) if each and isinstance(each, dict)}


class _SchemaPair:
    def __init__(
        self, frozen: Schema, listed: Schema, is_strict: bool, docstring: str = ""
    ) -> None:
        self._docstring = " ".join(docstring.split())
        self._frozen, self._listed, self._is_strict = frozen, listed, is_strict
        # The result for each pair of schemas. It is empty while a recursive type is compared.
        self._compared: dict[tuple[int, int], list[Difference]] = {}

    def between(
        self, path: str, frozen: object, listed: object, required: tuple[bool, bool] = (True, True)
    ) -> Iterator[Difference]:
        """Compare two schemas. `required` says whether each side demands the value."""
        ours, theirs = _options(frozen, self._frozen), _options(listed, self._listed)
        # Frameworks disagree on whether a value that may be null must be sent.
        may_differ = _takes_null(ours) or (self._is_strict and required[1])
        if required[0] != required[1] and not may_differ:
            yield differ(f"{path}, required", *required)
        yield from _defaults(f"{path}, default", ours[0], theirs[0])
        if required[0] and _takes_null(ours) > _takes_null(theirs):
            yield Difference(f"{path}, null", f"{path}, null")
        if required[0] and _takes_null(ours) < _takes_null(theirs) and all(map(_constraints, ours)):
            yield differ(f"{path}, takes null", False, True)
        if (key := (id(frozen), id(listed))) not in self._compared:
            self._compared[key] = []
            self._compared[key] = [
                *_wording(path, ours, theirs, self._docstring),
                *self._union(path, ours, theirs),
            ]
        yield from self._compared[key]

    def _union(self, path: str, ours: list[Any], theirs: list[Any]) -> Iterator[Difference]:
        ours, theirs = _values(ours), _values(theirs)
        found = [[list(self._option(path, one, other)) for other in theirs] for one in ours]
        agrees = [[all(d.omitted or d.is_doubt for d in each) for each in row] for row in found]
        if len(ours) == len(theirs) == 1:
            yield from found[0][0]
        elif all(map(any, agrees)) and all(map(any, zip(*agrees, strict=True))):
            for row, flags in zip(found, agrees, strict=True):
                yield from min(compress(row, flags), key=len)
        else:
            if len(ours) == len(theirs):
                yield from (d for row in found for d in min(row, key=len) if not d.omitted)
            kinds = (
                [o.get("enum") or o.get("type", "any") for o in side] for side in (ours, theirs)
            )
            yield differ(f"{path or 'input'}, alternatives", next(kinds), next(kinds))

    def _option(self, path: str, frozen: Schema, listed: Schema) -> Iterator[Difference]:
        ours, theirs, place = _constraints(frozen), _constraints(listed), path or "input"
        if "enum" in ours and "enum" in theirs:
            theirs["type"] = ours["type"] = None
        if COMMENT in frozen and "pattern" not in ours:
            # A decimal's pattern is frozen as words.
            theirs.pop("pattern", None)
        # Every frozen input is closed at its root, and strict mode closes all objects.
        if path and not self._is_strict:
            ours, theirs = ours | _closure(frozen), theirs | _closure(listed)
        for key in ours | theirs:
            if key not in theirs:
                text = f"{place}, {key} {shown(ours[key])}"
                yield Difference(text, f"{place}, {key}", is_doubt=key == "closed")
            elif ours.get(key) != theirs[key]:
                yield differ(f"{place}, {key}", ours.get(key), theirs[key])
        ours, theirs = _parts(frozen), _parts(listed)
        for step in ours | theirs:
            if step in theirs:
                yield from self.between(place + step, ours.get(step), theirs[step])
            else:
                yield Difference(place + step, place + step)
        ours, theirs = frozen.get("properties", {}), listed.get("properties") or {}
        if path and ours and not theirs:
            yield Difference(f"{path}, properties", f"{path}.")
            return
        for name in ours | theirs:
            inner = f"{path}.{name}" if path else f"parameter {name}"
            if name not in theirs:
                yield Difference(f"{inner}: it is frozen, but hidden or absent live")
            elif name not in ours:
                yield Difference(f"{inner}: it is listed live, but hidden or absent frozen")
            else:
                required = name in frozen["required"], name in listed["required"]
                yield from self.between(inner, ours[name], theirs[name], required)


def _closure(option: Schema) -> dict[str, bool]:
    return {"closed": True} if option.get("additionalProperties") is False else {}


def _defaults(place: str, frozen: Schema, listed: Schema) -> Iterator[Difference]:
    """Compare defaults. Frameworks add or drop a null one as they like."""
    ours, theirs = frozen.get("default"), listed.get("default")
    # A set's items are frozen in order, and listed in any.
    if _in_order(ours) == _in_order(theirs):
        return
    if "default" not in frozen:
        yield _unfrozen(place)
    elif theirs is None:
        yield Difference(f"{place} {shown(ours)}", place, is_doubt=True)
    else:
        yield differ(place, ours, theirs)


def _wording(path: str, ours: list[Any], theirs: list[Any], docstring: str) -> Iterator[Difference]:
    frozen, listed = ([t for each in side for t in each["description"]] for side in (ours, theirs))
    place = f"{path}, description"
    # The root's is compared with the tool's description.
    for text in listed if path else ():
        # toolfreeze's own tools leave the sections of a class's docstring out.
        forms = text.split(), docstrings.parse(text, of_class=True).prose.split()
        words = " ".join(text.split())
        is_kept = any(words.startswith(" ".join(e.split())) or e in listed for e in frozen)
        is_moved = is_kept and words in docstring
        if not (is_moved or any(each.split() in forms for each in frozen or [""])):
            yield differ(place, next(iter(frozen), None), text)._replace(is_wording=True)
    if path and frozen and not listed:
        is_told = " ".join(frozen[0].split()) in docstring
        text = place if is_told else f"{place}: it is frozen, but not sent"
        yield Difference(text, place, is_wording=True, is_doubt=not is_told)
