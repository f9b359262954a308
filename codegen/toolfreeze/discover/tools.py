"""The entry to this stage: from one source module to its candidates, options and tool specs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..evaluate.hints import clear_typing_caches
from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import ClassBinding, FunctionBinding, Scope
from ..model.diagnostics import Problem
from ..model.facts import Fact
from ..settings import Settings
from ..source.modules import File, Modules
from .candidates import Candidate, Found, Handwritten, ModuleProblem, Rank, UnreadRegistration
from .decorators import Decorators
from .definitions import Definitions, with_facts
from .flow.records import FlowFacts
from .given_arguments import GivenArguments
from .handwritten import defined_by_model, definitions_in
from .links import Linker
from .markers import Marker
from .options import MarkerReader, ToolOptions
from .prefilter import may_write_definitions
from .recorded import FactLookup, outdated, with_recorded
from .resolved import Resolver
from .search import listed_in, tools_in
from .sites import definition_at


class ToolReader:
    """Reads the tools of one source module.

    With `is_recording`, it asks for every fact that source cannot tell, stored or not.
    """

    def __init__(
        self,
        settings: Settings,
        modules: Modules,
        file: File,
        facts: FlowFacts,
        *,
        is_recording: bool = False,
    ) -> None:
        clear_typing_caches()
        self.interpreter = Interpreter(modules, settings.types)
        # The definitions that `search` found, as source gives them.
        self.handwritten: list[Handwritten] = []
        self._settings, self._file, self._facts = settings, file, facts
        self._lookup = partial(FactLookup, settings, self.interpreter, is_recording=is_recording)
        self._decorators = Decorators(self.interpreter.names, settings.wrappers)
        self.resolve = Resolver(settings, self.interpreter, self._decorators).resolve

    def search(self) -> list[Found]:
        """Find the candidates, and the problems that belong to none of them. Raises SourceError."""
        names, settings, module = self.interpreter.names, self._settings, self._file.module
        scope = names.adopt(self._file)
        registrations = self._facts.registrations.get(module, ())
        definitions = Definitions(names, settings.decorators, registrations)
        found = tools_in(definitions, scope, self._facts, settings.discover == "public")
        for pattern in (each for each in settings.functions if each.startswith(f"{module}:")):
            found += listed_in(definitions, scope, pattern)
        if may_write_definitions(names.modules.text(self._file).text):
            self.handwritten = definitions_in(self.interpreter, scope)
        for site in self._facts.instances.get(module, ()):
            if isinstance(each := definition_at(names, site), ClassBinding):
                self.handwritten += defined_by_model(self.interpreter, each)
        linker = Linker(settings, self.interpreter, definitions)
        for tool in with_recorded(settings, self.interpreter, scope, self.handwritten):
            found += [tool] if isinstance(tool, ModuleProblem) else linker.found(tool)
        undeclared = [each for each in settings.facts.get(module, ()) if each.is_undeclared_tool]
        return [*self._completed(found), *self._only_listed(scope, undeclared)]

    def _completed(self, found: list[Found]) -> Iterator[Found]:
        """Add to each candidate what the rest of the project and its listing say of it."""
        for each in found:
            if not isinstance(each, Candidate):
                yield each
            elif facts := self._facts.tools.get(each.key):
                yield from self._as_listed(with_facts(self.interpreter.names, each, facts))
            else:
                yield from self._as_listed(each)

    def _as_listed(self, candidate: Candidate) -> Iterator[Candidate]:
        """Yield a candidate once for each name that the listing has it under."""
        recorded = self._lookup(candidate.function)
        if listings := recorded.stored("tool"):
            # Format 1 has the name without its mounts' prefix.
            options = self.options(candidate)
            names = (options.name, options.declared_name)
            listings = [each for each in listings if each.value.get("declared") in names]
        if not listings:
            yield candidate
        obstacles = tuple(e for e in candidate.obstacles if not isinstance(e, UnreadRegistration))
        for each in listings:
            if each.value.get("offered", True) or not recorded.is_current(each):
                rank = max(candidate.rank, Rank.LISTED)
                yield replace(candidate, obstacles=obstacles, rank=rank, listing=each)

    def _only_listed(self, module: Scope, listings: list[Fact]) -> Iterator[Found]:
        """Yield a candidate for each tool of the module that source does not show to be one."""
        names, scopes = self.interpreter.names, module.nested() if listings else ()
        defined = (each for scope in scopes for each in scope.definitions)
        functions = {each.qualname: each for each in defined if isinstance(each, FunctionBinding)}
        definitions = Definitions(names, self._settings.decorators)
        for each in listings:
            if function := functions.get(each.function):
                yield replace(definitions.candidate(function, Rank.MARKED), listing=each)
            else:
                yield ModuleProblem(*outdated(each)[:2])

    def options(self, candidate: Candidate) -> ToolOptions:
        """Read what the markers, the recorded facts and the settings say of a candidate."""
        self.interpreter.restart()
        arguments = GivenArguments(self.interpreter, fixed=set(candidate.injected))
        options = ToolOptions(candidate, self._lookup(candidate.function), arguments)
        settled = self._settings.options.get(candidate.function.source, {})
        reader = MarkerReader(options, settled.keys())
        if candidate.handwritten:
            _read_handwritten(options, candidate.handwritten)
        elif renamed := candidate.assigned("__name__"):
            reader.read(Marker("__name__", keywords={"name": renamed}))
        markers = [*candidate.containers, *candidate.markers, candidate.later_assignments]
        for marker in filter(None, markers):
            reader.read(marker)
        setters = options.set_by_decorators = {
            option: decorator
            for option, attribute in (("name", "__name__"), ("description", "__doc__"))
            if option not in options.values and option not in settled
            if (decorator := self._decorators.setter(candidate, attribute))
        }
        options.declared_name = reader.finish()
        self._configure(options, self._prefix(candidate) + options.declared_name)
        if candidate.listing:
            self._apply_listing(options, candidate.listing)
        options.is_redocumented = "description" in setters
        if options.recorded.stored("docstring"):
            setters.pop("description", None)
        return options

    def _configure(self, options: ToolOptions, name: str) -> None:
        """Give a tool its name, and let the `options` setting override what has been read."""
        configured = self._settings.options
        options.values["name"] = name
        for key in (name, options.candidate.function.source):
            if key in configured:
                options.values.update(configured[key])
                options.settings_keys.append(key)
        options.name = options.values.pop("name")

    def _apply_listing(self, options: ToolOptions, listing: Fact) -> None:
        """Apply what only the framework's listing shows."""
        recorded, values = options.recorded, listing.value.get("options", {})
        if not recorded.is_current(listing):
            recorded.problems.append(outdated(listing))
        for guard in listing.value.get("guards", ()) if self._settings.dispatch else ():
            recorded.problems.append(Problem("listed-guard", f"frozen calls would skip {guard}"))
        # The listing has every hint, so those that could not be read are no longer missing.
        options.keywords = [
            use
            for use in options.keywords
            if not (use.unknown and (use.role == "hints" or use.option in ("name", *values)))
            or use.option == "requires_confirmation"
        ]
        for option in ("name", *values):
            options.set_by_decorators.pop(option, None)
        options.arguments.hidden.update(listing.value.get("hidden", ()))
        options.values.update(values)
        self._configure(options, listing.name)

    def _prefix(self, candidate: Candidate) -> str:
        """Return the prefix that the settings give a tool, or else the one that its mounts do."""
        for module in (self._file.module, candidate.function.module):
            while module:
                if module in self._settings.prefixes:
                    return self._settings.prefixes[module]
                module = module.rpartition(".")[0]
        facts = self._facts.tools.get(candidate.key)
        return facts.prefix if facts else ""


def _read_handwritten(options: ToolOptions, written: Handwritten) -> None:
    definition, arguments = written.definition, options.arguments
    options.values |= {"name": written.name, "description": definition.description}
    options.values |= definition.options
    # A stand-in has no parameters to validate.
    if options.candidate.function.node.params:
        arguments.schema, arguments.model = definition.schema, written.model
        arguments.convention = written.convention
        arguments.hidden |= written.hidden
