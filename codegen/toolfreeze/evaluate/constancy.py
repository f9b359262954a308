"""Asks whether anything in the project can change a binding or its value."""

from collections.abc import Iterable, Iterator
from types import MappingProxyType

from ..source.modules import Modules
from ..source.project_index import ITEM, SET, SET_ANY, VALUE, Steps
from .errors import NotStaticError
from .scopes import Binding

# The keys of a larger dict are not told apart.
_MAX_KEYS = 16
_REMEDY = "use a tuple, frozenset or MappingProxyType, or hand on a `copy.deepcopy` of it"


class Changes:
    """Each method returns a phrase such as "is changed in shop.plugin", or None."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules

    def to_name(self, binding: Binding) -> str | None:
        """Find an assignment to a global or a class attribute from outside its scope."""
        if binding.point.scope.kind not in ("module", "class"):
            return None
        change = (*binding.qualname.split(".")[:-1], SET + binding.name)
        return next(iter(self._modules.mutations(binding.module, [change], False)), None)

    def to_attribute(self, binding: Binding, name: str | None = None) -> str | None:
        """Find an assignment to an attribute of a binding's value, by default to any."""
        return next(iter(self.all(binding, [(SET + name if name else SET_ANY,)])), None)

    def to_tables(self, binding: Binding, names: Iterable[str]) -> str | None:
        """Find a change to a dict that is an attribute of a class, or to one of its values."""
        changes: list[Steps] = []
        for name in names:
            changes += [(SET + name,), (name, SET), (name, VALUE, SET_ANY)]
        # Libraries are handed these tables all the time, to read them.
        return next((each for each in self.all(binding, changes) if each.startswith("is")), None)

    def to_value(self, binding: Binding, value: object, allow_augment: bool = False) -> str | None:
        """Find a change in place to a binding's value, or to a list, dict or set inside it.

        With `allow_augment`, a `+=` on the name in its own scope does not count.
        """
        # The last binding of a name already includes every `+=` before it.
        is_last = binding.point.scope.bindings.get(binding.name, [binding])[-1] is binding
        changes = [(*steps, SET) for steps in _mutable_parts(value)]
        return next(iter(self.all(binding, changes, allow_augment or is_last)), None)

    def to_field(self, instance: Binding, name: str, value: object) -> str | None:
        """Find a change to one field of an instance, or in place to the field's value."""
        changes = [(SET + name,), *((name, *steps, SET) for steps in _mutable_parts(value))]
        return self.to_name(instance) or next(iter(self.all(instance, changes)), None)

    def all(self, binding: Binding, changes: list[Steps], allow_augment: bool = False) -> list[str]:
        """Find every place that makes one of some changes to a binding's value."""
        paths = [(*binding.qualname.split("."), *steps) for steps in dict.fromkeys(changes)]
        return self._modules.mutations(binding.module, paths, allow_augment) if paths else []


def refuse(subject: str, change: str | None) -> None:
    """Raise NotStaticError if a change was found."""
    if change:
        remedy = f" ({_REMEDY})" if change.startswith("may be changed by") else ""
        raise NotStaticError(f"{subject} is not constant: it {change}{remedy}")


def _mutable_parts(value: object) -> Iterator[Steps]:
    """Yield the steps to each list, dict or set in a value."""
    if isinstance(value, list | dict | set):
        yield ()
    if isinstance(value, dict | MappingProxyType):
        for key, item in value.items():
            step = VALUE + key if isinstance(key, str) and len(value) <= _MAX_KEYS else VALUE
            yield from ((step, *steps) for steps in _mutable_parts(item))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from ((ITEM, *steps) for steps in _mutable_parts(item))
