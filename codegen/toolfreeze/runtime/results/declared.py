"""Find a tool's declared return type, and serialize its results through it.

A fresh package has written the type down. It is read from the function's own annotation only where
it has no import path, and for an older package or a tool that was never frozen.
"""

from __future__ import annotations

import types
import typing
from collections import abc
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, get_args, get_origin

from ..support import function_of
from ..type_hints import annotations_of, declares_fields, evaluate, is_alias, parts
from ..wrappers import layers
from .loose import envelope_of, prune, write_loosely
from .objects import is_wrapper, reader_of
from .serialize import encode, jsonable
from .shapes import MisfitError, check_shape, is_json_text, is_scalar_class, rewritten, rows_of
from .signals import class_key

if TYPE_CHECKING:
    from ..table import Record, Table
    from .writer import Writer

# A tool's iterator is read into a list, and its awaitable is awaited, before it is serialized.
_STREAMS = (abc.Generator, abc.AsyncIterator, abc.AsyncIterable, abc.AsyncGenerator)
_AWAITABLES = (abc.Awaitable, abc.Coroutine)
_BASE_MODELS = (("pydantic.main", "BaseModel"), ("pydantic.v1.main", "BaseModel"))
_UNIONS = (typing.Union, types.UnionType)


def return_type(
    table: Table, name: str, attached: Callable[..., Any] | None, instance: object = None
) -> ReturnType | None:
    """Return the declared type of a table's tool, or None if it has no function to declare one.

    `attached` is the function of a nested tool, and `instance` the object of a method.
    """
    record = partial(table.record, name)
    if attached is not None:
        return ReturnType(attached, record, getattr(table.tool(name, attached), "returns", None))
    known: dict[str, ReturnType] = vars(table).setdefault("_return_types", {})
    if name not in known:
        try:
            tool = table.tool(name)
        except LookupError:
            # A remote server has stopped offering the tool since it was called.
            return None
        output, written = getattr(tool, "output", None), getattr(tool, "returns", None)
        if output is None and ".dispatch." in str(getattr(tool.invoke, "__module__", "")):
            # Format 1 names the function only in its record.
            output = table.record(name)["source"]
        if output is None:
            return None
        if isinstance(output, str) and "<locals>" in output:
            # A local class cannot be imported, and is new at each run of its function.
            owner, _, method = output.partition(":")[2].rpartition(".")
            for cls in instance.__class__.__mro__:
                if cls.__qualname__ == owner:
                    return ReturnType(getattr(cls, method), record, written)
        known[name] = ReturnType(output, record, written)
    return known[name]


class ReturnType:
    """What a tool's declaration says about its results.

    Attributes:
        restricts: Whether the type has classes or serializers, which may hide part of a result.
        framework: The top-level package of the object that the tool's marker made of it.
        has_artifact: Whether it returns LangChain's pair of content and an artifact.
    """

    restricts = True
    framework: str | None = None
    has_artifact = False
    _hint: Any = Any
    # The names in the annotation that were not found, or None if it could not be read at all.
    _unresolved: set[str] | None = None

    def __init__(
        self,
        declared: Callable[..., Any] | str,
        record: Callable[[], Record],
        written: Callable[[], Any] | None = None,
    ) -> None:
        self._source = declared if isinstance(declared, str) else None
        self._record, self._written = record, written
        with suppress(Exception):
            hint = self._read(declared)
            # Whether the type includes a result object, which may hold a value of any type.
            members = get_args(hint) if get_origin(hint) in _UNIONS else (hint,)
            self._is_open = any(isinstance(each, type) and is_wrapper(each) for each in members)
            # If the type has only scalars: which of `list` and `dict` it has around them.
            self._containers = _containers_of(hint)
            self._hint = _as_serialized(hint)
            self._unresolved = {x.__name__ for x in parts(hint) if isinstance(x, _Unresolved)}
            self.restricts = bool(self._unresolved) or any(map(_can_hide, parts(self._hint)))

    def __reduce__(self) -> tuple[Any, ...]:
        # Results can be pickled, but a type or a local function may not be: that becomes None.
        arguments = self._source, self._record, self._written
        return (ReturnType, arguments) if self._source else (type(None), ())

    def __deepcopy__(self, memo: object) -> ReturnType:
        return self

    def _read(self, marked: Any) -> Any:
        """Note what the tool's marker and decorators mean for its results, and return its type."""
        owner = name = None
        if self._source:
            module, _, qualname = self._source.partition(":")
            *path, name = qualname.split(".")
            marked = getattr(owner := reduce(getattr, path, import_module(module)), name)
        # A LangChain tool class keeps this among its fields.
        field = getattr(owner, "__pydantic_fields__", {}).get("response_format")
        response_format = field.default if field else getattr(marked, "response_format", None)
        self.has_artifact = response_format == "content_and_artifact"
        self.framework = "langchain_core" if field else class_key(type(marked))[0]
        outer = function_of(marked)
        # A wrapper may wrap a framework's tool object.
        function = layers(outer, lambda each: (f := function_of(each)) is not each and f)[-1]
        is_inside = function is not getattr(outer, "__func__", outer)
        # Whether the function has a decorator, which may change what it returns.
        self._is_wrapped = is_inside or bool(name and function.__code__.co_name != name)
        hint = ...
        # The written type may name a package that only the type checker has.
        with suppress(Exception):
            hint = self._written() if self._written else ...
        if hint is ...:
            hint = _live_hint(function, name, owner)
        return get_args(hint)[0] if self.has_artifact and get_origin(hint) is tuple else hint

    def plain_text(self, value: Any) -> str | None:
        """Return `value` as JSON text if it is plainly of this type, and otherwise None."""
        if self.restricts:
            from .fast_path import fast_path_of

            fast_path = fast_path_of(self._hint) if self._unresolved == set() else None
            return fast_path.text(value) if fast_path else None
        try:
            if (text := undeclared_text(value)) is not None:
                check_shape([value], self._containers)
        except MisfitError:
            return None
        return text

    def write(self, value: Any, from_hook: bool = False) -> Any:
        """Return the JSON form of `value`. Raises MisfitError if that could show hidden data."""
        writer = self._writer() if self.restricts else None
        if self.restricts and (writer is None or self._unresolved != set()):
            return self._write_unresolved(value, writer, from_hook)
        if writer and is_json_text(value) and str not in (self._hint, *get_args(self._hint)):
            value = rewritten(value, partial(self.write, from_hook=from_hook), writer.masks)
            if not writer.masks:
                return value
        data = None if writer else jsonable(value)
        try:
            if writer:
                return writer.write(value, jsonable)
            check_shape([value, data], None if from_hook else self._containers)
            return data
        except MisfitError:
            if (writer := self._writer()) is None:
                raise
            if from_hook or self._is_open:
                return jsonable(value, writer.classes.__contains__)
            envelope = envelope_of(value) if self._is_wrapped else None
            # A dict may hold declared classes under any key, but scalars only in an envelope.
            if self.restricts or not envelope:
                with suppress(MisfitError):
                    return write_loosely(value, writer)
            if envelope and writer.field_names.isdisjoint(value):
                return {key: self.write(each) for key, each in envelope.items()}
            raise

    def _writer(self) -> Writer | None:
        from .writer import writer_for

        return writer_for(self._hint)

    def _write_unresolved(self, value: Any, writer: Writer | None, from_hook: bool) -> Any:
        """Serialize by the declared classes' names, and prune to the build's output schema."""
        schema, found = self._record().get("output_schema"), parts(self._hint)
        names = {*(self._unresolved or ()), *(x.__name__ for x in found if isinstance(x, type))}
        if writer is None and any(type(each).__name__.endswith("Serializer") for each in found):
            raise TypeError("pydantic cannot read its return type, which has a serializer")

        def is_declared(cls: type) -> bool:
            # No class of a model is named, and there is no schema to prune it to.
            if cls is object and schema is None and not from_hook:
                raise MisfitError(value)
            return cls.__name__ in names

        by_name = partial(jsonable, is_declared=is_declared)
        data = writer.write(value, by_name) if writer and writer.masks else by_name(value)
        try:
            return data if schema is None else prune(data, schema, schema)
        except MisfitError:
            if from_hook:
                return data
            raise


def undeclared_text(value: Any) -> str | None:
    """Write as JSON text a value that needs no conversion in Python. Return None for any other."""
    try:
        return encode(value)
    except (TypeError, ValueError):
        from .fast_path import UNDECLARED

        rows = rows_of(value)
        return UNDECLARED.text(value if rows is None else rows)


class _Unresolved(type):
    """Stands in for a name that cannot be found, however an annotation goes on to use it."""

    def __getitem__(cls, item: object) -> _Unresolved:
        return cls

    def __getattr__(cls, name: str) -> _Unresolved:
        if name.startswith("_"):
            raise AttributeError(name)
        return _Unresolved(name, (), {})


def evaluate_loosely(annotation: Any, scope: dict[str, Any], local: dict[str, Any]) -> Any:
    """Evaluate an annotation, with a stand-in for each name that cannot be found."""
    while True:
        try:
            return evaluate(annotation, scope, local)
        except NameError as problem:
            if not problem.name or problem.name in local:
                raise
            local = {**local, problem.name: _Unresolved(problem.name, (), {})}


def _live_hint(function: Any, name: str | None, owner: object) -> Any:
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


def _can_hide(part: Any) -> bool:
    """Whether serializing through a part of a type may differ from serializing a value as it is."""
    has_schema = hasattr(part, "__get_pydantic_core_schema__")
    return has_schema or (isinstance(part, type) and declares_fields(part))


def _containers_of(hint: Any) -> set[type] | None:
    """Say which of `list` and `dict` a type has around its scalars. None if it has other types."""
    origin, args = get_origin(hint), get_args(hint)
    found: set[type] = set()
    if origin is typing.Literal or hint in (None, ...) or is_scalar_class(hint):
        return found
    if is_alias(hint) or isinstance(hint, typing.NewType):
        inner = parts(hint)[1:]
        return None if hint in inner else _containers_of(inner[0])
    if origin is Annotated:
        args = args[:1]
    elif origin in _AWAITABLES:
        args = args[-1:]
    elif args and getattr(origin, "__module__", "") in ("builtins", "collections", abc.__name__):
        found.add(dict if issubclass(origin, abc.Mapping) else list)
    elif origin not in _UNIONS:
        return None
    for each in map(_containers_of, args):
        if each is None:
            return None
        found |= each
    return found


def _as_serialized(hint: Any) -> Any:
    """Give the type of what is serialized, once the value is run to its end and unpacked.

    Result objects and attachments are taken out first, and None is left in their place.
    """
    origin, args = get_origin(hint), get_args(hint)
    cls = origin or hint
    if isinstance(cls, _Unresolved) or cls is object:
        return Any
    if origin is Annotated:
        annotated: Any = Annotated
        return annotated[_as_serialized(args[0]), *args[1:]]
    if origin in _UNIONS:
        union: Any = typing.Union
        return union[tuple(map(_as_serialized, args))]
    if not isinstance(cls, type):
        return hint
    if is_wrapper(cls) or reader_of(cls):
        return _as_serialized(args[0]) if args and is_wrapper(cls) else types.NoneType
    if (cls.__module__, cls.__name__) in _BASE_MODELS:
        return Any
    if args and cls in _AWAITABLES:
        return _as_serialized(args[-1])
    items = tuple(map(_as_serialized, args))
    if args and cls is abc.ItemsView:
        return types.GenericAlias(list, types.GenericAlias(tuple, items))
    if args and cls in (list, tuple, abc.Sequence):
        return types.GenericAlias(cls, items)
    # Pydantic knows only some containers, and would serialize the others' items undeclared.
    if _can_hide(cls):
        return hint
    if len(args) == 2 and issubclass(cls, abc.Mapping):
        return types.GenericAlias(dict, items)
    is_iterable = len(args) == 1 and issubclass(cls, abc.Iterable) and not hasattr(cls, "keys")
    return types.GenericAlias(list, items[0]) if is_iterable or (args and cls in _STREAMS) else hint
