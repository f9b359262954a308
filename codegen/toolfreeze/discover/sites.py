"""Finds the syntax at a site or a point, and the places where a name is used."""

from collections.abc import Iterator

from ..evaluate.hints import unquoted
from ..evaluate.names import MemberSymbol, Names
from ..evaluate.scopes import Binding, DefinitionBinding, Placed, ProgramPoint, Scope
from ..source import nodes
from ..source.walk import children, last_name, walk
from .flow.records import Argument, Site


def _scope_at(scope: Scope, site: Site) -> Scope:
    for each in scope.definitions:
        if each.node.header_end <= site.start < each.node.end:
            return _scope_at(each.inner, site)
    return scope


def is_at(node: nodes.Node, span: Site | nodes.Node) -> bool:
    return (node.start, node.end) == (span.start, span.end)


def definition_at(names: Names, site: Site) -> DefinitionBinding | None:
    """Return the function or class whose definition spans a site. Raises NotStaticError."""
    scope = names.scope(site.module)
    definitions = _scope_at(scope, site).definitions if scope else ()
    return next((each for each in definitions if is_at(each.node, site)), None)


def expression_at(names: Names, site: Site) -> Placed:
    """Return the expression at a site, or the name that is defined there, or else Opaque."""
    top = names.scope(site.module) or Scope(site.module, "module", ())
    scope = _scope_at(top, site)
    # A statement comes before those inside it, so the last one that fits is the innermost.
    for point, statement in reversed(scope.statements):
        if not statement.start <= site.start < statement.end:
            continue
        if isinstance(statement, nodes.Definition) and is_at(statement, site):
            return nodes.Name(statement.name), ProgramPoint(scope, point.at + 1, point.guards)
        # A site in a decorator or a signature is no reason to parse the body.
        in_header = isinstance(statement, nodes.Definition) and site.start < statement.header_end
        for node in walk(*children(statement, with_body=not in_header), into_definitions=True):
            if is_at(node, site) and isinstance(node, nodes.Expr):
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


def inits_of(cls: DefinitionBinding) -> list[DefinitionBinding]:
    return [each for each in cls.inner.definitions if each.name == "__init__"]


def statement_at(point: ProgramPoint) -> nodes.Statement:
    """Return the statement at a point. At the start or the end of a scope, it is an empty one."""
    is_inside = 0 <= point.at < len(point.scope.statements)
    return point.scope.statements[point.at][1] if is_inside else nodes.Global(())


def loops_around(point: ProgramPoint) -> list[tuple[nodes.ForClause, ProgramPoint]]:
    """Return the `for` statements that a point is in, each as a clause and where it starts."""
    around = ((statement_at(each.start), each.start) for each in point.guards if not each.arm)
    loops = ((each, start) for each, start in around if isinstance(each, nodes.For))
    return [(nodes.ForClause(each.target, each.iterable, ()), start) for each, start in loops]


def value_of(binding: object) -> nodes.Expr | None:
    """Return what a variable or a field is assigned."""
    return getattr(binding, "value", None)


def expressions(statement: nodes.Statement) -> list[nodes.Node]:
    """Return the expressions that a statement itself reads, without those of its blocks."""
    match statement:
        case nodes.Definition():
            return []
        case nodes.If(branches):
            return [branch.test for branch in branches]
        case nodes.Assign(_, value) | nodes.For(_, value):
            return [value]
        case nodes.AnnAssign(_, annotation, default):
            return [annotation, *([default] if default else [])]
    blocks = (nodes.Statement, nodes.Handler, nodes.Case)
    return [each for each in children(statement) if not isinstance(each, blocks)]


def assigned_at(point: ProgramPoint) -> Binding | None:
    """Return the variable that a statement assigns to or adds to."""
    match statement_at(point):
        case (
            nodes.Assign([nodes.Name(name) | nodes.Subscript(nodes.Name(name))])
            | nodes.AnnAssign(nodes.Name(name))
            | nodes.AugAssign(nodes.Name(name))
            | nodes.ExprStatement(
                nodes.Call(nodes.Attribute(nodes.Name(name), "append" | "extend" | "insert"))
            )
        ):
            earlier = (e for e in point.scope.bindings.get(name, ()) if e.point.at <= point.at)
            return max(earlier, key=lambda each: each.point.at, default=None)
    return None


def statements_with(scope: Scope, *words: str) -> Iterator[tuple[ProgramPoint, nodes.Statement]]:
    """Yield the statements at any depth. With `words`, a body that has none is not parsed."""
    yield from scope.statements
    for each in scope.definitions:
        if not words or each.node.may_mention(*words):
            yield from statements_with(each.inner, *words)


def uses_of(names: Names, binding: Binding) -> Iterator[Placed]:
    """Yield each expression that names a binding. A method may be that of any unknown object."""
    home = binding.point.scope
    is_local = home.kind == "function"
    for scope in [home] if is_local else names.scopes(names.modules.matching(binding.name, "")):
        imported = (each for found in scope.bindings.values() for each in found)
        aliases = {e.name for e in imported if getattr(e, "attribute", None) == binding.name}
        aliases.add(binding.name)
        for point, statement in statements_with(scope, *aliases):
            for node in walk(*expressions(statement)):
                if not isinstance(node, nodes.Name | nodes.Attribute):
                    continue
                if last_name(node) in aliases and _may_be(names, node, point, binding):
                    yield node, point


def _may_be(names: Names, node: nodes.Expr, point: ProgramPoint, binding: Binding) -> bool:
    symbol, home = names.symbol(node, point), binding.point.scope
    cls = home.owner if home.kind == "class" else None
    if isinstance(symbol, MemberSymbol | None):
        return bool(cls) == isinstance(node, nodes.Attribute)
    # A call of a base class's method may reach the one that overrides it.
    if cls and isinstance(symbol, Binding):
        return symbol.point.scope.owner in names.bases(cls)
    return symbol.dotted == binding.dotted


def is_passed(name: nodes.Expr, point: ProgramPoint) -> bool:
    """Whether a statement calls what a name holds, or puts that in a collection or a call."""
    for part in walk(*expressions(statement_at(point))):
        match part:
            case nodes.Call(nodes.Name("isinstance" | "issubclass" | "cast")) if name in walk(part):
                return False
            case nodes.Call() | nodes.Keyword() | nodes.DictItem() | nodes.List() | nodes.Tuple():
                if name in children(part):
                    return True
    return False


def mentioned(names: Names, expr: nodes.Expr, point: ProgramPoint) -> Iterator[str]:
    """Yield the full name of each thing that a hint or a default names, through one alias."""
    expr, point = names.expand(expr, point)
    named = (e for e in walk(unquoted(expr)) if isinstance(e, nodes.Name | nodes.Attribute))
    return (names.canonical(each, point) for each in named)
