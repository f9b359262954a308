"""The state of one run, and the records of what happened in it."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, Field


def _new_id() -> str:
    return str(uuid.uuid4())


class Message(BaseModel):
    """A turn of the conversation."""

    role: str
    content: str


class ToolCall(BaseModel):
    """A call that the model asked for."""

    tool_call_id: str
    name: str
    arguments: dict[str, Any]


class ToolResult(BaseModel):
    """The answer to a ToolCall."""

    tool_call_id: str
    name: str
    status: Literal["success", "error"]
    content: list[Any]


class Event(BaseModel):
    """What one author added to a run."""

    id: str = Field(default_factory=_new_id)
    execution_id: str
    timestamp: float = Field(default_factory=time.time)
    author: str
    content: list[Message | ToolCall | ToolResult] = []


@dataclass
class ExecutionContext:
    """What the tools of one run share. The model never sees it.

    Attributes:
        confirm: Decides on calls that need confirmation, as the `confirm` of `Toolset.call` does.
    """

    execution_id: str = field(default_factory=_new_id)
    events: list[Any] = field(default_factory=list)
    current_step: int = 0
    state: dict[str, Any] = field(default_factory=dict)
    final_result: Any = None
    session: Any = None
    session_manager: Any = None
    memory_manager: Any = None
    code_env: Any = None
    transfer_to: str | None = None
    transfer_tools: dict[str, Any] = field(default_factory=dict)
    confirm: Callable[[Any], Any] | None = field(default=None, kw_only=True)

    def add_event(self, event: Any) -> None:
        self.events.append(event)

    def increment_step(self) -> None:
        self.current_step += 1
