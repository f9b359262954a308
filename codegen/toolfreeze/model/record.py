"""Bases of the build's dataclasses, which are quick to define and to create.

`dataclass` compiles each method for each class, at every start of a build. These bases have it
write `__init__` alone. They are frozen only for type checkers, since a frozen `__init__` is twice
as slow.
"""

from dataclasses import Field, dataclass, field
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
class Record:
    """A dataclass that is equal only to itself."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls, kw_only: bool = False) -> None:
        # Or `dataclass` would inspect the signature, to write a docstring.
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(eq=False, repr=False, kw_only=kw_only)(cls)

    def __repr__(self) -> str:
        return f"{type(self).__name__}{self._values()}"

    def _values(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self.__dataclass_fields__)


class ValueRecord(Record):
    """A dataclass that is equal to any of its class with equal fields."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._values() == self._values()

    def __hash__(self) -> int:
        return hash(self._values())
