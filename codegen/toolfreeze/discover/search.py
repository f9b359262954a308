"""Finds a module's tools at any depth: marked, registered by a call, tool classes, or public."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .. import frameworks
from ..evaluate.names import Names
from ..evaluate.scopes import AssignBinding, ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..source.nodes import AnnAssign, Assign, Call, Constant, Lambda, Name, Statement
from ..source.walk import callee, calls, dotted, last_name, own_calls
from . import tool_classes
from .candidates import CallSite, Candidate, Decorator, Rank, UnlistedRegistrar, UnreadableClass
from .definitions import Definitions
from .markers import Marker, Markers
from .registrations import Registrations


class Search:
    """Walks the scopes of a module. With `public`, every public function is a tool."""

    def __init__(self, names: Names, markers: Markers, public: bool) -> None:
        self._names = names
        self._markers = markers
        self._public = public
        self._definitions = Definitions(names, markers)
        self._registrations = Registrations(names, markers)

    def run(self, scope: Scope) -> list[Candidate | CallSite]:
        """Return the candidates and the call sites in a scope and in those inside it."""
        return [
            each
            for each in self._scope(scope)
            if isinstance(each, Candidate) or not self._is_inside_marker(each.point)
        ]

    def _scope(self, scope: Scope) -> Iterator[Candidate | CallSite]:
        for binding in scope.definitions:
            if isinstance(binding, ClassBinding):
                yield from self._tool_class(binding)
            elif isinstance(binding, FunctionBinding):
                yield from self._function(binding)
            yield from self._scope(binding.inner)
        for point, statement in scope.statements:
            yield from _module_tool(scope, statement, point)
            for call in own_calls(statement):
                yield from tool_classes.configured_by(self._names, call, point)
                for each in self._registrations.made_by(call, point):
                    if not isinstance(each, Candidate):
                        yield each
                        continue
                    name = _assigned_name(statement, call)
                    candidate = replace(each, variable=(scope, name)) if name else each
                    yield self._definitions.unwrapped(candidate, call)

    def _is_inside_marker(self, point: ProgramPoint) -> bool:
        """Tell whether a point is in a project's own marker, whose tools are found at its uses."""
        while owner := point.scope.owner:
            if self._markers.named(owner.name, owner):
                return True
            point = owner.point
        return False

    def _function(self, function: FunctionBinding) -> Iterator[Candidate | CallSite]:
        is_public = (
            self._public
            and function.point.scope.kind == "module"
            and not function.name.startswith("_")
        )
        if not (function.node.decorators or is_public):
            return
        candidate = self._definitions.candidate(function, Rank.MARKED)
        decorators = candidate.decorators
        if any(last_name(callee(each.expr)).endswith("overload") for each in decorators):
            return
        if site := next((each.expr for each in decorators if each.marker), None):
            for each in _split_by_name(candidate):
                yield self._definitions.unwrapped(each, site)
        elif registrar := next(filter(None, map(self._registrar_name, decorators)), None):
            yield replace(candidate, obstacles=(UnlistedRegistrar(registrar),))
        elif is_public and function in self._definitions.final_bindings(function)[0]:
            yield replace(candidate, rank=Rank.PUBLIC, is_conditional=False)

    def _registrar_name(self, decorator: Decorator) -> str | None:
        """Return the name of a project's decorator, if it passes its argument to a marker."""
        symbol = self._names.symbol(callee(decorator.expr), decorator.point)
        match symbol:
            case FunctionBinding() if self._definitions.uses_marker(symbol):
                return symbol.dotted
            case AssignBinding(value=Lambda(_, body)) if any(
                self._markers.decorator(call, symbol.point) for call in calls(body)
            ):
                return symbol.dotted
        return None

    def _tool_class(self, cls: ClassBinding) -> Iterator[Candidate | CallSite]:
        for tool in tool_classes.tools_of(self._names, cls):
            if not isinstance(tool, tool_classes.ClassTool):
                yield tool
                continue
            candidate = replace(
                self._definitions.candidate(tool.function, Rank.MARKED),
                registrar=tool.marker,
                owner=cls,
                async_variant=tool.async_variant,
            )
            yield self._definitions.unwrapped(candidate, cls.node.bases[0])


def _module_tool(scope: Scope, statement: Statement, point: ProgramPoint) -> Iterator[CallSite]:
    """Yield the statement that describes a module as a tool, as Strands' `TOOL_SPEC` does."""
    match statement:
        case Assign([Name(name)], value) | AnnAssign(Name(name), _, value) if (
            value and name in frameworks.MODULE_SPECS and scope.kind == "module"
        ):
            # Such a tool is given the whole request, in a parameter of this name.
            functions = (each for each in scope.definitions if isinstance(each, FunctionBinding))
            for each in functions:
                if [param.name for param in each.node.params[:1]] in (["tool"], ["tool_use"]):
                    reason = f"it takes its framework's raw request, which {name} describes"
                    yield UnreadableClass(value, point, each.name, reason)
                    return


def _assigned_name(statement: Statement, call: Call) -> str | None:
    match statement:
        case Assign([Name(name)], value) | AnnAssign(Name(name), _, value) if value is call:
            return name
    return None


def _split_by_name(candidate: Candidate) -> Iterator[Candidate]:
    """Yield a candidate for each name that stacked markers register the function under."""
    stacked = [each for each in candidate.markers if each.framework and each.framework.stacks_names]
    if len(set(map(_name_key, stacked))) < 2:
        yield candidate
        return
    for marker in stacked:
        others = [each for each in stacked if each is not marker]
        kept = tuple(each for each in candidate.decorators if each.marker not in others)
        yield replace(candidate, decorators=kept)


def _name_key(marker: Marker) -> object:
    """Return a value that is equal for markers which plainly give the same name."""
    placed = (marker.by_position() | marker.keywords).get("name")
    if placed is None:
        return None
    expr, _ = placed
    return (expr.value,) if isinstance(expr, Constant) else dotted(expr) or expr
