"""Follows what a server is given beside tools: its instructions, prompts and resources."""

from ...frameworks import servers
from ...frameworks.servers import FeatureApi, FeatureKind
from ...source import nodes
from ...source.walk import used_names
from . import definitions, factories
from .frames import ByKeyword, Invocation
from .holders import FeatureObject, Holder
from .objects import Function, Partial
from .records import Feature
from .values import Known, Member, Unknown, Value, leaves, parts_of

_READ = ("name", "description", "uri", "uri_template", "mime_type", "arguments", None)
# Where FastMCP's own `@prompt` and `@resource` leave their keywords.
_MARK = "__fastmcp__"


def _make(callee: Value, api: FeatureApi, call: Invocation) -> tuple[list[Feature], Value]:
    """Call something that makes a prompt or a resource. Return those, and the call's result."""
    keywords, args = dict(call.keywords), list(call.args)
    subject = keywords.pop("fn", None) or keywords.pop("name_or_fn", None)
    # A decorator may be applied by hand, as in `server.prompt(name="x")(function)`.
    if call.is_decorator or isinstance(getattr(call.node, "func", None), nodes.Call):
        subject = args.pop() if args else subject
    elif args and factories.target_of(args[-1]):
        subject = args.pop()
    elif call.last_name not in servers.DECORATORS:
        subject = args.pop(0) if args else subject or next(iter(keywords.values()), None)
    elif not subject:
        return [], Partial(callee, call)
    named = call.given(*args, keywords=keywords).by_name(api.positional)
    is_class = call.last_name[:1].isupper()
    subjects = leaves(subject.force()) if subject and not is_class else [Unknown()]
    is_off = named.get("enabled", Unknown()).truth() is False
    return [_feature(api.kind, e, named, call) for e in subjects if not is_off], subject or callee


def _feature(kind: FeatureKind, subject: Value, keywords: ByKeyword, call: Invocation) -> Feature:
    subject = subject.force()
    made = subject.attributes.get(_MARK) if isinstance(subject, Function) else subject
    read = {k: each.force().as_argument(call.site) for k, each in keywords.items() if k in _READ}
    if isinstance(made, FeatureObject) and not read:
        return made.feature
    target = factories.target_of(subject)
    names = _strings(keywords, "name") or ([target.function.node.name] if target else [])
    names += _strings(keywords, "uri")
    function = target.function.origin if target else None
    return Feature(kind, call.name_site, read, function, False, names, _strings(keywords, "tags"))


def _strings(keywords: ByKeyword, key: str) -> list[str]:
    return sorted(keywords.get(key, Unknown()).force().strings() or ())


def make_object(callee: Value, api: FeatureApi, call: Invocation) -> Value:
    """Call a framework's class or decorator, whose result a server may be given later."""
    made, result = _make(callee, api, call)
    if made and isinstance(result, Function) and call.last_name != "from_function":
        result.attributes[_MARK] = FeatureObject(feature=made[0])
        return result
    return FeatureObject(feature=made[0]) if made else result


def call_method(holder: Holder, name: str, call: Invocation) -> Value | None:
    """Call a server's method. Return None if it is not one that registers a prompt or the like."""
    if name in servers.METHODS:
        made, result = _make(Member(holder, name), servers.METHODS[name], call)
        _add(holder, made, call)
        return result if name in servers.DECORATORS else Unknown()
    if name in servers.HANDLERS and holder.class_name == "Server":
        for handler in call.args:
            note_keyword(holder, f"on_{name}", handler, call)
        return call.args[0] if call.args else Partial(Member(holder, name), call)
    return None


def switch(holder: Holder, method: str, call: Invocation) -> None:
    """Follow a call that takes prompts or resources away, or gives them back."""
    is_off = method != "enable"
    # Under a condition, the server may still offer them.
    is_followed = holder.is_sure(call) if is_off else not call.tracer.is_unreachable
    if not (method in servers.SWITCHES and is_followed):
        return
    keywords: ByKeyword = {"names": call.first()} if method.startswith("remove") else call.keywords
    names, tags = set(_strings(keywords, "names")), set(_strings(keywords, "tags"))
    names.update(key.partition(":")[2].partition("@")[0] for key in _strings(keywords, "keys"))
    kinds = _strings(keywords, "components") or servers.SWITCHES[method]
    is_only = keywords.get("only", Unknown()).truth() is True
    if keywords.keys() == {"tags"}:
        holder.hidden_tags = holder.hidden_tags | tags if is_off else holder.hidden_tags - tags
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


def call_unknown(method: Member, call: Invocation) -> Value | None:
    """Follow `@server.prompt` on a parameter that may be anything, and so is taken for a server."""
    owner = method.owner
    if method.name not in servers.DECORATORS or not isinstance(owner, Unknown) or owner.made_by:
        return None
    if not call.is_decorator:
        return None if call.has_tracked() else Partial(method, call)
    holder = call.tracer.graph.holder_for(owner)
    holder.class_name, holder.source = "FastMCP", call.frame.source_of(call.name.rpartition(".")[0])
    return call_method(holder, method.name, call)


def note_keyword(holder: Holder, key: str, value: Value, call: Invocation) -> None:
    """Note a keyword or an attribute of a server or an agent, if it says what that offers."""
    if key in servers.AS_TOOL and (holder.kind == "agent" or holder.class_name == "handoff"):
        _note_as_tool(holder, key, value, call)
    key = "name" if key == "tool_name" and holder.kind == "agent" else key
    if call.tracer.is_unreachable or (holder.kind != "server" and key != "name"):
        return
    if key in ("name", "instructions") or (key == "lifespan" and value.truth() is not False):
        holder.about[key] = value.force().as_argument(call.site)
        if key == "lifespan" and (target := factories.target_of(value)):
            _enter_lifespan(holder, target.function, call)
    elif key == "resources":
        given = (each for each in parts_of(value) if not isinstance(each, Known))
        _add(holder, [_feature("resources", each, {}, call) for each in given], call)
    elif (kind := servers.HANDLERS.get(key.removeprefix("on_"))) and value.truth() is not False:
        _add(holder, [_feature(kind, value, {}, call)._replace(is_handler=True)], call)


def _enter_lifespan(holder: Holder, function: Function, call: Invocation) -> None:
    """Give a lifespan its server, if it uses that and no annotation says what it is."""
    node, tracer = function.node, call.tracer
    params = [each for each in node.params if each.name not in ("self", "cls")]
    if params and not params[0].annotation and params[0].name in used_names(*node.body):
        was_uncalled = node in tracer.uncalled
        definitions.run(function, call.given(keywords={params[0].name: holder}))
        if was_uncalled:
            # It runs later, when more of the names that it uses are defined.
            tracer.uncalled[node] = function


def _note_as_tool(holder: Holder, key: str, value: Value, call: Invocation) -> None:
    part = servers.AS_TOOL[key]
    if isinstance(value := value.force(), Known) and not call.tracer.is_unreachable:
        if value.value or part == "description":
            holder.as_tool[part] = str(value.value or "")
    # Most agents are given to no other, so their own names and descriptions may well vary.
    elif part != key:
        call.report_unfollowed(f"source cannot tell the tool that {call.label or key} describes")


def _add(holder: Holder, made: list[Feature], call: Invocation) -> None:
    holder.features += ((e, holder.adder(call)) for e in made if not call.tracer.is_unreachable)
