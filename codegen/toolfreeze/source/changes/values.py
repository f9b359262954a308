"""What a value holds, and the path of each variable, while a file's flows are read."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from .. import nodes
from ..nodes import Constant, Expr, Name
from .flows import ITEM, LOCALS, VALUE, Path, same_step


class Held(NamedTuple):
    """The object at `path` is part of a value: the steps `inside` lead from the value to it."""

    path: Path
    inside: Path = ()


@dataclass
class Namespace:
    """The names that a module, class, function or comprehension binds, and the path of each."""

    path: Path
    place: str
    outer: Namespace | None = None
    is_class: bool = False
    names: dict[str, Path] = field(default_factory=dict)
    # What its imports bind, by dotted name.
    imported: dict[str, str] = field(default_factory=dict)

    def owner(self, name: str) -> Namespace:
        """Return the namespace that a name is read from."""
        found = self
        while found.outer and (name not in found.names or (found.is_class and found is not self)):
            found = found.outer
        return found

    def variable(self, name: str) -> Path:
        owner = self.owner(name)
        is_builtin = hasattr(builtins, name) and (name == "__import__" or name[0] != "_")
        return owner.names.get(name) or (("builtins", name) if is_builtin else (*owner.path, name))

    def nested(self, node: nodes.Node) -> Namespace:
        """Make the namespace of a lambda or a comprehension."""
        return Namespace((*self.path, LOCALS, str(node.start)), self.place, self)


def take(value: Iterable[Held], step: str) -> list[Held]:
    """Return what an attribute, an item or the result of a value holds."""
    return [
        Held(path, inside[1:]) if inside else Held((*path, step))
        for path, inside in value
        if not inside or same_step(inside[0], step)
    ]


def wrap(value: Iterable[Held], *steps: str) -> list[Held]:
    """Return what a new container around a value holds."""
    return [Held(path, (*steps, *inside)) for path, inside in dict.fromkeys(value)]


def copied(value: list[Held]) -> list[Held]:
    """Return what a shallow copy of a value holds."""
    shared = [each for each in value if each.inside]
    whole = [each for each in value if not each.inside]
    return shared + [held for step in (ITEM, VALUE) for held in wrap(take(whole, step), step)]


def key_step(key: Expr | None) -> str:
    return VALUE + key.value if isinstance(key, Constant) and isinstance(key.value, str) else ""


def target_names(target: Expr) -> list[str]:
    """Return the names that an assignment to `target` binds."""
    match target:
        case Name(name):
            return [name]
        case nodes.Starred(item):
            return target_names(item)
        case nodes.Tuple(items) | nodes.List(items):
            return [name for item in items for name in target_names(item)]
    return []
