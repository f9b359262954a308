"""Evaluates expressions to abstract values."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ...model.pythons import BUILTINS
from ...source import nodes
from ...source.nodes import Expr
from ...source.walk import children, dotted, unsubscripted
from . import attributes, calls, constants, definitions, items, statements
from .conditions import Condition, without
from .frames import Frame, Invocation
from .holders import HeldTool
from .records import Finding
from .values import Choice, External, Item, Items, Known, Lazy, Member, Unknown, Value, choice

_MAX_TEXT = 100_000
_NEGATED = ("!=", "is not", "not in")


def evaluate(frame: Frame, expr: Expr, is_callee: bool = False) -> Value:
    frame.tracer.step()
    match expr:
        case nodes.Name():
            value = _lookup(frame, expr.id)
        case nodes.Constant():
            return frame.constant(expr)
        case nodes.Attribute():
            owner = evaluate(frame, expr.value, is_callee)
            value = attributes.read(owner, expr.attr)
            value = constants.part_of(owner, expr.attr, value) if owner.places else value
        case nodes.Call():
            value = calls.follow(evaluate(frame, expr.func, True), _invocation(frame, expr))
        case _:
            value = _compound(frame, expr)
    if isinstance(value, Lazy) and value.is_ready():
        value = value.force()
    if value.origin is None and isinstance(value, (External, Lazy, Member, Known)):
        value = value.placed(frame.site(expr))
    elif value.origin is None and isinstance(value, (Unknown, Items)):
        value.origin = frame.site(expr)
    # Another module's name is read where it is used as a value. A call can still wait.
    return value.force() if type(value) is Lazy and not (value.is_result or is_callee) else value


def _compound(frame: Frame, expr: Expr) -> Value:
    tracer, value_of = frame.tracer, partial(evaluate, frame)
    match expr:
        case nodes.FString(parts):
            return _joined([value_of(each) for each in parts])
        case nodes.FormattedValue(shown, None, nodes.FString([])) | nodes.Await(shown):
            return value_of(shown)
        case nodes.Compare(left, [nodes.Comparison(operator, right)]):
            sides = (statements.tested(frame, value_of(each)) for each in (left, right))
            holds = _compare(operator, *sides)
            return Unknown() if holds is None else Known(holds != (operator in _NEGATED))
        case nodes.List(parts) | nodes.Tuple(parts) | nodes.Set(parts):
            made = Items([], tracer.conditions)
            for each in parts:
                if isinstance(each, nodes.Starred):
                    items.extend(frame, made, value_of(each.value))
                else:
                    made.put(Item(value_of(each)))
            return made
        case nodes.Dict(pairs):
            made = Items([], tracer.conditions, is_dict=True)
            for pair in pairs:
                if pair.key:
                    made.put(Item(value_of(pair.value), (), value_of(pair.key)))
                else:
                    items.extend(frame, made, value_of(pair.value))
            return made
        case nodes.Subscript(owner, index):
            return items.subscript(frame, value_of(owner), value_of(index), expr)
        case nodes.BinOp(_, left, right):
            return _binary(frame, expr, value_of(left), value_of(right))
        case nodes.BoolOp(operator, left, right):
            value = statements.tested(frame, value_of(left))
            arms = (right, value) if operator == "and" else (value, right)
            return _either(frame, left, value.truth(), arms)
        case nodes.IfExp(test, body, orelse):
            return _either(frame, test, statements.decide(frame, test), (body, orelse))
        case nodes.UnaryOp("not", operand):
            holds = statements.decide(frame, operand)
            return Unknown() if holds is None else Known(not holds)
        case nodes.NamedExpr(target, assigned):
            statements.assign(frame, target, value := value_of(assigned))
            return value
        case nodes.Lambda(params, body):
            node = nodes.FunctionDef("<lambda>", params=params, start=expr.start, end=expr.end)
            return definitions.function(frame, replace(node, body=(nodes.Return(body),)))
        case nodes.Comprehension():
            return _comprehension(frame, expr)
        case nodes.Yield(result, is_from) if result:
            value, conditions = value_of(result), without(tracer.conditions, frame.conditions)
            found = items.iterate(frame, value, expr) if is_from else [Item(value)]
            frame.yielded += [Item(each.value, conditions + each.conditions) for each in found]
        case _:
            for call in (each for each in children(expr) if isinstance(each, nodes.Call)):
                value_of(call)
    return Unknown()


def _lookup(frame: Frame, name: str) -> Value:
    current = frame.shared.get(name, frame)
    while current.outer:
        if name in current.variables and (current is frame or current.kind != "class"):
            return current.variables[name]
        current = current.outer
    if found := frame.tracer.global_value(current, name):
        return found
    if name in ("__name__", "__package__"):
        file = frame.tracer.modules.find(frame.module)
        is_own = name == "__name__" or (file and file.is_package)
        return Known(frame.module if is_own else frame.module.rpartition(".")[0])
    return External(f"builtins.{name}") if name in BUILTINS else Unknown()


def _invocation(frame: Frame, call: nodes.Call) -> Invocation:
    args: list[Value] = []
    for each in call.args:
        if isinstance(each, nodes.Starred):
            spread = items.iterate(frame, evaluate(frame, each.value), each)
            args += (Choice([item]) if item.conditions else item.value for item in spread)
        else:
            args.append(evaluate(frame, each))
    keywords: dict[str | None, Value] = {}
    for keyword in call.keywords:
        value = evaluate(frame, keyword.value)
        keywords |= {keyword.name: value} if keyword.name else items.as_keywords(value)
    return Invocation(call, frame, dotted(unsubscripted(call.func)) or "", tuple(args), keywords)


def _joined(parts: Sequence[Value]) -> Value:
    texts = [str(each.value) for each in parts if isinstance(each, Known)]
    is_known = len(texts) == len(parts) and sum(map(len, texts)) < _MAX_TEXT
    places = tuple(dict.fromkeys(place for each in parts for place in each.places))
    return Known("".join(texts), places=places) if is_known else Unknown()


def _binary(frame: Frame, expr: nodes.BinOp, left: Value, right: Value) -> Value:
    match left, expr.operator, right:
        case Known(str()), "+", Known(str()):
            return _joined([left, right])
        case Items(), "-", _:
            return items.some_of(frame, left, expr)
    parts = [each.value.base() for each in (*left.options(), *right.options())]
    if expr.operator == "|" and (piped := [each for each in parts if isinstance(each, HeldTool)]):
        finding = Finding("unclassified", frame.site(expr), "the chain made with `|`")
        frame.tracer.graph.report(finding, *piped)
    collections = [each for each in parts if isinstance(each, Items)]
    if expr.operator in ("+", "|") and collections:
        made = Items([], frame.tracer.conditions, collections[0].is_dict)
        return items.update(made, Invocation(expr, frame, "", (left, right)))
    return Unknown()


def _either(frame: Frame, test: Expr, holds: bool | None, arms: Sequence[Expr | Value]) -> Value:
    """Evaluate the first arm where a test holds, and the second where it does not."""
    options = []
    for outcome, arm in zip((True, False), arms, strict=True):
        condition = Condition(frame.site(test), outcome, "if", len(frame.tracer.stack))
        conditions, is_ruled_out = () if holds is outcome else (condition,), holds is (not outcome)
        with frame.tracer.under(conditions, is_ruled_out):
            value = arm if isinstance(arm, Value) else evaluate(frame, arm)
        options += [] if is_ruled_out else [Item(value, conditions)]
    return choice(options)


def _compare(operator: str, left: Value, right: Value) -> bool | None:
    """Tell whether one value equals another or is in it, if the operator asks either."""
    match left, operator, right:
        case Known(), "==" | "!=" | "is" | "is not", Known():
            return left.value == right.value
        case _, "==" | "!=" | "is" | "is not", Known(None):
            return False if isinstance(left, Items) or left.truth() else None
        case Known(), "in" | "not in", Items() if right.is_fixed():
            return None if (known := right.strings()) is None else str(left.value) in known
    return None


def _comprehension(outer: Frame, expr: nodes.Comprehension) -> Value:
    tracer, frame = outer.tracer, outer.inner("function", "")
    made = Items([], tracer.conditions, is_dict=expr.kind == "dict")
    frame.function = outer.function
    frame.variables.update(outer.variables if outer.kind == "class" else {})

    def run(steps: Sequence[nodes.ForClause | Expr]) -> None:
        if not steps:
            value, key = evaluate(frame, expr.item), None
            if made.is_dict and isinstance(value, Items):
                key, value = (each.value for each in value.items)
            made.put(Item(value, without(tracer.conditions, made.conditions), key))
        elif isinstance(step := steps[0], nodes.ForClause):
            statements.loop(frame, step.target, step.iterable, partial(run, steps[1:]))
        elif (holds := statements.decide(frame, step)) is not False:
            with tracer.under(() if holds else (Condition(frame.site(step)),)):
                run(steps[1:])

    run([step for clause in expr.clauses for step in (clause, *clause.tests)])
    return made
