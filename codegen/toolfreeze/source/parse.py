"""Parses source text with libcst into syntax nodes."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import libcst as cst

from .depth import check_depth
from .errors import SourceError
from .expressions import Expressions
from .nodes import Expr, Pragma, SyntaxTree
from .statements import Statements
from .text import Text

_PRAGMA = re.compile(r"#\s*toolfreeze:\s*(?:(skip)\b|ignore\[([^]]*)\])")


def parse_module(source: Text) -> SyntaxTree:
    """Parse a file. Raises SourceError."""
    with _reading(source):
        converter = Statements(source.text)
        body = converter.body(cst.parse_module(source.text).body)
    pragmas = tuple(_pragmas(source, converter.comments()))
    return SyntaxTree(body, pragmas, end=len(source.text))


def parse_annotation(text: str) -> Expr:
    """Parse a quoted annotation. Its offsets are not those of any file. Raises SourceError."""
    source = Text(f"({text}\n)")
    with _reading(source):
        return Expressions(source.text).expression(cst.parse_expression(source.text))


def _pragmas(source: Text, comments: list[slice]) -> Iterator[Pragma]:
    for span in comments:
        comment = source.text[span]
        for skip, codes in _PRAGMA.findall(comment):
            line, words = source.line_of(span.start), tuple(re.findall(r"\w+", skip or codes))
            is_own_line = source.lines[line - 1].lstrip() == comment
            yield Pragma(line, words, is_own_line, start=span.start, end=span.stop)


@contextmanager
def _reading(source: Text) -> Iterator[None]:
    """Check the limits first, and turn every failure to parse into a SourceError."""
    check_depth(source)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except cst.ParserSyntaxError as problem:
        raise _syntax_error(source, problem.message, problem.raw_line, problem.raw_column) from None
    except (cst.CSTValidationError, SyntaxError, ValueError) as problem:
        raise _syntax_error(source, str(problem), 1, 0) from None
    except RecursionError:
        raise SourceError("the code is nested past the limit", too_large=True) from None


def _syntax_error(source: Text, message: str, line: int, column: int) -> SourceError:
    """Prefer the message and position of Python's own parser, if it knows the syntax."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source.text)
    except SyntaxError as error:
        if error.lineno and (line == 1 or error.lineno >= line - 2 or "closed" in error.msg):
            message, line, column = error.msg, error.lineno, (error.offset or 1) - 1
    except (ValueError, RecursionError, MemoryError):
        pass
    line = min(line, len(source.lines))
    return SourceError(f"syntax error: {message.splitlines()[0]}", line, column + 1)
