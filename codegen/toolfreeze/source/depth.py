"""Refuses source that is nested so deeply that libcst's parser would crash the process.

This has to run before the parser, so it scans the text itself. It decides nothing else.
"""

import re
from dataclasses import dataclass
from functools import cache

from .errors import SourceError
from .text import Text

MAX_BRACKETS = 100
MAX_CHAIN = 1000

# The lookahead only saves time: it rejects most characters before any alternative is tried.
_TOKEN = re.compile(
    r"""(?=[^\w ]|\b[afilnortFRT]) (?:
    (?P<link>[-+*/%@&|^~.<>]|\b(?:not|and|or|if|for|await)\b)
    | (?P<open>[(\[{]) | (?P<close>[)\]}]) | (?P<comma>[,;]) | (?P<colon>:)
    | (?P<newline>\n(?:[ \t]*+(?:el)?if\b)?) | (?P<ignored>\#[^\n]*|\\\n) | (?P<lambda>\blambda\b)
    | \b(?:[fFtT][rR]?|[rR][fFtT])(?P<fstring>\"\"\"|'''|"|')
    | (?P<string>\"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
        | "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+')
    )""",
    re.VERBOSE | re.DOTALL,
)
_BRACE = re.compile("[{}]")
# Every link of a chain, and every branch, has one of these.
_LINK_SIGNS = (*"-+*/%@&|^~.<>)]}'\"", "not", "and", "or", "if", "await", "lambda")


def check_depth(source: Text) -> None:
    """Raise SourceError if brackets, an expression or an `if` go past the limits."""
    # Most code has too few brackets and links in all to pass a limit, and counting is much quicker.
    count = source.text.count
    if sum(map(count, "([{")) > MAX_BRACKETS or sum(map(count, _LINK_SIGNS)) > MAX_CHAIN:
        _Scanner(source).code()


@cache
def _fstring_token(quote: str) -> re.Pattern[str]:
    return re.compile(rf"\\[^{{}}]|\{{\{{?|{quote}")


@dataclass(slots=True)
class _Level:
    """The expression being scanned inside one pair of brackets."""

    # How many links of the enclosing expressions come before the opening bracket.
    before: int = 0
    links: int = 0
    # The height of this expression's tree so far, and the greatest among those before a comma.
    height: int = 0
    tallest: int = 0
    # A comma among a lambda's parameters does not end the expression.
    open_lambdas: int = 0


class _Scanner:
    def __init__(self, source: Text) -> None:
        self._source = source
        self._at = 0
        self._levels = [_Level()]
        # By indentation, how many branches the latest `if` statement has.
        self._branches: dict[str, int] = {}

    def code(self, in_field: bool = False) -> str:
        """Scan to the end of the text, or to the `:` or `}` that ends an f-string's expression."""
        text, levels, floor = self._source.text, self._levels, len(self._levels)
        while token := _TOKEN.search(text, self._at):
            self._at, kind, level = token.end(), token.lastgroup, levels[-1]
            if kind in ("link", "string"):
                self._link()
            elif kind == "open":
                self._open()
            elif kind in ("close", "colon") and in_field and len(levels) == floor:
                return token[0]
            elif kind == "close" and len(levels) > 1:
                self._close()
            elif kind == "comma" and not level.open_lambdas:
                level.tallest = max(level.tallest, level.height)
                level.links = level.height = 0
            elif kind == "newline" and len(levels) == 1:
                level.links = level.height = level.open_lambdas = 0
                if token[0] != "\n":
                    self._branch(token[0])
            elif kind == "colon" and level.open_lambdas:
                level.open_lambdas -= 1
            elif kind == "lambda" or (kind == "newline" and token[0] != "\n"):
                level.open_lambdas += kind == "lambda"
                self._link()
            elif kind == "fstring":
                self._link()
                self._fstring(token["fstring"])
        self._at = len(text)
        return ""

    def _fstring(self, quote: str) -> None:
        while token := _fstring_token(quote).search(self._source.text, self._at):
            self._at = token.end()
            if token[0] == quote:
                return
            if token[0] == "{":
                self._field()

    def _field(self) -> None:
        """Scan a replacement field. Since Python 3.12 it may reuse the quotes of its f-string."""
        self._open()
        if self.code(in_field=True) == ":":
            while brace := _BRACE.search(self._source.text, self._at):
                self._at = brace.end()
                if brace[0] == "}":
                    break
                self._field()
        # The fields of one string are siblings, so they do not lengthen the chain.
        self._leave()

    def _open(self) -> None:
        outer = self._levels[-1]
        self._levels.append(_Level(outer.before + outer.links))
        if len(self._levels) > MAX_BRACKETS + 1:
            raise self._error(f"brackets are nested over {MAX_BRACKETS} deep")

    def _leave(self) -> None:
        inner, outer = self._levels.pop(), self._levels[-1]
        outer.height = max(outer.height, inner.height, inner.tallest)

    def _close(self) -> None:
        self._leave()
        self._link()

    def _link(self) -> None:
        level = self._levels[-1]
        level.links += 1
        level.height += 1
        if level.height > MAX_CHAIN or level.before + level.links > MAX_CHAIN:
            raise self._error(f"an expression chains over {MAX_CHAIN} terms")

    def _branch(self, line_start: str) -> None:
        indent = line_start.rstrip("elif")
        count = self._branches.get(indent, 1) + 1 if line_start.endswith("elif") else 1
        self._branches[indent] = count
        if count > MAX_CHAIN:
            raise self._error(f"an if has over {MAX_CHAIN} branches")

    def _error(self, why: str) -> SourceError:
        line, column, _ = self._source.position_at(self._at - 1)
        return SourceError(f"{why}, which is past the limit", line, column, too_large=True)
