"""Runs `def` and `class` statements, with their decorators, and makes instances."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...source import nodes
from ...source.walk import callee, dotted, last_name
from . import attributes, containers, web
from .value_operations import choice, force, options_of
from .values import (
    Arguments,
    BoundMethod,
    Class,
    Frame,
    Function,
    Instance,
    Invocation,
    Item,
    Member,
    Plugin,
    Tool,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer


def function(tracer: Tracer, node: nodes.FunctionDef, frame: Frame) -> Value:
    """Return what a function's name holds once its decorators have been applied."""
    defaults = {p.name: tracer.evaluate(p.default, frame) for p in node.params if p.default}
    made = Function(node, frame, defaults, origin=frame.site(node))
    if node not in tracer.called:
        tracer.uncalled.setdefault(node, made)
    if tracer.registrar:
        tracer.graph.wrappers.append((made, made.name_site, f"{node.name}()"))
    value: Value = made
    for expr in reversed(node.decorators):
        match last_name(expr):
            case "staticmethod" | "classmethod" as kind if isinstance(value, Function):
                value.kind = "staticmethod" if kind == "staticmethod" else "classmethod"
            case "property" | "cached_property" if isinstance(value, Function):
                value.kind = "property"
            case "setter" | "deleter":
                return frame.variables.get(node.name, value)
            case _:
                value = _decorate(tracer, expr, value, frame)
    return value


def _decorate(tracer: Tracer, expr: nodes.Expr, value: Value, frame: Frame) -> Value:
    decorator = force(tracer.evaluate(expr, frame))
    at = Invocation(expr, frame, dotted(callee(expr)) or "", is_decorator=True)
    is_unknown = containers.is_third_party(decorator) and "cache" not in at.name
    if is_unknown and isinstance(value, Function):
        value.foreign_decorator = at
    results = []
    for option in options_of(tracer.call(decorator, Arguments((value,)), at)):
        result = option.value
        if isinstance(result, Function) and result is not value and result.wraps is None:
            result.wraps = value
        # Whatever else a decorator returns, such as a cache, is taken to stand for the function.
        results.append(result if isinstance(result, Function | Tool | Plugin) else value)
    # Branches of a decorator return one function in several wrappers, and none is conditional.
    return choice(Item(each) for each in dict.fromkeys(results))


def class_(tracer: Tracer, node: nodes.ClassDef, frame: Frame) -> Value:
    bases = [force(tracer.evaluate(each, frame)) for each in node.bases]
    bases = [options_of(each)[0].value for each in bases]
    source = f"{frame.module}:{frame.prefix}{node.name}"
    made = Class(node, source, bases, origin=frame.site(node))
    inner = Frame(frame.module, "class", f"{frame.prefix}{node.name}.", frame, tracer.conditions)
    inner.cls = made
    tracer.execute(node.body, inner)
    made.attributes = inner.variables
    for expr in reversed(node.decorators):
        at = Invocation(expr, frame, dotted(callee(expr)) or "", is_decorator=True)
        tracer.call(force(tracer.evaluate(expr, frame)), Arguments((made,)), at)
    return made


def instantiate(tracer: Tracer, cls: Class, given: Arguments, at: Invocation) -> Instance:
    made = Instance(cls, tracer.conditions, origin=at.site)
    cls.first_instance = cls.first_instance or made
    made.base = containers.base_part(tracer, made, at)
    web.judge_instance(tracer, cls, given, at)
    if tracer.registrar:
        tracer.graph.wrappers.append((made, at.name_site, cls.node.name))
    init = attributes.read(tracer, made, "__init__", at.site)
    if isinstance(init, BoundMethod) or (made.base and isinstance(init, Member)):
        tracer.call(init, given, at)
    if not isinstance(init, BoundMethod):
        # A dataclass, a named tuple or a model keeps each argument in the field of that name.
        made.attributes.update(zip(_fields(cls), given.args, strict=False))
        made.attributes.update((key, each) for key, each in given.keywords.items() if key)
        for name in ("__post_init__", "model_post_init"):
            if isinstance(hook := attributes.read(tracer, made, name, at.site), BoundMethod):
                tracer.call(hook, Arguments(), at)
    return made


def _fields(cls: Class) -> list[str]:
    return [
        statement.target.id
        for each in reversed(cls.project_classes())
        for statement in each.node.body
        if isinstance(statement, nodes.AnnAssign) and isinstance(statement.target, nodes.Name)
    ]
