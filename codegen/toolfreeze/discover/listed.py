"""Finds the functions and methods that the `functions` setting names."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..source.nodes import Constant, Name
from ..source.walk import callee, last_name
from .candidates import Candidate, Rank, UnmatchedPattern
from .definitions import Definitions
from .markers import Marker

_NOT_CALLED = ("property", "cached_property", "setter", "getter", "deleter", "abstractmethod")


def listed_in(
    names: Names, definitions: Definitions, scope: Scope, pattern: str
) -> Iterator[Candidate | UnmatchedPattern]:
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
        yield UnmatchedPattern(None, ProgramPoint(scope), pattern)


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
