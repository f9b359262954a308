"""Steps through statements, taking both sides of each test that is decided at run time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, TypeAlias

from ...source import nodes
from ...source.nodes import Body, Expr
from ...source.walk import callee, dotted, flatten, last_name
from . import attributes, calls, constants, definitions, expressions, items
from .conditions import Condition, ConditionKind, Conditions, without
from .frames import Frame, Invocation
from .holders import UNNAMED, Holder
from .objects import Module
from .values import External, Item, Items, Known, Lazy, Unknown, Value, choice

# How a block ends, if it does not run on into the next statement.
Exit: TypeAlias = Literal["return", "continue", "break", "raise"] | None
Block: TypeAlias = Callable[[], Exit]

_EXITS = ("sys.exit", "exit", "quit", "os._exit", "parser.error")
# A function this short only calls the steps of a start-up. In a longer one, a name must tell.
_WIRING_STATEMENTS = 15
# Merging this many values of a variable takes about as long as one step.
_OPTIONS_PER_STEP = 8
_FILLS = re.compile("plugin|regist|tool")


def execute(frame: Frame, body: Body) -> Exit:
    """Run a block. An exit under a condition leaves the opposite condition in force."""
    for statement in body:
        if ending := _statement(frame, statement):
            return ending
    return None


def _statement(frame: Frame, statement: nodes.Statement) -> Exit:
    tracer, evaluate = frame.tracer, partial(expressions.evaluate, frame)
    match statement:
        case nodes.Assign(targets, expr):
            value = evaluate(expr)
            for target in targets:
                assign(frame, target, value)
        case nodes.If(branches, orelse):
            return _if(frame, branches, orelse)
        case nodes.ExprStatement(expr) | nodes.Assert(expr):
            value = evaluate(expr)
            if isinstance(value, Lazy) and isinstance(expr, nodes.Call) and _may_fill(frame, expr):
                value.force()
        case nodes.Return(result):
            value = evaluate(result) if result else Known(None)
            frame.returned.append(Item(value, without(tracer.conditions, frame.conditions)))
            return "return"
        case nodes.Import() | nodes.ImportFrom():
            _import(frame, statement)
        case nodes.FunctionDef(name):
            _bind(frame, name, definitions.function(frame, statement))
        case nodes.ClassDef(name):
            _bind(frame, name, definitions.class_(frame, statement))
        case nodes.AnnAssign(target, _, assigned) if assigned:
            assign(frame, target, evaluate(assigned))
        case nodes.AugAssign(target, operator, expr):
            if isinstance(evaluate(target), Known | Unknown) or operator not in ("+", "|"):
                assign(frame, target, evaluate(nodes.BinOp(operator, target, expr)))
            else:
                _call_method(frame, target, "extend", evaluate(expr))
        case nodes.For(target, iterable, body, orelse):
            run = partial(execute, frame, body)
            return loop(frame, target, iterable, run) or execute(frame, orelse)
        case nodes.While(test, body, orelse):
            once = partial(_iteration, frame, partial(execute, frame, body))
            with tracer.under(()):
                _branch(frame, test, once, holds=evaluate(test).truth() or None, kind="block")
            return execute(frame, orelse)
        case nodes.Try(body, handlers, orelse, finalbody):
            run = partial(execute, frame, body + orelse)
            for handler in (each for each in handlers if not _always_raises(each.body)):
                handle = partial(execute, frame, handler.body)
                run = partial(_branch, frame, handler, run, handle, kind="block")
            ending = run()
            return execute(frame, finalbody) or ending
        case nodes.With():
            return _with(frame, statement)
        case nodes.Match(subject, cases):
            evaluate(subject)
            rest: Block = partial(execute, frame, ())
            for case in reversed(cases):
                frame.variables.update(dict.fromkeys(case.captures, Unknown()))
                rest = partial(_branch, frame, case, partial(execute, frame, case.body), rest)
            return rest()
        case nodes.Delete(deleted):
            for target in deleted.items if isinstance(deleted, nodes.Tuple) else [deleted]:
                if isinstance(target, nodes.Subscript):
                    _call_method(frame, target.value, "pop", evaluate(target.index))
        case nodes.Global(names, is_nonlocal):
            around = frame.outer if is_nonlocal and frame.outer else frame.scopes()[-1]
            frame.shared |= {name: around.owner_of(name) for name in names}
        case nodes.Jump(keyword):
            return "break" if keyword == "break" else "continue"
        case nodes.Raise():
            return "raise"
    return None


def _may_fill(frame: Frame, call: nodes.Call) -> bool:
    """Tell whether a call whose result is dropped may fill a registry, as `load_plugins()` does."""
    function = frame.function
    if not function or call.args or call.keywords:
        return not frame.outer
    is_wiring = len(list(flatten(function.node.body))) < _WIRING_STATEMENTS
    return is_wiring or frame.tracer.is_near_tools() or bool(_FILLS.search(last_name(call.func)))


def _bind(frame: Frame, name: str, value: Value) -> None:
    if not (owner := frame.shared.get(name, frame)).outer:
        value = constants.kept_at(value, (owner.module, (name,)))
    if owner is frame:
        frame.variables[name] = value
    else:
        attributes.store(frame, owner.variables, name, value, owner.conditions)


def assign(frame: Frame, target: Expr, value: Value) -> None:
    match target:
        case nodes.Name(name):
            _name_holders(frame.shared.get(name, frame), name, value)
            _bind(frame, name, value)
        case nodes.Tuple(targets) | nodes.List(targets):
            for each, part in zip(targets, items.unpack(value, targets), strict=True):
                assign(frame, each.value if isinstance(each, nodes.Starred) else each, part)
        case nodes.Attribute(owner, name):
            call = Invocation(target, frame, dotted(target) or name)
            _name_holders(frame, call.written, value)
            attributes.write(expressions.evaluate(frame, owner), name, value, call)
        case nodes.Subscript(owner, index):
            _call_method(frame, owner, "__setitem__", expressions.evaluate(frame, index), value)


def _name_holders(frame: Frame, name: str, value: Value) -> None:
    """Know a server or an agent by its first variable, or by the first global that holds it."""
    for each in (option.value.base() for option in value.options()):
        if isinstance(each, Holder) and not each.is_placeholder:
            is_wider = "<locals>" in each.source and frame.module == each.module and not frame.outer
            if is_wider or each.source.endswith(UNNAMED) or not each.source:
                each.source = frame.source_of(name)


def _call_method(frame: Frame, owner: Expr, name: str, *args: Value) -> None:
    """Run a statement such as `del owner[key]` as the call of a method."""
    call = Invocation(owner, frame, f"{dotted(owner) or '()'}.{name}", args)
    calls.follow(attributes.read(expressions.evaluate(frame, owner).force(), name), call)


def _import(frame: Frame, statement: nodes.Import | nodes.ImportFrom) -> None:
    tracer, module, alias = frame.tracer, statement.module, statement.alias
    if isinstance(statement, nodes.Import):
        value, top = tracer.import_module(module), module.partition(".")[0]
        _bind(frame, alias or top, value if alias else tracer.module_value(top))
        return
    file, name = tracer.modules.find(frame.module), statement.name
    module = file.absolute(module, statement.level) if file else module
    origin = tracer.import_module(module)
    if name == "*":
        frame.star_imports.append(module)
        # It may replace any constant so far, as a file of local settings does.
        replaced = [key for key, each in frame.variables.items() if isinstance(each, Known)]
        frame.variables.update((key, Unknown()) for key in replaced if key[0] != "_")
        return
    if isinstance(origin, Module) and tracer.modules.find(f"{module}.{name}"):
        tracer.import_module(f"{module}.{name}")
    _bind(frame, alias or name, attributes.read(origin, name))


def _always_raises(body: Body) -> bool:
    match body[-1:]:
        case [nodes.ExprStatement(nodes.Call(function))]:
            return dotted(function) in _EXITS
    return any(isinstance(each, nodes.Raise) for each in body[-1:])


def is_main_test(test: Expr) -> bool:
    match test:
        case nodes.Compare(left, [nodes.Comparison("==", nodes.Constant("__main__"))]):
            return last_name(left) == "__name__"
    return False


def decide(frame: Frame, test: Expr) -> bool | None:
    """Evaluate a test, and return its outcome if that is the same on every run."""
    value = expressions.evaluate(frame, test)
    return is_main_test(test) or tested(frame, value if frame.outer else value.force()).truth()


def tested(frame: Frame, value: Value) -> Value:
    """Return a value as a test may find it. None stands for what is made on first use."""
    is_unset = type(value) is Known and value.value is None
    return value if is_unset else constants.settled(frame, value)


def _if(frame: Frame, branches: Sequence[nodes.Branch], orelse: Body) -> Exit:
    if not branches:
        return execute(frame, orelse)
    first, *others = branches
    body, rest = partial(execute, frame, first.body), partial(_if, frame, others, orelse)
    if last_name(first.test) == "TYPE_CHECKING":
        # An annotation may name a framework's class that is imported here.
        for each in (e for e in first.body if isinstance(e, nodes.ImportFrom) and not e.level):
            if origin := frame.tracer.module_value(each.module).maker():
                frame.variables[each.alias or each.name] = External(f"{origin}.{each.name}")
        return rest()
    holds = decide(frame, first.test)
    # If one side stops the program, the other is all that a running program can have done.
    if holds is None and _always_raises(first.body):
        return rest()
    if holds is None and not others and _always_raises(orelse):
        return body()
    return _branch(frame, first.test, body, rest, holds)


def _branch(
    frame: Frame,
    test: nodes.Node,
    first: Block,
    second: Block = lambda: None,
    holds: bool | None = None,
    kind: ConditionKind = "if",
) -> Exit:
    """Run `first` where a test holds and `second` where it does not, and merge the variables."""
    tracer, variables, count = frame.tracer, frame.variables, len(frame.returned)

    def run(outcome: bool) -> tuple[Exit, dict[str, Value], Conditions]:
        condition = Condition(frame.site(test), outcome, kind, len(tracer.stack))
        start, frame.variables = len(tracer.conditions), dict(variables)
        with tracer.under((condition,), is_ruled_out=holds is not None):
            return (first if outcome else second)(), frame.variables, tracer.conditions[start:]

    if holds is not None:
        run(not holds)
        frame.variables, frame.returned[count:] = variables, []
        return (first if holds else second)()

    arms = [run(True), run(False)]
    kept = [arm for arm in arms if arm[0] not in ("return", "raise")] or arms
    _merge(frame, [(names, added[:1]) for _, names, added in kept])
    going = [added for ending, _, added in arms if ending is None]
    ending = next((each for each, _, _ in arms if each not in (None, "raise")), None)
    if not going:
        return ending or "raise"
    if ending:
        # Returning another value chooses between two. A bare `return` only gives up.
        is_choice = ending == "return" and not isinstance(frame.returned[-1].value, Known)
        tracer.conditions += (replace(going[0][0], kind="if" if is_choice else ending),)
    tracer.conditions += tuple(each for added in going for each in added[1:])
    return None


def _merge(frame: Frame, arms: Sequence[tuple[dict[str, Value], Conditions]]) -> None:
    (merged, own), *others = arms
    for variables, conditions in others:
        for name, value in variables.items():
            if (earlier := merged.setdefault(name, value)) is not value:
                merged[name] = choice([Item(earlier, own), Item(value, conditions)])
                frame.tracer.step(len(merged[name].options()) // _OPTIONS_PER_STEP)
    frame.variables = merged


def loop(frame: Frame, target: Expr, iterable: Expr, body: Block) -> Exit:
    """Run a loop's body for each item that is known, and once more if there may be others."""
    tracer, before = frame.tracer, frame.tracer.conditions
    ending: Exit = None
    for item in items.iterate(frame, expressions.evaluate(frame, iterable), iterable):
        variables = dict(frame.variables) if item.conditions else {}
        assign(frame, target, item.value)
        if item.conditions:
            with tracer.under(item.conditions):
                body()
            _merge(frame, [(variables, ()), (frame.variables, item.conditions)])
        elif ending := _iteration(frame, body):
            break
    added = tracer.conditions[len(before) :]
    tracer.conditions = (*before, *(each for each in added if each.kind == "return"))
    return None if ending == "break" else ending


def _iteration(frame: Frame, body: Block) -> Exit:
    tracer, count = frame.tracer, len(frame.tracer.conditions)
    ending = body()
    added = (each for each in tracer.conditions[count:] if each.kind != "continue")
    tracer.conditions = (*tracer.conditions[:count], *added)
    return None if ending == "continue" else ending


def _with(frame: Frame, statement: nodes.With) -> Exit:
    for each in statement.items:
        value = expressions.evaluate(frame, each.value)
        if each.target:
            # A generator that is used as a context manager gives what it yields.
            assign(frame, each.target, choice(value.items) if isinstance(value, Items) else value)
    body = partial(execute, frame, statement.body)
    for each in statement.items:
        if last_name(callee(each.value)) == "suppress":
            return _branch(frame, each.value, body, kind="block")
    return body()
