"""Normalize a remote server's tool names and schemas, so that every provider accepts them.

Providers refuse a whole request for one bad name or schema. A schema is only ever loosened here,
since the server still checks each call against its own.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import Any

from ..runtime.subschemas import BY_NAME, DEFINITIONS, IN_ORDER, SINGLE, listed_types, target

Schema = dict[str, Any]

_MAX_NAME = 64
_UNIONS = ("anyOf", "oneOf")
_NOT_AT_ROOT = (*_UNIONS, "allOf", "$ref", "not", "enum")
_PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def portable_names(names: Collection[str], prefix: str) -> dict[str, str]:
    """Map each of a server's names to a valid one, independently of their order."""
    spelled = {name: _spell(prefix + name) for name in names}
    claims = Counter(spelled.values())
    for name, each in spelled.items():
        if len(each) > _MAX_NAME or (claims[each] > 1 and each != prefix + name):
            digest = hashlib.sha256(name.encode()).hexdigest()[:8]
            spelled[name] = f"{each[: _MAX_NAME - 9]}_{digest}"
    return spelled


def _spell(name: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if re.match(r"[A-Za-z_]", name) else f"_{name}"


def input_schema(listed: object) -> Schema:
    """A well-formed schema with a plain object at its root, whatever was listed."""
    root = listed if isinstance(listed, dict) else {}
    properties, required = _parameters(root, root, set())
    schema = {key: value for key, value in root.items() if key not in (*_NOT_AT_ROOT, "required")}
    schema.update(type="object", properties=properties)
    if required:
        schema["required"] = list(dict.fromkeys(required))
    return _tidy(schema, schema)


def with_portable_parameters(schema: Schema) -> tuple[Schema, dict[str, str]]:
    """Rename parameters such as `$filter`. Return the schema, and each new name's original."""
    properties = schema["properties"]
    new = {
        name: portable
        for name, portable in portable_names(properties, "").items()
        if not _PARAMETER_NAME.fullmatch(name)
    }
    if new:
        required = [new.get(name, name) for name in schema.get("required", ())]
        properties = {new.get(name, name): each for name, each in properties.items()}
        schema = input_schema({**schema, "properties": properties, "required": required})
    return schema, {portable: name for name, portable in new.items()}


def output_schema(listed: Schema | None) -> Schema | None:
    """The schema of the value that a call gives, which is never wrapped."""
    if listed is None:
        return None
    if is_wrapped(listed):
        definitions = {key: each for key, each in listed.items() if key in DEFINITIONS}
        listed = {**listed["properties"]["result"], **definitions}
    return _tidy(listed, listed)


def is_wrapped(listed: Schema) -> bool:
    """Whether an output schema is `{"result": value}`, as servers wrap what is not an object."""
    properties = listed.get("properties")
    return (
        isinstance(properties, dict)
        and list(properties) == listed.get("required") == ["result"]
        and isinstance(properties["result"], dict)
    )


def _parameters(schema: object, root: Schema, seen: set[int]) -> tuple[Schema, list[str]]:
    """Collect the properties in any branch of `schema`, and those that are always required."""
    if not isinstance(schema, dict) or id(schema) in seen:
        return {}, []
    seen.add(id(schema))
    own = schema.get("properties")
    properties = dict(own) if isinstance(own, dict) else {}
    required = [name for name in _list(schema.get("required")) if isinstance(name, str)]
    for part in [target(root, schema.get("$ref")), *_list(schema.get("allOf"))]:
        more, also_required = _parameters(part, root, seen)
        properties, required = {**more, **properties}, required + also_required
    choices: dict[str, list[Any]] = {}
    for branch in (branch for key in _UNIONS for branch in _list(schema.get(key))):
        for name, each in _parameters(branch, root, seen)[0].items():
            if each not in choices.setdefault(name, []):
                choices[name].append(each)
    for name, options in choices.items():
        properties.setdefault(name, options[0] if len(options) == 1 else {"anyOf": options})
    return properties, required


def _tidy(schema: object, root: Schema) -> Schema:
    if not isinstance(schema, dict):
        return {}
    tidy = {key: value for key, value in schema.items() if key != "$schema"}
    if isinstance(tidy.get("items"), list):
        tidy["prefixItems"], tidy["items"] = tidy["items"], tidy.pop("additionalItems", {})
    if "array" in listed_types(tidy):
        tidy.setdefault("items", {})
    for key, value in list(tidy.items()):
        if key in SINGLE and not isinstance(value, bool):
            tidy[key] = _tidy(value, root)
        elif key in IN_ORDER and _list(value):
            tidy[key] = [_tidy(each, root) for each in value]
        elif key in BY_NAME and isinstance(value, dict):
            tidy[key] = {
                name: _tidy(each, root) for name, each in value.items() if each is not False
            }
        # A reference to another document is never fetched.
        elif target(root, value) is None if key == "$ref" else _is_malformed(key, value):
            del tidy[key]
    return tidy


def _is_malformed(key: str, value: object) -> bool:
    is_text = isinstance(value, str) and key in ("description", "title")
    try:
        return not (is_text or _is_schema(json.dumps({key: value}, allow_nan=False)))
    except ValueError:
        # A Python server may write `Infinity`, which no request can hold.
        return True


@lru_cache(maxsize=1024)
def _is_schema(text: str) -> bool:
    """Cached, since jsonschema is slow and a listing repeats the same few keywords."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(Draft202012Validator.META_SCHEMA).is_valid(json.loads(text))


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
