"""Reads what a subclass of a framework's BaseTool says of itself, as the keywords of a marker."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ProgramPoint
from ..frameworks import known as frameworks
from .markers import Markers, Placed, is_super_init

_FIELDS = ("name", "description", "args_schema", "return_direct", "response_format")
# The parameters of the book's `BaseTool.__init__`, in order.
_KEYWORDS = ("name", "description", "tool_definition", "requires_confirmation")
_STORED = ["attr", ["name", "self"], "_tool_definition"]


def tool_framework(names: Names, binding: Binding) -> str | None:
    """The framework whose BaseTool a class derives from."""
    bases = names.bases(binding)[1:] if binding.kind == "class" else ()
    origins = (frameworks.origin(b.dotted) for b in bases if b.dotted.endswith(".BaseTool"))
    return next((each for each in origins if each in frameworks.TOOL_METHODS), None)


def keywords_of(
    names: Names, markers: Markers, cls: Binding, framework: str
) -> dict[str | None, Placed]:
    """In Python's order: class attributes, each `__init__` from the base up, then properties."""
    keywords: dict[str | None, Placed] = {}
    properties: list[tuple[str, Binding]] = []
    for name in _FIELDS if framework == "langchain" else (*_KEYWORDS, "_tool_definition"):
        for each in names.class_attribute(cls, name):
            if each.kind == "def":
                properties.append((name, each))
            elif each.kind == "field":
                keywords[name] = each.node, each.point
            else:
                keywords[name.lstrip("_")] = ["name", name], ProgramPoint(each.point.scope)
    inits = [
        init
        for each in reversed(names.bases(cls))
        if isinstance(each, Binding) and each.kind == "class"
        for init in names.final(each.inner, "__init__")
        if init.kind == "def"
    ]
    for init in inits:
        keywords.update(_settings(markers, init, init is inits[0]))
    for name, method in properties:
        keywords.update(_settings(markers, method, False))
        returned = [(s[1], point) for point, s in method.inner.statements if s[0] == "return"]
        if [expr for expr, _ in returned] != [_STORED]:
            keywords[name.lstrip("_")] = (
                returned[0] if len(returned) == 1 else (["other", []], ProgramPoint(method.inner))
            )
    # It goes last, so that the name and description within it are those that stand.
    if definition := keywords.pop("tool_definition", None):
        known = {key: names.expand(*keywords[key])[0] for key in _KEYWORDS[:2] if key in keywords}
        known.setdefault("name", ["const", cls.name])
        known.setdefault("description", ["const", None])
        expr, point = names.expand(*definition)
        keywords["tool_definition"] = _without_self(expr, known), point
    return keywords


def _settings(
    markers: Markers, method: Binding, calls_base: bool
) -> Iterator[tuple[str | None, Placed]]:
    """What a method assigns, or passes up. Only BaseTool's own order of parameters is known."""
    for point, statement in method.inner.statements:
        match statement:
            case ["expr", [_, _, args, pairs] as call] if is_super_init(call):
                placed = map(list, zip(_KEYWORDS, args if calls_base else (), strict=False))
                for key, value in markers.keywords([*placed, *pairs], point).items():
                    if key in (None, *_KEYWORDS) and value[0] != ["const", None]:
                        yield key, value
            case ["assign", [["attr", ["name", "self"], name]], value] if (
                name in _KEYWORDS or name == _STORED[2]
            ):
                yield name.lstrip("_"), (value, point)


def _without_self(node: Any, known: dict[str, Any]) -> Any:
    """`node`, with `self.name` and `self.description` replaced where they are constants."""
    match node:
        case ["attr", ["name", "self"], name] if name in known and known[name][0] == "const":
            return known[name]
        case list():
            return [_without_self(each, known) for each in node]
    return node
