"""Decides whether one regular expression matches every string that another does."""

import multiprocessing
import re
from functools import cache
from typing import Any

import interegular

from ...runtime.providers.patterns import portable

_MAX_SECONDS = 5
# To a pattern that names only ASCII, any other character is like one of these: a digit, a letter,
# a space or none of them. In JavaScript it is always the last kind, so a proof holds there too.
_CHARACTERS = [*map(chr, range(128)), "\u0663", "\u00e9", "\u2003", "\u20ac"]
_BEYOND = re.compile(r"[^\x00-\x7f]|\\u|\\x[^0-7]|\\[bB]|\(\?<?[=!]")
_TOKEN = re.compile(r"\\x..|\\.|\[(?:\\.|[^\]\\])*\]|\(\?:|\{[0-9,]+\}|.", re.DOTALL)
_ANY_TEXT = [r"[\s\S]", "*"]


@cache
def includes(outer: str, inner: str) -> bool | None:
    """Whether `outer` finds a match wherever `inner` does, or None if that cannot be decided."""
    first, second = _unanchored(outer), _unanchored(inner)
    if first is None or second is None:
        return None
    # An automaton can be exponentially larger than its pattern.
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(_includes, (first, second)).get(_MAX_SECONDS)
        except (multiprocessing.TimeoutError, RecursionError):
            return None


def _unanchored(pattern: str) -> list[str] | None:
    """Write a search as the tokens of a pattern that must match the whole string."""
    plain = portable(pattern)
    if plain is None or _BEYOND.search(plain):
        return None
    branches: list[list[str]] = [[]]
    depth = 0
    for token in _TOKEN.findall(plain):
        depth += token.startswith("(") - (token == ")")
        if token == "|" and not depth:
            branches.append([])
        else:
            branches[-1].append(token)
    written = []
    for branch in branches:
        branch = branch[1:] if branch[:1] == ["^"] else _ANY_TEXT + branch
        written += ["|", *(branch[:-1] if branch[-1:] == ["$"] else branch + _ANY_TEXT)]
    return None if "^" in written or "$" in written else written[1:]


def _includes(outer: list[str], inner: list[str]) -> bool:
    # Python's `re` says which characters each atom takes, so the library sees only plain sets.
    # Characters that no atom tells apart become one letter.
    atoms = sorted({each for each in outer + inner if each[0] not in "()|*+?{"})
    kinds = {frozenset(each for each in atoms if re.fullmatch(each, c)) for c in _CHARACTERS}
    letters = dict(enumerate(kinds, 0x100))
    sets = {a: "".join(chr(code) for code, kind in letters.items() if a in kind) for a in atoms}

    def automaton(tokens: list[str]) -> Any:
        text = "".join(f"[{sets[each]}]" if each in sets else each for each in tokens)
        return interegular.parse_pattern(text).to_fsm()

    return bool(automaton(inner).issubset(automaton(outer)))
