"""libcst expressions as the plain lists of a summary."""

import ast
from collections.abc import Sequence
from typing import Any

import libcst as cst

from .nodes import NONE, Expr, Param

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


def expression(node: Any) -> Expr:
    # Matching on the class's name spares each node a run of slow ABC instance checks.
    match kind := type(node).__name__:
        case "Name":
            name = node.value
            return ["const", _KEYWORDS[name]] if name in _KEYWORDS else ["name", name]
        case "Attribute":
            return ["attr", expression(node.value), node.attr.value]
        case "SimpleString":
            return _string(node)
        case "Call":
            return ["call", expression(node.func), *arguments(node.args)]
        case "Subscript":
            items = [_slice(each.slice) for each in node.slice]
            several = len(items) > 1 or isinstance(node.slice[0].comma, cst.Comma)
            return ["index", expression(node.value), ["tuple", items] if several else items[0]]
        case "Integer" | "Float" if len(node.value) <= _MAX_DIGITS:
            return ["const", int(node.value, 0) if kind == "Integer" else float(node.value)]
        case "BinaryOperation" | "BooleanOperation":
            head = "binary" if kind == "BinaryOperation" else "boolean"
            return [head, _operator(node), expression(node.left), expression(node.right)]
        case "Tuple" | "List" | "Set":
            return [kind.lower(), [expression(each) for each in node.elements]]
        case "Element":
            return expression(node.value)
        case "StarredElement":
            return ["star", expression(node.value)]
        case "Dict":
            items = [
                [optional(getattr(e, "key", None)), expression(e.value)] for e in node.elements
            ]
            return ["dict", items]
        case "UnaryOperation":
            return ["unary", _operator(node), expression(node.expression)]
        case "Comparison":
            steps = [[_operator(each), expression(each.comparator)] for each in node.comparisons]
            return ["compare", expression(node.left), steps]
        case "IfExp":
            return ["choice", *map(expression, (node.test, node.body, node.orelse))]
        case "ConcatenatedString":
            return _concatenation(node)
        case "FormattedString":
            return _formatted(node.parts, node)
        case "Ellipsis":
            return ["ellipsis"]
        case "Lambda":
            return ["lambda", parameters(node.params), expression(node.body)]
        case "ListComp" | "GeneratorExp" | "SetComp":
            made = "set" if kind == "SetComp" else "list"
            return ["comprehension", made, expression(node.elt), _loops(node.for_in)]
        case "DictComp":
            pair = ["tuple", [expression(node.key), expression(node.value)]]
            return ["comprehension", "dict", pair, _loops(node.for_in)]
        case "Await":
            return ["other", [expression(node.expression)]]
        case "NamedExpr":
            return ["other", [expression(node.value)]]
    return ["other", []]


def optional(node: Any) -> Expr | None:
    return None if node is None else expression(node)


def arguments(args: Sequence[cst.Arg]) -> tuple[list[Expr], list[list[Any]]]:
    """A call's positional and keyword arguments."""
    positional: list[Expr] = []
    keywords: list[list[Any]] = []
    for arg in args:
        value = expression(arg.value)
        if arg.keyword or arg.star == "**":
            keywords.append([arg.keyword and arg.keyword.value, value])
        else:
            positional.append(["star", value] if arg.star else value)
    return positional, keywords


def parameters(node: cst.Parameters) -> list[Param]:
    groups: list[tuple[Any, Any]] = [
        ("positional", node.posonly_params),
        ("either", node.params),
        ("*", [node.star_arg] if isinstance(node.star_arg, cst.Param) else []),
        ("keyword", node.kwonly_params),
        ("**", [node.star_kwarg] if node.star_kwarg else []),
    ]
    return [
        Param(
            name=param.name.value,
            kind=kind,
            annotation=optional(param.annotation and param.annotation.annotation),
            default=optional(param.default),
        )
        for kind, params in groups
        for param in params
    ]


def _operator(node: Any) -> str:
    return OPERATORS[type(node.operator).__name__]


def _slice(node: Any) -> Expr:
    if type(node) is cst.Slice:
        return ["slice", *(optional(e) or NONE for e in (node.lower, node.upper, node.step))]
    return ["star", expression(node.value)] if node.star else expression(node.value)


def _loops(node: cst.CompFor | None) -> list[list[Any]]:
    loops = []
    while node:
        tests = [expression(each.test) for each in node.ifs]
        loops.append([expression(node.target), expression(node.iter), tests])
        node = node.inner_for_in
    return loops


def _string(node: cst.SimpleString) -> Expr:
    if "\\" not in node.value and node.value[0] in "'\"":
        return ["const", node.raw_value]
    value = ast.literal_eval(node.value)
    return ["bytes", value.decode("latin-1")] if isinstance(value, bytes) else ["const", value]


def _concatenation(node: Any) -> Expr:
    parts = []
    while type(node) is cst.ConcatenatedString:
        parts.append(expression(node.left))
        node = node.right
    parts.append(expression(node))
    if len({part[0] for part in parts}) == 1 and parts[0][0] in ("const", "bytes"):
        return [parts[0][0], "".join(part[1] for part in parts)]
    return ["text", parts]


def _formatted(parts: Sequence[Any], string: cst.FormattedString) -> Expr:
    made: list[Expr] = []
    for part in parts:
        if type(part) is cst.FormattedStringText:
            text = part.value.replace("{{", "{").replace("}}", "}")
            if "\\" in text and "r" not in string.prefix:
                text = ast.literal_eval(f"{string.quote}{text} {string.quote}")[:-1]
            made.append(["const", text])
        elif part.equal:
            made.append(["other", []])
        else:
            spec = _formatted(part.format_spec or (), string)
            made.append(["format", expression(part.expression), part.conversion, spec])
    return ["text", made]
