"""Judges what is given to a server, an agent or a toolset, by its framework's classification."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ... import frameworks
from ...frameworks.interface import Container, Framework, Method
from ...frameworks.roles import CarriedOption, Effect, Masks, Named, Protection, Role, is_guard
from ...frameworks.web import WEB
from ...model.outcomes import REMOVAL
from ...model.pythons import STANDARD_MODULES
from . import factories, features, items
from .conditions import without
from .records import FindingKind, Selection
from .value_operations import (
    base_of,
    force,
    framework_objects,
    leaves,
    options_of,
    protects,
    split_member,
    strings_in,
    truth,
)
from .values import (
    UNNAMED,
    Arguments,
    BoundMethod,
    Class,
    Constant,
    External,
    FactoryCall,
    Function,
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

_FINDINGS: dict[Role | Effect, FindingKind] = {
    "protection": "protection",
    "server-protection": "server-protection",
    "renames": "renames",
    "unknown": "unclassified",
    "dropped": "dropped",
    "lists-tools": "listing",
}
_SELECTORS = ("selects-names", "selects-tags", "selects-kinds", "narrows")


def new_holder(
    tracer: Tracer, framework: Framework, api: Container, *, is_placeholder: bool = False
) -> Holder:
    holder = Holder(framework, api.name, tracer.conditions, tracer.importing, is_placeholder)
    holder.masks_errors, holder.depth = api.masks_errors, len(tracer.stack)
    return tracer.graph.note_holder(holder)


def any_server(tracer: Tracer, framework: Framework) -> Holder:
    """Make a holder that stands for every server of a framework."""
    return new_holder(tracer, framework, framework.containers[0], is_placeholder=True)


def construct(
    tracer: Tracer, framework: Framework, api: Container, given: Arguments, at: Invocation
) -> Value:
    holder = new_holder(tracer, framework, api)
    holder.origin, holder.source = at.site, at.frame.source_of(UNNAMED)
    initialise(tracer, holder, api, given, at)
    return Unknown(f"{framework.packages[0]}.{api.name}()") if api.returns_result else holder


def initialise(
    tracer: Tracer, holder: Holder, api: Container, given: Arguments, at: Invocation
) -> None:
    if api.is_variadic:
        hold(tracer, holder, Items([Item(each) for each in given.args]), "tools", at)
        given = given._replace(args=())
    judge_call(tracer, holder, Method(api.effect, api.keywords, api.positional), given, at)


def base_part(tracer: Tracer, instance: Instance, at: Invocation) -> Holder | Tool | Plugin | None:
    """Make the part of an instance that its framework's base class provides."""
    cls = instance.cls
    for base in cls.external_bases():
        if not (framework := base.framework):
            continue
        if api := framework.container(base.name):
            holder = new_holder(tracer, framework, api)
            holder.source = at.frame.source_of(UNNAMED)
            _judge_overrides(tracer, holder, cls, api)
            return holder
        if tool_class := frameworks.find_tool_class(base.dotted):
            tool = Tool(cls.source, Unknown(), framework, tool_class, at.site, True)
            tool.conditions = tracer.conditions
            tracer.graph.note_tool(tool, at)
            return tool
        if framework.wrappers.get(base.name) == "protection":
            return tracer.graph.note_plugin(Plugin(cls.node.name, framework, "protection"), at)
    return None


def _judge_overrides(tracer: Tracer, holder: Holder, cls: Class, api: Container) -> None:
    """Report a subclass's own way to list or call tools, which frozen calls do not take."""
    first = None
    for each in cls.project_classes():
        for name, method in each.attributes.items():
            words = set(name.split("_"))
            is_hook = not words.isdisjoint(("tool", "tools")) and (
                api.methods.get(name, Method("registers")).effect != "registers"
                or name.startswith(("_call", "_list", "_get", "_mcp"))
            )
            if (is_hook or name in api.hooks) and isinstance(method, Function):
                # One report stands for all, but each is a guard. FastMCP's versions move the `mcp`.
                first = first or (method.name_site, f"the override of {name}()")
                guard = f"the override of {name.replace('_mcp', '').strip('_')}()"
                tracer.graph.report("server-protection", *first, holder, guard=guard)


def judge_call(
    tracer: Tracer, subject: Holder | Tool, method: Method, given: Arguments, at: Invocation
) -> None:
    """Apply a constructor's or a method's effect, and the role of each of its keywords."""
    order = method.positional
    if method.older and given.args and not framework_objects(force(given.args[0])):
        is_older = isinstance(given.args[0], Constant) or framework_objects(
            *map(force, given.values())
        )
        order = method.older if is_older else order
    keywords = given.by_name(order)
    roles = {key: method.keywords.get(key or "", "unknown") for key in keywords}
    selectors = {key: role for key, role in roles.items() if role in _SELECTORS}
    written = f"{at.name}()"
    if selectors or "selects-names" in method.keywords.values():
        _judge_selection(tracer, subject, method, keywords, selectors, at)
        return
    if method.effect == "server-protection" and isinstance(subject, Holder) and given.values():
        judge_plugins(tracer, subject, Items([*map(Item, given.values())]), False, at, written)
    elif kind := _FINDINGS.get(method.effect):
        tracer.graph.report(kind, at.name_site, written, subject)
    if not isinstance(subject, Holder):
        return
    if not method.keywords:
        judge_guarding_keywords(tracer, subject, given, at)
    else:
        _judge_keywords(tracer, subject, roles, keywords, at)
        extra = given.args[len(order) :]
        if framework_objects(*extra):
            tracer.graph.report("unclassified", at.name_site, f"an argument of {written}", subject)


def judge_guarding_keywords(
    tracer: Tracer, holder: Holder, given: Arguments, at: Invocation
) -> None:
    """Judge the keywords of a harmless call that guard the tools wherever its framework has them.

    So `graph.invoke(interrupt_before=...)` counts as it does on `compile`.
    """
    roles = holder.framework.container_keywords("") if holder.framework else {}
    for key, value in given.keywords.items():
        if key and is_guard(role := roles.get(key, "harmless")):
            judge_keyword(tracer, holder, key, role, value, at, f"{at.name}({key}=...)")


def _judge_keywords(
    tracer: Tracer,
    holder: Holder,
    roles: Mapping[str | None, Role],
    keywords: Mapping[str | None, Value],
    at: Invocation,
) -> None:
    # A prefix applies to what the same call mounts, and not to the holder's other tools.
    mounted = [
        held
        for key, role in roles.items()
        if role == "toolsets"
        for held in framework_objects(force(keywords[key]))
    ]
    count, namespaces = len(holder.contents), tuple[str, ...]()
    for key, role in roles.items():
        value = keywords[key]
        if key is None:
            subject = f"the `**` keywords of {at.name}()"
            tracer.graph.report("unclassified", at.name_site, subject, holder)
        elif role in ("prefix", "renames") and truth(value) is not False:
            prefix = None
            if role == "prefix" and isinstance(value, Constant):
                prefix, namespaces = f"{value.value}_", (str(value.value),)
            renamed = mounted if "toolsets" in roles.values() else [holder]
            tracer.graph.report("renames", at.name_site, f"{at.name}()", *renamed, prefix=prefix)
        else:
            judge_keyword(tracer, holder, key, role, value, at, f"{at.name}({key}=...)")
    if "toolsets" in roles.values():
        added = holder.contents[count:]
        holder.contents[count:] = [each._replace(namespaces=namespaces) for each in added]
    else:
        holder.namespaces = namespaces + holder.namespaces


def judge_keyword(
    tracer: Tracer, holder: Holder, key: str, role: Role, value: Value, at: Invocation, written: str
) -> None:
    """Apply one keyword of a holder, however it is given. `written` is how to name it."""
    features.note_keyword(tracer, holder, key, value, at)
    if role == "harmless" or (isinstance(value, Constant) and value.value is None):
        return
    value, graph = force(value), tracer.graph
    match role:
        case "tools" | "tools-by-name" | "toolsets":
            hold(tracer, holder, value, role, at)
        case "middleware" | "server-protection":
            judge_plugins(tracer, holder, value, role == "middleware", at, written)
        case Protection() if protects(role, value):
            for guard in [_guard_name(force(each)) for each in leaves(value)] or [""]:
                graph.report("protection", at.name_site, written, holder, guard=guard)
        case "hides-tags" | "keeps-tags" if role == "keeps-tags" or truth(value) is not False:
            tags = strings_in(value)
            selection = Selection(frozenset(), tags, role == "keeps-tags") if tags else None
            graph.report("protection", at.name_site, written, holder, selection=selection)
        case Named(Protection()):
            names = strings_in(value)
            selection = None if names is None else Selection(names)
            graph.report("protection", at.name_site, written, holder, selection=selection)
        case CarriedOption() | Masks() | Named():
            given = Arguments((), {key: value})
            call = factories.api_call(at.name, holder.framework, holder.api, given, at.site)
            reaches_mounts = role in (Masks(), CarriedOption("requires_confirmation"))
            if not tracer.is_unreachable:
                holder.options.append((call, reaches_mounts))
        case str() if role in _FINDINGS:
            graph.report(_FINDINGS[role], at.name_site, written, holder)


def _judge_selection(
    tracer: Tracer,
    subject: Holder | Tool,
    method: Method,
    keywords: Mapping[str | None, Value],
    selectors: Mapping[str | None, Role],
    at: Invocation,
) -> None:
    """Judge a call such as `disable(tags=...)`, or `enable(tags=..., only=True)`."""
    switches = [
        each
        for key, each in keywords.items()
        if key is None or isinstance(method.keywords.get(key), Protection)
    ]
    is_inverted = method.effect != "protection"
    if is_inverted and all(truth(each) is False for each in switches):
        return
    chosen = {role: strings_in(force(keywords[key])) for key, role in selectors.items()}
    kinds = chosen.pop("selects-kinds", frozenset())
    is_for_tools = None if kinds is None else not kinds or "tool" in kinds
    if is_for_tools is False and not is_inverted:
        return
    if is_inverted and not (is_for_tools and "narrows" not in chosen):
        # Fewer tools stay enabled than the names and tags pick.
        remove(tracer, subject, None, True, at)
        return
    chosen.pop("narrows", None)
    names, tags = chosen.get("selects-names"), chosen.get("selects-tags")
    is_known = None not in chosen.values() and None not in keywords
    selection = Selection(names or frozenset(), tags or frozenset(), is_inverted)
    remove(tracer, subject, selection if is_known and (names or tags) else None, is_known, at)


def remove(
    tracer: Tracer,
    subject: Holder | Tool,
    selection: Selection | None,
    is_known: bool,
    at: Invocation,
) -> None:
    """Report that some of a holder's tools are taken away. No `selection` means any of them."""
    given = subject.given if isinstance(subject, Holder) else subject.conditions
    # A switch of the deployment's, such as a list in the environment, may well leave every tool.
    is_certain = not without(tracer.conditions, given)
    kind: FindingKind = "protection" if is_known or is_certain else "possible-protection"
    guard = REMOVAL if is_certain and selection else ""
    written = f"{at.name}()"
    tracer.graph.report(kind, at.name_site, written, subject, selection=selection, guard=guard)


def judge_plugins(
    tracer: Tracer, holder: Holder, value: Value, is_strict: bool, at: Invocation, written: str
) -> None:
    """Judge each middleware in a value. With `is_strict`, a framework's unlisted one protects."""
    found = list(leaves(value))
    if any(isinstance(each.value, Items) and each.value.is_open for each in options_of(value)):
        found.append(Unknown())
    for each in map(force, found):
        kind: FindingKind | None = "server-protection"
        selection, subject, prefix, guard = None, written, None, _guard_name(each)
        match each := base_of(each):
            case Constant():
                kind = kind if each.value else None
            case Holder():
                tracer.graph.hold(tracer, holder, each, at.name_site)
                kind = None
            case Function():
                # It may choose the toolsets for each run.
                _hold_item(tracer, holder, Item(each), "toolsets", at)
            case Instance() if tools := _own_tools(each):
                hold(tracer, holder, tools, "tools", at)
            case Plugin(name, namespace=str(namespace)):
                kind, subject, prefix = "renames", name, f"{namespace}_"
                holder.namespaces = (namespace, *holder.namespaces)
            case Plugin(name, _, effect, names):
                each.is_used, kind, subject = True, _FINDINGS.get(effect), name
                selection = None if names is None else Selection(names)
            case Unknown(str(made_by)) | External(made_by) if (
                is_strict and frameworks.owner(made_by) is holder.framework
            ):
                kind, subject = "protection", made_by.rpartition(".")[2]
        if kind:
            tracer.graph.report(
                kind, at.name_site, subject, holder, selection=selection, prefix=prefix, guard=guard
            )


def _guard_name(value: Value) -> str:
    """Name a middleware or a check by its class or function, and not by where that is kept."""
    match value:
        case Instance(Class(node)) | Class(node) | Function(node):
            return node.name
        case Plugin(name, topic=topic) if topic:
            return f"{name}({topic})"
        case Unknown(str(path)) | External(path) if path.partition(".")[0] not in STANDARD_MODULES:
            parts = path.split(".")
            return next((each for each in parts if each[:1].isupper()), parts[-1])
    return ""


def _own_tools(middleware: Instance) -> Value | None:
    """Return the tools that a middleware adds to its agent."""
    tables = (
        middleware.attributes,
        *(each.attributes for each in middleware.cls.project_classes()),
    )
    return next((each["tools"] for each in tables if "tools" in each), None)


def hold(tracer: Tracer, holder: Holder, value: Value, role: Role, at: Invocation) -> None:
    """Give a holder the tools, or the inner holders, in a value."""
    for option in options_of(value):
        with tracer.under(option.conditions):
            inner = force(option.value)
            if isinstance(base_of(inner), Holder | Tool) or (
                role == "toolsets" and not isinstance(inner, Items | Member)
            ):
                _hold_item(tracer, holder, Item(inner), role, at)
                continue
            listed = items.contents(tracer, inner)
            _note_unread(tracer, holder, *listed.unread)
            if role == "tools":
                listed.given_to.append((holder, at))
            for item in list(listed.items):
                _hold_item(tracer, holder, item, role, at)
            if role != "toolsets" and not all(map(_is_foreign, listed.unread)):
                report_unfollowed(tracer, "is given a list that cannot be read", at)


def _hold_item(tracer: Tracer, holder: Holder, item: Item, role: Role, at: Invocation) -> None:
    for option in options_of(force(item.value)):
        value = force(option.value)
        with tracer.under(item.conditions + option.conditions):
            held: Sequence[Tool | Holder] = ()
            if isinstance(inner := base_of(value), Holder | Tool):
                held = [inner]
            elif isinstance(value, Instance) and (methods := _marked_methods(value)):
                held = methods
            elif isinstance(value, Plugin):
                held = value.inner
            elif role == "toolsets" and (made := _made_of_dict(tracer, holder, value, at)):
                held = [made]
            elif isinstance(value, Class) and _is_schema(value):
                report_unfollowed(tracer, f"is given {value.node.name}, which has no function", at)
            elif role == "toolsets" and isinstance(value, Function | BoundMethod):
                _hold_through(tracer, holder, value, at)
            elif role != "toolsets" and not isinstance(value, Constant | Class):
                factory = FactoryCall(at.written, holder.framework, holder.api, holder, Arguments())
                named = Arguments((), {"name": item.key} if item.key else {})
                if tool := factories.make_tool(tracer, factory, value, named, at):
                    held = [tool]
                elif not _is_foreign(value):
                    report_unfollowed(tracer, "is given something other than a known function", at)
            # Among tools, text may be the path of a module. Among toolsets, it names a node.
            is_inert = isinstance(value, Constant) and (role == "toolsets" or not value.value)
            if not (held or is_inert or isinstance(value, Function | BoundMethod)):
                _note_unread(tracer, holder, value)
            for each in held:
                tracer.graph.hold(tracer, holder, each, at.name_site)


def _made_of_dict(tracer: Tracer, outer: Holder, value: Value, at: Invocation) -> Holder | None:
    """Make the container whose keywords a dict holds, as it does a subagent's."""
    framework = outer.framework
    api = framework and next((e for e in framework.containers if e.is_typed_dict), None)
    if not (framework and api and isinstance(value, Items) and value.is_dict):
        return None
    keywords: dict[str | None, Value] = {None: Unknown()} if value.is_open else {}
    keywords |= {str(e.key.value): e.value for e in value.items if isinstance(e.key, Constant)}
    holder = new_holder(tracer, framework, api)
    initialise(tracer, holder, api, Arguments((), keywords), at)
    return holder


def _is_schema(cls: Class) -> bool:
    return any(each.name in ("BaseModel", "TypedDict") for each in cls.external_bases())


def _note_unread(tracer: Tracer, holder: Holder, *values: Value) -> None:
    """Note that a holder gets tools which are not known. Frozen ones keep the holder's guards."""
    for each in values:
        if _maker(each).startswith("toolfreeze."):
            tracer.graph.adapted.add(holder.framework)
        else:
            holder.is_open = True
            if _maker(each) and _is_foreign(each) and not tracer.is_unreachable:
                holder.foreign += (_maker(each).removesuffix("()").rpartition(".")[2],)


def _hold_through(
    tracer: Tracer, holder: Holder, function: Function | BoundMethod, at: Invocation
) -> None:
    """Give a holder the toolsets that its callback returns, and the tools that it runs."""
    graph, defined = tracer.graph, getattr(function, "function", function)
    count, was_uncalled = len(graph.invoked), defined in tracer.uncalled.values()
    result = tracer.call(function, Arguments((), {None: Unknown()}), at)
    if was_uncalled and isinstance(defined, Function):
        # It runs later, when more of the names that it uses are defined.
        tracer.uncalled[defined.node] = defined
    for tool in dict.fromkeys(graph.invoked[count:]):
        graph.hold(tracer, holder, tool, at.name_site)
    for option in options_of(result):
        with tracer.under(option.conditions):
            for each in framework_objects(option.value):
                graph.hold(tracer, holder, each, at.name_site)


def _marked_methods(instance: Instance) -> list[Tool]:
    classes = instance.cls.project_classes()
    return [each for cls in classes for each in cls.attributes.values() if isinstance(each, Tool)]


def _maker(value: Value) -> str:
    """Return the dotted name in another package that a value comes from, if that is known."""
    value, _ = split_member(value)
    return (value.made_by if isinstance(value, Unknown) else getattr(value, "dotted", None)) or ""


def _is_foreign(value: Value) -> bool:
    """Tell whether a value comes from another package, and so is none of the project's tools."""
    package = _maker(value).partition(".")[0]
    is_held = isinstance(split_member(value)[0], Holder | Tool)
    return is_held or (bool(package) and package not in STANDARD_MODULES)


def is_third_party(value: Value) -> bool:
    """Tell whether a value comes from a package of which nothing is known."""
    name = _maker(value)
    known = ("", "pydantic", "typing_extensions", *WEB.packages)
    package = name.partition(".")[0]
    return not (package in known or package in STANDARD_MODULES or frameworks.owner(name))


def report_unfollowed(tracer: Tracer, message: str, at: Invocation) -> None:
    if tracer.freezes(at):
        tracer.graph.report("unfollowed", at.name_site, f"{at.name}() {message}")
