"""Finds all that the app does around its own calls of a hand-written tool, which frozen calls skip.

A call is followed back from the function to the model's reply, and its result forwards. On the way
the app may choose the tool, parse, log and build messages. Anything else may be a guard.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from ..evaluate.names import ExternalSymbol, Names
from ..evaluate.scopes import Binding, DefinitionBinding, FunctionBinding, ProgramPoint, Scope
from ..model.pythons import STANDARD_MODULES
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Name, Node, Statement, Subscript
from ..source.walk import calls, last_name, unsubscripted, used_names, walk, words
from . import sites
from .candidates import Handwritten
from .routing import WHOLE, Routing, is_whole, rewrites
from .sites import assigned_at, expressions, statement_at, statements_with, text_of, uses_of

_RUNNERS = ("partial", "run_in_executor", "run_sync", "submit", "to_thread", "map")
# Outside the modules that have a tool, only code with such a word can be its dispatcher.
_ABOUT_TOOLS = ("tool*", "Tool*", "handler*", "function_call")
_Suspect = tuple[Node, ProgramPoint]
_MAX_LOOKUPS = 8
_GETTER = re.compile(r"\.(get|__getitem__)\.<locals>\.$")
_DECLARATIONS = (nodes.Definition, nodes.Import, nodes.ImportFrom)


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

    def _search(self) -> Iterator[_Suspect]:
        names, tool, function = self._names, self._tool, self._function
        near = {tool.point.scope.module, function.module}
        yield from self._conditions(tool.point)
        for cls in names.project_classes(tool.owner) if tool.owner else ():
            # Another package runs the tools that are made from its class.
            bases = (e for e in cls.node.bases if self._is_foreign(unsubscripted(e), cls.point))
            yield from ((each, cls.point) for each in bases)
        table = assigned_at(self._table) if self._table else None
        for holder in filter(None, (tool.owner, table, assigned_at(tool.point))):
            for use in uses_of(names, holder):
                near.update(self._modules_given(*use))
                is_data = holder not in (tool.owner, table) and not tool.function
                if holder is not tool.owner or sites.is_passed(*use):
                    yield from self._handled(*use, is_data)
        for node, point in uses_of(names, function):
            call = _call_of(node, point)
            if call and self._is_chosen(call, point):
                yield from self._on_route(call, point, [*call.args, *call.keywords])
            elif not call and self._is_sure(node, point):
                near.update(self._modules_given(node, point))
                yield from self._handled(node, point)
        yield from self._looked_up(near)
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

    def _modules_given(self, node: Expr, point: ProgramPoint) -> Iterator[str]:
        """Name the module of a use, and those of the project's functions that it is given to."""
        yield point.scope.module
        takers = (e for e in calls(*expressions(statement_at(point))) if node in walk(e))
        symbols = (self._names.symbol(each.func, point) for each in takers)
        yield from (each.module for each in symbols if isinstance(each, DefinitionBinding))

    def _is_sure(self, node: Expr, point: ProgramPoint) -> bool:
        """Whether a use is more than a method's name on an object whose class is not known."""
        return isinstance(self._names.symbol(node, point), DefinitionBinding)

    def _is_foreign(self, expr: Expr, point: ProgramPoint) -> bool:
        symbol = self._names.symbol(expr, point)
        package = symbol.dotted.partition(".")[0] if isinstance(symbol, ExternalSymbol) else "abc"
        return package not in (*STANDARD_MODULES, "pydantic", "typing_extensions")

    def _is_about_tools(self, scope: Scope) -> bool:
        owner = scope.owner
        text = owner.source + text_of(self._names, owner.node, owner.point) if owner else "tool"
        return bool(re.search(r"(?i)tool|handler|function_call|\bname\b", text))

    def _is_chosen(self, call: Call, point: ProgramPoint) -> bool:
        """Whether a call of the tool's function may answer a model, as not every use does."""
        if not (self._is_sure(call.func, point) or self._is_about_tools(point.scope)):
            return False
        is_named = any(self._tool.name in self._routing.names_tested(e) for e in point.guards)
        return is_named or bool(self._whole(replace(call, args=call.args[:1])))

    def _whole(self, call: Call) -> list[Node]:
        """Return the arguments that may be what a model sent. A function may take that as one."""
        is_one = self._tool.convention != "keywords" and len(call.args) == 1
        return [each for each in (*call.args, *call.keywords) if is_one or is_whole(each)]

    def _looked_up(self, near: set[str]) -> Iterator[_Suspect]:
        """Judge the calls of a function that is chosen at run time, and the ways to choose it."""
        names, modules = self._names, self._names.modules
        near.update(modules.matching(self._function.module.rpartition(".")[2], ""))
        others = (each for word in _ABOUT_TOOLS for each in modules.matching(word, ""))
        for module in names.scopes(sorted({*near, *others})):
            for point, statement in statements_with(module):
                scope = point.scope
                if _GETTER.search(scope.prefix) and module.module in near:
                    yield from self._in_getter(statement, point)
                for call in _calls_run(statement):
                    if (
                        (whole := self._whole(call))
                        and self._is_unknown(call.func, point)
                        and (module.module in near or self._is_about_tools(scope))
                        and not self._only_decorates(scope)
                    ):
                        keys = self._lookup(call.func, point)[1]
                        # The app may list the tools that it lets through.
                        arms = (e for e in point.guards if self._routing.names_tested(e)[1:])
                        if keys and self._routing.is_for_another(point):
                            yield from ((statement_at(e.start), e.start) for e in arms)
                        yield from self._on_route(call, point, [*keys, *whole])

    def _in_getter(self, statement: Statement, point: ProgramPoint) -> Iterator[_Suspect]:
        """Judge a registry's own `get`, which a dispatcher calls as it would a dict's."""
        if self._is_about_tools(point.scope):
            unknown = self._routing.unknown_calls(expressions(statement), point)
            tests = self._routing.tests(statement, point, point, {*point.scope.bindings})
            yield from ((each, point) for each in (*unknown, *tests))

    def _is_unknown(self, function: Expr, point: ProgramPoint) -> bool:
        match function:
            case Attribute(_, name):
                return name in ("function", "func", "fn", "handler", "callback", "callable")
            case Name(name):
                symbol = self._names.symbol(function, point)
                is_variable = isinstance(symbol, Binding | None) and name != "cls"
                return is_variable and not isinstance(symbol, DefinitionBinding)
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
        for _ in range(_MAX_LOOKUPS):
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
                    break
        return known, keys

    def _handled(
        self, node: Expr, point: ProgramPoint, is_data: bool = False
    ) -> Iterator[_Suspect]:
        """Yield what may filter or wrap the tool where its function, or what holds it, is named."""
        statement, routing = statement_at(point), self._routing
        if isinstance(statement, nodes.Delete):
            yield statement, point
        is_added = isinstance(statement, nodes.ExprStatement) and sites.is_passed(node, point)
        if is_added or isinstance(statement, nodes.AugAssign) or point is self._table:
            yield from self._conditions(point)
        # A call of the project's code for its effect alone registers the tool.
        plain = (self._tool.node, isinstance(statement, nodes.ExprStatement) and statement.value)
        for part in (e for e in walk(*expressions(statement)) if node in walk(e)):
            suspects: list[Node] = []
            match part:
                case nodes.Comprehension(_, item, clauses) if node in walk(*clauses):
                    suspects = [test for each in clauses for test in each.tests]
                    suspects += () if is_data else routing.unknown_calls([item], point)
                case nodes.IfExp(test) if node not in walk(test):
                    suspects = [test]
                case Call(Attribute(held, "pop" | "remove" | "clear")) if held is node:
                    suspects = [part]
                case Call(function, args, keywords) if not is_data:
                    if part in plain and not self._is_foreign(function, point):
                        continue
                    given = (e for e in keywords if e.name not in ("tools", "on_call_tool"))
                    if node in walk(*args, *given) and not routing.is_harmless(part, point):
                        suspects = [part]
            yield from ((each, point) for each in suspects)

    def _conditions(self, point: ProgramPoint) -> Iterator[_Suspect]:
        """Yield the tests that decide whether a statement offers the tool."""
        for arm in point.guards:
            tests, at = arm.tests[: arm.arm + 1], arm.start
            yield from ((each, at) for each in tests if not self._routing.routes_only(each, at))

    def _on_route(
        self, call: Call, point: ProgramPoint, given: Iterable[Node]
    ) -> Iterator[_Suspect]:
        """Judge one function on a call's way. `given` are the parts that come from the model."""
        scope, owner, routing = point.scope, point.scope.owner, self._routing
        if routing.is_for_another(point):
            return
        carried, start = self._origins(used_names(*given), point)
        if isinstance(owner, FunctionBinding) and start < 0:
            if all(owner is not each for each, _ in self._routes):
                own = {each.name for each in owner.node.params}
                self._routes.append((owner, carried - (scope.bindings.keys() - own)))
            decorators = (e for e in owner.node.decorators if not routing.is_harmless(e, point))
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
            if is_reached and not routing.is_for_another(at):
                results |= _receivers(statement) if has_result else set()
                suspects = [
                    *routing.tests(statement, at, point, known | results),
                    *(e for e in routing.unknown_calls(parts, at) if not sites.is_at(e, call)),
                    *rewrites(statement, carried, call),
                    *(e for e in walk(*parts) if _takes_part(e, call, point)),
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
                if isinstance(statement_at(each.point), _DECLARATIONS):
                    continue
                start = min(start, each.point.at)
                parts = expressions(statement_at(each.point))
                if not any(self._routing.asks_model(e, each.point) for e in calls(*parts)):
                    carried += used_names(*parts) - {*carried, "self"}
        return set(carried), start


def _calls_run(statement: Statement) -> Iterator[Call]:
    """Yield the calls of a statement. One such as `to_thread(f, x)` stands for `f(x)`."""
    for call in calls(*expressions(statement)):
        name = last_name(call.func)
        args = call.args[1:] if name == "run_in_executor" else call.args
        if name not in _RUNNERS:
            yield call
        elif args:
            yield Call(args[0], args[1:], call.keywords, start=call.start, end=call.end)


def _takes_part(node: Node, call: Call, point: ProgramPoint) -> bool:
    """Whether an expression is an item or a slice of a call's result."""
    whole = node.value if isinstance(node, Subscript) else nodes.Opaque()
    variable = assigned_at(point) if isinstance(statement_at(point), nodes.Assign) else None
    is_result = sites.is_at(whole.value if isinstance(whole, nodes.Await) else whole, call)
    return is_result or bool(variable and variable.name == last_name(whole))


def _call_of(function: Expr, point: ProgramPoint) -> Call | None:
    return next((each for each in _calls_run(statement_at(point)) if each.func is function), None)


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
