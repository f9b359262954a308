"""Joins the outcomes of all source modules into one generated package."""

import json
import os
import re
from collections.abc import Sequence
from itertools import chain

from ..checks import project
from ..checks.servers import check_servers
from ..discover.candidates import Rank
from ..discover.flow.records import ProjectFlow
from ..emit import layout, output, render
from ..model.call_plan import CallPlan
from ..model.diagnostics import Diagnostic
from ..model.hashing import digest
from ..model.outcomes import FrozenTool, ToolOutcome
from ..runtime import providers
from ..runtime.frozen import FORMAT
from ..settings import Settings
from ..source.imports import imports_in
from ..source.modules import Modules
from . import findings
from .servers import Servers, hosted_entry
from .workers import BuiltModule

# An import that is in no function, since an edit to a body must change no output.
_UNINDENTED_IMPORT = re.compile(rb"\n(?:from|import) (?:.*\([^)]*\)|.*)")


def assemble(
    settings: Settings, sources: Modules, modules: list[BuiltModule], flow: ProjectFlow
) -> tuple[dict[str, bytes], list[Diagnostic], list[str], list[tuple[str, str, str, int]], int]:
    """Return the fields of a `Build`."""
    found = [tool for module in modules for tool in module.outcome.tools]
    offers = (each[:2] for server in flow.facts.servers for each in server.tools)
    sent = set() if settings.dispatch else set(offers)
    tools = _deduplicate([tool for tool in found if not tool.is_skipped], sent)
    tools = _without_repeats(tools, settings.dispatch)
    features = {key: text for each in modules for key, text in each.outcome.features.items()}
    traced = list(map(Servers(settings, flow.facts, tools, features).with_listed, flow.findings))
    tools = findings.with_guards(traced, tools)
    servers = Servers(settings, flow.facts, tools, features)
    diagnostics = [each for module in modules for each in module.outcome.diagnostics]
    diagnostics += [each for tool in tools for each in tool.diagnostics]
    diagnostics += servers.outdated(settings, sources)
    refused: set[int] = set()
    places = {(each.code, *each.location[:2]) for each in diagnostics}
    for diagnostic, tool in chain(
        project.find_duplicate_names(tools, None if settings.dispatch else servers.offered),
        project.find_unused_entries(settings, found, _has_errors(diagnostics)),
        findings.report(settings, sources, traced, tools, servers),
    ):
        refused.update([id(tool)] if tool else [])
        if tool or (diagnostic.code, *diagnostic.location[:2]) not in places:
            diagnostics.append(diagnostic)
    passed = [tool for tool in tools if id(tool) not in refused]
    frozen = [t.frozen for t in sorted(passed, key=lambda t: (t.name, t.source)) if t.frozen]
    entries = servers.entries([tool for tool in passed if tool.frozen])
    entries += (hosted_entry(e.file.module, e.outcome.hosted) for e in modules if e.outcome.hosted)
    whole = project.Project(settings, found, frozen, _has_errors(diagnostics), entries)
    diagnostics += [*project.check(whole), *check_servers(whole, sources)]

    ordered = sorted(
        set(diagnostics), key=lambda d: (d.location[:3], d.code, d.message, d.tool or "")
    )
    skipped = sorted({tool.source for tool in found if tool.is_skipped})
    declared = [(t.source, t.name, t.location.path, t.location.line) for t in tools]
    declared += servers.places(settings, sources)
    files = _package(settings, sources, modules, frozen, entries)
    return files, ordered, skipped, declared, len(frozen)


def _has_errors(diagnostics: Sequence[Diagnostic]) -> bool:
    return any(each.severity == "error" for each in diagnostics)


def _deduplicate(tools: Sequence[ToolOutcome], sent: set[tuple[str, str]]) -> list[ToolOutcome]:
    """If a function is registered in several ways under one name, keep the most explicit.

    A function that is only public or listed gives way to a marked one under any name, unless a
    framework sends it under its own. `sent` has the key and the name of each such tool.
    """
    best: dict[object, int] = {}
    for tool in tools:
        for key in (tool.source, (tool.source, tool.name)):
            best[key] = max(best.get(key, tool.rank), tool.rank)
    kept: dict[object, ToolOutcome] = {}
    for tool in tools:
        is_sent = (tool.key, tool.name) in sent
        group = (tool.source, tool.name) if is_sent or tool.rank >= Rank.MARKED else tool.source
        if tool.rank == best[group] or (is_sent and _is_redescribed(tool, tools)):
            record = tool.frozen and tool.frozen.record
            # Two listed classes that inherit one method each need a name of their own for it.
            owner = tool.key if tool.rank < Rank.MARKED else None
            kept.setdefault((tool.source, tool.name, record, tool.location, owner), tool)
    return list(kept.values())


def _is_redescribed(tool: ToolOutcome, tools: Sequence[ToolOutcome]) -> bool:
    """Whether a plainly listed function has another description where it is configured."""
    if tool.rank != Rank.LISTED:
        return False
    namesakes = (e for e in tools if (e.name, e.source) == (tool.name, tool.source))
    configured = (each for each in namesakes if each.rank == Rank.CONFIGURED)
    texts = {json.loads(e.frozen.record)["description"] for e in (tool, *configured) if e.frozen}
    return len(texts) > 1


def _without_repeats(tools: Sequence[ToolOutcome], is_dispatched: bool) -> list[ToolOutcome]:
    """Drop a hand-written definition that repeats another, or would take a marked tool's calls."""
    marked = {each.name for each in tools if is_dispatched and each.rank > Rank.WRITTEN}
    kept: dict[object, ToolOutcome] = {}
    for tool in tools:
        if tool.rank != Rank.WRITTEN or not tool.frozen:
            kept[id(tool)] = tool
        elif tool.name not in marked:
            record = json.loads(tool.frozen.record) | ({} if is_dispatched else {"source": None})
            kept.setdefault(json.dumps(record), tool)
    return list(kept.values())


def _package(
    settings: Settings,
    sources: Modules,
    modules: Sequence[BuiltModule],
    tools: Sequence[FrozenTool],
    servers: Sequence[object],
) -> dict[str, bytes]:
    # By identity, since two modules that register one function have equal plans.
    chosen = {id(tool.plan) for tool in tools}
    dispatched = [
        (module, plans)
        for module in modules
        if settings.dispatch
        and (plans := [plan for plan in module.outcome.plans if id(plan) in chosen])
    ]
    stems = layout.stems(module.file.module for module, _ in dispatched)
    packages = _imported_packages(settings, sources, [each.file.module for each, _ in dispatched])
    files = render.shared_files(
        [tool.plan for tool in tools], sorted(stems.values()), packages, settings
    )
    records = [tool.record for tool in tools]
    # With the accepted changes, `diff` can tell an old entry from a new one from this file alone.
    optional = {"servers": servers, "accepted_changes": settings.accepted_changes}
    more = {key: value for key, value in optional.items() if value}
    files["tools.json"] = layout.joined(lambda it: {"format": FORMAT, "tools": it, **more}, records)
    for name in settings.providers:
        definitions = [tool.definitions[name] for tool in tools if name in tool.definitions]
        files[f"schemas/{name}.json"] = layout.joined(providers.provider(name).collect, definitions)
    if not settings.dispatch:
        return files
    index = {plan.name: stems[module.file.module] for module, plans in dispatched for plan in plans}
    files["dispatch/__init__.json"] = f"{layout.fragment(dict(sorted(index.items())))}\n".encode()
    for module, plans in dispatched:
        paths = [f"dispatch/{stems[module.file.module]}.{suffix}" for suffix in ("py", "json")]
        files.update(zip(paths, _dispatch_files(settings, module, plans, paths), strict=True))
    return files


def _imported_packages(settings: Settings, sources: Modules, modules: list[str]) -> list[str]:
    """List the project's other top-level modules and packages that `modules` lead to.

    A model may read what their exceptions say. Imports are followed from one top-level module to
    the next, and not through packages, which may be large.
    """
    if sources.has_libraries():
        return []
    own = {name.partition(".")[0] for name in modules}
    # The output exists only after the first build.
    own.add(os.path.basename(settings.output))
    found: set[str] = set()
    ahead = list(modules)
    for name in ahead:
        if not ((file := sources.find(name)) and sources.is_readable(file)):
            continue
        lines = _UNINDENTED_IMPORT.findall(b"\n" + sources.data(file))
        text = b"".join(lines).decode(errors="replace")
        for imported, _ in imports_in(file, text):
            package = imported.partition(".")[0]
            if package not in own and package not in found and sources.find(imported):
                found.add(package)
                ahead.append(package)
    return sorted(found)


def _dispatch_files(
    settings: Settings, module: BuiltModule, plans: list[CallPlan], paths: list[str]
) -> tuple[bytes, ...]:
    """Render a dispatch module and its JSON, unless this run or an earlier one already has."""
    if len(plans) == len(module.outcome.plans):
        if module.rendered:
            return module.rendered
        existing = tuple(output.read(settings.output, path) or b"" for path in paths)
        if tuple(map(digest, existing)) == module.outcome.digests:
            return existing
    return render.dispatch(module.file.module, plans, settings.standalone)
