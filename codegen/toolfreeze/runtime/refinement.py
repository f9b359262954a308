"""Narrow one tool at run time: a new description, and fixed choices for its parameters."""

from __future__ import annotations

import json
from enum import Enum

from .errors import ToolValidationError
from .subschemas import alternatives, listed_types, listed_values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any, TypeAlias

    from .table import Arguments, Record

    Schema: TypeAlias = dict[str, Any]
    Choice: TypeAlias = str | int | float | bool

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_MAX_SHOWN = 20


class Refinement:
    """The changes to one tool.

    Attributes:
        choices: The values allowed for each narrowed parameter, or for the items of a list.
        lists: The narrowed parameters that are lists.
        required: The narrowed parameters that must be given, since no default is a choice.
    """

    def __init__(
        self,
        record: Record,
        description: str | None,
        choices: Mapping[str, Iterable[object]],
        earlier: Refinement | None,
    ) -> None:
        """`record` is the tool's as `earlier` left it, so that choices can only get narrower."""
        if not isinstance(description, str | None):
            raise TypeError(f"a description is a string, not {type(description).__name__}")
        self.description: str | None = description
        self.choices: dict[str, list[Choice]] = {}
        self.lists: set[str] = set()
        self.required: set[str] = set()
        if earlier:
            self.description = earlier.description if description is None else description
            self.choices |= earlier.choices
            self.lists |= earlier.lists
            self.required |= earlier.required
        schema = record["input_schema"]
        self._parameters = list(schema.get("properties", ()))
        for parameter, values in choices.items():
            if parameter not in self._parameters:
                raise ValueError(
                    f"{record['name']} has no parameter {parameter!r}: "
                    f"it takes {', '.join(self._parameters) or 'none'}"
                )
            self._narrow(schema, parameter, _checked(parameter, values))

    def _narrow(self, schema: Schema, parameter: str, values: list[Choice]) -> None:
        declared = schema["properties"][parameter]
        members = _members(declared, schema)
        if members and all(each.get("type") == "array" for each in members):
            self.lists.add(parameter)
            members = [item for each in members for item in _members(each.get("items"), schema)]
        for value in values:
            if not any(_admits(each, value) for each in members):
                raise ValueError(f"{value!r} is not a value that {parameter!r} takes")
        self.choices[parameter] = values
        default = declared.get("default")
        if default is None or not self._allows(parameter, default):
            self.required.add(parameter)

    def _allows(self, parameter: str, value: object) -> bool:
        if value is None:
            return parameter not in self.required
        if parameter not in self.lists:
            return _is_among(value, self.choices[parameter])
        # Like None, an empty list often means "all of them".
        items = value if isinstance(value, list | tuple) else ()
        return bool(items) and all(_is_among(each, self.choices[parameter]) for each in items)

    def record(self, record: Record) -> Record:
        """Return a refined copy of the tool's own record."""
        refined = {**record, "input_schema": self.schema(record["input_schema"])}
        if self.description is not None:
            refined["description"] = self.description
        if examples := (record.get("options") or {}).get("examples"):
            kept = [e for e in examples if all(self._allows(p, e.get(p)) for p in self.choices)]
            refined["options"] = {**record["options"], "examples": kept}
            if not kept:
                del refined["options"]["examples"]
        return refined

    def schema(self, schema: Schema) -> Schema:
        """Return a narrowed copy of the tool's input schema, which may be in a strict form."""
        if not self.choices:
            return schema
        properties = {
            name: self._property(name, declared, schema) if name in self.choices else declared
            for name, declared in schema["properties"].items()
        }
        required = [*schema.get("required", ())]
        required += sorted(self.required.difference(required))
        return {**schema, "properties": properties, **({"required": required} if required else {})}

    def _property(self, parameter: str, declared: Schema, root: Schema) -> Schema:
        values = self.choices[parameter]
        kinds = sorted({_TYPES[type(each)] for each in values})
        options: list[Schema] = [
            {"type": kind, "enum": [each for each in values if _TYPES[type(each)] == kind]}
            for kind in kinds
        ]
        if parameter in self.lists:
            items = options[0] if len(options) == 1 else {"anyOf": options}
            array = _members(declared, root)[0]
            options = [{**array, "items": items, "minItems": array.get("minItems") or 1}]
        kept = ["description"]
        if parameter not in self.required:
            kept.append("default")
            if any(each.get("type") == "null" for each in _members(declared, root, nulls=True)):
                options.append({"type": "null"})
        narrowed = options[0] if len(options) == 1 else {"anyOf": options}
        narrowed.pop("default", None)
        return narrowed | {key: declared[key] for key in kept if key in declared}

    def enforce(
        self, name: str, validate: Callable[[Arguments], Any]
    ) -> Callable[[Arguments], Any]:
        """Wrap the tool's validator, so that it refuses what is not among the choices."""
        if not self.choices:
            return validate
        from .validation.decoding import decode

        def narrowed(arguments: Arguments) -> Any:
            data = decode(name, arguments)
            # A parameter may have a second alias, under which it would escape its choices.
            problems = [
                f"{str(key)[:80]}: no such parameter (it takes {', '.join(self._parameters)})"
                for key in data
                if key not in self._parameters
            ][:1]
            problems += [
                f"{parameter}: must be {self._wanted(parameter)}"
                for parameter in self.choices
                if not self._allows(parameter, data.get(parameter))
            ]
            if problems:
                raise ToolValidationError(f"invalid arguments for {name}: {'; '.join(problems)}")
            return validate(self.given(data))

        return narrowed

    def given(self, data: dict[str, Any]) -> dict[str, Any]:
        """Drop each null that stands for the default, which is a choice. None itself is not."""
        return {k: v for k, v in data.items() if v is not None or k not in self.choices}

    def _wanted(self, parameter: str) -> str:
        values = self.choices[parameter]
        shown = ", ".join(json.dumps(each, ensure_ascii=False) for each in values[:_MAX_SHOWN])
        more = f" and {len(values) - _MAX_SHOWN} more" * (len(values) > _MAX_SHOWN)
        return (
            f"{'a list of one or more of' if parameter in self.lists else 'one of'} {shown}{more}"
        )


def _checked(parameter: str, values: Iterable[object]) -> list[Choice]:
    if isinstance(values, str | bytes):
        raise TypeError(f"the choices for {parameter!r} must be a list, not a string")
    found: dict[tuple[type, Choice], Choice] = {}
    # A set has no stable order, and a provider caches the definitions by their text.
    for each in sorted(values, key=repr) if isinstance(values, set | frozenset) else values:
        value = each.value if isinstance(each, Enum) else each
        if not (isinstance(value, str | int | float) and type(value) in _TYPES):
            raise TypeError(f"a choice is a string, a number or a bool, not {type(each).__name__}")
        found[type(value), value] = value
    if not found:
        raise ValueError(f"{parameter!r} has no choices: leave the tool out with `.select(...)`")
    return list(found.values())


def _members(schema: object, root: Schema, *, nulls: bool = False) -> list[Schema]:
    """List the alternatives of a union, each of one type."""
    return [
        {**each, "type": kind} if kind else each
        for each in alternatives(schema, root)
        for kind in listed_types(each) or [""]
        if nulls or kind != "null"
    ]


def _admits(schema: Schema, value: Choice) -> bool:
    """Whether a value has the schema's type, and is in its enum. The validator checks the rest."""
    listed = listed_values(schema)
    kinds = (None, _TYPES[type(value)], "number" if type(value) is int else None)
    return schema.get("type") in kinds and (listed is None or _is_among(value, listed))


def _is_among(value: object, choices: Iterable[object]) -> bool:
    value = value.value if isinstance(value, Enum) else value
    # In Python, True equals 1.
    return any(
        isinstance(value, str | int | float)
        and each == value
        and isinstance(each, bool) == isinstance(value, bool)
        for each in choices
    )
