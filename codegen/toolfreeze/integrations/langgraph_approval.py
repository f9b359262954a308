"""Ask for confirmation through LangGraph's `interrupt`, so that each call runs once.

LangGraph runs an interrupted node again from its start, and hands out the answers in the order in
which they are asked for. A ToolNode runs all of a message's calls in one node, in parallel. So that
none runs twice or takes another's answer, the first call to arrive asks for all of them, in the
message's order, and none runs until every answer is in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from threading import Lock
from typing import TYPE_CHECKING, Any

from langchain_core.messages import AIMessage, ToolCall
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt

if TYPE_CHECKING:
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import ExecutionInfo

    from ..runtime.hooks import Decision
    from ..runtime.tool_info import ToolInfo

    # Gives a call's tool if the call is to be confirmed.
    NeedsApproval = Callable[[ToolCall], ToolInfo | None]

_DECISIONS = ("approve", "edit", "reject")
_NOT_UNDERSTOOD = "the answer to the request for approval was not understood"


def ask(info: ToolInfo, call: ToolCall) -> Decision:
    """Interrupt with the request that LangChain's HumanInTheLoopMiddleware makes for one call."""
    action = {"name": call["name"], "args": call["args"], "description": info.description}
    review = {"action_name": call["name"], "allowed_decisions": list(_DECISIONS)}
    request = {"action_requests": [action], "review_configs": [review], "tool_call_id": call["id"]}
    return _decision(interrupt(request), info)


def _decision(answer: object, info: ToolInfo) -> Decision:
    match answer:
        case bool() | str():
            return answer
        case {"decisions": [{"type": _} as only]} if only["type"] in _DECISIONS:
            return _decision(only, info)
        case {"type": "approve"}:
            return True
        case {"type": "edit", "edited_action": {"args": dict(arguments)} as action}:
            return arguments if action.get("name", info.name) == info.name else _NOT_UNDERSTOOD
        case {"type": "reject", **details}:
            return str(details.get("message") or "")
        # Only parameters: `{"approved": False}` must not be taken for new arguments.
        case Mapping() if answer and answer.keys() <= info.parameters.get("properties", {}).keys():
            return answer
    return _NOT_UNDERSTOOD


def ask_for_node(
    runtime: ToolRuntime[Any, Any], call: ToolCall, needs_approval: NeedsApproval
) -> Decision:
    """Interrupt until each of the node's calls has its answer, and return that of `call`.

    Returns None if the call was not among them, or if it has the node to itself.
    """
    execution = runtime.execution_info
    path = runtime.config.get("metadata", {}).get("langgraph_path", ())
    # `create_agent` sends each call to a task of its own, which is paused and resumed alone.
    if execution is None or "__pregel_push" in path[:1]:
        return None
    calls = _calls_beside(call, runtime.state)
    if len(calls) < 2:
        return None
    with _lock:
        approvals = _approvals(execution, id(execution))
    return approvals.take(call, calls, needs_approval)


class _Approvals:
    """The answers for one execution of a node."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._answers: list[tuple[ToolCall, Decision]] | None = None
        self._waiting_for: tuple[Interrupt, ...] = ()

    def take(self, call: ToolCall, calls: list[ToolCall], needs: NeedsApproval) -> Decision:
        with self._lock:
            if self._answers is None and not self._waiting_for:
                try:
                    self._answers = [(c, ask(info, c)) for c in calls if (info := needs(c))]
                except GraphInterrupt as paused:
                    self._waiting_for = paused.args[0]
            if self._answers is None:
                raise GraphInterrupt(self._waiting_for)
            for index, (asked, _) in enumerate(self._answers):
                if all(asked[key] == call[key] for key in ("id", "name", "args")):
                    return self._answers.pop(index)[1]
        return None


_lock = Lock()


# Nothing says when a node ends, so the oldest is forgotten. Its calls would then ask again.
@lru_cache(maxsize=4096)
def _approvals(execution: ExecutionInfo, identity: int) -> _Approvals:
    """Return the answers for this very `execution`: a resumed node's may compare equal to it."""
    return _Approvals()


def _calls_beside(call: ToolCall, state: object) -> list[ToolCall]:
    """Find the calls of the message that holds `call`, under whichever key the state has it."""
    fields: Iterable[object] = [state]
    with suppress(TypeError):
        fields = (state if isinstance(state, Mapping) else vars(state)).values()
    for messages in fields:
        if isinstance(messages, list | tuple):
            last = next((each for each in reversed(messages) if isinstance(each, AIMessage)), None)
            if last and any(each["id"] == call["id"] for each in last.tool_calls):
                return last.tool_calls
    return []
