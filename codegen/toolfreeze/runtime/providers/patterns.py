"""Rewrite regular expressions in the syntax that JavaScript and Python share.

Pydantic's patterns are written for Rust or Python. A JSON Schema's are compiled by JavaScript with
the `u` flag, or by Python's `re`, and one that does not compile can cost a client all of its tools.
"""

from __future__ import annotations

import re

# llama.cpp compiles no count of repeats from here on.
MAX_REPEATS = 2000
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
# How a grammar writes these in a set. Other punctuation takes no backslash there.
_IN_GRAMMAR_SET = {r"\d": "0-9", r"\-": r"\x2d", r"\^": r"\x5e"}
_SET_ESCAPES = "[]\\nrtxu"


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


def for_grammar(pattern: str) -> str | None:
    """Return `pattern` in the syntax that llama.cpp compiles too, or None if it needs more.

    That has one pair of anchors around the whole, and no lookaround or class such as `\\w`.
    """
    tokens = list(_TOKEN.finditer(portable(pattern) or ""))
    if len(tokens) < 2 or (tokens[0][0], tokens[-1][0]) != ("^", "$"):
        return None
    try:
        return f"^{''.join(map(_grammar_token, tokens[1:-1], tokens[2:]))}$"
    except _NotPortable:
        return None


def _grammar_token(token: re.Match[str], following: re.Match[str]) -> str:
    kind, text = token.lastgroup, token[0]
    if kind == "quantifier":
        if any(int(count) >= MAX_REPEATS for count in re.findall("[0-9]+", text)):
            raise _NotPortable
        # A lazy quantifier matches the same whole strings.
        return text[0] + text[1:].removesuffix("?")
    if kind == "set":
        return "".join(map(_grammar_set_item, _SET_ITEM.findall(text)))
    # A grammar spells the JSON text, in which a quote, a backslash or a line break is escaped.
    is_literal = text[0] == "\\" and not text[1].isalnum() and text[1] != "\\"
    if text == r"\d" or (following.lastgroup == "quantifier" and (is_literal or text > "\x7f")):
        # Outside a set, such a character would be repeated with its neighbours or only in part.
        return f"[{_grammar_set_item(text)}]"
    if kind == "lookaround" or text in '^$"' or text < " " or (kind == "escape" and not is_literal):
        raise _NotPortable
    return "/" if text == r"\/" else text


def _grammar_set_item(item: str) -> str:
    if item in _IN_GRAMMAR_SET or len(item) == 1 or item[1] in _SET_ESCAPES:
        return _IN_GRAMMAR_SET.get(item, item)
    if item[1].isalnum():
        raise _NotPortable
    return item[1]


def differs_in_javascript(pattern: str) -> bool:
    """Whether a pattern has a class, such as a digit or a dot, that JavaScript reads otherwise."""
    return any(re.fullmatch(r"\\[bBdDsSwW]|\.", each) for each in _SET_ITEM.findall(pattern))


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
