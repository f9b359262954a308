"""Decode and validate a call's arguments, and build the error message for the model."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, from_json

from ..errors import ToolValidationError
from .repair import repair

if TYPE_CHECKING:
    from ..table import Arguments

MAX_SIZE = 16 * 1024 * 1024
# pydantic-core's JSON parser stops here too.
MAX_DEPTH = 200
_MAX_PROBLEMS = 20
# The repr of an enum's member, of which the model knows only the value; and of a class.
_INTERNAL = r"<\w+\.\w+: ([^<>]+)>| for <class '[\w.]+'>"
_SCALARS = (int, float, bool, type(None))


class Validator:
    """Checks one tool's arguments against its pydantic-core schema.

    Repairs follow a failed validation, except that `nulls_first` drops nulls beforehand. That is
    for schemas in which a null may not fail: it could reach a user's validator, or push a value
    into the wrong member of a union.
    """

    def __init__(
        self,
        name: str,
        core_schema: Any,
        input_schema: Callable[[], dict[str, Any]],
        nulls_first: bool = False,
    ) -> None:
        self._name = name
        self._core = SchemaValidator(core_schema)
        self._validate_json = self._core.validate_json
        self._input_schema = input_schema
        self._nulls_first = nulls_first

    def validate(self, arguments: Arguments) -> Any:
        """The validated arguments. Raises ToolValidationError and nothing else."""
        try:
            if (
                type(arguments) is str
                and len(arguments) <= MAX_SIZE
                and not (self._nulls_first and "null" in arguments)
            ):
                try:
                    return self._validate_json(arguments)
                except ValidationError:
                    pass
            return self._validate_with_repairs(decode(self._name, arguments))
        except ToolValidationError:
            raise
        except (Exception, SystemExit) as problem:
            # A user's validator or __post_init__ may raise anything.
            raise ToolValidationError(
                f"invalid arguments for {self._name}: {type(problem).__name__}: {problem}"
            ) from problem

    def _validate_with_repairs(self, data: dict[str, Any]) -> Any:
        # JSON data is validated as JSON, so that a dict and its text give the same result.
        text = json.dumps(data) if _is_json(self._name, data) else None
        if self._nulls_first and (text is None or "null" in text):
            data = repair(data, self._input_schema(), strings=False)
            text = text and json.dumps(data)
        try:
            return self._validate_json(text) if text else self._core.validate_python(data)
        except ValidationError:
            data = repair(data, self._input_schema(), strings=True)
        try:
            if text:
                return self._validate_json(json.dumps(data))
            return self._core.validate_python(data)
        except ValidationError as error:
            errors = error.errors(include_url=False, include_context=False, include_input=False)
            refusal = ToolValidationError(self._explain(errors, data))
            # For adapters that build their own error message.
            vars(refusal)["first_problem"] = errors[0]["loc"], errors[0]["type"]
            raise refusal from None

    def _explain(self, errors: list[ErrorDetails], data: dict[str, Any]) -> str:
        found: dict[str, dict[str, None]] = {}
        for each in errors:
            message = re.sub(_INTERNAL, r"\1", each["msg"].removeprefix("Value error, "))
            if each["type"] == "missing":
                message = "required, but missing"
            elif each["type"] == "extra_forbidden" and len(each["loc"]) == 1:
                message = self.unknown_name()
            path = _error_path(each["loc"], data, each["type"].startswith("missing"))
            found.setdefault(path, {})[message] = None
            if len(found) > _MAX_PROBLEMS:
                break
        problems = [f"{path}: {' or '.join(texts)}" for path, texts in found.items()]
        problems[_MAX_PROBLEMS:] = ["and more"] * (len(problems) > _MAX_PROBLEMS)
        return f"invalid arguments for {self._name}: {'; '.join(problems)}"

    def unknown_name(self) -> str:
        """Build the message for an argument that is not a parameter."""
        names = ", ".join(self._input_schema().get("properties", ()))
        return f"no such parameter (it takes {names or 'none'})"


def decode(name: str, arguments: object) -> dict[str, Any]:
    """Arguments as a dict, within the limits on size and nesting but not yet validated."""
    if isinstance(arguments, Mapping):
        data = dict(arguments)
        _is_json(name, data)
        return data
    # Some servers encode the arguments twice.
    for _ in range(2):
        if isinstance(arguments, str | bytes | bytearray):
            if len(arguments) > MAX_SIZE:
                raise _too_large(name)
            try:
                arguments = from_json(arguments) if arguments.strip() else None
            except (ValueError, TypeError) as problem:
                if "recursion limit" in str(problem):
                    raise _too_deep(name) from None
                raise ToolValidationError(
                    f"the arguments for {name} are not valid JSON: {problem}"
                ) from None
    if arguments is None:
        return {}
    if not isinstance(arguments, dict):
        raise ToolValidationError(
            f"the arguments for {name} must be a JSON object, not {type(arguments).__name__}"
        )
    return arguments


def _is_json(name: str, data: dict[str, Any]) -> bool:
    """Whether `data` is made of JSON's types alone. Refuses it if it is past a limit."""
    plain, size = True, 0
    level: list[Any] = [data]
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            kind = type(value)
            if kind is str:
                size += len(value)
            elif kind is list:
                size += len(value)
                below += value
            elif kind is dict:
                size += len(value)
                below += value.values()
                for key in value:
                    if type(key) is str:
                        size += len(key)
                    else:
                        plain = False
            elif kind not in _SCALARS:
                plain = False
            if size > MAX_SIZE:
                raise _too_large(name)
        if not below:
            return plain
        level = below
    raise _too_deep(name)


def _too_large(name: str) -> ToolValidationError:
    return ToolValidationError(f"the arguments for {name} are over the limit of 16 MiB")


def _too_deep(name: str) -> ToolValidationError:
    return ToolValidationError(
        f"the arguments for {name} are nested past the limit of {MAX_DEPTH} levels"
    )


def _error_path(location: tuple[Any, ...], data: Any, missing: bool) -> str:
    """Format an error's location, without the labels that pydantic gives to union members."""
    path = ""
    for depth, step in enumerate(location, 1):
        if (isinstance(data, dict) and step in data) or (
            isinstance(data, list) and isinstance(step, int) and step < len(data)
        ):
            data = data[step]
        elif not (missing and depth == len(location)):
            continue
        path += f"[{step}]" if isinstance(step, int) else f".{step[:80]}"
    return path.removeprefix(".") or "arguments"
