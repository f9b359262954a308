"""The state of one response's calls while they run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..failures import failure, is_ours, not_found
from ..results import ToolResult, from_error, from_value

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from ..bound_tool import BoundTool
    from ..errors import BaseToolError
    from ..hooks import After, Confirm
    from ..providers import Call
    from ..registry import Registry

# How many of one response's sync tools run at once, unless `max_workers` is given.
THREADS = 32
_MAX_SUGGESTIONS = 5
_IMMUTABLE = (str, int, float, bytes, type(None))


class Batch:
    """The settings and state that the calls of one response share."""

    def __init__(
        self,
        registry: Registry,
        confirm: Confirm | None = None,
        parallel: bool = True,
        max_workers: int | None = None,
        executor: Executor | None = None,
        max_result_length: int | None = None,
    ) -> None:
        for name, limit in ("max_workers", max_workers), ("max_result_length", max_result_length):
            if limit is not None and not (isinstance(limit, int) and limit >= 1):
                raise ValueError(f"{name} must be a whole number of at least 1, not {limit!r}")
        if executor is not None:
            from concurrent import futures

            if not isinstance(executor, futures.Executor):
                raise TypeError(
                    f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}"
                    " (a Dask client gives one from `get_executor()`)"
                )
        self.registry = registry
        self.confirm = confirm
        self.max_workers = max_workers if parallel else 1
        self.executor = executor
        self.max_result_length = max_result_length
        # Whether the caller wants only the value, which then needs no text form.
        self.direct = False
        # Whether every call needs confirmation, even if its tool no longer requires it.
        self.resuming = False
        self._misses = 0
        self._timed_out: list[tuple[Job, Future[Any]]] = []

    def load(self, name: str) -> BoundTool:
        """Load a tool. Suggestions are slow to find, so only the first few bad names get any."""
        if self._misses >= _MAX_SUGGESTIONS and name not in self.registry:
            raise not_found(name, ())
        try:
            return self.registry.load(name)
        except Exception:
            self._misses += 1
            raise

    def note_timeout(self, job: Job, future: Future[Any]) -> None:
        """Record that a sync tool's thread is still running after its timeout."""
        if job.tool.serial:
            self._timed_out.append((job, future))

    def blocked_by(self, job: Job) -> str | None:
        """Name a tool that timed out and is still using an object that `job` needs."""
        if not (self._timed_out and job.tool.serial):
            return None
        needed = {
            id(each) for each in job.tool.bindings.values() if not isinstance(each, _IMMUTABLE)
        }
        for other, future in self._timed_out:
            if not future.done() and needed & set(map(id, other.tool.bindings.values())):
                return other.name
        return None


class Job:
    """One call in progress. Once `result` is set, the tool must not run."""

    __slots__ = ("after", "batch", "call", "name", "result", "seconds", "tool", "validated")

    tool: BoundTool
    validated: Any

    def __init__(self, batch: Batch, call: Call) -> None:
        self.batch = batch
        self.call = call
        self.name = call.name
        self.after: tuple[After, ...] | None = None
        self.result: ToolResult | None = None
        self.seconds: float | None = None

    def fail(self, problem: BaseException, *, pending: bool = False) -> None:
        """End the call with one of our errors, or with an exception from the app's code."""
        error: Any = problem if is_ours(problem) else failure(self.name, problem)
        error = self.batch.registry.catchable(error)
        self.result = from_error(self.call, error, pending=pending)
        masks = hasattr(self, "tool") and self.tool.options.get("mask_errors")
        if masks and "reason" in vars(error):
            self.result.text = f"ERROR: {self.name} failed"

    def succeed(self, value: object) -> None:
        """End the call with the tool's value. It fails if a model needs text and there is none."""
        if self.batch.direct and not self.after:
            self.result = ToolResult(self.call, value, "")
            return
        result = from_value(self.call, value)
        if result.error is None:
            self.result = result
        elif self.batch.direct:
            self.result = ToolResult(self.call, value, f"<{type(value).__name__}>")
        else:
            error: Any = self.batch.registry.catchable(result.error)
            self.result = from_error(self.call, error, value=value)

    def timeout_error(self) -> BaseToolError:
        """Build the error for an attempt that passed its timeout."""
        seconds = self.tool.options["timeout"]
        problem = TimeoutError(f"{self.name} timed out: it did not finish within {seconds:g} s")
        return failure(self.name, problem)
