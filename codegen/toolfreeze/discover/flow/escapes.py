"""Follows calls into other packages, and reports the servers and tools that escape there."""

import re

from ... import frameworks
from ...frameworks import servers
from ...frameworks.interface import Container, Factory, Framework, Method
from ...frameworks.servers import WEB
from ...model.pythons import STANDARD_MODULES
from . import containers, factories, features, members, standard_library
from .frames import Invocation
from .holders import Dependency, FactoryCall, Held, Holder, Plugin, framework_objects
from .objects import Callee, Class, Function, Instance
from .values import External, Items, Known, Member, Model, Unknown, Value, leaves

_LOGGING = ("debug", "info", "warning", "error", "exception", "critical", "log", "print")
_MCP_MODEL = re.compile(r"mcp(\.types|_types)\.[A-Z]\w+")
_KNOWN_PACKAGES = {"", "pydantic", "typing_extensions", *WEB.packages, *STANDARD_MODULES}


def is_third_party(value: Value) -> bool:
    """Tell whether a value comes from a package of which nothing is known."""
    name = value.maker()
    return not (name.partition(".")[0] in _KNOWN_PACKAGES or frameworks.owner(name))


def unknown_call(made_by: str, call: Invocation) -> Value:
    """Call code that is not followed. It may do anything to the servers and tools that it gets."""
    name, is_tracked = call.last_name, call.has_tracked()
    if not call.is_decorator and name not in _LOGGING:
        report_arguments(call)
    if call.is_decorator and name in frameworks.LISTING_DECORATORS:
        call.report("listing")
    if name in frameworks.UNREAD_FACTORIES:
        call.report_unfollowed(f"{call.shown()} makes a tool that is not frozen")
    wraps = next((each for each in call.args[:1] if isinstance(each, Callee)), None)
    result = Unknown("" if is_tracked and not wraps else made_by, wraps)
    if call.tracer.registrar and wraps and not call.is_decorator:
        call.tracer.graph.wrappers.append((result, call.name_site, f"{call.name}()"))
    return result


def report_arguments(call: Invocation) -> None:
    """Report what a call is given: servers, tools, lists of functions, and methods that guard."""
    values = call.values()
    found = framework_objects(*values)
    for root, path in (each.split() for each in values):
        if path and isinstance(root, Holder) and root.framework:
            effect = root.framework.method(root.class_name, path[-1]).effect
            found += [root] * (effect in ("protection", "server-protection"))
    keys = factories.function_keys(*(each for each in values if isinstance(each, Items)))
    if found or keys:
        call.report("escape", *found, keys=keys)
    if "tools" in call.keywords:
        _report_offered(call.keywords["tools"], call)


def _report_offered(tools: Value, call: Invocation) -> None:
    """Report functions that an unknown agent may offer as tools, unless they are frozen anyway."""
    if keys := factories.function_keys(tools):
        text = f"{call.name}() is not known, so the functions that it is given are not frozen"
        call.report_unfollowed(text, keys)


def report_stored(owner: Value, value: Value, call: Invocation) -> None:
    """Report a server or a tool that is stored where another package's code will find it."""
    root, found = owner.split()[0], framework_objects(value)
    if found and isinstance(root, Unknown | External):
        call.labelled(f"the use of {call.name}").report("escape", *found)
    elif found and isinstance(root, Instance):
        for base in root.cls.external_bases():
            if base.framework and base.framework.wrappers.get(base.name) == "server-protection":
                call.labelled(root.cls.node.name).report("server-protection", *found)


def external_call(dotted: str, call: Invocation) -> Value:
    """Call something of another package's."""
    package, (receiver, _, name) = dotted.partition(".")[0], dotted.rpartition(".")
    if package in STANDARD_MODULES or package == "typing_extensions":
        return standard_library.follow(dotted, call)
    match call.args:
        # A subclass calls its base by name, as in `FastMCP.tool(self, function)`.
        case [Instance(part=Holder() as own), *rest] if receiver.endswith(f".{own.class_name}"):
            if not (own.framework and own.framework.container(name)):
                return members.call_method(Member(own, name), call._replace(args=tuple(rest)))
    if frameworks.is_injection(dotted):
        return Dependency()
    if feature := servers.maker(dotted):
        return features.make_object(External(dotted), feature, call)
    if package in WEB.packages:
        return _web_call(dotted, call)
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
        return _framework_call(framework, dotted, call)
    return members.guard_unknown(receiver, name, call) or unknown_call(dotted, call)


def _framework_call(framework: Framework, dotted: str, call: Invocation) -> Value:
    """Call something of a framework's that is neither a factory nor a container."""
    owner, name = ["", *dotted.split(".")][-2:]
    if framework.wrappers.get(name) == "gets-server":
        return call.tracer.any_server(framework)
    if name in framework.wrappers:
        return _plugin(framework, name, call)
    if not any(each.name == owner for each in framework.apis):
        made = unknown_call(dotted, call)
        return Model(made.maker()) if _MCP_MODEL.fullmatch(dotted) else made
    method, inner = framework.method(owner, name), framework_objects(*call.values())
    for each in inner:
        containers.judge_call(each, Method(method.effect), call.given())
    if not framework.container(owner):
        return next(iter(inner), Unknown(dotted))
    holder = call.tracer.new_holder(framework, owner)
    if name in framework.unread_factories:
        call.report_unfollowed(f"{call.name}() makes tools that are not frozen")
    containers.judge_call(holder, method, call)
    if method.effect == "unknown" and call.args:
        _report_offered(call.args[0], call)
    return holder


def _plugin(framework: Framework, name: str, call: Invocation) -> Plugin:
    wrapped = (each for each in leaves(*call.values()) if isinstance(each, Plugin))
    inner = *framework_objects(*call.values()), *(held for each in wrapped for held in each.inner)
    for each in (each for each in inner if isinstance(each, Holder)):
        containers.judge_guarding_keywords(each, call)
    effect, first = framework.wrappers[name], call.first()
    plugin = Plugin(name, framework, effect, None, inner, origin=call.site)
    # Both `interrupt_on` and a transform's table are keyed by the names of tools, and an entry of
    # False switches it off for that tool. The dict that LangGraph's `interrupt` gets is a message.
    is_table = isinstance(first, Items) and first.is_dict and effect != "server-protection"
    if isinstance(first, Items) and is_table and first.strings():
        kept = [e for e in first.items if getattr(e.value.force(), "value", None) is not False]
        plugin.names = Items(kept).strings()
    if type(first) is Known and (effect == "renames" or str(first.value).isidentifier()):
        plugin.topic = str(first.value)
    elif isinstance(first, Function) and effect != "renames":
        plugin.topic = first.node.name
    plugin.callers = tuple(each.node for each in call.tracer.stack)
    call.tracer.graph.plugins[plugin] = call.name_site
    return plugin


def _apps(*values: Value) -> list[Held]:
    return [each for each in framework_objects(*values) if each.framework is WEB]


def new_app(call: Invocation, *inner: Held) -> Holder:
    """Make an app that passes requests on to `inner`."""
    app = call.tracer.new_holder(WEB, "")
    app.add(call, *inner)
    if middleware := call.keywords.get("middleware"):
        _judge_middleware(app, middleware.force(), call)
    return app


def _web_call(dotted: str, call: Invocation) -> Value:
    """Call something of a web framework's or a web server's."""
    name = dotted.rpartition(".")[2]
    if name == "Middleware" and call.args:
        return _middleware(call.first().force())
    if WEB.container(name) or name in WEB.wrappers:
        return new_app(call, *_apps(*(each.force() for each in call.values())))
    if ".middleware." in dotted or not _apps(*call.values()):
        return unknown_call(dotted, call)
    # It serves the app, or is its client.
    return Unknown(dotted)


def call_app_method(app: Holder, path: list[str], call: Invocation) -> Value:
    """Call a method of an app, or of one of its attributes such as `routes`."""
    if any("middleware" in each for each in path) and call.values():
        _judge_middleware(app, _middleware(call.first()), call)
    app.add(call, *_apps(*call.values()))
    return Unknown(f"starlette.{path[-1]}()")


def report_wrapped_app(cls: Class, call: Invocation) -> None:
    """Report an app that is given to a class of the project's which can stand in front of it."""
    if (apps := _apps(*call.values())) and (cls.external_bases() or cls.methods("__call__")):
        call.labelled(cls.node.name).report("server-protection", *apps)


def _middleware(cls: Value) -> Value:
    """Return what stands for a class of middleware."""
    is_harmless = isinstance(cls, External) and cls.name in WEB.wrappers
    return Plugin(cls.maker(), WEB, "harmless") if is_harmless else cls


def _judge_middleware(app: Holder, value: Value, call: Invocation) -> None:
    containers.judge_plugins(app, value, call.labelled(f"the middleware of {call.name}()"))
