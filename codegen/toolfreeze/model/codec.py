"""Converts records to bytes and back, for the cache.

A record is a NamedTuple, a dataclass or an enum member of ours, or plain data. Decoding builds
nothing else, so an entry cannot name a function to call.
"""

import io
import pickle
from enum import EnumType
from typing import Protocol, TypeVar

Record = TypeVar("Record")


class RecordCache(Protocol):
    """Keeps one record for each class and name. A record is valid for one key."""

    def get(self, kind: type[Record], name: str, key: str) -> Record | None: ...

    def put(self, record: object, name: str, key: str) -> None: ...


class _RecordUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str, /) -> type:
        found = super().find_class(module, name) if module.startswith("toolfreeze.") else None
        is_record = hasattr(found, "__match_args__") or isinstance(found, EnumType)
        if is_record and isinstance(found, type) and found.__module__ == module:
            return found
        raise TypeError(f"{module}.{name} is not a record")


def encode(record: object) -> bytes:
    return pickle.dumps(record, pickle.HIGHEST_PROTOCOL)


def decode(data: bytes) -> object:
    """Rebuild a record. Raises TypeError if the data holds anything else."""
    return _RecordUnpickler(io.BytesIO(data)).load()
