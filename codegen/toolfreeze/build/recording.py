"""Works out which facts a project needs, from its source and its framework's listing.

It runs none of the user's code: the caller supplies the listing, and answers the questions.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from .. import frameworks
from ..discover.candidates import Candidate, UnreadRegistration
from ..discover.features import feature_facts
from ..discover.options import ToolOptions
from ..discover.recorded import (
    RECORDED_FINDINGS,
    NeededFact,
    definition_fact,
    listed_by,
    registration_fact,
)
from ..discover.resolved import ResolvedTool
from ..discover.sites import expression_at
from ..discover.tools import ToolReader
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..live.answers import Unanswered
from ..live.comparison import entry_for
from ..live.equivalence import description_differences, property_names
from ..live.listings import ListedTool
from ..model.facts import Fact, is_recorded_option
from ..schema import docstrings
from ..schema.descriptions import description_of
from ..settings import Settings
from ..source.errors import SourceError
from ..source.modules import Modules
from . import fact_files
from .cache import Cache
from .interpreter_limits import deep_recursion
from .pipeline import source_files
from .tracing import Tracing


class RecordedFacts(NamedTuple):
    """The facts, the questions that had no answer, and the listed tools that have no source."""

    facts: list[Fact]
    unanswered: list[tuple[Fact, str]]
    foreign: list[ListedTool]


class _ReadTool(NamedTuple):
    """One tool, as the source and the facts so far give it."""

    options: ToolOptions
    tool: ResolvedTool | None
    questions: list[NeededFact]

    @property
    def source(self) -> str:
        return self.options.candidate.function.source

    def fact(self, name: str, value: dict[str, Any]) -> Fact:
        return self.options.recorded.tool_fact(name, value)

    @property
    def is_blocked(self) -> bool:
        obstacles = self.options.candidate.obstacles
        return any(isinstance(each, UnreadRegistration) for each in obstacles)


@deep_recursion()
def record(
    settings: Settings,
    listing: Sequence[ListedTool] | None,
    answer: Callable[[NeededFact], object],
    features: Mapping[str, Any] | None,
) -> RecordedFacts:
    """Gather the facts. `answer` gives a question's value, or Unanswered.

    `features` is all that a server lists beside its tools.
    """
    survey = _FactCollector(settings, answer)
    readings = survey.read([])
    tools: list[Fact] = []
    foreign: list[ListedTool] = []
    if listing is not None:
        # A recorded name is needed to find a tool in the listing.
        if known := survey.answered(q for each in readings for q in each.questions):
            readings = survey.read(known)
        readings, tools, foreign = _match(survey, known, readings, listing)
        definitions = [survey.definition(each) for each in foreign]
        foreign = [each for each, fact in zip(foreign, definitions, strict=True) if not fact]
        tools += filter(None, definitions)
    questions = [question for each in readings for question in each.questions]
    facts = [*survey.answered(questions), *tools]
    if features:
        facts += survey.features({each.name for each in listing or ()}, features)
    if listing and not foreign:
        facts += survey.registrations
    unanswered = (
        (each.fact, value.reason)
        for each in dict.fromkeys(questions)
        if isinstance(value := survey.value_of(each), Unanswered)
    )
    return RecordedFacts(list({each[:6]: each for each in facts}.values()), [*unanswered], foreign)


class _FactCollector:
    """Reads the sources as a build would, and remembers each answer."""

    def __init__(self, settings: Settings, answer: Callable[[NeededFact], object]) -> None:
        self.settings = settings
        self.registrations: list[Fact] = []
        cache = Cache(settings.folder)
        self._modules = Modules(settings.roots, None, cache)
        self.files = source_files(settings, self._modules)
        self._flow = Tracing(settings, self._modules, cache, self.files).flow()
        self._answer = answer
        self._values: dict[NeededFact, object] = {}
        # The hand-written definitions by name, each with its fact if source cannot tell it.
        self._handwritten: dict[str, Fact | None] = {}

    def value_of(self, question: NeededFact) -> object:
        if question not in self._values:
            self._values[question] = self._answer(question)
        return self._values[question]

    def answered(self, questions: Iterable[NeededFact]) -> list[Fact]:
        facts = (each.fact._replace(value=self.value_of(each)) for each in questions)
        return [each for each in facts if not isinstance(each.value, Unanswered)]

    def read(self, facts: Iterable[Fact]) -> list[_ReadTool]:
        settings = self.settings._replace(facts=fact_files.by_module(facts))
        readings: list[_ReadTool] = []
        interpreter = Interpreter(self._modules, {})
        self.registrations = [
            registration_fact(interpreter, expression_at(interpreter.names, each.site))
            for each in self._flow.findings
            if each.kind in RECORDED_FINDINGS
        ]
        for file in self.files:
            # The build reports a file that does not parse.
            with suppress(SourceError):
                reader = ToolReader(
                    settings, self._modules, file, self._flow.facts, is_recording=True
                )
                for each in reader.search():
                    if isinstance(each, Candidate):
                        readings.append(self._reading(reader, each))
                for written in reader.handwritten:
                    fact = definition_fact(reader.interpreter, written) if written.unknown else None
                    self._handwritten[written.name] = fact
        return readings

    def definition(self, tool: ListedTool) -> Fact | None:
        """Return the fact of a listed tool that is written by hand, where source cannot tell it."""
        fact = self._handwritten.get(tool.name)
        module, _, variable = (self.settings.live or "").partition(":")
        # A contract needs no function, so it can hold the tool of a lambda or of another package.
        is_unseen = tool.name not in self._handwritten and not (
            tool.origin and self.settings.dispatch
        )
        if is_unseen and any(each.module == module for each in self.files):
            interpreter, variable = Interpreter(self._modules, {}), variable.partition(".")[0]
            scope = interpreter.names.scope(module)
            written = listed_by(scope, variable, tool.name) if scope else None
            fact = written and definition_fact(interpreter, written, variable)
        options = {
            name: each for name, each in tool.options.items() if is_recorded_option(name, each)
        }
        value = {"description": tool.description, "options": options, "output": tool.output_schema}
        kept = {key: each for key, each in value.items() if each}
        return fact and fact._replace(value={**kept, "schema": {"properties": {}, **tool.schema}})

    def features(self, tools: set[str], live: Mapping[str, Any]) -> list[Fact]:
        """Return the facts of the server that was listed, of all that the sources make."""
        entries = [
            {"source": e.source, "kind": e.kind, "tools": {t.prefix + t.name: t for t in e.tools}}
            for e in self._flow.facts.servers
        ]
        entry = entry_for(entries, self.settings.live, tools, True) or {}
        listed = (each for each in self._flow.facts.servers if each.source == entry.get("source"))
        interpreter = Interpreter(self._modules, self.settings.types)
        return [fact for each in listed for fact in feature_facts(interpreter, each, live)]

    def _reading(self, reader: ToolReader, candidate: Candidate) -> _ReadTool:
        options, tool, function = reader.options(candidate), None, candidate.function
        with suppress(NotStaticError, RecursionError):
            tool = reader.resolve(options)
        file = self._modules.find(function.module)
        is_skipped = file and "skip" in self._modules.pragmas(file).of(function.node)
        questions = [] if is_skipped else options.recorded.questions
        return _ReadTool(options, tool, questions)


def _match(
    survey: _FactCollector,
    known: list[Fact],
    readings: list[_ReadTool],
    listing: Sequence[ListedTool],
) -> tuple[list[_ReadTool], list[Fact], list[ListedTool]]:
    """Return the readings of the tools that stay, the facts of tools, and the foreign tools."""
    names = {each.name for each in listing}
    modules = {file.module for file in survey.files}
    pairs = [(each, _declared(each, readings, names)) for each in listing]
    seeds = {
        offered.name: Fact(module, qualname, "tool", offered.name, "", "", {})
        for offered, declared in pairs
        if offered.origin and not declared
        for module, _, qualname in [offered.origin.source.partition(":")]
        if module in modules
    }
    # Read the functions that only the listing shows to be tools.
    seeded = survey.read([*known, *seeds.values()]) if seeds else []
    found = {(each.source, each.options.name): each for each in seeded}
    kept: list[_ReadTool] = []
    facts: list[Fact] = []
    foreign: list[ListedTool] = []
    for offered, declared in pairs:
        seed = seeds.get(offered.name)
        reading = declared or (seed and found.get((seed.source, seed.name)))
        if not reading:
            foreign.append(offered)
            continue
        is_new = not declared or reading.is_blocked
        value = dict(_shown_by_listing(survey, reading, offered, is_new))
        if is_new or value or reading.options.name != offered.name:
            value = {"declared": reading.options.name, **value} if declared else value
            facts.append(reading.fact(offered.name, value))
        gone = [*value.get("hidden", ()), *value.get("supplied", ())]
        asked = [
            each._replace(hidden=each.hidden.union(gone))
            for each in reading.questions
            if each.fact.kind != "parameter" or each.fact.name not in gone
        ]
        kept.append(reading._replace(questions=asked))
    matched = {(each.source, each.options.name) for each in kept}
    for reading in (each for each in readings if (each.source, each.options.name) not in matched):
        # One of our own tools is a tool whether or not a framework has it.
        if any(m.framework is frameworks.TOOLFREEZE for m in reading.options.candidate.markers):
            kept.append(reading)
        else:
            value = {"declared": reading.options.name, "offered": False}
            facts.append(reading.fact(reading.options.name, value))
    return kept, facts, foreign


def _declared(offered: ListedTool, readings: list[_ReadTool], names: set[str]) -> _ReadTool | None:
    """Find a listed tool among those that source shows: by its name, or else by its function."""
    source = offered.origin and offered.origin.source
    same_function = [each for each in readings if each.source == source]
    same_name = [each for each in same_function or readings if each.options.name == offered.name]
    renamed = [each for each in same_function if each.options.name not in names]
    # A prefix is the usual reason for another name.
    renamed.sort(key=lambda each: not offered.name.endswith(each.options.name))
    choices = sorted(same_name, key=lambda each: -each.options.candidate.rank) or renamed
    return next(iter(choices or same_function), None)


def _shown_by_listing(
    survey: _FactCollector, reading: _ReadTool, offered: ListedTool, is_new: bool
) -> Iterator[tuple[str, Any]]:
    """Yield what the listing adds to a reading. `is_new` means that its registration is unread."""
    if options := _listed_options(survey, reading, offered, is_new):
        yield "options", options
    wrappers = offered.origin.wrappers if offered.origin else ()
    if is_new and (guards := [*wrappers, *offered.guards]):
        yield "guards", guards
    tool, output = reading.tool, offered.output_schema
    # Without a known framework, source cannot tell whether the return type is sent.
    if is_new and tool and output == {} and tool.output.schema:
        yield "output", {}
    if tool is None or tool.has_explicit_schema:
        return
    signature, listed = tool.signature, property_names(offered.schema)
    supplied = []
    if offered.origin and tool.sets_signature:
        supplied = [p.name for p in signature.passed if p.name not in offered.origin.parameters]
        yield "supplied", supplied
    asked = [*signature.visible, *signature.unreadable]
    # A name that the function lacks is an alias or a model's field, and may stand for any other.
    if listed <= {each.name for each in signature.passed} and (
        hidden := [name for name in asked if name not in listed and name not in supplied]
    ):
        yield "hidden", hidden
    suspected = [name for name, each in signature.visible.items() if each.possible_injector]
    if shown := [name for name in suspected if name in listed]:
        yield "shown", shown


def _listed_options(
    survey: _FactCollector, reading: _ReadTool, listed: ListedTool, is_new: bool
) -> dict[str, Any]:
    """Return the options that the listing has, and that source could not tell."""
    options = reading.options
    unread = {use.option or use.role for use in options.keywords if use.unknown}
    found = {
        name: value
        for name, value in listed.options.items()
        if name not in options.values and (is_new or name in unread or "hints" in unread)
        if is_recorded_option(name, value)
    }
    own = reading.tool.spec.description if reading.tool else ""
    style = survey.settings.description
    differs = not all(each.is_omission for each in description_differences(own, listed, style))
    is_unread = is_new or "description" in unread or not own
    if listed.description and differs and is_unread and "description" not in options.values:
        docstring = docstrings.parse(listed.description)
        found["description"] = description_of(docstring, style or "full")
    return found
