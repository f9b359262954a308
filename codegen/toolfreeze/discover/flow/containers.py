"""Judges the calls and keywords of a server, an agent or a toolset, and gives it its tools."""

from functools import partial

from ... import frameworks
from ...frameworks.interface import Container, Framework, Method, ToolClass
from ...frameworks.roles import CarriedOption, Effect, Masks, Named, Protection, Role, is_guard
from ...model.outcomes import REMOVAL
from ...model.pythons import STANDARD_MODULES
from ...source.walk import words
from . import calls, factories, features, items
from .conditions import Condition, without
from .frames import ByKeyword, Invocation
from .holders import UNNAMED, FactoryCall, Held, HeldTool, Holder, Plugin, framework_objects
from .objects import BoundMethod, Class, Function, Instance
from .records import Finding, FindingKind, Selection, Site
from .values import Item, Items, Known, Member, Unknown, Value, leaves, parts_of

_FINDINGS: dict[Role | Effect, FindingKind] = {
    "protection": "protection",
    "server-protection": "server-protection",
    "renames": "renames",
    "unknown": "unclassified",
    "dropped": "dropped",
    "lists-tools": "listing",
}
_SELECTORS: tuple[Role, ...] = ("selects-names", "selects-tags", "selects-kinds", "narrows")
# With one of these words, an override of the listing does more than leave tools out.
_REWRITES = {"Tool", "inputSchema", "input_schema", "model_copy"}
APPROVAL = CarriedOption("requires_confirmation")
_MODEL = ToolClass("BaseModel")


def construct(framework: Framework, api: Container, call: Invocation) -> Value:
    holder = call.tracer.new_holder(framework, api.name)
    holder.origin, holder.source = call.site, call.frame.source_of(UNNAMED)
    initialise(holder, api, call)
    return Unknown(f"{framework.packages[0]}.{api.name}()") if api.returns_result else holder


def initialise(holder: Holder, api: Container, call: Invocation) -> None:
    if api.is_variadic:
        hold(holder, Items([*map(Item, call.args)]), "tools", call)
        call = call._replace(args=())
    judge_call(holder, Method(api.effect, api.keywords, api.positional), call)


def base_part(cls: Class, call: Invocation) -> Holder | HeldTool | Plugin | None:
    """Make the part of an instance that its framework's base class provides."""
    tracer = call.tracer
    for base, framework in ((each, each.framework) for each in cls.external_bases()):
        if framework and (api := framework.container(base.name)):
            holder = tracer.new_holder(framework, api.name)
            holder.source = call.frame.source_of(UNNAMED)
            _judge_overrides(holder, cls, api, call)
            return holder
        if tool_class := frameworks.find_tool_class(base.dotted):
            tool = HeldTool(cls.source, Unknown(), framework, tool_class, call.site, True)
            return factories.note_tool(tool, call)
        if framework and framework.wrappers.get(base.name) == "protection":
            plugin = Plugin(cls.node.name, framework, "protection")
            tracer.graph.plugins[plugin] = call.name_site
            return plugin
    return None


def _judge_overrides(holder: Holder, cls: Class, api: Container, call: Invocation) -> None:
    """Report a subclass's own way to list or call tools, which frozen calls do not take."""
    first = None
    for name, method in cls.members():
        is_hook = not {"tool", "tools"}.isdisjoint(name.split("_")) and (
            api.methods.get(name, Method("registers")).effect != "registers"
            or name.startswith(("_call", "_list", "_get", "_mcp"))
        )
        if (is_hook or name in api.hooks) and isinstance(method, Function):
            # One report stands for all, but each is a guard. FastMCP's versions move the `mcp`.
            first = first or (method.name_site, f"the override of {name}()")
            guard = f"the override of {name.replace('_mcp', '').strip('_')}()"
            call.tracer.graph.report(Finding("server-protection", *first, guard=guard), holder)
            if "list_tools" in name and _REWRITES.intersection(words(*method.node.body)):
                call.tracer.graph.report(Finding("edited", method.name_site, guard), holder)


def protects(role: Role, value: Value) -> bool:
    """Tell whether a keyword may guard a tool. An approval counts, where it is not carried over."""
    if not isinstance(role := Protection() if role == APPROVAL else role, Protection):
        return False
    if isinstance(value, Known) and (value.value is None or value.value is True):
        return value.value is True and True not in role.off
    return not (False in role.off and value.truth() is False)


def judge_call(subject: Held, method: Method, call: Invocation) -> None:
    """Apply a constructor's or a method's effect, and the role of each of its keywords."""
    order = method.positional
    if method.older and call.args and not framework_objects(call.first()):
        is_older = isinstance(call.first(), Known) or framework_objects(*call.values())
        order = method.older if is_older else order
    keywords = call.by_name(order)
    selects = any(role_in(method, each) in _SELECTORS for each in keywords)
    if selects or "selects-names" in method.keywords.values():
        _judge_selection(subject, method, keywords, call)
        return
    if method.effect == "server-protection" and isinstance(subject, Holder) and call.values():
        judge_plugins(subject, Items([*map(Item, call.values())]), call)
    elif kind := _FINDINGS.get(method.effect):
        call.report(kind, subject)
    if isinstance(subject, Holder) and not method.keywords:
        judge_guarding_keywords(subject, call)
    elif isinstance(subject, Holder):
        _judge_keywords(subject, method, keywords, call)
        if framework_objects(*call.args[len(order) :]):
            call.labelled(f"an argument of {call.name}()").report("unclassified", subject)


def judge_guarding_keywords(holder: Holder, call: Invocation) -> None:
    """Judge the keywords of a harmless call that guard the tools wherever its framework has them.

    So `graph.invoke(interrupt_before=...)` counts as it does on `compile`.
    """
    roles = holder.framework.container_keywords("") if holder.framework and call.keywords else {}
    for key, value in call.keywords.items():
        if key and is_guard(role := roles.get(key, "harmless")):
            judge_keyword(holder, key, role, value, call.labelled(f"{call.name}({key}=...)"))


def role_in(method: Method, key: str | None) -> Role:
    return method.keywords.get(key or "", "unknown")


def _judge_keywords(holder: Holder, method: Method, keywords: ByKeyword, call: Invocation) -> None:
    # A prefix applies to what the same call mounts, and not to the holder's other tools.
    mounted = [each.force() for key, each in keywords.items() if role_in(method, key) == "toolsets"]
    renamed = framework_objects(*mounted or [holder])
    count, namespaces = len(holder.contents), tuple[str, ...]()
    for key, value in keywords.items():
        if key is None:
            call.labelled(f"the `**` keywords of {call.name}()").report("unclassified", holder)
        elif (role := role_in(method, key)) in ("prefix", "renames") and value.truth() is not False:
            prefix = None
            if role == "prefix" and isinstance(value, Known):
                prefix, namespaces = f"{value.value}_", (str(value.value),)
            call.report("renames", *renamed, prefix=prefix)
        else:
            judge_keyword(holder, key, role, value, call.labelled(f"{call.name}({key}=...)"))
    if mounted:
        added = holder.contents[count:]
        holder.contents[count:] = [each._replace(namespaces=namespaces) for each in added]
    else:
        holder.namespaces = namespaces + holder.namespaces


def judge_keyword(holder: Holder, key: str, role: Role, value: Value, call: Invocation) -> None:
    """Apply one keyword of a holder, however it is given."""
    features.note_keyword(holder, key, value, call)
    if role == "harmless" or (isinstance(value, Known) and value.value is None):
        return
    value = value.force()
    match role:
        case "tools" | "tools-by-name" | "toolsets":
            hold(holder, value, role, call.given())
        case "middleware" | "server-protection":
            judge_plugins(holder, value, call, is_strict=role == "middleware")
        case Protection() if protects(role, value):
            for guard in [_guard_name(each.force()) for each in leaves(value)] or [""]:
                call.report("protection", holder, guard=guard)
        case "hides-tags" | "keeps-tags" if role == "keeps-tags" or value.truth() is not False:
            tags = value.strings()
            selection = Selection(frozenset(), tags, role == "keeps-tags") if tags else None
            call.report("protection", holder, selection=selection)
        case Named(Protection()):
            call.report("protection", holder, selection=Selection.of(value.strings()))
        case CarriedOption() | Masks() | Named() if not call.tracer.is_unreachable:
            option = factories.api_call(call.given(keywords={key: value}), holder)
            holder.inherited.append((option, role in (Masks(), APPROVAL)))
        case str() if role in _FINDINGS:
            call.report(_FINDINGS[role], holder)


def _judge_selection(subject: Held, method: Method, keywords: ByKeyword, call: Invocation) -> None:
    """Judge a call such as `disable(tags=...)`, or `enable(tags=..., only=True)`."""
    given = {role_in(method, key) if key else Protection(): each for key, each in keywords.items()}
    is_inverted = method.effect != "protection"
    if is_inverted and all(v.truth() is False for k, v in given.items() if type(k) is Protection):
        return
    chosen = {role: each.force().strings() for role, each in given.items() if role in _SELECTORS}
    kinds = chosen.pop("selects-kinds", frozenset())
    is_for_tools = None if kinds is None else not kinds or "tool" in kinds
    if is_inverted and not (is_for_tools and "narrows" not in chosen):
        # Fewer tools stay enabled than the names and tags pick.
        remove(subject, None, True, call)
    elif is_for_tools is not False:
        names, tags = (chosen.get(each, frozenset()) for each in _SELECTORS[:2])
        is_known = None not in (names, tags) and None not in keywords
        selection = Selection(names or frozenset(), tags or frozenset(), is_inverted)
        remove(subject, selection if is_known and (names or tags) else None, is_known, call)


def remove(subject: Held, which: Selection | None, is_known: bool, call: Invocation) -> None:
    """Report that some of a holder's tools are taken away. With no `which`, any of them are."""
    # A switch of the deployment's, such as a list in the environment, may well leave every tool.
    is_certain = not without(call.tracer.conditions, subject.conditions)
    kind: FindingKind = "protection" if is_known or is_certain else "possible-protection"
    call.report(kind, subject, selection=which, guard=REMOVAL if is_certain and which else "")


def judge_plugins(holder: Holder, value: Value, call: Invocation, is_strict: bool = False) -> None:
    """Judge each middleware in a value. With `is_strict`, a framework's unlisted one protects."""
    for given in (each.force() for each in parts_of(value)):
        guard, made_by = _guard_name(given), "" if isinstance(given, Member) else given.maker()
        guard += " [under a condition]" if guard and not holder.is_sure(call) else ""
        match each := given.base():
            case Holder():
                holder.add(call, each)
            case Plugin(name, effect="renames", topic=str(namespace)):
                call.labelled(name).report("renames", holder, prefix=f"{namespace}_", guard=guard)
                holder.namespaces = (namespace, *holder.namespaces)
            case Plugin(name, _, effect, names):
                each.is_used, picked = True, Selection.of(names)
                if kind := _FINDINGS.get(effect):
                    call.labelled(name).report(kind, holder, selection=picked, guard=guard)
            case _ if is_strict and made_by and frameworks.owner(made_by) is holder.framework:
                call.labelled(made_by.rpartition(".")[2]).report("protection", holder, guard=guard)
            case _ if each.truth() is not False:
                call.report("server-protection", holder, guard=guard)
        # A function may choose the toolsets for each run, and a middleware may have tools.
        if isinstance(each, Function):
            hold(holder, each, "toolsets", call.given())
        elif isinstance(each, Instance):
            own = (v for k, v in (*each.attributes.items(), *each.cls.members()) if k == "tools")
            hold(holder, next(own, Items([])), "tools", call.given())


def _guard_name(value: Value) -> str:
    """Name a middleware or a check by its class or function, and not by where that is kept."""
    match value:
        case Instance(Class(node)) | Class(node) | Function(node):
            return node.name
        case Plugin(name, topic=str(topic)):
            return f"{name}({topic})"
    parts = value.maker().split(".")
    if isinstance(value, Member) or parts[0] in STANDARD_MODULES:
        return ""
    return next((each for each in parts if each[:1].isupper()), parts[-1])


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
            initialise(made, of_dicts[0], call.given(keywords=items.as_keywords(value)))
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
