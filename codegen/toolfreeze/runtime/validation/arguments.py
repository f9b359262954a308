"""Validate a call's arguments, and build the error message for the model."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError

from ..errors import ToolValidationError
from .call_schemas import ROUNDED, with_exact_decimals
from .core_schemas import INPUTS, validator_of, walk
from .decoding import MAX_SIZE, measure, parse, rounded_number
from .repair import repair

if TYPE_CHECKING:
    from ..table import Arguments
    from .work import RecursiveUnions

# Past this many validations of values, or characters of text, only the first errors are collected.
_MAX_DETAILED = 4096
# Repairs run in Python, so a call with more values than this fails without them.
_MAX_REPAIRED = 50_000
# Past this many errors, they are counted and not read.
_MAX_ERRORS = 20_000
_MAX_PROBLEMS = 20
_MAX_MESSAGE = 4000
# The repr of an enum's member, of which the model knows only the value; and of a class.
_INTERNAL = r"<\w+\.\w+: ([^<>]+)>| for <class '[\w.]+'>"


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
        self._has_decimals = any(n.get("type") == "decimal" for n in walk(core_schema, INPUTS))
        if self._has_decimals:
            core_schema = with_exact_decimals(core_schema)
        self._core_schema = core_schema
        self._detailed = validator_of(core_schema)
        self._validate_json = self._detailed.validate_json
        self._input_schema = input_schema
        self._nulls_first = nulls_first
        self._unions = _recursive_unions(core_schema)
        # Text up to this length is cheap to validate, whatever it holds.
        self._short = 0 if self._unions else _MAX_DETAILED

    @cached_property
    def _terse(self) -> SchemaValidator:
        from .work import terse_validator

        return terse_validator(self._core_schema, self._unions)

    def validate(self, arguments: Arguments) -> Any:
        """Return the validated arguments. Raises ToolValidationError and nothing else."""
        if self._has_decimals:
            self._refuse_rounded(arguments)
        try:
            if type(arguments) is str and not (self._nulls_first and "null" in arguments):
                try:
                    if len(arguments) <= self._short:
                        return self._validate_json(arguments)
                    if len(arguments) <= MAX_SIZE and (
                        self._unions is None or self._unions.is_cheap(arguments)
                    ):
                        return self._terse.validate_json(arguments)
                except ValidationError:
                    pass
            return self._validate_with_repairs(parse(self._name, arguments))
        except ToolValidationError:
            raise
        except (Exception, SystemExit) as problem:
            # A user's validator or __post_init__ may raise anything.
            raise ToolValidationError(
                f"invalid arguments for {self._name}: {type(problem).__name__}: {problem}"
            ) from problem

    def _refuse_rounded(self, arguments: Arguments) -> None:
        if number := rounded_number(arguments):
            raise ToolValidationError(f"invalid arguments for {self._name}: {number}: {ROUNDED}")

    def _by_parameter(self, data: dict[str, Any]) -> dict[str, Any]:
        """Arrange the arguments as the core schema takes them."""
        return data

    def _errors(self, error: ValidationError) -> list[ErrorDetails]:
        return error.errors(include_url=False, include_input=False)

    def _validate_with_repairs(self, data: dict[str, Any]) -> Any:
        count, is_json = measure(self._name, data)
        # JSON data is validated as JSON, so that a dict and its text give the same result.
        given = self._by_parameter(data)
        text = json.dumps(given) if is_json else None
        if self._nulls_first and (text is None or "null" in text):
            data = repair(data, self._input_schema(), strings=False)
            given = self._by_parameter(data)
            text = text and json.dumps(given)
        if self._unions and not (text and self._unions.is_cheap(text)):
            self._count_repeats(given)
        core = self._terse if self._unions or count > _MAX_DETAILED else self._detailed
        try:
            return core.validate_json(text) if text else core.validate_python(given)
        except ValidationError as error:
            if count > _MAX_REPAIRED:
                raise self._refusal(error, data) from None
        data = repair(data, self._input_schema(), strings=True)
        given = self._by_parameter(data)
        # Decoding a string may have added any number of values.
        work = measure(self._name, data)[0] + self._count_repeats(given)
        core = self._terse if work > _MAX_DETAILED else self._detailed
        try:
            return core.validate_json(json.dumps(given)) if text else core.validate_python(given)
        except ValidationError as error:
            raise self._refusal(error, data) from None

    def _count_repeats(self, data: dict[str, Any]) -> int:
        """Count the validations that recursive unions would add. Raises if there are too many."""
        if self._unions is None:
            return 0
        if (repeats := self._unions.repeats(data)) > self._unions.limit:
            raise ToolValidationError(
                f"the arguments for {self._name} are nested too deeply to check within the limit "
                f"of {self._unions.limit:,} steps: send fewer levels of nesting"
            )
        return repeats

    def _refusal(self, error: ValidationError, data: dict[str, Any]) -> ToolValidationError:
        if (count := error.error_count()) > _MAX_ERRORS:
            return ToolValidationError(
                f"invalid arguments for {self._name}: there are {count:,} problems"
            )
        errors = self._errors(error)
        refusal = ToolValidationError(self._explain(errors, data))
        # For adapters that build their own error message.
        vars(refusal)["first_problem"] = errors[0]["loc"], errors[0]["type"]
        # What validators raised, for `masking` to judge.
        raised = (each.get("ctx", {}).get("error") for each in errors)
        vars(refusal)["quoted"] = [each for each in raised if isinstance(each, BaseException)]
        return refusal

    def _explain(self, errors: list[ErrorDetails], data: dict[str, Any]) -> str:
        found: dict[str, dict[str, None]] = {}
        for each in errors:
            message = re.sub(_INTERNAL, r"\1", each["msg"].removeprefix("Value error, "))
            if len(message) > _MAX_MESSAGE:
                # A message may quote the input, and goes on to say what was expected.
                message = f"{message[: _MAX_MESSAGE // 2]}...{message[-_MAX_MESSAGE // 2 :]}"
            if each["type"] == "missing":
                message = "required, but missing"
            elif each["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                message = self.unknown_name() if len(each["loc"]) == 1 else "no such field"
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


def _recursive_unions(core_schema: Any) -> RecursiveUnions | None:
    """Find the unions whose work can grow exponentially. Recursion needs `definitions`."""
    if core_schema["type"] != "definitions":
        return None
    from .work import RecursiveUnions

    unions = RecursiveUnions(core_schema)
    return unions if unions.ids else None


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
