"""Computes the checksums that tie a frozen tool, or a recorded fact, to its source."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Names
from ..evaluate.scopes import ClassBinding, FunctionBinding, ProgramPoint
from ..model.call_plan import Declarations
from ..runtime.stale.checksums import BODY, FIELDS, USES, ScopeIndex, checksum_of
from ..runtime.stale.trees import written
from ..source import nodes
from ..source.nodes import Node
from ..source.python_tree import python_tree
from ..source.walk import last_name, walk
from . import sites
from .candidates import Candidate, Handwritten
from .declarations import READ, SHALLOW, DeclarationSearch, Use
from .flow.records import Site

_TOOL_ROLES = ("tools", "tools-by-name", "toolsets")


def tool_declarations(
    interpreter: Interpreter, candidate: Candidate, hidden: Collection[str]
) -> tuple[Declarations, ...]:
    """Return the checksum of a tool's declarations in each module that has any."""
    search = _tool_search(interpreter)
    return _checksums(search.names, search.selectors(search.tool, candidate, hidden))


def fact_checksum(
    interpreter: Interpreter, roots: Sequence[Node], point: ProgramPoint, are_called: bool
) -> str:
    """Cover some nodes, with every declaration of the project that their names lead to."""
    search = DeclarationSearch(interpreter, is_recorded=True)
    texts = [written_node(interpreter.names, each, point) for each in roots]
    for root in roots:
        selectors = search.selectors(search.follow, root, point, Use(calls=are_called))
        texts += [each.checksum for each in _checksums(search.names, selectors)]
    return checksum_of(texts)


def definition_checksum(interpreter: Interpreter, written: Handwritten) -> str:
    """Cover the code that writes a definition."""
    search = _ToolSearch(interpreter, is_recorded=True)
    selectors = search.selectors(search.handwritten, written)
    return checksum_of(each.checksum for each in _checksums(search.names, selectors))


def listed_checksum(interpreter: Interpreter, candidate: Candidate) -> str:
    """Cover all that a tool is read from, and any code that then edits its definition."""
    search = _ToolSearch(interpreter, is_recorded=True)
    found = [search.selectors(search.tool, candidate, ())]
    found += (search.selectors(search.edit, site) for site in candidate.edits)
    return checksum_of(each.checksum for part in found for each in _checksums(search.names, part))


def written_node(names: Names, node: Node, point: ProgramPoint) -> str:
    """Write an expression, a parameter or a simple statement, whatever its layout."""
    text = sites.text_of(names, node, point)
    if not isinstance(node, nodes.Statement):
        text = f"def f({text}\n): pass" if isinstance(node, nodes.Param) else f"[({text}\n)]"
    try:
        return " ".join(map(written, python_tree(text)[0].body))
    except SyntaxError:
        return text


def _checksums(names: Names, by_module: dict[str, set[str]]) -> tuple[Declarations, ...]:
    modules = names.modules
    return tuple(
        Declarations(module, *_checksum(modules.text(file).text, frozenset(selectors)))
        for module, selectors in sorted(by_module.items())
        if (file := modules.find(module))
    )


@lru_cache(maxsize=1024)
def _checksum(source: str, selectors: frozenset[str]) -> tuple[str, str]:
    kept = sorted(each for each in selectors if not _is_covered(each, selectors))
    outline = _outline(source)
    return outline.checksum(kept) if outline else "", " ".join(kept)


@lru_cache(maxsize=128)
def _outline(source: str) -> ScopeIndex | None:
    try:
        return ScopeIndex.of(*python_tree(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # libcst accepts a little that this Python does not. The planner reports it.
        return None


def _is_covered(selector: str, selectors: frozenset[str]) -> bool:
    """Whether another selector selects all that this one does."""
    name, _, extent = selector.partition(":")
    parent = name.rpartition(".")[0]
    if extent:
        return extent == USES and f"{parent}:{BODY}" in selectors
    wider = [f"{name}:{USES}", *(f"{n}:{e}" for n in (name, parent) for e in (BODY, FIELDS))]
    return not selectors.isdisjoint(wider)


class _ToolSearch(DeclarationSearch):
    """Starts the search from all that a tool was read from."""

    def tool(self, candidate: Candidate, hidden: Collection[str]) -> None:
        for function in (candidate.function, candidate.wrapper, candidate.async_variant):
            if function:
                self._tool_function(function, hidden)
        method, cls = candidate.function.node, candidate.function.point.scope.owner
        if cls and method.doc is None and any(e.inherits_docstring for e in candidate.frameworks):
            for base in self.names.project_classes(cls):
                self.select(base.inner, method.name, USES)
        for decorator in candidate.decorators:
            self.follow(decorator.expr, decorator.point, Use(calls=1))
        if candidate.handwritten:
            self.handwritten(candidate.handwritten)
        if candidate.owner:
            self._owner(candidate.owner, candidate)
        if candidate.variable:
            self.select(*candidate.variable, USES)
            self.attributes(*candidate.variable)
        for point in candidate.read_from:
            self._registration(point, candidate.function.name)
        body = candidate.function.node
        for site in candidate.holders:
            is_inside = body.header_end <= site.start < body.end
            if not (is_inside and site.module == candidate.function.module):
                self.then(self._holder, site)
        placed = [*candidate.bound.values()]
        for marker in candidate.markers:
            placed += [*marker.args, *marker.keywords.values()]
            placed += [each for _, each in marker.inherited.values()]
            # The contract has a checksum of a condition, body and all.
            if condition := marker.keywords.get("requires_confirmation"):
                self.then(self.follow, *condition, Use(calls=1))
        own = (candidate.wrapper or candidate.function).point
        for expr, point in placed:
            self.then(self.follow, expr, point)
            if point is not own:
                self._registration(point, candidate.function.name)

    def handwritten(self, written: Handwritten) -> None:
        """Select the code that writes a definition."""
        node, point = written.node, written.point
        for each in written.helpers:
            self.then(self._body, each, 1)
        if written.owner:
            self.then(self.name_in, written.owner.point.scope, written.owner.name, READ)
        if not isinstance(node, nodes.Definition):
            self.follow(node, point)
            self._written_at(point)

    def edit(self, site: Site) -> None:
        """Select the function that is or holds an edit, or else its statement."""
        _, point = sites.expression_at(self.names, site)
        overrides = (e for e in point.scope.definitions if e.node is sites.statement_at(point))
        if isinstance(function := next(overrides, point.scope.owner), FunctionBinding):
            self.select(function.point.scope, function.name, USES)
            self._body(function, 1)
        else:
            self.statement(point, Use(calls=1))
            self._written_at(point)

    def _written_at(self, point: ProgramPoint) -> None:
        """Select a statement that holds a definition, and the loops around it."""
        scope, statement = point.scope, sites.statement_at(point)
        self.surroundings(point)
        for guard in point.guards:
            self.statement(guard.start, SHALLOW)
        if assigned := _assigned(statement):
            self.select(scope, assigned, USES)
        elif scope.owner:
            self.select(scope.owner.point.scope, scope.owner.name, BODY)
        else:
            first = next((e.id for e in walk(statement) if isinstance(e, nodes.Name)), "")
            self.select(scope, first, USES)
            self.select(scope, f"{first}()", USES)

    def _tool_function(self, function: FunctionBinding, hidden: Collection[str]) -> None:
        node = function.node
        self.select(function.point.scope, function.name, USES)
        self.attributes(function.point.scope, function.name)
        self.surroundings(function.point)
        for param in node.params:
            use = Use(identifies=True) if param.name in hidden else READ
            for expr in (param.annotation, param.default):
                self.follow(expr, function.header, use)
        for each in (node.returns, *node.type_params):
            self.follow(each, function.header)

    def _owner(self, owner: ClassBinding, candidate: Candidate) -> None:
        """Select the class that a method was found on. Any ancestor may come to override it."""
        is_tool_class = candidate.tool_class is not None
        self.surroundings(owner.point)
        self.then(self.name_in, owner.point.scope, owner.name, Use(identifies=not is_tool_class))
        for cls in self.names.project_classes(owner):
            # Any method of a tool class may mean something to its framework.
            self.select(cls.point.scope, cls.name, BODY if is_tool_class else "")
            self.select(cls.inner, candidate.function.name)

    def _registration(self, point: ProgramPoint, own_name: str) -> None:
        """Select a statement that a registration was read from, by a name that it holds."""
        if not 0 <= point.at < len(point.scope.statements):
            return
        point, statement = point.scope.statements[point.at]
        self.then(self.surroundings, point)
        if isinstance(statement, nodes.Definition):
            self.select(point.scope, statement.name)
            return
        # The function's own name leaves out the statements that register other tools.
        passed = _names_passed(statement)
        for name in [own_name] if own_name in passed else passed:
            self.select(point.scope, name, USES)
        self.then(self.statement, point, SHALLOW)

    def _holder(self, site: Site) -> None:
        """Select the statement that makes a server, agent or toolset, which may gain a guard."""
        call, point = sites.expression_at(self.names, site)
        if not isinstance(call, nodes.Call):
            return
        # Its other tools have no bearing on this one.
        arguments = list(self.arguments(call, point))
        for value, role in arguments:
            if role not in _TOOL_ROLES:
                self.follow(value, point, SHALLOW)
        values = (each for value, _ in arguments for each in walk(value))
        if name := _assigned(sites.statement_at(point)):
            self.select(point.scope, name, USES if point.scope.kind == "module" else "")
        elif name := next((each.id for each in values if isinstance(each, nodes.Name)), ""):
            self.select(point.scope, name, USES)


def _assigned(statement: nodes.Statement) -> str:
    match statement:
        case nodes.Assign([nodes.Name(name)]) | nodes.AnnAssign(nodes.Name(name)):
            return name
    return ""


# The tools of one module share an interpreter, and so a search.
_tool_search = lru_cache(maxsize=1)(_ToolSearch)


# Cached, since each of thousands of tools may ask about the same list.
@lru_cache(maxsize=32)
def _names_passed(statement: nodes.Statement) -> frozenset[str]:
    """Return the names, attributes and keywords in a statement, less those that it calls."""
    targets = statement.targets if isinstance(statement, nodes.Assign) else ()
    inside = list(walk(*targets, *sites.expressions(statement)))
    called = {each.func for each in inside if isinstance(each, nodes.Call)}
    return frozenset(
        (each.name or "" if isinstance(each, nodes.Keyword) else last_name(each))
        for each in inside
        if isinstance(each, nodes.Name | nodes.Attribute | nodes.Keyword) and each not in called
    ) - {"", "self"}
