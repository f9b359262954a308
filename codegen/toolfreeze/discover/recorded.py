"""Reads tools from source, and fills in what source cannot tell from the recorded facts."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding, FunctionBinding, ProgramPoint, Scope
from ..frameworks.roles import Schema
from ..model.facts import Fact, Kind
from ..runtime.stale.checksums import checksum_of
from ..schema import docstrings
from ..schema.recorded import recorded_model
from ..settings import Settings
from ..source import nodes
from ..source.modules import File
from ..source.walk import blocks, walk
from . import facts_format_1, recorded_parameters
from .arguments import Placed
from .candidates import (
    CallSite,
    Candidate,
    InlineWrapper,
    Rank,
    UnlistedRegistrar,
)
from .checksums import fact_checksum, written_node
from .definitions import Definitions
from .markers import Markers
from .options import KeywordUse, ToolOptions
from .resolved import ResolvedTool
from .sites import text_of
from .tools import ToolReader
from .unpacked import Declared

# A policy is never recorded, since it would then depend on the machine that ran `record`.
RECORDED_OPTIONS = ("name", "description", "title", "tags", "category")
# The obstacles that only mean that source does not show what the framework is given.
REGISTRATION_OBSTACLES = (UnlistedRegistrar, InlineWrapper)


class NeededFact(NamedTuple):
    """A fact that is needed.

    Attributes:
        code: The expression to evaluate, if there is one. It is written in `module`.
        hidden: The parameters that the model is not shown, of which nothing may be recorded.
    """

    fact: Fact
    module: str | None = None
    code: str = ""
    hidden: frozenset[str] = frozenset()


@dataclass(frozen=True)
class OutdatedFact:
    """A fact whose source has changed, or is gone, since it was recorded."""

    fact: Fact


@dataclass(frozen=True)
class ListedGuard:
    """What a recorded tool's calls pass through in its framework, apart from its function."""

    name: str


Finding = OutdatedFact | ListedGuard


class RecordedReader:
    """Adds the settings' facts to what a ToolReader reads.

    With `is_recording`, `questions` gathers the facts that are needed.
    """

    def __init__(
        self, settings: Settings, file: File, reader: ToolReader, *, is_recording: bool = False
    ) -> None:
        self._is_recording = is_recording
        self.interpreter = reader.interpreter
        self._settings = settings
        self._file = file
        self._reader = reader
        self.questions: list[NeededFact] = []
        self._findings: list[Finding] = []
        self._listed: dict[Candidate, Fact] = {}
        # For a candidate whose argument model is recorded, the expression that names the real one.
        self._models: dict[Candidate, Placed] = {}
        # The candidates whose `__doc__` a decorator sets.
        self._redocumented: set[Candidate] = set()

    def take_findings(self) -> list[Finding]:
        """Return what is to be checked of the facts that were used since the last call."""
        findings, self._findings = self._findings, []
        return findings

    def search(self) -> list[Candidate | CallSite]:
        found: list[Candidate | CallSite] = []
        for each in self._reader.search():
            if isinstance(each, Candidate):
                found += self._as_listed(each)
            else:
                found.append(each)
        return [*found, *self._only_listed()]

    def options(self, candidate: Candidate) -> ToolOptions:
        # Those of a tool that could not be resolved must not pass to the next.
        self._findings.clear()
        options = self._reader.options(candidate)
        for use in options.keywords if self._looks_up(candidate, "option", "arguments") else ():
            if use.unknown and use.unknown.expressions:
                options = self._with_keyword(options, use, use.unknown.expressions[-1])
        if listed := self._listed.get(candidate):
            options = self._with_listing(options, listed)
        if "description" in (setters := dict(options.set_by_decorators)):
            self._redocumented.add(candidate)
            if self._stored_for(candidate.function, "docstring"):
                del setters["description"]
        return replace(options, set_by_decorators=setters)

    def resolve(self, options: ToolOptions) -> ResolvedTool:
        candidate = options.candidate
        tool = self._reader.resolve(options)
        if listed := self._listed.get(candidate):
            tool = recorded_parameters.with_listing(tool, listed.value)
        if model := self._models.get(candidate):
            tool = replace(tool, model=model)
        is_assigned = tool.docstring_error or candidate in self._redocumented
        if is_assigned and self._looks_up(candidate, "docstring"):
            tool = self._with_docstring(tool)
        if self._looks_up(candidate, "parameter"):
            for declared, types in recorded_parameters.incomplete(self.interpreter, tool, options):
                tool = self._with_parameter(tool, declared, types)
        return tool

    def tool_fact(self, function: FunctionBinding, name: str, value: dict[str, Any]) -> Fact:
        """Return the fact that a function is listed as a tool.

        It is tied to the function's decorators, to the statements beside it that name it, and to
        the docstring and the parameters that `value` overrides.
        """
        point, node = function.point, function.node
        mentions = [
            part
            for _, statement in point.scope.statements
            for part in _heads(statement)
            if any(_is_name(each, function.name) for each in walk(part))
        ]
        withheld = {*value.get("hidden", ()), *value.get("supplied", ())}
        parts = [*mentions, *(each for each in node.params if each.name in withheld)]
        names = self.interpreter.names
        marks = [f"@{text_of(names, each, point)}" for each in node.decorators]
        former = [*marks, *(text_of(names, each, point) for each in parts)]
        texts = [written_node(names, each, point) for each in (*node.decorators, *parts)]
        if "description" in value.get("options", ()):
            prose = docstrings.parse(node.doc).prose
            former.append(repr(prose))
            texts += prose.split()
        checksums = checksum_of(texts), facts_format_1.checksum_of(former)
        text = " ".join([*marks, f"def {function.name}"])
        return _fact(function, "tool", name, text, checksums)._replace(value=value)

    def _is_current(self, function: FunctionBinding, fact: Fact) -> bool:
        return fact.is_tied_to(self.tool_fact(function, fact.name, fact.value))

    def _looks_up(self, candidate: Candidate, *kinds: Kind) -> bool:
        """Tell whether a look-up can be of use. Its checksum may take long to compute."""
        return self._is_recording or any(self._stored_for(candidate.function, k) for k in kinds)

    def _answer(self, question: NeededFact) -> Fact | None:
        """Look a fact up. An outdated one is returned too, so that it causes only one error."""
        self.questions.append(question)
        asked = question.fact
        found = [each for each in self._stored(asked.module) if each[:4] == asked[:4]]
        current = next((each for each in found if each.is_tied_to(asked)), None)
        if found and current is None:
            self._findings.append(OutdatedFact(found[0]))
        return current or next(iter(found), None)

    def _stored(self, module: str) -> Sequence[Fact]:
        return self._settings.facts.get(module, ())

    def _stored_for(self, function: FunctionBinding, kind: Kind) -> list[Fact]:
        stored = self._stored(function.module)
        return [each for each in stored if (each.function, each.kind) == (function.qualname, kind)]

    def _as_listed(self, candidate: Candidate) -> Iterator[Candidate]:
        """Yield a candidate once for each name that the listing has it under."""
        function = candidate.function
        facts = self._stored_for(function, "tool")
        if facts:
            name = self.options(candidate).name
            self._findings.clear()
            facts = [each for each in facts if each.value.get("declared") == name]
        if not facts:
            yield candidate
        obstacles = tuple(
            each for each in candidate.obstacles if not isinstance(each, REGISTRATION_OBSTACLES)
        )
        for fact in facts:
            if fact.value.get("offered", True) or not self._is_current(function, fact):
                rank = max(candidate.rank, Rank.LISTED)
                listed = replace(candidate, obstacles=obstacles, rank=rank)
                self._listed[listed] = fact
                yield listed

    def _only_listed(self) -> Iterator[Candidate]:
        """Yield a candidate for each tool of this module that source does not show to be one."""
        names = self.interpreter.names
        facts = [each for each in self._stored(self._file.module) if each.is_undeclared_tool]
        if not facts:
            return
        functions = {each.qualname: each for each in _functions(names.adopt(self._file))}
        definitions = Definitions(names, Markers(names, self._settings.decorators))
        for fact in facts:
            if function := functions.get(fact.function):
                candidate = definitions.candidate(function, Rank.MARKED)
                self._listed[candidate] = fact
                yield candidate
            else:
                self._findings.append(OutdatedFact(fact))

    def _with_keyword(self, options: ToolOptions, use: KeywordUse, placed: Placed) -> ToolOptions:
        """Fill in a marker's keyword whose value is known only at run time."""
        is_schema = isinstance(use.role, Schema) or use.role == "parameter-types"
        if not (is_schema or use.option in RECORDED_OPTIONS):
            return options
        expr, point = placed
        text = text_of(self.interpreter.names, expr, point)
        if not (text and _is_global(expr, point)):
            return options
        kind: Kind = "arguments" if is_schema else "option"
        checksums = _checksums(self.interpreter, [expr], point)
        asked = _fact(options.candidate.function, kind, use.option or "", text, checksums)
        fact = self._answer(NeededFact(asked, point.scope.module, text))
        if fact is None:
            return options
        options = replace(options, keywords=tuple(k for k in options.keywords if k is not use))
        if not is_schema:
            return self._with_values(options, {fact.name: fact.value} if fact.value else {})
        schema = fact.value["schema"]
        if "fields" not in fact.value:
            return replace(options, arguments=replace(options.arguments, schema=schema))
        self._models[options.candidate] = placed
        stand_in = point.having({"model": recorded_model(schema, fact.value["fields"])})
        hidden = options.arguments.hidden.union(fact.value.get("hidden", ()))
        arguments = replace(options.arguments, model=(nodes.Name("model"), stand_in), hidden=hidden)
        return replace(options, arguments=arguments)

    def _with_listing(self, options: ToolOptions, fact: Fact) -> ToolOptions:
        """Apply what only the framework's listing shows."""
        function, listed = options.candidate.function, fact.value
        if not self._is_current(function, fact):
            self._findings.append(OutdatedFact(fact))
        if self._settings.dispatch:
            self._findings += map(ListedGuard, listed.get("guards", ()))
        values = listed.get("options", {})
        # The listing has every hint, so those that could not be read are no longer missing.
        keywords = tuple(
            use
            for use in options.keywords
            if not (use.unknown and (use.role == "hints" or use.option in ("name", *values)))
            or use.option == "requires_confirmation"
        )
        hidden = options.arguments.hidden.union(listed.get("hidden", ()))
        options = replace(
            options, keywords=keywords, arguments=replace(options.arguments, hidden=hidden)
        )
        return self._with_values(options, {**values, "name": fact.name}, is_prefixed=True)

    def _with_values(
        self, options: ToolOptions, recorded: dict[str, Any], *, is_prefixed: bool = False
    ) -> ToolOptions:
        """Set some options. The `options` setting overrides them, as it does a marker's."""
        candidate, configured = options.candidate, self._settings.options
        values = {**options.values, "name": options.name, **recorded}
        if "name" in recorded and not is_prefixed:
            # With no name to read, it has had its function's, after any prefix of the settings.
            prefix, _, _ = options.name.rpartition((candidate.owner or candidate.function).name)
            values["name"] = prefix + recorded["name"]
        keys = [key for key in (values["name"], candidate.function.source) if key in configured]
        for key in keys:
            values |= configured[key]
        setters = {k: each for k, each in options.set_by_decorators.items() if k not in recorded}
        return replace(
            options,
            name=values.pop("name"),
            values=values,
            settings_keys=tuple(dict.fromkeys([*options.settings_keys, *keys])),
            set_by_decorators=setters,
        )

    def _with_parameter(
        self, tool: ResolvedTool, declared: Declared, types: Placed | None
    ) -> ResolvedTool:
        """Fill in a parameter. `types` is the TypedDict or dict that it is a key of, if any."""
        param, point = declared
        roots: list[nodes.Node] = [each for each in (param.annotation, param.default) if each]
        tied, where = (types[:1], types[1]) if types else (roots, point)
        checksums = _checksums(self.interpreter, tied, where)
        text = text_of(self.interpreter.names, *(types or declared))
        asked = _fact(tool.candidate.function, "parameter", param.name, text, checksums)
        # The keys of `Unpack[...]` are found on the function, and any others in its marker.
        is_in_marker = types and tool.convention == "mapping"
        module = types[1].scope.module if types else None
        fact = self._answer(NeededFact(asked, module, text) if is_in_marker else NeededFact(asked))
        if fact is None:
            return tool
        return recorded_parameters.with_parameter(
            self.interpreter,
            tool,
            declared,
            fact.value,
            _provenance(self.interpreter, roots, point),
        )

    def _with_docstring(self, tool: ResolvedTool) -> ResolvedTool:
        """Fill in a docstring that code assigns."""
        function = tool.candidate.function
        node = function.node
        current, former = _checksums(self.interpreter, node.decorators, function.point, True)
        style, doc = self._settings.description, node.doc
        texts, former_texts = [current, *(doc or "").split(), style], [former, repr(doc), style]
        if assigned := tool.candidate.assigned("__doc__"):
            current, former = _checksums(self.interpreter, assigned[:1], assigned[1])
            texts.append(current)
            former_texts.append(former)
        checksums = checksum_of(texts), facts_format_1.checksum_of(former_texts)
        asked = _fact(function, "docstring", "", f"{node.name}.__doc__", checksums)
        shown = {each.name for each in tool.signature.passed} - {h.name for h in tool.spec.hidden}
        hidden = frozenset(each.name for each in node.params) - shown
        fact = self._answer(NeededFact(asked, hidden=hidden))
        if fact is None:
            return tool
        text = fact.value.get("description", "")
        docstring = docstrings.Docstring(text, text, fact.value.get("parameters", {}))
        spec = replace(tool.spec, documented={**tool.spec.documented, **docstring.parameters})
        if not tool.has_own_description:
            spec = replace(spec, description=text)
            tool = replace(tool, description_docstring=docstring)
        return replace(tool, spec=spec, docstring=docstring, docstring_error=None)


def registration_fact(interpreter: Interpreter, call: Placed) -> Fact:
    """Return the fact that the listing has shown what a call registers or renames."""
    expr, point = call
    text = " ".join(text_of(interpreter.names, expr, point).split())
    checksum, former = _checksums(interpreter, [expr], point)
    return Fact(point.scope.module, "", "registration", "", text, checksum, True, former)


def is_accounted_for(settings: Settings, interpreter: Interpreter, call: Placed) -> bool:
    """Tell whether the recorded listing covers a call that source cannot follow."""
    stored = settings.facts.get(call[1].scope.module, ())
    calls = [each for each in stored if each.kind == "registration"]
    asked = registration_fact(interpreter, call) if calls else None
    return any(asked and each.is_tied_to(asked) for each in calls)


def _checksums(
    interpreter: Interpreter,
    roots: Sequence[nodes.Node],
    point: ProgramPoint,
    are_called: bool = False,
) -> tuple[str, str]:
    """Return the checksum of some code and all that it leads to, and the same in format 1."""
    former = facts_format_1.fingerprint(interpreter.names, roots, point, are_called)
    return fact_checksum(interpreter, roots, point, are_called), former


def _fact(
    function: FunctionBinding, kind: Kind, name: str, text: str, checksums: tuple[str, str]
) -> Fact:
    (checksum, former), text = checksums, " ".join(text.split())
    return Fact(function.module, function.qualname, kind, name, text, checksum, None, former)


def _is_global(expr: nodes.Expr, point: ProgramPoint) -> bool:
    """Tell whether an expression would mean the same at the top of its module."""
    names = {each.id for each in walk(expr) if isinstance(each, nodes.Name)}
    while point.scope.outer and not point.local and names.isdisjoint(point.scope.bindings):
        point = point.scope.outer
    return point.scope.kind == "module" and not point.local


def _provenance(
    interpreter: Interpreter, roots: Sequence[nodes.Node], point: ProgramPoint
) -> Provenance:
    """Note the definitions that a hint names, for one that cannot be evaluated."""
    with interpreter.recording(Provenance()) as provenance:
        for name in (each for each in walk(*roots) if isinstance(each, nodes.Name)):
            if isinstance(symbol := interpreter.names.symbol(name, point), Binding):
                provenance.uses[Provenance(symbol)] = None
    return provenance


def _functions(scope: Scope) -> Iterator[FunctionBinding]:
    for binding in scope.definitions:
        if isinstance(binding, FunctionBinding):
            yield binding
        yield from _functions(binding.inner)


def _heads(statement: nodes.Statement) -> list[nodes.Node]:
    """Return a simple statement, or what a loop iterates over."""
    if isinstance(statement, nodes.For):
        return [statement.iterable]
    return [] if isinstance(statement, nodes.Definition) or blocks(statement) else [statement]


def _is_name(node: nodes.Node, name: str) -> bool:
    return isinstance(node, nodes.Name) and node.id == name
