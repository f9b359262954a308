"""Finds the syntax at a site, and the point at which its names are looked up."""

from __future__ import annotations

from ..evaluate.names import Names
from ..evaluate.scopes import DefinitionBinding, Placed, ProgramPoint, Scope
from ..source import nodes
from ..source.walk import children, walk
from .flow.records import Argument, Site


def _scope_at(scope: Scope, site: Site) -> Scope:
    for each in scope.definitions:
        if each.node.header_end <= site.start < each.node.end:
            return _scope_at(each.inner, site)
    return scope


def _is_at(node: nodes.Node, site: Site) -> bool:
    return (node.start, node.end) == (site.start, site.end)


def definition_at(names: Names, site: Site) -> DefinitionBinding | None:
    """Return the function or class whose definition spans a site. Raises NotStaticError."""
    scope = names.scope(site.module)
    definitions = _scope_at(scope, site).definitions if scope else ()
    return next((each for each in definitions if _is_at(each.node, site)), None)


def expression_at(names: Names, site: Site) -> Placed:
    """Return the expression at a site, or the name that is defined there, or else Opaque."""
    top = names.scope(site.module) or Scope(site.module, "module", ())
    scope = _scope_at(top, site)
    # A statement comes before those inside it, so the last one that fits is the innermost.
    for point, statement in reversed(scope.statements):
        if not statement.start <= site.start < statement.end:
            continue
        if isinstance(statement, nodes.Definition) and _is_at(statement, site):
            return nodes.Name(statement.name), ProgramPoint(scope, point.at + 1, point.guards)
        # A site in a decorator or a signature is no reason to parse the body.
        in_header = isinstance(statement, nodes.Definition) and site.start < statement.header_end
        for node in walk(*children(statement, with_body=not in_header), into_definitions=True):
            if _is_at(node, site) and isinstance(node, nodes.Expr):
                return node, point
        return nodes.Opaque(), point
    return nodes.Opaque(), ProgramPoint(scope)


def text_of(names: Names, node: nodes.Node, point: ProgramPoint, end: int = 0) -> str:
    """Return a node's source, or the part up to `end`. It is "" if no file holds the node."""
    file = names.modules.find(point.scope.module)
    return names.modules.text(file).text[node.start : end or node.end] if file else ""


def placed(names: Names, argument: Argument) -> Placed:
    """Return the syntax that gives an argument's value."""
    expr, point = expression_at(names, argument.site)
    return argument.literal or expr, point
