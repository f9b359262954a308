"""Follows a call: into the project's own functions, or to what is known of another package's."""

from functools import partial

from ... import frameworks
from ...frameworks import servers
from ...frameworks.servers import WEB
from . import (
    attributes,
    constants,
    definitions,
    escapes,
    factories,
    items,
    members,
    standard_library,
)
from .frames import Invocation
from .holders import FactoryCall, HeldTool, Holder
from .objects import BoundMethod, Class, Function, Instance, Module, Partial
from .values import Choice, External, Item, Items, Known, Lazy, Member, Unknown, Value, choice

# The methods that may change what a server, an agent or a toolset offers.
_CONTAINER_METHODS = frozenset(
    name
    for framework in frameworks.ALL
    for container in framework.containers
    for name, method in container.methods.items()
    if method.effect != "harmless" or (method.keywords and name != "run") or name in servers.METHODS
)
# In characters. A helper this short is followed at once, since it may give a name or a flag.
_SHORT = 800
# A value that is worked out late may turn out to be one of several, and itself among them.
_MAX_DETOURS = 2


def follow(callee: Value, call: Invocation, is_needed: bool = False) -> Value:
    if not is_needed and _can_wait(callee, call):
        return lazy(callee, call)
    root, _ = callee.split()
    if isinstance(root, (Holder, FactoryCall)) or (type(root) is External and root.framework):
        settled = partial(constants.settled, call.frame)
        keywords = {key: settled(each.force()) for key, each in call.keywords.items()}
        call = call.given(*(settled(each.force()) for each in call.args), keywords=keywords)
    match callee:
        case External(dotted):
            return escapes.external_call(dotted, call)
        case Member(Items() as owner, name):
            return items.call_method(owner, name, call)
        case Member(Known(str(text)), name):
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
            live = [each for each in options if not isinstance(each.value, Known)]
            live = live if live[1:] else [Item(each.value) for each in live]
            callees = call.tracer.each(live)
            return choice([Item(follow(each, call), when) for each, when, _ in callees])
        case Lazy():
            return lazy(callee, call)
        case Holder() if callee.framework is WEB:
            call.labelled("the code around the app").report("server-protection", callee)
        case _ if not isinstance(callee, HeldTool):
            return escapes.unknown_call(callee.maker(), call)
    return Unknown()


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


def lazy(callee: Value, call: Invocation) -> Value:
    """Make a call now if the arguments matter, or else once the result does."""
    call.tracer.step(call.detours)
    if call.detours > _MAX_DETOURS:
        return escapes.unknown_call("", call)
    call = call._replace(detours=call.detours + isinstance(callee, Lazy))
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
