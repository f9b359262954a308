"""Resolves one source module's functions into tool specs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from ..emit.planner import Resolved
from ..evaluate import hints
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding, Scope
from ..evaluate.standins import HiddenField
from ..model.diagnostics import Report
from ..model.spec import Absent, ToolSpec
from ..runtime.validation.adapter import hiding
from ..schema import docstrings, handwritten
from ..settings import Settings
from ..source import skim
from ..source.modules import File, Modules
from ..source.nodes import Expr, Param, dotted
from .candidates import Candidate, Remark
from .decorators import Decorators
from .discovery import Discovery
from .hidden import Hiding
from .markers import Marker, Markers, Placed
from .overrides import OverrideReader, Overrides
from .signature import Signature, SignatureReader

_SET_BY_DECORATORS = (
    ("name", "__name__", "unfoldable-option"),
    ("description", "__doc__", "unfoldable-description"),
)


class Resolver:
    def __init__(self, settings: Settings, modules: Modules, file: File) -> None:
        hints.forget_spellings()
        self.interpreter = Interpreter(modules, settings.types)
        names = self.interpreter.names
        self._settings = settings
        self._file = file
        self._markers = Markers(names, settings.decorators)
        self._hiding = Hiding(names, settings.inject)
        self._decorators = Decorators(names, settings.wrappers)

    def search(self) -> Iterator[Candidate | Remark]:
        """Raises SourceError."""
        names, file = self.interpreter.names, self._file
        is_public = self._settings.discover == "public"
        discovery = Discovery(names, self._markers, is_public)
        text = names.modules.text(file)
        if not (is_public or skim.names_a_marker(text.code, self._settings.decorators)):
            outline = Scope(file.module, "module", skim.outline(text), is_package=file.is_package)
            if not any(discovery.search(outline)):
                return iter(())
        return discovery.search(names.adopt(file))

    def overrides(self, found: Candidate, report: Report) -> Overrides:
        """What the markers and the settings say of a tool. Its options always hold its name."""
        self.interpreter.restart()
        settled = self._settings.options.get(found.function.source, {})
        reader = OverrideReader(self.interpreter, self._markers, report, settled.keys())
        if renamed := found.assigned("__name__"):
            reader.read(Marker("", "__name__", None, None, keywords={"name": renamed}))
        for marker in filter(None, [*found.markers, found.amendment]):
            reader.read(marker)
        options = reader.overrides.options
        given = options.keys() | settled.keys()
        for key, attribute, rule in _SET_BY_DECORATORS:
            if key not in given and (decorator := self._decorators.setter(found, attribute)):
                report(rule, f"@{decorator} sets {attribute}: give the {key} under `options`")
        name = self._prefix(found) + options.get("name", (found.owner or found.function).name)
        options["name"] = name
        for key in (name, found.function.source):
            if key in self._settings.options:
                options |= self._settings.options[key]
                reader.overrides.keys.append(key)
        return reader.overrides

    def _prefix(self, found: Candidate) -> str:
        for module in (self._file.module, found.function.module):
            while module:
                if module in self._settings.prefixes:
                    return self._settings.prefixes[module]
                module = module.rpartition(".")[0]
        return ""

    def resolve(self, found: Candidate, overrides: Overrides, report: Report) -> Resolved:
        function, node = found.function, found.function.node
        supplied = self._decorators.supplied(found, report)
        binder = self._decorators.binder(found)
        if binder is None and function.point.scope.kind == "class":
            binder = "method"
        params = node["params"]
        if binder in ("method", "classmethod") and params and params[0]["kind"] != "*":
            params = params[1:]
        passed = [param for param in params if param["name"] not in supplied]
        is_given = overrides.given_schema is not None or overrides.model is not None
        model_class = overrides.model and self.interpreter.names.symbol(*overrides.model)
        hidden = overrides.hidden | _context(found, params)
        if overrides.model:
            fields = getattr(self.interpreter.evaluate(*overrides.model), "model_fields", {})
            hidden |= {name for name, each in fields.items() if each.annotation is HiddenField}
        signature = SignatureReader(self.interpreter, self._hiding, report).read(
            passed,
            function.header,
            hidden,
            needs_hints=not is_given,
            has_model=overrides.model is not None,
        )
        if found.owner and not is_given and signature.takes_any_keyword and not signature.read:
            report(
                "bad-schema",
                f"{function.name} takes only **kwargs: name them, or give a schema that folds",
            )

        docs = docstrings.parse(self._docstring(found, report))
        options = dict(overrides.options)
        name, description = options.pop("name"), options.pop("description", None)
        described = (
            docstrings.parse(found.owner.node["doc"])
            if found.owner and found.owner.node["doc"]
            else docs
        )
        if description is None and not described.full:
            description = overrides.fallback
            if isinstance(model_class, Binding) and model_class.kind == "class":
                description = description or docstrings.parse(model_class.node["doc"]).prose or None
        is_described = description is not None or described is not docs
        if description is None:
            description = getattr(described, self._settings.description)
            if not described.full:
                report("missing-docstring", f"{function.name} has no docstring and no description")
            elif not described.prose:
                report("missing-summary", "the docstring has no summary")
        known = {param["name"] for param in node["params"]}
        for documented in docs.parameters if not (signature.takes_any_keyword or is_given) else ():
            if documented.lstrip("*") not in known:
                report(
                    "unknown-documented-parameter",
                    f"the docstring describes {documented}, which is no parameter",
                )
        if node["returns"] is None:
            report("missing-return-hint", f"{function.name} has no return hint")

        model_facts = Provenance()
        parameters = tuple(read.parameter for read in signature.read.values())
        model = None
        try:
            if overrides.model:
                model = self._model(overrides.model, signature, model_facts)
            elif overrides.given_schema is not None:
                by_name = {parameter.name: parameter for parameter in parameters}
                parameters = handwritten.fit(
                    overrides.given_schema, by_name, signature.takes_any_keyword
                )
        except ValueError as problem:
            report("bad-schema", str(problem))
        spec = ToolSpec(
            name=name,
            source=function.source,
            description=description,
            parameters=parameters,
            hidden=tuple(signature.hidden),
            returns=self._returns(function),
            options=options,
            is_async=(found.wrapper or function).node["is_async"],
            model=model,
            documented=docs.parameters | overrides.documented,
            given_schema=overrides.given_schema,
        )
        return Resolved(
            found,
            spec,
            signature,
            binder,
            len(passed) < len(params),
            overrides.model,
            model_facts,
            is_described,
        )

    def _docstring(self, found: Candidate, report: Report) -> str | None:
        doc: str | None = found.function.node["doc"]
        if assigned := found.assigned("__doc__"):
            try:
                return str(self.interpreter.evaluate(*assigned) or "")
            except NotStaticError as problem:
                report("unfoldable-description", f"its __doc__ cannot be folded: {problem}")
        return doc

    def _model(self, placed: Placed, signature: Signature, provenance: Provenance) -> Any:
        with self.interpreter.noting(provenance):
            model = self.interpreter.evaluate(*placed)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise ValueError("its argument schema is neither a pydantic model nor a dict")
        hidden = {each.name for each in signature.hidden}
        takes = {p["name"]: p for p in signature.passed if p["name"] not in hidden}
        for name in model.model_fields:
            if name not in takes and name not in hidden and not signature.takes_any_keyword:
                raise ValueError(f"{model.__name__} has {name}, which the function does not take")
        for name, param in takes.items():
            if name not in model.model_fields and param["default"] is None:
                raise ValueError(f"{model.__name__} leaves out {name}, which the function needs")
        return hiding(model, hidden)

    def _returns(self, function: Binding) -> Any:
        if function.node["returns"] is None:
            return Absent.NONE
        try:
            with self.interpreter.noting(Provenance()) as provenance:
                hint = self.interpreter.annotation(function.node["returns"], function.header)
        except NotStaticError:
            return Absent.UNKNOWN
        # `types` says what a model may send, which need not be how the real type is written.
        return Absent.UNKNOWN if any(each.replaced for each in provenance.reach()) else hint


def _context(found: Candidate, params: list[Param]) -> set[str]:
    """The parameters to which a framework passes its context, whatever their hints resolve to."""
    is_book = any(marker.framework == "from_scratch" for marker in found.markers)
    takes_context = any(
        marker.framework == "pydantic_ai"
        and (marker.name == "tool" or marker.keywords.get("takes_ctx", [0])[0] == ["const", True])
        for marker in found.markers
    )
    if is_book and found.owner:
        return {p["name"] for p in params[:1] if p["kind"] not in ("*", "**")}
    if not is_book:
        return {p["name"] for p in params[:1] if takes_context and not p["annotation"]}
    return {
        p["name"]
        for p in params
        if "ExecutionContext" in str(p["annotation"])
        or (p["name"] == "context" and _says_nothing(p["annotation"]))
    }


def _says_nothing(hint: Expr | None) -> bool:
    match hint:
        case ["index", base, inner] if (dotted(base) or "").endswith("Optional"):
            return _says_nothing(inner)
        case ["binary", "|", inner, ["const", None]]:
            return _says_nothing(inner)
    return hint is None or dotted(hint) in ("Any", "typing.Any", "object")
