"""Stand-in types that advertise a recorded schema. The real types still validate calls."""

import json
from collections.abc import Collection, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, create_model
from pydantic.json_schema import CoreRef
from pydantic_core import core_schema

from ..model.hashing import digest
from ..runtime.subschemas import rewrite

Schema = Mapping[str, Any]


def recorded_type(schema: Schema) -> Any:
    """Make a type whose JSON Schema is `schema`."""
    takes_null = any(
        isinstance(each, Mapping) and each.get("type") == "null"
        for each in schema.get("anyOf", [schema])
    )
    return Annotated[object | None if takes_null else object, _Recorded(schema)]


def is_recorded(hint: Any) -> bool:
    return any(isinstance(each, _Recorded) for each in getattr(hint, "__metadata__", ()))


def recorded_model(schema: Schema, fields: Collection[str]) -> type[BaseModel]:
    """Make an argument model that has these fields, and whose JSON Schema is `schema`."""

    class Base(BaseModel):
        @classmethod
        def __get_pydantic_json_schema__(cls, source: Any, handler: Any) -> Any:
            return _Recorded(schema).__get_pydantic_json_schema__(source, handler)

    untyped: dict[str, Any] = dict.fromkeys(fields, (Any, None))
    return create_model("Arguments", __base__=Base, **untyped)


class _Recorded:
    def __init__(self, schema: Schema) -> None:
        self._schema = schema

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        # A validator that holds a function is not frozen, so calls build one from the real hints.
        return core_schema.no_info_after_validator_function(lambda v: v, core_schema.any_schema())

    def __get_pydantic_json_schema__(self, source: Any, handler: Any) -> Any:
        generator = handler.generate_json_schema
        definitions = self._schema.get("$defs", {})
        # Two parameters share a definition if it is the same in both.
        places = {
            name: generator.get_cache_defs_ref_schema(
                CoreRef(f"recorded.{name}:{digest(json.dumps(each).encode())}")
            )
            for name, each in definitions.items()
        }

        def linked(schema: dict[str, Any]) -> dict[str, Any]:
            place = places.get(str(schema.get("$ref")).removeprefix("#/$defs/"))
            return rewrite(schema, linked) | (place[1] if place else {})

        for name, (key, _) in places.items():
            generator.definitions[key] = linked(definitions[name])
        return linked({key: each for key, each in self._schema.items() if key != "$defs"})
