"""Follows the calls that make a tool of a function."""

import re
import sys
from collections.abc import Iterable
from typing import NamedTuple

from ... import frameworks
from ...frameworks.interface import Container, Factory, matches
from ...frameworks.roles import CarriedOption, Role
from ...source import nodes
from ...source.walk import last_name, reachable, walk
from . import attributes, calls, definitions, escapes, members
from .frames import ByKeyword, Invocation
from .graph import Use
from .holders import Dependency, FactoryCall, HeldTool, Holder
from .objects import BoundMethod, Class, Function, Instance, Partial
from .records import ApiCall, Argument, Finding, Registrar, Registration, Site
from .values import External, Item, Items, Known, Lazy, Member, Unknown, Value, choice, leaves

NO_FUNCTION = "something other than a known function"
# What a project's own function is likely to be called, if it passes its argument to a marker.
_HELPER_NAME = re.compile(r"\w*?(?:add|register)\w*_tool")
_MAX_WRAPPERS = 30


class Target(NamedTuple):
    """The definition behind a callable value.

    Attributes:
        outermost: The function that is really called, which is `function` or a wrapper of it.
        bound: The arguments that `functools.partial` gives it.
        owner: The class of the instance, if `function` is its `__call__`.
    """

    function: Function
    outermost: Value
    bound: Invocation | None
    owner: Class | None


def target_of(value: Value) -> Target | None:
    """Look through wrappers, partials and bound methods to a function of the project."""
    bound, owner, outermost = None, None, None
    for _ in range(_MAX_WRAPPERS):
        match value := value.force():
            case Partial(function, given):
                value, bound = function, bound.after(given) if bound else given
            case BoundMethod(function) | HeldTool(function=function):
                value = function
            case Instance(cls, part=None):
                value, owner = attributes.read(value, "__call__"), cls
            case Unknown(wraps=inner) | Function(wraps=inner) if inner and not _stands_alone(value):
                value, outermost = inner, outermost or value
            case Function() if value.is_tracked():
                return Target(value, outermost or value, bound, owner)
            case _:
                break
    return None


def _stands_alone(wrapper: Value) -> bool:
    """Tell whether a wrapper is a tool itself: it can be imported, or always wraps one function."""
    if not isinstance(wrapper, Function):
        return False
    for decorator in wrapper.node.decorators:
        match decorator:
            case nodes.Call(head, [nodes.Name(name)]) if last_name(head) == "wraps":
                return wrapper.frame.owner_of(name).kind != "function"
    return wrapper.frame.kind != "function"


def function_keys(*values: Value) -> set[str]:
    """Return the `module:qualname` of each function in some values, as a tool of it would have."""
    found = (e for e in leaves(*values) if isinstance(e, Function | BoundMethod | HeldTool))
    return {each.function.source for each in map(target_of, found) if each}


def is_listed(call: Invocation, dotted: str) -> bool:
    """Tell whether the `decorators` setting lists a callee, as it resolves or as it is written."""
    patterns = call.tracer.settings.decorators
    return bool(patterns) and (matches(dotted, patterns) or matches(call.written, patterns))


def through_project(callee: Function | BoundMethod, call: Invocation) -> Value:
    """Call a function of the project, which may be a marker by its name or by the settings."""
    tracer, function = call.tracer, callee.function
    name, dotted = function.node.name, function.source.replace(":", ".")
    # A decorator is also a marker if it is only applied under a marker's name.
    spellings = (name, call.last_name) if call.is_decorator else (name,)
    known = (frameworks.find_api(each, None) for each in spellings if each in frameworks.API_NAMES)
    api = next(filter(None, known), None)
    if not (api or is_listed(call, dotted)) or call.node is function.node:
        saved = tracer.registrar
        may_register = not saved and (call.is_decorator or _HELPER_NAME.fullmatch(name))
        if may_register and any(target_of(each) for each in call.values() if each.is_tracked()):
            tracer.registrar = Registrar(call.site, dotted, False, call.is_decorator)
        result = definitions.run(callee, call)
        tracer.registrar = saved
        return result
    holder = tracer.graph.holder_for(callee.receiver if isinstance(callee, BoundMethod) else callee)
    named = call
    if api is None:
        given = call.by_name(each.name for each in function.node.params[callee is not function :])
        kept: ByKeyword = {key: given[key] for key in given if key in ("name", "description")}
        named = call.given(*[*filter(target_of, given.values())][:1], keywords=kept)
    factory = FactoryCall(call.given(), None, api, holder, callee, dotted)
    return _apply_own(factory, callee, named, call)


def _apply_own(factory: FactoryCall, inner: Value, named: Invocation, call: Invocation) -> Value:
    """Run the project's own marker. It counts as the factory unless it calls a framework's."""
    tracer, graph = call.tracer, call.tracer.graph
    saved, count, first_wrapper = tracer.registrar, graph.tools_made, len(graph.wrappers)
    function, _ = _split(factory, named)
    if function and not saved:
        tracer.registrar = Registrar(call.site, factory.inner_name, True, call.is_decorator)
    if isinstance(inner, Function | BoundMethod):
        result = definitions.run(inner, call)
    else:
        result = calls.follow(inner, call)
    tracer.registrar = saved
    if function is None:
        options = (each.value for each in result.options())
        is_decorator = any(isinstance(each, Function | FactoryCall | Partial) for each in options)
        return factory.waiting(named, result) if is_decorator else result
    _report_lost_wrappers(call, first_wrapper, function, result)
    if graph.tools_made == count:
        apply(factory.waiting(factory.call), named)
    return result


def _role(factory: FactoryCall, keyword: str | None) -> Role:
    return frameworks.role_of(keyword or "", factory.api, factory.framework)


def _split(factory: FactoryCall, call: Invocation) -> tuple[Value | None, Invocation]:
    """Take the function out of a factory's arguments, and add the options that it already has."""
    args, keywords = list(call.args), {**factory.call.keywords, **call.keywords}
    named = {_role(factory, k): k for k, v in keywords.items() if not isinstance(v, Known)}
    is_leading = not isinstance(factory.api, Factory) or factory.api.leading_name
    places = [
        i for i, each in enumerate(args[: 1 + is_leading]) if not isinstance(each, Known | Items)
    ]
    function = None
    if key := named.get("function") or named.get("function-or-name"):
        function = keywords.pop(key)
    elif places:
        function = args.pop(places[0])
    elif key := named.get("async-variant"):
        function = keywords.pop(key)
    elif factory.api is None and not factory.inner:
        # Another package's function, which the settings list, may take it by any keyword.
        function = next((each for each in call.keywords.values() if each.is_tracked()), None)
    match args:
        case [Known(None), *rest] if function and call.args[0] is not function:
            args = rest
    keywords = {key: each for key, each in keywords.items() if _role(factory, key) != "function"}
    return function, call.given(*factory.call.args, *args, keywords=keywords)


def apply(factory: FactoryCall, call: Invocation) -> Value:
    """Call a factory. Until it is given a function, it only gathers options."""
    if factory.inner:
        return _apply_own(factory, factory.inner, call, call)
    if factory.api and "json-handler" in factory.api.keywords.values():
        _note_unfollowed("a handler of raw requests", call)
        return Unknown()
    function, options = _split(factory, call)
    is_decorator = not isinstance(factory.api, Factory) or factory.api.is_decorator
    if function is None:
        return factory.waiting(options) if is_decorator else Unknown()
    function = function.force()
    if is_decorator and not (call.is_decorator or factory.call.values() or function.is_tracked()):
        # It is either a name that is made at run time, or a function that is not known.
        _note_unfollowed(NO_FUNCTION, call)
        return factory.waiting(call).placed(call.site)
    if factory.origin:
        call.tracer.graph.unfollowed.pop(factory.origin, None)
    choices = call.tracer.each(function.options())
    return choice([Item(_register(factory, each, options), when) for each, when, _ in choices])


def _register(factory: FactoryCall, value: Value, options: Invocation) -> Value:
    held, is_ours = value.force().base(), factory.framework is frameworks.TOOLFREEZE
    if is_ours and options.is_decorator:
        if target := target_of(value):
            _note_dependencies(target.function)
        return value
    is_finished = isinstance(held, HeldTool) and (held.is_object or not options.values())
    if not (is_finished or isinstance(held, Holder)):
        if (made := make_tool(factory, value, options)) is None:
            _note_unfollowed(NO_FUNCTION, options)
        if made is None or is_ours:
            return value
        held = value = made
    if isinstance(held, HeldTool | Holder) and factory.holder:
        factory.holder.add(options, held)
    options.tracer.graph.tools_made += 1
    return value


def _note_unfollowed(what: str, call: Invocation) -> None:
    """Note a call in the sources, unless it is in a marker, whose tools are found at its uses."""
    for function in filter(None, (each.function for each in call.frame.scopes())):
        name, dotted = function.node.name, function.source.replace(":", ".")
        if is_listed(call._replace(written=name), dotted) or frameworks.find_api(name, None):
            return
    if call.freezes():
        call.tracer.graph.unfollowed[call.site] = f"{call.shown()} is given {what}"


def note_tool(tool: HeldTool, call: Invocation) -> HeldTool:
    tool.conditions = call.tracer.conditions
    if tool.framework is not frameworks.TOOLFREEZE:
        call.tracer.graph.tools.append(tool)
        if tool.framework:
            call.report("handed-over", keys=[tool.key])
    return tool


def make_tool(factory: FactoryCall, value: Value, options: Invocation) -> HeldTool | None:
    """Record that a function is registered. Return None if the value is not a known function."""
    if (target := target_of(value)) is None:
        return None
    tracer, site, function = options.tracer, options.site, target.function
    original = function.wraps and target_of(function.wraps)
    key = (target.owner or (original or target).function).source
    framework = factory.framework
    is_object = not (factory.holder or framework is None or framework.keeps_function)
    made_at = tracer.registrar.site if tracer.registrar else site
    tool = note_tool(HeldTool(key, value, framework, factory.api, made_at, is_object), options)
    if isinstance(factory.api, Factory) and options.args:
        order = factory.api.order(isinstance(options.args[0], Known))
        options = options.given(keywords=options.by_name(order))
    tool.name = _name(factory, options, function)
    _note_dependencies(function)
    if tracer.is_unreachable and (tracer.registrar or isinstance(factory.api, Container)):
        return tool

    if not (site.module in tracer.sources or tracer.registrar or function.node.decorators):
        # The call freezes no tool, but its function may be frozen all the same.
        members.report_guards(tool, options)
    keywords, variant = dict(options.keywords), None
    for keyword, each in options.keywords.items():
        if _role(factory, keyword) == "async-variant" and (found := target_of(each)):
            variant = found.function.origin
            del keywords[keyword]
    documented = (each for each in (function, value) if isinstance(each, Function))
    doc = next(filter(None, (each.attributes.get("__doc__") for each in documented)), None)
    # A wrapper copies its docstring from another function.
    is_assigned = tracer.registrar and not isinstance(doc, Member)
    registration = Registration(
        site=site,
        call=api_call(options._replace(written=factory.call.written, keywords=keywords), factory),
        function=function.frame.site(function.node),
        owner=target.owner.origin if target.owner else None,
        async_variant=variant,
        partial=_bound_arguments(target.bound, site) if target.bound else None,
        registrar=tracer.registrar,
        docstring=doc.as_argument(site) if doc and is_assigned else None,
    )
    # A source may leave the call to a helper that is outside the sources.
    callers = [tracer.importing, *(each.frame.module for each in tracer.stack)]
    is_asked = bool(function.node.decorators) or any(each in tracer.sources for each in callers)
    use = Use(registration, function, target.outermost, tracer.is_unreachable, is_asked)
    tracer.graph.registrations.append(use)
    return tool


def _note_dependencies(function: Function) -> None:
    """Note the defaults of a nested function that are dependencies, whoever passed them in."""
    for name, default in function.defaults.items() if function.frame.outer else ():
        for each in (each.force() for each in leaves(default.force())):
            bases = each.cls.external_bases() if isinstance(each, Instance) else ()
            if type(each) is Dependency or any(frameworks.is_injection(e.dotted) for e in bases):
                function.frame.tracer.graph.injected[function.source].add(name)


def _bound_arguments(bound: Invocation, site: Site) -> ApiCall:
    """Describe what a partial binds. An object is given by its name, so that calls share it."""

    def argument(value: Value) -> Argument:
        for frame in () if isinstance(value, Known) else bound.tracer.frames.values():
            for name in (name for name, each in frame.variables.items() if each is value):
                return Argument(Site(frame.module, sys.maxsize, sys.maxsize), nodes.Name(name))
        is_named = isinstance(value, Known | External | Lazy)
        return value.as_argument(site) if is_named else Argument(site, nodes.Opaque())

    keywords = {key: argument(each) for key, each in bound.keywords.items()}
    return ApiCall("partial", None, None, tuple(map(argument, bound.args)), keywords)


def _name(factory: FactoryCall, options: Invocation, function: Function) -> str | None:
    """Return the name that the framework gives a tool, if the source shows it."""
    if options.args or None in options.keywords:
        return None
    for key, value in options.keywords.items():
        if _role(factory, key) in (CarriedOption("name"), "function-or-name"):
            return str(value.value) if isinstance(value, Known) and value.value else None
    return function.node.name


def api_call(call: Invocation, callee: FactoryCall | Holder) -> ApiCall:
    """Describe a call as a record."""
    args = tuple(each.as_argument(call.site) for each in call.args)
    keywords = {key: each.as_argument(call.site) for key, each in call.keywords.items()}
    package = callee.framework.packages[0] if callee.framework else None
    return ApiCall(call.name, package, callee.api.name if callee.api else None, args, keywords)


def _report_lost_wrappers(call: Invocation, first: int, function: Value, result: Value) -> None:
    """Report each wrapper that a marker keeps for itself, and that frozen calls would so skip."""
    kept, wrapped = _reached(result), set(leaves(function))
    for value, site, name in call.tracer.graph.wrappers[first:]:
        # A frozen call takes the function out of an object whose class is named for a tool.
        is_kept = value in kept and not (isinstance(value, Instance) and "Tool" in name)
        if not is_kept and _may_guard(value) and not wrapped.isdisjoint(_reached(value)):
            text = f"{name}, which {call.name} wraps it in but does not return"
            keys = frozenset(function_keys(function))
            call.tracer.graph.report(Finding("protection", site, text, keys))


def _may_guard(value: Value) -> bool:
    """Tell whether a value can be called, and may do more than pass the call on."""
    if isinstance(value, Instance):
        return any(len(each.node.body) > 1 for each in value.cls.methods("__call__"))
    return isinstance(value, Function) or escapes.is_third_party(value)


def _reached(value: Value) -> set[Value]:
    """Return a value and all that a call of it may go on to call."""
    return set(reachable(leaves(value), lambda each: leaves(*_kept_by(each))))


def _kept_by(value: Value) -> Iterable[Value]:
    match value:
        case Function(node, frame) if frame.outer:
            # The variables of the enclosing functions that it calls, or passes to a call.
            inside = walk(*node.body, into_definitions=True)
            calls = [each for each in inside if isinstance(each, nodes.Call)]
            parts = (e for c in calls for e in (c.func, *c.args, *(k.value for k in c.keywords)))
            names = {each.id for each in parts if isinstance(each, nodes.Name)}
            names -= {each.name for each in node.params}
            used = [frame.owner_of(e).variables[e] for e in names if frame.owner_of(e).outer]
            return [*used, *filter(None, [value.wraps])]
        case Unknown(wraps=Value() as inner) | HeldTool(function=inner) | Partial(inner):
            return [inner]
    return value.attributes.values() if isinstance(value, Instance) else ()
