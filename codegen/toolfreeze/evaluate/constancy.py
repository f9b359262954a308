"""Asks whether anything in the project can change a binding or its value."""

from collections.abc import Iterator
from types import MappingProxyType

from ..source.changes.flows import ITEM, SET, SET_ANY, VALUE, Path
from ..source.modules import Modules
from .errors import NotStaticError
from .scopes import Binding

# The keys of a larger dict are not told apart.
_MAX_KEYS = 16


class Changes:
    """Each method returns a phrase such as "is changed in shop.plugin", or None."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules

    def to_name(self, binding: Binding) -> str | None:
        """Find an assignment to a global or a class attribute from outside its scope."""
        if binding.point.scope.kind not in ("module", "class"):
            return None
        return self._first((*_path(binding)[:-1], SET + binding.name))

    def to_attribute(self, binding: Binding, name: str | None = None) -> str | None:
        """Find an assignment to an attribute of a binding's value, by default to any."""
        return self._first((*_path(binding), SET + name if name else SET_ANY))

    def to_table(self, binding: Binding, name: str) -> str | None:
        """Find a change to a dict that is an attribute of a class, or to one of its values."""
        if not self._modules.may_use_attribute(binding.module, name):
            return None
        changes = [(SET + name,), (name, SET), (name, VALUE, SET_ANY)]
        found = (each for steps in changes for each in self._all((*_path(binding), *steps)))
        # Libraries are handed these tables all the time, to read them.
        return next((each for each in found if each.startswith("is changed")), None)

    def to_value(self, binding: Binding, value: object, allow_augment: bool = False) -> str | None:
        """Find a change in place to a binding's value, or to a list, dict or set inside it.

        With `allow_augment`, a `+=` on the name in its own scope does not count.
        """
        # The last binding of a name already includes every `+=` before it.
        is_last = binding.point.scope.bindings.get(binding.name, [binding])[-1] is binding
        return self._in_place(_path(binding), value, allow_augment or is_last)

    def to_field(self, instance: Binding, name: str, value: object) -> str | None:
        """Find a change to one field of an instance, or in place to the field's value."""
        assigned = self.to_name(instance) or self.to_attribute(instance, name)
        return assigned or self._in_place((*_path(instance), name), value, False)

    def _in_place(self, path: Path, value: object, allow_augment: bool) -> str | None:
        for steps in dict.fromkeys(_mutable_parts(value)):
            if found := self._all((*path, *steps, SET), allow_augment=allow_augment):
                return found[0]
        return None

    def assignments(self, binding: Binding, name: str) -> tuple[str, ...]:
        """Find every place that assigns to an attribute of a binding's value."""
        if not self._modules.may_use_attribute(binding.module, name):
            return ()
        return self._all((*_path(binding), SET + name))

    def _all(self, change: Path, *, allow_augment: bool = False) -> tuple[str, ...]:
        return self._modules.changes(change, allow_augment) if change[0] else ()

    def _first(self, change: Path) -> str | None:
        return next(iter(self._all(change)), None)


def refuse(subject: str, change: str | None) -> None:
    """Raise NotStaticError if a change was found."""
    if change:
        remedy = " (pass a copy instead)" if change.startswith("may be changed by") else ""
        raise NotStaticError(f"{subject} is not constant: it {change}{remedy}")


def _path(binding: Binding) -> Path:
    return tuple(binding.dotted.split("."))


def _mutable_parts(value: object) -> Iterator[Path]:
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
