"""Finds all that the app does around its own calls of a hand-written tool, which frozen calls skip.

A call is followed back from the function to the model's reply, and its result forwards. On the way
the app may choose the tool, parse, log and build messages. Anything else may be a guard.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from ..evaluate.names import Names
from ..evaluate.scopes import (
    Binding,
    DefinitionBinding,
    FunctionBinding,
    ImportBinding,
    ProgramPoint,
    Scope,
)
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Name, Node, Statement, Subscript
from ..source.walk import calls, last_name, used_names, walk, words
from .candidates import Handwritten
from .routing import WHOLE, Routing, is_whole, names_tested, rewrites
from .sites import (
    assigned_at,
    expressions,
    is_passed,
    statement_at,
    statements_with,
    text_of,
    uses_of,
)

_RUNNERS = ("partial", "run_in_executor", "run_sync", "submit", "to_thread", "map")
# Outside the modules that have a tool, only code with such a word can be its dispatcher.
_ABOUT_TOOLS = ("tool*", "Tool*", "handler*", "function_call")


class Dispatchers:
    """Looks at all the code that may lead to one tool. `table` is the statement that links it."""

    def __init__(
        self, names: Names, tool: Handwritten, function: FunctionBinding, table: ProgramPoint | None
    ) -> None:
        self._names, self._tool, self._function, self._table = names, tool, function, table
        self._routing = Routing(names, tool)
        # The functions that a model's call passes through, and the variables that bring it in.
        self._routes: list[tuple[FunctionBinding, set[str]]] = []

    def skipped(self) -> tuple[str, ...]:
        """Name what is not known to be harmless. One place refuses the tool, so that is all."""
        found = (each for each in self._search() if not self._is_ignored(*each))
        for scope, inside in groupby(found, lambda each: each[1].scope):
            place = scope.owner.source if scope.owner else scope.module
            texts = (text_of(self._names, *each).partition("\n")[0].strip() for each in inside)
            return tuple(dict.fromkeys(f"`{each}` in {place}" for each in texts))
        return ()

    def _is_ignored(self, node: Node, point: ProgramPoint) -> bool:
        modules, owner = self._names.modules, point.scope.owner
        if not (file := modules.find(point.scope.module)):
            return False
        pragmas = modules.pragmas(file)
        on_function = pragmas.of(owner.node) if isinstance(owner, FunctionBinding) else set()
        return "TF305" in pragmas.at(modules.text(file).position(node).line) | on_function

    def _search(self) -> Iterator[tuple[Node, ProgramPoint]]:
        names, tool, function = self._names, self._tool, self._function
        near = {tool.point.scope.module, function.module}
        yield from self._conditions(tool.point)
        table = assigned_at(self._table) if self._table else None
        for holder in filter(None, (tool.owner, table, assigned_at(tool.point))):
            for use in uses_of(names, holder):
                near.add(use[1].scope.module)
                is_data = holder not in (tool.owner, table) and not tool.function
                if holder is not tool.owner or is_passed(*use):
                    yield from self._handled(*use, is_data)
        for node, point in uses_of(names, function):
            if not (call := _call_of(node, point)):
                yield from self._handled(node, point) if self._is_sure(node, point) else ()
            elif self._is_chosen(call, point):
                yield from self._on_route(call, point, [*call.args, *call.keywords])
        for call, point in self._looked_up(near):
            whole = (e for e in (*call.args, *call.keywords) if is_whole(e))
            yield from self._on_route(call, point, [*self._lookup(call.func, point)[1], *whole])
        for dispatcher, carried in self._routes:
            params = [each.name for each in dispatcher.node.params if each.name != "self"]
            for node, point in uses_of(names, dispatcher):
                call = _call_of(node, point)
                if call and (self._is_sure(node, point) or self._is_about_tools(point.scope)):
                    given = [*zip(params, call.args, strict=False)]
                    given += ((each.name or "", each.value) for each in call.keywords)
                    passed: list[Node] = [e for key, e in given if key in carried or not key]
                    free = map(Name, carried - {*params})
                    yield from self._on_route(call, point, [*passed, *free])
                elif self._is_sure(node, point):
                    yield from self._handled(node, point)

    def _is_sure(self, node: Expr, point: ProgramPoint) -> bool:
        """Whether a use is more than a method's name on an object whose class is not known."""
        return isinstance(self._names.symbol(node, point), DefinitionBinding)

    def _is_about_tools(self, scope: Scope) -> bool:
        owner = scope.owner
        text = owner.source + text_of(self._names, owner.node, owner.point) if owner else "tool"
        return bool(re.search(r"(?i)tool|handler|function_call|\bname\b", text))

    def _is_chosen(self, call: Call, point: ProgramPoint) -> bool:
        """Whether a call of the tool's function may answer a model, as not every use does."""
        if not (self._is_sure(call.func, point) or self._is_about_tools(point.scope)):
            return False
        is_named = any(self._tool.is_named(e) for arm in point.guards for e in names_tested(arm))
        return is_named or any(map(is_whole, (*call.args[:1], *call.keywords)))

    def _looked_up(self, near: set[str]) -> Iterator[tuple[Call, ProgramPoint]]:
        """Yield the calls that give all of some arguments to a function chosen at run time."""
        names, modules = self._names, self._names.modules
        near.update(modules.matching(self._function.module.rpartition(".")[2], ""))
        others = (each for word in _ABOUT_TOOLS for each in modules.matching(word, ""))
        for module in names.scopes(sorted({*near, *others})):
            for point, statement in statements_with(module):
                for made in calls(*expressions(statement)):
                    for call in _as_run(made):
                        if (
                            any(map(is_whole, (*call.args, *call.keywords)))
                            and self._is_unknown(call.func, point)
                            and (module.module in near or self._is_about_tools(point.scope))
                            and not self._only_decorates(point.scope)
                        ):
                            yield call, point

    def _is_unknown(self, function: Expr, point: ProgramPoint) -> bool:
        match function:
            case Attribute(_, name):
                return name in ("function", "func", "fn", "handler", "callback", "callable")
            case Name(name):
                symbol = self._names.symbol(function, point)
                is_variable = isinstance(symbol, Binding | None)
                is_defined = isinstance(symbol, DefinitionBinding | ImportBinding)
                return is_variable and not is_defined and name != "cls"
        return isinstance(function, Subscript | Call)

    def _only_decorates(self, scope: Scope) -> bool:
        """Whether a scope is a decorator's wrapper, which frozen calls go through as well."""
        wrapper = scope
        while scope.outer and scope.outer.scope.kind == "function":
            scope = scope.outer.scope
        name, matching = scope.owner.name if scope.owner else "", self._names.modules.matching
        if scope is wrapper or not matching(name, rf"@{name}\b"):
            return False
        # One that stores its wrapper and leaves the function as it was is not gone through.
        outer = wrapper.outer and wrapper.outer.scope.owner
        returned = [each for each, _ in outer.results] if isinstance(outer, FunctionBinding) else []
        is_returned = wrapper.owner and wrapper.owner.name in used_names(*returned)
        return bool(is_returned) and not matching(name, rf"(?<![@\w])(?<!def ){name}\(")

    def _lookup(self, expr: Expr, point: ProgramPoint) -> tuple[set[str], list[Expr]]:
        """Return the words of the table that a function is taken from, and each computed key."""
        known, keys = set[str](), list[Expr]()
        while True:
            known.add(last_name(expr))
            if last_name(expr) in point.scope.bindings and point.scope.kind == "function":
                expr, point = self._names.expand(expr, point)
            match expr:
                case (
                    Subscript(expr, key)
                    | Call(Attribute(expr, "get"), [key, *_])
                    | Call(Name("getattr"), [expr, key, *_])
                ):
                    keys += [] if isinstance(key, Constant) else [key]
                case Attribute(expr, name):
                    known.add(name)
                case _:
                    return known, keys

    def _handled(
        self, node: Expr, point: ProgramPoint, is_data: bool = False
    ) -> Iterator[tuple[Node, ProgramPoint]]:
        """Yield what may filter or wrap the tool where its function, or what holds it, is named."""
        statement, routing = statement_at(point), self._routing
        if isinstance(statement, nodes.Delete):
            yield statement, point
        if isinstance(statement, nodes.ExprStatement | nodes.AugAssign) or point is self._table:
            yield from self._conditions(point)
        # A call for its effect alone registers the tool.
        plain = (self._tool.node, isinstance(statement, nodes.ExprStatement) and statement.value)
        for part in (e for e in walk(*expressions(statement)) if node in walk(e)):
            suspects: Iterable[Node] = ()
            match part:
                case nodes.Comprehension(_, item, clauses) if node in walk(*clauses):
                    tests = [test for each in clauses for test in each.tests]
                    suspects = [
                        *tests,
                        *self._routing.unknown_calls([] if is_data else [item], point),
                    ]
                case nodes.IfExp(test) if node not in walk(test):
                    suspects = [test]
                case Call(Attribute(held, "pop" | "remove" | "clear")) if held is node:
                    suspects = [part]
                case Call(_, args, keywords) if not (is_data or part in plain):
                    given = (e for e in keywords if e.name not in ("tools", "on_call_tool"))
                    if node in walk(*args, *given) and not routing.is_harmless(part, point):
                        suspects = [part]
            yield from ((each, point) for each in suspects)

    def _conditions(self, point: ProgramPoint) -> Iterator[tuple[Node, ProgramPoint]]:
        """Yield the tests that decide whether a statement offers the tool."""
        for arm in point.guards:
            tests = (
                each for each in arm.tests[: arm.arm + 1] if not self._routing.routes_only(each, ())
            )
            yield from ((each, arm.start) for each in tests)

    def _on_route(
        self, call: Call, point: ProgramPoint, given: Iterable[Node]
    ) -> Iterator[tuple[Node, ProgramPoint]]:
        """Judge one function on a call's way. `given` are the parts that come from the model."""
        scope, owner = point.scope, point.scope.owner
        if any(map(self._routing.is_for_another, point.guards)):
            return
        carried, start = self._origins(used_names(*given), point)
        if isinstance(owner, FunctionBinding) and start < 0:
            if all(owner is not each for each, _ in self._routes):
                own = {each.name for each in owner.node.params}
                self._routes.append((owner, carried - (scope.bindings.keys() - own)))
            decorators = (
                e for e in owner.node.decorators if not self._routing.is_harmless(e, owner.point)
            )
            yield from ((each, point) for each in decorators)
        known, keys = self._lookup(call.func, point)
        # A second key chooses among tables, as by the user's role.
        yield from ((each, point) for each in keys[1:])
        known |= carried | {self._tool.name} | set(filter(WHOLE.fullmatch, words(call)))
        results = set[str]()
        for at, statement in scope.statements[max(start, 0) :]:
            parts = expressions(statement)
            has_result = at.at == point.at or not results.isdisjoint(used_names(*parts))
            is_reached = at.at <= point.at or has_result
            if is_reached and not any(map(self._routing.is_for_another, at.guards)):
                results |= _receivers(statement) if has_result else set()
                suspects = [
                    *self._routing.tests(statement, at, point, known | results),
                    *(e for e in self._routing.unknown_calls(parts, at) if not _is_same(e, call)),
                    *rewrites(statement, carried, call),
                ]
                yield from ((each, at) for each in suspects)

    def _origins(self, given: set[str], point: ProgramPoint) -> tuple[set[str], int]:
        """Return the variables that some are made from, and where the first is bound.

        What comes before the model's reply is part of the conversation, which stays the app's own.
        A parameter, or a variable of an outer function, is bound at -1.
        """
        scope, carried, start = point.scope, [*given], point.at
        parts = [*walk(*expressions(statement_at(point)))]
        carried += used_names(*(e.iterable for e in parts if isinstance(e, nodes.ForClause)))
        outer = scope.outer.scope if scope.outer else scope
        for name in carried:
            if outer.kind == "function" and name in outer.bindings.keys() - scope.bindings.keys():
                start = -1
            for each in (e for e in scope.bindings.get(name, ()) if e.point.at <= point.at):
                if isinstance(each, DefinitionBinding | ImportBinding):
                    continue
                start = min(start, each.point.at)
                parts = expressions(statement_at(each.point))
                if not any(self._routing.asks_model(e, each.point) for e in calls(*parts)):
                    carried += used_names(*parts) - {*carried, "self"}
        return set(carried), start


def _as_run(call: Call) -> Iterator[Call]:
    """Yield a call, or those that it may stand for if it is one such as `to_thread(f, x)`."""
    if last_name(call.func) not in _RUNNERS:
        yield call
        return
    at = int(last_name(call.func) == "run_in_executor")
    for function in call.args[at : at + 1]:
        yield Call(function, call.args[at + 1 :], call.keywords, start=call.start, end=call.end)


def _is_same(one: Node, other: Node) -> bool:
    return (one.start, one.end) == (other.start, other.end)


def _call_of(function: Expr, point: ProgramPoint) -> Call | None:
    made = (run for each in calls(*expressions(statement_at(point))) for run in _as_run(each))
    return next((each for each in made if each.func is function), None)


def _receivers(statement: Statement) -> set[str]:
    """Name the variables that a statement puts its value in."""
    match statement:
        case nodes.Assign(targets):
            return used_names(*targets)
        case nodes.AnnAssign(target) | nodes.AugAssign(target) | nodes.For(target):
            return used_names(target)
        case nodes.ExprStatement(Call(Attribute(Name(name), "append" | "extend"))):
            return {name}
    return set()
