"""Keep a call's arguments as they were shown, through a pause, an edit and each retry.

Validating twice need not give the same values: a `default_factory` draws again, and a validator
may convert its own output. So only what was sent is ever validated, and the defaults that were
shown are put back afterwards.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

from pydantic_core import to_jsonable_python

from ..bindings import BoundTool
from ..errors import ToolExecutionError, ToolValidationError
from ..imports import live_function
from ..marker import MARK
from ..support import default_of, without
from ..validation.decoding import parse
from ..wrappers import layers

Path: TypeAlias = tuple[Any, ...]
Fields: TypeAlias = Mapping[Any, Any]
# The JSON form of each value that was not sent, by the JSON text of its path.
Defaults: TypeAlias = dict[str, Any]


class ValidatedCall:
    """A call's arguments: what was `sent`, by the model or an approver, and what is `validated`."""

    name: str
    tool: BoundTool
    sent: Any
    validated: Any
    is_edited: bool

    def _parsed(self) -> dict[str, Any]:
        return parse(self.name, self.sent)

    def _properties(self) -> Fields:
        schema: Mapping[str, Fields] = self.tool.view.record(self.name)["input_schema"]
        return schema.get("properties", {})

    def filled(self) -> dict[str, Any]:
        """Return the validated arguments by name, with the function's own defaults among them."""
        # An argument model gives its fields.
        values = dict(_fields(self.validated) or {})
        if not isinstance(self.validated, dict):
            return values
        properties = self._properties()
        if properties.keys() <= values.keys():
            return values
        sent = self._parsed()
        # The validator has these under their parameters' names, where the schema has their aliases.
        aliased = [json_form(values[name]) for name in values.keys() - properties.keys()]
        for name, schema in properties.items():
            is_absent = name not in values and sent.get(name) is None and isinstance(schema, dict)
            if is_absent and "default" in schema and schema["default"] not in aliased:
                values[name] = self._typed_default(name, schema, sent)
        return values

    def _typed_default(self, name: str, schema: Fields, sent: dict[str, Any]) -> Any:
        """Turn a default's JSON form into the enum member, date or the like that it stands for."""
        default = deepcopy(schema["default"])
        is_scalar = schema.get("type") in ("string", "integer", "number", "boolean")
        if default is None or (is_scalar and schema.keys().isdisjoint(("enum", "format"))):
            return default
        try:
            value = self.tool.validate({**sent, name: default})[name]
        except Exception:
            return default
        # A default does not pass through its parameter's validators.
        return value if json_form(value) == default else default

    def with_own_defaults(self) -> dict[str, Any]:
        """`filled`, with the defaults that only the function knows, such as `os.getenv("REGION")`.

        They are never stored, since they may come from the environment.
        """
        values = self.filled()
        for name in self._properties().keys() - values.keys():
            # An alias names no parameter.
            with suppress(Exception):
                values[name] = default_of(self._function(), name)
        return values

    def _function(self) -> Any:
        return live_function(self.tool.view, self.name, self.tool.bindings.get(""))

    def needs_confirmation(self) -> bool:
        """Apply the tool's `requires_confirmation`. Where in doubt, it is needed."""
        option = self.tool.options.get("requires_confirmation")
        if not isinstance(option, dict):
            return bool(option)
        # A lambda has no import path, so it is taken from where `@tool` left it.
        function = self._function()
        marks = [getattr(each, MARK) for each in layers(function) if hasattr(each, MARK)]
        if not (marks and callable(condition := marks[0].get("requires_confirmation"))):
            return True
        bound = {name or "self": each for name, each in self.tool.bindings.items()}
        # The validated arguments have a `Flatten` parameter, and the filled ones have its fields.
        values = bound | dict(self.validated) | self.with_own_defaults()
        given = {}
        for name in option["parameters"]:
            # A name that the tool lacks is left to the condition's own default.
            with suppress(KeyError):
                given[name] = values[name] if name in values else default_of(function, name)
        return bool(condition(**given))

    def unsent(self) -> Defaults:
        """Return the values that the call would run with, and that nobody sent."""
        return _defaults(self.filled(), self._parsed(), ())

    def restore(self, defaults: Defaults, *, is_complete: bool = False) -> None:
        """Put `defaults` in place of those that the last validation drew, or refuse the call.

        If that record `is_complete`, the call may have no other default.
        """
        now = self.unsent()
        changed = {key: each for key, each in defaults.items() if key in now and now[key] != each}
        with suppress(Exception):
            if changed:
                self._replace(changed)
            if not is_complete or self.unsent().keys() == defaults.keys():
                return
        reason = "its defaults changed after it was shown"
        raise ToolExecutionError(f"{self.name} did not run: {reason}")

    def _replace(self, defaults: Defaults) -> None:
        from pydantic import TypeAdapter

        # A default may be an object that other calls share.
        values = deepcopy(self.filled())
        for path, holder, value in list(_unsent(values, self._parsed(), ())):
            if (key := _key(path)) in defaults:
                shown = TypeAdapter(type(value)).validate_json(json.dumps(defaults[key]))
                _set(holder, path[-1], shown)
                _set(self.validated, path[0], values[path[0]])

    def edit(self, edited: Mapping[str, Any], shown: dict[str, Any]) -> None:
        """Give the call new arguments. A value that is still as in the snapshot `shown` is kept."""
        sent, changes = self._parsed(), _Edit()
        self.sent = self._under_aliases(changes.as_sent(edited, shown, sent, ()))
        self.is_edited |= self.sent != sent
        self.validated = self.tool.validate(self.sent)
        self.restore(changes.kept)
        for path, number in changes.numbers.items():
            value = _fields_at(self.validated, path[:-1]).get(path[-1])
            # Nobody can tell whether 300 means the euros that are sent or the cents that are shown.
            if isinstance(value, Real | Decimal) and float(value) != number:
                self._refuse(path, f"{number:.15g}, which its validator would turn into {value}")
        for path, given in changes.beside_aliases.items():
            values = json_form([*_fields_at(self.validated, path[:-1]).values()])
            if values and given not in values and str(given) not in map(str, values):
                self._refuse(path, f"{given!r}, which is not what it would run with")

    def _under_aliases(self, sent: dict[str, Any]) -> dict[str, Any]:
        """Give each edited `Flatten` field its alias, since it was shown under its Python name."""
        offered = list(self._properties())
        aliases = {
            name: field.validation_alias
            for parameter in _flattened(self.validated)
            for name, field in getattr(self.validated[parameter], "__pydantic_fields__", {}).items()
            if name in sent and name not in offered and field.validation_alias in offered
        }
        return without(sent, *aliases) | {alias: sent[name] for name, alias in aliases.items()}

    def _refuse(self, path: Path, what: str) -> None:
        name = ".".join(map(str, path))
        raise ToolValidationError(f"{self.name} did not run: the approver set {name} to {what}")


def snapshot(value: Any) -> Any:
    """Copy the structure of `value`, so that a change in place can be found at any depth."""
    if (fields := _fields(value)) is None:
        return set(value) if type(value) is set else value
    return {key: snapshot(item) for key, item in fields.items()}


def _fields_at(value: Any, path: Path) -> Fields:
    for key in path:
        value = (_fields(value) or {}).get(key)
    return _fields(value) or {}


class _Edit:
    """Works out what to validate for an edit, noting the defaults kept and the numbers changed."""

    def __init__(self) -> None:
        self.kept: Defaults = {}
        self.numbers: dict[Path, float] = {}
        # Where a field has two names, a value under one may lose to the old one under the other.
        self.beside_aliases: dict[Path, object] = {}

    def as_sent(self, new: Any, shown: Any, sent: Any, path: Path) -> Any:
        """Return `new`, with each part that it left alone in the form in which that was sent."""
        if sent is not None and (new == sent or _is_same(new, shown)):
            self.kept |= _defaults(shown, sent, path)
            return sent
        before, given = _fields(shown) or {}, _fields(sent) or {}
        if isinstance(new, Mapping):
            return self._mapping(new, before, given, path)
        if type(new) in (list, tuple):
            items = []
            for index, item in enumerate(new):
                # An item may have moved.
                was = next((key for key in (index, *before) if _is_at(item, before, key)), index)
                items.append(self.as_sent(item, before.get(was), given.get(was), (*path, index)))
            return items
        # A web form gives a number as text.
        with suppress(TypeError, ValueError, OverflowError):
            self.numbers[path] = float(new)
        return new

    def _mapping(self, new: Fields, shown: Fields, sent: Fields, path: Path) -> dict[Any, Any]:
        unsent = [key for key in shown if sent.get(key) is None]
        aliases = (new.keys() | sent.keys()) - shown.keys() if shown else set()
        # A field that is missing from `new` may have been changed under its alias.
        keeps_missing = all(new.get(key) == sent.get(key) for key in aliases)
        same = {k for k in unsent if (_is_same(new[k], shown[k]) if k in new else keeps_missing)}
        self.kept |= _defaults({key: shown[key] for key in same}, {}, path)
        # What was sent under an alias, or as a null, was shown as if it had not been sent.
        made = {
            key: value
            for key, value in sent.items()
            if key in same or (key not in shown and same & new.keys())
        }
        for key, value in new.items():
            if key not in same:
                made[key] = self.as_sent(value, shown.get(key), sent.get(key), (*path, key))
                if aliases and made[key] != sent.get(key) and _fields(value) is None:
                    self.beside_aliases[*path, key] = json_form(value)
        return made


def _is_at(value: Any, shown: Fields, key: object) -> bool:
    return key in shown and _is_same(value, shown[key])


def _is_same(value: Any, shown: Any) -> bool:
    """Whether `value` is what a snapshot holds, or its JSON form, as a web page gives it back."""
    if type(shown) is dict and (fields := _fields(value)) is not None:
        return len(fields) == len(shown) and all(_is_at(v, shown, k) for k, v in fields.items())
    return bool(value is shown or value == shown or value == json_form(shown))


def _defaults(value: Any, sent: Any, path: Path) -> Defaults:
    return {_key(where): json_form(item) for where, _, item in _unsent(value, sent, path)}


def _unsent(value: Any, sent: Any, path: Path) -> Iterator[tuple[Path, Any, Any]]:
    """Yield each innermost value that has no counterpart in `sent`, after its path and holder."""
    # What a validator made of a scalar, such as a row of its id, holds no defaults.
    if (given := {} if sent is None else _fields(sent)) is None:
        return
    for key, item in (_fields(value) or {}).items():
        # JSON has only strings for keys, and a null asks for the default.
        part = given.get(key, given.get(str(key)))
        if _fields(item):
            yield from _unsent(item, part, (*path, key))
        elif part is None:
            yield (*path, key), value, item


def _fields(value: Any) -> Fields | None:
    """Return the parts of a container, a model or a dataclass. Other values have none."""
    kind = type(value)
    if flattened := _flattened(value):
        parts = (_fields(v) or {} if k in flattened else {k: v} for k, v in value.items())
        return {name: each for part in parts for name, each in part.items()}
    if issubclass(kind, dict) or hasattr(kind, "__pydantic_fields_set__"):
        return dict(value)
    if issubclass(kind, list | tuple):
        return dict(enumerate(value))
    if names := getattr(kind, "__dataclass_fields__", None):
        return {name: getattr(value, name, None) for name in names}
    return None


def _flattened(value: Any) -> Collection[str]:
    """Name the `Flatten` parameters among validated arguments, which may be another runtime's."""
    return (
        value.__toolfreeze_flattened__ if hasattr(type(value), "__toolfreeze_flattened__") else ()
    )


def _set(holder: Any, key: Any, value: object) -> None:
    models = (holder[name] for name in _flattened(holder))
    holder = next((each for each in models if key in (_fields(each) or ())), holder)
    if isinstance(holder, dict | list):
        holder[key] = value
    else:
        object.__setattr__(holder, key, value)


def _key(path: Path) -> str:
    return json.dumps([*map(str, path)])


def json_form(value: object) -> Any:
    """Turn a validated value into JSON data, to store it or to show it."""
    return to_jsonable_python(
        value, bytes_mode="base64", inf_nan_mode="strings", fallback=lambda v: type(v).__name__
    )
