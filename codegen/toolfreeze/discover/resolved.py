"""Resolves a candidate and its options into a tool spec."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import BaseModel, RootModel

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.hints import clear_typing_caches
from ..evaluate.interpreter import Interpreter
from ..evaluate.members import docstring_of, inherited_docstring
from ..evaluate.names import Names
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import ClassBinding, Placed
from ..evaluate.standins import HiddenField
from ..frameworks.interface import Factory, matches
from ..frameworks.roles import Convention
from ..model.diagnostics import Problem
from ..model.record import ValueRecord
from ..model.spec import Style, ToolSpec
from ..runtime.options import OPTIONS
from ..runtime.validation.adapter import hiding
from ..schema import docstrings, handwritten
from ..schema.describe import (
    NO_FIELDS,
    SINGLE_INPUT,
    Schema,
    describe_output,
    has_default_alias,
    is_flattened,
    output_schema_of,
)
from ..schema.docstrings import Docstring
from ..schema.normalize import normalize
from ..settings import Settings
from ..source.nodes import Constant, Name, Param
from .as_sent import listed_result, lone_model_schema
from .candidates import Candidate
from .decorators import Binder, Decorators
from .markers import context_parameters
from .options import ToolOptions
from .signature import Signature, SignatureReader
from .sites import mentioned

_MCP_TYPES = ("mcp.*", "mcp_types.*")
_ALIASES_VARY = (
    "FastMCP 4 lists a field by its name, and earlier versions by its alias. Set "
    "`serialize_by_alias` in its class, or set `live` for `record`"
)


class Output(NamedTuple):
    """`unknown` says why source cannot tell the schema that an MCP server lists."""

    schema: Schema | None = None
    unknown: str | None = None
    needs_listing: bool = False


class ResolvedTool(ValueRecord):
    """A tool's spec, with the facts that the checks and the dispatch code need.

    Attributes:
        binder: The kind of method that it is, if it is one.
        convention: How the function is given its arguments.
        entry_method: The method of its instance that is called in its place, if any.
        sets_signature: Whether a decorator gives it a signature that source does not show.
        has_supplied: Whether it may have parameters that the tool lacks, as a decorator supplies.
        model: Its argument model.
        has_explicit_schema: Whether a marker gives it an argument model or a JSON Schema.
        docstring: The function's own docstring.
        docstring_error: Why the value that is assigned to `__doc__` is not known.
        description_docstring: The docstring that the description is taken from, if any.
        providers: Each chosen provider, and whether the tool is strict for it.
        problems: What is wrong with its decorators, its argument schema or its recorded facts.
    """

    candidate: Candidate
    spec: ToolSpec
    signature: Signature
    binder: Binder | None
    convention: Convention
    entry_method: str | None
    sets_signature: bool
    has_supplied: bool
    model: Placed | None
    model_provenance: Provenance
    has_explicit_schema: bool
    docstring: Docstring
    docstring_error: NotStaticError | None
    description_docstring: Docstring | None
    output: Output
    providers: Mapping[str, bool]
    problems: Sequence[Problem]

    @property
    def has_own_description(self) -> bool:
        """Whether its description comes from somewhere other than the function's docstring."""
        return self.description_docstring is not self.docstring


def _recorded_docstring(
    options: ToolOptions, signature: Signature, style: Style
) -> Docstring | None:
    if not options.recorded.may_have("docstring"):
        return None
    candidate = options.candidate
    shown = {each.name for each in signature.passed} - {each.name for each in signature.hidden}
    hidden = frozenset(each.name for each in candidate.function.node.params) - shown
    return options.recorded.docstring(candidate.assigned("__doc__"), hidden, style)


class Resolver:
    """Reads a tool's signature, docstring, argument schema and output schema."""

    def __init__(
        self, settings: Settings, interpreter: Interpreter, decorators: Decorators
    ) -> None:
        self._settings, self._interpreter, self._decorators = settings, interpreter, decorators
        self._outputs: dict[object, list[tuple[object, Schema | None]]] = {}
        self._signatures = SignatureReader(interpreter, Hiding(interpreter.names, settings.inject))

    def resolve(self, options: ToolOptions) -> ResolvedTool:
        """Build the tool's spec. Raises NotStaticError."""
        candidate = options.candidate
        function, written = candidate.function, candidate.handwritten
        decoration = self._decorators.read(candidate)
        supplied, problems = decoration.supplied, decoration.problems
        binder = self._decorators.binder(candidate)
        params = function.node.params
        if binder in ("method", "classmethod") and params and params[0].kind != "*":
            params = params[1:]
        is_shown = any(each.shows_variadic for each in candidate.frameworks)
        if options.convention in ("mapping", "model"):
            # The first parameter takes all of the arguments, as `**kwargs` would.
            params = (*params[1:], Param("arguments", "**"))
        elif is_shown and params and params[-1].kind == "**" and not options.has_explicit_schema:
            # The framework offers `**kwargs` as one parameter, and passes it by that name.
            shown = params[-1].annotation or Name("object")
            params = (*params[:-1], replace(params[-1], kind="keyword", annotation=shown))
        options.hidden |= set(self._hidden_names(options, params))
        if hint := self._default_hint(options):
            params = tuple(
                each
                if each.annotation or "*" in each.kind or each.name in options.hidden
                else replace(each, annotation=hint)
                for each in params
            )
        signature = self._signatures.read(params, options, {*supplied, *candidate.bound})
        docstring, docstring_error = self._docstring(candidate)
        # A project's own registry may send any part of a docstring.
        is_unknown = candidate.markers and not (options.sender or self._settings.dispatch)
        usual: Style = "whole-and-parameters" if is_unknown else options.style
        style = self._settings.description or usual
        description, description_docstring = self._description(options, docstring, style)
        documented = {**docstring.parameters, **options.parameter_descriptions}
        is_assigned = docstring_error or options.is_redocumented
        if is_assigned and (recorded := _recorded_docstring(options, signature, style)):
            if description_docstring is docstring:
                description, description_docstring = recorded.full, recorded
            docstring, docstring_error = recorded, None
            documented |= recorded.parameters

        sent = self._sent_schema(options, signature, style)
        # pydantic-ai moves a lone model's docstring to a function that has none.
        moved = sent.pop("description", None) if sent and not docstring.full else None
        if moved and description_docstring is docstring:
            chosen = self._settings.description or "full"
            description = docstrings.description_of(docstrings.parse(moved), chosen)
            description_docstring = None

        is_blank = description_docstring and not description_docstring.full
        if is_blank and any(e.option == "description" and e.unknown for e in options.keywords):
            message = "it has no docstring, and its description needs `toolfreeze record`"
            problems.append(Problem("missing-docstring", message))
            description_docstring = None

        parameters = {name: each.parameter for name, each in signature.visible.items()}
        fitted, model = tuple(parameters.values()), None
        model_provenance = Provenance()
        try:
            if options.model:
                model = self._model(options.model, signature, model_provenance)
            elif sent is not None and "properties" not in sent:
                raise ValueError(f"its only parameter {NO_FIELDS}")
            elif options.schema is not None:
                fitted = handwritten.fit(options.schema, parameters, signature.takes_any_keyword)
        except ValueError as problem:
            problems.append(Problem("bad-schema", str(problem)))
        spec = ToolSpec(
            name=options.name,
            source=function.source,
            description=description,
            parameters=fitted,
            hidden=signature.hidden,
            options={key: each for key, each in options.values.items() if key != "description"},
            is_async=(candidate.wrapper or function).node.is_async,
            model=model,
            documented=documented,
            explicit_schema=candidate.listed.get("schema")
            or (written.definition.schema if written else sent or options.schema),
            is_handwritten=bool(written),
            is_from_docstring=description_docstring is docstring,
            closes_classes=all(m.framework is frameworks.TOOLFREEZE for m in candidate.markers),
            style=style,
        )
        return ResolvedTool(
            candidate=candidate,
            spec=spec,
            signature=signature,
            binder=binder,
            convention=options.convention,
            entry_method=candidate.tool_class.entry if candidate.tool_class else None,
            sets_signature=decoration.sets_signature,
            has_supplied=bool(written or "supplied" in candidate.listed)
            or any(each.name in supplied for each in params),
            model=options.real_model or options.model,
            model_provenance=model_provenance,
            has_explicit_schema=options.has_explicit_schema,
            docstring=docstring,
            docstring_error=docstring_error,
            description_docstring=description_docstring,
            output=self._output(options, style),
            providers=self._providers(options),
            problems=[*problems, *options.recorded.problems],
        )

    def _sent_schema(
        self, options: ToolOptions, signature: Signature, style: Style
    ) -> Schema | None:
        """Return an input schema that its framework sends in place of the signature's.

        A frozen call takes the function's own parameters, so with dispatch they are what is sent.
        """
        if self._settings.dispatch or options.has_explicit_schema or not options.sender:
            return None
        if options.is_single_input:
            return {"properties": {SINGLE_INPUT: {"type": "string"}}, "required": [SINGLE_INPUT]}
        is_unwrapped = options.sender.unwraps_lone_model
        return (
            lone_model_schema(self._interpreter.names, signature, style) if is_unwrapped else None
        )

    def _default_hint(self, options: ToolOptions) -> Name | None:
        """Return the type that a parameter with no hint is sent as, unless it has to have one."""
        apis = (each.api for each in options.candidate.markers)
        if any(isinstance(each, Factory) and each.takes_text for each in apis):
            return Name("str")
        is_theirs = options.sender not in (None, frameworks.TOOLFREEZE)
        return Name("object") if is_theirs and not self._settings.dispatch else None

    def _hidden_names(self, options: ToolOptions, params: Sequence[Param]) -> Iterator[str]:
        """Yield the parameters that the markers or the argument model hide."""
        for marker in options.candidate.markers:
            yield from context_parameters(marker, params)
        if not options.schema and any(each.hides_private for each in options.candidate.frameworks):
            yield from (each.name for each in params if each.name.startswith("_"))
        if model := options.model:
            fields = getattr(self._interpreter.evaluate(*model), "model_fields", {})
            yield from (name for name, each in fields.items() if each.annotation is HiddenField)

    def _docstring(self, candidate: Candidate) -> tuple[Docstring, NotStaticError | None]:
        text, error = candidate.function.node.doc, None
        assigned = candidate.assigned("__doc__")
        try:
            docstring_of(self._interpreter, candidate.function, bool(assigned))
            if text is None and any(each.inherits_docstring for each in candidate.frameworks):
                text = inherited_docstring(self._interpreter, candidate.function)
            if assigned:
                text = str(self._interpreter.evaluate(*assigned) or "")
        except NotStaticError as problem:
            error = problem
        return docstrings.parse(text), error

    def _description(
        self, options: ToolOptions, own: Docstring, style: Style
    ) -> tuple[str, Docstring | None]:
        """Return the tool's description, and the docstring that it is taken from."""
        if "description" in options.values:
            return options.values["description"], None
        owner, model = options.candidate.owner, options.model
        base = options.candidate.tool_class
        # A class that holds several tools does not describe any one of them.
        doc = owner.node.doc if owner and not (base and base.listed_in) else None
        docstring = docstrings.parse(doc) if doc else own
        if not docstring.full:
            fallback = options.fallback_description
            model_class = model and self._interpreter.names.symbol(*model)
            if isinstance(model_class, ClassBinding):
                text = docstrings.description_of(docstrings.parse(model_class.node.doc), style)
                fallback = fallback or text or None
            if fallback is not None:
                return fallback, None
        return docstrings.description_of(docstring, style), docstring

    def _model(self, placed: Placed, signature: Signature, provenance: Provenance) -> Any:
        """Return the argument model without its hidden fields. Raises ValueError if it is unfit."""
        with self._interpreter.recording(provenance):
            model = self._interpreter.evaluate(*placed)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise ValueError("its argument schema is neither a pydantic model nor a dict")
        if issubclass(model, RootModel):
            raise ValueError(f"{model.__name__} {NO_FIELDS}")
        hidden = {each.name for each in signature.hidden}
        takes = {param.name: param for param in signature.passed if param.name not in hidden}
        for name in model.model_fields:
            if name not in takes and name not in hidden and not signature.takes_any_keyword:
                raise ValueError(f"{model.__name__} has {name}, which the function does not take")
        for name, param in takes.items():
            if name not in model.model_fields and param.default is None:
                raise ValueError(f"{model.__name__} leaves out {name}, which the function needs")
        return hiding(model, hidden)

    def _output(self, options: ToolOptions, style: Style) -> Output:
        """Work out the output schema that its framework sends, if that sends any."""
        function, sender = options.candidate.function, options.sender
        if "output" in (listed := options.candidate.listed):
            return Output(normalize(listed["output"]) or None)
        if written := options.candidate.handwritten:
            output = written.definition.output_schema
            return Output(normalize(dict(output)) if output else None)
        returns = function.node.returns and (function.node.returns, function.header)
        is_off = options.is_structured is False or (sender and not sender.sends_output_schema)
        if is_off or options.has_artifact or not (placed := options.output_schema or returns):
            return Output()
        server = sender if sender and "mcp" in sender.providers else None
        if server and not options.output_schema:
            placed = listed_result(self._interpreter.names, *placed)
        may_vary = server and server.aliases_vary and not self._settings.dispatch
        try:
            if options.output_schema:
                return Output(normalize(self._interpreter.evaluate(*placed)))
            hint = self._return_hint(placed)
            if server and hint in server.unstructured_types and not options.is_structured:
                return Output()
            schema = self._built(output_schema_of if server else describe_output, hint, style)
            if may_vary and "'properties'" in str(schema) and has_default_alias(hint):
                return Output(unknown=_ALIASES_VARY, needs_listing=True)
            return Output(schema)
        except Exception as problem:
            if not server:
                return Output()
            # Version 1 of the SDK lists a schema for MCP's content blocks, which we take apart.
            blocks = _MCP_TYPES if self._settings.dispatch else ()
            named = list(mentioned(self._interpreter.names, *placed))
            if any(matches(each, (*server.unstructured_classes, *blocks)) for each in named):
                return Output()
            if may_vary and any(matches(each, _MCP_TYPES) for each in named):
                return Output(unknown=_ALIASES_VARY, needs_listing=True)
            if recorded := options.recorded.keyword("output", "", placed):
                return Output(recorded["schema"] or None)
            return Output(unknown=str(problem).partition("\n")[0])

    def _return_hint(self, placed: Placed) -> Any:
        with self._interpreter.recording(Provenance()) as provenance:
            hint = self._interpreter.annotation(*placed)
        if any(each.replaced for each in provenance.reach()):
            raise NotStaticError("`types` says what a model may send, and not what is returned")
        return hint

    def _built(
        self, build: Callable[[Any, Style], Schema | None], hint: object, style: Style
    ) -> Schema | None:
        # Neither equality nor repr is a safe key alone: equal unions may differ in order, and two
        # classes may have one name.
        similar = self._outputs.setdefault((build, repr(hint), style), [])
        for other, schema in similar:
            if other == hint:
                return schema
        clear_typing_caches()
        similar.append((hint, build(hint, style)))
        return similar[-1][1]

    def _providers(self, options: ToolOptions) -> dict[str, bool]:
        settings = self._settings
        own = options.values.get("strict", settings.strict)
        is_set = any("strict" in settings.options[key] for key in options.settings_keys)
        # A framework that works with one provider says nothing of the others' strict modes.
        only = options.sender.providers if options.sender and own and not is_set else ()
        return {e: settings.strict if only and e not in only else own for e in settings.providers}


def own_policies(names: Names, tool: ResolvedTool) -> tuple[str, ...]:
    """Name what toolfreeze's own `@tool` and `Injected` ask for, and only its runtime does."""
    ours = (each for each in tool.candidate.markers if each.framework is frameworks.TOOLFREEZE)
    given = (pair for marker in ours for pair in marker.keywords.items())
    on = (key for key, (value, _) in given if not isinstance(value, Constant) or value.value)
    found = [key for key in on if key and key in OPTIONS and OPTIONS[key].policy]
    hidden = {each.name for each in tool.spec.hidden}
    for param in (each for each in tool.signature.passed if each.name in hidden):
        parts = filter(None, (param.annotation, param.default))
        named = (each for part in parts for each in mentioned(names, part, tool.signature.point))
        if frameworks.TOOLFREEZE in map(frameworks.owner, named):
            found.append(f"hiding {param.name}")
    found += (f"flattening {p.name}" for p in tool.spec.parameters if is_flattened(p.annotation))
    return tuple(found)
