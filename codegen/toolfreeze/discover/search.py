"""Finds a module's tools at any depth: marked, registered, tool classes, public or listed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from .. import frameworks
from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..source.nodes import AnnAssign, Assign, Constant, Name, Statement
from ..source.walk import callee, dotted, last_name
from . import tool_classes
from .candidates import Candidate, Found, ModuleProblem, Rank
from .definitions import Definitions
from .flow.records import FlowFacts, Site
from .markers import Marker
from .registrations import registered
from .sites import expression_at

_NOT_CALLED = ("property", "cached_property", "setter", "getter", "deleter", "abstractmethod")


class ToolFinder:
    """Walks the scopes of a module. With `public`, every public function is a tool."""

    def __init__(self, names: Names, definitions: Definitions, public: bool) -> None:
        self._names = names
        self._definitions = definitions
        self._public = public

    def run(self, scope: Scope, facts: FlowFacts) -> list[Found]:
        """Return a module's candidates, and the problems that belong to none."""
        registrations = facts.registrations.get(scope.module, ())
        # What these register is not the decorated function as it stands.
        altered = {each.use for each in registrations if each.partial or each.owner}
        found = [each for each in self._scope(scope) if altered.isdisjoint(_decorator_sites(each))]
        decorators = {site for each in found for site in _decorator_sites(each)}
        calls = [each for each in registrations if each.use not in decorators]
        for site in facts.instances.get(scope.module, ()):
            found += tool_classes.configured_by(self._names, *expression_at(self._names, site))
        return [*found, *registered(self._names, self._definitions, calls)]

    def _scope(self, scope: Scope) -> Iterator[Found]:
        for binding in scope.definitions:
            if isinstance(binding, ClassBinding):
                yield from tool_classes.tools_of(self._names, self._definitions, binding)
            elif isinstance(binding, FunctionBinding):
                yield from self._function(binding)
                # Reading a body means parsing it.
                if not binding.node.may_mention("def", "class"):
                    continue
            yield from self._scope(binding.inner)
        for _, statement in scope.statements:
            yield from _module_tool(scope, statement)

    def _function(self, function: FunctionBinding) -> Iterator[Found]:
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
        if candidate.markers:
            for each in _split_by_name(candidate):
                yield from self._definitions.unwrapped(each)
        elif is_public and function in self._definitions.final_bindings(function)[0]:
            yield replace(candidate, rank=Rank.PUBLIC, is_conditional=False)


def listed_in(
    names: Names, definitions: Definitions, scope: Scope, pattern: str
) -> Iterator[Found]:
    """Yield a candidate for each function of a module that a `module:qualname` pattern fits."""
    *classes, last = pattern.partition(":")[2].split(".")
    owners: list[ClassBinding | None] = [None]
    for part in classes:
        members = (each for owner in owners for _, each in _members(names, scope, owner, part))
        owners = [each for each in members if isinstance(each, ClassBinding)]
    is_found = False
    for owner in owners:
        for name, function in _members(names, scope, owner, last):
            if not isinstance(function, FunctionBinding):
                continue
            if any(last_name(callee(each)) in _NOT_CALLED for each in function.node.decorators):
                continue
            is_found = True
            candidate = definitions.candidate(function, Rank.LISTED)
            # It has no framework, so the marker only gives the name, unless a decorator does.
            keywords = {} if candidate.markers else {"name": (Constant(name), function.point)}
            marker = Marker("functions", keywords=dict(keywords.items()))
            yield replace(candidate, registrar=marker, owner=owner, is_conditional=False)
    if not is_found:
        message = f"`functions` has the entry {pattern!r}, which fits no function"
        yield ModuleProblem("unmatched-pattern", message)


def _members(
    names: Names, module: Scope, owner: ClassBinding | None, pattern: str
) -> Iterator[tuple[str, Binding]]:
    """Yield what a class, or else the module, holds under the names that fit a pattern.

    A wildcard leaves out private names, and the names that a module only imports.
    """
    scopes = [each.inner for each in names.project_classes(owner)] if owner else [module]
    defined = dict.fromkeys(each.name for scope in scopes for each in scope.definitions)
    public = (each for each in defined if each[0] != "_" and fnmatchcase(each, pattern))
    for name in [pattern] if pattern.isidentifier() else public:
        if owner:
            yield from ((name, each) for each in names.class_attribute(owner, name)[:1])
        elif own := [each for each in module.definitions if each.name == name]:
            yield name, own[-1]
        elif isinstance(symbol := names.symbol(Name(name), ProgramPoint(module)), Binding):
            yield name, symbol


def _module_tool(scope: Scope, statement: Statement) -> Iterator[ModuleProblem]:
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
                    yield tool_classes.unreadable(each.name, reason, value)
                    return


def _decorator_sites(found: Found) -> set[Site]:
    decorators = found.decorators if isinstance(found, Candidate) else ()
    return {Site.of(each.point.scope.module, each.expr) for each in decorators}


def _split_by_name(candidate: Candidate) -> Iterator[Candidate]:
    """Yield a candidate for each name that stacked or forwarded markers give it."""
    stacked = [
        each
        for each in candidate.markers
        if each.framework and each.framework is not frameworks.TOOLFREEZE
        if each.framework.stacks_names or each in candidate.forwarded
    ]
    if len(set(map(_name_key, stacked))) < 2:
        yield candidate
        return
    for marker in stacked:
        others = [each for each in stacked if each is not marker]
        kept = tuple(each for each in candidate.decorators if each.marker not in others)
        forwarded = tuple(each for each in candidate.forwarded if each not in others)
        yield replace(candidate, decorators=kept, forwarded=forwarded)


def _name_key(marker: Marker) -> object:
    """Return a value that is equal for markers which plainly give the same name."""
    placed = (marker.by_position() | marker.keywords).get("name")
    if placed is None:
        return None
    expr, _ = placed
    return (expr.value,) if isinstance(expr, Constant) else dotted(expr) or expr
