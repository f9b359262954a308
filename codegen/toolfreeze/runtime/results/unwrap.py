"""Work out the type of what is serialized, from the type that a function returns."""

from __future__ import annotations

import types
import typing
from collections import abc
from typing import Annotated, Any, get_args, get_origin

from .hints import Unresolved, declares_fields
from .objects import is_wrapper, reader_of

# A tool's iterator is read into a list, and its awaitable is awaited, before it is serialized.
_STREAMS = (abc.Generator, abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_AWAITABLES = (abc.Awaitable, abc.Coroutine)
_UNIONS = (typing.Union, types.UnionType)


def has_bare_wrapper(hint: Any) -> bool:
    """Whether the type, or a member of its union, is a result object that may hold anything."""
    members = get_args(hint) if get_origin(hint) in _UNIONS else (hint,)
    return any(isinstance(each, type) and is_wrapper(each) for each in members)


def as_serialized(hint: Any) -> Any:
    """Give the type of what is serialized, once the value is run to its end and unpacked.

    Result objects and attachments are taken out first, and None is left in their place.
    """
    origin, args = get_origin(hint), get_args(hint)
    cls = origin or hint
    if isinstance(cls, Unresolved) or cls is object:
        return Any
    if origin is Annotated:
        annotated: Any = Annotated
        return annotated[as_serialized(args[0]), *args[1:]]
    if origin in _UNIONS:
        union: Any = typing.Union
        return union[tuple(map(as_serialized, args))]
    if not isinstance(cls, type):
        return hint
    if is_wrapper(cls) or reader_of(cls):
        return as_serialized(args[0]) if args and is_wrapper(cls) else types.NoneType
    if (cls.__module__, cls.__name__) == ("pydantic.main", "BaseModel"):
        return Any
    if args and cls in _AWAITABLES:
        return as_serialized(args[-1])
    if args and cls in _STREAMS:
        return types.GenericAlias(list, as_serialized(args[0]))
    if args and cls is abc.ItemsView:
        return types.GenericAlias(list, types.GenericAlias(tuple, tuple(map(as_serialized, args))))
    # Pydantic knows only some containers, and would serialize the others' items undeclared.
    is_plain = not hasattr(cls, "__get_pydantic_core_schema__") and not declares_fields(cls)
    if len(args) == 2 and issubclass(cls, abc.Mapping) and is_plain:
        return types.GenericAlias(dict, tuple(map(as_serialized, args)))
    if args and cls in (list, tuple, abc.Sequence):
        return types.GenericAlias(cls, tuple(map(as_serialized, args)))
    if len(args) == 1 and issubclass(cls, abc.Iterable) and is_plain and not hasattr(cls, "keys"):
        return types.GenericAlias(list, as_serialized(args[0]))
    return hint
