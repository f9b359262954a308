"""Converts libcst expressions to syntax nodes.

Every method takes its tokens from the cursor in source order, so the order of evaluation matters.
A node's span is that of the tokens that its method took, and is set when the method returns.
"""

import ast
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import libcst as cst

from . import nodes
from .cursor import Cursor
from .nodes import Expr

_N = TypeVar("_N", bound=nodes.Node)

OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//",
    "Modulo": "%", "Power": "**", "LeftShift": "<<", "RightShift": ">>", "BitOr": "|",
    "BitAnd": "&", "BitXor": "^", "MatrixMultiply": "@", "Plus": "+", "Minus": "-",
    "BitInvert": "~", "Not": "not", "And": "and", "Or": "or", "LessThan": "<",
    "GreaterThan": ">", "LessThanEqual": "<=", "GreaterThanEqual": ">=", "Equal": "==",
    "NotEqual": "!=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip
# The kind of each comprehension, and its brackets. Those of a generator are its parentheses.
_COMPREHENSIONS: dict[str, tuple[Any, str]] = {
    "ListComp": ("list", "[]"),
    "SetComp": ("set", "{}"),
    "DictComp": ("dict", "{}"),
    "StarredDictComp": ("dict", "{}"),
    "GeneratorExp": ("generator", ""),
}
_KEYWORDS = {"None": None, "True": True, "False": False}
_MAX_DIGITS = 1000


def normalized(identifier: str) -> str:
    """Return an identifier as Python reads it, which is in Unicode's NFKC form."""
    return identifier if identifier.isascii() else unicodedata.normalize("NFKC", identifier)


class Expressions(Cursor):
    """Converts the expressions of one text."""

    # The name of the innermost class around the text that is being converted.
    class_name = ""

    def converter(self, node: cst.CSTNode) -> Any:
        """Find the method that is named for a node's class, as `_Call` is.

        libcst's classes are ABCs, which makes `isinstance` slow, and some are only in its newer
        versions.
        """
        if method := getattr(self, f"_{type(node).__name__}", None):
            return method
        raise ValueError(f"toolfreeze cannot read a {type(node).__name__}")

    def spanning(self, first: int, made: _N) -> _N:
        """Give a new node the span of the tokens from number `first` to the latest."""
        node: Any = made
        node.start, node.end = self.starts[first], self.at
        return made

    def part(self, convert: Callable[..., _N], *args: object) -> _N:
        """Convert what has a node of its own, and no parentheses."""
        first = len(self.starts)
        return self.spanning(first, convert(*args))

    def parts(self, convert: Callable[[Any], _N], given: Iterable[object]) -> tuple[_N, ...]:
        return tuple([self.part(convert, each) for each in given])

    def expression(self, node: cst.BaseExpression) -> Expr:
        convert: Callable[[Any], Expr] = self.converter(node)
        first = len(self.starts)
        if not node.lpar:
            return self.spanning(first, convert(node))
        for _ in node.lpar:
            self.take("(")
        owns_parentheses = type(node) in (cst.Tuple, cst.GeneratorExp)
        made = convert(node) if owns_parentheses else self.part(convert, node)
        for _ in node.rpar:
            self.take(")")
        return self.spanning(first, made) if owns_parentheses else made

    def optional(self, node: cst.BaseExpression | None) -> Expr | None:
        return None if node is None else self.expression(node)

    def after(self, token: str, node: cst.BaseExpression) -> Expr:
        """Convert an expression that follows a keyword or an operator."""
        self.take(token)
        return self.expression(node)

    def identifier(self, node: cst.Name) -> str:
        self.take(node.value)
        return self.mangled(node.value)

    def mangled(self, written: str) -> str:
        """Return the name that Python uses for an identifier: `_Shop__limit` for `__limit`."""
        name = normalized(written)
        if name.startswith("__") and not name.endswith("__"):
            owner = self.class_name.lstrip("_")
            return f"_{owner}{name}" if owner else name
        return name

    def arguments(
        self, args: Sequence[cst.Arg]
    ) -> tuple[tuple[Expr, ...], tuple[nodes.Keyword, ...]]:
        """Convert a call's arguments to the positional ones and the keywords."""
        positional: list[Expr] = []
        keywords: list[nodes.Keyword] = []
        for arg in args:
            if arg.keyword or arg.star == "**":
                keywords.append(self.part(self._named_argument, arg))
            else:
                positional.append(self._item(arg))
        return tuple(positional), tuple(keywords)

    def _named_argument(self, node: cst.Arg) -> nodes.Keyword:
        name = node.keyword.value if node.keyword else None
        return nodes.Keyword(name and normalized(name), self.after(name or "**", node.value))

    def parameters(self, node: cst.Parameters) -> tuple[nodes.Param, ...]:
        groups: list[tuple[nodes.ParamKind, Sequence[cst.Param]]] = [
            ("positional", node.posonly_params),
            ("either", node.params),
            ("*", [node.star_arg] if isinstance(node.star_arg, cst.Param) else []),
            ("keyword", node.kwonly_params),
            ("**", [node.star_kwarg] if node.star_kwarg else []),
        ]
        return tuple(self.part(self._parameter, e, kind) for kind, params in groups for e in params)

    def _parameter(self, node: cst.Param, kind: nodes.ParamKind) -> nodes.Param:
        name = self.identifier(node.name)
        annotation = self.expression(node.annotation.annotation) if node.annotation else None
        return nodes.Param(name, kind, annotation, self.optional(node.default))

    def _Name(self, node: cst.Name) -> Expr:
        self.take(name := node.value)
        if name in _KEYWORDS:
            return nodes.Constant(_KEYWORDS[name])
        return nodes.Name(self.mangled(name))

    def _Attribute(self, node: cst.Attribute) -> Expr:
        return nodes.Attribute(self.expression(node.value), self.identifier(node.attr))

    def _Call(self, node: cst.Call) -> Expr:
        function = self.expression(node.func)
        self.take("(")
        args, keywords = self.arguments(node.args)
        self.take(")")
        return nodes.Call(function, args, keywords)

    def _Subscript(self, node: cst.Subscript) -> Expr:
        value, inside = self.expression(node.value), self.take("[") + 1
        items = tuple(self._item(each.slice) for each in node.slice)
        is_tuple = len(items) > 1 or type(node.slice[0].comma) is cst.Comma
        index = nodes.Tuple(items, start=inside, end=self.at) if is_tuple else items[0]
        self.take("]")
        return nodes.Subscript(value, index)

    def _slice(self, node: cst.Slice) -> Expr:
        lower = self.optional(node.lower)
        self.take(":")
        return nodes.Slice(lower, self.optional(node.upper), self.optional(node.step))

    def _item(self, node: Any) -> Expr:
        """Convert a positional argument, or an item of a subscript."""
        if type(node) is cst.Slice:
            return self.part(self._slice, node)
        return self.part(self._StarredElement, node) if node.star else self.expression(node.value)

    def _StarredElement(self, node: cst.StarredElement | cst.Arg | cst.Index) -> Expr:
        return nodes.Starred(self.after("*", node.value))

    def _Integer(self, node: cst.Integer | cst.Float | cst.Imaginary) -> Expr:
        self.take(text := node.value)
        if type(node) is cst.Imaginary or len(text) > _MAX_DIGITS:
            return nodes.Opaque()
        return nodes.Constant(int(text, 0) if type(node) is cst.Integer else float(text))

    _Float = _Imaginary = _Integer

    def _Ellipsis(self, node: cst.Ellipsis) -> Expr:
        self.take("...")
        return nodes.EllipsisLiteral()

    def _operator(self, node: cst.CSTNode) -> str:
        symbol = OPERATORS[type(node).__name__]
        for word in symbol.split():
            self.take(word)
        return symbol

    def _BinaryOperation(self, node: cst.BinaryOperation | cst.BooleanOperation) -> Expr:
        make = nodes.BinOp if type(node) is cst.BinaryOperation else nodes.BoolOp
        left = self.expression(node.left)
        return make(self._operator(node.operator), left, self.expression(node.right))

    _BooleanOperation = _BinaryOperation

    def _UnaryOperation(self, node: cst.UnaryOperation) -> Expr:
        return nodes.UnaryOp(self._operator(node.operator), self.expression(node.expression))

    def _Comparison(self, node: cst.Comparison) -> Expr:
        return nodes.Compare(self.expression(node.left), self.parts(self._step, node.comparisons))

    def _step(self, node: cst.ComparisonTarget) -> nodes.Comparison:
        return nodes.Comparison(self._operator(node.operator), self.expression(node.comparator))

    def _IfExp(self, node: cst.IfExp) -> Expr:
        body = self.expression(node.body)
        return nodes.IfExp(self.after("if", node.test), body, self.after("else", node.orelse))

    def _element(self, node: cst.BaseElement) -> Expr:
        return self.expression(node if type(node) is cst.StarredElement else node.value)

    def _Tuple(self, node: cst.Tuple) -> Expr:
        items = []
        for each in node.elements:
            items.append(self._element(each))
            if type(each.comma) is cst.Comma:
                self.take(",")
        return nodes.Tuple(tuple(items))

    def _List(self, node: cst.List | cst.Set) -> Expr:
        make, brackets = (nodes.List, "[]") if type(node) is cst.List else (nodes.Set, "{}")
        self.take(brackets[0])
        items = tuple(map(self._element, node.elements))
        self.take(brackets[1])
        return make(items)

    _Set = _List

    def _Dict(self, node: cst.Dict) -> Expr:
        self.take("{")
        items = self.parts(self._dict_item, node.elements)
        self.take("}")
        return nodes.Dict(items)

    def _dict_item(self, node: cst.BaseDictElement) -> nodes.DictItem:
        if type(node) is cst.DictElement:
            return nodes.DictItem(self.expression(node.key), self.expression(node.value))
        return nodes.DictItem(None, self.after("**", node.value))

    def _ListComp(self, node: Any) -> Expr:
        kind, brackets = _COMPREHENSIONS[type(node).__name__]
        if brackets:
            self.take(brackets[0])
        item = self.part(self._pair, node) if kind == "dict" else self.expression(node.elt)
        clauses, inner = [], node.for_in
        while inner:
            clauses.append(self.part(self._for_clause, inner))
            inner = inner.inner_for_in
        if brackets:
            self.take(brackets[1])
        return nodes.Comprehension(kind, item, tuple(clauses))

    _SetComp = _DictComp = _StarredDictComp = _GeneratorExp = _ListComp

    def _pair(self, node: cst.DictComp) -> Expr:
        if type(node) is cst.DictComp:
            return nodes.Tuple((self.expression(node.key), self.expression(node.value)))
        return nodes.Opaque((self.after("**", node.value),))

    def _for_clause(self, node: cst.CompFor) -> nodes.ForClause:
        target, iterable = self.after("for", node.target), self.after("in", node.iter)
        return nodes.ForClause(target, iterable, tuple(self.after("if", e.test) for e in node.ifs))

    def _Lambda(self, node: cst.Lambda) -> Expr:
        self.take("lambda")
        return nodes.Lambda(self.parameters(node.params), self.after(":", node.body))

    def _Await(self, node: cst.Await) -> Expr:
        return nodes.Await(self.after("await", node.expression))

    def _Yield(self, node: cst.Yield) -> Expr:
        self.take("yield")
        if isinstance(node.value, cst.From):
            return nodes.Yield(self.after("from", node.value.item), True)
        return nodes.Yield(self.optional(node.value))

    def _NamedExpr(self, node: cst.NamedExpr) -> Expr:
        return nodes.NamedExpr(self.expression(node.target), self.after(":=", node.value))

    def _SimpleString(self, node: cst.SimpleString) -> Expr:
        self.take(text := node.value)
        value = node.raw_value if "\\" not in text and text[0] in "'\"" else ast.literal_eval(text)
        return nodes.Bytes(value) if isinstance(value, bytes) else nodes.Constant(value)

    def _ConcatenatedString(self, node: cst.BaseExpression) -> Expr:
        parts = []
        while type(node) is cst.ConcatenatedString:
            parts.append(self.expression(node.left))
            node = node.right
        parts.append(self.expression(node))
        if data := [part.value for part in parts if isinstance(part, nodes.Bytes)]:
            if len(data) < len(parts):
                raise ValueError("bytes cannot be joined to text")
            return nodes.Bytes(b"".join(data))
        texts = [str(part.value) for part in parts if isinstance(part, nodes.Constant)]
        if len(texts) == len(parts):
            return nodes.Constant("".join(texts))
        return nodes.FString(tuple(parts))

    def _FormattedString(self, node: cst.FormattedString) -> Expr:
        """Convert an f-string, or a t-string, whose tree has the same shape."""
        self.take(node.start)
        parts = self._pieces(node.parts, node)
        self.take(node.end)
        return nodes.FString(parts) if type(node) is cst.FormattedString else nodes.Opaque(parts)

    _TemplatedString = _FormattedString

    def _pieces(self, pieces: Sequence[Any], string: cst.FormattedString) -> tuple[Expr, ...]:
        return tuple(
            (self._field if hasattr(e, "expression") else self._literal)(e, string) for e in pieces
        )

    def _literal(self, node: cst.FormattedStringText, string: cst.FormattedString) -> Expr:
        text = node.value.replace("{{", "{").replace("}}", "}")
        if "\\" in text and "r" not in string.prefix:
            text = ast.literal_eval(f"{string.quote}{text} {string.quote}")[:-1]
        return nodes.Constant(text, start=self.take(node.value), end=self.at)

    def _field(self, node: cst.FormattedStringExpression, string: cst.FormattedString) -> Expr:
        first, value = len(self.starts), self.after("{", node.expression)
        spec_start = self.take(":") + 1 if node.format_spec else self.at
        pieces = self._pieces(node.format_spec or (), string)
        spec = nodes.FString(pieces, start=spec_start, end=self.at)
        self.take("}")
        made = self.spanning(first, nodes.FormattedValue(value, node.conversion, spec))
        # `{x=}` also prints its own source text.
        return self.spanning(first, nodes.Opaque((made,))) if node.equal else made
