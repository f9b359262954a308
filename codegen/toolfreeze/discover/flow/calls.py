"""Follows a call: into the project's own functions, or to what is known of another package's."""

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
    expressions,
    factories,
    features,
    items,
    members,
    standard_library,
    statements,
    web,
)
from .frames import Frame, Invocation
from .holders import Dependency, FactoryCall, Holder, Tool, framework_objects
from .objects import BoundMethod, Class, Function, Instance, Partial
from .values import (
    Choice,
    Constant,
    External,
    Item,
    Items,
    Lazy,
    Member,
    Module,
    Prose,
    Unknown,
    Value,
    choice,
    leaves,
)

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
# Past this many steps, a call with the same arguments as before gives the same result.
_REPEATED_STEPS = 300


def follow(callee: Value, call: Invocation, is_needed: bool = False) -> Value:
    if not is_needed and _can_wait(callee, call):
        return _lazy(callee, call)
    root, _ = callee.split()
    if isinstance(root, (Holder, FactoryCall)) or (type(root) is External and root.framework):
        keywords = {key: each.force() for key, each in call.keywords.items()}
        call = call.given(*(each.force() for each in call.args), keywords=keywords)
    match callee:
        case External(dotted):
            return _external(dotted, call)
        case Member(Items() as owner, name):
            return items.call_method(owner, name, call)
        case Member(Constant(str(text)), name):
            return standard_library.string_method(text, name, call)
        case Member():
            return members.call_method(callee, call)
        case Function() | BoundMethod():
            return factories.through_project(callee, call)
        case Class():
            return definitions.instantiate(callee, call)
        case Instance():
            return follow(attributes.read(callee, "__call__"), call)
        case Partial(function, bound):
            return follow(function, call.after(bound))
        case FactoryCall():
            return factories.apply(callee, call)
        case Choice(options):
            # A call of None would raise, so such an option does not make the others conditional.
            live = [each for each in options if not isinstance(each.value, Constant)]
            live = live if live[1:] else [Item(each.value) for each in live]
            return choice(
                [Item(follow(each, call), when) for each, when, _ in call.tracer.each(live)]
            )
        case Lazy():
            return _lazy(callee, call)
        case Holder() if callee.framework is WEB:
            call.labelled("the code around the app").report("server-protection", callee)
            return Unknown()
    return Unknown() if isinstance(callee, Tool) else escapes.unknown_call(callee.maker(), call)


def _can_wait(callee: Value, call: Invocation) -> bool:
    """Tell whether a definition leads to no tool by itself, and is long or is another module's."""
    if isinstance(callee, BoundMethod):
        is_needed = callee.function.node.name == "__init__" or callee.receiver.is_tracked()
        return not is_needed and _can_wait(callee.function, call)
    if not isinstance(callee, (Function, Class)) or "<locals>" in callee.source:
        return False
    module, _, name = callee.source.partition(":")
    is_idle = "." not in name and callee.node in call.tracer.relevance.idle
    if not is_idle and name.partition(".")[0] in call.tracer.prefilter.leading.get(module, ()):
        return False
    return module != call.frame.module or callee.node.end - callee.node.start > _SHORT


def _lazy(callee: Value, call: Invocation) -> Value:
    """Make a call now if the arguments matter, or else once the result does."""
    # A module's own instance may be a registry, which others fill as they are imported.
    is_global = not call.frame.outer and call.last_name[:1].isupper()
    is_registration = call.is_decorator or call.last_name in _CONTAINER_METHODS
    if is_global or is_registration or any(map(_may_be_changed, call.values())):
        return follow(callee.force(), call, is_needed=True)
    results: list[Value] = []

    def compute() -> Value:
        if not results:
            results.append(Unknown())
            results[0] = follow(callee.force(), call, is_needed=True).force()
        return results[0]

    return Lazy(compute, lambda: bool(results), is_result=True)


def _may_be_changed(value: Value) -> bool:
    """Tell whether a value is tracked, or is an empty collection that a call may put tools in."""
    is_empty = isinstance(value, Items) and value.truth() is False
    return is_empty or value.split()[0].is_tracked() or isinstance(value, (Class, Module))


def _external(dotted: str, call: Invocation) -> Value:
    package, (receiver, _, name) = dotted.partition(".")[0], dotted.rpartition(".")
    if package in STANDARD_MODULES or package == "typing_extensions":
        return standard_library.follow(dotted, call)
    if frameworks.is_injection(dotted):
        return Dependency()
    if feature := servers.maker(dotted):
        return features.make_object(External(dotted), feature, call)
    if package in WEB.packages:
        return web.follow(dotted, call)
    framework = frameworks.owner(dotted)
    api = None if frameworks.makes_no_tool(dotted) else frameworks.find_api(dotted, framework)
    if isinstance(api, Factory) or (api is None and factories.is_listed(call, dotted)):
        holder = None if framework else call.tracer.graph.holder_for(receiver)
        return factories.apply(FactoryCall(call.given(), framework, api, holder), call)
    if package == "toolfreeze" and framework is frameworks.TOOLFREEZE:
        return Unknown(dotted)
    if framework and isinstance(api, Container):
        return containers.construct(framework, api, call)
    if framework:
        return escapes.framework_call(framework, dotted, call)
    return members.guard_unknown(receiver, name, call) or escapes.unknown_call(dotted, call)


def run(callee: Function | BoundMethod, call: Invocation) -> Value:
    """Step through the body of one of the project's functions."""
    function = callee if isinstance(callee, Function) else callee.function
    args = call.args if isinstance(callee, Function) else (callee.receiver, *call.args)
    tracer, node = call.tracer, function.node
    key = node, function.frame, *call.keywords, *map(_likeness, (*args, *call.keywords.values()))
    steps, earlier = tracer.repeats.get(key, (0, None))
    if earlier and steps > _REPEATED_STEPS:
        return earlier
    running = [each.node for each in tracer.stack].count(node)
    if len(tracer.stack) > _MAX_DEPTH or running > 1:
        return Unknown() if running else escapes.unknown_call("", call)
    tracer.called.add(node)
    tracer.uncalled.pop(node, None)
    frame, start = function.frame.inner("function", f"{node.name}.<locals>."), tracer.steps
    frame.function = function
    _bind(frame, function, call._replace(args=args))
    tracer.stack.append(function)
    if statements.execute(frame, node.body) is None:
        frame.returned.append(Item(Constant(None), tracer.conditions[len(frame.conditions) :]))
    tracer.stack.pop()
    tracer.conditions = frame.conditions
    result = Items(frame.yielded, frame.conditions) if frame.yielded else choice(frame.returned)
    if function.foreign_decorator and (built := framework_objects(result)):
        function.foreign_decorator.report("escape", *built)
    tracer.repeats[key] = steps + tracer.steps - start, result
    return result


def _likeness(value: Value) -> object:
    """Return something that is equal for arguments which would lead to the same findings."""
    match value:
        case Prose():
            return value.origin
        case Constant(constant) | External(constant):
            return constant
        case Instance(cls, part=None):
            # It may keep the last agent that it built, which has the same tools each time.
            return cls, frozenset(
                (e.origin, len(e.contents)) if isinstance(e, Holder) and e.kind == "agent" else e
                for e in framework_objects(*value.attributes.values())
            )
        case Items() | Choice() if not value.is_tracked():
            return frozenset(map(_likeness, leaves(value)))
        case Unknown() | Lazy() | Member() if not _may_be_changed(value):
            return Unknown
    return value


def _bind(frame: Frame, function: Function, call: Invocation) -> None:
    """Give each parameter its argument. The keyword None may hold any that is not passed."""
    args, keywords = list(call.args), dict(call.keywords)
    for param in function.node.params:
        value: Value
        if param.kind == "*":
            value, args = Items([*map(Item, args)], frame.conditions), []
        elif param.kind == "**":
            entries = [Item(each, (), Constant(key)) for key, each in keywords.items() if key]
            # The caller of an entry point is not the project, and adds nothing that is reported.
            is_open = None in keywords and call.node is not function.node
            value = Items(entries, frame.conditions, True, (Unknown(),) * is_open)
        elif args and param.kind != "keyword":
            value = args.pop(0)
        else:
            default = Unknown() if None in keywords else function.defaults.get(param.name)
            value = keywords.pop(param.name, default or Unknown())
        hint = param.annotation if isinstance(value, (Unknown, Member)) else None
        if hint and (holder := _placeholder(function.frame, hint)):
            holder.source, value = frame.source_of(param.name), holder
        frame.variables[param.name] = value


def _placeholder(frame: Frame, annotation: nodes.Expr) -> Holder | None:
    """Make a stand-in for an argument whose annotation says that it is a server or the like."""
    match annotation:
        case nodes.Constant(str(name)) if name.isidentifier():
            annotation = nodes.Name(name)
        case nodes.BinOp("|", inner, nodes.Constant(None)):
            annotation = inner
    if isinstance(head := unsubscripted(annotation), nodes.Name | nodes.Attribute):
        hint = expressions.evaluate(frame, head)
        for each in hint.external_bases() if isinstance(hint, Class) else [hint]:
            if (
                isinstance(each, External)
                and each.framework
                and each.framework.container(each.name)
            ):
                return frame.tracer.new_holder(each.framework, each.name, is_placeholder=True)
    return None
