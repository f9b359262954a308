"""The records of a search: functions that are meant as tools, and calls that bear on tools."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple, TypeAlias

from .. import frameworks
from ..evaluate.scopes import ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..frameworks.roles import Role
from ..source.nodes import Call, Expr
from .arguments import Placed
from .flow.records import Site
from .markers import Marker


class Rank(IntEnum):
    """How much the source says of a function. If it is found twice, the higher rank is kept."""

    SUSPECTED = -1
    PUBLIC = 0
    LISTED = 1
    MARKED = 2
    CONFIGURED = 3


class Decorator(NamedTuple):
    """A decorator of a function, and the marker that it is, if any."""

    expr: Expr
    point: ProgramPoint
    marker: Marker | None


@dataclass(frozen=True)
class AmbiguousName:
    """Branches that cannot be decided bind `name` to different things."""

    name: str


@dataclass(frozen=True)
class LostName:
    """Once its module is imported, the function's name holds something else, or nothing."""

    is_defined: bool


@dataclass(frozen=True)
class CopiedSignature:
    """`functools.wraps` gives the function a signature that the source does not show."""


@dataclass(frozen=True)
class InlineWrapper:
    """What is registered is `wrapper(function)`, which has no name to import."""

    wrapper: str


@dataclass(frozen=True)
class UnknownAsyncVariant:
    """The function that is to answer async calls is not a plain function of the project."""


@dataclass(frozen=True)
class UnlistedRegistrar:
    """A decorator or helper of the project registers the function, but is not in the settings."""

    name: str


Obstacle: TypeAlias = (
    AmbiguousName
    | LostName
    | CopiedSignature
    | InlineWrapper
    | UnknownAsyncVariant
    | UnlistedRegistrar
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A function that is meant as a tool.

    Attributes:
        decorators: Outermost first, with those applied as in `f = decorator(f)`.
        registrar: The call or the base class that makes it a tool.
        async_variant: A second function, which answers async calls.
        wrapper: What is called in its place, having copied its signature by `functools.wraps`.
        owner: The tool class that it is the method of.
        variable: The scope and name of the variable that holds the framework's object for it.
        obstacles: What keeps it from being frozen.
        bound: The arguments that `functools.partial` binds, by parameter.
        read_from: The statements, outside its definition, that its registration was read from.
        made_at: The call that registers it, unless a decorator does.
        forwarded: The markers that the project's own decorator or helper passes it on to.
        forwarded_docstring: The docstring that this decorator or helper gives it on the way.
        containers: The options that it inherits from its servers, agents and toolsets.
        holders: The calls in the sources that make those servers, agents and toolsets.
        injected: The parameters whose default is a dependency that was passed in.
        later_assignments: What is assigned to the framework's object, as in `tool.name = "x"`.
    """

    function: FunctionBinding
    rank: Rank
    decorators: tuple[Decorator, ...]
    registrar: Marker | None = None
    async_variant: FunctionBinding | None = None
    wrapper: FunctionBinding | None = None
    owner: ClassBinding | None = None
    is_conditional: bool = False
    variable: tuple[Scope, str] | None = None
    obstacles: tuple[Obstacle, ...] = ()
    bound: Mapping[str, Placed] = field(default_factory=dict)
    read_from: tuple[ProgramPoint, ...] = ()
    made_at: Site | None = None
    forwarded: tuple[Marker, ...] = ()
    containers: tuple[Marker, ...] = ()
    holders: tuple[Site, ...] = ()
    injected: tuple[str, ...] = ()
    later_assignments: Marker | None = None
    forwarded_docstring: Placed | None = None

    @property
    def markers(self) -> list[Marker]:
        """Its markers, innermost first, so that a later one overrides an earlier one."""
        found = [each.marker for each in reversed(self.decorators) if each.marker]
        return [*found, *filter(None, [self.registrar]), *self.forwarded]

    @property
    def is_wrapped(self) -> bool:
        """Whether another framework's decorator may have replaced the function with an object."""
        if self.variable == (self.function.point.scope, self.function.name):
            return True
        markers = (each.marker for each in self.decorators if each.marker)
        return any(marker.framework is not frameworks.TOOLFREEZE for marker in markers)

    @property
    def key(self) -> str:
        """The `module:qualname` that the project's facts and findings know it by."""
        return (self.owner or self.function).source

    def assigned(self, attribute: str) -> Placed | None:
        """Return what is assigned to an attribute such as `__doc__` before a marker reads it."""
        if attribute == "__doc__" and self.forwarded_docstring:
            return self.forwarded_docstring
        if any(each.marker for each in self.decorators):
            return None
        function = self.wrapper or self.function
        return function.point.scope.attributes.get(function.name, {}).get(attribute)

    def blocked_by(self, *obstacles: Obstacle) -> Candidate:
        """Return a copy with more obstacles."""
        return replace(self, obstacles=(*self.obstacles, *obstacles))


@dataclass(frozen=True)
class UnmatchedPattern:
    """An entry of the `functions` setting that fits no function. It has no `call` to point at."""

    call: None
    point: ProgramPoint
    pattern: str


@dataclass(frozen=True)
class UnreadableClass:
    """A tool class whose source does not show its tools. `call` is its first base."""

    call: Expr
    point: ProgramPoint
    name: str
    reason: str


@dataclass(frozen=True)
class ConfiguredInstance:
    """A call of a tool class that gives one instance other keywords than its class has."""

    call: Call
    point: ProgramPoint
    name: str
    roles: Mapping[str, Role]


CallSite: TypeAlias = UnmatchedPattern | UnreadableClass | ConfiguredInstance
