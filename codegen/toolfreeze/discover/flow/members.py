"""Judges the methods and attributes of servers, agents, toolsets and tools."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ... import frameworks
from ...frameworks.interface import UNKNOWN, Container, Factory, Framework, Method
from ...frameworks.roles import CarriedOption, Protection, Role, Schema, is_guard
from ...frameworks.web import WEB
from . import containers, escapes, factories, features, items, web
from .conditions import Condition, without
from .records import Assignment, FindingKind, Selection, Site
from .value_operations import (
    as_argument,
    base_of,
    choice,
    force,
    is_tracked,
    leaves,
    protects,
    split_member,
    strings_in,
)
from .values import (
    UNNAMED,
    Arguments,
    Choice,
    Constant,
    External,
    FactoryCall,
    Holder,
    Instance,
    Invocation,
    Item,
    Items,
    Member,
    Plugin,
    Tool,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_ADDS = ("append", "add", "insert", "extend", "update", "__setitem__")
_REMOVES = ("pop", "remove", "discard", "clear", "popitem")
_CALL_WORDS = ("auth", "filter", "handler", "hook", "middleware", "tool", "transform")
_COPIES = ("copy", "model_copy")


def _role(subject: Holder | Tool, name: str) -> Role:
    """Return the role of the keyword that an attribute is named after."""
    if isinstance(subject, Tool):
        # The object has the keywords of its class, whichever factory made it.
        apis = (subject.api, *(subject.framework.factories if subject.framework else ()))
        found = (frameworks.role_of(name, api, subject.framework) for api in apis)
        return next((role for role in found if role != "unknown"), "unknown")
    roles = subject.framework.container_keywords(subject.class_name) if subject.framework else {}
    return roles.get(name, "unknown")


def _is_tool_table(holder: Holder, path: Sequence[str]) -> bool:
    name = path[-1].lstrip("_")
    return name in ("tools", "functions", "tools_by_name") or _role(holder, name) == "tools"


def _table(tracer: Tracer, holder: Holder) -> Items:
    held = tracer.graph.tools_of(holder)
    tools = [each if each.is_object else replace(each, is_fetched=True) for each in held]
    found = [Item(each, (), Constant(each.name) if each.name else Unknown()) for each in tools]
    return Items(found, tracer.conditions, is_dict=True)


def table_in(tracer: Tracer, value: Value) -> Items | None:
    """Return the tools by name in an attribute such as `agent.tools`, if the value is one."""
    root, path = split_member(value)
    if path and isinstance(root, Holder) and _is_tool_table(root, path):
        return _table(tracer, root)
    return None


def call(tracer: Tracer, member: Member, given: Arguments, at: Invocation) -> Value:
    """Call a method that the project does not define."""
    root, path = split_member(member)
    if isinstance(root, Holder) and root.framework is WEB:
        is_middleware = any("middleware" in each for each in path)
        return web.call_method(tracer, root, "middleware" if is_middleware else path[-1], given, at)
    if isinstance(root, Holder) and root.framework:
        if len(path) > 1:
            return _call_part(tracer, root, root.framework, path, given, at)
        return _call_holder(tracer, root, root.framework, member.name, given, at)
    if isinstance(root, Tool):
        return _call_tool(tracer, root, path, given, at)
    if isinstance(root, Plugin) and member.name in _ADDS:
        root.names = None
    if isinstance(root, Plugin) or member.name == "__init__":
        return Unknown()
    found = features.call_unknown(tracer, member, given, at)
    return found or _call_unknown(tracer, member, given, at)


def _call_holder(
    tracer: Tracer,
    holder: Holder,
    framework: Framework,
    name: str,
    given: Arguments,
    at: Invocation,
) -> Value:
    own = framework.container(holder.class_name)
    if name == "__init__" and own:
        containers.initialise(tracer, holder, own, given, at._replace(written=own.name))
        return Unknown()
    if name in ("__aenter__", "__enter__"):
        return holder
    if name in _COPIES:
        return copy(tracer, holder, items.as_keywords(given.keywords.get("update", Items([]))), at)
    method = framework.method(holder.class_name, name)
    if method is not UNKNOWN and (result := features.call_method(tracer, holder, name, given, at)):
        if method.effect == "lists-tools" and not given.args:
            containers.judge_call(tracer, holder, method, given, at)
        return result
    features.switch(tracer, holder, name, given)
    if name == "remove_tool":
        _withdraw(tracer, holder, next(iter(given.values()), Unknown()))
    if method is UNKNOWN:
        # A copy, such as a compiled graph, may be of another class than its original.
        method = framework.method("", name)
    if method.effect == "registers" or method is UNKNOWN:
        match frameworks.find_api(f"{holder.class_name}.{name}", framework):
            case Factory() as api:
                made = FactoryCall(at.written, framework, api, holder, Arguments())
                return factories.apply(tracer, made, given, at)
            case Container() as api:
                containers.initialise(tracer, holder, api, given, at)
                return Unknown()
    if method.effect == "makes-app":
        own_keywords = {key: each for key, each in given.keywords.items() if key != "middleware"}
        containers.judge_guarding_keywords(tracer, holder, Arguments((), own_keywords), at)
        return web.new_app(tracer, [holder], given, at)
    if method.effect == "gets-tools":
        table = _table(tracer, holder)
        if name.endswith("tools"):
            return table if name.startswith("get") else items.view(tracer, table, "values")
        return items.subscript(tracer, table, next(iter(given.values()), Unknown()), at.site)
    if name.startswith("_") and "tool" not in name:
        return Unknown()
    subject = _wrap(tracer, holder, at) if method.copies else holder
    if method.copies and "tools" in given.keywords:
        subject.source = at.frame.source_of(UNNAMED)
        subject.withdraw(lambda _: True)
    containers.judge_call(tracer, subject, method, given, at)
    if method.copies or method.chains:
        return subject
    return Unknown(f"{framework.packages[0]}.{name}()")


def _wrap(tracer: Tracer, holder: Holder, at: Invocation) -> Holder:
    """Make a new holder that offers the same tools."""
    made = replace(holder, contents=[], options=[], is_placeholder=False, given=tracer.conditions)
    made.source, made.namespaces, made.copy_of, made.module = "", (), holder, tracer.importing
    made.about, made.features, made.foreign = dict(holder.about), [], ()
    tracer.graph.hold(tracer, tracer.graph.note_holder(made), holder, at.name_site)
    return made


def _withdraw(tracer: Tracer, holder: Holder, which: Value) -> None:
    """Take a tool, or the one of a name, from a holder. Under a condition it may still have it."""
    if not (tracer.is_unreachable or without(tracer.conditions, holder.given)):
        name = which.value if isinstance(which, Constant) else getattr(which, "name", None)
        holder.withdraw(lambda each: isinstance(each, Tool) and bool(name) and each.name == name)


def _call_part(
    tracer: Tracer,
    holder: Holder,
    framework: Framework,
    path: Sequence[str],
    given: Arguments,
    at: Invocation,
) -> Value:
    """Call a method of one of a holder's attributes, such as `server.local_provider.disable`."""
    *owner, name = path
    if _is_tool_table(holder, owner):
        if name in _REMOVES:
            which = next(iter(given.args), Constant(None))
            _withdraw(tracer, holder, which)
            if isinstance(which, Tool):
                containers.remove(tracer, which, None, True, at)
                return which
            names = strings_in(which)
            containers.remove(
                tracer, holder, Selection(names) if names else None, names is not None, at
            )
        elif name in _ADDS and given.args:
            added = given.args[-1]
            is_many = name in ("extend", "update")
            containers.hold(tracer, holder, added if is_many else Items([Item(added)]), "tools", at)
            return Unknown()
        return items.call_method(tracer, _table(tracer, holder), name, given, at.site)
    key, written = owner[0].lstrip("_"), f"{at.name}()"
    role = _role(holder, key)
    method = framework.method(holder.class_name, name)
    if name in _ADDS and given.args and role != "unknown":
        added = given.args[-1] if name == "extend" else Items([Item(given.args[-1])])
        containers.judge_keyword(tracer, holder, key, role, added, at, written)
    elif is_guard(role) and given.values():
        kind: FindingKind = "protection" if isinstance(role, Protection) else "server-protection"
        tracer.graph.report(kind, at.name_site, written, holder)
    elif role != "unknown":
        pass
    elif name == "call_tool" and not given.args:
        # It makes a decorator, which replaces the handler of the low-level server inside.
        tracer.graph.report("server-protection", at.name_site, written, holder)
    elif method is not UNKNOWN:
        return _call_holder(tracer, holder, framework, name, given, at)
    elif _may_bear_on_calls(path) and (
        name in (*_ADDS, *_REMOVES) or any(map(is_tracked, given.values()))
    ):
        tracer.graph.report("unclassified", at.name_site, written, holder)
    return Unknown()


def _may_bear_on_calls(path: Sequence[str]) -> bool:
    """Tell whether the names of a holder's attributes suggest a part that calls go through."""
    return any(word in name for name in path for word in _CALL_WORDS)


def _call_tool(
    tracer: Tracer, tool: Tool, path: Sequence[str], given: Arguments, at: Invocation
) -> Value:
    name = path[-1]
    if len(path) > 1:
        if name in (*_ADDS, *_REMOVES):
            _change_part(tracer, tool, path[0], name in _REMOVES, f"{at.name}()", at)
        return Unknown()
    if name == "__init__":
        # What the class itself passes on is read with the class, so only an instance's own counts.
        if tool.made_at == at.site:
            report_guards(tracer, tool, given, at)
        return Unknown()
    if name in _COPIES:
        return copy(tracer, tool, items.as_keywords(given.keywords.get("update", Items([]))), at)
    method = tool.framework.method("", name) if tool.framework else UNKNOWN
    if method is not UNKNOWN:
        tracer.graph.invoked.append(tool)
        keywords = given.by_name(method.positional).items()
        is_guarded = any(protects(method.keywords.get(k or "", "harmless"), v) for k, v in keywords)
        effect = "protection" if is_guarded else method.effect
        containers.judge_call(tracer, tool, Method(effect), given, at)
    elif tool.is_object and not name.startswith("_") and _role(tool, name) == "unknown":
        tracer.graph.report("unclassified", at.name_site, f"{at.name}()", tool)
    return tool if method.copies else Unknown()


def report_guards(tracer: Tracer, tool: Tool, given: Arguments, at: Invocation) -> None:
    """Report the keywords that guard a tool, of a call whose options are not carried over."""
    for key, value in given.keywords.items():
        if protects(_role(tool, key or ""), value):
            tracer.graph.report("protection", at.name_site, f"{at.name}({key}=...)", tool)


def _change_part(
    tracer: Tracer, tool: Tool, part: str, is_removal: bool, written: str, at: Invocation
) -> None:
    """Report a change inside an attribute of a tool, such as its schema or its guardrails."""
    role = _role(tool, part)
    # What is taken out of a schema is hidden from the model.
    if isinstance(role, Protection) or (isinstance(role, Schema) and is_removal):
        tracer.graph.report("protection", at.name_site, written, tool)
    elif role != "harmless" and (role != "unknown" or tool.is_object or tool.is_fetched):
        tracer.graph.report("unclassified", at.name_site, written, tool)


def _call_unknown(tracer: Tracer, member: Member, given: Arguments, at: Invocation) -> Value:
    """Call a method of an object whose class the source does not show."""
    root, path = split_member(member)
    name, made_by = member.name, root.made_by if isinstance(root, Unknown) else None
    if made_by and made_by.startswith("toolfreeze."):
        return Unknown(made_by)
    framework = frameworks.owner(made_by) if made_by else None
    if len(path) > 1 and (server := _server_in(tracer, path[-2])):
        return call(tracer, Member(server, name), given, at)
    if name in frameworks.API_NAMES or factories.is_listed(tracer, name, at):
        tools = (each for value in given.values() for each in map(base_of, leaves(value)))
        known = (each.framework for each in tools if isinstance(each, Tool))
        distinctive = (f for f in frameworks.ALL if (c := f.container(name)) and c.is_distinctive)
        for each in filter(None, (framework, *known, *distinctive)):
            if api := each.container(name):
                return containers.construct(tracer, each, api, given, at)
        factory = frameworks.find_api(name, framework)
        if isinstance(factory, Factory) or name not in frameworks.API_NAMES:
            holder = tracer.graph.holder_for(root)
            api_or_none = factory if isinstance(factory, Factory) else None
            made = FactoryCall(at.written, framework, api_or_none, holder, Arguments())
            return factories.apply(tracer, made, given, at)
    if judge_guard_of_unknown(tracer, root, name, given, at):
        return Unknown()
    if made_by is None and given.values() and not isinstance(root, Instance | Items):
        tracer.graph.note_unknown_call(name, at)
    return escapes.unknown_call(tracer, made_by, given, at)


def _server_in(tracer: Tracer, attribute: str) -> Holder | None:
    """Return what stands for the running server, if a context has it in this attribute."""
    framework = next((each for each in frameworks.ALL if each.server_attribute == attribute), None)
    return containers.any_server(tracer, framework) if framework else None


def judge_guard_of_unknown(
    tracer: Tracer, receiver: object, name: str, given: Arguments, at: Invocation
) -> bool:
    """Judge a method of an object that registers tools, if any framework guards tools by it."""
    holder = tracer.graph.known_holder(receiver)
    for framework in frameworks.ALL if holder and name in frameworks.EFFECT_NAMES else ():
        method = framework.method("", name)
        if holder and method.effect in ("protection", "server-protection"):
            containers.judge_call(tracer, holder, method, given, at)
            return True
    return False


def assign(tracer: Tracer, owner: Value, name: str, value: Value, at: Invocation) -> None:
    """Set an attribute of a server, an agent, a toolset or a tool."""
    root, path = split_member(owner)
    subject, is_own = base_of(root), isinstance(root, Instance)
    framework = root.framework if isinstance(root, External) else None
    if framework and framework.containers and (name in framework.settings or "tool" in name):
        # A global setting, or a method that is replaced on the framework's own class.
        subject = containers.any_server(tracer, framework)
    if not isinstance(subject, Holder | Tool) or subject.framework is WEB:
        return
    role = _role(subject, [*path, name][0])
    # A subclass has attributes of its own, and a tool class is read along with its `__init__`.
    if is_own and (
        role == "unknown" or (isinstance(subject, Tool) and at.written.startswith("self."))
    ):
        return
    if path:
        written = f"setting {at.name}"
        if isinstance(subject, Tool):
            _change_part(tracer, subject, path[0], False, written, at)
        elif is_guard(role) or (role != "harmless" and _may_bear_on_calls([*path, name])):
            tracer.graph.report("unclassified", at.name_site, written, subject)
    elif isinstance(subject, Tool):
        _assign_tool(tracer, subject, name, value, at._replace(written=f"setting {at.name}"))
    elif role == "tools":
        _replace_tools(tracer, subject, value, at)
    elif role != "unknown" or "tool" in name or not name.startswith("_"):
        containers.judge_keyword(tracer, subject, name, role, value, at, f"setting {at.name}")


def _replace_tools(tracer: Tracer, holder: Holder, value: Value, at: Invocation) -> None:
    """Follow `agent.tools = ...`, after which the earlier tools are there only if it lists them."""
    gone = Condition(at.name_site)
    if not (tracer.is_unreachable or without(tracer.conditions, holder.given)):
        holder.withdraw(lambda each: isinstance(each, Tool) or each is holder.copy_of)
        holder.foreign = ()
    holder.contents = [
        each._replace(conditions=(*each.conditions, gone)) for each in holder.contents
    ]
    containers.hold(tracer, holder, value, "tools", at)


def follow_change(
    tracer: Tracer,
    holder: Holder,
    before: Sequence[Item],
    after: Sequence[Item],
    site: Site,
    at: Invocation,
) -> None:
    """Follow a change to a list that a holder was given `at` a call, and may or may not share."""
    added = [each for each in after if each not in before]
    with tracer.under((Condition(site),)):
        containers.hold(tracer, holder, Items(added), "tools", at)
    gone = Items([each for each in before if each not in after])
    if keys := factories.function_keys(tracer, gone, at):
        tracer.graph.report("conditional", site, "", keys=keys)


def _assign_tool(tracer: Tracer, tool: Tool, name: str, value: Value, at: Invocation) -> None:
    if tracer.is_unreachable or name.startswith("_"):
        return
    value, role = force(value), _role(tool, name)
    if isinstance(role, Protection):
        if protects(role, value):
            tracer.graph.report("protection", at.name_site, at.written, tool)
    elif role == "harmless" or not (tool.is_object or tool.is_fetched):
        return
    elif not _is_carried_over(tool, name, role):
        tracer.graph.report("unclassified", at.name_site, at.written, tool)
    else:
        conditions = without(tracer.conditions, tool.conditions)
        known = Choice([Item(value, conditions)]) if conditions else value
        tracer.graph.assign(tool, Assignment(tool.made_at, name, as_argument(known, at.site)))


def _is_carried_over(tool: Tool, name: str, role: Role) -> bool:
    """Tell whether an assignment to a tool's attribute can be read as a keyword of its marker."""
    if tool.is_fetched:
        # A lookup may give any of a holder's tools, so only an approval is safe to give them all.
        return role == CarriedOption("requires_confirmation")
    own = frameworks.role_of(name, tool.api, tool.framework)
    return own not in ("function", "async-variant", "json-handler", "bypassed-method", "unknown")


def copy(
    tracer: Tracer, value: Value, changes: Mapping[str | None, Value], at: Invocation
) -> Value:
    """Follow a copy with changes. They are taken to apply to the original's function too."""
    if isinstance(value, Choice):
        return choice(Item(copy(tracer, e.value, changes, at), e.conditions) for e in value.options)
    subject = base_of(value)
    if not isinstance(subject, Holder | Tool):
        return Unknown()
    made = _wrap(tracer, subject, at) if isinstance(subject, Holder) else subject
    for key, each in changes.items():
        assign(tracer, made, key or "**", each, at._replace(written=key or "`**` keywords"))
    return made
