"""The state of one response's calls while they run."""

from __future__ import annotations

from _thread import get_ident
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Hashable
    from concurrent.futures import Executor

    from ..bound_tool import BoundTool
    from ..hooks import Claim, Confirm, OnProgress, OnResult, Supply
    from ..registry import Registry

# How many of one response's sync tools run at once, unless `max_workers` is given.
THREADS = 32
_MAX_SUGGESTIONS = 5


class Batch:
    """The settings and state that the calls of one response share."""

    # The exceptions that are raised to the caller, and do not become a result.
    passthrough: tuple[type[BaseException], ...] = ()
    # The serial calls of batches with an equal group take turns.
    group: Hashable | None = None
    # Maps a bound value to what counts as bound in its place.
    shared_part: Callable[[object], object] | None = None
    # Only batches with an equal scope share cached results.
    cache_scope: Hashable | None = None
    # Opens the values that replace bound ones while the tool runs.
    supply: Supply | None = None
    # Whether a cancelled call waits for its sync tool, whose objects the caller is about to close.
    outlasts_thread = False
    # Whether the caller wants only the value, which then needs no text form.
    direct = False
    # Whether the calls are the app's own, which may name a tool that no model is offered.
    from_app = False
    # Whether a tool's own exception is raised to the caller, once the after hooks have seen it.
    raises = False
    # Whether someone has answered for the call, so `confirm` decides even if the tool does not ask.
    was_asked = False
    # Asks the app's store whether a resumed call is ours to decide.
    claim: Claim | None = None
    _misses = 0

    def __init__(
        self,
        registry: Registry,
        confirm: Confirm | None = None,
        parallel: bool = True,
        max_workers: int | None = None,
        executor: Executor | None = None,
        max_result_length: int | None = None,
        on_progress: OnProgress | None = None,
        on_result: OnResult | None = None,
        thread_safe: bool = False,
    ) -> None:
        if max_workers is not None:
            _check_limit("max_workers", max_workers)
        if max_result_length is not None:
            _check_limit("max_result_length", max_result_length)
        if executor is not None:
            from concurrent import futures

            if not isinstance(executor, futures.Executor):
                raise TypeError(
                    f"executor must be a concurrent.futures.Executor, not {type(executor).__name__}"
                    " (a Dask client gives one from `get_executor()`)"
                )
        if on_progress is not None and not callable(on_progress):
            raise TypeError(f"on_progress must be a function, not {type(on_progress).__name__}")
        if on_result is not None and not callable(on_result):
            raise TypeError(f"on_result must be a function, not {type(on_result).__name__}")
        self.registry = registry
        self.confirm = confirm
        self.max_workers = max_workers if parallel else 1
        self.executor = executor
        self.max_result_length = max_result_length
        self.on_progress = on_progress
        self.on_result = on_result
        # Whether every tool counts as `thread_safe`, for an interface that promises to overlap all.
        self.thread_safe = thread_safe
        # The thread that is blocked until the batch ends. An async caller has none.
        self.blocked_thread: int | None = get_ident()
        # The objects that pending calls take, by id, each with the name of such a call.
        self.reserved: dict[int, tuple[str, object]] = {}

    def load(self, name: str) -> BoundTool:
        """Load a tool. Suggestions are slow to find, so only the first few bad names get any."""
        registry = self.registry
        suggest = self._misses < _MAX_SUGGESTIONS
        try:
            if not suggest and name not in registry:
                raise registry.not_found(name, suggest=False)
            tool = registry.load(name)
        except Exception:
            self._misses += 1
            if self.from_app or not registry.options(name).get("app_only"):
                raise
        else:
            if self.from_app or not tool.options.get("app_only"):
                return tool
            self._misses += 1
        raise registry.not_found(name, suggest=suggest)


def _check_limit(name: str, limit: object) -> None:
    if not (isinstance(limit, int) and limit >= 1):
        raise ValueError(f"{name} must be a whole number of at least 1, not {limit!r}")
