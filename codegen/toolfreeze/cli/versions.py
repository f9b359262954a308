"""Reads the contract that a git ref, a folder or a file holds, or builds it from its source."""

import os
from collections.abc import Mapping
from contextlib import suppress
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import settings as configuration
from ..build.pipeline import Build
from ..checks import clients, documentation, portability, project, protections, registration
from ..init.survey import whole_project
from ..runtime.errors import FunctionSchemaError
from ..runtime.frozen import FORMAT
from ..schema.diff import contract
from ..schema.diff.contract import Contract
from ..settings import Settings, UsageError
from ..source import git
from . import building

# A tool that breaks one of these is still read exactly, and an old version cannot be mended.
_BESIDE_THE_POINT = (
    *protections.ABOUT_CALLS,
    protections.POLICY_BYPASSED.code,
    documentation.MISSING_DOCSTRING.code,
    portability.CANNOT_LEAVE_OUT.code,
    portability.PROVIDER_LIMIT.code,
    project.UNUSED_INJECTION.code,
)
_NOT_READ = (
    registration.UNFOLLOWED_REGISTRATION.code,
    registration.HANDWRITTEN_LISTING.code,
    documentation.UNFOLDABLE_DESCRIPTION.code,
)
_REFUSED = (clients.ARRAY_WITHOUT_ITEMS.code, clients.REFUSED_PATTERN.code)
_LAYOUT = ("sources", "functions", "roots", "exclude", "output")


def read(version: str | None, ours: Settings) -> Contract:
    """Read a version, or with None today's source. A path wins over a ref. Raises UsageError."""
    if version is None:
        if not _has_sources(ours):
            return _built(ours, ours)
        return _contract(building.build_with_progress(ours), ours)
    if os.path.exists(version):
        return _at(Path(version).resolve(), version, ours)
    ref, _, path = version.partition(":")
    # Settings that were found above this repository belong to some other project.
    top = git.top(ours.folder) or git.top(os.getcwd())
    if not top:
        raise UsageError(
            f"{version} is neither a file nor a folder, and there is no git repository"
        )
    with TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree").resolve()
        git.export(top, git.commit_of(top, ref), str(tree), os.path.join(scratch, "index"))
        inside = tree / (path or os.path.relpath(ours.folder, top))
        if inside.exists() and inside.resolve().is_relative_to(tree):
            return _at(inside.resolve(), version, ours)
        if path:
            raise UsageError(f"{ref} has no {path}")
        return _at(tree, version, ours)


def _at(path: Path, label: str, ours: Settings) -> Contract:
    if not path.is_dir():
        return _stored(path, label)
    file = path / ours.file_name
    table = configuration.read_table(str(file)) if file.is_file() else {}
    # It binds those who generate that version, and we only read it.
    table.pop("required-version", None)
    own = _settings(table, str(path), ours)
    output = os.path.relpath(ours.output, ours.folder)
    for folder in (own.output,) if _has_sources(own) else (path / output, path):
        # Where there are no settings, a file of that name may be anything.
        with suppress(OSError), open(file := Path(folder, "tools.json"), "rb") as stream:
            if _has_sources(own) or b'"format":' in stream.read(20):
                stored = _stored(file, f"tools.json of {label}")
                # An earlier format does not say what is hidden or guarded, and the source does.
                if stored.format == FORMAT or not _has_sources(own):
                    accepted = {**(stored.accepted or {}), **own.accepted_changes}
                    return stored._replace(accepted=accepted)
    try:
        return _built(own, ours)
    except UsageError as problem:
        raise UsageError(f"{label} cannot be built: {problem}") from None


def _stored(path: Path, label: str) -> Contract:
    try:
        return contract.read(path.read_bytes(), label)
    except OSError as problem:
        raise UsageError(f"{label} cannot be read: {problem.strerror}") from None
    except FunctionSchemaError as problem:
        raise UsageError(str(problem)) from None


def _settings(table: Mapping[str, Any], folder: str, ours: Settings) -> Settings:
    return configuration.from_table(table, os.path.join(folder, ours.file_name))


def _has_sources(settings: Settings) -> bool:
    return bool(settings.sources or settings.functions)


def _built(own: Settings, ours: Settings) -> Contract:
    """Build a folder with its own settings, or else ours, or else those that `init` chooses."""

    def built(settings: Settings) -> Contract:
        lenient = settings._replace(ignore=(*settings.ignore, *_BESIDE_THE_POINT))
        return _contract(building.build_with_progress(lenient, cache=False), own)

    if _has_sources(own):
        return built(own)
    if _has_sources(ours):
        # They may not fit a version that was laid out differently.
        with suppress(UsageError):
            sources = ours.table.get("sources", ())
            kept = [each for each in sources if glob(each, root_dir=own.folder, recursive=True)]
            return built(_settings({**ours.table, "sources": kept}, own.folder, ours))
    shared = {key: value for key, value in ours.table.items() if key not in _LAYOUT}
    base = _settings({**shared, **own.table}, own.folder, ours)
    # This finds the tools that `init` would, in one build and not two.
    whole, _ = whole_project(base, base.table)
    return built(whole) if whole.sources else Contract([])


def _contract(build: Build, settings: Settings) -> Contract:
    problems = [
        each
        for each in build.diagnostics
        if (each.severity == "error" and (each.tool or each.location != project.SETTINGS_FILE))
        or each.code in _NOT_READ
    ]
    refusals = [each for each in build.diagnostics if each.code in _REFUSED]
    accepted = settings.accepted_changes if settings.table else None
    found = contract.read(build.files["tools.json"], "the build")
    return found._replace(
        accepted=accepted, problems=problems, refusals=refusals, declared=build.declared
    )
