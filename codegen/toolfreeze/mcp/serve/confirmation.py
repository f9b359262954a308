"""Ask the client's user to confirm a call, in the way that its protocol era allows."""

import hashlib
import json
from typing import Any, Protocol

import mcp_types as types
from mcp import MCPError
from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...runtime.tool_info import with_defaults

# A form with no fields: accepting it is the answer.
_YES_OR_NO = {"type": "object", "properties": {}}


class RequestContext(Protocol):
    """What the request contexts of the MCP SDK and of FastMCP have in common."""

    session: ServerSession
    protocol_version: str

    @property
    def request_id(self) -> types.RequestId | None: ...


class Confirmation:
    """The `confirm` of one request. It asks within the call's turn, so no later call overtakes.

    Attributes:
        params: The call as the user is shown it, with the defaults that its schema gives.
        request: What the client must answer first, if the call was left pending for that.
        is_given: Whether the user has confirmed.
    """

    def __init__(
        self, context: RequestContext, params: types.CallToolRequestParams, schema: dict[str, Any]
    ) -> None:
        self._context = context
        arguments = with_defaults(params.arguments or {}, schema)
        self.params = params.model_copy(update={"arguments": arguments})
        self.request: types.InputRequiredResult | None = None
        self.is_given = False

    async def __call__(self, call: object) -> bool | str | None:
        decision = await _ask(self._context, self.params)
        if isinstance(decision, types.InputRequiredResult):
            self.request = decision
            return None
        self.is_given = decision is True
        return decision


async def _ask(
    context: RequestContext, params: types.CallToolRequestParams
) -> bool | str | types.InputRequiredResult:
    """Ask the user to confirm: returns True, a reason to deny, or a request for the client."""
    capabilities = context.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    # An empty capability means forms.
    if modes is None or (modes.form is None and modes.url is not None):
        return "it needs confirmation, and this client cannot be asked for it"
    answer: object
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        [key] = requests = confirmation_request(params)
        answer = (params.input_responses or {}).get(key)
        if answer is None:
            return types.InputRequiredResult(input_requests=requests)
    else:
        question = _question(params)
        try:
            answer = await context.session.elicit_form(question, _YES_OR_NO, context.request_id)
        except (MCPError, ValueError) as problem:
            return f"it needs confirmation, and asking the client failed: {problem}"
    accepted = isinstance(answer, types.ElicitResult) and answer.action == "accept"
    return accepted or "the user did not confirm it"


def confirmation_request(params: types.CallToolRequestParams) -> types.InputRequests:
    """Build the one entry of `input_requests` that asks the user to confirm a call."""
    question = _question(params)
    # The key ties an answer to its call, so any worker can take it with no state kept.
    key = f"confirm-{hashlib.sha256(question.encode()).hexdigest()}"
    form = types.ElicitRequestFormParams(message=question, requested_schema=_YES_OR_NO)
    return {key: types.ElicitRequest(params=form)}


def _question(params: types.CallToolRequestParams) -> str:
    arguments = json.dumps(params.arguments or {}, ensure_ascii=False, indent=2, sort_keys=True)
    return f"Run {params.name} with these arguments?\n{arguments}"
