"""Turn a ToolResult into the result of `tools/call`."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING, Any, get_args

import mcp_types as types

from ...runtime.errors import ToolExecutionError
from ...runtime.providers import mcp as wire
from ...runtime.providers.lowering import compilable, true_of_results
from ...runtime.results import ToolResult, from_error, mcp_meta, structured_content, user_blocks
from ...runtime.results.result import mcp_data

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_MAX_SHOWN = 200
# Trying each member of the union costs more than the rest of a result does.
_BLOCKS: dict[str, type[types.ContentBlock]] = {
    each.model_fields["type"].default: each for each in get_args(types.ContentBlock)
}


def call_result(result: ToolResult, output_schema: dict[str, Any] | None) -> types.CallToolResult:
    """Build the content blocks, and the structured content that `output_schema` promises."""
    extra: dict[str, object] = {}
    if result.ok and output_schema is not None:
        data = structured_content(result, output_schema)
        if rule := _broken_rule(data, output_schema):
            # A client would discard the whole result, and the model not know that the tool ran.
            message = (
                f"{result.name} ran, but its result breaks its output schema ({rule}). "
                f"It returned: {result.text}"
            )
            result = from_error(result.call, ToolExecutionError(message))
        else:
            extra["structuredContent"] = {"result": data} if wire.wraps(output_schema) else data
    elif output_schema is None and isinstance(data := mcp_data(result), dict):
        extra["structuredContent"] = data
    if meta := mcp_meta(result):
        extra["_meta"] = meta
    reply = {"content": content_blocks(result), "isError": not result.ok}
    return types.CallToolResult.model_validate(reply | extra)


def content_blocks(result: ToolResult) -> list[types.ContentBlock]:
    """Build what a result says to the model, and then what it says to the user alone."""
    [reply] = wire.reply([result])
    blocks = [_BLOCKS[each["type"]].model_validate(each) for each in reply["content"]]
    if given := user_blocks(result):
        # These are as the tool gave them, and may leave out their type.
        blocks += types.CallToolResult.model_validate({"content": given}).content
    return blocks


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
