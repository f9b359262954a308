"""Makes pydantic's JSON Schema compact, and stable across versions of pydantic."""

import json
import re
from collections.abc import Callable, Collection, Iterable
from enum import Enum, Flag
from functools import cache, reduce
from http import HTTPMethod, HTTPStatus
from itertools import count
from operator import or_
from typing import Any

from pydantic_core import to_jsonable_python

from ..model.pythons import cleandoc
from ..runtime.providers.lowering import AWARE, NAIVE
from ..runtime.subschemas import rewrite
from ..runtime.validation.core_schemas import fields_of
from . import docstrings
from .pydantic_versions import BOUNDS, VersionNeutralGenerator

Schema = dict[str, Any]

# Holds the constraints that JSON Schema has no keyword for, and does not change what it accepts.
# A strict dialect moves them into the description, and the contract diff sees when they change.
COMMENT = "$comment"
DECIMAL = "a decimal number"
# By pydantic's name for each.
LIMITS = {
    **BOUNDS,
    "multiple_of": "multipleOf",
    "max_digits": "most digits",
    "decimal_places": "most decimal places",
}
_KEYS = {"int": "keys are integers", "float": "keys are numbers", "bool": "keys are booleans"}
_PHRASES = {
    ("now_op", "future"): "in the future",
    ("now_op", "past"): "in the past",
    ("tz_constraint", "aware"): AWARE,
    ("tz_constraint", "naive"): NAIVE,
}
_MAX_COMBINATIONS = 32
_FIRST = ("$ref", "type", "description")
_LAST = ("properties", "required", "additionalProperties", "default", "$defs")
# These change with Python.
_UNEVEN_DOCSTRINGS = [cleandoc(each.__doc__ or "") for each in (HTTPMethod, HTTPStatus)]
_METHOD_NAMES: dict[str, str] = {}
_ENCODER = json.JSONEncoder(allow_nan=False)


class Generator(VersionNeutralGenerator):
    """A schema generator that adds no titles, and describes fields from class docstrings."""

    # A framework sends a class's docstring whole.
    parses_docstrings = True
    # pydantic-ai sends the docstring under a field, unless its class has a config of its own.
    reads_attribute_docs = False

    def build_schema_type_to_method(self) -> dict[Any, Callable[[Any], Schema]]:
        # Pydantic would work the names out again for each schema.
        if not _METHOD_NAMES:
            methods = super().build_schema_type_to_method()
            _METHOD_NAMES.update({kind: method.__name__ for kind, method in methods.items()})
        return {kind: getattr(self, name) for kind, name in _METHOD_NAMES.items()}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def sort(self, value: Any, parent_key: str | None = None) -> Any:
        return value

    @staticmethod
    def shown_default(value: Any) -> Schema:
        """`{"default": ...}`, or nothing for a value that JSON cannot hold."""
        try:
            plain = to_jsonable_python(_ordered(value), inf_nan_mode="constants")
            _ENCODER.encode(plain)
        except Exception:
            return {}
        return {"default": plain}

    def default_schema(self, schema: Any) -> Any:
        shown = self.shown_default(schema["default"]) if "default" in schema else {}
        return {**self.generate_inner(schema["schema"]), **shown}

    def enum_schema(self, schema: Any) -> Any:
        made = super().enum_schema(schema)
        if schema["cls"].__module__ == "http":
            # Its aliases change with Python.
            made["enum"] = list(dict.fromkeys(made["enum"]))
        return _with_combinations(made, schema["cls"]) if issubclass(schema["cls"], Flag) else made

    def decimal_schema(self, schema: Any) -> Any:
        made = super().decimal_schema(schema)
        text = made.get("anyOf", [made])[-1]
        text.pop("pattern", None)
        text.update(self._with_comments(text, schema, DECIMAL))
        return made

    def temporal_schema(self, schema: Any) -> Any:
        return self._with_comments(super().temporal_schema(schema), schema)

    date_schema = time_schema = datetime_schema = timedelta_schema = temporal_schema

    def dict_schema(self, schema: Any) -> Any:
        keys = _KEYS.get(schema.get("keys_schema", {}).get("type"), "")
        return self._with_comments(super().dict_schema(schema), {}, keys)

    def chain_schema(self, schema: Any) -> Any:
        # A pattern on anything but a bare `str` is a later step, and pydantic shows only the first.
        found = (step.get("schema", {}).get("pattern") for step in schema["steps"][1:])
        patterns = (f"pattern: {getattr(each, 'pattern', each)}" for each in found if each)
        return self._with_comments(super().chain_schema(schema), {}, *patterns)

    def _with_comments(self, made: Schema, schema: Any, *comments: str) -> Schema:
        if self.mode != "validation":
            # MCP's definition keeps a result's `date-time` only where an offset is certain.
            return _commented(made, [AWARE] if schema.get("tz_constraint") == "aware" else [])
        phrases = [text for (key, value), text in _PHRASES.items() if schema.get(key) == value]
        bounds = {key: to_jsonable_python(schema[key]) for key in LIMITS if key in schema}
        return _commented(made, [*comments, *phrases, *_limits(bounds)])

    def model_schema(self, schema: Any) -> Any:
        return self._of_class(super().model_schema(schema), schema)

    def dataclass_schema(self, schema: Any) -> Any:
        return self._of_class(super().dataclass_schema(schema), schema)

    def typed_dict_schema(self, schema: Any) -> Any:
        return self._of_class(super().typed_dict_schema(schema), schema)

    def _of_class(self, made: Schema, schema: Any) -> Schema:
        cls = schema.get("cls")
        if cls is None:
            return made
        config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", None)
        if not (config and config.get("title")):
            made.pop("title", None)
        described: dict[str, str] = {}
        for each in _class_and_bases(cls) if self.reads_attribute_docs else ():
            described = vars(each).get("__attribute_docs__", {}) | described
        for each in _class_and_bases(cls) if self.parses_docstrings else ():
            # Since Python 3.15, what a dataclass stores may be a descriptor.
            doc = vars(each).get("__doc__") and each.__doc__
            # A dataclass with no docstring gets its signature as its docstring.
            if not doc or doc.startswith(f"{each.__name__}("):
                continue
            docs = docstrings.parse(doc, of_class=True)
            described = docs.parameters | described
            if each is cls and made.get("description", "").split() in ([], docs.full.split()):
                made.pop("description", None)
                made |= {"description": docs.prose} if docs.prose else {}
        if str(made.get("description")).startswith(f"{cls.__name__}("):
            del made["description"]
        for name, field in fields_of(schema).items() if described else ():
            alias = field.get(f"{self.mode}_alias")
            target = made.get("properties", {}).get(alias if isinstance(alias, str) else name)
            if target is not None and described.get(name):
                target.setdefault("description", described[name])
        return made


def _limits(constraints: Schema) -> list[str]:
    return [f"{name}: {constraints[key]}" for key, name in LIMITS.items() if key in constraints]


def _commented(schema: Schema, comments: Iterable[str]) -> Schema:
    text = ", ".join(filter(None, (schema.get(COMMENT), *comments)))
    return {**schema, COMMENT: text} if text else schema


def _with_combinations(made: Schema, cls: type[Flag]) -> Schema:
    """Admit every combination of a flag's members. pydantic accepts them, but lists none."""
    members = {name: member.value for name, member in cls.__members__.items()}
    values = {0}
    for value in members.values():
        if len(values) <= _MAX_COMBINATIONS:
            values |= {each | value for each in values}
    if len(values) <= _MAX_COMBINATIONS:
        made["enum"] = sorted(values)
    else:
        del made["enum"]
        made |= {"minimum": 0, "maximum": reduce(or_, members.values())}
    legend = ", ".join(f"{name}={value}" for name, value in members.items())
    return _commented(made, [f"a bitwise OR of {legend}"])


def _class_and_bases(cls: type) -> list[type]:
    """List a class and its user-defined bases. A TypedDict's bases are not in its MRO."""
    bases = cls.__mro__[1:]
    if bases[-2:] == (dict, object):
        direct = [getattr(b, "__origin__", b) for b in getattr(cls, "__orig_bases__", ())]
        bases = tuple(each for b in direct if isinstance(b, type) for each in _class_and_bases(b))
    ours = ("builtins", "typing", "abc", "pydantic.main", "pydantic.root_model")
    return [each for each in (cls, *bases) if each.__module__ not in ours]


def _ordered(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        items = [_ordered(item) for item in value]
        return sorted(items, key=lambda v: (0, v) if isinstance(v, int | float) else (1, str(v)))
    if isinstance(value, dict):
        return {key: _ordered(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_ordered(item) for item in value]
    if isinstance(value, type) or hasattr(value, "__next__"):
        raise TypeError("not data")
    return value.value if isinstance(value, Enum) else value


def normalize(root: Schema) -> Schema:
    """Copy a schema with its keys in a fixed order, and its definitions named by class."""
    definitions = root.get("$defs", {})
    names: dict[str, str] = {}

    def tidy(schema: Schema) -> Schema:
        if not LIMITS.keys().isdisjoint(schema):
            # A bound on a union, or after a validator, comes under pydantic's own name for it.
            rest = {key: each for key, each in schema.items() if key not in LIMITS}
            schema = _commented(rest, _limits(schema))
        made = {key: schema[key] for key in sorted(schema, key=_rank) if _tells(key, schema[key])}
        if (key := made.get("$ref", "").removeprefix("#/$defs/")) in definitions:
            names[key] = names.get(key) or _free_name(key, names.values())
            made["$ref"] = f"#/$defs/{names[key]}"
        return rewrite(made, tidy)

    made = tidy({key: value for key, value in root.items() if key != "$defs"})
    kept: Schema = {}
    while len(kept) < len(names):
        key = list(names)[len(kept)]
        kept[names[key]] = definition = tidy(definitions[key])
        if "enum" in definition:
            definition.pop("title", None)
            if definition.get("description") in _UNEVEN_DOCSTRINGS:
                del definition["description"]
    return made | {"$defs": dict(sorted(kept.items()))} if kept else made


def _free_name(key: str, taken: Collection[str]) -> str:
    # Where two classes share a name, pydantic spells out their modules.
    stem = next(filter(None, reversed(re.sub(r"__\d+$", "", key).split("__"))), key)
    choices = (stem if number == 1 else f"{stem}{number}" for number in count(1))
    return next(each for each in choices if each not in taken)


@cache
def _rank(key: str) -> tuple[int, str]:
    if key in _FIRST:
        return _FIRST.index(key) - len(_FIRST), key
    return (_LAST.index(key) + 1 if key in _LAST else 0), key


def _tells(key: str, value: object) -> bool:
    if isinstance(value, float):
        return key == "default" or abs(value) != float("inf")
    # OpenAPI's keyword says nothing that each member's tag does not.
    return key != "discriminator" and (key != "required" or bool(value))
