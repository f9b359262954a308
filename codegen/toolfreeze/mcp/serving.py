"""A Toolset as the SDK's server, for clients of either protocol era and any transport."""

from __future__ import annotations

import asyncio
import hashlib
import json
from functools import lru_cache, partial
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..runtime.content import is_image
from ..runtime.errors import ToolExecutionError
from ..runtime.failures import is_ours
from ..runtime.providers import Call
from ..runtime.providers import mcp as wire
from ..runtime.results import ToolResult, ToolResults, from_error
from ..runtime.results.serialize import jsonable
from ..runtime.toolset import Toolset, registry_of

# A form with no fields: accepting it is the answer.
_YES_OR_NO = {"type": "object", "properties": {}}
_MAX_SHOWN = 200


def build(toolset: Toolset, name: str) -> Server[Any]:
    """The server for `toolset`. Only a call imports a tool's module."""
    handlers = _Handlers(toolset)
    return Server(
        name,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        # Without this, the SDK lists every tool to check the headers of each HTTP call.
        get_tool_input_schema=handlers.input_schema,
    )


class _Handlers:
    def __init__(self, toolset: Toolset) -> None:
        self._toolset = toolset
        self._turn = asyncio.Lock()
        self._current: asyncio.Task[ToolResults] | None = None

    def input_schema(self, name: str) -> dict[str, Any] | None:
        return self._toolset.record(name)["input_schema"] if name in self._toolset else None

    async def list_tools(self, context: object, params: object) -> types.ListToolsResult:
        try:
            definitions = self._toolset.schemas("mcp")
        except Exception as problem:
            if not is_ours(problem, "FunctionSchemaError"):
                raise
            # The package was generated for other providers.
            records = map(self._toolset.record, self._toolset.names())
            definitions = [wire.define(each, each["input_schema"], False) for each in records]
        return types.ListToolsResult.model_validate({"tools": definitions})

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in self._toolset:
            shown = params.name[:_MAX_SHOWN]
            raise MCPError(types.INVALID_PARAMS, f"there is no tool named {shown!r}")
        output_schema = self._toolset.record(params.name)["output_schema"]
        call = Call(str(context.request_id), params.name, params.arguments)
        # Try the call first, so that nobody is asked to confirm one that would be refused.
        result = await self._run(call, None)
        if result.pending:
            decision = await _ask(context, params)
            if isinstance(decision, types.InputRequiredResult):
                return decision
            result = await self._run(call, decision)
        return _answer(result, output_schema)

    async def _run(self, call: Call, decision: bool | str | None) -> ToolResult:
        answer = partial(self._toolset.arun_calls, [call], confirm=lambda _: decision)
        if not self._is_serial(call.name):
            return (await answer())[0]
        await self._turn.acquire()
        # A thread cannot be stopped, so a cancelled call holds the lock until it ends.
        self._current = asyncio.create_task(answer())
        self._current.add_done_callback(lambda _: self._turn.release())
        return (await asyncio.shield(self._current))[0]

    def _is_serial(self, name: str) -> bool:
        """Whether calls must run one at a time. A client sends each as a separate request."""
        try:
            return registry_of(self._toolset).load(name).serial
        except Exception:
            # The call will raise the same error, and report it.
            return False


async def _ask(
    context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> bool | str | types.InputRequiredResult:
    """Ask the user to confirm: returns True, a reason to deny, or a request for the client."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    # An empty capability means forms.
    if modes is None or (modes.form is None and modes.url is not None):
        return "it needs confirmation, and this client cannot be asked for it"
    arguments = json.dumps(params.arguments or {}, ensure_ascii=False, indent=2, sort_keys=True)
    question = f"Run {params.name} with these arguments?\n{arguments}"
    answer: object
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        # The key ties an answer to its call, so any worker can take it with no state kept.
        key = f"confirm-{hashlib.sha256(question.encode()).hexdigest()}"
        answer = (params.input_responses or {}).get(key)
        if answer is None:
            form = types.ElicitRequestFormParams(message=question, requested_schema=_YES_OR_NO)
            return types.InputRequiredResult(input_requests={key: types.ElicitRequest(params=form)})
    else:
        try:
            answer = await context.session.elicit_form(question, _YES_OR_NO, context.request_id)
        except (MCPError, ValueError) as problem:
            return f"it needs confirmation, and asking the client failed: {problem}"
    accepted = isinstance(answer, types.ElicitResult) and answer.action == "accept"
    return accepted or "the user did not confirm it"


def _answer(result: ToolResult, output_schema: dict[str, Any] | None) -> types.CallToolResult:
    structured = {}
    if result.ok and output_schema is not None:
        try:
            structured["structuredContent"] = _structured(result, output_schema)
        except ValueError as problem:
            # A client would discard the whole result, and the model not know that the tool ran.
            message = f"{result.name} ran, but {problem}. It returned: {result.text}"
            result = from_error(result.call, ToolExecutionError(message))
    answer = {**wire.reply([result])[0], **structured}
    if not result.text.isascii():
        # A lone surrogate, as in an undecodable file name, is more than the SDK can write.
        answer = json.loads(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))
    return types.CallToolResult.model_validate(answer)


def _structured(result: ToolResult, schema: dict[str, Any]) -> Any:
    value = result.value
    if result.images:
        rest = [] if is_image(value) else [each for each in value if not is_image(each)]
        data = jsonable(rest[0] if len(rest) == 1 and schema.get("type") != "array" else rest)
    else:
        # The value is not read again: an iterator in it is spent, and another call may change it.
        data = result.text if isinstance(value, str) else json.loads(result.text)
    if error := next(_validator(json.dumps(schema)).iter_errors(data), None):
        rule = f"{error.validator} {json.dumps(error.validator_value)[:_MAX_SHOWN]}"
        raise ValueError(f"its result breaks its output schema ({error.json_path}: {rule})")
    return {"result": data} if wire.wraps(schema) else data


@lru_cache(maxsize=4096)
def _validator(schema: str) -> Any:
    # Slow to import, and not needed for listing.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # An empty registry keeps it from fetching a reference.
    return Draft202012Validator(json.loads(schema), registry=Registry())
