"""The Toolset: what an app lists, narrows, binds, joins and calls."""

from __future__ import annotations

from sys import modules

from .registry import Registry
from .table_view import TableView

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping
    from threading import Thread
    from typing import Any, Self, TypeGuard, TypeVar, Unpack

    from . import bindings as _bindings
    from . import failures as _failures
    from . import logs as _logs
    from .execution import async_driver as _async_driver
    from .execution import driver as _driver
    from .execution import invocation as _invocation
    from .execution import runner as _runner
    from .execution.job import AnswerOptions, RunOptions
    from .hooks import After, Around, Before, Claim
    from .hooks import Confirm as Confirm  # Generated stubs import it from here.
    from .providers import Call
    from .providers import detect as _detect
    from .providers import wire as _wire
    from .results import ToolResult, ToolResults
    from .table import Arguments, Hidden, Record, Table
    from .tool_info import ToolInfo

    _T = TypeVar("_T")
    _Steps = Callable[..., Coroutine[Any, Any, _T]]

_RUNTIME = __name__.rpartition(".")[0]


class Toolset:
    """Tools that can be listed for a model and called.

    A Toolset never changes, and is safe to share between threads. `bind`, `select` and the like
    return a new one.
    """

    # A standalone package has its own copy of this class, perhaps of another version. The newer
    # copy runs a join, since only it knows every policy and hook. Raise this when either is added.
    _version = 3
    # The first release looks at this instead, and None makes it defer to our `__radd__`.
    _join_format = None

    def __init__(self, table: Table) -> None:
        self._registry = Registry((TableView(table),))

    def names(self) -> list[str]:
        """The tools' names, in the order in which they are offered."""
        self._registry.check_names()
        return [view.prefix + name for view in self._parts for name in view.names()]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __len__(self) -> int:
        return sum(len(view.names()) for view in self._parts)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._registry

    def schemas(self, provider: str) -> list[Any]:
        """The tool definitions to send to `provider`. The caller may change them freely."""
        if len(self._parts) == 1 and (frozen := self._parts[0].frozen(provider)) is not None:
            return frozen
        from . import providers

        wire = providers.provider(provider)
        self._registry.check_names()
        try:
            definitions = [each for view in self._parts for each in view.definitions(wire)]
        except Exception as problem:
            raise self._registry.catchable(problem) from problem.__cause__
        return wire.collect(definitions)

    def record(self, name: str) -> Record:
        """Return a tool's entry in tools.json, under its name here. Do not change it."""
        return self._registry.owner(name).record(name)

    def describe(self, provider: str) -> list[ToolInfo]:
        """What an adapter needs of each tool that `provider` is offered. No tool is imported."""
        from .tool_info import describe

        return describe(self._registry, provider)

    def unbound(self, name: str) -> list[Hidden]:
        """List a tool's hidden parameters that have no value yet. An unknown tool has none."""
        try:
            return _bindings.unbound(self._registry.owner(name), name) if name in self else []
        except Exception:
            return []  # A call reports that the tool cannot be loaded.

    def check(self) -> None:
        """Import every tool. One BaseToolError lists each that is stale, unbound or unattached."""
        self._registry.check()

    def preload(self) -> Thread:
        """Import the tools on a background thread, which is returned. Failures wait for a call."""
        from .imports import preload

        return preload(self._parts)

    def call(
        self, name: str, arguments: Arguments = None, *, confirm: Confirm | None = None
    ) -> Any:
        """Validate `arguments` and return the tool's value. Raises a BaseToolError."""
        tool = self._registry.fast.get(name)
        if "logging" in modules and _logs.debugging():
            tool = None
        elif tool is None:
            tool = self._registry.load_fast(name)
        if tool is None:
            return self._blocking(_runner.call, name, arguments, confirm)
        # The fast path: with no policy, hook or log, a call is a validation and a function call.
        validated = tool.validate(arguments)
        try:
            value = tool.invoke(validated)
            return value if type(value) in _FINISHED else _invocation.finish(value)
        except KeyboardInterrupt:
            raise
        except BaseException as problem:
            error = _failures.failure(name, problem)
        raise error

    async def acall(
        self, name: str, arguments: Arguments = None, *, confirm: Confirm | None = None
    ) -> Any:
        """`call` for async code. A sync tool runs on a worker thread."""
        return await self._awaiting(_runner.call, name, arguments, confirm)

    def run(self, response: object, **options: Unpack[RunOptions]) -> ToolResults:
        """Answer each call in a model's response once, in call order. A failure is a result.

        Args:
            response: A response, a stream's chunks, a message or calls: objects, dicts or JSON.
            confirm: Decides on each call that needs confirmation. Without it they stay pending.
            parallel: Whether the calls that are safe to overlap do so, as they do by default.
            max_workers: The most calls that run at once.
            executor: Runs the tools, in place of our own threads.
            max_result_length: Cuts longer `text` to this many characters, and marks the cut.
            on_progress: Is given each ProgressUpdate while its tool runs. Sync or async.
            on_result: Is given each ToolResult as its call ends, one at a time. Sync or async.
        """
        return self._blocking(_runner.run, _detect.read(response, self), options)

    async def arun(self, response: object, **options: Unpack[RunOptions]) -> ToolResults:
        """`run` for async code. Cancelling it cancels its tools."""
        return await self._awaiting(_runner.run, _detect.read(response, self), options)

    def answer(
        self, name: str, arguments: Arguments = None, **options: Unpack[AnswerOptions]
    ) -> ToolResult:
        """Answer one call that a framework or a server has received. A failure is a result.

        Args:
            name: The tool's name.
            arguments: JSON text, bytes or a mapping.
            call_id: The call's id, for the result, the hooks and the log.
            confirm: As for `run`. For an approval that is already given, return True.
            on_progress: As for `run`.
            max_result_length: As for `run`.
            group: Any hashable value, such as a run's id. Calls in progress that have an equal
                one overlap or take turns as those of one response do.
            shared_part: Given each bound value, it returns what counts as bound in its place, such
                as `ctx.deps` for a framework's `ctx`.
            reserved: One dict, empty at first, for all calls of one response. With it, a call is
                left pending behind an earlier pending one that takes the same object.
            cache_scope: Any hashable value, such as a user's id, that joins the cache's key.
            passthrough: Exception classes that are raised as they are, from the tool, a hook or
                `confirm`. They are never retried or masked.
            supply: Given an approved call's validated and bound values by name, it returns an
                async context manager. What that yields replaces bound values, by name, and a
                failure of the tool is raised inside it.
            from_app: Whether the call may be an MCP app's, and so may name an `app_only` tool.
            raises: Whether the tool's own exception is raised, after its retries and after hooks.
                That of a tool with `mask_errors` is still a result.
            was_asked: Whether a user has answered for this call already. `confirm` then decides,
                even if the tool's condition would not ask.
        """
        return self._blocking(_runner.answer, name, arguments, options)

    async def aanswer(
        self, name: str, arguments: Arguments = None, **options: Unpack[AnswerOptions]
    ) -> ToolResult:
        """`answer` for async code. If it is cancelled, it waits for a sync tool to end."""
        return await self._awaiting(_runner.answer, name, arguments, options)

    def run_calls(self, calls: Iterable[Call], **options: Any) -> ToolResults:
        """`run` for calls that came from no provider, and so have no `messages()`."""
        return self._blocking(_runner.run, _wire.ModelTurn(list(calls)), options)

    async def arun_calls(self, calls: Iterable[Call], **options: Any) -> ToolResults:
        """`run_calls` for async code."""
        return await self._awaiting(_runner.run, _wire.ModelTurn(list(calls)), options)

    def resume(
        self,
        results: ToolResults | str | bytes,
        *,
        claim: Claim | None = None,
        **options: Unpack[RunOptions],
    ) -> ToolResults:
        """Ask `confirm` about the pending calls of `results`, and update them in place.

        Args:
            results: The results of `run`, or their `to_json()`.
            claim: Given a decided call's key, it returns True only to the first process that asks.
                Sync or async. Within one process, a call is decided once without it.
            options: The keywords of `run`. Without `confirm`, the results are only loaded.
        """
        return self._blocking(_runner.resume, results, {**options, "claim": claim})

    async def aresume(
        self,
        results: ToolResults | str | bytes,
        *,
        claim: Claim | None = None,
        **options: Unpack[RunOptions],
    ) -> ToolResults:
        """`resume` for async code."""
        return await self._awaiting(_runner.resume, results, {**options, "claim": claim})

    def _blocking(self, steps: _Steps[_T], *arguments: object) -> _T:
        return _driver.complete(steps(_driver.SYNC_DRIVER, self._registry, *arguments))

    def _awaiting(self, steps: _Steps[_T], *arguments: object) -> Coroutine[Any, Any, _T]:
        return steps(_async_driver.AsyncDriver(), self._registry, *arguments)

    def bind(self, /, *instances: object, **values: object) -> Self:
        """Supply hidden parameters: instances by class, and values by parameter name."""
        return self._derive([view.bind(instances, values) for view in self._registry.views])

    def attach(self, *functions: object) -> Self:
        """Supply nested functions, or a framework's tools, server or toolset that holds them."""
        from .attach import attach

        try:
            return self._derive(attach(self._parts, functions))
        except Exception as problem:
            raise self._registry.catchable(problem) from problem.__cause__

    def select(
        self, *names: str, tag: str | Iterable[str] = (), category: str | Iterable[str] = ()
    ) -> Self:
        """The tools that have any of these names, tags or categories. Other calls are refused."""
        for name in names:
            self._registry.owner(name)
        tags = {tag} if isinstance(tag, str) else set(tag)
        categories = {category} if isinstance(category, str) else set(category)
        return self._derive([view.select(names, tags, categories) for view in self._parts])

    def prefixed(self, prefix: str) -> Self:
        """The same tools, with `prefix` in front of each name."""
        return self._derive([view.prefixed(prefix) for view in self._parts])

    def refine(
        self,
        name: str,
        *,
        description: str | None = None,
        choices: Mapping[str, Iterable[object]] | None = None,
    ) -> Self:
        """Reword one tool, or narrow its parameters to choices that are advertised and enforced."""
        owner = self._registry.owner(name)
        refined = owner.refine(name, description, choices or {})
        return self._derive([refined if view is owner else view for view in self._parts])

    def with_hooks(
        self,
        *,
        before: Before | None = None,
        after: After | None = None,
        around: Around | None = None,
    ) -> Self:
        """Add hooks, sync or async, to each call. Hooks added later wrap the earlier ones.

        Args:
            before: Given the validated ToolCall. It refuses the call by raising or returning False.
            after: Given every ToolResult. It may return `result.with_value(...)` to replace it.
            around: Given the ToolCall, it returns a context manager for one attempt at the call.
        """
        return self._derive([view.with_hooks(before, around, after) for view in self._parts])

    def __add__(self, other: Toolset) -> Toolset:
        """Both sides' tools, each with its own bindings, selection and hooks."""
        return _join(self, other) if _can_run(other) else NotImplemented

    def __radd__(self, other: Toolset) -> Toolset:
        return _join(other, self) if _can_run(other) else NotImplemented

    # `__add__` of another copy of the runtime reads `_parts`, `_foreign` and `_errors`.

    @property
    def _parts(self) -> tuple[TableView, ...]:
        return self._registry.views

    @property
    def _foreign(self) -> tuple[str, ...]:
        return self._registry.foreign

    def _errors(self) -> str:
        return f"{_RUNTIME}.errors"

    def _derive(self, views: Iterable[TableView]) -> Self:
        derived = object.__new__(type(self))
        vars(derived).update(vars(self), _registry=Registry(tuple(views), self._registry.foreign))
        return derived


def is_toolset(value: object) -> TypeGuard[Toolset]:
    """Whether `value` is a Toolset, perhaps of a standalone package's copy of the runtime."""
    return hasattr(type(value), "_join_format")


def _can_run(other: object) -> bool:
    """Whether `other` is a Toolset of this version or an earlier one."""
    return is_toolset(other) and getattr(other, "_version", 1) <= Toolset._version


def _join(*sides: Toolset) -> Toolset:
    views: list[TableView] = []
    for side in sides:
        # They may be of another copy of the runtime.
        adopted = [TableView.changed(view) for view in side._parts]
        for view in views:
            for each in adopted:
                view.check_disjoint(each)
        views += adopted
    joined = Toolset.__new__(Toolset)
    copies = {name for side in sides for name in (*side._foreign, side._errors())}
    joined._registry = Registry(tuple(views), tuple(sorted(copies - {joined._errors()})))
    return joined


def adopt(toolset: Toolset) -> Toolset:
    """Return the same tools on this runtime. An earlier standalone package lacks newer methods."""
    return toolset if getattr(toolset, "_version", 1) >= Toolset._version else _join(toolset)


def registry_of(toolset: Toolset) -> Registry:
    """Return a Toolset's registry, for the servers and adapters in this package."""
    return adopt(toolset)._registry


# Values of these types are neither awaitable nor generators.
_FINISHED = frozenset({str, dict, list, int, float, bool, tuple, bytes, type(None)})


class _LazyModule:
    """Replaces itself with a module on first use. An import statement in `call` would be slow."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, attribute: str) -> object:
        module = __import__(f"{_RUNTIME}.{self._path}", fromlist=["*"])
        globals()[f"_{self._path.rpartition('.')[2]}"] = module
        return getattr(module, attribute)


if not TYPE_CHECKING:
    _async_driver = _LazyModule("execution.async_driver")
    _bindings = _LazyModule("bindings")
    _detect = _LazyModule("providers.detect")
    _driver = _LazyModule("execution.driver")
    _failures = _LazyModule("failures")
    _invocation = _LazyModule("execution.invocation")
    _logs = _LazyModule("logs")
    _wire = _LazyModule("providers.wire")
    _runner = _LazyModule("execution.runner")
