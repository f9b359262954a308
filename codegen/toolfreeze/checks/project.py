"""The rules that only a view of every tool can apply."""

import os
from collections.abc import Iterator, Sequence

from ..model.diagnostics import Diagnostic
from ..model.outcomes import Outcome
from ..settings import Settings
from .findings import diagnostic, is_silenced

# Below this rank, a function is only listed: whatever says more of it stands in its place.
_MARKED = 2


def distinct(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """One outcome for a function that was found in several ways under one name."""
    best: dict[object, int] = {}
    for each in outcomes:
        for key in (each["source"], (each["source"], each["name"])):
            best[key] = max(best.get(key, each["rank"]), each["rank"])
    kept: dict[object, Outcome] = {}
    for each in outcomes:
        rival = each["source"] if each["rank"] < _MARKED else (each["source"], each["name"])
        if each["rank"] == best[rival]:
            record = each["frozen"] and each["frozen"]["record"]
            kept.setdefault((each["source"], each["name"], record, *each["where"]), each)
    return list(kept.values())


def duplicates(outcomes: Sequence[Outcome]) -> Iterator[tuple[Outcome, Diagnostic]]:
    by_name: dict[str, list[Outcome]] = {}
    for each in outcomes:
        by_name.setdefault(each["name"], []).append(each)
    for name, sharing in by_name.items():
        for each in sharing if len(sharing) > 1 else ():
            other = next(other for other in sharing if other is not each)
            _, _, _, path, line, *_ = other["where"]
            message = f"the name {name!r} is also that of {other['source']} ({path}:{line})"
            if other["where"] == each["where"]:
                message = f"{name} is registered twice, differently: settle that under `options`"
            yield each, Diagnostic(*each["where"])._replace(message=message)


def as_a_whole(
    settings: Settings, found: Sequence[Outcome], passed: Sequence[Outcome], has_errors: bool
) -> Iterator[Diagnostic]:
    from ..schema.limits import request_problems

    problems = []
    if not passed and not has_errors:
        remedy = "mark functions with `@tool`, or pass --public to take every public function"
        why = (
            remedy
            if settings.discover == "marked"
            else "even with --public, the sources define no public function"
        )
        problems.append(("no-tools", f"no tools were found: {why}"))
    used = {key for each in found for key in each["keys"]}
    for key in settings.options if not has_errors else ():
        if key not in used:
            problems.append(
                ("unused-options", f"`options` has an entry for {key!r}, which is no tool")
            )
    for provider in settings.providers:
        usages = (each["frozen"]["usage"][provider] for each in passed if each["frozen"])
        problems += [("request-limit", why) for why in request_problems(provider, usages)]
    path = os.path.join(settings.folder, "pyproject.toml")
    for rule, message in problems:
        if not is_silenced(rule, settings):
            yield diagnostic(rule, message, settings, path)
