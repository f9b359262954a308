"""Follows the calls that make a tool of a function."""

from __future__ import annotations

import re
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ... import frameworks
from ...frameworks.interface import Api, Container, Factory, Framework, matches
from ...frameworks.roles import CarriedOption, Role
from ...source import nodes
from ...source.walk import last_name
from . import attributes, calls, members, wrappers
from .records import ApiCall, Argument, Registrar, Registration, Site
from .value_operations import (
    as_argument,
    base_of,
    choice,
    force,
    is_tracked,
    leaves,
    options_of,
)
from .values import (
    Arguments,
    BoundMethod,
    Class,
    Constant,
    Dependency,
    External,
    FactoryCall,
    Function,
    Holder,
    Instance,
    Invocation,
    Lazy,
    Member,
    Partial,
    Tool,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

# What a project's own function is likely to be called, if it passes its argument to a marker.
_HELPER_NAME = re.compile(r"\w*?(?:add|register)\w*_tool")
_MAX_WRAPPERS = 30
_UNKNOWN = "something other than a known function"


class Target(NamedTuple):
    """The definition behind a callable value.

    Attributes:
        outermost: The function that is really called, which is `function` or a wrapper of it.
        owner: The class of the instance, if `function` is its `__call__`.
    """

    function: Function
    outermost: Value
    bound: Arguments | None = None
    owner: Class | None = None


def target_of(tracer: Tracer, value: Value, at: Invocation) -> Target | None:
    """Look through wrappers, partials and bound methods to a function of the project."""
    bound: Arguments | None = None
    owner: Class | None = None
    outermost: Value | None = None
    for _ in range(_MAX_WRAPPERS):
        match value := force(value):
            case Partial(function, arguments):
                value, bound = function, arguments.then(bound or Arguments())
            case BoundMethod(function) | Tool(function=function):
                value = function
            case Instance(cls) if not value.base:
                value, owner = attributes.read(tracer, value, "__call__", at.site), cls
            case Unknown(wraps=Value() as inner):
                value, outermost = inner, outermost or value
            case Function(wraps=Value() as inner) if not _stands_alone(value):
                value, outermost = inner, outermost or value
            case Function() if value.node.name != "<lambda>":
                return Target(value, outermost or value, bound, owner)
            case _:
                return None
    return None


def _stands_alone(wrapper: Function) -> bool:
    """Tell whether a wrapper is a tool itself: it can be imported, or always wraps one function."""
    for decorator in wrapper.node.decorators:
        match decorator:
            case nodes.Call(head, [nodes.Name(name)]) if last_name(head) == "wraps":
                return wrapper.frame.owner_of(name).kind == "module"
    return wrapper.frame.kind != "function"


def function_keys(tracer: Tracer, value: Value, at: Invocation) -> set[str]:
    """Return the `module:qualname` of each function in a value, as a tool of it would have."""
    found = (each for each in leaves(value) if isinstance(each, Function | BoundMethod | Tool))
    targets = (target_of(tracer, each, at) for each in found)
    return {each.function.source for each in targets if each}


def is_listed(tracer: Tracer, dotted: str, at: Invocation) -> bool:
    """Tell whether the `decorators` setting lists a callee, as it resolves or as it is written."""
    return any(matches(each, tracer.settings.decorators) for each in (dotted, at.written))


def through_project(
    tracer: Tracer, function: Function, receiver: Value | None, given: Arguments, at: Invocation
) -> Value:
    """Call a function of the project, which may be a marker by its name or by the settings."""
    name, dotted = function.node.name, function.source.replace(":", ".")
    # A decorator is also a marker if it is only applied under a marker's name.
    spellings = (name, at.name.rpartition(".")[2]) if at.is_decorator else (name,)
    known = (frameworks.find_api(each, None) for each in spellings if each in frameworks.API_NAMES)
    api = next(filter(None, known), None)
    listed = bool(tracer.settings.decorators) and is_listed(tracer, dotted, at)
    if not (api or listed) or at.node is function.node:
        saved = tracer.registrar
        may_register = not saved and (at.is_decorator or _HELPER_NAME.fullmatch(name))
        if may_register and any(target_of(tracer, e, at) for e in given.values() if is_tracked(e)):
            tracer.registrar = Registrar(at.site, dotted, False, at.is_decorator)
        result = calls.run(tracer, function, receiver, given, at)
        tracer.registrar = saved
        return result

    holder = tracer.graph.holder_for(receiver or function)
    factory = api if isinstance(api, Factory) else None
    made = FactoryCall(at.written, None, factory, holder, Arguments(), function, dotted)
    if receiver:
        made.inner = BoundMethod(function, receiver)
    named = given
    if factory is None:
        names = [each.name for each in function.node.params][bool(receiver) :]
        keywords = given.by_name(names)
        tools = [each for each in keywords.values() if target_of(tracer, each, at)]
        kept = ("name", "description")
        named = Arguments(tuple(tools[:1]), {k: each for k, each in keywords.items() if k in kept})
    return _apply_own(tracer, made, named, given, at)


def _apply_own(
    tracer: Tracer, factory: FactoryCall, named: Arguments, given: Arguments, at: Invocation
) -> Value:
    """Run the project's own marker. It counts as the factory unless it calls a framework's."""
    saved, count = tracer.registrar, tracer.graph.tools_made
    function, _ = _split(factory, named)
    first_wrapper = len(tracer.graph.wrappers)
    if function and not saved:
        tracer.registrar = Registrar(at.site, factory.inner_name, True, at.is_decorator)
    match factory.inner:
        case Function() as inner:
            result = calls.run(tracer, inner, None, given, at)
        case BoundMethod(Function() as inner, receiver):
            result = calls.run(tracer, inner, receiver, given, at)
        case inner:
            result = tracer.call(inner or Unknown(), given, at)
    tracer.registrar = saved
    if function is None:
        is_decorator = any(
            isinstance(each.value, Function | FactoryCall | Partial) for each in options_of(result)
        )
        return replace(factory, arguments=named, inner=result) if is_decorator else result
    keys = function_keys(tracer, function, at)
    for site, name in wrappers.lost(tracer.graph.wrappers[first_wrapper:], function, result):
        subject = f"{name}, which {at.name} wraps it in but does not return"
        tracer.graph.report("protection", site, subject, keys=keys)
    if tracer.graph.tools_made == count:
        apply(tracer, replace(factory, inner=None), named, at)
    return result


def _role(factory: FactoryCall, keyword: str | None) -> Role:
    return frameworks.role_of(keyword or "", factory.api, factory.framework)


def _split(factory: FactoryCall, given: Arguments) -> tuple[Value | None, Arguments]:
    """Take the function out of a factory's arguments, and add the options that it already has."""
    args, keywords = list(given.args), factory.arguments.keywords | given.keywords
    function: Value | None = None
    for roles in (("function", "function-or-name"), ("async-variant",)):
        for key, value in keywords.items():
            if not (function or isinstance(value, Constant)) and _role(factory, key) in roles:
                function = value
                keywords = {name: each for name, each in keywords.items() if name != key}
        is_leading = not isinstance(factory.api, Factory) or factory.api.leading_name
        for index, value in enumerate(args[: 2 if is_leading else 1]):
            if not (function or isinstance(value, Constant)):
                function = args.pop(index)
    if function is None and factory.api is None and not factory.inner:
        # Another package's function, which the settings list, may take it by any keyword.
        function = next(filter(is_tracked, given.keywords.values()), None)
    if function and args[:1] and isinstance(args[0], Constant) and args[0].value is None:
        args = args if given.args[0] is function else args[1:]
    keywords = {k: each for k, each in keywords.items() if _role(factory, k) != "function"}
    return function, Arguments((*factory.arguments.args, *args), keywords)


def apply(tracer: Tracer, factory: FactoryCall, given: Arguments, at: Invocation) -> Value:
    """Call a factory. Until it is given a function, it only gathers options."""
    if factory.inner:
        return _apply_own(tracer, factory, given, given, at)
    if factory.api and "json-handler" in factory.api.keywords.values():
        _note_unfollowed(tracer, "a handler of raw requests", at)
        return Unknown()
    function, options = _split(factory, given)
    is_decorator = not isinstance(factory.api, Factory) or factory.api.is_decorator
    if function is None:
        return replace(factory, arguments=options) if is_decorator else Unknown()
    is_first_call = is_decorator and not (at.is_decorator or factory.arguments.values())
    if is_first_call and not is_tracked(force(function)):
        # It is either a name that is made at run time, or a function that is not known.
        _note_unfollowed(tracer, _UNKNOWN, at)
        return replace(factory, arguments=given, origin=at.site)
    if factory.origin:
        tracer.graph.unfollowed.pop(factory.origin, None)
    choices = options_of(force(function))
    return choice(
        tracer.for_each(choices, lambda each: _register(tracer, factory, each, options, at))
    )


def _register(
    tracer: Tracer, factory: FactoryCall, value: Value, options: Arguments, at: Invocation
) -> Value:
    graph, held = tracer.graph, base_of(force(value))
    is_ours = factory.framework is frameworks.TOOLFREEZE
    if is_ours and at.is_decorator:
        if target := target_of(tracer, value, at):
            _note_dependencies(tracer, target.function)
        return value
    is_finished = isinstance(held, Tool) and (held.is_object or not options.values())
    if not (is_finished or isinstance(held, Holder)):
        made = make_tool(tracer, factory, value, options, at)
        if made is None:
            _note_unfollowed(tracer, _UNKNOWN, at)
        if made is None or is_ours:
            return value
        held = value = made
    if isinstance(held, Tool | Holder) and factory.holder:
        graph.hold(tracer, factory.holder, held, at.name_site)
    graph.tools_made += 1
    return value


def shown_call(at: Invocation) -> str:
    """Show a call with the name that it gives its tool, if that is written in it."""
    call = at.node if isinstance(at.node, nodes.Call) else None
    given = (
        (*(each.value for each in call.keywords if each.name == "name"), *call.args) if call else ()
    )
    literals = (each.value for each in given if isinstance(each, nodes.Constant))
    return f"{at.name}({next((repr(each) for each in literals if isinstance(each, str)), '')})"


def _note_unfollowed(tracer: Tracer, what: str, at: Invocation) -> None:
    """Note a call in the sources, unless it is in a marker, whose tools are found at its uses."""
    for function in filter(None, (each.function for each in at.frame.inner_frames())):
        names = function.node.name, function.source.replace(":", ".")
        is_marker = any(matches(each, tracer.settings.decorators) for each in names)
        if is_marker or frameworks.find_api(names[0], None):
            return
    if tracer.freezes(at):
        tracer.graph.unfollowed[at.site] = f"{shown_call(at)} is given {what}"


def make_tool(
    tracer: Tracer, factory: FactoryCall, value: Value, options: Arguments, at: Invocation
) -> Tool | None:
    """Record that a function is registered. Return None if the value is not a known function."""
    target = target_of(tracer, value, at)
    if target is None:
        return None
    function, framework, site = target.function, factory.framework, at.site
    original = function.wraps and target_of(tracer, function.wraps, at)
    key = (target.owner or (original or target).function).source
    is_object = not (factory.holder or framework is None or framework.keeps_function)
    made_at = tracer.registrar.site if tracer.registrar else site
    tool = Tool(key, value, framework, factory.api, made_at, is_object, tracer.conditions)
    if isinstance(factory.api, Factory) and options.args:
        order = factory.api.order(isinstance(options.args[0], Constant))
        options = Arguments((), options.by_name(order))
    tool.name = _name(factory, options, function)
    if framework is not frameworks.TOOLFREEZE:
        tracer.graph.note_tool(tool, at)
    _note_dependencies(tracer, function)
    if tracer.is_unreachable and (tracer.registrar or isinstance(factory.api, Container)):
        return tool

    if not (at.frame.module in tracer.sources or tracer.registrar or function.node.decorators):
        # The call freezes no tool, but its function may be frozen all the same.
        members.report_guards(tracer, tool, options, at)
    keywords, variant = dict(options.keywords), None
    for keyword in [each for each in keywords if _role(factory, each) == "async-variant"]:
        if found := target_of(tracer, keywords[keyword], at):
            variant = found.function.origin
            del keywords[keyword]
    doc = function.attributes.get("__doc__") or (
        value.attributes.get("__doc__") if isinstance(value, Function) else None
    )
    if isinstance(doc, Member):
        # It is copied from another function, as a wrapper does.
        doc = None
    registration = Registration(
        site=site,
        call=api_call(
            factory.written, framework, factory.api, options._replace(keywords=keywords), site
        ),
        function=function.frame.site(function.node),
        owner=target.owner.origin if target.owner else None,
        async_variant=variant,
        partial=target.bound and _bound_arguments(tracer, target.bound, site),
        registrar=tracer.registrar,
        docstring=as_argument(doc, site) if doc and tracer.registrar else None,
    )
    tracer.graph.register(registration, function, target.outermost, tracer.is_unreachable)
    return tool


def _note_dependencies(tracer: Tracer, function: Function) -> None:
    """Note the defaults of a nested function that are dependencies, whoever passed them in."""
    for name, default in function.defaults.items() if function.frame.outer else ():
        for each in map(force, leaves(force(default))):
            bases = each.cls.external_bases() if isinstance(each, Instance) else ()
            if isinstance(each, Dependency) or any(
                frameworks.is_injection(b.dotted) for b in bases
            ):
                tracer.graph.injected.setdefault(function.source, set()).add(name)


def _bound_arguments(tracer: Tracer, bound: Arguments, site: Site) -> ApiCall:
    """Describe what a partial binds. An object is given by its name, so that calls share it."""

    def argument(value: Value) -> Argument:
        for frame in () if isinstance(value, Constant) else tracer.frames.values():
            for name, each in frame.variables.items():
                if each is value:
                    return Argument(Site(frame.module, sys.maxsize, sys.maxsize), nodes.Name(name))
        is_named = isinstance(value, Constant | External | Lazy)
        return as_argument(value, site) if is_named else Argument(site, nodes.Opaque())

    keywords = {key: argument(each) for key, each in bound.keywords.items()}
    return ApiCall("partial", None, None, tuple(map(argument, bound.args)), keywords)


def _name(factory: FactoryCall, options: Arguments, function: Function) -> str | None:
    """Return the name that the framework gives a tool, if the source shows it."""
    if options.args or None in options.keywords:
        return None
    for key, value in options.keywords.items():
        if _role(factory, key) in (CarriedOption("name"), "function-or-name"):
            return str(value.value) if isinstance(value, Constant) and value.value else None
    return function.node.name


def api_call(
    written: str, framework: Framework | None, api: Api | None, given: Arguments, site: Site
) -> ApiCall:
    """Describe a call as a record."""
    return ApiCall(
        written.replace("().", ""),
        framework.packages[0] if framework else None,
        api.name if api else None,
        tuple(as_argument(each, site) for each in given.args),
        {key: as_argument(each, site) for key, each in given.keywords.items()},
    )
