"""The state of one response's calls while they run."""

from __future__ import annotations

from _thread import get_ident
from collections.abc import Callable, Hashable, Mapping, Set
from typing import TYPE_CHECKING, Any, TypedDict

from ..bound_tool import BoundTool
from ..registry import Registry

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ..hooks import Claim, Confirm, OnProgress, OnResult, Supply

# How many of one response's sync tools run at once, unless `max_workers` is given.
THREADS = 32
_MAX_SUGGESTIONS = 5


class _CallOptions(TypedDict, total=False):
    confirm: Confirm | None
    max_result_length: int | None
    on_progress: OnProgress | None


class RunOptions(_CallOptions, total=False):
    """The keywords of `Toolset.run`."""

    parallel: bool
    max_workers: int | None
    executor: Executor | None
    on_result: OnResult | None


class AnswerOptions(_CallOptions, total=False):
    """The keywords of `Toolset.answer`."""

    call_id: str | None
    group: Hashable | None
    shared_part: Callable[[object], object] | None
    reserved: dict[int, Any] | None
    cache_scope: Hashable | None
    passthrough: tuple[type[BaseException], ...]
    supply: Supply | None
    from_app: bool
    raises: bool
    was_asked: bool


RUN_OPTIONS = RunOptions.__optional_keys__ | {"thread_safe"}
ANSWER_OPTIONS = AnswerOptions.__optional_keys__


class Batch:
    """What the calls of one response share. Each option of `run` and `answer` is an attribute."""

    confirm: Confirm | None = None
    max_result_length: int | None = None
    max_workers: int | None = None
    executor: Executor | None = None
    on_progress: OnProgress | None = None
    on_result: OnResult | None = None
    group: Hashable | None = None
    shared_part: Callable[[object], object] | None = None
    cache_scope: Hashable | None = None
    passthrough: tuple[type[BaseException], ...] = ()
    supply: Supply | None = None
    claim: Claim | None = None
    from_app = raises = was_asked = False
    # Whether every tool counts as `thread_safe`, for an interface that promises to overlap all.
    thread_safe = False
    # Whether a cancelled call waits for its sync tool, whose objects the caller is about to close.
    outlasts_thread = False
    # Whether the caller wants only the value, which then needs no text form.
    direct = False
    _misses = 0

    def __init__(
        self, registry: Registry, options: Mapping[str, Any], known: Set[str], is_async: bool
    ) -> None:
        self.registry = registry
        # The thread that is blocked until the batch ends. An async caller has none.
        self.blocked_thread = None if is_async else get_ident()
        # The objects that pending calls take, by id, each with the name of such a call.
        self.reserved: dict[int, tuple[str, object]] = {}
        for name, value in options.items():
            if name not in known:
                raise TypeError(f"got an unexpected keyword argument {name!r}")
            if value is not None:
                setattr(self, name, _checked(name, value))
        if not options.get("parallel", True):
            self.max_workers = 1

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


def _checked(name: str, value: Any) -> object:
    if name in ("max_workers", "max_result_length") and not (isinstance(value, int) and value > 0):
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")
    if name in ("on_progress", "on_result") and not callable(value):
        raise TypeError(f"{name} must be a function, not {type(value).__name__}")
    if name == "executor":
        from concurrent.futures import Executor

        if not isinstance(value, Executor):
            raise TypeError(
                f"executor must be a concurrent.futures.Executor, not {type(value).__name__}"
                " (a Dask client gives one from `get_executor()`)"
            )
    return tuple(value) if name == "passthrough" else value
