"""Rewrite regular expressions in the syntax that JavaScript and Python share.

Pydantic's patterns are written for Rust or Python. A JSON Schema's are compiled by JavaScript with
the `u` flag, or by Python's `re`, and one that does not compile can cost a client all of its tools.
"""

from __future__ import annotations

import re

_ESCAPE = r"\\(?:x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|.)"
_TOKEN = re.compile(
    rf"""
    (?P<escape>{_ESCAPE})
    | (?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])
    | (?P<named>\(\?P?<\w+>)
    | (?P<lookaround>\(\?<?[=!])
    | (?P<group>\(\?:|\((?!\?))
    | (?P<quantifier>(?:[*+?]|\{{[0-9]+(?:,[0-9]*)?\}})\??)
    | (?P<other>\(\?|.)
    """,
    re.VERBOSE | re.DOTALL,
)
_SET_ITEM = re.compile(rf"{_ESCAPE}|.", re.DOTALL)
_ANCHORS = {r"\A": "^", r"\z": "$", r"\Z": "$", r"\b": r"\b", r"\B": r"\B"}
# What may follow a backslash under the `u` flag, and means the same everywhere.
_ESCAPABLE = r"^$\.*+?()[]{}|/dDsSwWfnrtv"


class _NotPortable(Exception):
    pass


def portable(pattern: str) -> str | None:
    """Return `pattern` in the shared syntax, or None if it needs more, such as flags or `\\p`."""
    try:
        written = "".join(_tokens(pattern))
        re.compile(written)
    except (_NotPortable, re.error, OverflowError, RecursionError):
        return None
    return written


def matches_words(pattern: str) -> bool:
    """Whether a pattern depends on word characters, which in JavaScript are ASCII only."""
    return any(each in (r"\w", r"\W", r"\b", r"\B") for each in _SET_ITEM.findall(pattern))


def _tokens(pattern: str) -> list[str]:
    written = []
    groups: list[str | None] = []
    repeatable = False
    for token in _TOKEN.finditer(pattern):
        kind, text = token.lastgroup, token[0]
        # A second quantifier is possessive. A lone `{` may be one too, as in `a{,3}`.
        if (kind == "quantifier" and not repeatable) or text in ("(?", "{", "[", r"\<", r"\>"):
            raise _NotPortable
        repeatable = kind in ("escape", "set", "other") and text not in (*_ANCHORS, "^", "$", "|")
        if kind in ("named", "lookaround", "group"):
            groups.append(kind)
            text = "(" if kind == "named" else text
        elif kind == "escape":
            text = _ANCHORS.get(text) or _escape(text)
        elif kind == "set":
            text = _set(text)
        elif text == ")" and groups:
            repeatable = groups.pop() != "lookaround"
        elif text in ("]", "}"):
            text = "\\" + text
        written.append(text)
    return written


def _escape(text: str) -> str:
    if len(text) > 2 or text[1] in _ESCAPABLE:
        return text
    if text[1].isalnum():
        raise _NotPortable
    # JavaScript refuses a needless escape, as in `\@`.
    return text[1]


def _set(text: str) -> str:
    opening = "[^" if text.startswith("[^") else "["
    items = _SET_ITEM.findall(text[len(opening) : -1])
    # In Rust these start a nested set, a POSIX class or a set operation.
    if not items or "[" in items or any(each in text for each in ("&&", "--", "~~", "||")):
        raise _NotPortable
    written = (
        r"\]" if each == "]" else _escape(each) if len(each) > 1 and each != r"\-" else each
        for each in items
    )
    return f"{opening}{''.join(written)}]"
