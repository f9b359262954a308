"""Takes one source module through the stages: discover, check, describe and plan."""

import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any, TypeVar

from ..checks import rules
from ..checks.clients import SentTool
from ..checks.project import SOURCE_TOO_LARGE, SYNTAX_ERROR, check_module
from ..checks.registration import UNREADABLE_FEATURE
from ..checks.reporter import FileReporter, ToolReporter
from ..checks.signatures import BAD_SCHEMA, explain_failure, unreadable_type
from ..discover.candidates import Candidate, ModuleProblem
from ..discover.features import FeatureReader
from ..discover.flow.records import Feature, FlowFacts
from ..discover.guards import own_guards
from ..discover.resolved import ResolvedTool, own_policies
from ..discover.tools import ToolReader
from ..emit.layout import fragment
from ..emit.planner import Planner
from ..evaluate.errors import NotStaticError
from ..evaluate.folding import current_set_order, set_order
from ..evaluate.hidden import Hiding
from ..evaluate.hints import clear_typing_caches
from ..model.diagnostics import Diagnostic
from ..model.outcomes import FrozenTool, ModuleOutcome, ToolOutcome
from ..runtime.options import is_listed
from ..schema import dialects, limits
from ..schema.describe import describe
from ..settings import Settings
from ..source.errors import SourceError
from ..source.modules import File, Modules
from ..source.text import Position
from .interpreter_limits import deep_recursion

_T = TypeVar("_T")
# A computation that yields at the end of each stage, and returns its result.
_Staged = Generator[None, None, _T]


def freeze(settings: Settings, modules: Modules, file: File, facts: FlowFacts) -> ModuleOutcome:
    """Freeze every tool that one source file defines or registers."""
    modules.start_consulting()
    modules.find(file.module)
    features: dict[str, str] = {}
    hosted: tuple[str, ...] = ()
    try:
        with (
            deep_recursion(),
            warnings.catch_warnings(action="ignore"),
            set_order(is_reversed=False),
        ):
            freezer = _ModuleFreezer(settings, modules, file, facts)
            tools, diagnostics = freezer.freeze()
            hosted = freezer.reader.hosted
            for each in facts.features.get(file.module, ()):
                features[each.key], unread = freezer.feature(each)
                diagnostics += unread
    except SourceError as error:
        rule = SOURCE_TOO_LARGE if error.too_large else SYNTAX_ERROR
        position = Position(error.line, error.column, 1)
        location = FileReporter(settings, modules, file).location_at(position)
        tools, diagnostics = [], [rule.diagnostic(str(error), location)]
    modules.release(file)
    dependencies = modules.dependencies()
    used = facts.digest_for(file.module, (each.key for each in tools))
    reported = tuple(dict.fromkeys(diagnostics))
    return ModuleOutcome(tuple(tools), reported, dependencies, (), used, features, hosted)


def _stage_by_stage(jobs: list[_Staged[_T]]) -> list[_T]:
    """Run the first stage of every job, then the second, and so on. Return the results in order.

    A stage's code then stays in the processor's cache, which all of the stages together outgrow.
    """
    results: dict[_Staged[_T], _T] = {}
    while waiting := [each for each in jobs if each not in results]:
        for job in waiting:
            try:
                next(job)
            except StopIteration as end:
                results[job] = end.value
    return [results[each] for each in jobs]


class _ModuleFreezer:
    def __init__(self, settings: Settings, modules: Modules, file: File, facts: FlowFacts) -> None:
        self._settings = settings
        self._modules = modules
        self._file = file
        self._facts = facts
        self._order = current_set_order()
        self._search_used_sets = False
        self.reader = ToolReader(settings, modules, file, facts)
        self._reporter = cache(partial(FileReporter, settings, modules))

    def freeze(self) -> tuple[list[ToolOutcome], list[Diagnostic]]:
        found = self.reader.search()
        self._search_used_sets = bool(self._order.uses)
        candidates = [each for each in found if isinstance(each, Candidate)]
        diagnostics: list[Diagnostic] = []
        if candidates:
            diagnostics += self._reported(check_module(self._settings, self._modules, self._file))
            if any(each.severity == "error" for each in diagnostics):
                return [], diagnostics
        diagnostics += self._reported(each for each in found if isinstance(each, ModuleProblem))
        return _stage_by_stage([self._outcome(each) for each in candidates]), diagnostics

    @cached_property
    def _reversed(self) -> tuple[ToolReader, list[Candidate]]:
        reader = ToolReader(self._settings, self._modules, self._file, self._facts)
        return reader, [each for each in reader.search() if isinstance(each, Candidate)]

    def _reordered(self, tool: ResolvedTool) -> dict[str, Any] | None:
        """Describe a tool with sets in the opposite order. What differs changes at each launch."""
        with set_order(is_reversed=True), suppress(Exception):
            reader, candidates = self._reversed
            same = (reader.options(each) for each in candidates if each.key == tool.candidate.key)
            clear_typing_caches()
            again = reader.resolve(next(each for each in same if each.name == tool.spec.name))
            return describe(again.spec, again.output.schema).record
        return None

    def feature(self, feature: Feature) -> tuple[str, list[Diagnostic]]:
        """Return a feature's JSON, and a diagnostic for each part that source cannot tell."""
        reader = FeatureReader(self.reader.interpreter, feature)
        module, *span = feature.site
        text = fragment(reader.read(self._settings.facts.get(module, ())))
        reporter = self._reporter(self._modules.find(module) or self._file)
        found = (reporter.diagnostic_at(UNREADABLE_FEATURE, each, *span) for each in reader.unread)
        return text, [each for each in found if each]

    def _reported(self, problems: Iterable[ModuleProblem]) -> Iterator[Diagnostic]:
        reporter = self._reporter(self._file)
        for rule, message, node in problems:
            if diagnostic := reporter.diagnostic(rules.BY_NAME[rule], message, node):
                yield diagnostic

    def _outcome(self, candidate: Candidate) -> _Staged[ToolOutcome]:
        function = candidate.function
        file = self._modules.find(function.module) or self._file
        report = ToolReporter(self._reporter(file), function.node, function.source)
        hiding = Hiding(self.reader.interpreter.names, self._settings.inject)
        # A stand-in has none of its function's parameters.
        linked = candidate.handwritten.inject_entries if candidate.handwritten else ()
        outcome = ToolOutcome(
            function.name,
            function.source,
            int(candidate.rank),
            report.location,
            key=candidate.key,
            registries=candidate.handwritten.registries if candidate.handwritten else (),
            is_conditional=candidate.is_conditional,
            has_recorded_schema="schema" in candidate.listed,
            pragmas=tuple(sorted(report.pragmas)),
            inject_entries=(*linked, *hiding.entries_for(function.node.params, function.header)),
        )
        report.extend(candidate.obstacles)
        # Silencing an obstacle leaves the function out. It must not turn it into a tool.
        if "skip" in report.pragmas or (candidate.obstacles and not report.diagnostics):
            return outcome._replace(is_skipped=True)
        yield
        earlier_uses = self._order.uses
        try:
            options = self.reader.options(candidate)
            outcome = outcome._replace(
                name=options.name,
                option_keys=tuple(options.settings_keys),
                declared_name=options.declared_name,
                tags=options.tags,
                guards=tuple(own_guards(self.reader.interpreter.names, options)),
            )
            report.check(options)
            tool = self.reader.resolve(options)
            report.check(tool)
            report.extend(tool.problems)
            for name, why in tool.signature.unreadable.items():
                report.extend([unreadable_type(why, f"parameter {name}", name)])
            policies = own_policies(self.reader.interpreter.names, tool)
            uses_sets = self._search_used_sets or self._order.uses > earlier_uses
            yield
            frozen = yield from self._freeze_tool(tool, report, uses_sets)
            # The keys of a TypedDict are parameters too.
            entries = (*linked, *hiding.entries_for(tool.signature.passed, tool.signature.point))
            outcome = outcome._replace(frozen=frozen, policies=policies, inject_entries=entries)
        except NotStaticError as error:
            report.extend([unreadable_type(error, function.name)])
        except RecursionError:
            report.add(BAD_SCHEMA, "its types are nested too deeply")
        return outcome._replace(diagnostics=tuple(report.diagnostics))

    def _freeze_tool(
        self, tool: ResolvedTool, report: ToolReporter, uses_sets: bool
    ) -> _Staged[FrozenTool | None]:
        try:
            clear_typing_caches()
            description = describe(tool.spec, tool.output.schema)
            hidden = sorted(each.name for each in tool.spec.hidden)
            serialized = fragment(description.record | ({"hidden": hidden} if hidden else {}))
        except Exception as error:
            report.extend(explain_failure(tool.spec, error))
            return None
        yield
        report.check(description)
        report.check(
            SentTool(tool, description.record, self._reordered(tool) if uses_sets else None)
        )
        # The steps counted so far are those of the last tool that was resolved.
        self.reader.interpreter.restart()
        planner = Planner(self.reader.interpreter, tool, report)
        plan = planner.plan(description, is_dispatched=self._settings.dispatch)
        yield
        record, definitions, usage = description.record, {}, {}
        for provider, strict in tool.providers.items():
            if not is_listed(record, provider):
                continue
            definition, problems = dialects.definition(description, provider, strict)
            report.extend(problems)
            if definition is not None:
                definitions[provider] = fragment(definition)
                usage[provider] = limits.usage(definition, provider)
        return None if report.failed else FrozenTool(serialized, definitions, usage, plan)
