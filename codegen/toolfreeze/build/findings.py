"""Reports what was found by following values through the project, once the tools are known."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse

from ..checks import protections
from ..checks.reporter import FileReporter
from ..discover.flow.records import Finding, Site
from ..discover.guards import CONDITION
from ..discover.recorded import RECORDED_FINDINGS, is_accounted_for
from ..discover.sites import expression_at
from ..emit.layout import fragment
from ..evaluate.interpreter import Interpreter
from ..model.diagnostics import Diagnostic
from ..model.outcomes import ToolOutcome
from ..settings import Settings
from ..source.modules import Modules
from .servers import Servers

_MAX_NAMES = 5
# A guard's name leaves out the variables that lead to it, which may be renamed, and any remark.
_INCIDENTAL = re.compile(r"\w+\.(?=\w)|, which .*")
_GUARDS = ("protection", "possible-protection", "server-protection", "conditional")


def report(
    settings: Settings,
    modules: Modules,
    findings: Iterable[Finding],
    tools: Sequence[ToolOutcome],
    servers: Servers,
) -> Iterator[tuple[Diagnostic, ToolOutcome | None]]:
    """Yield each diagnostic, with the tool that it refuses if it is an error.

    An error is reported for each tool that it covers, and a warning once. Both list the tools.
    """
    by_key = _by_key(tools)
    for finding in filterfalse(servers.accounts_for, findings):
        if finding.kind in RECORDED_FINDINGS and finding.site.module in settings.facts:
            interpreter = Interpreter(modules, {})
            call = expression_at(interpreter.names, finding.site)
            if is_accounted_for(settings, interpreter, call):
                continue
        if finding.kind == "edited" and settings.dispatch:
            continue
        if finding.kind == "unfollowed" and finding.tools and finding.tools <= by_key.keys():
            continue
        rule, template = protections.FINDINGS[finding.kind]
        covered = [t for t in _covered(finding, by_key) if not rule.is_ignored(t.pragmas)]
        if finding.kind == "renames" and not finding.prefix:
            # Where the settings rename a tool, nothing shows that they do so wrongly.
            covered = list(filterfalse(servers.is_renamed, covered))
        file = modules.find(finding.site.module)
        if file is None or not (covered or "{tools}" not in template):
            continue
        reporter = FileReporter(settings, modules, file)
        lost = ", ".join(sorted({each for tool in covered for each in tool.policies}))
        message = template.format(subject=finding.subject, tools=_names(covered), lost=lost)
        diagnostic = reporter.diagnostic_at(rule, message, *finding.site[1:])
        if diagnostic and covered and rule.severity == "error":
            yield from ((diagnostic._replace(tool=each.source), each) for each in covered)
        elif diagnostic:
            yield diagnostic._replace(tool=covered[0].source if len(covered) == 1 else None), None


def with_guards(findings: Sequence[Finding], tools: Sequence[ToolOutcome]) -> list[ToolOutcome]:
    """Name in each tool's record what guards it, so that `diff` notices when one goes."""
    # By site, since one may be reached many times. All of a tool's conditions count as one guard.
    guards: dict[int, set[tuple[str, Site | None]]] = {
        id(tool): {(name, None) for name in tool.guards} for tool in tools
    }
    by_key = _by_key(tools)
    for each in (e for e in findings if e.kind in _GUARDS and e.guard is not None):
        name = each.guard or _INCIDENTAL.sub("", each.subject)
        guard = (name, each.site) if name else (CONDITION, None)
        for tool in _covered(each, by_key):
            guards[id(tool)].add(guard)
    guarded = []
    for tool in tools:
        if tool.frozen and (names := sorted(name for name, _ in guards[id(tool)])):
            record = fragment(json.loads(tool.frozen.record) | {"guards": names})
            tool = tool._replace(frozen=tool.frozen._replace(record=record))
        guarded.append(tool)
    return guarded


def _by_key(tools: Sequence[ToolOutcome]) -> dict[str, list[ToolOutcome]]:
    by_key: dict[str, list[ToolOutcome]] = {}
    for tool in tools:
        # A module that was not followed to its end names all of its tools, as `module:`.
        for key in (tool.key, tool.key.partition(":")[0] + ":"):
            by_key.setdefault(key, []).append(tool)
    return by_key


def _covered(finding: Finding, by_key: dict[str, list[ToolOutcome]]) -> list[ToolOutcome]:
    held = {id(tool): tool for key in sorted(finding.tools) for tool in by_key.get(key, ())}
    return [tool for tool in held.values() if _covers(finding, tool)]


def _covers(finding: Finding, tool: ToolOutcome) -> bool:
    match finding.kind:
        case "handed-over":
            return bool(tool.policies)
        case "conditional":
            # The search of its own module has reported it already.
            return not tool.is_conditional
        case "edited":
            return not tool.has_recorded_schema
        case "renames" if finding.prefix:
            return finding.prefix not in tool.name
    names = (tool.name, tool.declared_name)
    return finding.selection is None or finding.selection.covers(names, tool.tags)


def _names(tools: Sequence[ToolOutcome]) -> str:
    names = sorted({each.name for each in tools})
    if len(names) > _MAX_NAMES:
        names[_MAX_NAMES:] = [f"{len(names) - _MAX_NAMES} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
