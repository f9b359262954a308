"""Validate a call's arguments, and build the error message for the model."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError

from ..errors import ToolValidationError
from .call_schemas import ROUNDED, with_exact_decimals
from .core_schemas import INPUTS, validator_of, walk
from .decoding import MAX_SIZE, measure, parse, rounded_number
from .repair import repair

if TYPE_CHECKING:
    from .work import RecursiveUnions

# Past this many validations of values, or characters of text, only the first errors are collected.
_MAX_DETAILED = 4096
# Repairs run in Python, so a call with more values than this fails without them.
_MAX_REPAIRED = 50_000
# Past this many errors, they are counted and not read.
_MAX_ERRORS = 20_000
_JSON_TYPES = {dict, list, str, int, float, bool, type(None)}
_MAX_PROBLEMS = 20
_MAX_MESSAGE = 4000
# The repr of an enum's member, of which the model knows only the value; and of a class.
_INTERNAL = r"<\w+\.\w+: ([^<>]+)>| for <class '[\w.]+'>"


class Gathered(dict[str, Any]):
    """Validated arguments by parameter, and the names of those that were sent as their fields."""

    __toolfreeze_flattened__: Collection[str] = ()


class Validator:
    """Checks one tool's arguments against its pydantic-core schema.

    Repairs follow a failed validation, except that `nulls_first` drops nulls beforehand. That is
    for schemas in which a null may not fail: it could reach a user's validator, or push a value
    into the wrong member of a union.

    If the schema `is_model`, an argument model's, unknown names are refused whatever its config
    says. `flattened` has the fields of each `Flatten` parameter. Pydantic validates that as the
    ordinary parameter that it is to the function, so its validators, aliases and config all apply.
    """

    def __init__(
        self,
        name: str,
        core_schema: Any,
        input_schema: Callable[[], dict[str, Any]],
        *,
        nulls_first: bool = True,
        is_model: bool = False,
        flattened: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self._name = name
        self._has_decimals = any(n.get("type") == "decimal" for n in walk(core_schema, INPUTS))
        self._core_schema = with_exact_decimals(core_schema) if self._has_decimals else core_schema
        self._detailed = validator_of(self._core_schema)
        self._input_schema = input_schema
        self._nulls_first = nulls_first
        self._flattened = flattened or {}
        self._checks_names = bool(is_model or flattened)
        self._unions: RecursiveUnions | None = None
        # Only recursion, which needs `definitions`, can make the work grow exponentially.
        if core_schema["type"] == "definitions":
            from . import work

            unions = work.RecursiveUnions(self._core_schema)
            self._unions = unions if unions.ids else None
        # Whether text may go straight to pydantic, before anything in it is counted or checked.
        self._takes_text = not (self._checks_names or self._unions)

    @cached_property
    def _terse(self) -> SchemaValidator:
        from .work import terse_validator

        return terse_validator(self._core_schema, self._unions.ids if self._unions else ())

    def validate(self, arguments: Any) -> Any:
        """Return the validated arguments. Raises ToolValidationError and nothing else."""
        if self._has_decimals and (number := rounded_number(arguments)):
            raise self._invalid(f"{number}: {ROUNDED}")
        is_text = type(arguments) is str and self._takes_text and len(arguments) <= MAX_SIZE
        try:
            if is_text and not (self._nulls_first and "null" in arguments):
                try:
                    core = self._detailed if len(arguments) <= _MAX_DETAILED else self._terse
                    return core.validate_json(arguments)
                except ValidationError:
                    pass
            validated = self._validate_data(parse(self._name, arguments))
            if self._flattened:
                validated = Gathered(validated)
                validated.__toolfreeze_flattened__ = tuple(self._flattened)
            return validated
        except ToolValidationError:
            raise
        except (Exception, SystemExit) as problem:
            # A user's validator or __post_init__ may raise anything.
            raise self._invalid(f"{type(problem).__name__}: {problem}") from problem

    def _validate_data(self, data: dict[str, Any]) -> Any:
        if self._checks_names and (unknown := data.keys() - self._input_schema()["properties"]):
            raise self._invalid(f"{min(map(str, unknown))[:80]}: {self._unknown_name()}")
        count, kinds = measure(self._name, data)
        is_json = kinds <= _JSON_TYPES
        if self._nulls_first and (type(None) in kinds or not is_json):
            data = repair(data, self._input_schema(), strings=False)
        try:
            return self._attempt(data, count, is_json)
        except ValidationError as error:
            if count > _MAX_REPAIRED:
                raise self._refusal(error, data) from None
        data = repair(data, self._input_schema(), strings=True)
        try:
            # Decoding a string may have added any number of values.
            return self._attempt(data, measure(self._name, data)[0], is_json)
        except ValidationError as error:
            raise self._refusal(error, data) from None

    def _attempt(self, data: dict[str, Any], count: int, is_json: bool) -> Any:
        if self._flattened:
            rest = dict(data)
            models = {
                parameter: {name: rest.pop(name) for name in names if name in rest}
                for parameter, names in self._flattened.items()
            }
            data = rest | models
        repeats = self._unions.repeats(data) if self._unions else 0
        if self._unions and repeats > self._unions.limit:
            raise ToolValidationError(
                f"the arguments for {self._name} are nested too deeply to check within the limit "
                f"of {self._unions.limit:,} steps: send fewer levels of nesting"
            )
        core = self._terse if count + repeats > _MAX_DETAILED else self._detailed
        # JSON data is validated as JSON, so that a dict and its text give the same result.
        return core.validate_json(json.dumps(data)) if is_json else core.validate_python(data)

    def _invalid(self, problem: str) -> ToolValidationError:
        return ToolValidationError(f"invalid arguments for {self._name}: {problem}")

    def _refusal(self, error: ValidationError, data: dict[str, Any]) -> ToolValidationError:
        if (count := error.error_count()) > _MAX_ERRORS:
            return self._invalid(f"there are {count:,} problems")
        errors = error.errors(include_url=False, include_input=False)
        for each in errors:
            if each["loc"] and each["loc"][0] in self._flattened:
                each["loc"] = each["loc"][1:]
        refusal = self._invalid(self._explain(errors, data))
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
                message = self._unknown_name() if len(each["loc"]) == 1 else "no such field"
            path = _error_path(each["loc"], data, each["type"].startswith("missing"))
            found.setdefault(path, {})[message] = None
            if len(found) > _MAX_PROBLEMS:
                break
        problems = [f"{path}: {' or '.join(texts)}" for path, texts in found.items()]
        if len(problems) > _MAX_PROBLEMS:
            problems[-1] = "and more"
        return "; ".join(problems)

    def _unknown_name(self) -> str:
        names = ", ".join(self._input_schema().get("properties", ()))
        return f"no such parameter (it takes {names or 'none'})"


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
