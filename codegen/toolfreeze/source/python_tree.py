"""Gives the `ast` tree of a file, even one whose syntax is too new for the running Python.

The stale guard takes its checksums from that tree, and they must not depend on which Python built.
"""

import ast
import re
from typing import Any

import libcst as cst

from ..runtime.stale.trees import parse
from .outline import python_parse
from .parse import unvalidated

_HOLE = "_toolfreeze_hole_"


def python_tree(source: str) -> tuple[ast.Module, str]:
    """Return the tree, and the text that its line numbers refer to. Raises SyntaxError."""
    if tree := python_parse(source):
        return tree, source
    lowering = _Lowering()
    try:
        with unvalidated():
            source = cst.parse_module(source).visit(lowering).code
    except cst.ParserSyntaxError as problem:
        raise SyntaxError(problem) from None
    return lowering.filler.visit(parse(source)), source


class _Filler(ast.NodeTransformer):
    """Puts into each hole what a newer Python would have parsed there."""

    def __init__(self) -> None:
        self.holes: dict[str, Any] = {}
        # The text that a field such as `{size=}` writes before its value.
        self.labels: dict[str, str] = {}

    def visit_Name(self, node: ast.Name) -> Any:
        return self.holes.get(node.id, node)

    def visit_Expr(self, node: ast.Expr) -> Any:
        return self.holes.get(getattr(node.value, "id", "")) or self.generic_visit(node)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        label = self.labels.get(getattr(node.value, "id", ""), "")
        if label and node.conversion < 0 and not node.format_spec:
            node.conversion = ord("r")
        return [ast.Constant(label), self.generic_visit(node)]

    def visit_ClassDef(self, node: Any) -> Any:
        if node.decorator_list and getattr(node.decorator_list[-1], "id", "") in self.holes:
            params = self.holes[node.decorator_list.pop().id]
            vars(self.generic_visit(node))["type_params"] = params
            return node
        return self.generic_visit(node)

    visit_FunctionDef = visit_AsyncFunctionDef = visit_ClassDef


class _Lowering(cst.CSTTransformer):
    """Rewrites source for Python 3.11, with a name as a hole for each part that it cannot say."""

    def __init__(self) -> None:
        self.filler = _Filler()

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        # By name, since an older libcst lacks some of the classes.
        match type(node).__name__:
            case "FunctionDef" | "ClassDef" if node.type_parameters:
                decorators = [*node.decorators, cst.Decorator(self._hole(self._params(node)))]
                return node.with_changes(type_parameters=None, decorators=decorators)
            case "TypeAlias":
                name, value = ast.Name(node.name.value, ast.Store()), self._tree(node.value)
                alias = _node("TypeAlias", name=name, type_params=self._params(node), value=value)
                return cst.Expr(self._hole(alias))
            case "FormattedStringExpression" | "TemplatedStringExpression":
                return self._field(node, original_node)
            case "TemplatedStringText":
                return cst.FormattedStringText(node.value)
            case "TemplatedString":
                start = re.sub("[tT]", "f", node.start)
                return cst.FormattedString(node.parts, start, node.end, node.lpar, node.rpar)
            case "LazyImport":
                return cst.Import(node.names)
            case "LazyImportFrom":
                return cst.ImportFrom(node.module, node.names, node.relative, node.lpar, node.rpar)
            case "ExceptHandler" | "ExceptStarHandler" if isinstance(node.type, cst.Tuple):
                space = cst.SimpleWhitespace(" ")
                return node.with_changes(
                    type=self._hole(self._tree(node.type)), whitespace_after_except=space
                )
            case "ListComp" | "SetComp" | "GeneratorExp" if hasattr(node.elt, "comma"):
                return node.with_changes(elt=self._hole(self._tree(node.elt)))
            case "StarredDictComp":
                return cst.DictComp(node.value, self._hole(None), node.for_in)
        return node

    def _field(self, field: Any, original: Any) -> cst.FormattedStringExpression:
        hole = self._hole(self._tree(field.expression))
        if field.equal:
            before, after = field.whitespace_before_expression, field.whitespace_after_expression
            parts = (before, original.expression, field.equal, after)
            self.filler.labels[hole.value] = "".join(map(_code, parts))
        return cst.FormattedStringExpression(hole, field.conversion, field.format_spec)

    def _params(self, node: Any) -> list[ast.AST]:
        return [
            _node(
                type(each.param).__name__,
                name=each.param.name.value,
                bound=self._tree(getattr(each.param, "bound", None)),
                default_value=self._tree(each.default, each.star),
            )
            for each in (node.type_parameters.params if node.type_parameters else ())
        ]

    def _tree(self, expr: cst.CSTNode | None, star: str = "") -> Any:
        if expr is None:
            return None
        code = f"{star}{_code(expr)}"
        is_starred = code.startswith("*") and not isinstance(expr, cst.Tuple)
        statement: Any = parse(f"({code}{',' * is_starred}\n)").body[0]
        return self.filler.visit(statement.value.elts[0] if is_starred else statement.value)

    def _hole(self, content: object) -> cst.Name:
        name = f"{_HOLE}{len(self.filler.holes)}"
        self.filler.holes[name] = content
        return cst.Name(name)


def _node(kind: str, **fields: Any) -> ast.AST:
    node: ast.AST = type(kind, (ast.AST,), {"_fields": tuple(fields)})(**fields)
    return node


def _code(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)
