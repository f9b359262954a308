"""Defines the project's functions and classes, runs the functions and makes instances."""

from ...source import nodes
from ...source.walk import callee, dotted, last_name, unsubscripted
from . import attributes, calls, containers, escapes, expressions, statements
from .frames import Frame, Invocation
from .holders import HeldTool, Holder, Plugin, framework_objects, keys_of
from .objects import BoundMethod, Class, Function, Instance
from .values import External, Item, Items, Known, Lazy, Member, Unknown, Value, choice, leaves

_MAX_DEPTH = 30
# Past this many steps, a call with the same arguments as before gives the same result.
_REPEATED_STEPS = 300


def function(frame: Frame, node: nodes.FunctionDef) -> Value:
    """Return what a function's name holds once its decorators have been applied."""
    tracer = frame.tracer
    defaults = {p.name: expressions.evaluate(frame, p.default) for p in node.params if p.default}
    made = Function(node, frame, defaults, origin=frame.site(node))
    if node not in tracer.called:
        tracer.uncalled.setdefault(node, made)
    if tracer.registrar:
        tracer.graph.wrappers.append((made, made.name_site, f"{node.name}()"))
    value: Value = made
    for expr in reversed(node.decorators):
        match last_name(expr).removeprefix("cached_"):
            case "staticmethod" | "classmethod" | "property" as kind if isinstance(value, Function):
                value.kind = kind
            case "setter" | "deleter":
                return frame.variables.get(node.name, value)
            case _:
                value = _decorate(frame, expr, value)
    return value


def _decorate(frame: Frame, expr: nodes.Expr, value: Value) -> Value:
    decorator = expressions.evaluate(frame, expr).force()
    call = Invocation(expr, frame, dotted(callee(expr)) or "", (value,), is_decorator=True)
    is_unknown = escapes.is_third_party(decorator) and "cache" not in call.name
    if is_unknown and isinstance(value, Function):
        value.foreign_decorator = call.labelled(f"@{call.name}")
    results = []
    for result, _, _ in calls.follow(decorator, call).options():
        if isinstance(result, Function) and result is not value and result.wraps is None:
            result.wraps = value
        # Whatever else a decorator returns, such as a cache, is taken to stand for the function.
        results.append(result if isinstance(result, Function | HeldTool | Plugin) else value)
    # Branches of a decorator return one function in several wrappers, and none is conditional.
    return choice(map(Item, dict.fromkeys(results)))


def class_(frame: Frame, node: nodes.ClassDef) -> Value:
    bases = [expressions.evaluate(frame, each).force().options()[0].value for each in node.bases]
    inner = frame.inner("class", f"{node.name}.")
    made = inner.cls = Class(node, frame.source_of(node.name), bases, origin=frame.site(node))
    statements.execute(inner, node.body)
    made.attributes = inner.variables
    for expr in reversed(node.decorators):
        call = Invocation(expr, frame, dotted(callee(expr)) or "", (made,), is_decorator=True)
        calls.follow(expressions.evaluate(frame, expr).force(), call)
    return made


def instantiate(cls: Class, call: Invocation) -> Instance:
    made = Instance(cls, call.tracer.conditions, origin=call.site)
    cls.first_instance = cls.first_instance or made
    made.part = containers.base_part(cls, call)
    escapes.report_wrapped_app(cls, call)
    if call.tracer.registrar:
        call.tracer.graph.wrappers.append((made, call.name_site, cls.node.name))
    init = attributes.read(made, "__init__")
    if isinstance(init, BoundMethod) or (made.part and isinstance(init, Member)):
        calls.follow(init, call)
    if not isinstance(init, BoundMethod):
        # A dataclass, a named tuple or a model keeps each argument in the field of that name.
        bodies = (each for owner in reversed(cls.project_classes()) for each in owner.node.body)
        fields = (last_name(each.target) for each in bodies if isinstance(each, nodes.AnnAssign))
        made.attributes.update((key, each) for key, each in call.by_name(fields).items() if key)
        for name in ("__post_init__", "model_post_init"):
            if isinstance(hook := attributes.read(made, name), BoundMethod):
                calls.follow(hook, call.given())
    return made


def run(callee: Function | BoundMethod, call: Invocation) -> Value:
    """Step through the body of one of the project's functions."""
    tracer, function, node = call.tracer, callee.function, callee.function.node
    args = call.args if isinstance(callee, Function) else (callee.receiver, *call.args)
    key = node, function.frame, *call.keywords, *map(_likeness, (*args, *call.keywords.values()))
    steps, earlier = tracer.repeats.get(key, (0, None))
    if earlier and steps > _REPEATED_STEPS:
        return earlier
    running = [each.node for each in tracer.stack].count(node)
    if len(tracer.stack) > _MAX_DEPTH or running > 1:
        return Unknown() if running else escapes.unknown_call("", call)
    tracer.called.add(node)
    tracer.uncalled.pop(node, None)
    frame, start = function.frame.inner("function", f"{node.name}.<locals>."), tracer.steps
    frame.function = function
    _bind(frame, function, call._replace(args=args))
    tracer.stack.append(function)
    if statements.execute(frame, node.body) is None:
        frame.returned.append(Item(Known(None), tracer.conditions[len(frame.conditions) :]))
    tracer.stack.pop()
    tracer.conditions = frame.conditions
    result = Items(frame.yielded, frame.conditions) if frame.yielded else choice(frame.returned)
    if function.foreign_decorator and (built := framework_objects(result)):
        function.foreign_decorator.report("escape", *built)
    tracer.repeats[key] = steps + tracer.steps - start, result
    return result


def _likeness(value: Value) -> object:
    """Return something that is equal for arguments which would lead to the same findings."""
    match value:
        case Known() | External():
            # Reading a string of several words would make the result depend on them.
            return value.value if type(value) is Known else value.maker() or value.origin
        case Instance(cls, part=None):
            held = (each.base() for each in leaves(*value.attributes.values()))
            # It may keep the last agent that it built, which has the same tools each time.
            return cls, frozenset(
                frozenset(keys_of(e)) if isinstance(e, Holder) and e.kind == "agent" else e
                for e in held
                if isinstance(e, Holder | HeldTool) or (type(e) is Function and not e.frame.outer)
            )
        case Unknown() | Lazy() | Member() if not value.split()[0].is_tracked():
            return Unknown
    parts = list(leaves(value))
    return value if parts == [value] or value.is_tracked() else frozenset(map(_likeness, parts))


def _bind(frame: Frame, function: Function, call: Invocation) -> None:
    """Give each parameter its argument. The keyword None may hold any that is not passed."""
    args, keywords = list(call.args), dict(call.keywords)
    for param in function.node.params:
        value: Value
        if param.kind == "*":
            value, args = Items([*map(Item, args)], frame.conditions), []
        elif param.kind == "**":
            entries = [Item(each, (), Known(key)) for key, each in keywords.items() if key]
            # The caller of an entry point is not the project, and adds nothing that is reported.
            is_open = None in keywords and call.node is not function.node
            value = Items(entries, frame.conditions, True, (Unknown(),) * is_open)
        elif args and param.kind != "keyword":
            value = args.pop(0)
        else:
            default = Unknown() if None in keywords else function.defaults.get(param.name)
            value = keywords.pop(param.name, default or Unknown())
        hint = param.annotation if isinstance(value, (Unknown, Member)) else None
        if hint and (holder := _placeholder(function.frame, hint)):
            holder.source, value = frame.source_of(param.name), holder
        frame.variables[param.name] = value


def _placeholder(frame: Frame, annotation: nodes.Expr) -> Holder | None:
    """Make a stand-in for an argument whose annotation says that it is a server or the like."""
    match annotation:
        case nodes.Constant(str(name)) if name.isidentifier():
            annotation = nodes.Name(name)
        case nodes.BinOp("|", inner, nodes.Constant(None)):
            annotation = inner
    if not isinstance(head := unsubscripted(annotation), nodes.Name | nodes.Attribute):
        return None
    hint = expressions.evaluate(frame, head, is_callee=True)
    for each in hint.external_bases() if isinstance(hint, Class) else [hint]:
        if isinstance(each, External) and each.framework and each.framework.container(each.name):
            return frame.tracer.new_holder(each.framework, each.name, is_any=True)
    return None
