"""Refuses source that is nested so deeply that libcst's parser would crash the process.

This has to run before the parser, so it scans the text itself. It decides nothing else.
"""

import re
from dataclasses import dataclass

from .errors import SourceError
from .text import Text

MAX_BRACKETS = 100
MAX_CHAIN = 1000

# The lookahead only saves time: it rejects most characters before any alternative is tried.
_TOKEN = re.compile(
    r"""(?=[^\w ]|\b[afilnortFRT]) (?:
    (?P<link>[-+*/%@&|^~.<>]|\b(?:not|and|or|if|for|await)\b) | (?P<lambda>\blambda\b)
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<comma>[,;]) | (?P<colon>:)
    | (?P<newline>\n(?:[ \t]*+(?:el)?if\b)?) | (?P<ignored>\#[^\n]*|\\\n)
    | (?P<fstring>\b(?:[fFtT][rR]?|[rR][fFtT])(?:\"\"\"|'''|"|'))
    | (?P<string>\"\"\"(?>(?:[^"\\]++|\\.|"(?!""))*)\"\"\"
        | '''(?>(?:[^'\\]++|\\.|'(?!''))*)'''
        | "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+')
    )""",
    re.VERBOSE | re.DOTALL,
)
_FORMAT_TOKEN = re.compile("(?P<open>[{])|(?P<close>[}])")
# Every link of a chain, and every branch, has one of these.
_LINK_SIGNS = (*"-+*/%@&|^~.<>)]}'\"", "not", "and", "or", "if", "await", "lambda")


@dataclass(slots=True)
class _Level:
    """What is being scanned inside one pair of brackets, or of an f-string's quotes."""

    tokens: re.Pattern[str] = _TOKEN
    # The links of this expression, and the height of the tallest pair of brackets in it.
    links: int = 0
    inner: int = 0
    # The greatest sum of the two among the expressions before a comma.
    tallest: int = 0
    # A comma among a lambda's parameters does not end the expression.
    open_lambdas: int = 0


def check_depth(source: Text) -> None:
    """Raise SourceError if brackets, an expression or an `if` go past the limits."""
    # Most code has too few brackets and links in all to pass a limit, and counting is much quicker.
    count = source.text.count
    if sum(map(count, "([{")) <= MAX_BRACKETS and sum(map(count, _LINK_SIGNS)) <= MAX_CHAIN:
        return
    levels, at, why = [level := _Level()], 0, ""
    # By indentation, how many branches the latest `if` statement has.
    branches: dict[str, int] = {}
    while not why and (token := level.tokens.search(source.text, at)):
        at, kind, text = token.end(), token.lastgroup, token[0]
        if kind in ("link", "string", "lambda"):
            level.links += 1
            level.open_lambdas += kind == "lambda"
        elif kind in ("open", "fstring"):
            levels.append(level := _Level(_TOKEN if kind == "open" else _text_tokens(text)))
            why = f"brackets are nested over {MAX_BRACKETS} deep" * (len(levels) > MAX_BRACKETS + 1)
        elif kind == "close" and len(levels) > 1:
            height, level = max(level.tallest, level.links + level.inner), levels[-2]
            del levels[-1]
            level.inner = max(level.inner, height)
            # The fields of one string are siblings, so they do not lengthen the chain.
            level.links += level.tokens is _TOKEN
        elif kind == "colon" and level.open_lambdas:
            level.open_lambdas -= 1
        elif kind == "colon" and len(levels) > 1 and levels[-2].tokens is not _TOKEN:
            level.tokens = _FORMAT_TOKEN
        elif kind == "comma" and not level.open_lambdas:
            level.tallest = max(level.tallest, level.links + level.inner)
            level.links = level.inner = 0
        elif kind == "newline" and len(levels) > 1:
            level.links += text != "\n"
        elif kind == "newline":
            level.links = level.inner = level.open_lambdas = 0
            if text != "\n":
                indent = text.rstrip("elif")
                branches[indent] = branches.get(indent, 1) + 1 if text.endswith("elif") else 1
                why = f"an if has over {MAX_CHAIN} branches" * (branches[indent] > MAX_CHAIN)
        if level.links + level.inner > MAX_CHAIN:
            why = f"an expression chains over {MAX_CHAIN} terms"
    if why:
        line, column, _ = source.position_at(at - 1)
        raise SourceError(f"{why}, which is past the limit", line, column, too_large=True)


def _text_tokens(start: str) -> re.Pattern[str]:
    """Return what matters in an f-string's text. Since Python 3.12 a field may reuse its quotes."""
    return re.compile(rf"\\[^{{}}]|\{{\{{|(?P<open>\{{)|(?P<close>{start.lstrip('fFtTrR')})")
