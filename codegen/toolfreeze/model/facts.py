"""The facts that `toolfreeze record` writes down, and the format of their files."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, get_args

FOLDER = "toolfreeze-facts"
FORMAT = 1

Kind = Literal["parameter", "arguments", "option", "docstring", "tool", "registration"]
_VALUE_TYPES: Mapping[Kind, type | tuple[type, ...]] = {
    "parameter": dict,
    "arguments": dict,
    "option": (str, bool, list),
    "docstring": str,
    "tool": dict,
    "registration": bool,
}
_KEYS = ("function", "kind", "name", "text", "checksum", "value")


class Fact(NamedTuple):
    """One thing that source cannot tell.

    Attributes:
        module: The module whose file holds the fact.
        function: The qualified name of the tool's function. For a registration, it is empty.
        name: The name of the parameter, option or tool that the fact is about, if any.
        text: The source that the fact stands for.
        checksum: Covers `text` and the project's declarations that it leads to.
        value: JSON data. It is None while the fact is only asked for.
    """

    module: str
    function: str
    kind: Kind
    name: str
    text: str
    checksum: str
    value: Any = None

    @property
    def source(self) -> str:
        return f"{self.module}:{self.function}"

    @property
    def subject(self) -> str:
        """What the fact is about, for a message."""
        return f"{self.kind} {self.name or self.function or self.text}"


def dump(facts: Iterable[Fact]) -> bytes:
    """Write one module's file."""
    ordered = sorted(facts, key=lambda fact: fact[:6])
    items = [dict(zip(_KEYS, fact[1:], strict=True)) for fact in ordered]
    text = json.dumps({"format": FORMAT, "facts": items}, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def parse(module: str, data: bytes) -> tuple[Fact, ...]:
    """Read one module's file. Raises ValueError."""
    match json.loads(data):
        case {"format": int(version)} if version > FORMAT:
            raise ValueError(f"it has format {version}, which needs a newer toolfreeze")
        case {"format": 1, "facts": list(items)}:
            return tuple(_fact(module, item) for item in items)
    raise ValueError("it is not a file of facts")


def _fact(module: str, item: object) -> Fact:
    if isinstance(item, dict) and all(isinstance(item.get(key), str) for key in _KEYS[:-1]):
        fact = Fact._make([module, *map(item.get, _KEYS)])
        if fact.kind in get_args(Kind) and isinstance(fact.value, _VALUE_TYPES[fact.kind]):
            _check_value(fact)
            return fact
    raise ValueError(f"this is not a fact: {json.dumps(item)[:100]}")


def _check_value(fact: Fact) -> None:
    from ..runtime.options import checked

    match fact.kind, fact.value:
        case "option", value:
            checked(fact.name, value)
        case "parameter" | "arguments", value if not isinstance(value.get("schema"), dict):
            raise ValueError(f"the {fact.subject} has no schema")
        case "tool", value:
            lists = [value.get(key, []) for key in ("hidden", "supplied", "shown", "guards")]
            options = value.get("options", {})
            if not (isinstance(options, dict) and all(isinstance(each, list) for each in lists)):
                raise ValueError(f"the {fact.subject} is malformed")
            for name, option in [*options.items(), *(("tags", each) for each in lists)]:
                checked(name, option)
