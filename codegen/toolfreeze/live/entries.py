"""Makes a runnable tool of a live function, with the schema and validator of a frozen one."""

import copy
from collections.abc import Callable
from typing import Any

from pydantic import PydanticUndefinedAnnotation

from ..model.spec import ToolSpec
from ..runtime.errors import FunctionSchemaError
from ..runtime.support import fields_of
from ..runtime.table import Tool
from ..runtime.type_hints import import_field_types, signature_of
from ..runtime.validation.adapter import ModelValidator
from ..runtime.validation.arguments import Validator
from ..schema.describe import Description, describe, describe_output


def described(spec: ToolSpec) -> Description:
    """Build the schemas of a live spec. Raises FunctionSchemaError."""
    try:
        try:
            return describe(spec, describe_output(spec.returns))
        except PydanticUndefinedAnnotation:
            for hint in [spec.model, *(each.annotation for each in spec.parameters)]:
                import_field_types(hint)
            return describe(spec, describe_output(spec.returns))
    except Exception as problem:
        reason = str(problem).partition("\n\n")[0]
        raise FunctionSchemaError(f"{spec.name} has no schema: {reason}") from problem


def entry_of(
    function: Callable[..., Any], spec: ToolSpec, description: Description | None = None
) -> tuple[dict[str, Any], Tool]:
    """Build a record and its tool for a MemoryTable. `description` is `described(spec)`."""
    record, core_schema, omissible, *_ = description or described(spec)
    kind = ModelValidator if spec.model else Validator
    validator = kind(spec.name, core_schema, lambda: record["input_schema"], True)
    mutable = {p.name: p.default for p in spec.parameters if type(p.default) in (list, dict, set)}
    parameters = signature_of(function).parameters.values()
    positional = [each for each in parameters if each.kind is each.POSITIONAL_ONLY]

    def invoke(arguments: Any, /, **hidden: Any) -> Any:
        values = fields_of(arguments) if spec.model else arguments
        fresh = {
            name: copy.deepcopy(value) for name, value in mutable.items() if name not in values
        }
        keywords = dict.fromkeys(omissible) | fresh | values | hidden
        return function(*[keywords.pop(each.name, each.default) for each in positional], **keywords)

    return record, Tool(
        spec.name,
        validator.validate,
        invoke,
        is_async=spec.is_async,
        options=record["options"],
        hidden=spec.hidden,
        output=function,
    )
