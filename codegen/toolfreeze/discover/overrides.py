"""Reads what a tool's markers say of it, in each framework's words, as our own options."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import ProgramPoint
from ..frameworks import known as frameworks
from ..model.diagnostics import Report
from ..runtime import options
from ..source.nodes import Expr
from .markers import Marker, Markers, Placed

_RENAMED = {
    "name_override": "name",
    "name_or_fn": "name",
    "description_override": "description",
    "needs_approval": "requires_confirmation",
    "requires_approval": "requires_confirmation",
    "tool_timeout": "timeout",
    "strict_mode": "strict",
}
# These mean to every framework what they mean to us. `retries`, for one, does not.
_COMMON = {"name", "description", "title", "tags", "timeout", "requires_confirmation"}
_HINTS = {
    "readonly": "read_only",
    "destructive": "destructive",
    "idempotent": "idempotent",
    "openworld": "open_world",
    "title": "title",
}
_SCHEMAS = (
    "args_schema",
    "input_schema",
    "inputSchema",
    "json_schema",
    "tool_definition",
    "parameters",
)
_PROTECTION = re.compile(
    r"auth|approv|confirm|guard|permission|scope|role|enabled|visib|sandbox|^prepare|"
    r"^args_validator$|^allowed_callers$|^sequential$|^app$"
)
# Keywords that change nothing a frozen tool does, or only how a framework would have read it.
_IGNORED = frozenset(
    [
        "cache_control",
        "confirmation_callback",
        "confirmation_message",
        "confirmation_message_template",
        "custom_data_extractor",
        "defer_loading",
        "docstring_format",
        "docstring_style",
        "eager_input_streaming",
        "error_on_invalid_docstring",
        "extras",
        "icons",
        "include_return_schema",
        "infer_schema",
        "max_retries",
        "meta",
        "metadata",
        "output_schema",
        "parse_docstring",
        "require_parameter_descriptions",
        "retries",
        "storage",
        "structured_output",
        "takes_ctx",
        "typed_input",
        "use_docstring_info",
        "version",
    ]
)


@dataclass
class Overrides:
    options: dict[str, Any] = field(default_factory=dict)
    # The keys of the `options` setting that added to them.
    keys: list[str] = field(default_factory=list)
    # What `custom or DEFAULT` falls back to, for a tool with no docstring to use in its place.
    fallback: str | None = None
    hidden: set[str] = field(default_factory=set)
    model: Placed | None = None
    given_schema: dict[str, Any] | None = None
    # Descriptions of parameters, given beside the function.
    documented: dict[str, str] = field(default_factory=dict)


class OverrideReader:
    """`settled` names the options that the settings give, which need not fold."""

    def __init__(
        self, interpreter: Interpreter, markers: Markers, report: Report, settled: Collection[str]
    ) -> None:
        self._settled = settled
        self.overrides = Overrides()
        self._interpreter = interpreter
        self._markers = markers
        self._report = report

    def read(self, marker: Marker) -> None:
        keywords: dict[str | None, Placed]
        if not marker.name:
            keywords = {k: v for k, v in marker.keywords.items() if k in ("name", "description")}
        else:
            keywords = self._inherited(marker) | self._positional(marker) | marker.keywords
            self.overrides.hidden.update(frameworks.hidden_by_name(marker.framework))
        is_reactive = marker.framework == "reactive_agents"
        if is_reactive and (ttl := keywords.get("cache_ttl")) and self._is_off("cache_ttl", ttl):
            del keywords["cache_ttl"]
            keywords["cacheable"] = ["const", False], ttl[1]
        for name, value in keywords.items():
            if name is None:
                why = (
                    f"the `**` options of {marker.written} cannot be read, and may protect the tool"
                )
                self._report("unfoldable-option", why)
            elif value[0] != ["const", None]:
                self._keyword(marker, name, value)
        # There a lifetime alone caches nothing, and a cached result lasts five minutes by default.
        chosen = self.overrides.options
        if is_reactive and chosen.get("cacheable"):
            chosen.setdefault("cache_ttl", 300)
        elif is_reactive and "cache_ttl" in chosen:
            chosen["cacheable"] = False

    def _inherited(self, marker: Marker) -> dict[str | None, Placed]:
        if marker.framework in ("fastmcp", "mcp"):
            for name in ("auth", "middleware", "token_verifier"):
                if name in marker.receiver and marker.receiver[name][0] != ["const", None]:
                    self._report(
                        "server-protection", f"its server's {name}= does not apply to frozen calls"
                    )
        inherits = marker.framework == "pydantic_ai"
        return {k: v for k, v in marker.receiver.items() if inherits and k in frameworks.INHERITED}

    def _positional(self, marker: Marker) -> dict[str | None, Placed]:
        names: tuple[str, ...] = ("name", "description", "input_schema")
        if marker.name == "tool_registry":
            names = ("name",) if marker.args and marker.args[0][0][0] == "const" else ()
        elif marker.framework == "reactive_agents" and marker.name != "from_function":
            names = (
                "description",
                "parameters",
                "category",
                "requires_confirmation",
                "cacheable",
                "cache_ttl",
            )
        elif marker.framework == "from_scratch":
            names = (*names[:2], "tool_definition", "sandbox_executable", "requires_confirmation")
        elif marker.framework == "mcp":
            names = ("name", "title", "description", "annotations")
        return dict(zip(names, marker.args, strict=False))

    def _keyword(self, marker: Marker, written: str, placed: Placed) -> None:
        name = _RENAMED.get(written, written)
        is_ours = marker.framework in ("toolfreeze", "reactive_agents")
        if marker.framework == "toolfreeze" and written not in options.NAMES:
            self._report("bad-option", f"@tool has no option {written!r}")
        elif name == "strict" and not is_ours:
            # A framework's default is often true. Only opting out says something of this tool.
            if self._is_off(name, placed):
                self.overrides.options["strict"] = False
        elif name in _COMMON or (name in options.NAMES and (is_ours or marker.framework is None)):
            self._option(name, written, placed)
        elif name == "annotations":
            self._hints(placed)
        elif name in _SCHEMAS:
            self._schema(
                name, placed, is_optional=marker.name == "BaseTool" and name != "args_schema"
            )
        elif name in ("exclude_args", "context"):
            self._hide(name, placed)
        elif name in _IGNORED:
            pass
        elif _PROTECTION.search(name):
            if not self._is_off(name, placed):
                why = f"frozen calls would lose the protection of {marker.written}({written}=...)"
                self._report("dropped-protection", why)
        else:
            self._report(
                "dropped-option", f"{marker.written}({written}=...) has no effect on frozen calls"
            )

    def _is_off(self, name: str, placed: Placed) -> bool:
        try:
            value = self._interpreter.evaluate(*placed)
        except NotStaticError:
            return False
        return value is True if "enabled" in name else not value

    def _option(self, name: str, written: str, placed: Placed) -> None:
        try:
            value = self._interpreter.evaluate(*placed)
            if callable(value):
                raise NotStaticError("it is a function")
            if value is None:
                return
            value = options.checked(name, value)
        except NotStaticError as problem:
            if name in self._settled:
                return
            if name == "description":
                self._report(
                    "unfoldable-description", f"the description cannot be folded: {problem}"
                )
                self._note_fallback(*placed)
            elif name in ("title", "tags", "category"):
                self._report(
                    "dropped-option", f"{written} cannot be folded, and is left out: {problem}"
                )
            else:
                rule = (
                    "dropped-protection" if name == "requires_confirmation" else "unfoldable-option"
                )
                self._report(rule, f"{written} cannot be folded: {problem}")
        except ValueError as problem:
            self._report("bad-option", str(problem))
        else:
            chosen = self.overrides.options
            if name == "description":
                value = inspect.cleandoc(value).strip()
            # A second marker may add a protection, but not lift the first one's.
            if value != "" and not (name == "requires_confirmation" and chosen.get(name)):
                chosen[name] = value

    def _note_fallback(self, expr: Expr, point: ProgramPoint) -> None:
        match expr:
            case ["call", ["attr", _, "get"], [_, fallback], []] | ["boolean", "or", _, fallback]:
                with suppress(NotStaticError, ValueError):
                    text = options.checked(
                        "description", self._interpreter.evaluate(fallback, point)
                    )
                    self.overrides.fallback = inspect.cleandoc(text).strip()

    def _hints(self, placed: Placed) -> None:
        for key, value in (self._markers.entries(*placed) or {}).items():
            name = _HINTS.get(str(key).replace("_", "").lower().removesuffix("hint"))
            try:
                if name:
                    folded = options.checked(name, self._interpreter.evaluate(*value))
                    self.overrides.options.setdefault(name, folded)
            except (NotStaticError, ValueError):
                self._report("dropped-option", f"the hint {key} cannot be folded, and is left out")

    def _hide(self, name: str, placed: Placed) -> None:
        try:
            value = self._interpreter.evaluate(*placed)
        except NotStaticError as problem:
            self._report("unfoldable-option", f"{name} cannot be folded: {problem}")
            return
        if value:
            names = (
                ["tool_context"] if value is True else [value] if isinstance(value, str) else value
            )
            self.overrides.hidden.update(names)

    def _schema(self, name: str, placed: Placed, is_optional: bool) -> None:
        """An optional schema gives way to the signature, if it cannot be folded."""
        overrides = self.overrides
        try:
            value = self._interpreter.evaluate(*self._definition(placed))
        except NotStaticError as problem:
            if is_optional:
                self._report(
                    "dropped-option", f"{name} cannot be folded, and is left out: {problem}"
                )
                return
            route = "".join(f"{step} > " for step in problem.route)
            self._report("unknown-type", f"{name}: {route}{problem}. See the `types` setting")
            return
        if not isinstance(value, dict):
            overrides.model = placed if value is not None else None
            return
        value = (
            value.get("function", value) if name == "tool_definition" else value.get("json", value)
        )
        if name == "tool_definition":
            overrides.options |= {
                k: value[k] for k in ("name", "description") if isinstance(value.get(k), str)
            }
            value = value.get("parameters", {})
        if name == "parameters" and "properties" not in value:
            entries = ((key, each) for key, each in value.items() if isinstance(each, dict))
            overrides.documented = {key: str(each.get("description", "")) for key, each in entries}
        else:
            overrides.given_schema = value

    def _definition(self, placed: Placed) -> Placed:
        """The book's `format_tool_definition(...)`, as the dict that it returns."""
        expr, point = self._interpreter.names.expand(*placed)
        if expr[0] == "call" and (symbol := self._interpreter.names.symbol(expr[1], point)):
            is_helper = symbol.dotted.endswith(".format_tool_definition")
            if is_helper and frameworks.origin(symbol.dotted):
                pairs = [
                    *zip(("name", "description", "parameters"), expr[2], strict=False),
                    *expr[3],
                ]
                return ["dict", [[["const", key], value] for key, value in pairs]], point
        return placed
