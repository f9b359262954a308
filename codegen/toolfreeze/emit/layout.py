"""Defines the names and the JSON layout of a generated package's files."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from json.encoder import encode_basestring as _quoted
from typing import Any

from ..model.hashing import digest

RUNTIME = "_runtime"
_SLOT = "\0"
_ENCODER = json.JSONEncoder(indent=2, ensure_ascii=False, allow_nan=False)
_LITERALS = {True: "true", False: "false", None: "null"}


def stems(modules: Iterable[str]) -> dict[str, str]:
    """Name each source module's dispatch module. The names differ by more than case."""
    plain = {module: module.replace(".", "_") for module in modules}
    taken = Counter(["__init__", *(stem.lower() for stem in plain.values())])
    return {
        module: stem if taken[stem.lower()] == 1 else f"{stem}_{digest(module.encode())[:6]}"
        for module, stem in plain.items()
    }


def fragment(value: Any) -> str:
    """Serialize a value as indented JSON, which is easy to review."""
    text = _indented(value, "\n")
    # A lone surrogate cannot be encoded as UTF-8, and its backslash escape is valid JSON.
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _indented(value: Any, newline: str) -> str:
    """Do what `json.dumps(indent=2)` does, which is slow in Python before 3.14."""
    kind = type(value)
    if kind is str:
        return _quoted(value)
    inner, items = f"{newline}  ", []
    if kind is dict and value:
        for key, item in value.items():
            if type(key) is not str:
                break
            text = _quoted(item) if type(item) is str else _indented(item, inner)
            items.append(f"{_quoted(key)}: {text}")
        else:
            return f"{{{inner}{f',{inner}'.join(items)}{newline}}}"
    if kind is list and value:
        for item in value:
            items.append(_indented(item, inner))
        return f"[{inner}{f',{inner}'.join(items)}{newline}]"
    if kind is int:
        return str(value)
    if kind is bool or value is None:
        return _LITERALS[value]
    return _ENCODER.encode(value).replace("\n", newline)


def joined(collect: Callable[[list[Any]], Any], fragments: list[str]) -> bytes:
    """Build the JSON file for `collect(values)` from values that are already serialized."""
    frame = f"{fragment(collect([_SLOT] if fragments else []))}\n".encode()
    if not (slot := re.search(rb'(\n *)("\\u0000")', frame)):
        return frame
    # The file may be megabytes long, so it is copied only once.
    parts = [each.encode().replace(b"\n", slot[1]) for each in fragments]
    parts[0] = frame[: slot.start(2)] + parts[0]
    parts[-1] += frame[slot.end(2) :]
    return (b"," + slot[1]).join(parts)
