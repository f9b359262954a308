"""Finds what may guard a hand-written tool in the app's own dispatcher, which frozen calls skip.

A dispatcher hands a model's arguments to the tool's function, to one that it looks up, or to
another dispatcher. All that it may do on the way is choose the tool, parse and log.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from ..evaluate.names import Names
from ..evaluate.scopes import FunctionBinding, Guard, ProgramPoint, Scope
from ..source import nodes
from ..source.nodes import Call, Expr, Node
from ..source.walk import callee, calls, dotted, last_name, own_calls, used_names, walk, words
from .declarations import expressions
from .guards import GUARDING_NAME
from .sites import text_of

# The names and the types of what holds all of a call's arguments as one dict.
WHOLE = re.compile(r"_?(tool_)?(args|arguments|params|parameters|inputs?|payload)|[dD]ict|Mapping")
# A test with only these words picks the calls out of a response, or finds out how to make one.
_ROUTING = re.compile(
    r"type|function(_call)?|tool_(use|calls?)|(stop|finish)_reason|end_turn|stop|choices|message"
    r"|resp(onse)?|content|text|name|get|keys|len|callable|hasattr|isinstance|dict|str|asyncio"
    r"|inspect|iscoroutine(function)?|__(name|main)__"
)
_RUNNERS = ("partial", "run_in_executor", "run_sync", "submit", "to_thread")
_HARMLESS_CALL = re.compile(
    r"_?(debug|info|warn(ing)?|error|exception|log\w*|print\w*|append|call_tool|staticmethod"
    r"|classmethod)"
)


class Dispatchers:
    """Looks at the calls that may reach one tool. `is_name` tells an expression that names it."""

    def __init__(
        self, names: Names, function: FunctionBinding, is_name: Callable[[Node], bool]
    ) -> None:
        self._names, self._is_name = names, is_name
        self._callees = [function]

    def guards(self, modules: set[str]) -> Iterator[str]:
        """Name each guard in the dispatchers that some modules have, and in their callers."""
        for function in self._callees:
            callers = self._names.modules.matching(function.name, rf"\b{function.name}\(")
            near = modules if function is self._callees[0] else set()
            for module in self._names.scopes(sorted({*near, *callers})):
                for scope in module.nested():
                    yield from self._in_scope(scope, function, module.module in near)

    def _in_scope(self, scope: Scope, function: FunctionBinding, is_near: bool) -> Iterator[str]:
        for point, statement in scope.statements:
            for call in calls(*expressions(statement)):
                if self._dispatches(call, point, function, is_near):
                    for guard in self._guards(call, point):
                        text = " ".join(text_of(self._names, guard, point).split())
                        yield f"`{text}` in {scope.owner.source if scope.owner else scope.module}"

    def _dispatches(
        self, call: Call, point: ProgramPoint, function: FunctionBinding, is_near: bool
    ) -> bool:
        given = words(*call.args, *call.keywords)
        has_whole = any(map(WHOLE.fullmatch, given)) or any(not e.name for e in call.keywords)
        if last_name(call.func) in _RUNNERS:
            runs = (Call(each, call.args[2:], call.keywords) for each in call.args[:2])
            return any(self._dispatches(each, point, function, is_near) for each in runs)
        if last_name(call.func) == function.name:
            symbol = self._names.symbol(call.func, point)
            # The class of the instance that has a method is seldom known.
            is_method = function.point.scope.kind == "class" and not isinstance(
                symbol, FunctionBinding
            )
            tests = (test for each in point.guards for test in each.tests)
            is_chosen = has_whole or any(map(self._is_name, walk(*tests)))
            return (symbol is function or is_method) and (
                is_chosen or function in self._callees[1:]
            )
        if not (is_near and has_whole):
            return False
        chosen = self._names.expand(call.func, point)[0]
        if isinstance(chosen, nodes.Attribute) and isinstance(chosen.value, nodes.Name):
            return chosen.attr in ("function", "func", "fn", "handler", "callback")
        return isinstance(chosen, nodes.Subscript | Call)

    def _guards(self, call: Call, point: ProgramPoint) -> Iterator[Node]:
        """Yield what may stop or change a call, in the function that makes it."""
        scope, start = point.scope, 0
        for each in point.guards:
            if isinstance(scope.statements[each.start.at][1], nodes.For | nodes.While):
                start = each.start.at + 1
        known = used_names(call) | set(words(call.func))
        assigned = (
            getattr(e, "value", None) for name in known for e in scope.bindings.get(name, ())
        )
        known |= set(words(*filter(None, assigned)))
        arms = {(each.start.at, each.arm) for each in point.guards}
        if isinstance(scope.owner, FunctionBinding) and not start:
            if scope.owner not in self._callees and used_names(call) & {
                each.name for each in scope.owner.node.params if each.name != "self"
            }:
                self._callees.append(scope.owner)
            decorators = scope.owner.node.decorators
            yield from (each for each in decorators if not _is_harmless(each))
        for at, statement in scope.statements:
            if any(map(self._is_for_another, at.guards)):
                continue
            called = (e for e in calls(*expressions(statement)) if e is not call)
            yield from (e for e in called if GUARDING_NAME.search(last_name(e.func)))
            if start <= at.at <= point.at:
                yield from self._before(call, statement, at, known, arms)
            elif at.at < start and isinstance(statement, nodes.If):
                # Outside its loop, most tests are of the conversation.
                for test, body in ((e.test, e.body) for e in statement.branches):
                    fails = any(isinstance(e, nodes.Raise) for e in body)
                    is_named = any(map(GUARDING_NAME.search, words(test)))
                    if is_named or (fails and not self._only_routes(test, known)):
                        yield test

    def _before(
        self,
        call: Call,
        statement: nodes.Statement,
        at: ProgramPoint,
        known: set[str],
        arms: set[tuple[int, int]],
    ) -> Iterator[Node]:
        """Yield the parts of a statement on the way to a call that may be guards."""
        tests = [
            each.test for each in walk(*expressions(statement)) if isinstance(each, nodes.IfExp)
        ]
        match statement:
            case nodes.If(branches):
                for arm, each in enumerate(branches):
                    if (at.at, arm) not in arms and any(map(self._is_name, walk(each.test))):
                        yield each.test
                    tests.append(each.test)
                    if (at.at, arm) in arms:
                        break
            case nodes.Match(_, cases):
                tests += (each.guard for each in cases if each.guard)
            case nodes.Assert(test):
                tests.append(test)
            case nodes.ExprStatement() | nodes.With() if call not in own_calls(statement):
                outermost = list(own_calls(statement))[:1]
                yield from (each for each in outermost if not _is_harmless(each))
            case nodes.Assign([nodes.Subscript(held) as target]) if WHOLE.fullmatch(
                last_name(held)
            ):
                yield target
            case nodes.Assign([target], value) if call not in calls(value):
                # The project's own code is shown the call, and may refuse or rewrite it.
                is_lookup = used_names(target) & used_names(call.func)
                for found in () if is_lookup else calls(value):
                    is_own = isinstance(self._names.symbol(found.func, at), FunctionBinding)
                    if is_own and used_names(*found.args, *found.keywords) & used_names(call):
                        yield found
        yield from (each for each in tests if not self._only_routes(each, known))

    def _only_routes(self, test: Expr, known: set[str]) -> bool:
        match test:
            case nodes.BoolOp(_, left, right):
                return self._only_routes(left, known) and self._only_routes(right, known)
            case nodes.Compare() if _names_compared(test):
                return True
        return all(each in known or _ROUTING.fullmatch(each) for each in words(test))

    def _is_for_another(self, arm: Guard) -> bool:
        compared = [name for each in arm.tests[arm.arm :][:1] for name in _names_compared(each)]
        match arm.start.scope.statements[arm.start.at][1]:
            case nodes.Match(subject, cases) if _is_of_name(subject):
                compared += (name for each in cases[arm.arm :][:1] for name in each.values)
        return bool(compared) and not any(map(self._is_name, compared))


def _is_of_name(expr: Expr) -> bool:
    return bool(re.search(r"(^|\.|tool_|func\w*_|fn_)name$|^tool$", dotted(expr) or ""))


def _names_compared(test: Expr) -> Iterable[Expr]:
    """Return the names in a test such as `name == "weather"`."""
    match test:
        case nodes.Compare(left, [nodes.Comparison(operator, right)]):
            if _is_of_name(left) and operator in ("==", "in"):
                return getattr(right, "items", [right] * (operator == "=="))
    return ()


def _is_harmless(expr: Expr) -> bool:
    return bool(_HARMLESS_CALL.fullmatch(last_name(callee(expr))))
