"""Reads what markers say of a tool's arguments: explicit schemas, and parameters to hide."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..frameworks.roles import Convention, Role, Schema, WholeDefinition
from ..source import nodes
from ..source.nodes import Call, Constant
from .arguments import Placed, entries_of


@dataclass(frozen=True)
class GivenArguments:
    """What markers say of a tool's arguments, beyond its signature.

    Attributes:
        hidden: The parameters to hide from the model.
        fixed: Those of them whose default the framework overrides, so that they must be bound.
        model: An argument model, which replaces the signature.
        types: A TypedDict or a dict of types, which replaces the signature.
        schema: A JSON Schema, which is advertised in place of the signature's.
        descriptions: Descriptions of parameters, by name.
        convention: How the function is given its arguments.
    """

    hidden: frozenset[str] = frozenset()
    fixed: frozenset[str] = frozenset()
    model: Placed | None = None
    types: Placed | None = None
    schema: Mapping[str, Any] | None = None
    descriptions: Mapping[str, str] | None = None
    convention: Convention = "keywords"


class ArgumentReader:
    """Gathers one tool's `GivenArguments`. Its methods raise NotStaticError and ValueError."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.given = GivenArguments()
        self._interpreter = interpreter

    def hide(self, names: Collection[str]) -> None:
        self.given = replace(self.given, hidden=self.given.hidden.union(names))

    def pass_as(self, convention: Convention) -> None:
        self.given = replace(self.given, convention=convention)

    def read_hidden(self, keyword: str, default: str | None, placed: Placed) -> None:
        value = self._interpreter.evaluate(*placed) or ()
        if value is True and default:
            value = default
        if not isinstance(value, Collection):
            raise ValueError(f"{keyword} must name parameters")
        self.hide([value] if isinstance(value, str) else value)

    def read_fixed(self, placed: Placed) -> None:
        entries = entries_of(self._interpreter.names, *placed)
        if entries is None or None in entries:
            raise NotStaticError("its keys cannot be read")
        self.fix(filter(None, entries))

    def fix(self, names: Iterable[str]) -> None:
        fixed = self.given.fixed.union(names)
        self.given = replace(self.given, hidden=self.given.hidden | fixed, fixed=fixed)

    def read_types(self, placed: Placed) -> None:
        """Read a value that is either a JSON Schema or the types of the parameters."""
        entries = entries_of(self._interpreter.names, *placed)
        # A parameter may be named `type` or `properties` too, but then has a class as its value.
        if entries is None or {"type", "properties"} <= entries.keys():
            value = self._interpreter.evaluate(*placed)
            if isinstance(value, dict) and isinstance(value.get("type"), str):
                self.given = replace(self.given, schema=value)
                return
        self.given = replace(self.given, types=placed)

    def read_schema(self, role: Role, placed: Placed) -> dict[str, str]:
        """Read an argument model or a schema. Return any name and description that come with it."""
        source = (
            self._as_dict(role.builder, placed) if isinstance(role, WholeDefinition) else placed
        )
        value = self._interpreter.evaluate(*source)
        texts: dict[str, Any] = {}
        if not isinstance(value, dict):
            self.given = replace(self.given, model=None if value is None else placed)
            return {}
        match role:
            case Schema(convert) if convert:
                value = convert(value)
            case WholeDefinition():
                value = value.get("function", value)
                texts = {key: value.get(key) for key in ("name", "description")}
                value = value.get("parameters", {})
            case "parameter-descriptions" if "properties" not in value:
                descriptions = {
                    name: str(each.get("description", ""))
                    for name, each in value.items()
                    if isinstance(each, dict)
                }
                self.given = replace(self.given, descriptions=descriptions)
                return {}
        self.given = replace(self.given, schema=value)
        return {key: text for key, text in texts.items() if isinstance(text, str)}

    def _as_dict(self, builder: str, placed: Placed) -> Placed:
        """Rewrite a call of a framework's builder of definitions as the dict that it stands for."""
        names = self._interpreter.names
        expr, point = names.expand(*placed)
        if not (isinstance(expr, Call) and (symbol := names.symbol(expr.func, point))):
            return placed
        if not (symbol.dotted.endswith(f".{builder}") and frameworks.owner(symbol.dotted)):
            return placed
        keywords = (
            *map(nodes.Keyword, ("name", "description", "parameters"), expr.args),
            *expr.keywords,
        )
        items = (nodes.DictItem(Constant(k.name) if k.name else None, k.value) for k in keywords)
        return nodes.Dict(tuple(items)), point
