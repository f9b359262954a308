"""Constant folding: operations that are bounded in size and independent of the order of sets."""

import operator
import re
import string
import typing
from collections.abc import Callable, Iterator, MappingView
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum, EnumType
from functools import partial
from http import HTTPStatus
from pathlib import PurePosixPath
from types import MappingProxyType, SimpleNamespace
from typing import Any

from pydantic.alias_generators import to_camel, to_pascal, to_snake

from ..model import pythons
from .errors import NotStaticError

MAX_SIZE = 100_000
_CHARACTERS_PER_UNIT = 10
_MAX_BITS = 4096
_UNORDERED = ("builtins.sorted", "builtins.len", "builtins.set", "builtins.frozenset")

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge,
    "==": operator.eq, "!=": operator.ne, "is": operator.is_, "is not": operator.is_not,
    "in": lambda item, items: item in items, "not in": lambda item, items: item not in items,
}  # fmt: skip
UNARY: dict[str, Callable[[Any], Any]] = {
    "-": operator.neg, "+": operator.pos, "~": operator.invert, "not": operator.not_,
}  # fmt: skip
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow, "<<": operator.lshift,
    ">>": operator.rshift, "|": operator.or_, "&": operator.and_, "^": operator.xor,
}  # fmt: skip
_METHODS: dict[type, frozenset[str]] = {
    kind: frozenset(names.split())
    for kind, names in {
        str: "capitalize casefold endswith format isalpha isdigit islower isupper join lower "
        "lstrip partition removeprefix removesuffix replace rpartition rsplit rstrip split "
        "splitlines startswith strip title upper",
        dict: "copy get items keys values",
        MappingProxyType: "copy get items keys values",
        list: "copy",
        set: "copy difference intersection union",
        frozenset: "difference intersection union",
        timedelta: "total_seconds",
        date: "isoformat",
    }.items()
}
_ATTRIBUTES: dict[type, tuple[str, ...]] = {
    Enum: ("name", "value"),
    re.Pattern: ("pattern",),
    # It stands for `self` in a tool class.
    SimpleNamespace: ("name", "description"),
    timedelta: ("days", "seconds"),
    date: ("year", "month", "day"),
}
_PRINTABLE = (str, int, float, type(None), bytes, Decimal, date, time, timedelta, PurePosixPath)
_ALIAS_GENERATORS = (to_camel, to_pascal, to_snake)
_SEQUENCES = (str, bytes, list, tuple)
# Text that a function reads differently from one Python to the next.
_UNEVEN_TEXT = {
    "inspect.cleandoc": pythons.ODD_INDENT,
    "textwrap.dedent": pythons.ODD_INDENT,
    "re.compile": re.compile(r"\\z"),
    **dict.fromkeys(
        (f"ipaddress.IPv6{kind}" for kind in ("Address", "Interface", "Network")),
        re.compile(r"(?i)^[0:]*:ffff:"),
    ),
}
_CASE_METHODS = re.compile("capitalize|casefold|is.*|lower|title|upper")
# Python 3.13 renamed four statuses.
_UNEVEN_STATUS_NAMES = re.compile(
    "name|__members__|CONTENT_TOO_LARGE|RANGE_NOT_SATISFIABLE|UNPROCESSABLE_CONTENT|URI_TOO_LONG"
)


def _refuse_uneven(is_uneven: object) -> None:
    if is_uneven:
        raise NotStaticError("its value depends on the version of Python: write the value out")


def _is_unsettled(value: object) -> bool:
    return isinstance(value, str) and not all(map(pythons.is_settled, set(value)))


def too_large() -> NotStaticError:
    return NotStaticError("the value is too large to evaluate at build time")


def bounded(value: Any) -> Any:
    """Return `value` if it is within the size limit. A shared part counts each time it appears."""
    size, waiting = 0, [value]
    while waiting:
        item = waiting.pop()
        size += 1
        if isinstance(item, str | bytes):
            size += len(item) // _CHARACTERS_PER_UNIT
        elif isinstance(item, int):
            size += MAX_SIZE * (item.bit_length() > _MAX_BITS)
        elif isinstance(item, dict | MappingProxyType):
            waiting += [*item, *item.values()]
        elif isinstance(item, list | tuple | set | frozenset | range):
            if isinstance(item, range) and item[MAX_SIZE:]:
                raise too_large()
            waiting += item
        elif item is not None:
            waiting += typing.get_args(item)
        if size + len(waiting) > MAX_SIZE:
            raise too_large()
    return value


@dataclass
class SetOrder:
    """The order in which sets are read, where Python leaves it to chance."""

    is_reversed: bool = False
    # How often a value has depended on it.
    uses: int = 0


_set_order = ContextVar[SetOrder | None]("set_order", default=None)


@contextmanager
def set_order(*, is_reversed: bool) -> Iterator[SetOrder]:
    """Choose the order of sets within a block. What differs between the two depends on chance."""
    token = _set_order.set(order := SetOrder(is_reversed))
    try:
        yield order
    finally:
        _set_order.reset(token)


def current_set_order() -> SetOrder:
    return _set_order.get() or SetOrder(is_reversed=False)


class Iterated(list[Any]):
    """The items of an iterator, which itself has no fixed text and is never false."""

    def __bool__(self) -> bool:
        return True


def items_of(value: Any) -> list[Any]:
    """Return the items of an iterable. Those of a set are sorted."""
    if isinstance(value, set | frozenset):
        items = sorted(value, key=lambda item: (type(item).__name__, _sort_key(item)))
        # A number has the same hash in every process.
        if not all(isinstance(each, int | float) for each in items):
            order = current_set_order()
            order.uses += 1
            return items[::-1] if order.is_reversed else items
        return items
    is_enum = isinstance(value, EnumType)
    if is_enum or isinstance(value, (*_SEQUENCES, dict, MappingProxyType, MappingView, range)):
        return list(value)
    raise NotStaticError(f"a {type(value).__name__} cannot be iterated over here")


def _sort_key(item: Any) -> Any:
    return item if isinstance(item, str | int | float) else printable(item).__repr__()


def printable(value: Any) -> Any:
    """Return `value` if its text is the same in every process."""
    if isinstance(value, Enum):
        if getattr(value, "has_own_text", False):
            raise NotStaticError(f"{type(value).__name__} defines its own string form")
    elif isinstance(value, dict | list | tuple | MappingView) and type(value) is not Iterated:
        for item in value.items() if isinstance(value, dict) else items_of(value):
            if isinstance(item, PurePosixPath):
                raise NotStaticError("the repr of a path depends on the system")
            _refuse_uneven(_is_unsettled(printable(item)))
    elif not isinstance(value, _PRINTABLE):
        raise NotStaticError(f"a {type(value).__name__} has no fixed string form")
    return value


def formatted(value: Any, conversion: str | None, spec: str) -> str:
    _check_widths(spec)
    printable([value] if conversion in ("r", "a") else value)
    _refuse_uneven(re.search(r"\.\d*[_,]", spec) and isinstance(value, int | float | Decimal))
    _refuse_uneven(spec and isinstance(value, date) and value.year < 1000)
    return format(
        {"r": repr, "s": str, "a": ascii}[conversion](value) if conversion else value, spec
    )


def _check_widths(spec: str) -> None:
    if re.search(r"\d{5}|[*{]", spec.removeprefix("*")):
        raise too_large()


def _format(template: str, /, *args: Any, **kwargs: Any) -> str:
    """Do what `str.format` does, but refuse access to the attributes of a value."""
    pieces, size, automatic = [], 0, iter(range(len(args)))
    for text, name, spec, conversion in string.Formatter().parse(template):
        pieces.append(text)
        if name is not None:
            name = name or str(next(automatic))
            value = args[int(name)] if name.isdigit() else kwargs[name]
            pieces.append(formatted(value, conversion, spec or ""))
            size += len(pieces[-1])
            _check_length(size)
    return "".join(pieces)


def _check_length(length: int) -> None:
    if length > MAX_SIZE * _CHARACTERS_PER_UNIT:
        raise too_large()


def binary(symbol: str, left: Any, right: Any) -> Any:
    if symbol == "*":
        for items, count in ((left, right), (right, left)):
            if isinstance(items, _SEQUENCES) and isinstance(count, int):
                _check_length(len(items) * count)
    elif symbol in ("**", "<<") and isinstance(left, int) and isinstance(right, int):
        if right * (left.bit_length() if symbol == "**" else 1) > _MAX_BITS:
            raise too_large()
    elif symbol == "%" and isinstance(left, str | bytes):
        for spec, conversion in re.findall(r"%%|%(?:\([^)]*\))?([^a-zA-Z%]*)([ra]?)", str(left)):
            _check_widths(f" {spec}")
            if conversion and not isinstance(right, tuple | dict):
                printable([right])
        _check_length(str(left).count("%(") * len(str(printable(right))) // 100)
    if symbol not in _BINARY or isinstance(left, Decimal) or isinstance(right, Decimal):
        raise NotStaticError(f"{symbol} is not evaluated at build time for these values")
    return bounded(_BINARY[symbol](left, right))


def attribute(value: Any, name: str) -> Any:
    """Return an attribute or a pure method of a constant."""
    is_status = value is HTTPStatus or isinstance(value, HTTPStatus)
    _refuse_uneven(is_status and _UNEVEN_STATUS_NAMES.fullmatch(name))
    if isinstance(value, EnumType):
        if name == "__members__":
            return dict(value.__members__)
        if name in value.__members__:
            return value[name]
    if any(isinstance(value, kind) and name in names for kind, names in _ATTRIBUTES.items()):
        return getattr(value, name)
    for kind, names in _METHODS.items():
        if name in names and (isinstance(value, kind) or value is kind):
            return Pure(partial(_call_method, kind, name, *[] if value is kind else [value]))
    raise NotStaticError(f"the attribute {name} cannot be read without running code")


@dataclass(eq=False, repr=False)
class Pure:
    """A callable that is safe at build time, because it runs none of the user's code."""

    function: Callable[..., Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def _call_method(kind: type, name: str, /, *args: Any, **kwargs: Any) -> Any:
    if name == "join":
        args = (args[0], items_of(args[1]))
        _check_length(len(args[0]) * len(args[1]))
    elif _CASE_METHODS.fullmatch(name):
        _refuse_uneven(_is_unsettled(args[0]))
    elif name == "replace":
        _refuse_uneven(kwargs)
        _check_length(args[0].count(args[1]) * len(args[2]))
    return bounded((_format if name == "format" else getattr(kind, name))(*args, **kwargs))


def call(name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Call a function that is on the allow-list, or one of our own, which has no `name`."""
    given = [*args, *kwargs.values()]
    if name in ("builtins.str", "builtins.repr"):
        if len(given) > 1:
            raise NotStaticError("bytes are not decoded at build time")
        printable(given[0] if given and name == "builtins.str" else given)
    elif name in ("builtins.int", "builtins.round"):
        if any(isinstance(n, Decimal) or (isinstance(n, int) and n < -_MAX_BITS) for n in given):
            raise too_large()
    elif name == "json.dumps":
        printable(given)
        if kwargs.get("indent") not in (None, "\t", *range(9)) or len(str(kwargs)) > 200:
            raise too_large()
    elif name == "builtins.sum":
        _refuse_uneven(any(isinstance(each, float) for each in [*given[0], *given[1:]]))
    elif name in _UNEVEN_TEXT:
        _refuse_uneven(_UNEVEN_TEXT[name].search(str(given[0])))
    elif name == "textwrap.indent":
        _check_length(len(given[0].splitlines()) * len(given[1]))
    for hook in (kwargs.get("key"), kwargs.get("predicate"), *args[2:]):
        # A callback would be a way to call what may only be named.
        if name.startswith(("builtins.", "textwrap.")) and callable(hook) and not is_pure(hook):
            raise NotStaticError("that function cannot be called here")
    if name and (name not in _UNORDERED or kwargs):
        args = [items_of(each) if isinstance(each, set | frozenset) else each for each in args]
    result = function(*args, **kwargs)
    return bounded(Iterated(result) if isinstance(result, Iterator) else result)


def is_pure(function: object) -> bool:
    """Whether a value may be handed to code that will call it."""
    return isinstance(function, Pure) or function in (len, abs, str, *_ALIAS_GENERATORS)
