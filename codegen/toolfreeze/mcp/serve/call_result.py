"""Turn a ToolResult into the result of `tools/call`."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any, get_args

import mcp_types as types

from ...runtime.errors import ToolExecutionError
from ...runtime.providers import mcp as wire
from ...runtime.providers.lowering import compilable, true_of_results
from ...runtime.results import ToolResult, from_error
from ...runtime.results.result import is_cut, reply_of, structured_content

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_MAX_SHOWN = 200
# Trying each member of the union costs more than the rest of a result does.
_BLOCKS: dict[str, type[types.ContentBlock]] = {
    each.model_fields["type"].default: each for each in get_args(types.ContentBlock)
}


def call_result(
    result: ToolResult, schema: dict[str, Any] | None, *, is_checked: bool
) -> types.CallToolResult:
    """Build the content blocks, and the structured content that an output schema promises."""
    data = reply_of(result).mcp_data if schema is None and not is_cut(result) else None
    if result.ok and schema is not None:
        data = structured_content(result, schema)
        if is_checked and (rule := _broken_rule(data, schema)):
            # A client would discard the whole result, and the model not know that the tool ran.
            message = (
                f"{result.name} ran, but its result breaks its output schema ({rule}). "
                f"It returned: {result.text}"
            )
            result, data = from_error(result.call, ToolExecutionError(message)), None
        elif wire.wraps(schema):
            data = {"result": data}
    [reply] = wire.reply([result])
    reply["content"] = [_BLOCKS[each["type"]].model_validate(each) for each in reply["content"]]
    # What it says to the user alone is as the tool gave it, and may leave out its type.
    reply["content"] += reply_of(result).user_blocks
    if isinstance(data, dict):
        reply["structuredContent"] = data
    if meta := reply_of(result).mcp_meta:
        reply["_meta"] = meta
    return types.CallToolResult.model_validate(reply)


def _broken_rule(data: Any, schema: dict[str, Any]) -> str | None:
    for error in _validator(json.dumps(schema)).iter_errors(data):
        value = json.dumps(error.validator_value)[:_MAX_SHOWN]
        return f"{error.json_path}: {error.validator} {value}"
    return None


@lru_cache(maxsize=4096)
def _validator(schema: str) -> "Validator":
    # Slow to import, and not needed for listing.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    listed = compilable(true_of_results(json.loads(schema)))
    # An empty registry keeps it from fetching a reference.
    return Draft202012Validator(listed, registry=Registry())
