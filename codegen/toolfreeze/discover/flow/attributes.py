"""Reads and writes the attributes of abstract values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from . import escapes, members
from .conditions import Conditions, without
from .records import Site
from .value_operations import choice, force, is_tracked, options_of
from .values import (
    Arguments,
    BoundMethod,
    Choice,
    Class,
    Constant,
    External,
    Function,
    Holder,
    Instance,
    Invocation,
    Item,
    Lazy,
    Member,
    Module,
    Super,
    Tool,
    Unknown,
    Value,
)

if TYPE_CHECKING:
    from .tracer import Tracer

_PLAIN_BASES = ("builtins.object", "typing.", "abc.")


def read(tracer: Tracer, owner: Value, name: str, site: Site) -> Value:
    match owner:
        case External(path):
            return External(f"{path}.{name}")
        case Module(module):
            return tracer.module_attribute(module, name)
        case Lazy():
            return Lazy(
                lambda: force(read(tracer, force(owner), name, site)),
                owner.is_ready,
                owner.is_result,
            )
        case Choice(options):
            # An attribute of None would raise, so that option does not make the rest conditional.
            live = [each for each in options if not isinstance(each.value, Constant)]
            return choice(Item(read(tracer, e.value, name, site), e.conditions) for e in live)
        case Instance() if name in owner.attributes:
            return owner.attributes[name]
        case Instance(cls):
            return _inherited(tracer, cls.ancestors(), owner, name, site)
        case Class() if name == "__name__":
            return Constant(owner.node.name)
        case Class():
            return _inherited(tracer, owner.ancestors(), owner, name, site)
        case Super(cls, receiver):
            actual = receiver.cls if isinstance(receiver, Instance) else cls
            ancestors = actual.ancestors() if cls in actual.ancestors() else cls.ancestors()
            return _inherited(tracer, ancestors[ancestors.index(cls) + 1 :], receiver, name, site)
        case Function() if name in owner.attributes:
            return owner.attributes[name]
        case Function(wraps=Value() as inner) | BoundMethod(inner) | Tool(function=inner) if (
            name in ("__name__", "__wrapped__")
        ):
            return read(tracer, inner, name, site) if name == "__name__" else inner
        case Function() if name == "__name__":
            return Constant(owner.node.name)
        case Tool(name=str(known)) if name == "name":
            return Constant(known)
        case Tool() if name in ("fn", "func", "function"):
            return owner.function
    return Member(owner, name)


def _inherited(
    tracer: Tracer, classes: Sequence[Value], receiver: Value, name: str, site: Site
) -> Value:
    """Look an attribute up in classes, and bind it to `receiver` as Python would."""
    owner = next((c for c in classes if isinstance(c, Class) and name in c.attributes), None)
    if owner is None:
        base = receiver.base if isinstance(receiver, Instance) else None
        return Member(base or receiver, name)
    found = owner.attributes[name]
    if isinstance(found, Function) and found.kind == "classmethod":
        return BoundMethod(found, receiver.cls if isinstance(receiver, Instance) else receiver)
    if not isinstance(receiver, Instance):
        return found
    if isinstance(found, Function) and found.kind == "property":
        at = Invocation(found.node, found.frame, name)
        return tracer.call(found, Arguments((receiver,)), at)
    if isinstance(found, Function):
        return found if found.kind == "staticmethod" else BoundMethod(found, receiver)
    # Another package's base class, such as one of settings, may fill the field at run time.
    is_filled = any(
        not (isinstance(each, External) and each.dotted.startswith(_PLAIN_BASES))
        for each in classes
        if not isinstance(each, Class)
    )
    return Unknown() if is_filled and not is_tracked(found) else found


def write(tracer: Tracer, target: Value, name: str, value: Value, at: Invocation) -> None:
    for option in options_of(force(target)):
        with tracer.under(option.conditions):
            escapes.report_stored(tracer, option.value, value, at)
            match owner := option.value:
                case Instance():
                    store(tracer, owner.attributes, name, value, owner.conditions)
                    members.assign(tracer, owner, name, value, at)
                case Class() | Function():
                    store(tracer, owner.attributes, name, value, ())
                case Module(module):
                    store(tracer, tracer.load(module).variables, name, value, ())
                case Holder() | Tool() | Member() | External():
                    members.assign(tracer, owner, name, value, at)


def store(
    tracer: Tracer, table: dict[str, Value], name: str, value: Value, given: Conditions
) -> None:
    """Set a variable that outlives the current frame. Under a condition it may keep its value."""
    if tracer.is_unreachable:
        return
    tracer.graph.events += is_tracked(value)
    conditions = without(tracer.conditions, given)
    if conditions and name in table:
        value = choice([Item(table[name], (conditions[-1].opposite,)), Item(value, conditions)])
    table[name] = value
