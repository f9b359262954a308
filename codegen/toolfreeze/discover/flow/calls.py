"""Follows a call: into the project's own functions, or to what is known of another package's."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ... import frameworks
from ...frameworks import servers
from ...frameworks.interface import Container, Factory
from ...frameworks.web import WEB
from ...model.pythons import STANDARD_MODULES
from ...source import nodes
from ...source.walk import unsubscripted
from . import (
    attributes,
    containers,
    definitions,
    escapes,
    factories,
    features,
    items,
    members,
    standard_library,
    web,
)
from .value_operations import (
    base_of,
    choice,
    force,
    framework_objects,
    is_tracked,
    leaves,
    split_member,
)
from .values import (
    Arguments,
    BoundMethod,
    Choice,
    Class,
    Constant,
    Dependency,
    External,
    FactoryCall,
    Frame,
    Function,
    Holder,
    Instance,
    Invocation,
    Item,
    Items,
    Lazy,
    Member,
    Module,
    Partial,
    Prose,
    Tool,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

# The methods that may change what a server, an agent or a toolset offers.
_CONTAINER_METHODS = frozenset(
    name
    for framework in frameworks.ALL
    for container in framework.containers
    for name, method in container.methods.items()
    if method.effect != "harmless" or (method.keywords and name != "run") or name in servers.METHODS
)
_MAX_DEPTH = 30
# In characters. A helper this short is followed at once, since it may give a name or a flag.
_SHORT = 800
# Every branch is followed, even one that a constant rules out. So a function that has recorded
# nothing in this many steps will record nothing for other arguments of the same kinds.
_IDLE_STEPS = 1_000
# Past this many steps, a call with the same arguments as before gives the same result.
_REPEATED_STEPS = 300


def call(
    tracer: Tracer, callee: Value, given: Arguments, at: Invocation, *, is_needed: bool = False
) -> Value:
    match callee:
        case Function() | Class() if not is_needed and _can_wait(tracer, callee, at):
            return _lazy(tracer, callee, given, at)
        case BoundMethod(Function() as function, receiver) if not (
            is_needed or is_tracked(receiver) or function.node.name == "__init__"
        ) and _can_wait(tracer, function, at):
            return _lazy(tracer, callee, given, at)
        case Function():
            return factories.through_project(tracer, callee, None, given, at)
        case BoundMethod(Function() as function, receiver):
            return factories.through_project(tracer, function, receiver, given, at)
        case External(dotted):
            return _external(tracer, dotted, given, at)
        case Member(Items() as owner, name):
            return items.call_method(tracer, owner, name, given, at.site)
        case Member(Constant(str(text)), name):
            return standard_library.string_method(text, name, given)
        case Member():
            return members.call(tracer, callee, given, at)
        case Class():
            return definitions.instantiate(tracer, callee, given, at)
        case Instance():
            return call(tracer, attributes.read(tracer, callee, "__call__", at.site), given, at)
        case Partial(function, bound):
            return call(tracer, function, bound.then(given), at)
        case FactoryCall():
            return factories.apply(tracer, callee, given, at)
        case Choice(options):
            return _each(tracer, options, given, at)
        case Lazy():
            return _lazy(tracer, callee, given, at)
        case Tool():
            return Unknown()
        case Holder() if callee.framework is WEB:
            tracer.graph.report(
                "server-protection", at.name_site, "the code around the app", callee
            )
            return Unknown()
    return escapes.unknown_call(
        tracer, callee.made_by if isinstance(callee, Unknown) else None, given, at
    )


def _each(tracer: Tracer, options: list[Item], given: Arguments, at: Invocation) -> Value:
    # A call of None would raise, so such an option does not make the others conditional.
    callables = [each for each in options if not isinstance(each.value, Constant)]
    if len(callables) == 1:
        return call(tracer, callables[0].value, given, at)
    return choice(tracer.for_each(callables, lambda each: call(tracer, each, given, at)))


def _can_wait(tracer: Tracer, callee: Function | Class, at: Invocation) -> bool:
    """Tell whether a definition leads to no tool by itself, and is long or is another module's."""
    module, _, name = callee.source.partition(":")
    is_leading = name.partition(".")[0] in tracer.prefilter.leading.get(module, ())
    if "<locals>" in name or (
        is_leading and ("." in name or callee.node not in tracer.relevance.idle)
    ):
        return False
    return module != at.frame.module or callee.node.end - callee.node.start > _SHORT


def _lazy(tracer: Tracer, callee: Value, given: Arguments, at: Invocation) -> Value:
    """Make a call now if the arguments matter, or else once the result does."""
    is_framework_method = at.written.rpartition(".")[2] in _CONTAINER_METHODS
    # A module's own instance may be a registry, which others fill as they are imported.
    is_global = at.frame.kind == "module" and at.name.rpartition(".")[2][:1].isupper()
    if (
        at.is_decorator
        or is_framework_method
        or is_global
        or any(map(_may_be_changed, given.values()))
    ):
        return call(tracer, force(callee), given, at, is_needed=True)
    results: list[Value] = []

    def compute() -> Value:
        if not results:
            results.append(Unknown())
            results[0] = force(call(tracer, force(callee), given, at, is_needed=True))
        return results[0]

    return Lazy(compute, lambda: bool(results), is_result=True)


def _may_be_changed(value: Value) -> bool:
    """Tell whether a value is tracked, or is an empty collection that a call may put tools in."""
    root, _ = split_member(value)
    is_empty = isinstance(value, Items) and not (value.items or value.is_open)
    return is_empty or is_tracked(root) or isinstance(value, Class | Module)


def _external(tracer: Tracer, dotted: str, given: Arguments, at: Invocation) -> Value:
    package = dotted.partition(".")[0]
    if package in STANDARD_MODULES or package == "typing_extensions":
        return standard_library.call(tracer, dotted, given, at)
    if frameworks.is_injection(dotted):
        return Dependency()
    if feature := servers.maker(dotted):
        return features.make_object(tracer, External(dotted), feature, given, at)
    if package in WEB.packages:
        return web.call(tracer, dotted, given, at)
    framework = frameworks.owner(dotted)
    api = None if frameworks.makes_no_tool(dotted) else frameworks.find_api(dotted, framework)
    if isinstance(api, Factory) or (api is None and factories.is_listed(tracer, dotted, at)):
        holder = None if framework else tracer.graph.holder_for(dotted.rpartition(".")[0])
        made = FactoryCall(at.written, framework, api, holder, Arguments())
        return factories.apply(tracer, made, given, at)
    if package == "toolfreeze" and framework is frameworks.TOOLFREEZE:
        return Unknown(dotted)
    if framework and isinstance(api, Container):
        return containers.construct(tracer, framework, api, given, at)
    if framework:
        return escapes.framework_call(tracer, framework, dotted, given, at)
    receiver, _, name = dotted.rpartition(".")
    if members.judge_guard_of_unknown(tracer, receiver, name, given, at):
        return Unknown()
    return escapes.unknown_call(tracer, dotted, given, at)


def run(
    tracer: Tracer, function: Function, receiver: Value | None, given: Arguments, at: Invocation
) -> Value:
    """Step through the body of one of the project's functions."""
    node = function.node
    tracked = filter(is_tracked, [*given.values(), receiver or Unknown()])
    kinds = node, frozenset(type(base_of(each)) for value in tracked for each in leaves(value))
    if tracer.idle_steps.get(kinds, 0) > _IDLE_STEPS:
        return Unknown()
    key = node, tuple(given.keywords), *map(_likeness, [function.frame, receiver, *given.values()])
    steps, earlier = tracer.repeats.get(key, (0, None))
    if earlier and steps > _REPEATED_STEPS:
        return earlier
    if len(tracer.stack) > _MAX_DEPTH or tracer.stack.count(node) > 1:
        return Unknown() if node in tracer.stack else escapes.unknown_call(tracer, None, given, at)
    tracer.note_call(function)
    outer = function.frame
    prefix = f"{outer.prefix}{node.name}.<locals>."
    frame = Frame(outer.module, "function", prefix, outer, tracer.conditions, function)
    args = (receiver, *given.args) if receiver else given.args
    _bind(tracer, function, frame, Arguments(args, given.keywords), at)

    start, events = tracer.steps, tracer.graph.events
    tracer.stack.append(node)
    ending = tracer.execute(node.body, frame)
    tracer.stack.pop()
    if ending is None:
        frame.returned.append(Item(Constant(None), tracer.conditions[len(frame.conditions) :]))
    tracer.conditions = frame.conditions
    result = Items(frame.yielded, frame.conditions) if frame.yielded else choice(frame.returned)
    if (decorator := function.foreign_decorator) and (built := framework_objects(result)):
        tracer.graph.report("escape", decorator.name_site, f"@{decorator.name}", *built)
    is_name = isinstance(result, Constant) and not isinstance(result, Prose) and result.value
    if events != tracer.graph.events or is_tracked(result) or isinstance(is_name, str):
        tracer.idle_steps[kinds] = -math.inf
    else:
        tracer.idle_steps[kinds] = tracer.idle_steps.get(kinds, 0) + tracer.steps - start
    tracer.repeats[key] = steps + tracer.steps - start, result
    return result


def _likeness(value: Value | Frame | None) -> object:
    """Return something that is equal for arguments which would lead to the same findings."""
    match value:
        case Prose():
            return value.origin
        case Constant(constant) | External(constant):
            return constant
        case Instance(cls, base=None):
            # An agent that it has built before is of no account, if that has the same tools.
            parts = framework_objects(*value.attributes.values())
            return cls, frozenset(
                (e.origin, len(e.contents)) if isinstance(e, Holder) and e.kind == "agent" else e
                for e in parts
            )
        case Items() | Choice() if not is_tracked(value):
            return frozenset(map(_likeness, leaves(value)))
        case Unknown() | Lazy() | Member() if not _may_be_changed(value):
            return Unknown
    return value


def _bind(
    tracer: Tracer, function: Function, frame: Frame, given: Arguments, at: Invocation
) -> None:
    """Give each parameter its argument. The keyword None may hold any that is not passed."""
    args, keywords = list(given.args), dict(given.keywords)
    for param in function.node.params:
        value: Value
        if param.kind == "*":
            value, args = Items([Item(each) for each in args], tracer.conditions), []
        elif param.kind == "**":
            entries = [Item(each, (), Constant(key)) for key, each in keywords.items() if key]
            # The caller of an entry point is not the project, and adds nothing that is reported.
            is_open = None in keywords and at.node is not function.node
            value = Items(entries, tracer.conditions, True, (Unknown(),) * is_open)
        elif args and param.kind != "keyword":
            value = args.pop(0)
        elif param.name in keywords:
            value = keywords.pop(param.name)
        else:
            value = Unknown() if None in keywords else function.defaults.get(param.name, Unknown())
        hint = param.annotation if isinstance(value, Unknown | Member) else None
        if hint and (holder := _placeholder(tracer, hint, function.frame)):
            holder.source, value = frame.source_of(param.name), holder
        frame.variables[param.name] = value


def _placeholder(tracer: Tracer, annotation: nodes.Expr, frame: Frame) -> Holder | None:
    """Make a stand-in for an argument whose annotation says that it is a server or the like."""
    match annotation:
        case nodes.Constant(str(name)) if name.isidentifier():
            annotation = nodes.Name(name)
        case nodes.BinOp("|", inner, nodes.Constant(None)):
            annotation = inner
    if not isinstance(head := unsubscripted(annotation), nodes.Name | nodes.Attribute):
        return None
    hint = tracer.evaluate(head, frame)
    for each in hint.external_bases() if isinstance(hint, Class) else [hint]:
        if (
            isinstance(each, External)
            and (framework := each.framework)
            and (api := framework.container(each.name))
        ):
            return containers.new_holder(tracer, framework, api, is_placeholder=True)
    return None
