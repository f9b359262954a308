"""Finds the parameters that take a framework's context because of their position or name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..evaluate.hidden import unquoted
from ..frameworks.interface import Factory, ToolClass
from ..source import nodes
from ..source.nodes import Attribute, Constant, Expr, Name, Param, Subscript
from ..source.walk import dotted, last_name, walk
from .markers import Marker


def context_parameters(marker: Marker, params: Sequence[Param]) -> set[str]:
    """Return the parameters that take a framework's context, whatever their hints resolve to."""
    api, framework = marker.api, marker.framework
    if framework is None:
        return set()
    if isinstance(api, ToolClass) and api.passes_context:
        return {each.name for each in params[:1] if each.kind not in ("*", "**")}
    if framework.context_name:
        return {
            each.name
            for each in params
            if any(context in name for name in _names_in(each) for context in framework.contexts)
            or (each.name == framework.context_name and _is_unspecific(each.annotation))
        }
    takes_context = (isinstance(api, Factory) and api.passes_context) or any(
        key and marker.role(key) == "takes-context" and isinstance(expr, Constant) and expr.value
        for key, (expr, _) in marker.keywords.items()
    )
    return {each.name for each in params[:1] if takes_context and each.annotation is None}


def _names_in(param: Param) -> Iterator[str]:
    """Yield the names in a parameter's annotation, those inside quotes too."""
    waiting = [param.annotation] if param.annotation else []
    while waiting:
        for node in walk(waiting.pop()):
            match node:
                case Constant(str(text)):
                    waiting += unquoted(text)
                case Name(name) | Attribute(_, name):
                    yield name


def _is_unspecific(hint: Expr | None) -> bool:
    match hint:
        case Subscript(base, inner) if last_name(base).endswith("Optional"):
            return _is_unspecific(inner)
        case nodes.BinOp("|", inner, Constant(None)):
            return _is_unspecific(inner)
    return hint is None or dotted(hint) in ("Any", "typing.Any", "object")
