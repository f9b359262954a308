"""Ask for confirmation through LangGraph's `interrupt`, so that each call runs once.

LangGraph runs an interrupted node again from its start, and hands out the answers in the order in
which they are asked for. A ToolNode runs all of a message's calls in one node, in parallel. So that
none runs twice or takes another's answer, the first call to arrive asks for all of them, in the
message's order, and none runs until every answer is in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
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

    # Gives the frozen tool of that name, if the node has one.
    FindFrozen = Callable[[str], ToolInfo | None]

_DECISIONS = ("approve", "edit", "reject")
_NOT_UNDERSTOOD = "the answer to the request for approval was not understood"
_NOT_ASKED = "it is not one of the calls that the user was asked about"
_MIXED_UP = (
    "a tool that is not frozen interrupted this ToolNode beside a call that needs approval, and "
    "LangGraph could give one the other's answer. Use create_agent, or a Send for each call"
)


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


def shared_node(
    runtime: ToolRuntime[Any, Any], call: ToolCall, frozen: FindFrozen
) -> SharedNode | None:
    """Return the node that runs `call` beside others, if any of them needs approval."""
    execution = runtime.execution_info
    path = runtime.config.get("metadata", {}).get("langgraph_path", ())
    # `create_agent` sends each call to a task of its own, which is paused and resumed alone.
    if execution is None or "__pregel_push" in path[:1]:
        return None
    calls = _calls_beside(call, runtime.state)
    if len(calls) < 2:
        return None
    with _lock:
        if not (slot := _slot(execution, id(execution))):
            slot.append(SharedNode(calls, frozen))
    [node] = slot
    return node if node.questions else None


class SharedNode:
    """The questions and answers of one execution of a node that runs several calls."""

    def __init__(self, calls: list[ToolCall], frozen: FindFrozen) -> None:
        tools = [(call, frozen(call["name"])) for call in calls]
        self.questions = [(c, info) for c, info in tools if info and info.requires_confirmation]
        self._all_frozen = all(info for _, info in tools)
        self._lock = Lock()
        self._answers: list[tuple[ToolCall, Decision]] | None = None
        self._waiting_for: tuple[Interrupt, ...] = ()

    def decide(self, call: ToolCall, runtime: ToolRuntime[Any, Any]) -> Decision:
        """Interrupt until every question has its answer, and return that of `call`. It blocks."""
        with self._lock:
            if self._answers is None and not self._waiting_for:
                try:
                    self._answers = self._ask(runtime)
                except GraphInterrupt as paused:
                    self._waiting_for = paused.args[0]
            if self._answers is None:
                raise GraphInterrupt(self._waiting_for)
            # `wrap_tool_call` may have rewritten the arguments, so they count only if ids repeat.
            is_unique = sum(asked["id"] == call["id"] for asked, _ in self.questions) == 1
            for index, (asked, _) in enumerate(self._answers):
                is_named = (asked["id"], asked["name"]) == (call["id"], call["name"])
                if is_named and (is_unique or asked["args"] == call["args"]):
                    return self._answers.pop(index)[1]
        return _NOT_ASKED

    def _ask(self, runtime: ToolRuntime[Any, Any]) -> list[tuple[ToolCall, Decision]]:
        questions = self.questions
        # A call can become invalid during a pause. If it were then left out, the next would take
        # its answer, so an invalid call is left out only if it is the only one.
        if len(questions) == 1 and not questions[0][1].is_valid(questions[0][0]["args"]):
            return []
        if not self._all_frozen:
            ids = [call["id"] for call, _ in questions]
            for shown in _last_shown(runtime):
                match shown:
                    case {"action_requests": _, "tool_call_id": asked} if asked in ids:
                        continue
                raise RuntimeError(_MIXED_UP)
        return [(call, ask(info, call)) for call, info in questions]


_lock = Lock()


# Nothing says when a node ends, so the oldest is forgotten. Its calls would then ask again.
@lru_cache(maxsize=4096)
def _slot(execution: ExecutionInfo, identity: int) -> list[SharedNode]:
    """Hold the node of this very `execution`: a resumed node's may compare equal to it."""
    return []


def _last_shown(runtime: ToolRuntime[Any, Any]) -> list[object]:
    """Read from the checkpoint the values of the interrupts that paused this task."""
    settings, execution = runtime.config["configurable"], runtime.execution_info
    if not (execution and (saver := settings.get("__pregel_checkpointer"))):
        return []
    place = {
        "thread_id": execution.thread_id,
        "checkpoint_ns": execution.checkpoint_ns.rpartition("|")[0],
        "checkpoint_id": execution.checkpoint_id,
    }
    saved = saver.get_tuple({"configurable": {**settings, **place}})
    return [
        each.value
        for task, channel, interrupts in (saved and saved.pending_writes) or ()
        if (task, channel) == (execution.task_id, "__interrupt__")
        for each in interrupts
    ]


def _calls_beside(call: ToolCall, state: object) -> list[ToolCall]:
    """Find the calls of the message that holds `call`, under whichever key the state has it."""
    values: Iterable[object] = [state]
    if isinstance(state, Mapping):
        values = state.values()
    elif is_dataclass(state):
        values = [getattr(state, field.name, None) for field in fields(state)]
    elif hasattr(state, "__dict__"):
        values = vars(state).values()
    for messages in values:
        if isinstance(messages, list | tuple):
            last = next((each for each in reversed(messages) if isinstance(each, AIMessage)), None)
            if last and any(each["id"] == call["id"] for each in last.tool_calls):
                return last.tool_calls
    return []
