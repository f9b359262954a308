"""Reads and writes the attributes of abstract values."""

from collections.abc import Sequence

from ... import frameworks
from . import calls, escapes, members
from .conditions import Conditions, without
from .frames import Frame, Invocation
from .holders import HeldTool
from .objects import BoundMethod, Class, Function, Instance, Module, Super
from .values import Choice, External, Item, Known, Lazy, Member, Unknown, Value, choice, leaves

# What has one of these may be a server, so it matters even if the result does not.
_GUARDS = frameworks.GUARD_ATTRIBUTES | frameworks.EFFECT_NAMES
_PLAIN_BASES = ("builtins.object", "typing.", "abc.")


def read(owner: Value, name: str) -> Value:
    match owner, name:
        case External(path), _:
            return External(f"{path}.{name}")
        case Module(), _:
            return owner.attribute(name)
        case Lazy(), _ if name in _GUARDS and not isinstance(forced := owner.force(), Lazy):
            return read(forced, name)
        case Lazy(_, is_ready, is_result), _:
            return Lazy(lambda: read(owner.force(), name).force(), is_ready, is_result)
        case Choice(options), _:
            # An attribute of None would raise, so that option does not make the rest conditional.
            live = [each for each in options if not isinstance(each.value, Known)]
            return choice(Item(read(each.value, name), each.conditions) for each in live)
        case (Instance(attributes=own) | Function(attributes=own), _) if name in own:
            return own[name]
        case Function(wraps=Value() as inner) | BoundMethod(inner), "__name__" | "__wrapped__":
            return read(inner, name) if name == "__name__" else inner
        case Class(node) | Function(node), "__name__":
            return Known(node.name)
        case Instance(cls) | (Class() as cls), _:
            return _inherited(cls.ancestors(), owner, name)
        case Super(cls, receiver), _:
            actual = receiver.cls if isinstance(receiver, Instance) else cls
            ancestors = actual.ancestors() if cls in actual.ancestors() else cls.ancestors()
            return _inherited(ancestors[ancestors.index(cls) + 1 :], receiver, name)
        case HeldTool(name=str(known)), "name":
            return Known(known)
        case HeldTool(function=function), "fn" | "func" | "function" | "__wrapped__" | "__name__":
            return read(function, name) if name == "__name__" else function
    return Member(owner, name)


def _inherited(classes: Sequence[Value], receiver: Value, name: str) -> Value:
    """Look an attribute up in classes, and bind it to `receiver` as Python would."""
    tables = (each.attributes for each in classes if isinstance(each, Class))
    match found := next((each[name] for each in tables if name in each), None):
        case None:
            return Member(receiver.base(), name)
        case Function(kind="classmethod"):
            return BoundMethod(found, receiver.cls if isinstance(receiver, Instance) else receiver)
        case Function(kind="property") if isinstance(receiver, Instance):
            return calls.follow(found, Invocation(found.node, found.frame, name, (receiver,)))
        case Function(kind="") if isinstance(receiver, Instance):
            return BoundMethod(found, receiver)
    if isinstance(found, Function) or found.is_tracked() or not isinstance(receiver, Instance):
        return found
    # Another package's base class, such as one of settings, may fill the field at run time.
    bases = (each.maker() for each in classes if not isinstance(each, Class))
    return found if all(each.startswith(_PLAIN_BASES) for each in bases) else Unknown()


def write(target: Value, name: str, value: Value, call: Invocation) -> None:
    for owner, _, _ in call.tracer.each(target.force().options()):
        escapes.report_stored(owner, value, call)
        match owner:
            case Instance():
                store(call.frame, owner.attributes, name, value, owner.conditions)
            case Class() | Function():
                store(call.frame, owner.attributes, name, value, ())
            case Module(module):
                if module != call.frame.module:
                    call.tracer.graph.patches.update(leaves(value))
                store(call.frame, call.tracer.load(module).variables, name, value, ())
        members.assign(owner, name, value, call)


def store(frame: Frame, table: dict[str, Value], key: str, new: Value, given: Conditions) -> None:
    """Set a variable that outlives the current frame. Under a condition it may keep its value."""
    if (conditions := without(frame.tracer.conditions, given)) and key in table:
        new = choice([Item(table[key], (conditions[-1].opposite,)), Item(new, conditions)])
    if not frame.tracer.is_unreachable:
        table[key] = new
