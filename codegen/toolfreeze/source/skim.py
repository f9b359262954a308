"""Tells without parsing whether a file could hold a marked tool. It errs only towards yes."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from ..frameworks import known as frameworks
from .nodes import Body, Expr
from .text import Text

# Listing tools takes the keyword or the toolset's class, and a tool class takes its method.
_WORDS = [*sorted(frameworks.CALLED - {"Agent", "FastMCP"}), frameworks.HELPER]
_AFTERWARDS = [f"{name}(" if name[0].isupper() else f".{name}(" for name in frameworks.AFTERWARDS]
_DECORATOR = re.compile(r"^[ \t]*@[ \t]*([\w.]*)", re.MULTILINE)
_NEVER_MARKERS = frozenset(
    [
        "abstractmethod",
        "asynccontextmanager",
        "cache",
        "cached_property",
        "classmethod",
        "contextmanager",
        "dataclass",
        "field_validator",
        "lru_cache",
        "model_validator",
        "overload",
        "override",
        "property",
        "setter",
        "staticmethod",
        "wraps",
    ]
)
_FROM = re.compile(r"\bfrom[ \t]+(\.*)([\w.]*)[ \t]+import\b(\s*\([^)]*|(?:\\\n|.)*)")
_IMPORT = re.compile(r"^[ \t]*import\b(.*)", re.MULTILINE)
_NAME = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")
_ALIAS = re.compile(
    r"^[ \t]*(\w+)[ \t]*(?::[^=\n]*)?=[\s(]*(?:[\w.]*partial\(\s*)?([^\W\d][\w.]*)", re.MULTILINE
)


@cache
def _words(patterns: Sequence[str]) -> re.Pattern[str]:
    listed = (re.sub(r"\W+", r"\\w*", each.rpartition(".")[2]) for each in patterns)
    return re.compile(
        rf"\b(?:{'|'.join([*_WORDS, *listed])}|tools\s*=|def\s+(?:execute|_a?run))(?:\b|(?<==))"
    )


def _decorators(code: str) -> set[str]:
    return {
        name for name in _DECORATOR.findall(code) if name.rpartition(".")[2] not in _NEVER_MARKERS
    }


def names_a_marker(code: str, patterns: Sequence[str]) -> bool:
    # The plain tests are many times quicker than the pattern, and settle most files.
    likely = (
        patterns or "ool" in code or any(word in code for word in ("execute", "_function", "run("))
    )
    return bool(likely and _words(patterns).search(code)) or any(
        map(code.__contains__, _AFTERWARDS)
    )


def may_hold_tools(text: Text, patterns: Sequence[str]) -> bool:
    return names_a_marker(text.text, patterns) or (
        "@" in text.text and bool(_decorators(text.text))
    )


def outline(text: Text) -> Body:
    """A file's imports, aliases and decorators, as a summary.

    That is enough to tell whether a decorator is another module's name for a marker.
    """
    code = text.code
    body: Body = []
    for dots, module, names in _FROM.findall(code):
        body += [
            ["from", module, len(dots), name, alias or None] for name, alias in _NAME.findall(names)
        ]
    for names in _IMPORT.findall(code):
        body += [["import", name, alias or None] for name, alias in _NAME.findall(names)]
    body += [["assign", [["name", name]], _path(value)] for name, value in _ALIAS.findall(code)]
    function: dict[str, Any] = {"name": "", "type_params": [], "params": [], "body": []}
    return [
        *body,
        ["def", {**function, "decorators": [_path(name) for name in sorted(_decorators(code))]}],
    ]


def _path(dotted: str) -> Expr:
    base, _, name = dotted.rpartition(".")
    return ["attr", _path(base), name] if base else ["name", name]
