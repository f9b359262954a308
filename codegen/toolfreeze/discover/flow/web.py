"""Follows a server into the web apps that serve it, whose middleware may refuse a caller."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...frameworks.web import WEB
from . import containers, escapes
from .value_operations import force, framework_objects
from .values import Arguments, Class, External, Holder, Invocation, Plugin, Unknown, Value

if TYPE_CHECKING:
    from .tracer import Tracer


def apps_in(*values: Value) -> list[Holder]:
    """Return the web apps that the values are or hold."""
    found = framework_objects(*values)
    return [each for each in found if isinstance(each, Holder) and each.framework is WEB]


def new_app(tracer: Tracer, inner: list[Holder], given: Arguments, at: Invocation) -> Holder:
    """Make an app that passes requests on to `inner`."""
    app = tracer.graph.note_holder(Holder(WEB, "", tracer.conditions, tracer.importing))
    for each in inner:
        tracer.graph.hold(tracer, app, each, at.name_site)
    if middleware := given.keywords.get("middleware"):
        _judge_middleware(tracer, app, middleware, at)
    return app


def call(tracer: Tracer, dotted: str, given: Arguments, at: Invocation) -> Value:
    """Call something of a web framework's or a web server's."""
    name = dotted.rpartition(".")[2]
    if name == "Middleware" and given.args:
        return _middleware(given.args[0])
    if WEB.container(name) or name in WEB.wrappers:
        return new_app(tracer, apps_in(*map(force, given.values())), given, at)
    if ".middleware." in dotted or not apps_in(*given.values()):
        return escapes.unknown_call(tracer, dotted, given, at)
    # It serves the app, or is its client.
    return Unknown(dotted)


def call_method(tracer: Tracer, app: Holder, name: str, given: Arguments, at: Invocation) -> Value:
    """Call a method of an app, or of one of its attributes such as `routes`."""
    if name == "middleware" and given.values():
        _judge_middleware(tracer, app, _middleware(given.values()[0]), at)
    for each in apps_in(*map(force, given.values())):
        tracer.graph.hold(tracer, app, each, at.name_site)
    return Unknown(f"starlette.{name}()")


def judge_instance(tracer: Tracer, cls: Class, given: Arguments, at: Invocation) -> None:
    """Report an app that is given to a class of the project's which can stand in front of it."""
    apps = apps_in(*given.values())
    if apps and (
        cls.external_bases() or any("__call__" in e.attributes for e in cls.project_classes())
    ):
        tracer.graph.report("server-protection", at.name_site, cls.node.name, *apps)


def _middleware(cls: Value) -> Value:
    """Return what stands for a class of middleware."""
    cls = force(cls)
    name = cls.name if isinstance(cls, External) else ""
    return Plugin(name, WEB, "harmless") if name in WEB.wrappers else cls


def _judge_middleware(tracer: Tracer, app: Holder, value: Value, at: Invocation) -> None:
    written = f"the middleware of {at.name}()"
    containers.judge_plugins(tracer, app, force(value), False, at, written)
