"""BAF's Tool, with its schema format and its result and error messages."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ...builtin import TaskError
from ...runtime.errors import ToolValidationError
from ...runtime.failures import describe
from ...runtime.toolset import Toolset, registry_of
from ..handles import AnyFunction, Json, format_tool_definition, function_in, name_of, types_of
from ..reading import prose_of, read


class ToolError(ToolValidationError):
    """A tool's arguments were refused, or a tool could not be loaded."""


class Tool:
    """A function, or one tool of a Toolset, whose results and failures are text for a model.

    Attributes:
        schema: The JSON Schema of its arguments.
    """

    def __init__(
        self, fn: AnyFunction | Toolset, name: str | None = None, description: str | None = None
    ) -> None:
        function = function_in(fn, name)
        if not callable(function):
            raise TypeError(f"a Tool needs a callable, not {type(function).__name__}")
        self.fn: AnyFunction = function
        self.name = name or name_of(function, "tool")
        self._handle = read(function, self.name, untyped=str)
        said = self._handle.description
        is_docstring = said == prose_of(function)
        self.description = description or (_first_line(said) if is_docstring else said) or self.name
        self.schema = _shaped(self._handle.schema())

    def __repr__(self) -> str:
        return f"Tool(name={self.name!r})"

    @property
    def openai_schema(self) -> Json:
        """The definition in OpenAI's format."""
        return format_tool_definition(self.name, self.description, self.schema)

    def validate_args(self, args: Mapping[str, Any] | None) -> Json:
        """The arguments as the function would be given them. Raises ToolError."""
        with self._checked(args) as given:
            tool = registry_of(self._handle.tools).load(self._handle.name)
            validated = dict(tool.validate(given))
        _refuse_non_finite(validated, given)
        return validated

    def call(self, args: Mapping[str, Any] | None = None) -> str:
        """The tool's value as text, or `ERROR: <type>: <message>`. Async tools are awaited."""
        tools = self._handle.tools
        try:
            with self._checked(args) as given:
                tools = tools.with_hooks(before=lambda c: _refuse_non_finite(c.arguments, given))
                return _text(tools.call(self._handle.name, given))
        except Exception as error:
            return f"ERROR: {error if isinstance(error, TaskError) else describe(error)}"

    @contextmanager
    def _checked(self, args: object) -> Iterator[Json]:
        """Give the arguments for the runtime, and put its refusal of them in BAF's words."""
        args = {} if args is None else args
        if not isinstance(args, Mapping):
            kind = type(args).__name__
            raise ToolError(f"Tool '{self.name}' expects a dict of arguments, got {kind}")
        # The runtime would hand these to a function that takes `**kwargs`.
        if unknown := [name for name in args if name not in self._handle.properties]:
            names = sorted(unknown, key=str)
            raise ToolError(f"Tool '{self.name}' received unknown argument(s): {names}")
        # BAF reads a boolean with spaces around it, and pydantic does not.
        given = {
            name: value.strip() if isinstance(value, str) and self._is_boolean(name) else value
            for name, value in args.items()
        }
        try:
            yield given
        except ToolValidationError as error:
            raise error if isinstance(error, ToolError) else self._reworded(error, given) from None

    def _is_boolean(self, name: str) -> bool:
        types = types_of(self._handle.properties[name], self._handle.record["input_schema"])
        return set(types) - {"null"} == {"boolean"}

    def _reworded(self, error: Exception, given: Mapping[str, Any]) -> ToolError:
        """Convert a validation error to BAF's message, which names only the first problem."""
        required = self._handle.record["input_schema"].get("required", ())
        if missing := [name for name in required if name not in given]:
            return ToolError(f"Tool '{self.name}' missing required argument(s): {missing}")
        place, kind = vars(error).get("first_problem", ((), ""))
        if not place or place[0] not in given:
            return ToolError(str(error))
        name = place[0]
        expected = " or ".join(types_of(self.schema["properties"][name], self.schema))
        message = f"Invalid argument '{name}': expected {expected}, got {given[name]!r}"
        if len(place) == 1 and kind.endswith(("_type", "_parsing", "_from_float")):
            return ToolError(message)
        # The JSON type alone would not tell the model what to change.
        return ToolError(f"{message} ({str(error).partition(': ')[2]})")


def _first_line(prose: str) -> str:
    """The first line, and the rest of its sentence if that was wrapped."""
    first, *rest = (line.strip() for line in prose.split("\n"))
    for line in rest:
        if first.endswith((".", "!", "?", ":")) or not line[:1].islower():
            break
        first += f" {line}"
    return first


def _shaped(schema: Json) -> Json:
    """Convert a schema to BAF's form: no defaults, `Optional[X]` as X, one-line descriptions."""
    required = schema.setdefault("required", [])
    schema.pop("additionalProperties", None)
    for name, each in schema["properties"].items():
        each.pop("default", None)
        if name not in required and {"type": "null"} in each.get("anyOf", ()):
            others = [member for member in each.pop("anyOf") if member != {"type": "null"}]
            each = (others[0] if len(others) == 1 else {"anyOf": others}) | each
        _plain(each)
        if "description" in each:
            each["description"] = " ".join(each["description"].split())
        schema["properties"][name] = each
    return schema


def _plain(schema: Json) -> None:
    """BAF shows a value of no particular type as a string, and such a dict as a bare object."""
    if schema.keys() <= {"description"}:
        schema["type"] = "string"
    if schema.get("additionalProperties") is True:
        del schema["additionalProperties"]
    if isinstance(schema.get("items"), dict):
        _plain(schema["items"])


def _refuse_non_finite(validated: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Pydantic reads "nan" and "inf" as floats, though neither is a JSON number."""
    for name in given:
        if not _is_finite(validated.get(name)):
            raise ToolError(f"Invalid argument '{name}': expected number, got {given[name]!r}")


def _is_finite(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if hasattr(value, "__pydantic_fields_set__"):
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    return not isinstance(value, list | tuple | set | frozenset) or all(map(_is_finite, value))


def _text(value: object) -> str:
    if value is None:
        return "OK"
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value)
    except (TypeError, ValueError):
        return str(value)
