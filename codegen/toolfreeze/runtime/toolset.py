"""The Toolset: what an app lists, narrows, binds, joins and calls."""

from __future__ import annotations

from sys import modules

from .part import Part, check_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
    from concurrent.futures import Executor
    from typing import Any, Self, TypeAlias

    from . import dispatch as _dispatch
    from . import schedule as _schedule
    from .plan import Plan
    from .providers import Call
    from .results import ToolCall, ToolResult, ToolResults
    from .table import Arguments, Record, Table

    Decision: TypeAlias = bool | str | Mapping[str, Any] | None
    Confirm: TypeAlias = Callable[[ToolCall], Decision | Awaitable[Decision]]
    Before: TypeAlias = Callable[[ToolCall], object]
    After: TypeAlias = Callable[[ToolResult], object]

# A standalone package has its own copy of this class, perhaps of another version. Two copies can
# be joined while they agree on this number, which covers Part's fields, Table and Tool.
_JOIN_FORMAT = 1
_RUNTIME = __name__.rpartition(".")[0]


class Toolset:
    """Tools that can be listed for a model and called.

    A Toolset never changes, and is safe to share between threads. `bind`, `select` and the like
    return a new one.
    """

    _join_format = _JOIN_FORMAT

    def __init__(self, table: Table) -> None:
        self._parts: tuple[Part, ...] = (Part.of(table),)
        # The `errors` module of each other copy of the runtime that was joined to this Toolset.
        self._foreign: tuple[str, ...] = ()
        # The plans made so far, and those of them that need no more than a validation and a call.
        # Threads that race add equal ones.
        self._plans: dict[str, Plan] = {}
        self._plain: dict[str, Plan] = {}

    def names(self) -> list[str]:
        """The tools' names, in the order in which they are offered."""
        self._check_names()
        return [part.prefix + name for part in self._parts for name in part.names()]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names())

    def __len__(self) -> int:
        return sum(len(part.names()) for part in self._parts)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and any(part.offers(name) for part in self._parts)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_plans": {}, "_plain": {}}

    def schemas(self, provider: str) -> list[Any]:
        """The tool definitions to send to `provider`. The caller may change them freely."""
        if len(self._parts) == 1 and (frozen := self._parts[0].frozen(provider)) is not None:
            return frozen
        from . import providers

        wire = providers.provider(provider)
        self._check_names()
        try:
            definitions = [each for part in self._parts for each in part.definitions(wire)]
        except Exception as problem:
            raise self._shared(problem) from problem.__cause__
        collected: list[dict[str, Any]] = wire.collect(definitions)
        return collected

    def record(self, name: str) -> Record:
        """A tool's entry in tools.json, under the name it has here. Not to be changed."""
        part = self._owner(name)
        record = part.table.record(name[len(part.prefix) :])
        return {**record, "name": name} if part.prefix else record

    def call(
        self, name: str, arguments: Arguments = None, *, confirm: Confirm | None = None
    ) -> Any:
        """Validates `arguments` and returns the tool's value. Raises a BaseToolError."""
        plan = self._plain.get(name)
        if plan is None or ("logging" in modules and _dispatch.debugging()):
            return _dispatch.call(self, name, arguments, confirm)
        validated = plan.validate(arguments)
        try:
            value = plan.invoke(validated)
            return value if type(value) in _FINISHED else _dispatch.finish(value)
        except KeyboardInterrupt:
            raise
        except BaseException as problem:
            error = _dispatch.failure(name, problem)
        raise error

    async def acall(
        self, name: str, arguments: Arguments = None, *, confirm: Confirm | None = None
    ) -> Any:
        """`call` for async code. A sync tool runs on a worker thread."""
        return await _schedule.acall(self, name, arguments, confirm)

    def run(
        self,
        response: object,
        *,
        confirm: Confirm | None = None,
        parallel: bool = True,
        max_workers: int | None = None,
        executor: Executor | None = None,
        max_result_length: int | None = None,
    ) -> ToolResults:
        """Answers each call in a model's response once, in call order. A failure is a result.

        Args:
            response: A response, a message or a list of calls: SDK object, dict or JSON text.
            confirm: Decides on each call that needs confirmation. Without it they stay pending.
            parallel: Whether calls may overlap.
            max_workers: The most calls that run at once.
            executor: Runs the tools, in place of our own threads.
            max_result_length: Cuts longer `text` to this many characters, and marks the cut.
        """
        return _schedule.respond(
            self, response, confirm, parallel, max_workers, executor, max_result_length
        )

    async def arun(
        self,
        response: object,
        *,
        confirm: Confirm | None = None,
        parallel: bool = True,
        max_workers: int | None = None,
        executor: Executor | None = None,
        max_result_length: int | None = None,
    ) -> ToolResults:
        """`run` for async code. Cancelling it cancels its tools."""
        from . import providers

        batch = _schedule.Batch(self, confirm, parallel, max_workers, executor, max_result_length)
        return await _schedule.arun(batch, *providers.read(response))

    def run_calls(self, calls: Iterable[Call], **options: Any) -> ToolResults:
        """`run` for calls that came from no provider, and so have no `messages()`."""
        return _schedule.run(_schedule.Batch(self, **options), None, list(calls))

    async def arun_calls(self, calls: Iterable[Call], **options: Any) -> ToolResults:
        """`run_calls` for async code."""
        return await _schedule.arun(_schedule.Batch(self, **options), None, list(calls))

    def resume(
        self, results: ToolResults | str | bytes, *, confirm: Confirm | None = None, **options: Any
    ) -> ToolResults:
        """Puts the pending calls of `results`, or of their `to_json()`, to `confirm`.

        The results are updated in place and returned. Other keywords are those of `run`.
        """
        return _schedule.resume(_schedule.Batch(self, confirm, **options), results)

    async def aresume(
        self, results: ToolResults | str | bytes, *, confirm: Confirm | None = None, **options: Any
    ) -> ToolResults:
        """`resume` for async code."""
        return await _schedule.aresume(_schedule.Batch(self, confirm, **options), results)

    def bind(self, /, *instances: object, **values: object) -> Self:
        """Supplies what the model cannot: instances by class, and values by parameter name."""
        return self._derive([part.bind(instances, values) for part in self._parts])

    def attach(self, *functions: object) -> Self:
        """Hands over nested functions, or a framework's tool objects made from them."""
        from .attach import attach

        try:
            return self._derive(attach(self._parts, functions))
        except Exception as problem:
            raise self._shared(problem) from problem.__cause__

    def select(
        self,
        *names: str,
        tag: str | Iterable[str] = (),
        category: str | Iterable[str] = (),
    ) -> Self:
        """The tools that have any of these names, tags or categories. Other calls are refused."""
        for name in names:
            self._owner(name)
        tags = {tag} if isinstance(tag, str) else set(tag)
        categories = {category} if isinstance(category, str) else set(category)
        return self._derive([part.select(names, tags, categories) for part in self._parts])

    def prefixed(self, prefix: str) -> Self:
        """The same tools, with `prefix` in front of each name."""
        return self._derive([part.prefixed(prefix) for part in self._parts])

    def with_hooks(self, *, before: Before | None = None, after: After | None = None) -> Self:
        """Adds hooks, sync or async, around each call. Hooks added later stand further out.

        Args:
            before: Given the validated ToolCall. It refuses the call by raising or returning False.
            after: Given every ToolResult. It may return `result.with_value(...)` to replace it.
        """
        return self._derive([part.with_hooks(before, after) for part in self._parts])

    def __add__(self, other: Toolset) -> Toolset:
        """Both sides' tools, each with its own bindings, selection and hooks."""
        found = getattr(other, "_join_format", None)
        if found is None:
            return NotImplemented
        if found != _JOIN_FORMAT:
            raise TypeError(
                "these Toolsets come from versions of toolfreeze that cannot be joined: "
                "regenerate the standalone package"
            )
        theirs = [Part.adopt(part) for part in other._parts]
        for part in self._parts:
            for each in theirs:
                part.check_apart(each)
        joined = Toolset.__new__(Toolset)
        joined._parts = (*self._parts, *theirs)
        copies = {*self._foreign, *other._foreign, other._errors()} - {self._errors()}
        joined._foreign = tuple(sorted(copies))
        joined._plans, joined._plain = {}, {}
        return joined

    def _errors(self) -> str:
        return f"{_RUNTIME}.errors"

    def _derive(self, parts: Iterable[Part]) -> Self:
        derived = object.__new__(type(self))
        vars(derived).update(vars(self), _parts=tuple(parts), _plans={}, _plain={})
        return derived

    def _check_names(self) -> None:
        """A table that changes may have gained a name since `+` compared them."""
        for index, part in enumerate(self._parts):
            for other in self._parts[:index]:
                if not (part.fixed and other.fixed):
                    part.check_apart(other)

    def _owner(self, name: str) -> Part:
        check_name(name)
        # A table that changes, such as a remote server's, must not take over a local tool's calls.
        for part in self._parts:
            if part.fixed and part.offers(name):
                return part
        owners = [part for part in self._parts if not part.fixed and part.offers(name)]
        if len(owners) == 1:
            return owners[0]
        from .failures import ambiguous, not_found

        offered = [part.prefix + each for part in self._parts for each in part.names()]
        raise self._shared(ambiguous(name) if owners else not_found(name, offered))

    def _shared(self, error: Exception) -> Exception:
        """`error`, such that the class from any joined copy of the runtime catches it."""
        if not self._foreign:
            return error
        from .failures import shared

        return shared(error, self._foreign)


# Values of these types are neither awaitable nor generators.
_FINISHED = frozenset({str, dict, list, int, float, bool, tuple, bytes, type(None)})


class _Unloaded:
    """Stands for a module until its first use: an import statement in `call` would be slow."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        module = __import__(f"{_RUNTIME}.{self._name}", fromlist=["*"])
        globals()[f"_{self._name}"] = module
        return getattr(module, attribute)


if not TYPE_CHECKING:
    _dispatch, _schedule = _Unloaded("dispatch"), _Unloaded("schedule")
