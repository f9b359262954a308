"""Tells from a function's text what it may use, so that its body need not be parsed."""

import re
import warnings
from symtable import Symbol, symtable

from .. import frameworks
from ..source.outline import code_words, without_prose
from ..source.walk import reachable

MARKER_USE = "<marker>"
GUARD_SET = "<guard>"
# An assignment or an addition to an attribute that guards, of anything but the code's own instance.
SETS_GUARD = re.compile(
    rf"\.(?<!\bself\.)(?:{'|'.join(sorted(frameworks.GUARD_ATTRIBUTES))})"
    r"\s*(?:\+?=(?!=)|\.(?:append|extend|insert)\b)"
)
_HEADER = re.compile(r"(?s)(?:@.*?\n\s*)??(?:async\s+)?def\s+\w+(.*?:[ \t]*\n)?")
_DEFAULT = re.compile(r"=[^,]*")
# A variable's annotation, and a test of a type.
_TYPES = re.compile(
    r"(?m)^( *(?!else|try|except|finally)[\w.]+): [\w.\[\], |]+ = |isinstance\(\w+, \(?[\w., |]+\)"
)
# An attribute, a decorator or a callee. The path of a module has none.
_MEMBER = re.compile(r"\bfrom +[\w.]+ +import\b|[.@]\s*(\w+)|\b(\w+)\(")
_DEF = re.compile(r"(?m)^\s*((?:async\s+)?def\s)")
_RENAMED = re.compile(r"(\w+)\s+as\b")
_WHOLE_SELF = re.compile(r"\bself\b(?!\s*\.)")


def words_in(code: str) -> frozenset[str]:
    """Return the words of a function, without its decorators and its name.

    A word of an annotation is spelled `:word`, and an attribute or a callee is also there as
    `.word`. `MARKER_USE` says that `tool` is a marker there, and no variable. `GUARD_SET` says
    that `SETS_GUARD` matches.
    """
    body, signature = without_prose(code), ""
    if header := _HEADER.match(body):
        signature = header[1] or ""
        body = " ".join([*_DEFAULT.findall(signature), body[header.end() :]])
    words = code_words(body := _TYPES.sub(r"\1 ", body))
    members = words if "getattr" in words else set(map("".join, _MEMBER.findall(body))) - {""}
    spelled = [*(f":{each}" for each in code_words(signature)), *(f".{each}" for each in members)]
    if members & frameworks.GUARD_ATTRIBUTES and SETS_GUARD.search(body):
        spelled.append(GUARD_SET)
    return words.union(spelled, [MARKER_USE] * ("tool" in words and is_called("tool", body)))


def only_mentioned(code: str, words: frozenset[str]) -> frozenset[str]:
    """Return those of a function's words by which it gets nothing from outside.

    Such a word is its own variable, a string, a keyword or part of a module's path.
    """
    if not (plain := frozenset(filter(str.isidentifier, words))):
        return plain
    every, header = words_in(code), _DEF.search(code)
    if not header or "globals" in every:
        return frozenset()
    try:
        with warnings.catch_warnings(action="ignore"):
            top = symtable(code[header.start(1) :], "", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return frozenset()
    tables = reachable([top], lambda table: table.get_children())
    symbols = (each for table in tables for each in table.get_symbols())
    outer = {e.get_name() for e in symbols if e.is_imported() or (e.is_global() and _is_used(e))}
    # What `self.name` gives is judged by the name.
    outer -= set() if _WHOLE_SELF.search(code) else {"self"}
    outer.update(_RENAMED.findall(code))
    return frozenset(each for each in plain - outer if f".{each}" not in every)


def _is_used(symbol: Symbol) -> bool:
    return symbol.is_referenced() or symbol.is_declared_global()


def is_called(word: str, code: str) -> bool:
    """Tell whether a word is called, or decorates."""
    return bool(re.search(rf"@[\s\\(]*(?:[\w()]+\.)*{word}\b|\b{word}\s*\(", without_prose(code)))
