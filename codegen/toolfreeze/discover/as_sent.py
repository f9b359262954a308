"""Finds the schemas that a framework sends in place of those that a function's hints give."""

from contextlib import suppress
from functools import reduce
from typing import Annotated, get_origin

from ..evaluate.hints import is_text, unquoted
from ..evaluate.names import Names
from ..evaluate.scopes import Placed, ProgramPoint
from ..model.spec import Style
from ..schema.describe import Schema, input_schema_of
from ..schema.recorded import is_recorded
from ..source.nodes import BinOp, Call, Expr, Subscript, Tuple
from ..source.walk import subscript_items
from .signature import Signature
from .sites import mentioned


def lone_model_schema(names: Names, signature: Signature, style: Style) -> Schema | None:
    """Return the schema of a tool's only parameter, if its hint is just a class with fields."""
    if len(signature.visible) != 1 or signature.unreadable or signature.variadic:
        return None
    (only,) = signature.visible.values()
    written, hint = only.node.annotation, only.parameter.annotation
    if not written or "typing.Annotated" in mentioned(names, written, only.point):
        return None
    if not is_recorded(hint):
        hint = hint.__origin__ if get_origin(hint) is Annotated else hint
        if not isinstance(hint, type):
            return None
    # A type that has no schema is reported when the tool is described.
    with suppress(Exception):
        schema = input_schema_of(hint, style)
        # A class that refers to itself is sent as a reference, with its docstring behind that.
        if getattr(hint, "__name__", "") in schema.get("$defs", ()):
            schema.pop("description", None)
        if "properties" in schema or hasattr(hint, "model_fields"):
            return schema
    return None


def listed_result(names: Names, expr: Expr, point: ProgramPoint) -> Placed:
    """Return the part of a return hint from which an MCP server makes its output schema."""

    def is_mcp(part: Expr, name: str, at: ProgramPoint) -> bool:
        return (found := names.canonical(part, at)).startswith("mcp") and found.endswith(name)

    hint, at = names.expand(unquoted(expr), point)
    arms = _arms(names, hint, at)
    # A request for input is no result.
    kept = [each for each in arms if not is_mcp(each, ".InputRequiredResult", at)]
    if 0 < len(kept) < len(arms):
        return listed_result(names, reduce(lambda a, b: BinOp("|", a, b), kept), at)
    if isinstance(hint, Subscript) and names.canonical(hint.value, at) == "typing.Annotated":
        match subscript_items(hint):
            case [first, data, *rest] if is_mcp(first, ".CallToolResult", at):
                if not (is_text(data) or isinstance(data, Call)):
                    return Subscript(hint.value, Tuple((data, *rest))) if rest else data, at
    return expr, point


def _arms(names: Names, hint: Expr, point: ProgramPoint) -> list[Expr]:
    match hint:
        case BinOp("|", left, right):
            return _arms(names, left, point) + _arms(names, right, point)
        case Subscript(base) if names.canonical(base, point) == "typing.Union":
            return list(subscript_items(hint))
    return [hint]
