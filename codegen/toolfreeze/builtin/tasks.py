"""A list on which a model plans one request, and the tools that change it."""

import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from ..runtime.errors import ToolExecutionError
from ..runtime.marker import tool
from ..runtime.toolset import Toolset
from . import generated

Status: TypeAlias = Literal["pending", "in_progress", "completed", "skipped"]

_MARKS = {"pending": "[ ]", "in_progress": "[~]", "completed": "[x]", "skipped": "[/]"}


class TaskError(ToolExecutionError):
    """A change to a task list was refused, and the list is as it was."""


@dataclass(slots=True)
class Task:
    """One step. `result` is its outcome, or the reason why it was skipped."""

    id: int
    description: str
    status: Status = "pending"
    result: str = ""


class TaskList:
    """The plan for one request: make a new one for each. `tools` is the Toolset that edits it."""

    def __init__(self) -> None:
        self._tasks: list[Task] = []
        # Calls in one response may run side by side.
        self._lock = threading.RLock()

    def __iter__(self) -> Iterator[Task]:
        return iter(tuple(self._tasks))

    @property
    def tools(self) -> Toolset:
        """`add_tasks`, `complete_task` and `skip_task`, bound to this list."""
        return generated.tools.select("add_tasks", "complete_task", "skip_task").bind(self)

    def add(self, description: str) -> Task:
        """Appends a pending task. Ids count from 1."""
        with self._lock:
            task = Task(len(self._tasks) + 1, description.strip())
            self._tasks.append(task)
        return task

    def get(self, task_id: int) -> Task | None:
        """The task with that id, if there is one."""
        return self._tasks[task_id - 1] if 1 <= task_id <= len(self._tasks) else None

    def update(self, task_id: int, status: Status, result: str = "") -> Task:
        """Sets a task's status, whatever it was. An empty result keeps the earlier one."""
        if status not in _MARKS:
            raise ValueError(f"there is no status {status!r}: choose from {', '.join(_MARKS)}")
        if (task := self.get(task_id)) is None:
            raise TaskError(f"no task with id #{task_id}.")
        with self._lock:
            task.status, task.result = status, result or task.result
        return task

    def pending(self) -> list[Task]:
        """The tasks that are neither completed nor skipped."""
        return [task for task in self if task.status in ("pending", "in_progress")]

    def all_resolved(self) -> bool:
        """Whether nothing is pending."""
        return not self.pending()

    def to_dict(self) -> list[dict[str, Any]]:
        """The tasks as plain data."""
        return [asdict(task) for task in self]

    def to_prompt(self) -> str:
        """The list as text for a system prompt, or the empty text if there is no task."""
        lines = [
            f"{_MARKS[task.status]} #{task.id} ({task.status}) — {task.description}"
            + (f" → {task.result}" if task.result else "")
            for task in self
        ]
        return "\n".join(["## Task list", *lines]) if lines else ""

    @tool(destructive=False, open_world=False)
    def add_tasks(self, descriptions: list[str]) -> str:
        """Add steps to your plan for this request. Complete or skip each before you answer.

        Args:
            descriptions: One short description for each step, in order.
        """
        if not descriptions:
            raise TaskError("descriptions list is empty; pass at least one task.")
        if not all(description.strip() for description in descriptions):
            raise TaskError("a description is blank, so no task was added.")
        with self._lock:
            added = [self.add(description) for description in descriptions]
        return "\n".join(["Added tasks:", *(f"#{task.id}: {task.description}" for task in added)])

    @tool(destructive=False, idempotent=True, open_world=False)
    def complete_task(self, task_id: int, result: str) -> str:
        """Mark a step of your plan as done.

        Args:
            task_id: The number that add_tasks gave it.
            result: What came of it, in brief.
        """
        return self._resolve(task_id, "completed", result)

    @tool(destructive=False, idempotent=True, open_world=False)
    def skip_task(self, task_id: int, reason: str) -> str:
        """Drop a step of your plan that is not needed or cannot be done.

        Args:
            task_id: The number that add_tasks gave it.
            reason: Why it is dropped.
        """
        return self._resolve(task_id, "skipped", reason)

    def _resolve(self, task_id: int, status: Status, result: str) -> str:
        self.update(task_id, status, result)
        return f"Task #{task_id} marked {status} — {result}"
