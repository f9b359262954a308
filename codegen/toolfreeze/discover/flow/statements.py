"""Steps through statements, taking both sides of each test that is decided at run time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeAlias

from ...source import nodes
from ...source.nodes import Body, Call, Expr, Name
from ...source.walk import callee, dotted, last_name
from . import attributes, definitions, items
from .conditions import Condition, ConditionKind, Conditions, without
from .value_operations import base_of, choice, force, options_of, truth
from .values import (
    UNNAMED,
    Arguments,
    Constant,
    External,
    Frame,
    Holder,
    Invocation,
    Item,
    Items,
    Lazy,
    Module,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

# How a block ends, if it does not run on into the next statement.
Exit: TypeAlias = Literal["return", "continue", "break", "raise"] | None
Block: TypeAlias = Callable[[], Exit]

_EXITS = ("sys.exit", "exit", "quit", "os._exit", "parser.error")


def execute(tracer: Tracer, body: Body, frame: Frame) -> Exit:
    """Run a block. An exit under a condition leaves the opposite condition in force."""
    for statement in body:
        if ending := _statement(tracer, statement, frame):
            return ending
    return None


def _statement(tracer: Tracer, statement: nodes.Statement, frame: Frame) -> Exit:
    match statement:
        case nodes.ExprStatement(Call(_, args, keywords) as call) if frame.kind == "module" or not (
            args or keywords
        ):
            # It is called for its effect, as `load_plugins()` is.
            force(tracer.evaluate(call, frame))
        case nodes.ExprStatement(expr) | nodes.Assert(expr):
            tracer.evaluate(expr, frame)
        case nodes.Assign(targets, expr):
            value = tracer.evaluate(expr, frame)
            for target in targets:
                assign(tracer, target, value, frame)
        case nodes.AnnAssign(target, _, assigned) if assigned:
            assign(tracer, target, tracer.evaluate(assigned, frame), frame)
        case nodes.AugAssign():
            _augment(tracer, statement, frame)
        case nodes.Return(result):
            value = tracer.evaluate(result, frame) if result else Constant(None)
            frame.returned.append(Item(value, without(tracer.conditions, frame.conditions)))
            return "return"
        case nodes.If(branches, orelse):
            return _if(tracer, branches, orelse, frame)
        case nodes.FunctionDef(name):
            bind(tracer, name, definitions.function(tracer, statement, frame), frame)
        case nodes.ClassDef(name):
            bind(tracer, name, definitions.class_(tracer, statement, frame), frame)
        case nodes.Import() | nodes.ImportFrom():
            _import(tracer, statement, frame)
        case nodes.For(target, iterable, body, orelse):
            run = partial(tracer.execute, body, frame)
            return loop(tracer, target, iterable, run, frame) or execute(tracer, orelse, frame)
        case nodes.While(test, body, orelse):
            once = partial(_iteration, tracer, partial(tracer.execute, body, frame))
            holds = truth(tracer.evaluate(test, frame)) or None
            before = tracer.conditions
            branch(tracer, frame, test, holds, once, _nothing, "block")
            tracer.conditions = before
            return execute(tracer, orelse, frame)
        case nodes.Try():
            return _try(tracer, statement, frame)
        case nodes.With():
            return _with(tracer, statement, frame)
        case nodes.Match(subject, cases):
            tracer.evaluate(subject, frame)
            return _cases(tracer, cases, frame)
        case nodes.Delete(target):
            _delete(tracer, target, frame)
        case nodes.Global(names, is_nonlocal):
            for name in names:
                frame.shared[name] = (
                    (frame.outer or frame).owner_of(name) if is_nonlocal else frame.top
                )
        case nodes.Jump(keyword):
            return "break" if keyword == "break" else "continue"
        case nodes.Raise():
            return "raise"
    return None


def _name_holders(value: Value, frame: Frame, name: str) -> None:
    """Know a server or an agent by its first variable, or by the first global that holds it."""
    source = frame.source_of(name)
    for each in (base_of(option.value) for option in options_of(value)):
        if isinstance(each, Holder) and not each.is_placeholder:
            is_wider = "<locals>" in each.source and frame.module == each.module and not frame.outer
            if is_wider or each.source.endswith(UNNAMED) or not each.source:
                each.source = source


def bind(tracer: Tracer, name: str, value: Value, frame: Frame) -> None:
    if (owner := frame.shared.get(name, frame)) is frame:
        frame.variables[name] = value
    else:
        attributes.store(tracer, owner.variables, name, value, owner.conditions)


def assign(tracer: Tracer, target: Expr, value: Value, frame: Frame) -> None:
    match target:
        case Name(name):
            _name_holders(value, frame.shared.get(name, frame), name)
            bind(tracer, name, value, frame)
        case nodes.Tuple(targets) | nodes.List(targets):
            for each, part in zip(targets, items.unpack(value, targets), strict=True):
                assign(tracer, each.value if isinstance(each, nodes.Starred) else each, part, frame)
        case nodes.Attribute(owner, name):
            at = Invocation(target, frame, dotted(target) or name)
            _name_holders(value, frame, at.written)
            attributes.write(tracer, tracer.evaluate(owner, frame), name, value, at)
        case nodes.Subscript(owner, index):
            _call_method(
                tracer, owner, "__setitem__", [tracer.evaluate(index, frame), value], frame
            )


def _delete(tracer: Tracer, target: Expr, frame: Frame) -> None:
    match target:
        case nodes.Subscript(owner, index):
            _call_method(tracer, owner, "pop", [tracer.evaluate(index, frame)], frame)
        case nodes.Tuple(targets):
            for each in targets:
                _delete(tracer, each, frame)


def _call_method(tracer: Tracer, owner: Expr, name: str, args: list[Value], frame: Frame) -> None:
    """Run a statement such as `del owner[key]` as the call of a method."""
    at = Invocation(owner, frame, f"{dotted(owner) or '()'}.{name}")
    method = attributes.read(tracer, force(tracer.evaluate(owner, frame)), name, at.site)
    tracer.call(method, Arguments(tuple(args)), at)


def _augment(tracer: Tracer, statement: nodes.AugAssign, frame: Frame) -> None:
    target = statement.target
    current = tracer.evaluate(target, frame)
    if isinstance(current, Constant | Unknown) or statement.operator not in ("+", "|"):
        combined = nodes.BinOp(statement.operator, target, statement.value)
        assign(tracer, target, tracer.evaluate(combined, frame), frame)
    else:
        _call_method(tracer, target, "extend", [tracer.evaluate(statement.value, frame)], frame)


def _import(tracer: Tracer, statement: nodes.Import | nodes.ImportFrom, frame: Frame) -> None:
    site = frame.site(statement)
    if isinstance(statement, nodes.Import):
        value, top = tracer.import_module(statement.module), statement.module.split(".")[0]
        value = value if statement.alias else tracer.module_value(top)
        bind(tracer, statement.alias or top, value, frame)
        return
    file, name = tracer.modules.find(frame.module), statement.name
    module = file.absolute(statement.module, statement.level) if file else statement.module
    origin = tracer.import_module(module)
    if name == "*":
        frame.star_imports.append(module)
        return
    if isinstance(origin, Module) and tracer.modules.find(f"{module}.{name}"):
        tracer.import_module(f"{module}.{name}")
    bind(tracer, statement.alias or name, attributes.read(tracer, origin, name, site), frame)


def _nothing() -> Exit:
    return None


def _always_raises(body: Body) -> bool:
    match body[-1:]:
        case [nodes.Raise()]:
            return True
        case [nodes.ExprStatement(Call(function))]:
            return dotted(function) in _EXITS
    return False


def is_main_test(test: Expr) -> bool:
    match test:
        case nodes.Compare(Name("__name__"), [nodes.Comparison("==", nodes.Constant("__main__"))]):
            return True
    return False


def decide(tracer: Tracer, test: Expr, frame: Frame) -> bool | None:
    """Evaluate a test, and return its outcome if that is the same on every run."""
    if is_main_test(test):
        return True
    value = tracer.evaluate(test, frame)
    if frame.kind == "module" and isinstance(value, Lazy):
        value = force(value)
    return truth(value)


def _if(tracer: Tracer, branches: Sequence[nodes.Branch], orelse: Body, frame: Frame) -> Exit:
    if not branches:
        return execute(tracer, orelse, frame)
    first, *others = branches
    body = partial(execute, tracer, first.body, frame)
    rest = partial(_if, tracer, others, orelse, frame)
    if last_name(first.test) == "TYPE_CHECKING":
        _bind_for_annotations(tracer, first.body, frame)
        return rest()
    holds = decide(tracer, first.test, frame)
    # If one side stops the program, the other is all that a running program can have done.
    if holds is None and _always_raises(first.body):
        return rest()
    if holds is None and not others and _always_raises(orelse):
        return body()
    return branch(tracer, frame, first.test, holds, body, rest)


def _bind_for_annotations(tracer: Tracer, body: Body, frame: Frame) -> None:
    for each in body:
        if not isinstance(each, nodes.ImportFrom) or each.level:
            continue
        if isinstance(origin := tracer.module_value(each.module), External):
            frame.variables[each.alias or each.name] = External(f"{origin.dotted}.{each.name}")


def branch(
    tracer: Tracer,
    frame: Frame,
    test: nodes.Node,
    holds: bool | None,
    first: Block,
    second: Block,
    kind: ConditionKind = "if",
) -> Exit:
    """Run `first` where a test holds and `second` where it does not, and merge the variables."""
    before, variables = tracer.conditions, frame.variables

    def run(outcome: bool) -> tuple[Exit, dict[str, Value], Conditions]:
        condition = Condition(frame.site(test), outcome, kind, len(tracer.stack))
        tracer.conditions, frame.variables = (*before, condition), dict(variables)
        ending = (first if outcome else second)()
        return ending, frame.variables, tracer.conditions[len(before) :]

    if holds is not None:
        saved, count = tracer.is_unreachable, len(frame.returned)
        tracer.is_unreachable = True
        run(not holds)
        del frame.returned[count:]
        tracer.is_unreachable, tracer.conditions, frame.variables = saved, before, variables
        return (first if holds else second)()

    arms = [run(True), run(False)]
    kept = [arm for arm in arms if arm[0] not in ("return", "raise")] or arms
    frame.variables = _merge([(names, added[:1]) for _, names, added in kept])
    going = [added for ending, _, added in arms if ending is None]
    ending = next((each for each, _, _ in arms if each not in (None, "raise")), None)
    if not going:
        tracer.conditions = before
        return ending or "raise"
    remaining = [each for added in going for each in added[1:]]
    if ending:
        # Returning another value chooses between two. A bare `return` only gives up.
        is_choice = ending == "return" and not isinstance(frame.returned[-1].value, Constant)
        remaining.insert(0, replace(going[0][0], kind="if" if is_choice else ending))
    tracer.conditions = (*before, *remaining)
    return None


def _merge(arms: Sequence[tuple[dict[str, Value], Conditions]]) -> dict[str, Value]:
    (merged, own), *others = arms
    for variables, conditions in others:
        for name, value in variables.items():
            if (earlier := merged.setdefault(name, value)) is not value:
                merged[name] = choice([Item(earlier, own), Item(value, conditions)])
    return merged


def loop(tracer: Tracer, target: Expr, iterable: Expr, body: Block, frame: Frame) -> Exit:
    """Run a loop's body for each item that is known, and once more if there may be others."""
    before = tracer.conditions

    def run(item: Item) -> Exit:
        assign(tracer, target, item.value, frame)
        with tracer.under(item.conditions):
            return _iteration(tracer, body)

    ending: Exit = None
    for item in items.iterate(tracer, tracer.evaluate(iterable, frame), frame.site(iterable)):
        if item.conditions:
            variables = dict(frame.variables)
            run(item)
            frame.variables = _merge([(variables, ()), (frame.variables, item.conditions)])
            continue
        assign(tracer, target, item.value, frame)
        if ending := _iteration(tracer, body):
            break
    added = tracer.conditions[len(before) :]
    tracer.conditions = (*before, *(each for each in added if each.kind == "return"))
    return None if ending == "break" else ending


def _iteration(tracer: Tracer, body: Block) -> Exit:
    count = len(tracer.conditions)
    ending = body()
    added = (each for each in tracer.conditions[count:] if each.kind != "continue")
    tracer.conditions = (*tracer.conditions[:count], *added)
    return None if ending == "continue" else ending


def _try(tracer: Tracer, statement: nodes.Try, frame: Frame) -> Exit:
    def attempt(handlers: Sequence[nodes.Handler]) -> Exit:
        if not handlers:
            return execute(tracer, statement.body + statement.orelse, frame)
        *others, last = handlers
        handle = partial(execute, tracer, last.body, frame)
        return branch(tracer, frame, last, None, partial(attempt, others), handle, "block")

    ending = attempt([each for each in statement.handlers if not _always_raises(each.body)])
    return execute(tracer, statement.finalbody, frame) or ending


def _with(tracer: Tracer, statement: nodes.With, frame: Frame) -> Exit:
    for each in statement.items:
        value = tracer.evaluate(each.value, frame)
        if each.target:
            # A generator that is used as a context manager gives what it yields.
            value = choice(value.items) if isinstance(value, Items) else value
            assign(tracer, each.target, value, frame)
    body = partial(execute, tracer, statement.body, frame)
    for each in statement.items:
        if last_name(callee(each.value)) == "suppress":
            return branch(tracer, frame, each.value, None, body, _nothing, "block")
    return body()


def _cases(tracer: Tracer, cases: Sequence[nodes.Case], frame: Frame) -> Exit:
    if not cases:
        return None
    first, *others = cases
    for name in first.captures:
        bind(tracer, name, Unknown(), frame)
    body, rest = partial(execute, tracer, first.body, frame), partial(_cases, tracer, others, frame)
    return branch(tracer, frame, first, None, body, rest)
