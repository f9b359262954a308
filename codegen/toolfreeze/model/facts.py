"""The facts that `toolfreeze record` writes down, and the format of their files."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

from .features import SECTIONS

FOLDER = "toolfreeze-facts"
# Format 2 has checksums of syntax trees, where format 1 has them of tokens.
FORMAT = 2

Kind = Literal[
    "parameter",
    "arguments",
    "output",
    "option",
    "docstring",
    "tool",
    "definition",
    "registration",
    "feature",
    "offers",
]
# The value of any other kind is a dict.
_VALUE_TYPES: Mapping[Kind, Any] = {"option": (str, bool, list), "registration": bool}
_KEYS = ("function", "kind", "name", "text", "checksum", "value")
# The options that a `tool` fact may hold.
_LISTED_TEXTS = ("description", "title", "tags", "category")
_LISTED_HINTS = ("read_only", "destructive", "idempotent", "open_world")
_LISTED_PROTECTIONS = ("requires_confirmation", "mask_errors", "strict")
# The type of each key of a value, and of each keyword of a schema, that the build looks into.
_KEY_TYPES: Mapping[str, type] = {
    **dict.fromkeys(("alias", "declared", "description"), str),
    **dict.fromkeys(("optional", "offered", "shared"), bool),
    **dict.fromkeys(("schema", "options", "output", "parameters"), dict),
    **dict.fromkeys(("fields", "hidden", "supplied", "shown", "guards"), list),
}
_KEYWORD_TYPES: Mapping[str, type] = {"anyOf": list, "properties": dict, "$defs": dict}


class Fact(NamedTuple):
    """One thing that source cannot tell.

    Attributes:
        module: The module whose file holds the fact.
        function: The qualified name of the tool's function. For a registration, it is empty.
            For a definition that source does not show at all, it is the name that lists it.
        name: The name of the parameter, option or tool that the fact is about, if any.
        text: The source that the fact stands for.
        checksum: Covers `text` and the project's declarations that it leads to.
        value: JSON data. It is None while the fact is only asked for.
        former_checksum: What format 1 has for `checksum`. It is computed, and never stored.
    """

    module: str
    function: str
    kind: Kind
    name: str
    text: str
    checksum: str
    value: Any = None
    former_checksum: str = ""

    def is_tied_to(self, asked: "Fact") -> bool:
        """Whether this stored fact was recorded from the same source as one that is asked for."""
        return self.checksum in (asked.checksum, asked.former_checksum)

    @property
    def source(self) -> str:
        return f"{self.module}:{self.function}"

    @property
    def is_undeclared_tool(self) -> bool:
        """Whether it is of a function that only the listing shows to be a tool."""
        return self.kind == "tool" and "declared" not in self.value

    @property
    def subject(self) -> str:
        """What the fact is about, for a message."""
        return f"{self.kind} {self.name or self.function or self.text}"


def dump(facts: Iterable[Fact]) -> bytes:
    """Write one module's file."""
    ordered = sorted(facts, key=lambda fact: fact[:6])
    items = [dict(zip(_KEYS, fact[1:-1], strict=True)) for fact in ordered]
    text = json.dumps({"format": FORMAT, "facts": items}, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def parse(module: str, data: bytes) -> tuple[Fact, ...]:
    """Read one module's file. Raises ValueError."""
    match json.loads(data):
        case {"format": int(version)} if version > FORMAT:
            raise ValueError(f"it has format {version}, which needs a newer toolfreeze")
        case {"format": 1 | 2, "facts": list(items)}:
            return tuple(_fact(module, item) for item in items)
    raise ValueError("it is not a file of facts")


def _fact(module: str, item: object) -> Fact:
    if isinstance(item, dict) and all(isinstance(item.get(key), str) for key in _KEYS[:-1]):
        fact = Fact._make([module, *map(item.get, _KEYS), ""])
        if fact.kind in get_args(Kind) and isinstance(
            fact.value, _VALUE_TYPES.get(fact.kind, dict)
        ):
            if not _is_well_formed(fact):
                raise ValueError(f"the fact for the {fact.subject} is malformed")
            return fact
    raise ValueError(f"this is not a fact: {json.dumps(item)[:100]}")


def _is_part(key: str, value: object) -> bool:
    """Whether a value is a server's instructions, or a list of its prompts or resources."""
    if key in SECTIONS and isinstance(value, list):
        return all(isinstance(e, dict) and isinstance(e.get(SECTIONS[key]), str) for e in value)
    return key == "instructions" and isinstance(value, str)


def _is_well_formed(fact: Fact) -> bool:
    """Check the inside of a value. Raises ValueError for a bad option."""
    from ..runtime.options import checked

    value = fact.value
    if fact.kind == "option":
        checked(fact.name, value)
    if not isinstance(value, dict):
        return True
    if fact.kind == "feature":
        return all(_is_part(key, each) for key, each in value.items())
    if fact.kind == "offers":
        return all(isinstance(v, list) and {*map(type, v)} <= {str} for v in value.values())
    if not all(isinstance(each, _KEY_TYPES.get(key, ())) for key, each in value.items()):
        return False
    names = [name for each in value.values() if isinstance(each, list) for name in each]
    if not all(isinstance(each, str) for each in (*names, *value.get("parameters", {}).values())):
        return False
    if fact.kind == "definition" and not _has_schema(value):
        return False
    if fact.kind in ("parameter", "arguments", "output"):
        has_private_field = any(name.startswith("_") for name in value.get("fields", ()))
        return _has_schema(value) and not has_private_field
    options = {name: checked(name, each) for name, each in value.get("options", {}).items()}
    return all(is_recorded_option(name, each) for name, each in options.items())


def is_recorded_option(name: str, value: object) -> bool:
    """Tell whether a `tool` fact may hold an option. It never switches a protection off."""
    if name in _LISTED_HINTS:
        return value is not None
    return name in (*_LISTED_TEXTS, *_LISTED_PROTECTIONS) and bool(value)


def _has_schema(value: dict[str, Any]) -> bool:
    from ..runtime import subschemas

    return "schema" in value and all(
        isinstance(each.get(keyword, kind()), kind)
        for each in subschemas.walk(value["schema"])
        for keyword, kind in _KEYWORD_TYPES.items()
    )
