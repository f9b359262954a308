"""Steps through the body of one of the project's functions, with the arguments of a call."""

from ...source import nodes
from ...source.walk import unsubscripted
from . import escapes, expressions, statements
from .frames import Frame, Invocation
from .holders import Holder, framework_objects
from .objects import BoundMethod, Class, Function, Instance
from .values import External, Item, Items, Known, Lazy, Member, Unknown, Value, choice, leaves

_MAX_DEPTH = 30
# Past this many steps, a call with the same arguments as before gives the same result.
_REPEATED_STEPS = 300


def run(callee: Function | BoundMethod, call: Invocation) -> Value:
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
            # It may keep the last agent that it built, which has the same tools each time.
            return cls, frozenset(
                (e.origin, len(e.contents)) if isinstance(e, Holder) and e.kind == "agent" else e
                for e in framework_objects(*value.attributes.values())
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
    hint = expressions.evaluate(frame, head)
    for each in hint.external_bases() if isinstance(hint, Class) else [hint]:
        if isinstance(each, External) and each.framework and each.framework.container(each.name):
            return frame.tracer.new_holder(each.framework, each.name, is_any=True)
    return None
