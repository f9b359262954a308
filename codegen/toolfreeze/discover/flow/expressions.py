"""Evaluates expressions to abstract values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ...model.pythons import BUILTINS
from ...source import nodes
from ...source.nodes import Expr
from ...source.walk import children, dotted
from . import attributes, definitions, items, statements
from .conditions import Condition, without
from .value_operations import base_of, choice, force, options_of, strings_in, truth
from .values import (
    Arguments,
    Choice,
    Constant,
    External,
    Frame,
    Invocation,
    Item,
    Items,
    Lazy,
    Member,
    Tool,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_MAX_TEXT = 100_000


def evaluate(tracer: Tracer, expr: Expr, frame: Frame) -> Value:
    site = frame.site(expr)
    match expr:
        case nodes.Name(name):
            value = _lookup(tracer, name, frame)
        case nodes.Constant(constant):
            return Constant(constant, origin=site)
        case nodes.Attribute(owner, name):
            value = attributes.read(tracer, tracer.evaluate(owner, frame), name, site)
        case nodes.Call(function):
            callee = tracer.evaluate(function, frame)
            at = Invocation(expr, frame, dotted(function) or "")
            value = tracer.call(callee, _arguments(tracer, expr, frame), at)
        case _:
            value = _compound(tracer, expr, frame)
    if isinstance(value, Lazy) and value.is_ready():
        value = force(value)
    if value.origin is None and isinstance(value, External | Lazy | Member | Constant):
        return replace(value, origin=site)
    if value.origin is None and isinstance(value, Unknown | Items):
        value.origin = site
    return value


def _compound(tracer: Tracer, expr: Expr, frame: Frame) -> Value:
    evaluate = partial(tracer.evaluate, frame=frame)
    match expr:
        case nodes.List(parts) | nodes.Tuple(parts) | nodes.Set(parts):
            made = Items([], tracer.conditions)
            for each in parts:
                if isinstance(each, nodes.Starred):
                    items.extend(tracer, made, evaluate(each.value), frame.site(each))
                else:
                    made.items.append(Item(evaluate(each)))
            return made
        case nodes.Dict(pairs):
            made = Items([], tracer.conditions, is_dict=True)
            for pair in pairs:
                if pair.key:
                    items.put(made, Item(evaluate(pair.value), (), evaluate(pair.key)))
                else:
                    items.extend(tracer, made, evaluate(pair.value), frame.site(pair))
            return made
        case nodes.Subscript(owner, index):
            return items.subscript(tracer, evaluate(owner), evaluate(index), frame.site(expr))
        case nodes.BinOp(operator, left, right):
            return _binary(tracer, operator, evaluate(left), evaluate(right), expr, frame)
        case nodes.BoolOp(operator, left, right):
            return _short_circuit(tracer, operator == "and", left, right, frame)
        case nodes.IfExp(test, body, orelse):
            holds = statements.decide(tracer, test, frame)
            return _either(tracer, test, holds, (body, orelse), frame)
        case nodes.UnaryOp("not", operand):
            holds = statements.decide(tracer, operand, frame)
            return Unknown() if holds is None else Constant(not holds)
        case nodes.Compare(left, [nodes.Comparison(operator, right)]):
            holds = _compare(operator, evaluate(left), evaluate(right))
            return Unknown() if holds is None else Constant(holds)
        case nodes.FString(parts):
            values = [evaluate(each) for each in parts]
            texts = [str(each.value) for each in values if isinstance(each, Constant)]
            is_known = len(texts) == len(values) and sum(map(len, texts)) < _MAX_TEXT
            return Constant("".join(texts)) if is_known else Unknown()
        case nodes.FormattedValue(shown, None, nodes.FString([])) | nodes.Await(shown):
            return evaluate(shown)
        case nodes.NamedExpr(target, assigned):
            statements.assign(tracer, target, value := evaluate(assigned), frame)
            return value
        case nodes.Lambda(params, body):
            node = nodes.FunctionDef(
                "<lambda>",
                params=params,
                body=(nodes.Return(body),),
                start=expr.start,
                end=expr.end,
            )
            return definitions.function(tracer, node, frame)
        case nodes.Comprehension():
            return _comprehension(tracer, expr, frame)
        case nodes.Yield(result, is_from) if result:
            value, conditions = evaluate(result), without(tracer.conditions, frame.conditions)
            found = items.iterate(tracer, value, frame.site(expr)) if is_from else [Item(value)]
            frame.yielded += [Item(each.value, conditions + each.conditions) for each in found]
        case _:
            for child in children(expr):
                if isinstance(child, nodes.Call):
                    evaluate(child)
    return Unknown()


def _lookup(tracer: Tracer, name: str, frame: Frame) -> Value:
    current = frame.shared.get(name, frame)
    while current.outer:
        if name in current.variables and (current is frame or current.kind != "class"):
            return current.variables[name]
        current = current.outer
    if (found := tracer.global_value(current, name)) is not None:
        return found
    if name in ("__name__", "__package__"):
        file = tracer.modules.find(frame.module)
        is_own = name == "__name__" or (file and file.is_package)
        return Constant(frame.module if is_own else frame.module.rpartition(".")[0])
    return External(f"builtins.{name}") if name in BUILTINS else Unknown()


def _arguments(tracer: Tracer, call: nodes.Call, frame: Frame) -> Arguments:
    args: list[Value] = []
    for each in call.args:
        if not isinstance(each, nodes.Starred):
            args.append(tracer.evaluate(each, frame))
            continue
        for item in items.iterate(tracer, tracer.evaluate(each.value, frame), frame.site(each)):
            args.append(Choice([item]) if item.conditions else item.value)
    keywords: dict[str | None, Value] = {}
    for keyword in call.keywords:
        value = tracer.evaluate(keyword.value, frame)
        keywords |= {keyword.name: value} if keyword.name else items.as_keywords(value)
    return Arguments(tuple(args), keywords)


def _binary(
    tracer: Tracer, operator: str, left: Value, right: Value, expr: Expr, frame: Frame
) -> Value:
    match left, right:
        case Constant(str(one)), Constant(str(other)) if operator == "+":
            return Constant(one + other) if len(one) + len(other) < _MAX_TEXT else Unknown()
    parts = [option.value for each in (left, right) for option in options_of(each)]
    if operator == "|" and (piped := [e for e in map(base_of, parts) if isinstance(e, Tool)]):
        tracer.graph.report("unclassified", frame.site(expr), "the chain made with `|`", *piped)
    collections = [each for each in parts if isinstance(each, Items)]
    if operator in ("+", "|") and collections:
        made = Items([], tracer.conditions, is_dict=collections[0].is_dict)
        for each in (left, right):
            items.extend(tracer, made, each, frame.site(expr))
        return made
    if operator == "-" and isinstance(left, Items):
        return items.some_of(tracer, left, frame.site(expr))
    return Unknown()


def _short_circuit(tracer: Tracer, is_and: bool, left: Expr, right: Expr, frame: Frame) -> Value:
    value = tracer.evaluate(left, frame)
    holds = truth(value)
    return _either(tracer, left, holds, (right, value) if is_and else (value, right), frame)


def _either(
    tracer: Tracer, test: Expr, holds: bool | None, arms: Sequence[Expr | Value], frame: Frame
) -> Value:
    """Evaluate the first arm where a test holds, and the second where it does not."""
    options = []
    for outcome, arm in zip((True, False), arms, strict=True):
        condition = Condition(frame.site(test), outcome, "if", len(tracer.stack))
        conditions = () if holds is outcome else (condition,)
        saved, is_ruled_out = tracer.is_unreachable, holds is (not outcome)
        tracer.is_unreachable |= is_ruled_out
        with tracer.under(conditions):
            value = arm if isinstance(arm, Value) else tracer.evaluate(arm, frame)
        tracer.is_unreachable = saved
        if not is_ruled_out:
            options.append(Item(value, conditions))
    return choice(options)


def _compare(operator: str, left: Value, right: Value) -> bool | None:
    holds: bool | None = None
    is_negated = operator in ("!=", "is not", "not in")
    if operator in ("==", "!=", "is", "is not"):
        if isinstance(left, Constant) and isinstance(right, Constant):
            holds = left.value == right.value
        elif isinstance(right, Constant) and right.value is None:
            holds = False if isinstance(left, Items) or truth(left) else None
    elif operator in ("in", "not in") and isinstance(left, Constant) and isinstance(right, Items):
        known = strings_in(right)
        if known is not None and not any(each.conditions for each in right.items):
            holds = str(left.value) in known
    return None if holds is None else holds != is_negated


def _comprehension(tracer: Tracer, expr: nodes.Comprehension, outer: Frame) -> Value:
    made = Items([], tracer.conditions, is_dict=expr.kind == "dict")
    frame = Frame(outer.module, "function", outer.prefix, outer, tracer.conditions, outer.function)
    if outer.kind == "class":
        frame.variables.update(outer.variables)

    def run(steps: Sequence[nodes.ForClause | Expr]) -> statements.Exit:
        if not steps:
            value = tracer.evaluate(expr.item, frame)
            conditions = without(tracer.conditions, made.conditions)
            if made.is_dict and isinstance(value, Items):
                key, item = value.items
                items.put(made, Item(item.value, conditions, key.value))
            else:
                made.items.append(Item(value, conditions))
        elif isinstance(step := steps[0], nodes.ForClause):
            statements.loop(tracer, step.target, step.iterable, partial(run, steps[1:]), frame)
        elif (holds := statements.decide(tracer, step, frame)) is not False:
            with tracer.under(() if holds else (Condition(frame.site(step)),)):
                run(steps[1:])
        return None

    run([step for clause in expr.clauses for step in (clause, *clause.tests)])
    return made
