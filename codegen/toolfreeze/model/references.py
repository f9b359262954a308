"""Builds code fragments for generated modules. Users' text enters them only through `literal`.

A fragment is Python source in which each name that must be imported is written as NUL,
`module:path`, NUL. The renderer replaces each such reference with an unused name. With no
path, it refers to the module itself.
"""

import math
import re
from typing import Any

from .pythons import is_settled

REFERENCE = re.compile("\0([^\0:]*):([^\0]*)\0")
_NOT_PLAIN = re.compile(r"[^\w ]", re.ASCII)


class NoSourceForm(Exception):
    """A value has no import path and no literal."""


def reference(module: str, path: str) -> str:
    return path if module == "builtins" else f"\0{module}:{path}\0"


def support(name: str) -> str:
    """Refer to a helper in `runtime.support`."""
    return reference(".support", name)


def looked_up(module: str, path: str) -> str:
    """Refer to a name through its module, so that each use sees what a test has patched in."""
    return f"\0{module}:\0.{path}"


ANY = reference("typing", "Any")


def _escaped(character: str) -> str:
    return repr(character) if is_settled(character) else ascii(character)


def literal(value: Any) -> str:
    """Write a constant as Python source, formatted as black would."""
    kind = type(value)
    if kind in (str, bytes):
        text = value if kind is str else value.decode("latin-1")
        quote = "'" if text.count('"') > text.count("'") else '"'
        escape = _escaped if kind is str else lambda char: repr(char.encode("latin-1"))[1:]
        inner = _NOT_PLAIN.sub(
            lambda c: f"\\{quote}" if c[0] == quote else escape(c[0])[1:-1], text
        )
        return f"{'b' * (kind is bytes)}{quote}{inner}{quote}"
    if kind is float:
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    if value is None or kind in (bool, int):
        return repr(value)
    if value is ...:
        return "..."
    if kind is dict:
        return "{" + ", ".join(f"{literal(k)}: {literal(v)}" for k, v in value.items()) + "}"
    if kind is list:
        return f"[{', '.join(map(literal, value))}]"
    if kind is tuple:
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if kind is set:
        return "{" + ", ".join(sorted(map(literal, value))) + "}" if value else "set()"
    raise NoSourceForm
