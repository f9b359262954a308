"""Converts libcst expressions to syntax nodes.

Every method takes its tokens from the cursor in source order, so the order of evaluation matters.
"""

import ast
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import libcst as cst

from . import nodes
from .cursor import Cursor
from .nodes import Expr

OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "Divide": "/", "FloorDivide": "//",
    "Modulo": "%", "Power": "**", "LeftShift": "<<", "RightShift": ">>", "BitOr": "|",
    "BitAnd": "&", "BitXor": "^", "MatrixMultiply": "@", "Plus": "+", "Minus": "-",
    "BitInvert": "~", "Not": "not", "And": "and", "Or": "or", "LessThan": "<",
    "GreaterThan": ">", "LessThanEqual": "<=", "GreaterThanEqual": ">=", "Equal": "==",
    "NotEqual": "!=", "In": "in", "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip
_KEYWORDS = {"None": None, "True": True, "False": False}
_MAX_DIGITS = 1000


def normalized(identifier: str) -> str:
    """Return an identifier as Python reads it, which is in Unicode's NFKC form."""
    return identifier if identifier.isascii() else unicodedata.normalize("NFKC", identifier)


class Expressions(Cursor):
    """Converts the expressions of one text."""

    # Where the expression that was converted last starts, with its parentheses.
    last_start = 0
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

    def expression(self, node: cst.BaseExpression) -> Expr:
        convert: Callable[[Any], Expr] = self.converter(node)
        if not node.lpar:
            made = convert(node)
            self.last_start = made.start
            return made
        start, *_ = [self.take("(") for _ in node.lpar]
        made = convert(node)
        for _ in node.rpar:
            self.take(")")
        self.last_start = start
        owns_parentheses = type(node) in (cst.Tuple, cst.GeneratorExp)
        return replace(made, start=start, end=self.at) if owns_parentheses else made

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
                name = arg.keyword.value if arg.keyword else None
                start = self.take(name or "**")
                value = self.expression(arg.value)
                keywords.append(
                    nodes.Keyword(name and normalized(name), value, start=start, end=self.at)
                )
            else:
                positional.append(self._item(arg))
        return tuple(positional), tuple(keywords)

    def parameters(self, node: cst.Parameters) -> tuple[nodes.Param, ...]:
        groups: list[tuple[nodes.ParamKind, Sequence[cst.Param]]] = [
            ("positional", node.posonly_params),
            ("either", node.params),
            ("*", [node.star_arg] if isinstance(node.star_arg, cst.Param) else []),
            ("keyword", node.kwonly_params),
            ("**", [node.star_kwarg] if node.star_kwarg else []),
        ]
        return tuple(self._parameter(param, kind) for kind, params in groups for param in params)

    def _parameter(self, node: cst.Param, kind: nodes.ParamKind) -> nodes.Param:
        start = self.take(node.name.value)
        annotation = self.expression(node.annotation.annotation) if node.annotation else None
        default = self.optional(node.default)
        return nodes.Param(
            self.mangled(node.name.value), kind, annotation, default, start=start, end=self.at
        )

    def _Name(self, node: cst.Name) -> Expr:
        name = node.value
        if name in _KEYWORDS:
            return nodes.Constant(_KEYWORDS[name], start=self.take(name), end=self.at)
        return nodes.Name(self.mangled(name), start=self.take(name), end=self.at)

    def _Attribute(self, node: cst.Attribute) -> Expr:
        value, name = self.expression(node.value), self.identifier(node.attr)
        return nodes.Attribute(value, name, start=self.last_start, end=self.at)

    def _Call(self, node: cst.Call) -> Expr:
        function, start = self.expression(node.func), self.last_start
        self.take("(")
        args, keywords = self.arguments(node.args)
        return nodes.Call(function, args, keywords, start=start, end=self.take(")") + 1)

    def _Subscript(self, node: cst.Subscript) -> Expr:
        value, start = self.expression(node.value), self.last_start
        inside = self.take("[") + 1
        items = tuple(self._index(each.slice) for each in node.slice)
        is_tuple = len(items) > 1 or type(node.slice[0].comma) is cst.Comma
        index = nodes.Tuple(items, start=inside, end=self.at) if is_tuple else items[0]
        return nodes.Subscript(value, index, start=start, end=self.take("]") + 1)

    def _index(self, node: cst.BaseSlice) -> Expr:
        if type(node) is cst.Index:
            return self._item(node)
        assert isinstance(node, cst.Slice)
        lower, colon = self.optional(node.lower), self.take(":")
        start = self.last_start if lower else colon
        upper, step = self.optional(node.upper), self.optional(node.step)
        return nodes.Slice(lower, upper, step, start=start, end=self.at)

    def _StarredElement(self, node: cst.StarredElement | cst.Arg | cst.Index) -> Expr:
        start = self.take("*")
        return nodes.Starred(self.expression(node.value), start=start, end=self.at)

    def _Integer(self, node: cst.Integer | cst.Float | cst.Imaginary) -> Expr:
        text, start = node.value, self.take(node.value)
        if type(node) is cst.Imaginary or len(text) > _MAX_DIGITS:
            return nodes.Opaque(start=start, end=self.at)
        value = int(text, 0) if type(node) is cst.Integer else float(text)
        return nodes.Constant(value, start=start, end=self.at)

    _Float = _Imaginary = _Integer

    def _Ellipsis(self, node: cst.Ellipsis) -> Expr:
        return nodes.EllipsisLiteral(start=self.take("..."), end=self.at)

    def _operator(self, node: cst.CSTNode) -> str:
        symbol = OPERATORS[type(node).__name__]
        for word in symbol.split():
            self.take(word)
        return symbol

    def _BinaryOperation(self, node: cst.BinaryOperation | cst.BooleanOperation) -> Expr:
        make = nodes.BinOp if type(node) is cst.BinaryOperation else nodes.BoolOp
        left, start = self.expression(node.left), self.last_start
        operator, right = self._operator(node.operator), self.expression(node.right)
        return make(operator, left, right, start=start, end=self.at)

    _BooleanOperation = _BinaryOperation

    def _UnaryOperation(self, node: cst.UnaryOperation) -> Expr:
        operator = self._operator(node.operator)
        start = self.at - len(operator)
        return nodes.UnaryOp(operator, self.expression(node.expression), start=start, end=self.at)

    def _Comparison(self, node: cst.Comparison) -> Expr:
        left, start = self.expression(node.left), self.last_start
        steps = []
        for each in node.comparisons:
            operator, right = self._operator(each.operator), self.expression(each.comparator)
            steps.append(nodes.Comparison(operator, right, start=self.last_start, end=self.at))
        return nodes.Compare(left, tuple(steps), start=start, end=self.at)

    def _IfExp(self, node: cst.IfExp) -> Expr:
        body, start = self.expression(node.body), self.last_start
        test, orelse = self.after("if", node.test), self.after("else", node.orelse)
        return nodes.IfExp(test, body, orelse, start=start, end=self.at)

    def _item(self, node: cst.Arg | cst.Index) -> Expr:
        return self._StarredElement(node) if node.star else self.expression(node.value)

    def _element(self, node: cst.BaseElement) -> Expr:
        return self.expression(node if type(node) is cst.StarredElement else node.value)

    def _Tuple(self, node: cst.Tuple) -> Expr:
        items, start = [], self.at
        for each in node.elements:
            items.append(self._element(each))
            if len(items) == 1:
                start = self.last_start
            if type(each.comma) is cst.Comma:
                self.take(",")
        return nodes.Tuple(tuple(items), start=start, end=self.at)

    def _List(self, node: cst.List) -> Expr:
        start, items = self.take("["), tuple(map(self._element, node.elements))
        return nodes.List(items, start=start, end=self.take("]") + 1)

    def _Set(self, node: cst.Set) -> Expr:
        start, items = self.take("{"), tuple(map(self._element, node.elements))
        return nodes.Set(items, start=start, end=self.take("}") + 1)

    def _Dict(self, node: cst.Dict) -> Expr:
        start, items = self.take("{"), tuple(map(self._dict_item, node.elements))
        return nodes.Dict(items, start=start, end=self.take("}") + 1)

    def _dict_item(self, node: cst.BaseDictElement) -> nodes.DictItem:
        key = self.expression(node.key) if type(node) is cst.DictElement else None
        start = self.last_start if key else self.take("**")
        return nodes.DictItem(key, self.expression(node.value), start=start, end=self.at)

    def _ListComp(self, node: cst.ListComp | cst.SetComp) -> Expr:
        is_list = type(node) is cst.ListComp
        kind: Literal["list", "set"] = "list" if is_list else "set"
        start = self.take("[" if is_list else "{")
        item, clauses = self.expression(node.elt), self._clauses(node.for_in)
        self.take("]" if is_list else "}")
        return nodes.Comprehension(kind, item, clauses, start=start, end=self.at)

    _SetComp = _ListComp

    def _GeneratorExp(self, node: cst.GeneratorExp) -> Expr:
        item, start = self.expression(node.elt), self.last_start
        clauses = self._clauses(node.for_in)
        return nodes.Comprehension("generator", item, clauses, start=start, end=self.at)

    def _DictComp(self, node: cst.DictComp) -> Expr:
        start = self.take("{")
        item: Expr
        if type(node) is cst.DictComp:
            key, key_start = self.expression(node.key), self.last_start
            item = nodes.Tuple((key, self.expression(node.value)), start=key_start, end=self.at)
        else:
            stars = self.take("**")
            item = nodes.Opaque((self.expression(node.value),), start=stars, end=self.at)
        clauses = self._clauses(node.for_in)
        return nodes.Comprehension("dict", item, clauses, start=start, end=self.take("}") + 1)

    _StarredDictComp = _DictComp

    def _clauses(self, node: cst.CompFor | None) -> tuple[nodes.ForClause, ...]:
        clauses = []
        while node:
            start = self.take("for")
            target, iterable = self.expression(node.target), self.after("in", node.iter)
            tests = tuple(self.after("if", each.test) for each in node.ifs)
            clauses.append(nodes.ForClause(target, iterable, tests, start=start, end=self.at))
            node = node.inner_for_in
        return tuple(clauses)

    def _Lambda(self, node: cst.Lambda) -> Expr:
        start, params = self.take("lambda"), self.parameters(node.params)
        return nodes.Lambda(params, self.after(":", node.body), start=start, end=self.at)

    def _Await(self, node: cst.Await) -> Expr:
        start = self.take("await")
        return nodes.Await(self.expression(node.expression), start=start, end=self.at)

    def _Yield(self, node: cst.Yield) -> Expr:
        start, value = self.take("yield"), node.value
        if isinstance(value, cst.From):
            return nodes.Yield(self.after("from", value.item), True, start=start, end=self.at)
        return nodes.Yield(self.optional(value), start=start, end=self.at)

    def _NamedExpr(self, node: cst.NamedExpr) -> Expr:
        target, start = self.expression(node.target), self.last_start
        return nodes.NamedExpr(target, self.after(":=", node.value), start=start, end=self.at)

    def _SimpleString(self, node: cst.SimpleString) -> Expr:
        text, start = node.value, self.take(node.value)
        value = node.raw_value if "\\" not in text and text[0] in "'\"" else ast.literal_eval(text)
        if isinstance(value, bytes):
            return nodes.Bytes(value, start=start, end=self.at)
        return nodes.Constant(value, start=start, end=self.at)

    def _ConcatenatedString(self, node: cst.BaseExpression) -> Expr:
        parts = []
        while type(node) is cst.ConcatenatedString:
            parts.append(self.expression(node.left))
            node = node.right
        parts.append(self.expression(node))
        start = parts[0].start
        if data := [part.value for part in parts if isinstance(part, nodes.Bytes)]:
            if len(data) < len(parts):
                raise ValueError("bytes cannot be joined to text")
            return nodes.Bytes(b"".join(data), start=start, end=self.at)
        texts = [str(part.value) for part in parts if isinstance(part, nodes.Constant)]
        if len(texts) == len(parts):
            return nodes.Constant("".join(texts), start=start, end=self.at)
        return nodes.FString(tuple(parts), start=start, end=self.at)

    def _FormattedString(self, node: cst.FormattedString) -> Expr:
        """Convert an f-string, or a t-string, whose tree has the same shape."""
        start, parts = self.take(node.start), self._parts(node.parts, node)
        self.take(node.end)
        make = nodes.FString if type(node) is cst.FormattedString else nodes.Opaque
        return make(parts, start=start, end=self.at)

    _TemplatedString = _FormattedString

    def _parts(self, parts: Sequence[Any], string: cst.FormattedString) -> tuple[Expr, ...]:
        return tuple(
            (self._field if hasattr(e, "expression") else self._literal)(e, string) for e in parts
        )

    def _literal(self, node: cst.FormattedStringText, string: cst.FormattedString) -> Expr:
        text = node.value.replace("{{", "{").replace("}}", "}")
        if "\\" in text and "r" not in string.prefix:
            text = ast.literal_eval(f"{string.quote}{text} {string.quote}")[:-1]
        return nodes.Constant(text, start=self.take(node.value), end=self.at)

    def _field(self, node: cst.FormattedStringExpression, string: cst.FormattedString) -> Expr:
        start, value = self.take("{"), self.expression(node.expression)
        spec_start = self.take(":") + 1 if node.format_spec else self.at
        parts = self._parts(node.format_spec or (), string)
        spec = nodes.FString(parts, start=spec_start, end=self.at)
        made = nodes.FormattedValue(
            value, node.conversion, spec, start=start, end=self.take("}") + 1
        )
        # `{x=}` also prints its own source text.
        return nodes.Opaque((made,), start=start, end=self.at) if node.equal else made
