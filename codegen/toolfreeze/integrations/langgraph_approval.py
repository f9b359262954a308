"""Ask for confirmation through LangGraph's `interrupt`, so that each call runs once.

LangGraph runs an interrupted node again from its start, and hands out the answers in the order in
which they are asked for. So where a ToolNode runs several calls, the first to arrive asks for all
of them, in their order, and none runs until every answer is in. The calls of any other node are
not known beforehand, so it may pause only while no other call has begun.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import lru_cache
from itertools import takewhile
from threading import Lock
from typing import TYPE_CHECKING, Any, cast

from langchain_core.messages import AIMessage, ToolCall
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt
from pydantic_core import to_jsonable_python

from .adapter import would_ask

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool
    from langgraph.prebuilt import ToolRuntime
    from langgraph.runtime import ExecutionInfo

    from ..runtime.hooks import Decision
    from ..runtime.tool_info import ToolInfo

    # Gives the ToolInfo of a frozen tool, and None for any other.
    InfoOf = Callable[[BaseTool], ToolInfo | None]
    Question = tuple[ToolCall, ToolInfo]

_DECISIONS = ("approve", "edit", "reject")
_NOT_UNDERSTOOD = "the answer to the request for approval was not understood"
_REMEDY = "Use create_agent, or a Send for each call"
_lock = Lock()


class UnsafeNodeError(RuntimeError):
    """A node cannot pause without repeating a call, or giving it another's answer."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"{reason}. {_REMEDY}")


class GraphNode:
    """What the frozen calls of one execution of a node share.

    Attributes:
        questions: The calls that need approval, if it is a ToolNode that runs several calls.
        answers: The answers that no call has taken yet, or None until all are in.
        begun: How many calls have begun that must not repeat.
    """

    def __init__(self, calls: list[ToolCall], tools: Mapping[str, ToolInfo | None]) -> None:
        known = [(call, tools[call["name"]]) for call in calls if call["name"] in tools]
        self.questions = [(c, info) for c, info in known if info and _may_ask(c, info)]
        self.foreign = [call["name"] for call, info in known if info is None]
        self.answers: list[tuple[ToolCall, Decision]] | None = None
        self.paused_by: tuple[Interrupt, ...] = ()
        self.begun = 0
        self.lock = Lock()

    def ask_all(self, runtime: ToolRuntime[Any, Any]) -> list[tuple[ToolCall, Decision]]:
        """Interrupt until every question has its answer. It blocks."""
        questions = self.questions
        # A call can become invalid during a pause. If it were then left out, the next would take
        # its answer, so an invalid call is left out only if it is the only one.
        if len(questions) < 2 and not any(info.is_valid(c["args"]) for c, info in questions):
            return []
        if self.paused_by:
            raise GraphInterrupt(self.paused_by)
        if self.foreign:
            raise UnsafeNodeError(
                f"{self.foreign[0]} is not frozen, and would run again once "
                f"{questions[0][1].name} was approved"
            )
        try:
            decisions = _ask(runtime, *questions)
        except GraphInterrupt as pause:
            self.paused_by = pause.args[0]
            raise
        return [(call, each) for (call, _), each in zip(questions, decisions, strict=True)]


class Approval:
    """One call in its node. Outside a graph it has a node of its own, and nobody to ask."""

    def __init__(
        self, call: ToolCall, info: ToolInfo, runtime: ToolRuntime[Any, Any], info_of: InfoOf
    ) -> None:
        self._call, self._info, self._runtime, self._info_of = call, info, runtime, info_of
        self._decision: Decision = None
        execution = runtime.execution_info
        with _lock:
            if not (slot := _slot(execution, id(execution)) if execution else []):
                is_tool_node = execution and runtime.tools
                calls = _calls_beside(call, _input_of(runtime)) if is_tool_node else []
                slot.append(GraphNode(calls, self._infos(calls) if len(calls) > 1 else {}))
        self.node: GraphNode = slot[0]

    @property
    def was_asked(self) -> bool:
        return self._decision is not None

    def take_answer(self) -> None:
        """Take the call's answer, if its node has one. It blocks if the node has questions."""
        node, call = self.node, self._call
        # `wrap_tool_call` may have rewritten the arguments, so they count only if ids repeat.
        is_unique = sum(asked["id"] == call["id"] for asked, _ in node.questions) == 1
        with node.lock:
            if node.answers is None:
                node.answers = node.ask_all(self._runtime)
            for index, (asked, _) in enumerate(node.answers):
                is_named = (asked["id"], asked["name"]) == (call["id"], call["name"])
                if is_named and (is_unique or asked["args"] == call["args"]):
                    self._decision = node.answers.pop(index)[1]
                    return

    def decide(self) -> Decision:
        """Decide on the call. It blocks."""
        if self._decision is None and self.node.questions:
            return "it is not one of the calls that the user was asked about"
        if self._decision is None and self._runtime.execution_info:
            [self._decision] = _ask(self._runtime, (self._call, self._info))
        return self._decision

    @contextmanager
    def running(self) -> Iterator[None]:
        """Let the call run unless the node is pausing, and pause it unless another has begun."""
        node, name = self.node, self._info.name
        weight = 0 if self._info.options.get("read_only") else 1
        with node.lock:
            if node.paused_by:
                raise GraphInterrupt(node.paused_by)
            node.begun += weight
        try:
            yield
        except GraphInterrupt as pause:
            with node.lock:
                if node.begun > weight:
                    reason = f"{name} cannot pause its node, whose other calls would run again"
                    raise UnsafeNodeError(reason) from None
                node.paused_by = pause.args[0]
            raise
        except Exception:
            # Middleware may try the call again, and its answer still holds.
            if self.was_asked and node.answers is not None:
                node.answers.append((self._call, self._decision))
            raise

    def pending_before(self) -> list[str]:
        """Name the tools of the message's earlier calls, whose own tasks pause meanwhile."""
        call, runtime = self._call, self._runtime
        calls = _calls_beside(call, runtime.state) if runtime.tools else []
        earlier = list(takewhile(lambda each: each["id"] != call["id"], calls))
        # Otherwise it runs only after a user's answer.
        if not earlier or self.node.questions or _may_ask(call, self._info):
            return []
        tools = self._infos(earlier)
        asking = {name: info for name, info in tools.items() if info and info.requires_confirmation}
        known = ((asking.get(each["name"]), each["args"]) for each in earlier if asking)
        return [info.name for info, sent in known if info and would_ask(info, sent)]

    def _infos(self, calls: list[ToolCall]) -> dict[str, ToolInfo | None]:
        names = {each["name"] for each in calls}
        return {e.name: self._info_of(e) for e in self._runtime.tools if e.name in names}


def _may_ask(call: ToolCall, info: ToolInfo) -> bool:
    """Whether a ToolNode asks about a call. An invalid one counts: see `ask_all`."""
    if info.is_conditional and info.is_valid(call["args"]):
        return would_ask(info, call["args"])
    return info.requires_confirmation


# Nothing says when a node ends, so the oldest is forgotten. Its calls would then ask again.
@lru_cache(maxsize=4096)
def _slot(execution: ExecutionInfo, identity: int) -> list[GraphNode]:
    """Hold the node of this very `execution`: a resumed node's may compare equal to it."""
    return []


def _ask(runtime: ToolRuntime[Any, Any], *questions: Question) -> list[Decision]:
    """Interrupt for each question in turn. The last must be what the user last saw. It blocks."""
    requests = [_request(*each) for each in questions]
    answers = [interrupt(each) for each in requests]
    if (shown := _last_shown(runtime)) is not None:
        # The lone call of a ToolNode may itself ask for more, once it is approved.
        is_alone = bool(runtime.tools) and len(questions) == 1
        info = questions[-1][1]
        seen = [_call_in(each, info) for each in shown]
        asked_more = is_alone and seen and not any(seen)
        if not (asked_more or _call_in(requests[-1], info) in seen):
            raise UnsafeNodeError(f"this call to {info.name} is not the one that was last shown")
    return [_decision(each, info) for each, (_, info) in zip(answers, questions, strict=True)]


def _request(call: ToolCall, info: ToolInfo) -> dict[str, object]:
    """Build the request that LangChain's HumanInTheLoopMiddleware makes for one call."""
    arguments = info.with_defaults(call["args"])
    action = {"name": call["name"], "args": arguments, "description": info.description}
    review = {"action_name": call["name"], "allowed_decisions": list(_DECISIONS)}
    return {"action_requests": [action], "review_configs": [review], "tool_call_id": call["id"]}


def _call_in(request: object, info: ToolInfo) -> object:
    """Return the call that a request shows, in a form that outlasts a checkpoint, or else None."""
    match request:
        case {"action_requests": [{"name": name, "args": dict(given)}], "tool_call_id": call_id}:
            return to_jsonable_python([call_id, name, info.with_defaults(given)], fallback=repr)
    return None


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


def _last_shown(runtime: ToolRuntime[Any, Any]) -> list[object] | None:
    """Read from the checkpoint the interrupts that paused this task. None if it has no saver."""
    settings, execution = runtime.config["configurable"], runtime.execution_info
    if not (execution and (saver := settings.get("__pregel_checkpointer"))):
        return None
    # The outermost graph with this checkpoint is the one that saved it. A `@task` only shares it.
    checkpoints = settings.get("checkpoint_map", {})
    sharing = (graph for graph, each in checkpoints.items() if each == execution.checkpoint_id)
    place = {
        "thread_id": execution.thread_id,
        "checkpoint_ns": min(sharing, key=len, default=""),
        "checkpoint_id": execution.checkpoint_id,
    }
    saved = saver.get_tuple({"configurable": {**settings, **place}})
    writes = {
        channel: value
        for task, channel, value in (saved and saved.pending_writes) or ()
        if task == execution.task_id
    }
    # The answers of a node that was refused may have been spent already.
    if _REMEDY in str(writes.get("__error__")):
        return []
    return [each.value for each in writes.get("__interrupt__", ())]


def _input_of(runtime: ToolRuntime[Any, Any]) -> object:
    """Return what the node was given. For a Send, the runtime may hold the graph's whole state."""
    match runtime.config.get("metadata", {}).get("langgraph_path"):
        case ["__pregel_push", int(index), *_]:
            return runtime.config["configurable"]["__pregel_read"]("__pregel_tasks")[index].arg
        case ["__pregel_push", *_]:
            return None
    return runtime.state


def _calls_beside(call: ToolCall, state: object) -> list[ToolCall]:
    """Find the calls that came with `call`: as a list, or in a message under any key."""
    match state:
        case [*_, {"type": "tool_call"}]:
            return cast(list[ToolCall], state)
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
