"""The results of a search: functions that are meant as tools, and what it could not read."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

from ..evaluate.scopes import ClassBinding, FunctionBinding, Placed, ProgramPoint, Scope
from ..frameworks import TOOLFREEZE
from ..frameworks.interface import Framework, ToolClass
from ..frameworks.roles import Convention
from ..model.diagnostics import Problem
from ..model.facts import Fact
from ..model.record import Record
from ..schema.handwritten import ToolDefinition
from ..source.nodes import Expr, Node
from .flow.records import Site
from .markers import Marker


class Rank(IntEnum):
    """How much the source says of a function. If it is found twice, the higher rank is kept."""

    SUSPECTED = -1
    PUBLIC = 0
    WRITTEN = 1
    LISTED = 2
    MARKED = 3
    CONFIGURED = 4


class Decorator(NamedTuple):
    """A decorator of a function, and the marker that it is, if any."""

    expr: Expr
    point: ProgramPoint
    marker: Marker | None


class Handwritten(NamedTuple):
    """A tool definition that is written by hand, as a dict, a call or a class.

    Attributes:
        node: The expression, function or class that writes it, at `point`.
        unknown: What source cannot tell of it, and why. That part of `definition` is empty.
        helpers: The functions that were run to read it.
        function: The function that it holds, or the method that runs its class, `owner`.
        hidden: The parameters of its function that the app fills.
        model: The pydantic model in which its function takes all of the arguments, if any.
        constant: The constant or the member of an enum that gives its name, if one does.
        skipped: What may guard it in the app's own dispatcher.
        registries: The variables and functions that list it, each as `module:qualname`.
        inject_entries: The entries of the `inject` setting that fit its function's parameters.
    """

    definition: ToolDefinition
    node: Node
    point: ProgramPoint
    unknown: str = ""
    helpers: tuple[FunctionBinding, ...] = ()
    function: FunctionBinding | None = None
    owner: ClassBinding | None = None
    hidden: frozenset[str] = frozenset()
    convention: Convention = "keywords"
    model: Placed | None = None
    constant: str = ""
    skipped: tuple[str, ...] = ()
    registries: tuple[str, ...] = ()
    inject_entries: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.definition.name


class UnreadRegistration(Problem):
    """Source does not show what the framework is given. A recorded listing does."""


class Candidate(Record):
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
        edits: Where code changes that object's schema or description.
        listing: What `toolfreeze record` found of it in its framework's listing.
        handwritten: The definition that describes it, in place of its signature and docstring.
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
    obstacles: tuple[Problem, ...] = ()
    bound: Mapping[str, Placed] = field(default_factory=dict)
    read_from: tuple[ProgramPoint, ...] = ()
    made_at: Site | None = None
    forwarded: tuple[Marker, ...] = ()
    containers: tuple[Marker, ...] = ()
    holders: tuple[Site, ...] = ()
    injected: tuple[str, ...] = ()
    later_assignments: Marker | None = None
    forwarded_docstring: Placed | None = None
    edits: tuple[Site, ...] = ()
    listing: Fact | None = None
    handwritten: Handwritten | None = None

    @property
    def listed(self) -> Mapping[str, Any]:
        """What only its framework's listing shows."""
        return self.listing.value if self.listing else {}

    @property
    def markers(self) -> list[Marker]:
        """Its markers, innermost first, so that a later one overrides an earlier one."""
        found = [each.marker for each in reversed(self.decorators) if each.marker]
        return [*found, *filter(None, [self.registrar]), *self.forwarded]

    @property
    def frameworks(self) -> list[Framework]:
        return [each.framework for each in self.markers if each.framework]

    @property
    def tool_class(self) -> ToolClass | None:
        """The framework's base class that makes it a tool, if one does."""
        api = self.registrar and self.registrar.api
        return api if isinstance(api, ToolClass) else None

    @property
    def is_wrapped(self) -> bool:
        """Whether another framework's decorator may have replaced the function with an object."""
        if self.variable == (self.function.point.scope, self.function.name):
            return True
        markers = (each.marker for each in self.decorators if each.marker)
        return any(marker.framework is not TOOLFREEZE for marker in markers)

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

    def blocked_by(self, *obstacles: Problem) -> Candidate:
        return replace(self, obstacles=(*self.obstacles, *obstacles))


class ModuleProblem(NamedTuple):
    """A violation that belongs to no tool. It points at `node`, or else at the whole file."""

    rule: str
    message: str
    node: Node | None = None


Found: TypeAlias = Candidate | ModuleProblem
