"""Read a return annotation without pydantic: what is serialized, and what that may hide."""

from __future__ import annotations

import types
import typing
from collections import abc
from contextlib import suppress
from typing import Annotated, Any, get_args, get_origin

from ..type_hints import annotations_of, declares_fields, evaluate, is_alias, parts
from .objects import is_wrapper, reader_of
from .shapes import is_scalar_class

# A tool's iterator is read into a list, and its awaitable is awaited, before it is serialized.
_STREAMS = (abc.Generator, abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_AWAITABLES = (abc.Awaitable, abc.Coroutine)
_BASE_MODELS = (("pydantic.main", "BaseModel"), ("pydantic.v1.main", "BaseModel"))
_UNIONS = (typing.Union, types.UnionType)


class Unresolved(type):
    """Stands in for a name that cannot be found, however an annotation goes on to use it."""

    def __getitem__(cls, item: object) -> Unresolved:
        return cls

    def __getattr__(cls, name: str) -> Unresolved:
        if name.startswith("_"):
            raise AttributeError(name)
        return Unresolved(name, (), {})


def evaluate_loosely(annotation: Any, scope: dict[str, Any], local: dict[str, Any]) -> Any:
    """Evaluate an annotation, with a stand-in for each name that cannot be found."""
    while True:
        try:
            return evaluate(annotation, scope, local)
        except NameError as problem:
            if not problem.name or problem.name in local:
                raise
            local = {**local, problem.name: Unresolved(problem.name, (), {})}


def live_hint(function: Any, name: str | None, owner: object) -> Any:
    """Read the return annotation of `function`, or of the one called `name` that it wraps."""
    # A wrapper that was made without `functools.wraps` only closes over it.
    functions = [function]
    for each in functions:
        functions += [f for f in _closure(each) if hasattr(f, "__code__") and f not in functions]
    function = next(each for each in functions if name in (None, each.__code__.co_name))
    # Besides its module's globals, it may name a local class that it uses, or one in its own class.
    used = [base for each in _closure(function) if isinstance(each, type) for base in each.__mro__]
    used += vars(owner).values() if isinstance(owner, type) else ()
    local = [each for each in used if isinstance(each, type) and "." in each.__qualname__]
    names = {each.__name__: each for each in (*local, *getattr(function, "__type_params__", ()))}
    annotation = annotations_of(function).get("return", Any)
    return evaluate_loosely(annotation, function.__globals__, names)


def _closure(function: Any) -> abc.Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents


def can_hide(hint: Any) -> bool:
    """Whether serializing through `hint` may differ from serializing a value as it is."""
    return any(
        hasattr(part, "__get_pydantic_core_schema__")
        or (isinstance(part, type) and declares_fields(part))
        for part in parts(hint)
    )


def containers_of(hint: Any) -> set[type] | None:
    """Say which of `list` and `dict` a type has around its scalars. None if it has other types."""
    origin, args = get_origin(hint), get_args(hint)
    found: set[type] = set()
    if origin is typing.Literal or hint in (None, ...) or is_scalar_class(hint):
        return found
    if is_alias(hint) or isinstance(hint, typing.NewType):
        inner = parts(hint)[1:]
        return None if hint in inner else containers_of(inner[0])
    if origin is Annotated:
        args = args[:1]
    elif origin in _AWAITABLES:
        args = args[-1:]
    elif args and getattr(origin, "__module__", "") in ("builtins", "collections", abc.__name__):
        found.add(dict if issubclass(origin, abc.Mapping) else list)
    elif origin not in _UNIONS:
        return None
    for each in map(containers_of, args):
        if each is None:
            return None
        found |= each
    return found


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
    if (cls.__module__, cls.__name__) in _BASE_MODELS:
        return Any
    if args and cls in _AWAITABLES:
        return as_serialized(args[-1])
    items = tuple(map(as_serialized, args))
    if args and cls is abc.ItemsView:
        return types.GenericAlias(list, types.GenericAlias(tuple, items))
    if args and cls in (list, tuple, abc.Sequence):
        return types.GenericAlias(cls, items)
    # Pydantic knows only some containers, and would serialize the others' items undeclared.
    if hasattr(cls, "__get_pydantic_core_schema__") or declares_fields(cls):
        return hint
    if len(args) == 2 and issubclass(cls, abc.Mapping):
        return types.GenericAlias(dict, items)
    is_iterable = len(args) == 1 and issubclass(cls, abc.Iterable) and not hasattr(cls, "keys")
    return types.GenericAlias(list, items[0]) if is_iterable or (args and cls in _STREAMS) else hint
