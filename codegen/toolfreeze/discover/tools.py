"""The entry to this stage: from one source module to its candidates, options and tool specs."""

from __future__ import annotations

from ..evaluate.hints import clear_typing_caches
from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import Scope
from ..settings import Settings
from ..source.errors import SourceError
from ..source.modules import File, Modules
from . import unparsable
from .candidates import CallSite, Candidate
from .decorators import Decorators
from .definitions import Definitions
from .flow.records import FlowFacts
from .listed import listed_in
from .markers import Marker, Markers
from .options import OptionReader, ToolOptions
from .registrations import with_facts
from .resolved import ResolvedTool, Resolver
from .search import ToolFinder


class ToolReader:
    """Reads the tools of one source module. It judges nothing: `checks` does that."""

    def __init__(
        self, settings: Settings, modules: Modules, file: File, facts: FlowFacts | None = None
    ) -> None:
        clear_typing_caches()
        self.interpreter = Interpreter(modules, settings.types)
        self._settings = settings
        self._file = file
        self._facts = facts or FlowFacts()
        self._decorators = Decorators(self.interpreter.names, settings.wrappers)
        self._resolver = Resolver(settings, self.interpreter, self._decorators)

    def search(self) -> list[Candidate | CallSite]:
        """Find the candidates and call sites.

        Raises SourceError if the file cannot be read, or does not parse and may hold tools.
        """
        names, file, patterns = self.interpreter.names, self._file, self._settings.decorators
        is_public = self._settings.discover == "public"
        listed = [each for each in self._settings.functions if each.startswith(f"{file.module}:")]
        is_wanted = is_public or bool(listed) or file.module in self._facts.registrations
        registrations = self._facts.registrations.get(file.module, ())
        definitions = Definitions(names, Markers(names, patterns, registrations))
        search = ToolFinder(names, definitions, is_public)
        try:
            scope = names.adopt(file)
        except SourceError as error:
            text = names.modules.rough_text(file)
            if is_wanted or unparsable.names_a_marker(text, patterns):
                raise
            body = () if error.too_large else unparsable.salvage(text)
            if search.run(Scope(file.module, "module", body, file=file), FlowFacts()):
                raise
            return []
        found = search.run(scope, self._facts)
        for pattern in listed:
            found += listed_in(names, definitions, scope, pattern)
        facts = self._facts.tools
        return [
            with_facts(names, each, facts[each.key])
            if isinstance(each, Candidate) and each.key in facts
            else each
            for each in found
        ]

    def options(self, candidate: Candidate) -> ToolOptions:
        """Read what the markers and the settings say of a candidate."""
        self.interpreter.restart()
        source, configured = candidate.function.source, self._settings.options
        settled = configured.get(source, {})
        reader = OptionReader(self.interpreter, candidate, settled.keys())
        reader.arguments.fix(candidate.injected)
        if renamed := candidate.assigned("__name__"):
            reader.read(Marker("__name__", keywords={"name": renamed}))
        for marker in filter(
            None, [*candidate.containers, *candidate.markers, candidate.later_assignments]
        ):
            reader.read(marker)
        setters = {
            option: decorator
            for option, attribute in (("name", "__name__"), ("description", "__doc__"))
            if option not in reader.values and option not in settled
            if (decorator := self._decorators.setter(candidate, attribute))
        }
        declared_name = reader.finish()
        name = self._prefix(candidate) + declared_name
        values = reader.values | {"name": name}
        keys = tuple(key for key in (name, source) if key in configured)
        for key in keys:
            values |= configured[key]
        return ToolOptions(
            candidate=candidate,
            name=values.pop("name"),
            declared_name=declared_name,
            values=values,
            settings_keys=keys,
            arguments=reader.arguments.given,
            fallback_description=reader.fallback_description,
            keywords=tuple(reader.keywords),
            unread_spreads=tuple(reader.unread_spreads),
            set_by_decorators=setters,
            has_artifact=reader.has_artifact,
        )

    def resolve(self, options: ToolOptions) -> ResolvedTool:
        """Build a tool's spec. Raises NotStaticError."""
        return self._resolver.resolve(options)

    def _prefix(self, candidate: Candidate) -> str:
        for module in (self._file.module, candidate.function.module):
            while module:
                if module in self._settings.prefixes:
                    return self._settings.prefixes[module]
                module = module.rpartition(".")[0]
        return ""
