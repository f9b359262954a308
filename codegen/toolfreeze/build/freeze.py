"""Takes one source module through resolving, checking and describing."""

import json
import re
import sys
import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

from ..checks.findings import Findings, diagnostic, is_silenced
from ..discover.candidates import Candidate, Remark
from ..discover.signature import explain
from ..discover.tools import Resolver
from ..emit.layout import fragment
from ..emit.planner import Planner, Resolved
from ..evaluate.errors import NotStaticError
from ..evaluate.hints import forget_spellings
from ..model.diagnostics import Diagnostic
from ..model.outcomes import Frozen, Outcome, Result
from ..model.spec import ToolSpec
from ..schema import dialects, limits, plain
from ..schema.describe import Description, describe, describe_output
from ..settings import Settings
from ..source.modules import File, Modules
from ..source.text import Position, SourceError

# Enough for the deepest source that is within the limits.
_RECURSION_LIMIT = 6000


def freeze(settings: Settings, modules: Modules, file: File) -> Result:
    modules.consulted = {file.module}
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        with warnings.catch_warnings(action="ignore"):
            outcomes, diagnostics = _Module(settings, modules, file).freeze()
    except SourceError as problem:
        outcomes, diagnostics = [], [unreadable(problem, settings, modules, file)]
    finally:
        sys.setrecursionlimit(limit)
    states = {name: modules.state(name) for name in sorted(modules.consulted)}
    modules.release(file)
    return Result(
        outcomes=outcomes, diagnostics=[list(each) for each in diagnostics], states=states
    )


def unreadable(
    problem: SourceError, settings: Settings, modules: Modules, file: File
) -> Diagnostic:
    try:
        text = modules.text(file)
    except SourceError:
        text = None
    rule = "source-too-large" if problem.too_large else "syntax-error"
    return diagnostic(
        rule, str(problem), settings, file.path, text, Position(problem.line, problem.column, 1)
    )


class _Module:
    def __init__(self, settings: Settings, modules: Modules, file: File) -> None:
        self._settings = settings
        self._modules = modules
        self._file = file
        self._resolver = Resolver(settings, modules, file)
        self._remarked: Counter[object] = Counter()
        self._outputs: dict[str, list[tuple[Any, dict[str, Any] | None]]] = {}

    def freeze(self) -> tuple[list[Outcome], list[Diagnostic]]:
        everything = list(self._resolver.search())
        tools = [each for each in everything if isinstance(each, Candidate)]
        if tools and (why := self._why_not_importable()):
            return [], [diagnostic("not-importable", why, self._settings, self._file.path)]
        loose = [self._remark(each) for each in everything if isinstance(each, Remark)]
        if tools and self._settings.standalone:
            loose.append(self._import_of_ours())
        return [self._outcome(each) for each in tools], list(dict.fromkeys(filter(None, loose)))

    def _import_of_ours(self) -> Diagnostic | None:
        text, pattern = self._modules.text(self._file), r"(?m)^(?:from|import) toolfreeze\b"
        position = text.search(pattern, None, 0, skip=0)
        why = "the output is standalone, but this module imports toolfreeze"
        return (
            self._placed("not-standalone", why, position) if re.search(pattern, text.code) else None
        )

    def _why_not_importable(self) -> str | None:
        module = self._file.module
        if not module:
            return "its path is not a module name below any of the `roots`"
        if self._modules.find(module) != self._file:
            return f"the name {module} finds another file"
        return None

    def _remark(self, remark: Remark) -> Diagnostic | None:
        text, owner = self._modules.text(self._file), remark.point.scope.owner
        called = re.escape(remark.called.rpartition(".")[2])
        head = remark.given.partition(".")[0]
        # The arguments may go on over several lines.
        given = rf"(?:.|(?<=[(,])\n){{0,400}}?\b{head}\b" if head.isidentifier() else ""
        pattern = rf"(?<!def )\b{called}(?=\({given})"
        start = (owner.name, owner.node["nth"]) if owner else (None, 0)
        position = text.search(pattern, *start, skip=self._remarked[pattern, owner])
        self._remarked[pattern, owner] += 1
        return self._placed(remark.rule, remark.message, position)

    def _placed(self, rule: str, message: str, position: Position) -> Diagnostic | None:
        text = self._modules.text(self._file)
        pragmas = text.pragmas_at(position.line)
        if "skip" in pragmas or is_silenced(rule, self._settings, pragmas):
            return None
        return diagnostic(rule, message, self._settings, self._file.path, text, position)

    def _outcome(self, found: Candidate) -> Outcome:
        function = found.function
        home = self._modules.find(function.module) or self._file
        findings = Findings(
            self._settings,
            home.path,
            self._modules.text(home),
            function.name,
            function.node["nth"],
            function.source,
        )
        outcome = Outcome(
            name=function.name,
            source=function.source,
            rank=int(found.rank),
            keys=[],
            where=list(findings.placed("duplicate-name", "")),
            diagnostics=[],
            skipped=False,
            frozen=None,
        )
        for refusal in found.refusals:
            findings(*refusal)
        # A refusal that is silenced leaves the function out: it does not make a tool of it.
        if "skip" in findings.pragmas or (found.refusals and not findings.diagnostics):
            outcome["skipped"] = True
            return outcome
        try:
            overrides = self._resolver.overrides(found, findings)
            outcome["name"], outcome["keys"] = overrides.options["name"], overrides.keys
            findings.check_name(outcome["name"])
            if found.is_conditional:
                findings("conditional-tool", f"{outcome['name']} is a tool only under a condition")
            outcome["frozen"] = self._frozen(
                self._resolver.resolve(found, overrides, findings), findings
            )
        except NotStaticError as problem:
            findings(*explain(problem, function.name))
        except RecursionError:
            findings("bad-schema", "its types are nested too deeply")
        outcome["diagnostics"] = [list(each) for each in findings.diagnostics]
        return outcome

    def _frozen(self, tool: Resolved, findings: Findings) -> Frozen | None:
        spec = tool.spec
        described = self._described(spec, findings)
        if described is None:
            return None
        for name in described.undocumented:
            findings("undocumented-parameter", f"the parameter {name} has no description", name)
        for name, read in tool.signature.read.items():
            for why in dict.fromkeys(
                each for provenance in read.provenance.reach() for each in provenance.dropped
            ):
                findings("unfoldable-description", f"parameter {name}: {why}", name)
        record = described.record
        validator = None if spec.model else plain.freeze(described.core_schema)
        plan = Planner(self._resolver.interpreter, tool, findings).plan(
            validator, described.omissible
        )
        frozen = Frozen(record=fragment(record), definitions={}, usage={}, plan=plan)
        for provider in self._settings.providers:
            definition, problems = dialects.definition(record, provider, self._settings.strict)
            for problem in problems:
                findings(problem.kind, problem.message, problem.parameter)
            if definition is not None:
                frozen["definitions"][provider] = fragment(definition)
                frozen["usage"][provider] = limits.usage(definition, provider)
        return None if findings.failed else frozen

    def _described(self, spec: ToolSpec, findings: Findings) -> Description | None:
        try:
            described = _describe(spec, self._output(spec.returns))
            json.dumps(described.record, allow_nan=False)
        except Exception as problem:
            self._blame(spec, problem, findings)
            return None
        return described

    def _output(self, returns: Any) -> dict[str, Any] | None:
        # Equal types may differ in the order of a union, and types of one text in their classes.
        alike = self._outputs.setdefault(repr(returns), [])
        for hint, schema in alike:
            if hint == returns:
                return schema
        forget_spellings()
        alike.append((returns, describe_output(returns)))
        return alike[-1][1]

    def _blame(self, spec: ToolSpec, problem: Exception, findings: Findings) -> None:
        """Pydantic does not say which parameter it refused, so each is tried alone."""
        causes: dict[str | None, Exception] = {}
        for parameter in spec.parameters:
            try:
                json.dumps(
                    _describe(replace(spec, parameters=(parameter,)), None).record, allow_nan=False
                )
            except Exception as cause:
                causes[parameter.name] = cause
        for name, error in (causes or {None: problem}).items():
            start = f"parameter {name}" if name else "its arguments"
            said = re.split(r"\n\n|\. Set `|For further information", str(error))[0]
            if isinstance(error, NotStaticError):
                findings(*explain(error, start), name)
            elif getattr(error, "code", None) in (
                "schema-for-unknown-type",
                "invalid-for-json-schema",
            ):
                findings(*explain(NotStaticError(said), start), name)
            else:
                findings("bad-schema", f"{start}: {said}", name)


def _describe(spec: ToolSpec, output: dict[str, Any] | None) -> Description:
    forget_spellings()
    return describe(spec, output)
