"""Works out which facts a project needs, from its source and its framework's listing.

It runs none of the user's code: the caller supplies the listing, and answers the questions.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from .. import frameworks
from ..discover import recorded
from ..discover.candidates import Candidate, UnreadRegistration
from ..discover.features import feature_facts
from ..discover.flow.records import Server
from ..discover.options import ToolOptions
from ..discover.recorded import NeededFact
from ..discover.resolved import ResolvedTool
from ..discover.sites import expression_at
from ..discover.tools import ToolReader
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..live.answers import Unanswered
from ..live.comparison import is_told
from ..live.equivalence import description_differences, property_names
from ..live.listings import ListedTool
from ..live.listings.listed_tool import Listing
from ..model.facts import Fact, is_recorded_option
from ..model.pythons import cleandoc
from ..schema import docstrings
from ..settings import Settings
from ..source.errors import SourceError
from ..source.modules import Modules
from . import fact_files
from .cache import Cache
from .interpreter_limits import deep_recursion
from .listed_servers import ListedServers, keys_of
from .pipeline import source_files
from .tracing import Tracing


class RecordedFacts(NamedTuple):
    """The facts, those whose value is Unanswered, and the listed tools that have no source.

    `unlisted` names the servers and agents that would need a listing of their own.
    """

    facts: list[Fact]
    unanswered: list[Fact]
    foreign: list[ListedTool]
    unlisted: list[str]


class _Reading(NamedTuple):
    """One tool, as the source and the facts so far give it."""

    source: str
    options: ToolOptions
    tool: ResolvedTool | None
    questions: list[NeededFact]

    @property
    def key(self) -> str:
        return self.options.candidate.key


@deep_recursion()
def record(
    settings: Settings, listings: Sequence[Listing], answer: Callable[[NeededFact], object]
) -> RecordedFacts:
    """Gather the facts. `answer` gives a question's value, or Unanswered."""
    recorder = _Recorder(settings, listings, answer)
    readings = recorder.read([])
    listed: list[Fact] = []
    foreign: list[ListedTool] = []
    if listings:
        readings, listed, foreign = recorder.match(readings)
        listed += recorder.features()
        listed += () if foreign else recorder.registrations()
    facts = recorder.asked(readings)
    unanswered = [each for each in facts if isinstance(each.value, Unanswered)]
    unique = {each[:6]: each for each in facts + listed if each not in unanswered}
    return RecordedFacts(list(unique.values()), unanswered, foreign, sorted(recorder.unlisted))


class _Recorder:
    """Reads the sources as a build would, and remembers each answer."""

    def __init__(
        self,
        settings: Settings,
        listings: Sequence[Listing],
        answer: Callable[[NeededFact], object],
    ) -> None:
        self._settings = settings
        self._answer = cache(answer)
        stored = Cache(settings.folder)
        self._modules = Modules(settings.roots, None, stored)
        self._files = source_files(settings, self._modules)
        self._flow = Tracing(settings, self._modules, stored, self._files).flow()
        self._servers = ListedServers(self._flow.facts.servers, listings)
        self._listings = list(zip(self._servers.listed, listings, strict=True))
        self.unlisted: set[str] = set()
        # The hand-written definitions by name, each with its fact if source cannot tell it.
        self._handwritten: dict[str, Fact | None] = {}

    def asked(self, readings: list[_Reading]) -> list[Fact]:
        """Return the facts that some readings need, each with its answer."""
        questions = dict.fromkeys(question for each in readings for question in each.questions)
        return [each.fact._replace(value=self._answer(each)) for each in questions]

    def read(self, facts: Iterable[Fact]) -> list[_Reading]:
        settings = self._settings._replace(facts=fact_files.by_module(facts))
        modules, readings = self._modules, list[_Reading]()
        for file in self._files:
            # The build reports a file that does not parse.
            with suppress(SourceError):
                reader = ToolReader(settings, modules, file, self._flow.facts, is_recording=True)
                found = (each for each in reader.search() if isinstance(each, Candidate))
                readings += (self._reading(reader, each) for each in found)
                for each in reader.handwritten:
                    fact = each.unknown and recorded.definition_fact(reader.interpreter, each)
                    self._handwritten[each.name] = fact or None
        return readings

    def _reading(self, reader: ToolReader, candidate: Candidate) -> _Reading:
        options, tool, function = reader.options(candidate), None, candidate.function
        with suppress(NotStaticError, RecursionError):
            tool = reader.resolve(options)
        file = self._modules.find(function.module)
        is_skipped = file and "skip" in self._modules.pragmas(file).of(function.node)
        questions = [] if is_skipped else options.recorded.questions
        return _Reading(function.source, options, tool, questions)

    def match(
        self, readings: list[_Reading]
    ) -> tuple[list[_Reading], list[Fact], list[ListedTool]]:
        """Return the readings of the tools that stay, the facts of tools, and the foreign tools."""
        # A recorded name is needed to find a tool in the listing.
        if known := [e for e in self.asked(readings) if not isinstance(e.value, Unanswered)]:
            readings = self.read(known)
        modules = {file.module for file in self._files}
        pairs = [
            (server, each, _declared(each, own, listing))
            for server, listing in self._listings
            for own in [self._possible(server, listing, readings)]
            for each in listing.tools
            if not (
                server and each.is_handoff and any(is_told(each, *e) for e in server.other_tools)
            )
        ]
        # Read the functions that only the listing shows to be tools.
        seeds = [
            Fact(module, qualname, "tool", offered.name, "", "", {})
            for _, offered, declared in pairs
            for module, _, qualname in [offered.source.partition(":")]
            if qualname and module in modules and not declared
        ]
        seeded = {(e.source, e.options.name): e for e in self.read(known + seeds)} if seeds else {}
        kept: list[_Reading] = []
        facts: list[Fact] = []
        foreign: list[ListedTool] = []
        # By each server's source and each tool's key, the names that the tool is listed under.
        names = defaultdict[str, dict[str, list[str]]](dict)
        elsewhere = {id(e): self._servers.keys_elsewhere(e) for e in self._servers.listed}
        as_declared = {id(e) for _, offered, e in pairs if e and e.options.name == offered.name}
        for server, offered, declared in pairs:
            own = names[server.source if server else ""]
            if reading := declared or seeded.get((offered.source, offered.name)):
                own.setdefault(reading.key, []).append(offered.name)
                options, obstacles = reading.options, reading.options.candidate.obstacles
                is_new = not declared or any(isinstance(e, UnreadRegistration) for e in obstacles)
                value = dict(_shown_by_listing(self._settings, reading, offered, is_new))
                is_renamed = options.name != offered.name
                is_shared = id(reading) in as_declared or reading.key in elsewhere[id(server)]
                # Where only the name differs, and no call goes by it, the server's entry has it.
                if is_new or value or (is_renamed and (self._settings.dispatch or not is_shared)):
                    value |= {"shared": True} if is_renamed and is_shared and not is_new else {}
                    value = {"declared": options.name, **value} if declared else value
                    facts.append(options.recorded.tool_fact(offered.name, value))
                gone = [*value.get("hidden", ()), *value.get("supplied", ())]
                asked = [
                    each._replace(hidden=each.hidden.union(gone))
                    for each in reading.questions
                    if each.fact.kind != "parameter" or each.fact.name not in gone
                ]
                kept.append(reading._replace(questions=asked))
            elif fact := self._definition(offered):
                facts.append(fact)
                own.setdefault("", []).append(offered.name)
            else:
                foreign.append(offered)
        matched = {(each.source, each.options.name) for each in kept}
        listed = keys_of(self._servers.listed)
        others = self._servers.keys_elsewhere(*self._servers.listed)
        for reading in (e for e in readings if (e.source, e.options.name) not in matched):
            options = reading.options
            # One of our own tools is a tool whether or not a framework has it.
            is_ours = any(e.framework is frameworks.TOOLFREEZE for e in options.candidate.markers)
            may_be_anothers = self._servers.unlisted and reading.key not in listed
            if is_ours or may_be_anothers or reading.key in others:
                kept.append(reading)
            else:
                value = {"declared": options.name, "offered": False}
                facts.append(options.recorded.tool_fact(options.name, value))
        for server in filter(None, self._servers.listed):
            facts += self._offers(server, names[server.source], readings)
        return kept, facts, foreign

    def _possible(
        self, server: Server | None, listing: Listing, readings: list[_Reading]
    ) -> list[_Reading]:
        """Leave out the tools of other servers, whose names may be the same by chance."""
        others = self._servers.keys_elsewhere(server) - keys_of([server]) if server else set()
        sources = {each.source for each in listing.tools}
        return [each for each in readings if each.key not in others or each.source in sources]

    def _offers(
        self, server: Server, listed: dict[str, list[str]], readings: list[_Reading]
    ) -> Iterator[Fact]:
        """Yield what is true of only this server's tools, and so cannot be said of each tool."""
        declared = defaultdict[str, set[str]](set)
        for each in readings:
            declared[each.key].add(each.options.declared_name)
        offered = defaultdict[str, set[str]](set)
        for key, name, prefix in server.tools:
            offered[key].update(prefix + each for each in {name} & declared[key] or declared[key])
        elsewhere = self._servers.keys_elsewhere(server)
        # A lone server's own handler accounts for the tools that it lists by hand.
        has_handler = any(each.kind == "tools" for _, each in server.features)
        is_alone = has_handler and not self._servers.others(server)
        value = {}
        for key in sorted(offered | listed):
            names, known = set(listed.get(key, ())), offered[key]
            is_needed = (key in elsewhere or len(names) > 1) if known else not is_alone
            if is_needed and names != known:
                value[key] = sorted(names)
        if value:
            yield recorded.offers_fact(Interpreter(self._modules, {}), server)._replace(value=value)

    def _definition(self, tool: ListedTool) -> Fact | None:
        """Return the fact of a listed tool that is written by hand, where source cannot tell it."""
        fact = self._handwritten.get(tool.name)
        module, _, variable = (self._settings.live or "").partition(":")
        # A contract needs no function, so it can hold the tool of a lambda or of another package.
        has_function = tool.source and self._settings.dispatch
        is_unseen = not (has_function or tool.name in self._handwritten)
        if is_unseen and any(each.module == module for each in self._files):
            interpreter, variable = Interpreter(self._modules, {}), variable.partition(".")[0]
            scope = interpreter.names.scope(module)
            written = recorded.listed_by(scope, variable, tool.name) if scope else None
            fact = written and recorded.definition_fact(interpreter, written, variable)
        options = {k: each for k, each in tool.options.items() if is_recorded_option(k, each)}
        value = {"description": tool.description, "options": options, "output": tool.output_schema}
        kept = {key: each for key, each in value.items() if each}
        return fact and fact._replace(value={**kept, "schema": {"properties": {}, **tool.schema}})

    def features(self) -> Iterator[Fact]:
        """Yield the facts of the servers that were listed, of all that the sources make."""
        interpreter = Interpreter(self._modules, self._settings.types)
        for server, listing in self._listings:
            if server and listing.features:
                yield from feature_facts(interpreter, server, listing.features)

    def registrations(self) -> Iterator[Fact]:
        """Yield a fact for each call that source cannot follow, and a listing accounts for."""
        interpreter = Interpreter(self._modules, {})
        for each in (e for e in self._flow.findings if e.kind in recorded.RECORDED_FINDINGS):
            if unlisted := self._servers.unlisted_at(interpreter.names, each.site):
                self.unlisted.update(server.source for server in unlisted)
            else:
                call = expression_at(interpreter.names, each.site)
                yield recorded.registration_fact(interpreter, call)


def _declared(offered: ListedTool, readings: list[_Reading], listing: Listing) -> _Reading | None:
    """Find a listed tool among those that source shows: by its name, or else by its function."""
    same_function = [each for each in readings if each.source == offered.source]
    same_name = [each for each in same_function or readings if each.options.name == offered.name]
    renamed = [
        each for each in same_function if all(e.name != each.options.name for e in listing.tools)
    ]
    # A prefix is the usual reason for another name.
    renamed.sort(key=lambda each: not offered.name.endswith(each.options.name))
    choices = sorted(same_name, key=lambda each: -each.options.candidate.rank) or renamed
    return next(iter(choices or same_function), None)


def _shown_by_listing(
    settings: Settings, reading: _Reading, offered: ListedTool, is_new: bool
) -> Iterator[tuple[str, Any]]:
    """Yield what the listing adds to a reading. `is_new` means that its registration is unread."""
    is_edited = bool(reading.options.candidate.edits) and not settings.dispatch
    if options := _listed_options(settings, reading, offered, is_new, is_edited):
        yield "options", options
    if is_new and offered.guards:
        yield "guards", list(offered.guards)
    tool, output = reading.tool, offered.output_schema
    if is_edited:
        yield "schema", {"properties": {}, **offered.schema}
    is_unread = any(e.unknown for e in reading.options.keywords if e.role == "structured-output")
    if (is_edited or is_unread or (tool and tool.output.needs_listing)) and output is not None:
        yield "output", output
    # Without a known framework, source cannot tell whether the return type is sent.
    elif is_new and tool and output == {} and tool.output.schema:
        yield "output", {}
    if tool is None or tool.has_explicit_schema:
        return
    signature, listed = tool.signature, property_names(offered.schema)
    supplied = []
    if offered.source and tool.sets_signature:
        supplied = [p.name for p in signature.passed if p.name not in offered.parameters]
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
    settings: Settings, reading: _Reading, listed: ListedTool, is_new: bool, is_edited: bool
) -> dict[str, Any]:
    """Return the options that the listing has, and that source could not tell."""
    options = reading.options
    unread = {use.option or use.role for use in options.keywords if use.unknown}
    found = {
        name: value
        for name, value in listed.options.items()
        if is_edited or (name not in options.values and (is_new or unread & {name, "hints"}))
        if is_recorded_option(name, value)
    }
    own = reading.tool.spec.description if reading.tool else ""
    style = settings.description
    differs = not all(each.omitted for each in description_differences(own, listed, style))
    is_unread = (
        is_new or "description" in unread or not own
    ) and "description" not in options.values
    if listed.description and is_edited and not style:
        found["description"] = cleandoc(listed.description).strip()
    elif listed.description and (is_edited or (differs and is_unread)):
        docstring = docstrings.parse(listed.description)
        found["description"] = docstrings.description_of(docstring, style or "full")
    return found
