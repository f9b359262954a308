"""Answer one `tools/call`, for our own server and for FastMCP's."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Iterable
from functools import lru_cache
from math import inf
from typing import Any, Protocol, get_args

import mcp_types as types
from mcp import MCPError
from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.requests import Request

from ...runtime.content import encodable
from ...runtime.errors import ToolExecutionError
from ...runtime.execution.masking import mask_for_http
from ...runtime.progress import ProgressUpdate
from ...runtime.providers import mcp as wire
from ...runtime.providers.lowering import compilable, true_of_results
from ...runtime.results import ToolResult, from_error
from ...runtime.results.result import is_cut, reply_of, structured_content
from ...runtime.tool_info import with_defaults
from ...runtime.toolset import Toolset, registry_of

_MAX_SHOWN = 200
# Trying each member of the union costs more than the rest of a result does.
_BLOCKS: dict[str, type[types.ContentBlock]] = {
    each.model_fields["type"].default: each for each in get_args(types.ContentBlock)
}
# A form with no fields: accepting it is the answer.
_YES_OR_NO = {"type": "object", "properties": {}}
# Headers that differ between one user's requests, and so say nothing of who is calling.
_PER_REQUEST_HEADER = re.compile(
    r"content-length|mcp-(method|name|param-.*|protocol-version|session-id)|trace(parent|state)"
    r"|x-b3-.*|cf-ray|.*-(trace|trace-id|trace-context|request-id|request-start|correlation-id)"
)


class RequestContext(Protocol):
    """What the request contexts of the MCP SDK and of FastMCP have in common."""

    session: ServerSession
    protocol_version: str
    request: Request | None

    @property
    def request_id(self) -> types.RequestId | None: ...


async def answer(
    toolset: Toolset, context: RequestContext, params: types.CallToolRequestParams, **options: Any
) -> ToolResult | types.InputRequiredResult:
    """Return a call's result, or the questions that the client must answer first.

    Its user is asked to confirm within the call's turn, so that no later call overtakes it.
    """
    name, arguments, request_id = params.name, params.arguments or {}, context.request_id
    asked: types.InputRequests = {}

    async def confirm(call: object) -> bool | str | None:
        capabilities = context.session.client_capabilities
        modes = capabilities.elicitation if capabilities else None
        # An empty capability means forms.
        if modes is None or (modes.form is None and modes.url is not None):
            return "it needs confirmation, and this client cannot be asked for it"
        shown = with_defaults(registry_of(toolset).owner(name), name, arguments)
        text = json.dumps(shown, ensure_ascii=False, indent=2, sort_keys=True)
        question = f"Run {name} with these arguments?\n{text}"
        reply: object
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            # The key ties an answer to its call, so any worker can take it with no state kept.
            key = f"confirm-{hashlib.sha256(question.encode()).hexdigest()}"
            form = types.ElicitRequestFormParams(message=question, requested_schema=_YES_OR_NO)
            asked[key] = types.ElicitRequest(params=form)
            if (reply := (params.input_responses or {}).get(key)) is None:
                return None
        else:
            try:
                reply = await context.session.elicit_form(question, _YES_OR_NO, request_id)
            except (MCPError, ValueError) as problem:
                return f"it needs confirmation, and asking the client failed: {problem}"
        accepted = isinstance(reply, types.ElicitResult) and reply.action == "accept"
        return accepted or "the user did not confirm it"

    result = await toolset.aanswer(
        name, arguments, call_id=str(request_id), confirm=confirm, from_app=True, **options
    )
    if result.pending and asked:
        return types.InputRequiredResult(input_requests=asked)
    if context.request is not None:
        mask_for_http(result, registry_of(toolset))
    if not isinstance(own := result.value, types.InputRequiredResult):
        return result
    # The tool will run again, and the client will send only the answers to this round's questions.
    questions = {**(own.input_requests or {}), **asked}
    return own.model_copy(update={"input_requests": questions or None})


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
    for error in _checker(json.dumps(schema))(data):
        value = json.dumps(error.validator_value)[:_MAX_SHOWN]
        return f"{error.json_path}: {error.validator} {value}"
    return None


@lru_cache(maxsize=4096)
def _checker(schema: str) -> Callable[[Any], Iterable[Any]]:
    # Slow to import, and not needed for listing.
    from jsonschema import Draft202012Validator
    from referencing import Registry

    listed = compilable(true_of_results(json.loads(schema)))
    # An empty registry keeps it from fetching a reference.
    return Draft202012Validator(listed, registry=Registry()).iter_errors


def reporter(
    report: Callable[[float, float | None, str | None], Awaitable[None]],
    log: Callable[[str, Any, str], Awaitable[None]],
) -> Callable[[ProgressUpdate], Awaitable[None]]:
    """Make the `on_progress` of one call. `log` takes a message, its level and the tool's name."""
    reached = -inf

    async def on_progress(update: ProgressUpdate) -> None:
        nonlocal reached
        message = None if update.message is None else encodable(str(update.message))
        if update.progress is None:
            await log(message or "", update.level, update.name)
        # MCP requires progress to increase, and a tool that is retried starts again.
        elif reached < update.progress < inf:
            reached = update.progress
            await report(update.progress, update.total, message)

    return on_progress


def sender_of(request: Request | None) -> bytes | None:
    """Hash every part of a request by which the app may know its user."""
    if request is None:
        return None
    # The app may pass the user on unseen, as in a context variable.
    headers = [
        each for each in request.headers.items() if not _PER_REQUEST_HEADER.fullmatch(each[0])
    ]
    return hashlib.sha256(repr((str(request.url), sorted(headers))).encode()).digest()


def client_of(request: Request | None) -> str | bytes | None:
    """Identify the client, whose calls take turns. Those that cannot be told apart count as one."""
    session = None if request is None else request.headers.get("mcp-session-id")
    return session or credentials_of(request)


def credentials_of(request: Request | None) -> bytes | None:
    """Hash a request's credentials. A verifier need not name the user, so only they are sure."""
    header = None if request is None else request.headers.get("authorization")
    return None if header is None else hashlib.sha256(header.encode()).digest()
