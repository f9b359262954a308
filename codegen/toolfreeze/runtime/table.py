"""Tables, which list tools and load them by name. A Toolset is made of them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping
    from typing import Any, TypeAlias

    Arguments: TypeAlias = str | bytes | Mapping[str, Any] | None
    # An entry of tools.json: name, source, description, input_schema, output_schema, options.
    Record: TypeAlias = dict[str, Any]

# What a script calls itself, and in a worker that `multiprocessing` has spawned.
SCRIPTS = ("__main__", "__mp_main__")


class Hidden:
    """A parameter that the app supplies, by name or as an instance of the class `kind`.

    `marker` is how a framework is asked for it, such as `InjectedState.city`, or "" if none is. It
    is None if only the function can tell, as in a package of an earlier release.
    """

    __slots__ = ("kind", "marker", "name", "required")

    def __init__(
        self,
        name: str,
        required: bool,
        kind: str | None = None,
        marker: str | None = None,
        injected: bool = False,
    ) -> None:
        # Some packages of format 3 say only that it is `Injected[T]`.
        self.marker = "" if injected else marker
        self.name = name
        self.required = required
        self.kind = kind

    def accepts(self, value: object) -> bool:
        """Whether `bind(value)` fills this parameter."""
        return self.kind is not None and is_instance(value, self.kind)


class Needs:
    """What the app must supply to call a tool. It is known without importing the tool.

    Attributes:
        hidden: Its hidden parameters.
        owner: For a method, its class as `module:qualname`.
        nested: Whether it is defined inside a function, and so must be attached.
        is_async: Whether it needs an event loop.
    """

    def __init__(
        self, hidden: Iterable[Hidden], owner: str | None, nested: bool, is_async: bool
    ) -> None:
        self.hidden = tuple(hidden)
        self.owner = owner
        self.nested = nested
        self.is_async = is_async


class Tool(Needs):
    """One loaded tool. A call is `invoke(validate(arguments), [target], **hidden)`.

    `validate` raises only ToolValidationError. `target` is an instance of the class `owner` for a
    method, and the attached function if `nested`. `invoke` may return an awaitable even where
    `is_async` is false, since a decorator can make it so. `ainvoke` is an async variant of a sync
    `invoke`, for callers that have an event loop. `output` is the function whose return type
    governs results, or its `module:qualname`, and `returns` gives that type if the build wrote it
    down. Standalone packages read these attributes from each other's tools, so their names are
    fixed. An older one's tools may lack the last two.
    """

    def __init__(
        self,
        name: str,
        validate: Callable[[Arguments], Any],
        invoke: Callable[..., Any],
        *,
        is_async: bool = False,
        ainvoke: Callable[..., Any] | None = None,
        options: Mapping[str, Any] | None = None,
        hidden: Iterable[Hidden] = (),
        owner: str | None = None,
        nested: bool = False,
        output: Callable[..., Any] | str | None = None,
        returns: Callable[[], Any] | None = None,
    ) -> None:
        super().__init__(hidden, owner, nested, is_async)
        self.name = name
        self.validate = validate
        self.invoke = invoke
        self.ainvoke = ainvoke
        self.options = options or {}
        self.output = output
        self.returns = returns


class Table:
    """A source of tools. Safe to share between threads; only `tool` may import user code."""

    # Whether its tools never change, and whether another process can open it from a pickle.
    # Neither is inherited, since a subclass may list its tools differently.
    _fixed = False
    _portable = False

    def names(self) -> Collection[str]:
        """The tools' names, in the order in which they are offered."""
        raise NotImplementedError

    def record(self, name: str) -> Record:
        """Return the table's own copy of a tool's record. Do not change it."""
        raise NotImplementedError

    def tool(self, name: str, function: Callable[..., Any] | None = None) -> Tool:
        """The loaded tool. A nested one may take its types from the attached `function`."""
        raise NotImplementedError

    def needs(self, name: str) -> Needs:
        """What the app must supply to a tool. Override this if `tool` imports user code."""
        return self.tool(name)

    def frozen_schemas(self, provider: str) -> list[dict[str, Any]] | None:
        """A fresh copy of the list to send, or None if it is to be made from the records."""
        return None


class MemoryTable(Table):
    """A table of tools that were made in this process."""

    _fixed = True

    def __init__(self, entries: Iterable[tuple[Record, Tool]]) -> None:
        self._entries: dict[str, tuple[Record, Tool]] = {}
        for record, tool in entries:
            if tool.name in self._entries:
                raise ValueError(f"two tools are named {tool.name!r}")
            self._entries[tool.name] = record, tool

    def names(self) -> Collection[str]:
        return self._entries.keys()

    def record(self, name: str) -> Record:
        return self._entries[name][0]

    def tool(self, name: str, function: Callable[..., Any] | None = None) -> Tool:
        return self._entries[name][1]


def kept_on(table: Table, make: Callable[[Table], Any]) -> Any:
    """Return `make(table)`, made once. The table may be of another copy of the runtime."""
    kept = vars(table)
    if make.__name__ not in kept:
        kept[make.__name__] = make(table)
    return kept[make.__name__]


def spellings(source: str) -> list[str]:
    """List the forms of a `module:qualname`. A script does not know the name of its module."""
    return [source, *(f"{each}:{source.partition(':')[2]}" for each in SCRIPTS)]


def is_instance(value: object, kind: str) -> bool:
    """Whether `value` is of the class `module:qualname`, judged without importing anything.

    For another package's class, `module` is only that package: its own layout is not known.
    """
    module, _, qualname = kind.partition(":")
    return any(
        cls.__qualname__ == qualname
        and (cls.__module__ in SCRIPTS or f"{cls.__module__}.".startswith(f"{module}."))
        for cls in value.__class__.__mro__
    )
