"""Runs `def` and `class` statements, with their decorators, and makes instances."""

from ...source import nodes
from ...source.walk import callee, dotted, last_name
from . import attributes, calls, containers, escapes, expressions, statements, web
from .frames import Frame, Invocation
from .holders import HeldTool, Plugin
from .objects import BoundMethod, Class, Function, Instance
from .values import Item, Member, Value, choice


def function(frame: Frame, node: nodes.FunctionDef) -> Value:
    """Return what a function's name holds once its decorators have been applied."""
    tracer = frame.tracer
    defaults = {p.name: expressions.evaluate(frame, p.default) for p in node.params if p.default}
    made = Function(node, frame, defaults, origin=frame.site(node))
    if node not in tracer.called:
        tracer.uncalled.setdefault(node, made)
    if tracer.registrar:
        tracer.graph.wrappers.append((made, made.name_site, f"{node.name}()"))
    value: Value = made
    for expr in reversed(node.decorators):
        match last_name(expr).removeprefix("cached_"):
            case "staticmethod" | "classmethod" | "property" as kind if isinstance(value, Function):
                value.kind = kind
            case "setter" | "deleter":
                return frame.variables.get(node.name, value)
            case _:
                value = _decorate(frame, expr, value)
    return value


def _decorate(frame: Frame, expr: nodes.Expr, value: Value) -> Value:
    decorator = expressions.evaluate(frame, expr).force()
    call = Invocation(expr, frame, dotted(callee(expr)) or "", (value,), is_decorator=True)
    is_unknown = escapes.is_third_party(decorator) and "cache" not in call.name
    if is_unknown and isinstance(value, Function):
        value.foreign_decorator = call.labelled(f"@{call.name}")
    results = []
    for result, _, _ in calls.follow(decorator, call).options():
        if isinstance(result, Function) and result is not value and result.wraps is None:
            result.wraps = value
        # Whatever else a decorator returns, such as a cache, is taken to stand for the function.
        results.append(result if isinstance(result, Function | HeldTool | Plugin) else value)
    # Branches of a decorator return one function in several wrappers, and none is conditional.
    return choice(map(Item, dict.fromkeys(results)))


def class_(frame: Frame, node: nodes.ClassDef) -> Value:
    bases = [expressions.evaluate(frame, each).force().options()[0].value for each in node.bases]
    inner = frame.inner("class", f"{node.name}.")
    made = inner.cls = Class(node, frame.source_of(node.name), bases, origin=frame.site(node))
    statements.execute(inner, node.body)
    made.attributes = inner.variables
    for expr in reversed(node.decorators):
        call = Invocation(expr, frame, dotted(callee(expr)) or "", (made,), is_decorator=True)
        calls.follow(expressions.evaluate(frame, expr).force(), call)
    return made


def instantiate(cls: Class, call: Invocation) -> Instance:
    made = Instance(cls, call.tracer.conditions, origin=call.site)
    cls.first_instance = cls.first_instance or made
    made.part = containers.base_part(cls, call)
    web.judge_instance(cls, call)
    if call.tracer.registrar:
        call.tracer.graph.wrappers.append((made, call.name_site, cls.node.name))
    init = attributes.read(made, "__init__")
    if isinstance(init, BoundMethod) or (made.part and isinstance(init, Member)):
        calls.follow(init, call)
    if not isinstance(init, BoundMethod):
        # A dataclass, a named tuple or a model keeps each argument in the field of that name.
        bodies = (each for owner in reversed(cls.project_classes()) for each in owner.node.body)
        fields = (last_name(each.target) for each in bodies if isinstance(each, nodes.AnnAssign))
        made.attributes.update((key, each) for key, each in call.by_name(fields).items() if key)
        for name in ("__post_init__", "model_post_init"):
            if isinstance(hook := attributes.read(made, name), BoundMethod):
                calls.follow(hook, call.given())
    return made
