"""Finds a module's tools at any depth: marked, registered, tool classes, public or listed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from .. import frameworks
from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..source.nodes import Constant, Name
from ..source.walk import callee, dotted, last_name
from . import tool_classes
from .arguments import Keywords
from .candidates import Candidate, Found, ModuleProblem, Rank
from .definitions import Definitions
from .flow.records import FlowFacts, Site
from .markers import Marker
from .sites import expression_at, value_of

_NOT_CALLED = {"property", "cached_property", "setter", "getter", "deleter", "abstractmethod"}


def tools_in(definitions: Definitions, scope: Scope, facts: FlowFacts, public: bool) -> list[Found]:
    """Return a module's candidates, and the problems that belong to none.

    With `public`, every public function is a tool.
    """
    names, registrations = definitions.names, facts.registrations.get(scope.module, ())
    # What these register is not the decorated function as it stands.
    altered = {each.use for each in registrations if each.partial or each.owner}
    found = [e for e in _defined(definitions, scope, public) if not altered & _decorator_sites(e)]
    decorators = {site for each in found for site in _decorator_sites(each)}
    found += _module_tool(scope)
    for site in facts.instances.get(scope.module, ()):
        found += tool_classes.configured_by(names, *expression_at(names, site))
    for each in registrations:
        found += () if each.use in decorators else definitions.registered(each)
    return found


def _defined(definitions: Definitions, scope: Scope, public: bool) -> Iterator[Found]:
    for each in scope.definitions:
        is_public = public and not each.name.startswith("_")
        if isinstance(each, ClassBinding):
            yield from tool_classes.tools_of(definitions, each)
        elif isinstance(each, FunctionBinding) and (each.node.decorators or is_public):
            yield from _function(definitions, each, is_public)
        # Reading a body means parsing it.
        if each.node.may_mention("def", "class"):
            yield from _defined(definitions, each.inner, public=False)


def _function(definitions: Definitions, function: FunctionBinding, public: bool) -> Iterator[Found]:
    candidate = definitions.candidate(function, Rank.MARKED)
    if any(last_name(callee(each.expr)).endswith("overload") for each in candidate.decorators):
        return
    if candidate.markers:
        for each in _split_by_name(candidate):
            yield from definitions.unwrapped(each)
    elif public and function in definitions.final_bindings(function)[0]:
        yield replace(candidate, rank=Rank.PUBLIC, is_conditional=False)


def listed_in(definitions: Definitions, scope: Scope, pattern: str) -> list[Found]:
    """Make a candidate of each function of a module that a `module:qualname` pattern fits."""
    *classes, last = pattern.partition(":")[2].split(".")
    members = partial(_members, definitions.names, scope)
    owners: list[ClassBinding | None] = [None]
    for part in classes:
        owners = [e for cls in owners for _, e in members(cls, part) if isinstance(e, ClassBinding)]
    found: list[Found] = []
    for owner in owners:
        for name, function in members(owner, last):
            if isinstance(function, FunctionBinding) and _NOT_CALLED.isdisjoint(
                last_name(callee(each)) for each in function.node.decorators
            ):
                candidate = definitions.candidate(function, Rank.LISTED)
                # It has no framework, so the marker only gives the name, unless a decorator does.
                named: Keywords = {"name": (Constant(name), function.point)}
                marker = Marker("functions", keywords={} if candidate.markers else named)
                found += [replace(candidate, registrar=marker, owner=owner, is_conditional=False)]
    message = f"`functions` has the entry {pattern!r}, which fits no function"
    return found or [ModuleProblem("unmatched-pattern", message)]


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


def _module_tool(scope: Scope) -> Iterator[ModuleProblem]:
    """Report a module that is described as a tool, as by Strands' `TOOL_SPEC`."""
    for spec in (each for name in frameworks.MODULE_SPECS for each in scope.bindings.get(name, ())):
        # Such a tool is given the whole request, in a parameter of this name.
        functions = (each.node for each in scope.definitions if isinstance(each, FunctionBinding))
        takers = [e for e in functions if e.params and e.params[0].name in ("tool", "tool_use")]
        if takers and (value := value_of(spec)):
            reason = f"it takes its framework's raw request, which {spec.name} describes"
            message = f"{takers[0].name} is not frozen: {reason}"
            yield ModuleProblem("unreadable-tool-class", message, value)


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
    expr, _ = marker.given.get("name", (Constant(None), None))
    return (expr.value,) if isinstance(expr, Constant) else dotted(expr) or expr
