"""Reads what a tool's markers and the settings say of it, as toolfreeze's own options."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..frameworks.roles import Definition, Hides, Option, Protection, Role, Schema
from ..runtime.options import checked
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant
from ..source.walk import is_none
from .arguments import Placed, entries_of
from .candidates import Candidate
from .markers import Marker

# MCP's hints, without case, underscores or the word "hint", and the option that each sets.
_HINTS = {
    "readonly": "read_only",
    "destructive": "destructive",
    "idempotent": "idempotent",
    "openworld": "open_world",
    "title": "title",
}


@dataclass(frozen=True)
class KeywordUse:
    """One keyword that a marker is given, or one MCP hint, and what came of reading its value.

    Attributes:
        marker: The marker's name in the source.
        is_off: Whether the value of a protection is known to switch it off.
        unknown: Why the value is known only at run time, if it is needed.
        invalid: Why the value is not allowed.
    """

    marker: str
    name: str
    role: Role
    is_off: bool = False
    unknown: NotStaticError | None = None
    invalid: str | None = None

    @property
    def option(self) -> str | None:
        """The option that it is carried over as."""
        return self.role.name if isinstance(self.role, Option) else None


@dataclass(frozen=True)
class GivenArguments:
    """What markers say of a tool's arguments, beyond its signature.

    Attributes:
        hidden: The parameters to hide from the model.
        model: An argument model, which replaces the signature.
        schema: A JSON Schema, which is advertised in place of the signature's.
        descriptions: Descriptions of parameters, by name.
    """

    hidden: frozenset[str] = frozenset()
    model: Placed | None = None
    schema: Mapping[str, Any] | None = None
    descriptions: Mapping[str, str] | None = None


@dataclass(frozen=True)
class ToolOptions:
    """All that the markers and the settings say of one candidate.

    Attributes:
        values: Its options, apart from the name.
        settings_keys: The keys of the `options` setting that apply to it.
        fallback_description: The `DEFAULT` of a description such as `custom or DEFAULT`.
        unread_spreads: The markers that are given a `**mapping` whose keys cannot be read.
        set_by_decorators: For `name` and `description`, a decorator that sets it at run time.
    """

    candidate: Candidate
    name: str
    values: Mapping[str, Any]
    settings_keys: tuple[str, ...]
    arguments: GivenArguments
    fallback_description: str | None
    keywords: tuple[KeywordUse, ...]
    unread_spreads: tuple[str, ...]
    set_by_decorators: Mapping[str, str]


class OptionReader:
    """Gathers one tool's options from its markers. Those in `settled` come from the settings."""

    def __init__(self, interpreter: Interpreter, settled: Collection[str]) -> None:
        self.values: dict[str, Any] = {}
        self.arguments = GivenArguments()
        self.fallback_description: str | None = None
        self.keywords: list[KeywordUse] = []
        self.unread_spreads: list[str] = []
        self._interpreter = interpreter
        self._settled = settled

    def read(self, marker: Marker) -> None:
        """Add what a marker says. It overrides the markers that were read before it."""
        given = marker.by_position() | marker.keywords
        arguments: dict[str, tuple[Role, Placed]] = {}
        if marker.api is None:
            # The other keywords of a project's own decorator could mean anything.
            given = {key: given[key] for key in ("name", "description") if key in given}
        else:
            arguments |= marker.inherited
            self._hide(marker.framework.hidden_names if marker.framework else ())
        if None in given:
            self.unread_spreads.append(marker.written)
        arguments |= {key: (marker.role(key), value) for key, value in given.items() if key}
        default_ttl = marker.framework and marker.framework.default_cache_ttl
        if default_ttl and (ttl := given.get("cache_ttl")) and self._is_off(ttl):
            del arguments["cache_ttl"]
            _, point = ttl
            arguments["cacheable"] = Option("cacheable"), (Constant(False), point)
        for name, (role, (expr, point)) in arguments.items():
            if not is_none(expr):
                self._read_keyword(KeywordUse(marker.written, name, role), (expr, point))
        if default_ttl and self.values.get("cacheable"):
            self.values.setdefault("cache_ttl", default_ttl)
        elif default_ttl and "cache_ttl" in self.values:
            self.values["cacheable"] = False

    def _read_keyword(self, use: KeywordUse, placed: Placed) -> None:
        if use.role == "function-or-name":
            use = replace(use, role=Option("name"))
        try:
            match use.role:
                case Option(name):
                    self._read_option(name, placed)
                case Protection(off_when_true):
                    use = replace(use, is_off=self._is_off(placed, off_when_true))
                case Hides(default):
                    self._read_hidden(use.name, default, placed)
                case Schema() | Definition() | "parameter-descriptions":
                    self._read_schema(use.role, placed)
                case "strict-opt-out" if self._is_off(placed):
                    self.values["strict"] = False
                case "hints":
                    self._read_hints(use, placed)
        except NotStaticError as problem:
            if use.option not in self._settled:
                use = replace(use, unknown=problem)
                if use.option == "description":
                    self._read_fallback(placed)
        except ValueError as problem:
            use = replace(use, invalid=str(problem))
        self.keywords.append(use)

    def _is_off(self, placed: Placed, off_when_true: bool = False) -> bool:
        try:
            value = self._interpreter.evaluate(*placed)
        except NotStaticError:
            return False
        return value is True if off_when_true else not value

    def _read_option(self, name: str, placed: Placed) -> None:
        value = self._interpreter.evaluate(*placed)
        if callable(value):
            raise NotStaticError("it is a function")
        if value is None:
            return
        value = checked(name, value)
        if name == "description":
            value = inspect.cleandoc(value).strip()
        # A second marker may add a protection, but not lift the first one's.
        if value != "" and not (name == "requires_confirmation" and self.values.get(name)):
            self.values[name] = value

    def _read_fallback(self, placed: Placed) -> None:
        expr, point = placed
        match expr:
            case Call(Attribute(_, "get"), [_, fallback], []) | nodes.BoolOp("or", _, fallback):
                with suppress(NotStaticError, ValueError):
                    text = checked("description", self._interpreter.evaluate(fallback, point))
                    self.fallback_description = inspect.cleandoc(text).strip()

    def _read_hints(self, use: KeywordUse, placed: Placed) -> None:
        for key, value in (entries_of(self._interpreter.names, *placed) or {}).items():
            name = _HINTS.get((key or "").replace("_", "").lower().removesuffix("hint"))
            if key and name:
                try:
                    self.values.setdefault(name, checked(name, self._interpreter.evaluate(*value)))
                except (NotStaticError, ValueError) as problem:
                    unknown = NotStaticError(str(problem))
                    self.keywords.append(replace(use, name=key, unknown=unknown))

    def _read_hidden(self, keyword: str, default: str | None, placed: Placed) -> None:
        value = self._interpreter.evaluate(*placed) or ()
        if value is True and default:
            value = default
        if not isinstance(value, Collection):
            raise ValueError(f"{keyword} must name parameters")
        self._hide([value] if isinstance(value, str) else value)

    def _hide(self, names: Collection[str]) -> None:
        self.arguments = replace(self.arguments, hidden=self.arguments.hidden.union(names))

    def _read_schema(self, role: Role, placed: Placed) -> None:
        source = self._as_dict(role.builder, placed) if isinstance(role, Definition) else placed
        value = self._interpreter.evaluate(*source)
        if not isinstance(value, dict):
            self.arguments = replace(self.arguments, model=None if value is None else placed)
            return
        match role:
            case Schema(envelope) if envelope:
                value = value.get(envelope, value)
            case Definition():
                value = value.get("function", value)
                texts = {key: value.get(key) for key in ("name", "description")}
                self.values |= {key: text for key, text in texts.items() if isinstance(text, str)}
                value = value.get("parameters", {})
            case "parameter-descriptions" if "properties" not in value:
                descriptions = {
                    name: str(each.get("description", ""))
                    for name, each in value.items()
                    if isinstance(each, dict)
                }
                self.arguments = replace(self.arguments, descriptions=descriptions)
                return
        self.arguments = replace(self.arguments, schema=value)

    def _as_dict(self, builder: str, placed: Placed) -> Placed:
        """Rewrite a call of a framework's builder of definitions as the dict that it stands for."""
        names = self._interpreter.names
        expr, point = names.expand(*placed)
        if not (isinstance(expr, Call) and (symbol := names.symbol(expr.func, point))):
            return placed
        if not (symbol.dotted.endswith(f".{builder}") and frameworks.owner(symbol.dotted)):
            return placed
        keywords = (
            *map(nodes.Keyword, ("name", "description", "parameters"), expr.args),
            *expr.keywords,
        )
        items = (nodes.DictItem(Constant(k.name) if k.name else None, k.value) for k in keywords)
        return nodes.Dict(tuple(items)), point
