"""Lists what the app's own dispatcher may do without guarding a tool: route, parse and log."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum

from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import is_outside
from ..evaluate.names import Names
from ..evaluate.scopes import FunctionBinding, Guard, ProgramPoint
from ..source import nodes
from ..source.nodes import Attribute, Call, Expr, Node, Statement, Subscript
from ..source.walk import callee, calls, children, dotted, last_name, used_names, walk, words
from .candidates import Handwritten
from .sites import expressions, statement_at, text_of

# The names and the types of what holds all of a call's arguments as one dict.
WHOLE = re.compile(r"_?(tool_)?(args|arguments|params|parameters|inputs?|payload)|[dD]ict|Mapping")
# A test with only these words picks the calls out of a response, or finds out how to make one.
_ROUTING = re.compile(
    r"type|function(_call)?|tool_(use|calls?)|(stop|finish)_reason|end_turn|stop|choices|message"
    r"|content|text|name|get|keys|len|callable|hasattr|isinstance|dict|str|list|self|asyncio"
    r"|inspect|is(coroutine(function)?|awaitable)|__(name|main)__"
)
_LOGGING = re.compile(r"debug|info|warn(ing)?|error|exception|log|print")
_HARMLESS = re.compile(
    r"loads|dumps|model_dump(_json)?|str|repr|len|list|dict|type|enumerate|zip|join|format|get"
    r"|items|keys|values|append|extend|getattr|hasattr|globals|callable|isinstance|gather|result"
    r"|is(coroutine(function)?|awaitable)|time|monotonic|perf_counter|staticmethod|classmethod"
    r"|call_tool|\w*(Error|Exception|Content|Result|Message|Param)"
)
_ASKS_MODEL = re.compile(r"\btools=|\.(messages|completions|responses)\.(create|stream)\(")
_OF_NAME = re.compile(r"(tool_|func\w*_|fn_)?name|tool")


class Routing:
    """Judges the tests and the calls on the way to one tool."""

    def __init__(self, names: Names, tool: Handwritten) -> None:
        self._names, self._tool = names, tool

    def tests(
        self, statement: Statement, at: ProgramPoint, call: ProgramPoint, known: set[str]
    ) -> Iterator[Node]:
        """Yield each test, `with` and `except` of a statement that does more than route."""
        inside = {each.arm for each in call.guards if each.start.at == at.at}
        tests: list[Expr] = []
        for part in walk(*expressions(statement)):
            tests += [part.test] if isinstance(part, nodes.IfExp) else getattr(part, "tests", ())
            if isinstance(part, nodes.BoolOp) and at.at == call.at and any(calls(part.right)):
                tests.append(part.left)
        match statement:
            case nodes.If(branches):
                for arm, each in enumerate(branches[: min(inside, default=len(branches)) + 1]):
                    operators = ("!=", "not in") if arm in inside else ("==", "in")
                    if self._tool.name in self._compared(each.test, at, *operators):
                        yield each.test
                    tests.append(each.test)
            case nodes.Match(subject, cases):
                tests += [subject, *(each.guard for each in cases if each.guard)]
                others = (each for arm, each in enumerate(cases) if arm not in inside)
                values = (each for case in others for each in case.values)
                yield from (e for e in values if self._values(e, at) in ([], [self._tool.name]))
            case nodes.Assert(test) | nodes.While(test):
                tests.append(test)
            case nodes.With(items):
                yield from (each.value for each in items if not isinstance(each.value, Call))
            case nodes.Try(handlers=handlers) if 0 in inside:
                yield from (each.type or statement for each in handlers if _masks(each))
        yield from (each for each in tests if not self.routes_only(each, at, known))

    def routes_only(self, test: Expr, at: ProgramPoint, known: Iterable[str] = ()) -> bool:
        if isinstance(test, nodes.BoolOp):
            return all(self.routes_only(each, at, known) for each in (test.left, test.right))
        is_spared = self._tool.name in self._compared(test, at, "!=", "not in")
        if is_spared or self._compared(test, at, "==", "in"):
            return True
        return all(each in known or _ROUTING.fullmatch(each) for each in words(test))

    def names_tested(self, arm: Guard) -> list[object]:
        """Return the names of the tools that an arm is for, if it is only for some."""
        match statement_at(at := arm.start):
            case nodes.Match(subject, cases) if _is_of_name(subject):
                return self._values(nodes.Tuple(cases[arm.arm].values), at)
        return self._compared(arm.tests[arm.arm], at, "==", "in") if arm.tests[arm.arm :] else []

    def is_for_another(self, point: ProgramPoint) -> bool:
        tested = map(self.names_tested, point.guards)
        return any(each and self._tool.name not in each for each in tested)

    def _compared(self, test: Expr, at: ProgramPoint, *operators: str) -> list[object]:
        """Return the names in a test such as `name == "weather"`, if source shows them all."""
        match test:
            case nodes.Compare(left, [nodes.Comparison(operator, right)]) if operator in operators:
                return self._values(right, at) if _is_of_name(left) else []
            case nodes.BoolOp("or", left, right):
                one, other = (self._compared(each, at, *operators) for each in (left, right))
                return one and other and one + other
        return []

    def _values(self, expr: Expr, at: ProgramPoint) -> list[object]:
        try:
            value = self._names.evaluate(expr, at)
        except NotStaticError:
            return []
        items = value if isinstance(value, list | tuple | set | frozenset) else [value]
        plain = [each.value if isinstance(each, Enum) else each for each in items]
        return plain if all(isinstance(each, str) for each in plain) else []

    def unknown_calls(self, parts: Iterable[Node], point: ProgramPoint) -> Iterator[Call]:
        for part in parts:
            if isinstance(part, Call) and not self.is_harmless(part, point):
                yield part
            # What a request is made from is part of the conversation.
            if not (isinstance(part, Call) and self.asks_model(part, point)):
                yield from self.unknown_calls(children(part), point)

    def is_harmless(self, expr: Expr, point: ProgramPoint) -> bool:
        function = callee(expr)
        name, symbol = last_name(function), self._names.symbol(function, point)
        if isinstance(expr, Call) and self.asks_model(expr, point):
            return True
        if isinstance(symbol, FunctionBinding) and not is_outside(symbol):
            body = symbol.node.body
            return bool(body) and all(map(_only_logs, body)) and not symbol.node.decorators
        if isinstance(expr, Call) and name == "dict":
            return not (expr.args and expr.keywords)
        return bool(_HARMLESS.fullmatch(name) or _LOGGING.fullmatch(name))

    def asks_model(self, call: Call, point: ProgramPoint) -> bool:
        symbol = self._names.symbol(call.func, point)
        if isinstance(symbol, FunctionBinding):
            # A helper that only sends the request, and returns the reply.
            sent = (text_of(self._names, *each) for each in symbol.results)
            return len(symbol.node.body) == 1 and any(map(_ASKS_MODEL.search, sent))
        is_given = any(each.name == "tools" for each in call.keywords)
        return is_given or bool(_ASKS_MODEL.search(f"{dotted(call.func)}("))


def is_whole(argument: Node) -> bool:
    """Whether an argument may be all that a model sent, or is taken out of that."""
    if isinstance(argument, nodes.Keyword):
        return not argument.name or is_whole(argument.value)
    return isinstance(argument, Subscript) or any(map(WHOLE.fullmatch, words(argument)))


def _is_of_name(expr: Expr) -> bool:
    key = getattr(expr.index, "value", "") if isinstance(expr, Subscript) else last_name(expr)
    of_call = not any(map(WHOLE.fullmatch, words(expr))) and "user" not in words(expr)
    return of_call and bool(_OF_NAME.fullmatch(str(key)))


def rewrites(statement: Statement, carried: set[str], call: Call) -> Iterator[Node]:
    """Yield what changes a call's arguments, in place or in a copy."""
    targets = getattr(statement, "targets", [getattr(statement, "target", nodes.Opaque())])
    changed = [each for each in targets if not carried.isdisjoint(used_names(each))]
    is_plain = isinstance(statement, nodes.Assign | nodes.AnnAssign | nodes.For)
    for each in changed:
        base = each.value if isinstance(each, Subscript | Attribute) else None
        if not is_plain or (base and used_names(base) & carried - {"self"}):
            yield each
    parts = expressions(statement)
    for part in walk(*parts) if changed else walk(call) if call in calls(*parts) else ():
        is_merged = isinstance(part, nodes.Dict) and not all(each.key for each in part.items)
        if is_merged or getattr(part, "kind", "") == "dict" or getattr(part, "operator", "") == "|":
            yield part


def _only_logs(statement: Statement) -> bool:
    if not (isinstance(statement, nodes.ExprStatement) and isinstance(statement.value, Call)):
        return False
    outer, *inner = (last_name(each.func) for each in calls(statement))
    return bool(_LOGGING.fullmatch(outer)) and all(map(_HARMLESS.fullmatch, inner))


def _masks(handler: nodes.Handler) -> bool:
    """Whether an `except` for any error keeps the error's message from the model."""
    if handler.type and last_name(handler.type) not in ("Exception", "BaseException"):
        return False
    told = (each for each in handler.body if not _only_logs(each))
    return not any(
        handler.name in used_names(each) or (isinstance(each, nodes.Raise) and not each.exception)
        for each in told
    )
