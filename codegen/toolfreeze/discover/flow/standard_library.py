"""The functions of the standard library that pass servers, tools or lists of them on."""

from collections.abc import Sequence
from contextlib import suppress

from ...source import nodes
from ...source.imports import File
from . import attributes, calls, escapes, expressions, items, members
from .conditions import Condition
from .frames import Invocation
from .holders import HeldTool, Holder
from .objects import BoundMethod, Callee, Class, Function, Partial, Super
from .values import External, Item, Items, Known, Unknown, Value, choice

_COLLECTIONS = ("list", "tuple", "set", "frozenset", "sorted", "reversed", "iter", "deque", "chain")
_DICTS = ("dict", "OrderedDict", "MappingProxyType")
_STRING_METHODS = frozenset({
    "endswith", "lower", "lstrip", "removeprefix", "removesuffix", "replace", "rstrip",
    "startswith", "strip", "upper",
})  # fmt: skip
# The modules whose functions keep their arguments, or pass them to code that may change them.
_PASS_ON = (
    *("asyncio", "atexit", "collections", "concurrent", "functools", "itertools"),
    *("multiprocessing", "operator", "sched", "threading", "types", "weakref"),
)
_MAX_TEXT = 1000


def follow(dotted: str, call: Invocation) -> Value:
    name, frame = dotted.rpartition(".")[2], call.frame
    if name in _COLLECTIONS or name in _DICTS:
        return items.update(Items([], call.tracer.conditions, name in _DICTS), call)
    match name, call.args:
        case "partial", [function, *bound]:
            return Partial(function.force(), call._replace(args=tuple(bound)), origin=call.site)
        case "wraps", [wrapped, *_]:
            updater = External("functools.update_wrapper")
            return Partial(updater, call.given(keywords={"wrapped": wrapped}))
        case "update_wrapper", [wrapper, *_]:
            if isinstance(wrapper, Function):
                wrapper.wraps = call.by_name(["wrapper", "wrapped"]).get("wrapped")
            return wrapper
        case "cast", [_, value]:
            return value
        case "run" | "closing" | "nullcontext", [value] if not isinstance(value, Function):
            return value
        case "super", [Class() as cls, receiver]:
            return Super(cls, receiver)
        case "super", _ if (method := frame.function) and method.frame.cls and method.node.params:
            receiver = frame.variables.get(method.node.params[0].name, Unknown())
            return Super(method.frame.cls, receiver)
        case "getattr" | "setattr" | "__setattr__", [owner, attribute, *_]:
            return _attribute(name != "getattr", owner.force(), attribute, call)
        case "vars", [Holder() | HeldTool() as owner]:
            return attributes.read(owner, "__dict__")
        case "copy" | "deepcopy" | "replace", [Items() as value, *_]:
            return items.view(frame, value, "copy")
        case "copy" | "deepcopy" | "replace", [value, *_]:
            return members.copy(value, call.keywords, call)
        case "callable", [Function() | BoundMethod() | Known() as value]:
            return Known(not isinstance(value, Known))
        case "isroutine" | "isfunction", [Function() | Known() as value]:
            return Known(isinstance(value, Function))
        case "isinstance", [Function() | Known() as value, External("builtins.str")]:
            return Known(bool(value.strings()))
        case "get", [Known() as module, *_] if dotted == "sys.modules.get":
            return call.tracer.import_module(str(module.value))
        case "__import__", [Known(str(path)), *rest] if not (
            rest[2:] or "fromlist" in call.keywords
        ):
            call.tracer.import_module(path)
            return call.tracer.import_module(path.partition(".")[0])
        case "import_module" | "__import__", [module, *_]:
            return _import(module.force(), call)
        case "field", _ if factory := call.keywords.get("default_factory"):
            return calls.follow(factory, call.given())
        case ("from_iterable", [outer]) | ("sum", [outer, Items([])]):
            made = Items([], call.tracer.conditions)
            for each in call.tracer.each(items.iterate(frame, outer, call.node)):
                items.extend(frame, made, each.value)
            return made
        case "next", [values, *default] if values.is_tracked():
            return choice([*items.iterate(frame, values, call.node), *map(Item, default)])
        case "filter", [test, values] if values.is_tracked():
            return values if isinstance(test, Known) else items.some_of(frame, values, call.node)
        case "zip", columns if call.has_tracked():
            return _zipped([items.iterate(frame, each, call.node) for each in columns], call)
        case "enumerate", [values, *_] if values.split()[0].is_tracked():
            found = enumerate(items.iterate(frame, values, call.node))
            rows = [e._replace(value=Items([Item(Known(i)), Item(e.value)])) for i, e in found]
            return Items(rows, call.tracer.conditions)
        case "map", [function, values, *_] if any(e.split()[0].is_tracked() for e in call.args):
            given = call.tracer.each(items.iterate(frame, values, call.node))
            rows = [Item(calls.follow(function, call.given(each)), when) for each, when, _ in given]
            return Items(rows, call.tracer.conditions)
        # As in `to_thread(configure, server)`.
        case _, [Callee() as function, *rest] if any(each.is_framework_object() for each in rest):
            return calls.follow(function, call.given(*rest))
        case _, [Callee() as function, *_]:
            return Unknown(dotted, function)
    if dotted.partition(".")[0] in _PASS_ON:
        escapes.report_arguments(call)
    return Unknown(dotted)


def _zipped(columns: Sequence[list[Item]], call: Invocation) -> Items:
    """Pair items up. Where a column is not known item by item, any of its items may be in a row."""
    fixed = [each for each in columns if not any(item.conditions for item in each)]
    # A column that is not known may be the shortest.
    conditions = () if len(fixed) == len(columns) else (Condition(call.site),)
    rows = [
        Items([each[index] if each in fixed else Item(choice(each)) for each in columns])
        for index in range(min(map(len, fixed), default=1))
    ]
    return Items([Item(row, conditions) for row in rows], call.tracer.conditions)


def _attribute(is_write: bool, owner: Value, name: Value, call: Invocation) -> Value:
    rest = call.args[2:]
    if isinstance(name, Known) and is_write and rest:
        attributes.write(owner, str(name.value), rest[0], call)
    elif isinstance(name, Known):
        found = attributes.read(owner, str(name.value))
        return found if found.is_tracked() or not rest or isinstance(owner, Holder) else Unknown()
    else:
        for each, _, _ in owner.options():
            # What is read from a holder may be any of its methods.
            if isinstance(each, Holder) or (is_write and isinstance(each, HeldTool)):
                call.report("unclassified", each)
    return Unknown()


def _import(module: Value, call: Invocation) -> Value:
    """Follow `import_module`. A name that is made at run time may be that of any source."""
    tracer, own, prefix = call.tracer, call.frame.module, ""
    package = call.by_name(["name", "package"]).get("package")
    anchor = File(str(package.value) if isinstance(package, Known) else own, "__init__.py")
    if isinstance(module, Known):
        return tracer.import_module(anchor.resolve(str(module.value)))
    match call.node:
        case nodes.Call(_, [nodes.FString(parts), *_]):
            for part in parts:
                if not isinstance(text := expressions.evaluate(call.frame, part), Known):
                    break
                prefix += str(text.value)
    # The star keeps the dot that a prefix may end in.
    prefix = anchor.resolve(f"{prefix}*").removesuffix("*")
    for name in (each for each in tracer.sources if each in tracer.relevance.chosen and not prefix):
        tracer.load(name)
    names = [each for each in tracer.sources if prefix and each.startswith(prefix) and each != own]
    with tracer.under(conditions := (Condition(call.site),)):
        return choice([Item(tracer.import_module(each), conditions) for each in names])


def string_method(text: str, name: str, call: Invocation) -> Value:
    """Fold a method of a string, such as one that makes a tool's name from its function's."""
    args = [each.value for each in call.args if isinstance(each, Known) and each.strings()]
    is_known = len(args) == len(call.values()) and len(text) + len(str(args)) < _MAX_TEXT
    with suppress(TypeError):
        if name in _STRING_METHODS and is_known:
            return Known(getattr(text, name)(*args))
    return Unknown()
