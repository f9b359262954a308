"""Where a statement runs, and the calls that it makes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from ...source import nodes
from ...source.moves import is_prose
from .conditions import Conditions
from .records import Finding, FindingKind, Selection, Site
from .values import Item, Known, Prose, Unknown, Value

if TYPE_CHECKING:
    from .holders import Held
    from .objects import Class, Function
    from .tracer import Tracer

# The key None is a `**mapping` whose keys are not known.
ByKeyword = Mapping[str | None, Value]
_NONE: ByKeyword = {}


@dataclass(eq=False)
class Frame:
    """The variables of one run of a module, of the body of `cls`, or of `function`."""

    tracer: Tracer
    module: str
    kind: Literal["module", "class", "function"] = "module"
    # What the qualified name of each definition in it starts with.
    prefix: str = ""
    outer: Frame | None = None
    conditions: Conditions = ()
    function: Function | None = None
    cls: Class | None = None
    variables: dict[str, Value] = field(default_factory=dict)
    # The names that `global` and `nonlocal` bind elsewhere, and the frame of each.
    shared: dict[str, Frame] = field(default_factory=dict)
    star_imports: list[str] = field(default_factory=list)
    returned: list[Item] = field(default_factory=list)
    yielded: list[Item] = field(default_factory=list)

    def inner(self, kind: Literal["class", "function"], prefix: str) -> Frame:
        """Make the frame of something that is defined in this one."""
        tracer = self.tracer
        return Frame(tracer, self.module, kind, self.prefix + prefix, self, tracer.conditions)

    def scopes(self) -> list[Frame]:
        """Return this frame and those around it, innermost first."""
        return [self, *self.outer.scopes()] if self.outer else [self]

    def owner_of(self, name: str) -> Frame:
        """Return the innermost frame that has a variable, or else the module's."""
        return next(each for each in self.scopes() if name in each.variables or not each.outer)

    def source_of(self, name: str) -> str:
        """Return the `module:qualname` of one of its variables."""
        return f"{self.module}:{self.prefix}{name}"

    def site(self, node: nodes.Node) -> Site:
        return Site(self.module, node.start, node.end)

    def constant(self, node: nodes.Constant) -> Known:
        if is_prose(node.value):
            return Prose(str(node.value), self.site(node), self.tracer.read[self.module])
        return Known(node.value, origin=self.site(node))


class Invocation(NamedTuple):
    """A call, the use of a decorator or an assignment. `written` is the callee's name there."""

    node: nodes.Node
    frame: Frame
    written: str
    args: tuple[Value, ...] = ()
    keywords: ByKeyword = _NONE
    is_decorator: bool = False
    # What a finding calls it, if not `name()`.
    label: str = ""
    # How many values have been worked out on the way to the callee.
    detours: int = 0

    @property
    def tracer(self) -> Tracer:
        return self.frame.tracer

    @property
    def site(self) -> Site:
        return self.frame.site(self.node)

    @property
    def name_site(self) -> Site:
        """The span of the callee's last name, which is what a diagnostic points at."""
        node = self.node
        while isinstance(node, nodes.Call):
            node = node.func
        start = node.end - len(node.attr) if isinstance(node, nodes.Attribute) else node.start
        return Site(self.frame.module, start, node.end)

    @property
    def name(self) -> str:
        return self.written.replace("().", "")

    @property
    def last_name(self) -> str:
        return self.written.rpartition(".")[2]

    def values(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    def first(self) -> Value:
        return next(iter(self.values()), Unknown())

    def has_tracked(self) -> bool:
        return any(each.is_tracked() for each in self.values())

    def by_name(self, order: Iterable[str]) -> ByKeyword:
        """Return the keywords, and the positional arguments under the names in `order`."""
        return {**dict(zip(order, self.args, strict=False)), **self.keywords}

    def given(self, *args: Value, keywords: ByKeyword = _NONE) -> Invocation:
        """Return the same call with other arguments."""
        return Invocation(self.node, self.frame, self.written, args, keywords, self.is_decorator)

    def after(self, bound: Invocation) -> Invocation:
        """Return the call with the arguments of an earlier one before its own."""
        return self.given(*bound.args, *self.args, keywords={**bound.keywords, **self.keywords})

    def labelled(self, label: str) -> Invocation:
        return self._replace(label=label)

    def report(
        self,
        kind: FindingKind,
        *subjects: Held,
        keys: Iterable[str] = (),
        selection: Selection | None = None,
        prefix: str | None = None,
        guard: str = "",
    ) -> None:
        """Record a finding. `keys` are functions that it covers, if they turn out to be tools."""
        text = self.label or f"{self.name or 'a call'}()"
        finding = Finding(kind, self.name_site, text, frozenset(keys), selection, prefix, guard)
        self.tracer.graph.report(finding, *subjects)

    def freezes(self) -> bool:
        """Tell whether it may run, and is in a source, whose tools are meant to be frozen."""
        return self.frame.module in self.tracer.sources and not self.tracer.is_unreachable

    def report_unfollowed(self, text: str, keys: Iterable[str] = ()) -> None:
        if self.freezes():
            self.labelled(text).report("unfollowed", keys=keys)

    def shown(self) -> str:
        """Show the call with the name that it gives its tool, if that is written in it."""
        given: list[nodes.Expr] = []
        if isinstance(call := self.node, nodes.Call):
            given = [*(each.value for each in call.keywords if each.name == "name"), *call.args]
        literals = (each.value for each in given if isinstance(each, nodes.Constant))
        return f"{self.name}({next((repr(e) for e in literals if isinstance(e, str)), '')})"
