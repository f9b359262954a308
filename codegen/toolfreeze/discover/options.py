"""Reads what a tool's markers and the settings say of it, as toolfreeze's own options."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from ..evaluate.errors import NotStaticError
from ..evaluate.objects import ObjectInterpreter, Unknown
from ..evaluate.scopes import Placed
from ..frameworks import TOOLFREEZE, roles
from ..frameworks.interface import Container, Framework
from ..frameworks.roles import CarriedOption, Protection, ProviderOption, Role, Schema
from ..model.pythons import cleandoc
from ..model.spec import Style
from ..runtime.options import checked
from ..runtime.providers.mcp import is_app_only
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant
from ..source.walk import is_none
from .arguments import Keywords, entries_of
from .candidates import Candidate
from .conditions import read_condition
from .given_arguments import GivenArguments
from .markers import Marker
from .recorded import FactLookup

# A policy is never recorded, since it would then depend on the machine that ran `record`.
RECORDED_OPTIONS = ("name", "description", "title", "tags", "category")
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
        is_off: Whether the value of a protection or a dropped option is known to switch it off.
        unknown: Why the value is known only at run time, if it is needed.
        invalid: Why the value is not allowed.
    """

    marker: str
    name: str
    role: Role
    is_off: bool = False
    unknown: NotStaticError | None = None
    invalid: str | None = None
    value: Placed | None = None

    @property
    def option(self) -> str | None:
        """The option that it is carried over as."""
        if isinstance(self.role, ProviderOption):
            return "provider_options"
        return self.role.name if isinstance(self.role, CarriedOption) else None


@dataclass
class ToolOptions:
    """All that the markers, the recorded facts and the settings say of one candidate.

    Attributes:
        declared_name: Its name in its framework, before the settings change it.
        values: Its options, apart from the name.
        settings_keys: The keys of the `options` setting that apply to it.
        fallback_description: The `DEFAULT` of a description such as `custom or DEFAULT`.
        unread_spreads: The markers that are given a `**mapping` whose keys cannot be read.
        set_by_decorators: For `name` and `description`, a decorator that sets it at run time.
        is_redocumented: Whether one sets its description, be that recorded or not.
        has_artifact: Whether it returns a pair of content and an artifact.
        sender: The framework that describes it to the model, if that is known.
        style: How its docstring is read.
        output_schema: The output schema that a marker is given.
        is_structured: Whether a marker asks for an output schema, or for none.
    """

    candidate: Candidate
    recorded: FactLookup
    arguments: GivenArguments
    name: str = ""
    declared_name: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    settings_keys: list[str] = field(default_factory=list)
    fallback_description: str | None = None
    keywords: list[KeywordUse] = field(default_factory=list)
    unread_spreads: list[str] = field(default_factory=list)
    set_by_decorators: dict[str, str] = field(default_factory=dict)
    is_redocumented: bool = False
    has_artifact: bool = False
    sender: Framework | None = None
    style: Style = "prose"
    output_schema: Placed | None = None
    is_structured: bool | None = None

    @property
    def tags(self) -> tuple[str, ...] | None:
        """Its tags, or None if they are known only at run time."""
        is_unknown = any(use.option == "tags" and use.unknown for use in self.keywords)
        return None if is_unknown or self.unread_spreads else tuple(self.values.get("tags", ()))


class MarkerReader:
    """Fills in one tool's options from its markers. Those in `settled` come from the settings."""

    def __init__(self, options: ToolOptions, settled: Collection[str]) -> None:
        self._options = options
        self._values = options.values
        self._arguments = options.arguments
        self._interpreter = options.arguments.interpreter
        self._settled = settled
        # The framework that makes the tool, as opposed to one that is only given it.
        self._maker: Framework | None = None
        frameworks = (each.framework for each in options.candidate.markers if each.framework)
        self._default_ttl = next(filter(None, (f.default_cache_ttl for f in frameworks)), None)
        # Whether results are kept for no time at all, which turns caching off.
        self._is_expired = False
        self._by_name: list[tuple[KeywordUse, Placed]] = []

    def read(self, marker: Marker) -> None:
        """Add what a marker says. It overrides the markers that were read before it."""
        given = marker.given
        arguments: list[tuple[str, Role, Placed]] = []
        if marker.api is None:
            # The other keywords of a project's own decorator could mean anything.
            given = {key: given[key] for key in ("name", "description") if key in given}
        else:
            arguments += [(key, role, value) for key, (role, value) in marker.inherited.items()]
            self._read_defaults(marker)
        if None in given:
            self._options.unread_spreads.append(marker.written)
        arguments += [(key, marker.role(key), value) for key, value in given.items() if key]
        for name, role, placed in arguments:
            self._read_keyword(KeywordUse(marker.written, name, role, value=placed), placed)

    def finish(self) -> str:
        """Return the tool's name, and read what depends on all of the markers."""
        candidate = self._options.candidate
        name: str = self._values.get("name", (candidate.owner or candidate.function).name)
        for use, (expr, point) in self._by_name:
            try:
                if name in set(self._interpreter.items([nodes.Starred(expr)], point)):
                    self._read_keyword(use, (Constant(True), point))
            except (NotStaticError, TypeError):
                self._read_keyword(use, (expr, point))
        if self._default_ttl and self._values.get("cacheable") and not self._is_expired:
            self._values.setdefault("cache_ttl", self._default_ttl)
        elif self._default_ttl and (self._is_expired or "cache_ttl" in self._values):
            self._values["cacheable"] = False
        if is_app_only(self._values.get("provider_options", {}).get("mcp", {}).get("_meta")):
            self._values["app_only"] = True
        return self._maker.public_name(name) if self._maker and self._maker.public_name else name

    def _read_defaults(self, marker: Marker) -> None:
        api, framework = marker.api, marker.framework
        if api and not marker.inherited and (self._maker is None or self._maker.keeps_function):
            self._send_by(framework, api.style)
        if api is None or framework is None:
            return
        self._arguments.hidden.update(framework.hidden_names)
        self._values |= api.defaults
        if isinstance(api, Container):
            return
        if framework.masks_errors:
            self._values["mask_errors"] = True
        if framework.is_strict:
            self._values.setdefault("strict", True)
        if self._maker is None or self._maker.keeps_function:
            self._maker = framework
            self._arguments.convention = api.convention or framework.convention

    def _send_by(self, framework: Framework | None, style: Style | None) -> None:
        is_theirs = self._options.sender not in (None, TOOLFREEZE)
        if is_theirs and (framework is None or (framework is TOOLFREEZE and self._maker)):
            return
        self._options.sender = framework
        # Any framework may be behind a marker that only its name shows, a vendored one too.
        self._options.style = style or (framework.style if framework else "whole-and-parameters")

    def _read_keyword(self, use: KeywordUse, placed: Placed) -> None:
        if is_none(placed[0]) and use.role != "output-schema":
            return
        if use.role == "function-or-name":
            use = replace(use, role=CarriedOption("name"))
        try:
            use = self._read_value(use, placed)
        except NotStaticError as problem:
            if use.option not in self._settled:
                use = replace(use, unknown=problem)
                if use.option == "description":
                    self._read_fallback(placed)
                if problem.expressions and self._read_recorded(use, problem.expressions[-1]):
                    return
        except ValueError as problem:
            use = replace(use, invalid=str(problem))
        self._options.keywords.append(use)

    def _read_recorded(self, use: KeywordUse, placed: Placed) -> bool:
        """Take a keyword's value from the recorded facts. Tell whether they have it."""
        is_schema = isinstance(use.role, Schema) or use.role == "parameter-types"
        if not (is_schema or use.option in RECORDED_OPTIONS):
            return False
        option, recorded = use.option or "", self._options.recorded
        value = recorded.keyword("arguments" if is_schema else "option", option, placed)
        if value and is_schema:
            self._arguments.use_recorded(value, placed)
        elif value:
            self._values[option] = value
        return value is not None

    def _read_value(self, use: KeywordUse, placed: Placed) -> KeywordUse:
        match use.role:
            case CarriedOption("cache_ttl") if self._default_ttl and not self._known(placed):
                self._is_expired = True
            case CarriedOption("requires_confirmation") if condition := read_condition(
                self._interpreter, self._options.candidate, placed
            ):
                if self._values.get("requires_confirmation") is not True:
                    self._values["requires_confirmation"] = condition
            case CarriedOption() as option:
                self._read_option(option, placed)
            case ProviderOption(path):
                self._read_provider_option(path, placed)
            case Protection(off):
                value = self._known(placed)
                is_off = True in off if value is True else False in off and not value
                return replace(use, is_off=is_off)
            case "dropped":
                return replace(use, is_off=not self._known(placed))
            case roles.Masks() if self._known(placed) not in (None, False):
                self._values["mask_errors"] = True
            case roles.Named(role):
                self._by_name.append((replace(use, role=role), placed))
            case roles.Nested(inner):
                for key, entry in self._entries(placed).items():
                    role = inner.get(key or "", "unknown")
                    self._read_keyword(replace(use, name=key or "**", role=role), entry)
            case roles.Hides(default):
                self._arguments.read_hidden(use.name, default, placed)
            case "fixed-arguments":
                self._arguments.read_fixed(placed)
            case Schema() | roles.WholeDefinition() | "parameter-descriptions":
                self._values |= self._arguments.read_schema(use.role, placed)
            case "parameter-types":
                self._arguments.read_types(placed)
            case "keeps-models" if self._interpreter.evaluate(*placed):
                self._arguments.convention = "keywords"
            case roles.Styles(style, when) if self._known(placed) is when:
                self._options.style = style
            case "output-schema":
                self._options.output_schema = placed
                self._options.is_structured = bool(self._known(placed))
            case "structured-output" if isinstance(flag := self._known(placed), bool):
                self._options.is_structured = flag
            case "response-format" if self._interpreter.evaluate(*placed) != "content":
                self._options.has_artifact = True
                if not self._keeps_object(placed):
                    return replace(use, role=Protection())
            case "hints":
                self._read_hints(use, placed)
        return use

    def _keeps_object(self, placed: Placed) -> bool:
        """Tell whether the runtime will find a keyword's value on the tool's object or class."""
        candidate = self._options.candidate
        if candidate.owner:
            return placed[1].scope.kind == "class"
        markers = (each.marker for each in candidate.decorators if each.marker)
        is_decorated = any(placed in marker.keywords.values() for marker in markers)
        return is_decorated and candidate.function.point.scope.kind == "module"

    def _known(self, placed: Placed) -> object:
        """Return a value, or `...` if it is known only at run time, and so may be true."""
        try:
            return self._interpreter.evaluate(*placed)
        except NotStaticError:
            return ...

    def _read_option(self, option: CarriedOption, placed: Placed) -> None:
        name, value = option.name, self._interpreter.evaluate(*placed)
        if callable(value):
            raise NotStaticError("it is a function")
        if value is None:
            return
        value = checked(name, not value if option.negated else value)
        if name == "description":
            value = cleandoc(value).strip()
        # A second marker may add a protection, but not lift the first one's.
        is_kept = name in ("requires_confirmation", "mask_errors") and self._values.get(name)
        if value != "" and (value is True or not is_kept):
            self._values[name] = value

    def _read_provider_option(self, path: str, placed: Placed) -> None:
        value = self._interpreter.evaluate(*placed)
        if value is None or value == {}:
            return
        for key in reversed(path.split(".")):
            value = {key: value}
        merged = _merged(self._values.get("provider_options", {}), value)
        try:
            self._values["provider_options"] = checked("provider_options", merged)
        except ValueError:
            raise NotStaticError("it is not plain JSON data") from None

    def _read_fallback(self, placed: Placed) -> None:
        expr, point = placed
        match expr:
            case Call(Attribute(_, "get"), [_, fallback], []) | nodes.BoolOp("or", _, fallback):
                with suppress(NotStaticError, ValueError):
                    text = checked("description", self._interpreter.evaluate(fallback, point))
                    self._options.fallback_description = cleandoc(text).strip()

    def _read_hints(self, use: KeywordUse, placed: Placed) -> None:
        for key, value in self._entries(placed).items():
            name = _HINTS.get((key or "").replace("_", "").lower().removesuffix("hint"))
            hint = replace(use, name=key or use.name)
            try:
                if key is None:
                    raise NotStaticError("its `**` entries cannot be read")
                if name is None:
                    self._read_keyword(replace(hint, role="dropped"), value)
                elif (given := self._interpreter.evaluate(*value)) is not None:
                    self._values.setdefault(name, checked(name, given))
            except (NotStaticError, ValueError) as problem:
                self._options.keywords.append(replace(hint, unknown=NotStaticError(str(problem))))

    def _entries(self, placed: Placed) -> Keywords:
        """Return the entries of a dict or a framework's object, even if a helper makes it."""
        if (entries := entries_of(self._interpreter.names, *placed)) is not None:
            return entries
        value = ObjectInterpreter(self._interpreter).evaluate(*placed)
        if not isinstance(value, dict | None):
            raise NotStaticError("it is neither a dict nor an object made from keywords")
        return {
            str(key): (nodes.Opaque() if isinstance(each, Unknown) else Constant(each), placed[1])
            for key, each in (value or {}).items()
        }


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}
