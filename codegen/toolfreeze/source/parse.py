"""Parses source text with libcst into syntax nodes."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import libcst as cst

from . import pragmas
from .depth import check_depth
from .errors import SourceError
from .expressions import Expressions
from .nodes import Body, Expr, SyntaxTree
from .statements import Statements
from .text import Span, Text


@contextmanager
def unvalidated() -> Iterator[None]:
    """Turn off libcst's check of each new node, which is meant for nodes that are made by hand.

    It takes a fifth of a parse, and refuses some valid code, such as adjacent t-strings.
    """
    node: Any = cst.CSTNode
    # Any callable that does nothing will do, and a builtin is the quickest.
    check, node.__post_init__ = node.__post_init__, tuple
    try:
        yield
    finally:
        node.__post_init__ = check


def parse_module(source: Text, left_out: tuple[Span, ...] = ()) -> SyntaxTree:
    """Parse a file, with an empty tuple in place of each span `left_out`. Raises SourceError."""
    code, text = _blanked(source.text, (0, len(source.text)), left_out)
    try:
        with _reading(source, code):
            converter = Statements(text)
            body = converter.body(cst.parse_module(code).body)
    except SourceError:
        if not left_out:
            raise
        # Only the whole text gives the error's line.
        return parse_module(source)
    found = pragmas.by_line(source, converter.comments())
    return SyntaxTree(body, found, dict.fromkeys(left_out, False), end=len(text))


def parse_body(source: Text, span: Span, left_out: Iterable[Span], class_name: str) -> Body:
    """Parse a function's body, which `parse_module` left out. Raises SourceError."""
    start = source.text.rfind("\n", 0, span[0])
    code, text = _blanked(source.text, (start, span[1]), (each for each in left_out if each > span))
    converter = Statements(" " * start + text)
    converter.at, converter.class_name = start, class_name
    try:
        with _reading(source, code):
            block = cst.ensure_type(cst.parse_statement(f"if 1:{code}"), cst.If).body
            return converter.body(block.body)
    except SourceError:
        parse_module(source)
        raise


def _blanked(text: str, within: Span, spans: Iterable[Span]) -> tuple[str, str]:
    """Return part of a text with `()` for each span, and again with spaces that keep offsets."""
    kept, gaps, (done, last) = [], [], within
    for start, end in sorted(each for each in spans if each[1] <= last):
        if start >= done:
            kept.append(text[done:start])
            gaps.append(f"({' ' * (end - start - 2)})")
            done = end
    rest = text[done:last]
    return "()".join([*kept, rest]), "".join(map(str.__add__, kept, gaps)) + rest


def parse_annotation(text: str) -> Expr:
    """Parse a quoted annotation. Its offsets are not those of any file. Raises SourceError."""
    source = Text(f"({text}\n)")
    with _reading(source, source.text):
        return Expressions(source.text).expression(cst.parse_expression(source.text))


@contextmanager
def _reading(source: Text, code: str) -> Iterator[None]:
    """Check the limits of `code`, a part of `source`, and turn every failure into a SourceError."""
    check_depth(Text(code))
    try:
        with warnings.catch_warnings(action="ignore"), unvalidated():
            yield
    except cst.ParserSyntaxError as problem:
        raise _syntax_error(source, problem.message, problem.raw_line, problem.raw_column) from None
    except (cst.CSTLogicError, SyntaxError, ValueError) as problem:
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
