"""Reads what markers say of a tool's arguments: explicit schemas, and parameters to hide."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import Placed
from ..frameworks.roles import Convention, Role, Schema, WholeDefinition
from ..schema.recorded import recorded_model
from ..source import nodes
from ..source.nodes import Call, Constant
from ..source.walk import callee
from .arguments import entries_of


@dataclass
class GivenArguments:
    """What markers say of a tool's arguments, beyond its signature.

    The methods that read a keyword raise NotStaticError and ValueError.

    Attributes:
        hidden: The parameters to hide from the model.
        fixed: Hidden ones whose default the framework overrides, so that they must be bound.
        model: An argument model, which replaces the signature.
        real_model: The expression that names that model, if `model` is a recorded stand-in.
        types: A TypedDict or a dict of types, which replaces the signature.
        schema: A JSON Schema, which is advertised in place of the signature's.
        descriptions: Descriptions of parameters, by name.
        convention: How the function is given its arguments.
    """

    interpreter: Interpreter
    hidden: set[str] = field(default_factory=set)
    fixed: set[str] = field(default_factory=set)
    model: Placed | None = None
    real_model: Placed | None = None
    types: Placed | None = None
    schema: Mapping[str, Any] | None = None
    descriptions: Mapping[str, str] | None = None
    convention: Convention = "keywords"

    @property
    def is_explicit(self) -> bool:
        """Whether an argument model or a JSON Schema describes the arguments."""
        return self.schema is not None or self.model is not None

    def read_hidden(self, keyword: str, default: str | None, placed: Placed) -> None:
        value = self.interpreter.evaluate(*placed) or ()
        if value is True and default:
            value = default
        if not isinstance(value, Collection):
            raise ValueError(f"{keyword} must name parameters")
        self.hidden.update([value] if isinstance(value, str) else value)

    def read_fixed(self, placed: Placed) -> None:
        entries = entries_of(self.interpreter.names, *placed)
        if entries is None or None in entries:
            raise NotStaticError("its keys cannot be read")
        self.fixed.update(filter(None, entries))

    def use_recorded(self, value: Mapping[str, Any], placed: Placed) -> None:
        """Take the recorded form of a schema or an argument model."""
        if "fields" not in value:
            self.schema = value["schema"]
            return
        stand_in: Any = recorded_model(value["schema"], value["fields"])
        self.model = Constant(stand_in), placed[1]
        self.real_model = placed
        self.hidden.update(value.get("hidden", ()))

    def read_types(self, placed: Placed) -> None:
        """Read a value that is either a JSON Schema or the types of the parameters."""
        entries = entries_of(self.interpreter.names, *placed)
        # A parameter may be named `type` or `properties` too, but then has a class as its value.
        if entries is None or {"type", "properties"} <= entries.keys():
            value = self.interpreter.evaluate(*placed)
            if isinstance(value, dict) and isinstance(value.get("type"), str):
                self.schema = value
                return
        self.types = placed

    def read_schema(self, role: Role, placed: Placed) -> dict[str, str]:
        """Read an argument model or a schema. Return any name and description that come with it."""
        builder = role.builder if isinstance(role, WholeDefinition) else ""
        value = self.interpreter.evaluate(*self._as_dict(builder, placed))
        if not isinstance(value, dict):
            self.model, self.real_model = None if value is None else placed, None
        elif builder:
            value = value.get("function", value)
            self.schema = value.get("parameters", {})
            return {k: value[k] for k in ("name", "description") if isinstance(value.get(k), str)}
        elif role == "parameter-descriptions" and "properties" not in value:
            described = ((name, each) for name, each in value.items() if isinstance(each, dict))
            self.descriptions = {name: str(each.get("description", "")) for name, each in described}
        else:
            convert = role.convert if isinstance(role, Schema) else None
            self.schema = convert(value) if convert else value
        return {}

    def _as_dict(self, builder: str, placed: Placed) -> Placed:
        """Rewrite a call of a framework's builder of definitions as the dict that it stands for."""
        names = self.interpreter.names
        expr, point = names.expand(*placed)
        maker = names.canonical(callee(expr), point) if builder else ""
        is_built = maker.endswith(f".{builder}") and frameworks.owner(maker)
        if not (is_built and isinstance(expr, Call)):
            return placed
        named = map(nodes.Keyword, ("name", "description", "parameters"), expr.args)
        keywords = (*named, *expr.keywords)
        items = (nodes.DictItem(Constant(k.name) if k.name else None, k.value) for k in keywords)
        return nodes.Dict(tuple(items)), point
