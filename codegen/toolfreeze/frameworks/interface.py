"""The records in which a module of this package describes its framework."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from .roles import Effect, Role


@dataclass(frozen=True, kw_only=True, eq=False)
class Api:
    """A function, method or class of a framework, and the role of each of its keywords.

    `name` is how its dotted name ends, such as `tool` or `StructuredTool.from_function`.
    """

    name: str
    keywords: Mapping[str, Role] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Factory(Api):
    """Makes one tool of one function. Called directly, it takes the function first."""

    is_decorator: bool = False
    # Whether the name alone identifies it, even on an object whose class source does not show.
    is_distinctive: bool = False
    # The keywords that may be passed by position, after the function.
    positional: tuple[str, ...] = ()
    # Whether a string before the other arguments is the tool's name, as in `tool("name", f)`.
    leading_name: bool = False
    # Whether the function's first parameter takes the framework's context.
    passes_context: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Container(Api):
    """Takes several tools at once: a server, an agent or a toolset, or a function that fills one.

    Each tool inherits those of its keywords that are options or protections.
    """

    # The position of the list of tools, if it need not be passed by keyword.
    tools_at: int | None = None
    # Whether each positional argument is a tool.
    is_variadic: bool = False
    methods: Mapping[str, Effect] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class ToolClass(Api):
    """A base class whose subclasses are tools."""

    # The method that is the tool, then the one that answers async calls, if any.
    methods: tuple[str, ...]
    # The keywords that a subclass may give as class attributes or properties.
    attributes: tuple[str, ...]
    # Those that it may pass to `__init__`, in order, or assign to `self`.
    init: tuple[str, ...]
    # Attributes in which the base class keeps a keyword's value, and the keyword of each.
    stored: Mapping[str, str] = field(default_factory=dict)
    # Whether a subclass that gives no name is only a base for others.
    needs_name: bool = False
    # Whether the method's first parameter takes the framework's context.
    passes_context: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Framework:
    """All that the build knows of one framework. A pattern may hold `*`."""

    # Patterns of the packages whose names belong to it.
    packages: tuple[str, ...]
    factories: tuple[Factory, ...] = ()
    containers: tuple[Container, ...] = ()
    tool_classes: tuple[ToolClass, ...] = ()
    # Classes that change the tools that they are used with.
    wrappers: Mapping[str, Effect] = field(default_factory=dict)
    # Patterns of `Class.method` that are named like a factory, but make something else.
    not_tools: tuple[str, ...] = ()
    # Classes whose instances it passes to a tool itself.
    contexts: tuple[str, ...] = ()
    # Patterns of the defaults and `Annotated` items that ask it to supply a parameter.
    injections: tuple[str, ...] = ()
    # Parameters that it supplies whatever their type.
    hidden_names: tuple[str, ...] = ()
    # If set, it passes its context to a parameter of this name that has no specific hint, and to
    # any parameter whose hint mentions one of `contexts` by name.
    context_name: str | None = None
    # Base classes of argument models, which forbid unknown fields.
    argument_bases: tuple[str, ...] = ()
    # Whether its decorators return a function, and not a tool object.
    keeps_function: bool = False
    # Whether stacked decorators register one function under several names.
    stacks_names: bool = False
    # If set, only `cacheable` turns caching on, and results last this many seconds by default.
    default_cache_ttl: int | None = None

    def container_keywords(self, class_name: str) -> Mapping[str, Role]:
        """Return a container's keywords, or those of all containers if the name is none of them."""
        named = [each for each in self.containers if each.name == class_name]
        return {k: role for each in named or self.containers for k, role in each.keywords.items()}

    def effect(self, name: str) -> Effect | None:
        """Return the effect of a wrapper class or of a container's method, by its last name."""
        tables = (self.wrappers, *(each.methods for each in self.containers))
        return next((table[name] for table in tables if name in table), None)


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Tell whether a name fits any of the patterns."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)
