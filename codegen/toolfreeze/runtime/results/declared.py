"""Find a tool's declared return type, and serialize its results through it.

A fresh package has written the type down. It is read from the function's own annotation only where
it has no import path, and for an older package or a tool that was never frozen.
"""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from importlib import import_module
from json import loads
from typing import TYPE_CHECKING, Any, get_args, get_origin

from ..support import function_of
from ..type_hints import annotations_of, parts
from ..wrappers import layers
from . import hints
from .frames import rows_of
from .loose import envelope_of, status_of, write_loosely
from .prune import prune
from .serialize import encode, jsonable, narrowed, to_json
from .shapes import MisfitError, check_shape
from .signals import class_key

if TYPE_CHECKING:
    from collections.abc import Callable

    from ..table import Record, Table
    from .writer import Writer

_UNWRITTEN = object()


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

    def __init__(
        self,
        declared: Callable[..., Any] | str,
        record: Callable[[], Record],
        written: Callable[[], Any] | None = None,
    ) -> None:
        self._written = written
        self._source = declared if isinstance(declared, str) else None
        self._record = record
        self.framework: str | None = None
        self.has_artifact = False
        self._hint: Any = Any
        # If the type has only scalars: which of `list` and `dict` it has around them.
        self._containers: set[type] | None = None
        # Whether the type includes a result object, which may hold a value of any type.
        self._is_open = False
        # Whether the function has a decorator, which may change what it returns.
        self._is_wrapped = False
        # The names in the annotation that were not found, or None if it could not be read at all.
        self._unresolved: set[str] | None = set()
        try:
            self._read(declared)
            self.restricts = bool(self._unresolved) or hints.can_hide(self._hint)
        except Exception:
            self._hint, self._unresolved, self.restricts = Any, None, True

    def __reduce__(self) -> tuple[Any, ...]:
        # Results can be pickled, but a type or a local function may not be: that becomes None.
        arguments = self._source, self._record, self._written
        return (ReturnType, arguments) if self._source else (_nothing, ())

    def __deepcopy__(self, memo: object) -> ReturnType:
        return self

    def _read(self, declared: Any) -> None:
        owner, marked = _resolve(declared) if isinstance(declared, str) else (None, declared)
        # A LangChain tool class keeps this among its fields.
        field = getattr(owner, "__pydantic_fields__", {}).get("response_format")
        response_format = field.default if field else getattr(marked, "response_format", None)
        self.has_artifact = response_format == "content_and_artifact"
        self.framework = "langchain_core" if field else class_key(type(marked))[0]
        outer = function_of(marked)
        # A wrapper may wrap a framework's tool object.
        function = layers(outer, lambda each: (f := function_of(each)) is not each and f)[-1]
        self._is_wrapped = function is not getattr(outer, "__func__", outer)
        name = self._source and self._source.rpartition(":")[2].rpartition(".")[2]
        own_name = name if name and function.__code__.co_name != name else None
        self._is_wrapped |= bool(own_name)
        hint = self._written_hint()
        if hint is _UNWRITTEN:
            function = _closed_over(function, own_name) if own_name else function
            hint = annotations_of(function).get("return", Any)
            hint = hints.evaluate_loosely(hint, function.__globals__, _local_names(function, owner))
        if self.has_artifact and get_origin(hint) is tuple:
            hint = get_args(hint)[0]
        self._unresolved = hints.unresolved_names(hint)
        self._is_open = hints.has_bare_wrapper(hint)
        self._hint = hints.as_serialized(hint)
        self._containers = hints.containers_of(hint)

    def plain_text(self, value: Any) -> str | None:
        """Return `value` as JSON text if it is plainly of this type, and otherwise None."""
        if not self.restricts:
            text = undeclared_text(value)
            try:
                if text is not None and self._containers is not None:
                    check_shape([value], self._containers)
            except MisfitError:
                return None
            return text
        from .fast_path import fast_path_of

        fast_path = fast_path_of(None if self._unresolved else self._writer())
        return fast_path.text(value) if fast_path else None

    def _written_hint(self) -> Any:
        # It may name a package that only the type checker has.
        with suppress(Exception):
            return self._written() if self._written else _UNWRITTEN
        return _UNWRITTEN

    def write(self, value: Any, from_hook: bool = False) -> Any:
        """Return the JSON form of `value`. Raises MisfitError if that could show hidden data."""
        if not self.restricts:
            return jsonable(value) if from_hook else self._write_scalars(value)
        writer = self._writer()
        if writer is None or self._unresolved:
            return self._write_unresolved(value, writer, from_hook)
        if type(value) is str and value.startswith(("{", "[")):
            value = self._without_hidden(value, writer, from_hook)
        try:
            return writer.write(value, jsonable, narrowed)
        except MisfitError:
            if from_hook or self._is_open:
                classes = writer.declared.classes
                return jsonable(narrowed(value, lambda cls: cls in classes))
            with suppress(MisfitError):
                return write_loosely(value, writer.declared)
            envelope = envelope_of(value) if self._is_wrapped else None
            if envelope and writer.declared.field_names.isdisjoint(value):
                return {key: self.write(each) for key, each in envelope.items()}
            raise

    def _write_scalars(self, value: Any) -> Any:
        """Serialize by value, but withhold a record where the type has no place for one."""
        data = jsonable(value)
        if self._containers is not None:
            try:
                check_shape([value, data], self._containers)
            except MisfitError:
                if self._is_wrapped and (envelope := envelope_of(value)):
                    check_shape(list(envelope.values()), self._containers | {list})
                    return jsonable(envelope)
                reports = [status_of(each) for each in (value if type(value) is list else [value])]
                if None in reports:
                    raise
                return reports if type(value) is list else reports[0]
        return data

    def _without_hidden(self, text: str, writer: Writer, from_hook: bool) -> str:
        """Apply the type to a value that the tool has already written, as by `model_dump_json`."""
        try:
            data = loads(text)
        except ValueError:
            return text
        if str in (self._hint, *get_args(self._hint)):
            return text
        shown = self.write(data, from_hook)
        if not writer.declared.masks:
            return text if shown == data else to_json(shown)
        # The type's serializers have run once already, so only the keys can be compared.
        if _keys(data) <= _keys(shown):
            return text
        raise MisfitError(text)

    def _writer(self) -> Writer | None:
        if not hints.can_hide(self._hint):
            return None
        from .writer import writer_for

        return writer_for(self._hint)

    def _write_unresolved(self, value: Any, writer: Writer | None, from_hook: bool) -> Any:
        """Serialize by the declared classes' names, and prune to the build's output schema."""
        schema = self._record().get("output_schema")
        names = {*(self._unresolved or ())}
        names |= {each.__name__ for each in parts(self._hint) if isinstance(each, type)}
        if writer is None and hints.has_serializer(self._hint):
            raise TypeError("pydantic cannot read its return type, which has a serializer")
        strict = schema is None and not from_hook
        value = narrowed(value, lambda cls: cls.__name__ in names, strict=strict)
        data = (
            writer.write(value, jsonable, narrowed)
            if writer and writer.declared.masks
            else jsonable(value)
        )
        try:
            return data if schema is None else prune(data, schema)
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


def _keys(data: Any) -> set[str]:
    """Collect the keys of JSON data, at any depth."""
    if isinstance(data, dict):
        return {*data, *_keys(list(data.values()))}
    return {key for each in data for key in _keys(each)} if isinstance(data, list) else set()


def _nothing() -> None:
    return None


def _resolve(source: str) -> tuple[Any, Any]:
    """Return the class or module that holds the function `module:qualname`, and the function."""
    module, _, qualname = source.partition(":")
    owner, found = None, import_module(module)
    for name in qualname.split("."):
        owner, found = found, getattr(found, name)
    return owner, found


def _closure(function: Any) -> list[Any]:
    found = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            found.append(cell.cell_contents)
    return found


def _closed_over(wrapper: Any, name: str) -> Any:
    """Find the function `name` in a wrapper that was made without `functools.wraps`."""
    functions = [wrapper]
    for function in functions:
        if function.__code__.co_name == name:
            return function
        functions += [
            f for f in _closure(function) if hasattr(f, "__code__") and f not in functions
        ]
    raise LookupError(name)


def _local_names(function: Any, owner: Any) -> dict[str, Any]:
    """Collect the classes that an annotation may name besides the module's globals."""
    used = [base for each in _closure(function) if isinstance(each, type) for base in each.__mro__]
    nested = vars(owner).values() if isinstance(owner, type) else ()
    local = [
        each for each in (*used, *nested) if isinstance(each, type) and "." in each.__qualname__
    ]
    return {each.__name__: each for each in (*local, *getattr(function, "__type_params__", ()))}
