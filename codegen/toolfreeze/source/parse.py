"""Parses source with libcst and walks its statements by hand into a summary."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import libcst as cst

from .expressions import OPERATORS, arguments, expression, optional, parameters
from .nodes import NONE, Body, Class, Expr, Function, Statement, TypeParam, dotted
from .text import SourceError, Text


def summarise(source: Text) -> Body:
    """A module's statements. Raises SourceError."""
    with _reading(source):
        return _Statements().body(cst.parse_module(source.text).body)


def parse_annotation(text: str) -> Expr:
    """A quoted annotation. Raises SourceError."""
    source = Text(f"({text}\n)")
    with _reading(source):
        return expression(cst.parse_expression(source.text))


@contextmanager
def _reading(source: Text) -> Iterator[None]:
    source.check_depth()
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
    """Python's own parser words and places most mistakes better, if it knows the syntax."""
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


class _Statements:
    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def body(self, nodes: Any) -> Body:
        return [made for node in nodes for made in self._statement(node)]

    def _block(self, node: Any) -> Body:
        """The statements under a clause, which may be absent."""
        return self.body(node.body.body) if node else []

    def _statement(self, node: Any) -> list[Statement]:
        match kind := type(node).__name__:
            case "SimpleStatementLine":
                return self.body(node.body)
            case "Expr":
                return [["expr", expression(node.value)]]
            case "Assign":
                targets = [expression(each.target) for each in node.targets]
                return [["assign", targets, expression(node.value)]]
            case "Return":
                return [["return", optional(node.value) or NONE]]
            case "If":
                branches = []
                while type(node) is cst.If:
                    branches.append([expression(node.test), self._block(node)])
                    node = node.orelse
                return [["if", branches, self._block(node)]]
            case "FunctionDef":
                function = Function(
                    **self._definition(node),  # type: ignore[typeddict-item]
                    is_async=node.asynchronous is not None,
                    params=parameters(node.params),
                    returns=optional(node.returns and node.returns.annotation),
                )
                return [["def", function]]
            case "ClassDef":
                bases, keywords = arguments([*node.bases, *node.keywords])
                made = Class(**self._definition(node), bases=bases, keywords=keywords)  # type: ignore[typeddict-item]
                return [["class", made]]
            case "AnnAssign":
                annotation = expression(node.annotation.annotation)
                return [["declare", expression(node.target), annotation, optional(node.value)]]
            case "AugAssign":
                operator = OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
                return [["augment", expression(node.target), operator, expression(node.value)]]
            case "Import" | "LazyImport":
                return [["import", *_alias(each)] for each in node.names]
            case "ImportFrom" | "LazyImportFrom":
                module = dotted(expression(node.module)) if node.module else ""
                star = type(node.names) is cst.ImportStar
                names = [("*", None)] if star else [_alias(each) for each in node.names]
                return [["from", module, len(node.relative), *each] for each in names]
            case "TypeAlias":
                return [["type", node.name.value, _type_params(node), expression(node.value)]]
            case "Try" | "TryStar":
                body = self._block(node)
                handlers = [self._block(each) for each in node.handlers]
                return [
                    ["try", body, handlers, self._block(node.orelse)],
                    *self._block(node.finalbody),
                ]
            case "For":
                loop = ["for", expression(node.target), expression(node.iter), self._block(node)]
                return [loop, *self._maybe(node.orelse)]
            case "While":
                return [*self._maybe(node), *self._maybe(node.orelse)]
            case "Match":
                return [made for case in node.cases for made in self._maybe(case)]
            case "With":
                items = [expression(each.item) for each in node.items]
                targets = [expression(each.asname.name) for each in node.items if each.asname]
                return [["with", items, targets, self._block(node)]]
            case "Del":
                return [["del", expression(node.target)]]
            case "Global" | "Nonlocal":
                return [["global", [each.name.value for each in node.names]]]
            case "Raise" | "Break" | "Continue":
                return [["raise"] if kind == "Raise" else ["maybe", []]]
        return []

    def _maybe(self, node: Any) -> list[Statement]:
        return [["maybe", self._block(node)]] if node else []

    def _definition(self, node: Any) -> dict[str, Any]:
        name = node.name.value
        nth = self._seen[name]
        self._seen[name] += 1
        body = self._block(node)
        doc = None
        match body:
            case [["expr", ["const", str(text)]], *rest]:
                doc, body = text, rest
        return {
            "name": name,
            "nth": nth,
            "doc": doc,
            "decorators": [expression(each.decorator) for each in node.decorators],
            "type_params": _type_params(node),
            "body": body,
        }


def _alias(node: cst.ImportAlias) -> tuple[str | None, str | None]:
    return dotted(expression(node.name)), dotted(expression(node.asname and node.asname.name))


def _type_params(node: Any) -> list[TypeParam]:
    return [
        [
            each.param.name.value,
            optional(getattr(each.param, "bound", None)),
            optional(each.default),
        ]
        for each in (node.type_parameters.params if node.type_parameters else ())
    ]
