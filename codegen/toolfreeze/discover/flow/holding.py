"""Gives a server, an agent or a toolset the tools and the inner holders in a value."""

from functools import partial

from ...frameworks.interface import ToolClass
from ...frameworks.roles import Role
from ...model.pythons import STANDARD_MODULES
from . import calls, containers, factories, items
from .conditions import Condition
from .frames import Invocation
from .holders import FactoryCall, HeldTool, Holder, Plugin, framework_objects
from .objects import BoundMethod, Class, Function, Instance
from .records import Finding, Site
from .values import Item, Items, Known, Member, Unknown, Value

_MODEL = ToolClass("BaseModel")


def hold(holder: Holder, value: Value, role: Role, call: Invocation) -> None:
    for given in (each.value.force() for each in call.tracer.each(value.options())):
        is_one_toolset = role == "toolsets" and not isinstance(given, Items | Member)
        if is_one_toolset or isinstance(given.base(), Holder | HeldTool):
            given = Items([Item(given)])
        listed = items.contents(call.frame, given)
        _note_unread(holder, call, *listed.unread)
        if role == "tools":
            listed.watchers.append(partial(_on_change, holder, listed, call))
        for item in call.tracer.each(listed.items):
            named = call.given(keywords={"name": item.key} if item.key else {})
            for option in call.tracer.each(item.value.force().options()):
                _hold_one(holder, option.value.force(), role == "toolsets", named)
        if role != "toolsets" and not all(map(_is_foreign, listed.unread)):
            call.report_unfollowed(f"{call.name}() is given a list that cannot be read")


def _on_change(holder: Holder, listed: Items, call: Invocation, old: list[Item], at: Site) -> None:
    """Follow a change to a list that a holder was given in a call, and may or may not share."""
    with call.tracer.under((Condition(at),)):
        hold(holder, Items([each for each in listed.items if each not in old]), "tools", call)
    if keys := factories.function_keys(*(each.value for each in old if each not in listed.items)):
        call.tracer.graph.report(Finding("conditional", at, "", frozenset(keys)))


def _hold_one(holder: Holder, value: Value, is_toolset: bool, call: Invocation) -> None:
    count, framework = len(holder.contents), holder.framework
    of_dicts = [each for each in framework.containers if each.is_typed_dict] if framework else []
    match value.base():
        case Holder() | HeldTool() as held:
            holder.add(call, held)
        case Instance(cls) if methods := [e for _, e in cls.members() if isinstance(e, HeldTool)]:
            holder.add(call, *methods)
        case Plugin(inner=inner):
            holder.add(call, *inner)
        case Items(is_dict=True) if is_toolset and of_dicts:
            # The dict has a container's keywords, as it does a subagent's.
            holder.add(call, made := call.tracer.new_holder(framework, of_dicts[0].name))
            containers.initialise(made, of_dicts[0], call.given(keywords=items.as_keywords(value)))
        case Class(node, origin=Site() as site) as cls if bases := _schema_bases(cls):
            is_own_model = "BaseModel" in bases and site.module in call.tracer.sources
            if is_own_model and framework and framework.takes_models:
                model = HeldTool(cls.source, Unknown(), framework, _MODEL, site, True)
                holder.add(call, factories.note_tool(model, call))
            else:
                call.report_unfollowed(f"{call.name}() is given {node.name}, which has no function")
        case Function() | BoundMethod() as function if is_toolset:
            _hold_through(holder, function, call)
        case _ if not (is_toolset or isinstance(value, Known | Class)):
            factory = FactoryCall(call, framework, holder.api, holder)
            if tool := factories.make_tool(factory, value, call):
                holder.add(call, tool)
            elif not _is_foreign(value):
                call.report_unfollowed(f"{call.name}() is given {factories.NO_FUNCTION}")
    # Among tools, text may be the path of a module. Among toolsets, it names a node.
    is_inert = isinstance(value, Known) and (is_toolset or not value.value)
    if not (holder.contents[count:] or is_inert or isinstance(value, Function | BoundMethod)):
        _note_unread(holder, call, value)


def _schema_bases(cls: Class) -> set[str]:
    return {each.name for each in cls.external_bases()} & {"BaseModel", "TypedDict"}


def _note_unread(holder: Holder, call: Invocation, *values: Value) -> None:
    """Note that a holder gets tools which are not known. Frozen ones keep the holder's guards."""
    for each in values:
        if each.maker().startswith("toolfreeze."):
            call.tracer.graph.adapted.add(holder.framework)
            continue
        holder.is_open = True
        if each.maker() and _is_foreign(each) and not call.tracer.is_unreachable:
            holder.foreign += (each.maker().removesuffix("()").rpartition(".")[2],)


def _hold_through(holder: Holder, callback: Function | BoundMethod, call: Invocation) -> None:
    """Give a holder the toolsets that its callback returns, and the tools that it runs."""
    tracer, function = call.tracer, callback.function
    count, was_uncalled = len(tracer.graph.invoked), tracer.uncalled.get(function.node) is function
    result = calls.follow(callback, call.given(keywords={None: Unknown()}))
    if was_uncalled:
        # It runs later, when more of the names that it uses are defined.
        tracer.uncalled[function.node] = function
    holder.add(call, *dict.fromkeys(tracer.graph.invoked[count:]))
    for option in tracer.each(result.options()):
        holder.add(call, *framework_objects(option.value))


def _is_foreign(value: Value) -> bool:
    """Tell whether a value comes from another package, and so is none of the project's tools."""
    is_held = isinstance(value.split()[0], Holder | HeldTool)
    return is_held or value.maker().partition(".")[0] not in ("", *STANDARD_MODULES)
