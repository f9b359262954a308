"""Follows a server into the web apps that serve it, whose middleware may refuse a caller."""

from ...frameworks.web import WEB
from . import containers, escapes
from .frames import Invocation
from .holders import Held, Holder, Plugin, framework_objects
from .objects import Class
from .values import External, Unknown, Value


def _apps(*values: Value) -> list[Held]:
    return [each for each in framework_objects(*values) if each.framework is WEB]


def new_app(call: Invocation, *inner: Held) -> Holder:
    """Make an app that passes requests on to `inner`."""
    app = call.tracer.new_holder(WEB, "")
    app.add(call, *inner)
    if middleware := call.keywords.get("middleware"):
        _judge_middleware(app, middleware.force(), call)
    return app


def follow(dotted: str, call: Invocation) -> Value:
    """Call something of a web framework's or a web server's."""
    name = dotted.rpartition(".")[2]
    if name == "Middleware" and call.args:
        return _middleware(call.first().force())
    if WEB.container(name) or name in WEB.wrappers:
        return new_app(call, *_apps(*(each.force() for each in call.values())))
    if ".middleware." in dotted or not _apps(*call.values()):
        return escapes.unknown_call(dotted, call)
    # It serves the app, or is its client.
    return Unknown(dotted)


def call_method(app: Holder, path: list[str], call: Invocation) -> Value:
    """Call a method of an app, or of one of its attributes such as `routes`."""
    if any("middleware" in each for each in path) and call.values():
        _judge_middleware(app, _middleware(call.first()), call)
    app.add(call, *_apps(*call.values()))
    return Unknown(f"starlette.{path[-1]}()")


def judge_instance(cls: Class, call: Invocation) -> None:
    """Report an app that is given to a class of the project's which can stand in front of it."""
    if (apps := _apps(*call.values())) and (cls.external_bases() or cls.methods("__call__")):
        call.labelled(cls.node.name).report("server-protection", *apps)


def _middleware(cls: Value) -> Value:
    """Return what stands for a class of middleware."""
    is_harmless = isinstance(cls, External) and cls.name in WEB.wrappers
    return Plugin(cls.maker(), WEB, "harmless") if is_harmless else cls


def _judge_middleware(app: Holder, value: Value, call: Invocation) -> None:
    containers.judge_plugins(app, value, call.labelled(f"the middleware of {call.name}()"))
