"""Validate a call to a tool with `Flatten` parameters.

Pydantic validates each as the ordinary parameter that it is to the function, so the model's own
validators, aliases and config all apply. Only what is sent and what is shown are flat.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

from pydantic_core import ErrorDetails, ValidationError

from .adapter import ModelValidator

if TYPE_CHECKING:
    from ..table import Arguments


class Gathered(dict[str, Any]):
    """Validated arguments by parameter, and the names of those that were sent as their fields."""

    __toolfreeze_flattened__: Collection[str] = ()


class FlatValidator(ModelValidator):
    """`flattened` has the names under which each such parameter's fields are sent."""

    def __init__(
        self,
        name: str,
        core_schema: Any,
        input_schema: Callable[[], dict[str, Any]],
        flattened: Mapping[str, Collection[str]],
    ) -> None:
        super().__init__(name, core_schema, input_schema, True)
        self._flattened = flattened

    def validate(self, arguments: Arguments) -> Gathered:
        validated = Gathered(super().validate(arguments))
        validated.__toolfreeze_flattened__ = tuple(self._flattened)
        return validated

    def _by_parameter(self, data: dict[str, Any]) -> dict[str, Any]:
        rest = dict(data)
        models = {
            parameter: {name: rest.pop(name) for name in names if name in rest}
            for parameter, names in self._flattened.items()
        }
        return rest | models

    def _errors(self, error: ValidationError) -> list[ErrorDetails]:
        errors = super()._errors(error)
        for each in errors:
            if each["loc"][0] in self._flattened:
                each["loc"] = each["loc"][1:]
        return errors
