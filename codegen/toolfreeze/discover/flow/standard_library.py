"""The functions of the standard library that pass servers, tools or lists of them on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...source import nodes
from ...source.imports import File
from . import attributes, escapes, items, members
from .conditions import Condition
from .value_operations import (
    choice,
    force,
    is_framework_object,
    is_tracked,
    options_of,
    split_member,
)
from .values import (
    Arguments,
    BoundMethod,
    Class,
    Constant,
    External,
    Function,
    Holder,
    Invocation,
    Item,
    Items,
    Partial,
    Super,
    Tool,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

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


def call(tracer: Tracer, dotted: str, given: Arguments, at: Invocation) -> Value:
    name, site = dotted.rpartition(".")[2], at.site
    match name, given.args:
        case "partial", [function, *bound]:
            return Partial(force(function), Arguments(tuple(bound), given.keywords), origin=site)
        case "wraps", [wrapped, *_]:
            updater = External("functools.update_wrapper")
            return Partial(updater, Arguments((), {"wrapped": wrapped}))
        case "update_wrapper", [wrapper, *rest]:
            if isinstance(wrapper, Function):
                wrapper.wraps = next(iter(rest), given.keywords.get("wrapped"))
            return wrapper
        case ("cast", [_, value]) | ("run" | "closing" | "nullcontext", [value]) if (
            not isinstance(value, Function) or name == "cast"
        ):
            return value
        case "super", _:
            return _super(given, at)
        case "getattr" | "setattr" | "__setattr__", [owner, attribute, *rest]:
            return _attribute(tracer, name != "getattr", force(owner), attribute, rest, at)
        case "vars", [Holder() | Tool() as owner]:
            return attributes.read(tracer, owner, "__dict__", site)
        case "next", [values, *default] if is_tracked(values):
            return choice([*items.iterate(tracer, values, site), *map(Item, default)])
        case "copy" | "deepcopy" | "replace", [value, *_]:
            if isinstance(value, Items):
                return items.view(tracer, value, "copy")
            return members.copy(tracer, value, given.keywords, at)
        case "callable", [Function() | BoundMethod() | Constant() as value]:
            return Constant(not isinstance(value, Constant))
        case "isroutine" | "isfunction", [Function() | Constant() as value]:
            return Constant(isinstance(value, Function))
        case "isinstance", [Function() | Constant() as value, External("builtins.str")]:
            return Constant(isinstance(value, Constant) and isinstance(value.value, str))
        case "import_module" | "__import__", [module, *_]:
            return _import(tracer, force(module), given, at)
        case "field", _ if factory := given.keywords.get("default_factory"):
            return tracer.call(factory, Arguments(), at)
    if (collection := _collection(tracer, name, given, at)) is not None:
        return collection
    match given.args:
        # As in `to_thread(configure, server)`.
        case [Function() | BoundMethod() as function, *rest] if any(map(is_framework_object, rest)):
            return tracer.call(function, Arguments(tuple(rest)), at)
        case [Function() | BoundMethod() | Partial() as function, *_]:
            return Unknown(dotted, function)
    if dotted.partition(".")[0] in _PASS_ON:
        escapes.report_arguments(tracer, given, at)
    return Unknown(dotted)


def _collection(tracer: Tracer, name: str, given: Arguments, at: Invocation) -> Value | None:
    if name in _COLLECTIONS or name in _DICTS:
        made = Items([], tracer.conditions, is_dict=name in _DICTS)
        keywords = given.keywords if made.is_dict else {}
        for each in given.args:
            items.extend(tracer, made, each, at.site)
        for key, value in keywords.items():
            items.put(made, Item(value, (), Constant(key) if key else Unknown()))
        return made
    match name, given.args:
        case "zip", columns if any(map(is_tracked, columns)):
            return _zipped(tracer, columns, at)
        case ("from_iterable", [outer]) | ("sum", [outer, Items([])]):
            made = Items([], tracer.conditions)
            for item in items.iterate(tracer, outer, at.site):
                with tracer.under(item.conditions):
                    items.extend(tracer, made, item.value, at.site)
            return made
        case "filter", [test, values] if is_tracked(values):
            if isinstance(test, Constant):
                return values
            return items.some_of(tracer, values, at.site)
        case "enumerate" | "map", [first, *rest] if any(map(is_tracked, given.args)) or isinstance(
            split_member(first)[0], Holder
        ):
            values = rest[0] if name == "map" and rest else first
            made = Items([], tracer.conditions)
            for index, item in enumerate(items.iterate(tracer, values, at.site)):
                with tracer.under(item.conditions):
                    value = Items([Item(Constant(index)), Item(item.value)])
                    if name == "map":
                        value = tracer.call(first, Arguments((item.value,)), at)
                made.items.append(Item(value, item.conditions))
            return made
    return None


def _zipped(tracer: Tracer, columns: Sequence[Value], at: Invocation) -> Items:
    """Pair items up. Where a column is not known item by item, any of its items may be in a row."""
    listed = [items.iterate(tracer, each, at.site) for each in columns]
    fixed = [each for each in listed if not any(item.conditions for item in each)]
    # A column that is not known may be the shortest.
    conditions = () if len(fixed) == len(listed) else (Condition(at.site),)
    rows = [
        Items([each[index] if each in fixed else Item(choice(each)) for each in listed])
        for index in range(min(map(len, fixed), default=1))
    ]
    return Items([Item(row, conditions) for row in rows], tracer.conditions)


def _super(given: Arguments, at: Invocation) -> Value:
    match given.args:
        case [Class() as cls, receiver]:
            return Super(cls, receiver)
    method = at.frame.function
    if method and method.frame.cls and method.node.params:
        return Super(
            method.frame.cls, at.frame.variables.get(method.node.params[0].name, Unknown())
        )
    return Unknown()


def _attribute(
    tracer: Tracer, is_write: bool, owner: Value, name: Value, rest: list[Value], at: Invocation
) -> Value:
    if isinstance(name, Constant) and is_write and rest:
        attributes.write(tracer, owner, str(name.value), rest[0], at)
    elif isinstance(name, Constant):
        found = attributes.read(tracer, owner, str(name.value), at.site)
        return found if is_tracked(found) or not rest or isinstance(owner, Holder) else Unknown()
    else:
        for each in options_of(owner):
            # What is read from a holder may be any of its methods.
            if isinstance(each.value, Holder) or (is_write and isinstance(each.value, Tool)):
                tracer.graph.report("unclassified", at.name_site, f"{at.name}()", each.value)
    return Unknown()


def _import(tracer: Tracer, module: Value, given: Arguments, at: Invocation) -> Value:
    """Follow `import_module`. A name that is made at run time may be that of any source."""
    package = [*given.args[1:2], given.keywords.get("package")][0]
    base = str(package.value) if isinstance(package, Constant) else at.frame.module
    anchor = File(base, "__init__.py")
    if isinstance(module, Constant):
        return tracer.import_module(anchor.resolve(str(module.value)))
    prefix = ""
    match at.node:
        case nodes.Call(_, [nodes.FString(parts), *_]):
            for part in parts:
                if not isinstance(text := tracer.evaluate(part, at.frame), Constant):
                    break
                prefix += str(text.value)
    # The star keeps the dot that a prefix may end in.
    prefix = anchor.resolve(f"{prefix}*").removesuffix("*")
    found = []
    for name in tracer.sources:
        if not prefix and name in tracer.chosen:
            tracer.load(name)
        elif prefix and name.startswith(prefix) and name != at.frame.module:
            conditions = (Condition(at.site),)
            with tracer.under(conditions):
                found.append(Item(tracer.import_module(name), conditions))
    return choice(found)


def string_method(text: str, name: str, given: Arguments) -> Value:
    """Fold a method of a string, such as one that makes a tool's name from its function's."""
    args = [each.value for each in given.args if isinstance(each, Constant)]
    is_known = len(args) == len(given.values()) and all(isinstance(each, str) for each in args)
    if name in _STRING_METHODS and is_known and len(text) + len(str(args)) < _MAX_TEXT:
        try:
            return Constant(getattr(text, name)(*args))
        except TypeError:
            pass
    return Unknown()
