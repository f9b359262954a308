"""Follows what a server is given beside tools: its instructions, prompts and resources."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ...frameworks import servers
from ...frameworks.servers import FeatureApi, FeatureKind
from ...source import nodes
from . import factories
from .conditions import without
from .records import Feature
from .value_operations import as_argument, force, is_tracked, leaves, options_of, strings_in, truth
from .values import (
    Arguments,
    Constant,
    FeatureObject,
    Function,
    Holder,
    Invocation,
    Items,
    Member,
    Partial,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_READ = ("name", "description", "uri", "uri_template", "mime_type", "arguments", None)
# Where FastMCP's own `@prompt` and `@resource` leave their keywords.
_MARK = "__fastmcp__"


def make(
    tracer: Tracer, callee: Value, api: FeatureApi, given: Arguments, at: Invocation
) -> tuple[list[Feature], Value]:
    """Call something that makes a prompt or a resource. Return those, and the call's result."""
    keywords, args = dict(given.keywords), list(given.args)
    subject = keywords.pop("fn", None) or keywords.pop("name_or_fn", None)
    if at.is_decorator or _is_second_call(at):
        subject = args.pop() if args else subject
    elif at.name.rpartition(".")[2] not in servers.DECORATORS:
        subject = args.pop(0) if args else subject or next(iter(keywords.values()), None)
    elif args and factories.target_of(tracer, args[-1], at):
        subject = args.pop()
    elif not subject:
        return [], Partial(callee, given)
    keywords = Arguments(tuple(args), keywords).by_name(api.positional)
    if truth(keywords.get("enabled", Unknown())) is False:
        return [], subject or callee
    is_class = at.name.rpartition(".")[2][:1].isupper()
    subjects = [Unknown()] if is_class or not subject else leaves(force(subject))
    return [_feature(tracer, api.kind, each, keywords, at) for each in subjects], subject or callee


def _is_second_call(at: Invocation) -> bool:
    """Tell whether a decorator is applied by hand, as in `server.prompt(name="x")(function)`."""
    return isinstance(at.node, nodes.Call) and isinstance(at.node.func, nodes.Call)


def _feature(
    tracer: Tracer,
    kind: FeatureKind,
    subject: Value,
    keywords: dict[str | None, Value],
    at: Invocation,
) -> Feature:
    subject = force(subject)
    made = subject.attributes.get(_MARK) if isinstance(subject, Function) else subject
    read = {key: as_argument(force(v), at.site) for key, v in keywords.items() if key in _READ}
    if isinstance(made, FeatureObject) and not read:
        return made.feature
    target = factories.target_of(tracer, subject, at)
    function = target and target.function.frame.site(target.function.node)
    names = _strings(keywords, "name") or ([target.function.node.name] if target else [])
    names += _strings(keywords, "uri")
    return Feature(kind, at.name_site, read, function, False, names, _strings(keywords, "tags"))


def _strings(keywords: Mapping[str | None, Value], key: str) -> list[str]:
    return sorted(strings_in(force(keywords.get(key, Unknown()))) or ())


def make_object(
    tracer: Tracer, callee: Value, api: FeatureApi, given: Arguments, at: Invocation
) -> Value:
    """Call a framework's class or decorator, whose result a server may be given later."""
    made, result = make(tracer, callee, api, given, at)
    if not made:
        return result
    found = FeatureObject(feature=made[0])
    if isinstance(result, Function) and not at.name.endswith("from_function"):
        result.attributes[_MARK] = found
        return result
    return found


def call_method(
    tracer: Tracer, holder: Holder, name: str, given: Arguments, at: Invocation
) -> Value | None:
    """Call a server's method. Return None if it is not one that registers a prompt or the like."""
    method = Member(holder, name)
    if name in servers.METHODS:
        made, result = make(tracer, method, servers.METHODS[name], given, at)
        _add(tracer, holder, made)
        return result if name in servers.DECORATORS else Unknown()
    if name in servers.HANDLERS and holder.class_name == "Server":
        for handler in given.args:
            note_keyword(tracer, holder, f"on_{name}", handler, at)
        return given.args[0] if given.args else Partial(method, given)
    return None


def switch(tracer: Tracer, holder: Holder, method: str, given: Arguments) -> None:
    """Follow a call that takes prompts or resources away, or gives them back."""
    is_off = method != "enable"
    # Under a condition, the server may still offer them.
    is_sure = not (is_off and without(tracer.conditions, holder.given))
    if method not in servers.SWITCHES or tracer.is_unreachable or not is_sure:
        return
    keywords = given.keywords
    if method.startswith("remove"):
        keywords = {"names": next(iter(given.values()), Unknown())}
    names, tags = set(_strings(keywords, "names")), set(_strings(keywords, "tags"))
    names.update(key.partition(":")[2].partition("@")[0] for key in _strings(keywords, "keys"))
    kinds = _strings(keywords, "components") or servers.SWITCHES[method]
    is_only = truth(keywords.get("only", Constant(False))) is True
    for index, (each, module) in enumerate(holder.features):
        is_template = any("{" in name for name in each.names)
        is_picked = (
            ("template" if is_template else each.kind.removesuffix("s")) in kinds
            and bool(names or tags or "components" in keywords)
            and not (names and names.isdisjoint(each.names))
            and not (tags and tags.isdisjoint(each.tags))
        )
        if (is_picked or is_only) and not each.is_handler:
            holder.features[index] = each._replace(is_offered=is_picked and not is_off), module


def call_unknown(tracer: Tracer, method: Member, given: Arguments, at: Invocation) -> Value | None:
    """Follow `@server.prompt` on a parameter that may be anything, and so is taken for a server."""
    owner = method.owner
    if method.name not in servers.DECORATORS or not isinstance(owner, Unknown) or owner.made_by:
        return None
    if not at.is_decorator:
        return None if any(map(is_tracked, given.values())) else Partial(method, given)
    holder = tracer.graph.holder_for(owner)
    holder.class_name, holder.source = "FastMCP", at.frame.source_of(at.name.rpartition(".")[0])
    return call_method(tracer, holder, method.name, given, at)


def note_keyword(tracer: Tracer, holder: Holder, key: str, value: Value, at: Invocation) -> None:
    """Note a keyword or an attribute of a server or an agent, if it says what that offers."""
    key = "name" if key == "tool_name" and holder.kind == "agent" else key
    if tracer.is_unreachable or (holder.kind != "server" and key != "name"):
        return
    if key in ("name", "instructions") or (key == "lifespan" and truth(value) is not False):
        holder.about[key] = as_argument(force(value), at.site)
    elif key == "resources":
        is_open = any(isinstance(e.value, Items) and e.value.is_open for e in options_of(value))
        given = [*leaves(value), *[Unknown()] * is_open]
        given = [each for each in given if not isinstance(each, Constant)]
        _add(tracer, holder, [_feature(tracer, "resources", each, {}, at) for each in given])
    elif (kind := servers.HANDLERS.get(key.removeprefix("on_"))) and truth(value) is not False:
        _add(tracer, holder, [_feature(tracer, kind, value, {}, at)._replace(is_handler=True)])


def _add(tracer: Tracer, holder: Holder, made: list[Feature]) -> None:
    for each in () if tracer.is_unreachable else made:
        tracer.graph.events += 1
        tracer.graph.adders |= {tracer.importing} - {holder.module}
        holder.features.append((each, tracer.importing))
