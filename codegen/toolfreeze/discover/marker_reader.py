"""Reads the keywords of a tool's markers, each by its role, into the tool's options."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.objects import ObjectInterpreter, Unknown
from ..evaluate.scopes import FunctionBinding, Placed
from ..frameworks import TOOLFREEZE, owner, roles
from ..frameworks.interface import Container, Factory, Framework
from ..frameworks.roles import CarriedOption, Protection, ProviderOption, Role, Schema
from ..model.pythons import cleandoc
from ..model.spec import Style
from ..runtime.options import checked
from ..runtime.providers.mcp import is_app_only
from ..schema.recorded import recorded_model
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant
from ..source.walk import callee, is_none, last_name, unsubscripted
from .checksums import fact_checksum
from .markers import Keywords, Marker, entries_of
from .options import RECORDED_OPTIONS, KeywordUse, ToolOptions

# MCP's hints, without case, underscores or the word "hint", and the option that each sets.
_HINTS = {
    "readonly": "read_only",
    "destructive": "destructive",
    "idempotent": "idempotent",
    "openworld": "open_world",
    "title": "title",
}


class MarkerReader:
    """Fills in one tool's options from its markers. Those in `settled` come from the settings."""

    def __init__(
        self, interpreter: Interpreter, options: ToolOptions, settled: Collection[str]
    ) -> None:
        self._interpreter, self._options, self._settled = interpreter, options, settled
        self._values = options.values
        # The framework that makes the tool, as opposed to one that is only given it.
        self._maker: Framework | None = None
        ttls = (each.default_cache_ttl for each in options.candidate.frameworks)
        self._default_ttl = next(filter(None, ttls), None)
        # Whether results are kept for no time at all, which turns caching off.
        self._is_expired = False
        self._by_name: list[tuple[KeywordUse, Placed]] = []

    def read(self) -> None:
        """Read each marker, and then what depends on all of them."""
        options, candidate = self._options, self._options.candidate
        if written := candidate.handwritten:
            definition = written.definition
            self._values |= {"name": written.name, "description": definition.description}
            self._values |= definition.options
            # A stand-in has no parameters to validate.
            if candidate.function.node.params:
                options.schema, options.model = definition.schema, written.model
                options.convention, options.hidden = written.convention, {*written.hidden}
        elif renamed := candidate.assigned("__name__"):
            self._read_marker(Marker("__name__", keywords={"name": renamed}))
        markers = [*candidate.containers, *candidate.markers, candidate.later_assignments]
        for marker in filter(None, markers):
            self._read_marker(marker)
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
        public_name = self._maker and self._maker.public_name
        options.declared_name = public_name(name) if public_name else name

    def _read_marker(self, marker: Marker) -> None:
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

    def _read_defaults(self, marker: Marker) -> None:
        api, framework = marker.api, marker.framework
        if api and not marker.inherited and (self._maker is None or self._maker.keeps_function):
            self._send_by(framework, api.style)
        if api is None or framework is None:
            return
        self._options.hidden.update(framework.hidden_names)
        self._values |= api.defaults
        if isinstance(api, Container):
            return
        if framework.masks_errors:
            self._values["mask_errors"] = True
        if framework.is_strict:
            self._values.setdefault("strict", True)
        if self._maker is None or self._maker.keeps_function:
            self._maker = framework
            self._options.convention = api.convention or framework.convention
            self._options.is_single_input = isinstance(api, Factory) and api.is_single_input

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
        option, options = use.option or "", self._options
        value = options.recorded.keyword("arguments" if is_schema else "option", option, placed)
        if not value:
            return value is not None
        if not is_schema:
            self._values[option] = value
        elif "fields" in value:
            stand_in: Any = recorded_model(value["schema"], value["fields"])
            options.model, options.real_model = (Constant(stand_in), placed[1]), placed
            options.hidden.update(value.get("hidden", ()))
        else:
            options.schema = value["schema"]
        return True

    def _read_value(self, use: KeywordUse, placed: Placed) -> KeywordUse:
        match use.role:
            case CarriedOption("cache_ttl") if self._default_ttl and not self._known(placed):
                self._is_expired = True
            case CarriedOption("requires_confirmation") if condition := self._condition(placed):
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
                value = self._interpreter.evaluate(*placed) or ()
                value = default if value is True else value
                if not isinstance(value, Collection):
                    raise ValueError(f"{use.name} must name parameters")
                self._options.hidden.update([value] if isinstance(value, str) else value)
            case "fixed-arguments":
                entries = entries_of(self._interpreter.names, *placed)
                if entries is None or None in entries:
                    raise NotStaticError("its keys cannot be read")
                self._options.fixed.update(filter(None, entries))
            case roles.WholeDefinition(builder):
                self._read_schema(use.role, self._as_dict(builder, placed))
            case Schema() | "parameter-descriptions":
                self._read_schema(use.role, placed)
            case "parameter-types":
                self._read_types(placed)
            case "infers-schema":
                self._options.is_single_input = not self._interpreter.evaluate(*placed)
            case "keeps-models" if self._interpreter.evaluate(*placed):
                self._options.convention = "keywords"
            case roles.Styles(style, when) if self._known(placed) is when:
                self._options.style = style
            case "output-schema":
                self._options.output_schema = placed
                self._options.is_structured = bool(self._known(placed))
            case "structured-output":
                flag = self._interpreter.evaluate(*placed)
                self._options.is_structured = flag if isinstance(flag, bool) else None
            case "response-format" if self._interpreter.evaluate(*placed) != "content":
                self._options.has_artifact = True
                if not self._keeps_object(placed):
                    return replace(use, role=Protection())
            case "hints":
                self._read_hints(use, placed)
        return use

    def _read_schema(self, role: Role, placed: Placed) -> None:
        """Read an argument model, a schema, or a whole definition with its name and description."""
        options, value = self._options, self._interpreter.evaluate(*placed)
        if not isinstance(value, dict):
            options.model, options.real_model = None if value is None else placed, None
        elif isinstance(role, roles.WholeDefinition):
            value = value.get("function", value)
            options.schema = value.get("parameters", {})
            texts = (key for key in ("name", "description") if isinstance(value.get(key), str))
            self._values |= {key: value[key] for key in texts}
        elif role == "parameter-descriptions" and "properties" not in value:
            options.parameter_descriptions = {
                name: str(each.get("description", ""))
                for name, each in value.items()
                if isinstance(each, dict)
            }
        else:
            convert = role.convert if isinstance(role, Schema) else None
            options.schema = convert(value) if convert else value

    def _as_dict(self, builder: str, placed: Placed) -> Placed:
        """Rewrite a call of a framework's builder of definitions as the dict that it stands for."""
        names = self._interpreter.names
        expr, point = names.expand(*placed)
        maker = names.canonical(callee(expr), point)
        is_built = maker.endswith(f".{builder}") and owner(maker)
        if not (is_built and isinstance(expr, Call)):
            return placed
        named = map(nodes.Keyword, ("name", "description", "parameters"), expr.args)
        keywords = (*named, *expr.keywords)
        items = (nodes.DictItem(Constant(k.name) if k.name else None, k.value) for k in keywords)
        return nodes.Dict(tuple(items)), point

    def _read_types(self, placed: Placed) -> None:
        """Read a value that is either a JSON Schema or the types of the parameters."""
        entries = entries_of(self._interpreter.names, *placed)
        # A parameter may be named `type` or `properties` too, but then has a class as its value.
        if entries is None or {"type", "properties"} <= entries.keys():
            value = self._interpreter.evaluate(*placed)
            if isinstance(value, dict) and isinstance(value.get("type"), str):
                self._options.schema = value
                return
        self._options.types = placed

    def _condition(self, placed: Placed) -> dict[str, object] | None:
        """Return a function for `@tool` as the contract has it. Raises ValueError.

        Another framework's function takes that framework's own arguments, and gives None.
        """
        interpreter, candidate = self._interpreter, self._options.candidate
        ours = [each for each in candidate.markers if each.framework is TOOLFREEZE]
        if not any(placed in each.keywords.values() for each in ours):
            return None
        symbol, (expr, _) = interpreter.names.symbol(*placed), interpreter.names.expand(*placed)
        function = symbol.node if isinstance(symbol, FunctionBinding) else expr
        if not isinstance(function, nodes.Lambda | nodes.FunctionDef):
            return None
        if getattr(function, "is_async", False):
            raise ValueError("requires_confirmation must not be async")
        # The runtime takes the function from the tool's own mark, of which there is only one.
        if [each.marker for each in candidate.decorators if each.marker in ours] != ours[:1]:
            raise ValueError(
                "a function for requires_confirmation needs `@tool` as a decorator, once"
            )
        params = candidate.function.node.params
        own = [each.name for each in params if each.kind not in ("*", "**")]
        hints = (each.annotation for each in params if each.annotation)
        # A model's fields are not known yet, so a rule checks those names later.
        has_fields = any(last_name(unsubscripted(each)) == "Flatten" for each in hints)
        for each in function.params:
            is_known = each.name in own or each.default or has_fields
            if each.kind in ("positional", "*", "**") or not is_known:
                raise ValueError(
                    f"requires_confirmation cannot be given {each.name}: it takes the tool's "
                    f"parameters by name ({', '.join(own)})"
                )
        checksum = fact_checksum(interpreter, placed[:1], placed[1], are_called=True)
        return {"parameters": [each.name for each in function.params], "checksum": checksum}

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
