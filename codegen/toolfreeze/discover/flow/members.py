"""Judges the methods and attributes of servers, agents, toolsets and tools."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ... import frameworks
from ...frameworks.interface import UNKNOWN, Container, Factory, Framework, Method
from ...frameworks.roles import Option, Protection, Role, Schema
from . import calls, containers, factories, items
from .conditions import Condition, without
from .records import Assignment, Selection
from .values import (
    Arguments,
    Choice,
    Constant,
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
    as_argument,
    base_of,
    choice,
    force,
    leaves,
    strings_in,
    truth,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_ADDS = ("append", "add", "insert", "extend", "update", "__setitem__")
_REMOVES = ("pop", "remove", "discard", "clear", "popitem")
_COPIES = ("copy", "model_copy")


def _root(value: Value) -> tuple[Value, list[str]]:
    """Split `a.b.c` into the value of `a` and the names after it."""
    path: list[str] = []
    while isinstance(value, Member):
        path.insert(0, value.name)
        value = value.owner
    return value, path


def _role(subject: Holder | Tool, name: str) -> Role:
    """Return the role of the keyword that an attribute is named after."""
    if isinstance(subject, Tool):
        return frameworks.role_of(name, subject.api, subject.framework)
    roles = subject.framework.container_keywords(subject.class_name) if subject.framework else {}
    return roles.get(name, "unknown")


def _is_tool_table(holder: Holder, path: Sequence[str]) -> bool:
    name = path[-1].lstrip("_")
    return name in ("tools", "functions", "tools_by_name") or _role(holder, name) == "tools"


def _table(tracer: Tracer, holder: Holder) -> Items:
    tools = tracer.graph.tools_of(holder)
    found = [Item(each, (), Constant(each.name) if each.name else Unknown()) for each in tools]
    return Items(found, tracer.conditions, is_dict=True)


def tools_in(tracer: Tracer, value: Value) -> Items | None:
    """Return the tools in an attribute such as `agent.tools`, if the value is one."""
    root, path = _root(value)
    if not (path and isinstance(root, Holder) and _is_tool_table(root, path)):
        return None
    # It is a list in some frameworks and a dict in others, so a loop over it must get the tools.
    return items.view(tracer, _table(tracer, root), "values")


def call(tracer: Tracer, member: Member, given: Arguments, at: Invocation) -> Value:
    """Call a method that the project does not define."""
    root, path = _root(member)
    if isinstance(root, Holder) and root.framework:
        if len(path) > 1:
            return _call_part(tracer, root, root.framework, path, given, at)
        return _call_holder(tracer, root, root.framework, member.name, given, at)
    if isinstance(root, Tool):
        return _call_tool(tracer, root, path, given, at)
    if isinstance(root, Plugin) or member.name == "__init__":
        return Unknown()
    return _call_unknown(tracer, member, given, at)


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
    if method.effect == "gets-tools":
        table = _table(tracer, holder)
        if name.endswith("tools"):
            return table if name.startswith("get") else items.view(tracer, table, "values")
        return items.subscript(tracer, table, next(iter(given.values()), Unknown()), at.site)
    if name.startswith("_") and "tool" not in name:
        return Unknown()
    subject = _wrap(tracer, holder, at) if method.copies else holder
    containers.judge_call(tracer, subject, method, given, at)
    return subject if method.copies else Unknown(f"{framework.packages[0]}.{name}()")


def _wrap(tracer: Tracer, holder: Holder, at: Invocation) -> Holder:
    """Make a new holder that offers the same tools."""
    made = replace(holder, contents=[], options=[], is_placeholder=False, given=tracer.conditions)
    tracer.graph.hold(tracer, tracer.graph.note_holder(made), holder, at.name_site)
    return made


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
    role = _role(holder, owner[0])
    if name in _ADDS and given.args and role != "unknown":
        added = given.args[-1] if name == "extend" else Items([Item(given.args[-1])])
        containers.judge_keyword(tracer, holder, owner[0], role, added, at, f"{at.name}()")
    elif role == "unknown" and framework.method(holder.class_name, name) is not UNKNOWN:
        return _call_holder(tracer, holder, framework, name, given, at)
    elif name in (*_ADDS, *_REMOVES) and any("tool" in each or "handler" in each for each in owner):
        tracer.graph.report("unclassified", at.name_site, f"{at.name}()", holder)
    return Unknown()


def _call_tool(
    tracer: Tracer, tool: Tool, path: Sequence[str], given: Arguments, at: Invocation
) -> Value:
    name = path[-1]
    if len(path) > 1:
        role = _role(tool, path[0])
        if name in (*_ADDS, *_REMOVES) and isinstance(role, Protection | Schema):
            is_protection = isinstance(role, Protection)
            tracer.graph.report(
                "protection" if is_protection else "unclassified",
                at.name_site,
                f"{at.name}()",
                tool,
            )
        return Unknown()
    if name == "__init__":
        # What the class itself passes on is read with the class, so only an instance's own counts.
        for key, value in given.keywords.items() if tool.made_at == at.site else ():
            role = _role(tool, key or "")
            if role == Option("requires_confirmation"):
                role = Protection()
            if isinstance(role, Protection) and truth(value) is not role.off_when_true:
                tracer.graph.report("protection", at.name_site, f"{at.name}({key}=...)", tool)
        return Unknown()
    if name in _COPIES:
        return copy(tracer, tool, items.as_keywords(given.keywords.get("update", Items([]))), at)
    method = tool.framework.method("", name) if tool.framework else UNKNOWN
    if method is not UNKNOWN:
        containers.judge_call(tracer, tool, Method(method.effect), given, at)
    elif tool.is_object and not name.startswith("_") and _role(tool, name) == "unknown":
        tracer.graph.report("unclassified", at.name_site, f"{at.name}()", tool)
    return tool if method.copies else Unknown()


def _call_unknown(tracer: Tracer, member: Member, given: Arguments, at: Invocation) -> Value:
    """Call a method of an object whose class the source does not show."""
    root, _ = _root(member)
    name, made_by = member.name, root.made_by if isinstance(root, Unknown) else None
    if made_by and made_by.startswith("toolfreeze."):
        return Unknown(made_by)
    framework = frameworks.owner(made_by) if made_by else None
    if name in frameworks.API_NAMES or factories.is_listed(tracer, name, at):
        tools = (each for value in given.values() for each in map(base_of, leaves(value)))
        known = (each.framework for each in tools if isinstance(each, Tool))
        for each in filter(None, (framework, *known)):
            if api := each.container(name):
                return containers.construct(tracer, each, api, given, at)
        factory = frameworks.find_api(name, framework)
        if isinstance(factory, Factory) or name not in frameworks.API_NAMES:
            holder = tracer.graph.holder_for(root)
            api_or_none = factory if isinstance(factory, Factory) else None
            made = FactoryCall(at.written, framework, api_or_none, holder, Arguments())
            return factories.apply(tracer, made, given, at)
    if made_by is None and given.values() and not isinstance(root, Instance | Items):
        tracer.graph.note_unknown_call(name, at)
    return calls.unknown(tracer, made_by, given, at)


def assign(tracer: Tracer, owner: Value, name: str, value: Value, at: Invocation) -> None:
    """Set an attribute of a server, an agent, a toolset or a tool."""
    root, path = _root(owner)
    subject, is_own = base_of(root), isinstance(root, Instance)
    if not isinstance(subject, Holder | Tool):
        return
    role = _role(subject, [*path, name][0])
    # A subclass has attributes of its own, and a tool class is read along with its `__init__`.
    if is_own and (
        role == "unknown" or (isinstance(subject, Tool) and at.written.startswith("self."))
    ):
        return
    if path:
        if isinstance(subject, Tool) and (role == "hints" or isinstance(role, Schema)):
            tracer.graph.report("unclassified", at.name_site, f"setting {at.name}", subject)
    elif isinstance(subject, Tool):
        _assign_tool(tracer, subject, name, value, at._replace(written=f"setting {at.name}"))
    elif role == "tools":
        _replace_tools(tracer, subject, value, at)
    elif role != "unknown" or "tool" in name or not name.startswith("_"):
        containers.judge_keyword(tracer, subject, name, role, value, at, f"setting {at.name}")


def _replace_tools(tracer: Tracer, holder: Holder, value: Value, at: Invocation) -> None:
    """Follow `agent.tools = ...`, after which the earlier tools are there only if it lists them."""
    gone = Condition(at.name_site)
    holder.contents = [
        each._replace(conditions=(*each.conditions, gone)) for each in holder.contents
    ]
    containers.hold(tracer, holder, value, "tools", at)


def _assign_tool(tracer: Tracer, tool: Tool, name: str, value: Value, at: Invocation) -> None:
    if tracer.is_unreachable or name.startswith("_"):
        return
    value, role = force(value), _role(tool, name)
    if isinstance(role, Protection):
        if truth(value) is not role.off_when_true:
            tracer.graph.report("protection", at.name_site, at.written, tool)
    elif not tool.is_object:
        return
    elif role in ("function", "async-variant", "json-handler", "bypassed-method", "unknown"):
        tracer.graph.report("unclassified", at.name_site, at.written, tool)
    elif role != "harmless":
        conditions = without(tracer.conditions, tool.conditions)
        known = Choice([Item(value, conditions)]) if conditions else value
        tracer.graph.assign(tool, Assignment(tool.made_at, name, as_argument(known, at.site)))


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
