"""Judges the methods and attributes of servers, agents, toolsets and tools."""

from collections.abc import Sequence
from dataclasses import replace

from ... import frameworks
from ...frameworks.interface import UNKNOWN, Container, Factory, Framework, Method
from ...frameworks.roles import Protection, Role, Schema, is_guard
from ...frameworks.servers import WEB
from . import containers, escapes, factories, features, items
from .conditions import Condition, without
from .frames import ByKeyword, Invocation
from .holders import UNNAMED, FactoryCall, Held, HeldTool, Holder, Plugin, with_contents
from .objects import Class, Instance
from .records import Assignment, Finding, Selection
from .values import Choice, External, Item, Items, Known, Member, Unknown, Value, choice, leaves

_ADDS = ("append", "add", "insert", "extend", "update", "__setitem__")
_REMOVES = ("pop", "remove", "discard", "clear", "popitem")
_VIEWS = ("get", "items", "setdefault", "values")
# The attributes of a tool that are sent, beside one that is named after its schema's keyword.
_SENT = (
    *("name", "title", "description", "annotations"),
    *("parameters", "input_schema", "inputSchema", "output_schema", "outputSchema"),
)
_CALL_WORDS = ("auth", "filter", "handler", "hook", "middleware", "tool", "transform")
# The roles that an assignment to a tool's attribute cannot stand for.
_NOT_OPTIONS = ("function", "async-variant", "json-handler", "bypassed-method", "unknown")


def _role(subject: Held, name: str) -> Role:
    """Return the role of the keyword that an attribute is named after."""
    framework = subject.framework
    if isinstance(subject, Holder):
        roles = framework.container_keywords(subject.class_name) if framework else {}
        return roles.get(name, "unknown")
    # The object has the keywords of its class, whichever factory made it.
    apis = (subject.api, *(framework.factories if framework else ()))
    found = (frameworks.role_of(name, api, framework) for api in apis)
    return next((role for role in found if role != "unknown"), "unknown")


def _table(holder: Holder) -> Items:
    held = (each for each in with_contents(holder) if isinstance(each, HeldTool))
    tools = [each if each.is_object else replace(each, is_fetched=True) for each in held]
    found = [Item(each, (), Known(each.name) if each.name else Unknown()) for each in tools]
    return Items(found, is_dict=True)


def table_in(value: Value) -> Items | None:
    """Return the tools by name in an attribute such as `agent.tools`, if the value is one."""
    root, path = value.split()
    if path and isinstance(root, Holder):
        name = path[-1].lstrip("_")
        if name in ("tools", "functions", "tools_by_name") or _role(root, name) == "tools":
            return _table(root)
    return None


def call_method(member: Member, call: Invocation) -> Value:
    """Call a method that the project does not define."""
    root, path = member.split()
    match root, path:
        case Holder(framework), _ if framework is WEB:
            return escapes.call_app_method(root, path, call)
        case Holder(Framework()) | HeldTool(), ["copy" | "model_copy"]:
            return copy(root, items.as_keywords(call.keywords.get("update", Items([]))), call)
        case Holder(Framework() as framework), [name]:
            return _call_holder(root, framework, name, call)
        case Holder(Framework() as framework), _:
            return _call_part(root, framework, member, call)
        case HeldTool(), [name]:
            return _call_tool(root, name, call)
        case HeldTool(), [part, *_, name] if name in (*_ADDS, *_REMOVES):
            _change_part(root, part, name in _REMOVES, call)
        case HeldTool(), [part, *_, name] if name in _VIEWS:
            if name == "setdefault":
                _change_part(root, part, False, call)
            # A part of a tool stands for all that is inside it.
            return member.owner
        case Plugin(), [*_, name] if name in _ADDS:
            root.names = None
        case _ if not (isinstance(root, HeldTool | Plugin) or member.name == "__init__"):
            return features.call_unknown(member, call) or _call_unknown(root, path, call)
    return Unknown()


def _call_holder(holder: Holder, framework: Framework, name: str, call: Invocation) -> Value:
    if name == "__init__" and holder.api:
        containers.initialise(holder, holder.api, call._replace(written=holder.class_name))
        return Unknown()
    if name in ("__aenter__", "__enter__"):
        return holder
    method = framework.method(holder.class_name, name)
    if method is not UNKNOWN and (result := features.call_method(holder, name, call)):
        if method.effect == "lists-tools" and not call.args:
            containers.judge_call(holder, method, call)
        return result
    features.switch(holder, name, call)
    if name == "remove_tool":
        _withdraw(holder, call)
    # A copy, such as a compiled graph, may be of another class than its original.
    method = framework.method("", name) if method is UNKNOWN else method
    may_register = method.effect == "registers" or method is UNKNOWN
    match frameworks.find_api(f"{holder.class_name}.{name}", framework) if may_register else None:
        case Factory() as api:
            return factories.apply(FactoryCall(call.given(), framework, api, holder), call)
        case Container() as api:
            containers.initialise(holder, api, call)
            return Unknown()
    if method.effect == "makes-app":
        own = {key: each for key, each in call.keywords.items() if key != "middleware"}
        containers.judge_guarding_keywords(holder, call.given(keywords=own))
        return escapes.new_app(call, holder)
    if method.effect == "gets-tools" and name.endswith("tools"):
        return items.view(call.frame, _table(holder), "copy" if name[:3] == "get" else "values")
    if method.effect == "gets-tools":
        return items.subscript(call.frame, _table(holder), call.first(), call.node)
    if name.startswith("_") and "tool" not in name:
        return Unknown()
    subject = _wrap(holder, call) if method.copies else holder
    if method.copies and "tools" in call.keywords:
        subject.source = call.frame.source_of(UNNAMED)
        subject.withdraw(lambda _: True)
    containers.judge_call(subject, method, call)
    has_result = not (method.copies or method.chains)
    return Unknown(f"{framework.packages[0]}.{name}()") if has_result else subject


def _wrap(holder: Holder, call: Invocation) -> Holder:
    """Make a new holder that offers the same tools."""
    made = call.tracer.new_holder(holder.framework, holder.class_name)
    made.origin, made.depth, made.is_open = holder.origin, holder.depth, holder.is_open
    made.copy_of, made.about, made.as_tool = holder, dict(holder.about), dict(holder.as_tool)
    made.add(call, holder)
    return made


def _withdraw(holder: Holder, call: Invocation) -> None:
    """Take a tool, or the one of a name, from a holder. Under a condition it may still have it."""
    names = {which.name} if isinstance(which := call.first(), HeldTool) else which.strings()
    if holder.is_sure(call) and names and not isinstance(which, Items):
        holder.withdraw(lambda each: isinstance(each, HeldTool) and each.name in names - {None})


def _call_part(holder: Holder, framework: Framework, member: Member, call: Invocation) -> Value:
    """Call a method of one of a holder's attributes, such as `server.local_provider.disable`."""
    path, name = member.split()[1], member.name
    added = call.args[-1] if name in _ADDS and call.args else None
    added = Items([Item(added)]) if added and name not in ("extend", "update") else added
    if table := table_in(member.owner):
        if added:
            containers.hold(holder, added, "tools", call)
            return Unknown()
        if name in _REMOVES:
            _withdraw(holder, call)
            if isinstance(which := call.first(), HeldTool):
                containers.remove(which, None, True, call)
                return which
            names = which.strings() if call.args else frozenset()
            containers.remove(holder, Selection.of(names or None), names is not None, call)
        return items.call_method(items.view(call.frame, table, "copy"), name, call)
    role = _role(holder, key := path[0].lstrip("_"))
    if added and role != "unknown":
        containers.judge_keyword(holder, key, role, added, call)
    elif is_guard(role) and call.values():
        call.report("protection" if isinstance(role, Protection) else "server-protection", holder)
    elif role != "unknown":
        pass
    elif name == "call_tool" and not call.args:
        # It makes a decorator, which replaces the handler of the low-level server inside.
        call.report("server-protection", holder)
    elif name == "get_tool":
        return items.subscript(call.frame, _table(holder), call.first(), call.node)
    elif framework.method(holder.class_name, name) is not UNKNOWN:
        return _call_holder(holder, framework, name, call)
    elif _may_bear_on_calls(path) and (name in (*_ADDS, *_REMOVES) or call.has_tracked()):
        call.report("unclassified", holder)
    return Unknown()


def _may_bear_on_calls(path: Sequence[str]) -> bool:
    """Tell whether the names of a holder's attributes suggest a part that calls go through."""
    return any(word in name for name in path for word in _CALL_WORDS)


def _call_tool(tool: HeldTool, name: str, call: Invocation) -> Value:
    method = tool.framework.method("", name) if tool.framework else UNKNOWN
    # What the class itself passes on is read with the class, so only an instance's own counts.
    if name == "__init__" and tool.made_at == call.site:
        report_guards(tool, call)
    elif method is not UNKNOWN:
        call.tracer.graph.invoked.append(tool)
        given = call.by_name(method.positional).items()
        is_guarded = any(containers.protects(containers.role_in(method, k), v) for k, v in given)
        containers.judge_call(tool, Method("protection" if is_guarded else method.effect), call)
    elif tool.is_object and not name.startswith("_") and _role(tool, name) == "unknown":
        call.report("unclassified", tool)
    return tool if method.copies else Unknown()


def report_guards(tool: HeldTool, call: Invocation) -> None:
    """Report the keywords that guard a tool, of a call whose options are not carried over."""
    for key, value in call.keywords.items():
        if containers.protects(_role(tool, key or ""), value):
            call.labelled(f"{call.name}({key}=...)").report("protection", tool)


def _change_part(tool: HeldTool, part: str, is_removal: bool, call: Invocation) -> None:
    """Report a change inside an attribute of a tool, such as its schema or its guardrails."""
    role = _role(tool, part)
    _report_edit(tool, part, call)
    # What is taken out of a schema is hidden from the model.
    if isinstance(role, Protection) or (isinstance(role, Schema) and is_removal):
        call.report("protection", tool)
    elif role != "harmless" and (role != "unknown" or tool.is_object or tool.is_fetched):
        call.report("unclassified", tool)


def _report_edit(tool: HeldTool, part: str, call: Invocation) -> None:
    is_sent = part in _SENT or isinstance(_role(tool, part), Schema)
    if is_sent and (tool.is_object or tool.is_fetched):
        is_statement = call.last_name == "__setitem__"
        call.labelled("this assignment" if is_statement else call.label).report("edited", tool)


def _call_unknown(root: Value, path: Sequence[str], call: Invocation) -> Value:
    """Call a method of an object whose class the source does not show."""
    tracer, name, made_by = call.tracer, path[-1], root.maker()
    if made_by.startswith("toolfreeze."):
        return Unknown(made_by)
    # A context has the running server in an attribute.
    for each in (each for each in frameworks.ALL if path[-2:-1] == [each.server_attribute]):
        return call_method(Member(tracer.any_server(each), name), call)
    if name in frameworks.API_NAMES or factories.is_listed(call, name):
        bases = root.external_bases() if isinstance(root, Class) else ()
        framework = frameworks.owner(bases[0].dotted if bases else made_by)
        tools = (each.base() for each in leaves(*call.values()))
        known = (each.framework for each in tools if isinstance(each, HeldTool))
        distinctive = (f for f in frameworks.ALL if (c := f.container(name)) and c.is_distinctive)
        for each in filter(None, (framework, *known, *distinctive)):
            if container := each.container(name):
                return containers.construct(each, container, call)
        api = frameworks.find_api(name, framework)
        if api or name not in frameworks.API_NAMES:
            made = FactoryCall(call.given(), framework, api, tracer.graph.holder_for(root))
            return factories.apply(made, call)
    if result := guard_unknown(root, name, call):
        return result
    is_blank = not (made_by or isinstance(root, Instance | Items))
    if is_blank and name in frameworks.EFFECT_NAMES and call.values():
        finding = Finding("possible-protection", call.name_site, f"{call.name}()")
        tracer.graph.unknown_calls[finding] = name
    return escapes.unknown_call(made_by, call)


def guard_unknown(receiver: object, name: str, call: Invocation) -> Value | None:
    """Call a method of an object that has registered tools, if any framework guards tools by it."""
    holder = call.tracer.graph.anonymous.get(receiver)
    if holder and holder.contents and name in frameworks.EFFECT_NAMES:
        for method in (each.method("", name) for each in frameworks.ALL):
            if method.effect in ("protection", "server-protection"):
                containers.judge_call(holder, method, call)
                return Unknown()
    return None


def assign(owner: Value, name: str, value: Value, call: Invocation) -> None:
    """Set an attribute, if that is one of a server, an agent, a toolset or a tool."""
    root, path = owner.split()
    subject, framework = root.base(), root.framework if isinstance(root, External) else None
    if framework and framework.containers and (name in framework.settings or "tool" in name):
        # A global setting, or a method that is replaced on the framework's own class.
        subject = call.tracer.any_server(framework)
    if not isinstance(subject, Holder | HeldTool) or subject.framework is WEB:
        return
    role, call = _role(subject, [*path, name][0]), call.labelled(f"setting {call.name}")
    # A subclass has attributes of its own, and a tool class is read along with its `__init__`.
    is_read = isinstance(subject, HeldTool) and call.written.startswith("self.")
    if isinstance(root, Instance) and (role == "unknown" or is_read):
        return
    if isinstance(subject, HeldTool) and path:
        _change_part(subject, path[0], False, call)
    elif isinstance(subject, HeldTool):
        _assign_tool(subject, name, value, call)
    elif path:
        if is_guard(role) or (role != "harmless" and _may_bear_on_calls([*path, name])):
            call.report("unclassified", subject)
    elif role == "tools":
        _replace_tools(subject, value, call.given())
    elif role != "unknown" or "tool" in name or not name.startswith("_"):
        containers.judge_keyword(subject, name, role, value, call)


def _replace_tools(holder: Holder, value: Value, call: Invocation) -> None:
    """Follow `agent.tools = ...`, after which the earlier tools are there only if it lists them."""
    if holder.is_sure(call):
        holder.withdraw(lambda each: isinstance(each, HeldTool) or each is holder.copy_of)
        holder.foreign = ()
    gone = Condition(call.name_site)
    holder.contents = [e._replace(conditions=(*e.conditions, gone)) for e in holder.contents]
    containers.hold(holder, value, "tools", call)


def _assign_tool(tool: HeldTool, name: str, value: Value, call: Invocation) -> None:
    if call.tracer.is_unreachable or name.startswith("_"):
        return
    value, role, site = value.force(), _role(tool, name), call.site
    # A lookup may give any of a holder's tools, so only an approval is safe to give them all.
    is_option = frameworks.role_of(name, tool.api, tool.framework) not in _NOT_OPTIONS
    if isinstance(role, Protection):
        if containers.protects(role, value):
            call.report("protection", tool)
    elif role == "harmless" or not (tool.is_object or tool.is_fetched):
        return
    elif role == containers.APPROVAL if tool.is_fetched else is_option:
        conditions = without(call.tracer.conditions, tool.conditions)
        argument = (Choice([Item(value, conditions)]) if conditions else value).as_argument(site)
        call.tracer.graph.assignments[tool.key].append(Assignment(tool.made_at, name, argument))
    else:
        call.report("unclassified", tool)
        _report_edit(tool, name, call)


def copy(value: Value, changes: ByKeyword, call: Invocation) -> Value:
    """Follow a copy with changes. They are taken to apply to the original's function too."""
    if isinstance(value, Choice):
        return choice(Item(copy(e.value, changes, call), e.conditions) for e in value.items)
    if not isinstance(subject := value.base(), Holder | HeldTool):
        return Unknown()
    made = _wrap(subject, call) if isinstance(subject, Holder) else subject
    for key, each in changes.items():
        assign(made, key or "**", each, call._replace(written=key or "`**` keywords"))
    return made
