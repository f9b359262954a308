"""Reports the servers, tools and lists of tools that reach code which is not followed."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ... import frameworks
from ...frameworks.interface import Framework, Method
from . import containers, factories
from .value_operations import force, framework_objects, is_tracked, leaves, split_member, strings_in
from .values import (
    Arguments,
    BoundMethod,
    Constant,
    External,
    Function,
    Holder,
    Instance,
    Invocation,
    Items,
    Partial,
    Plugin,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "log", "print")


def unknown_call(tracer: Tracer, made_by: str | None, given: Arguments, at: Invocation) -> Value:
    """Call code that is not followed. It may do anything to the servers and tools that it gets."""
    if not at.is_decorator and at.name.rpartition(".")[2] not in _LOGGING:
        report_arguments(tracer, given, at)
    if at.is_decorator and at.name.rpartition(".")[2] in frameworks.LISTING_DECORATORS:
        tracer.graph.report("listing", at.name_site, f"{at.name}()")
    if at.name.rpartition(".")[2] in frameworks.UNREAD_FACTORIES and tracer.freezes(at):
        subject = f"{factories.shown_call(at)} makes a tool that is not frozen"
        tracer.graph.report("unfollowed", at.name_site, subject)
    first = next(iter(given.args), None)
    wraps = first if isinstance(first, Function | BoundMethod | Partial) else None
    has_functions = any(map(is_tracked, given.values()))
    result = Unknown(None if has_functions and not wraps else made_by, wraps)
    if tracer.registrar and wraps and not at.is_decorator:
        tracer.graph.wrappers.append((result, at.name_site, f"{at.name}()"))
    return result


def report_arguments(tracer: Tracer, given: Arguments, at: Invocation) -> None:
    """Report what a call is given: servers, tools, lists of functions, and methods that guard."""
    graph, values, written = tracer.graph, given.values(), f"{at.name or 'a call'}()"
    found = [*framework_objects(*values), *_owners_of_guards(values)]
    lists = (each for each in values if isinstance(each, Items))
    keys = {key for each in lists for key in factories.function_keys(tracer, each, at)}
    if found or keys:
        graph.report("escape", at.name_site, written, *found, keys=keys)
    if "tools" in given.keywords:
        _report_offered(tracer, given.keywords["tools"], at)


def _report_offered(tracer: Tracer, tools: Value, at: Invocation) -> None:
    """Report functions that an unknown agent may offer as tools, unless they are frozen anyway."""
    keys = factories.function_keys(tracer, tools, at)
    if keys and tracer.freezes(at):
        subject = f"{at.name}() is not known, so the functions that it is given are not frozen"
        tracer.graph.report("unfollowed", at.name_site, subject, keys=keys)


def _owners_of_guards(values: list[Value]) -> Iterator[Holder]:
    """Yield the holder of each method, such as `server.disable`, that is passed uncalled."""
    for root, path in map(split_member, values):
        if isinstance(root, Holder) and root.framework and path:
            effect = root.framework.method(root.class_name, path[-1]).effect
            if effect in ("protection", "server-protection"):
                yield root


def report_stored(tracer: Tracer, owner: Value, value: Value, at: Invocation) -> None:
    """Report a server or a tool that is stored where another package's code will find it."""
    root, _ = split_member(owner)
    if not (found := framework_objects(value)):
        return
    if isinstance(root, Unknown | External):
        tracer.graph.report("escape", at.name_site, f"the use of {at.name}", *found)
    elif isinstance(root, Instance):
        for base in root.cls.external_bases():
            if base.framework and base.framework.wrappers.get(base.name) == "server-protection":
                tracer.graph.report("server-protection", at.name_site, root.cls.node.name, *found)


def framework_call(
    tracer: Tracer, framework: Framework, dotted: str, given: Arguments, at: Invocation
) -> Value:
    """Call something of a framework's that is neither a factory nor a container."""
    owner, name = ["", *dotted.split(".")][-2:]
    inner = framework_objects(*given.values())
    if framework.wrappers.get(name) == "gets-server":
        return containers.any_server(tracer, framework)
    if name in framework.wrappers:
        return _plugin(tracer, framework, name, given, at)
    if not any(each.name == owner for each in framework.apis):
        return unknown_call(tracer, dotted, given, at)
    method = framework.method(owner, name)
    for each in inner:
        containers.judge_call(tracer, each, Method(method.effect), Arguments(), at)
    if api := framework.container(owner):
        holder = containers.new_holder(tracer, framework, api)
        containers.judge_call(tracer, holder, method, given, at)
        if method.effect == "unknown" and given.args:
            _report_offered(tracer, given.args[0], at)
        return holder
    return next(iter(inner), Unknown(dotted))


def _is_false(value: Value) -> bool:
    return isinstance(value := force(value), Constant) and value.value is False


def _plugin(
    tracer: Tracer, framework: Framework, name: str, given: Arguments, at: Invocation
) -> Plugin:
    # Both `interrupt_on` and a transform's table are keyed by the names of tools.
    table = next(iter(given.values()), None)
    names = strings_in(table) if isinstance(table, Items) and table.is_dict else None
    wrapped = (part for value in given.values() for part in leaves(value))
    inner = framework_objects(*given.values())
    inner += [held for each in wrapped if isinstance(each, Plugin) for held in each.inner]
    for each in inner:
        if isinstance(each, Holder):
            containers.judge_guarding_keywords(tracer, each, given, at)
    effect = framework.wrappers[name]
    # The dict that LangGraph's `interrupt` is given is a message.
    picked = None if effect == "server-protection" else names or None
    if picked and isinstance(table, Items):
        # An entry of False switches it off for that tool.
        picked = strings_in(Items([each for each in table.items if not _is_false(each.value)]))
    plugin = Plugin(name, framework, effect, picked, tuple(inner), origin=at.site)
    if type(table) is Constant and str(table.value).isidentifier():
        plugin.topic = str(table.value)
    plugin.callers = tuple(tracer.stack)
    if effect == "renames" and isinstance(table, Constant):
        plugin.namespace = str(table.value)
    return tracer.graph.note_plugin(plugin, at)
