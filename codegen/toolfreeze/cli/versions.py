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
from ..checks import clients, documentation, options, project, protections, registration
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
    documentation.MISSING_DOCSTRING.code,
    clients.CANNOT_LEAVE_OUT.code,
    clients.PROVIDER_LIMIT.code,
    project.UNUSED_INJECTION.code,
)
_NOT_READ = (
    registration.UNFOLLOWED_REGISTRATION.code,
    registration.HANDWRITTEN_LISTING.code,
    documentation.UNFOLDABLE_DESCRIPTION.code,
    documentation.UNKNOWN_OUTPUT_SCHEMA.code,
)
_REFUSED = (clients.ARRAY_WITHOUT_ITEMS.code, clients.REFUSED_PATTERN.code)
_LAYOUT = ("sources", "functions", "roots", "exclude", "output")


def read(version: str | None, ours: Settings, is_old: bool) -> Contract:
    """Read a version, or with None today's source. Raises UsageError."""
    if version is None:
        return _built(ours, ours)
    ref, _, path = version.partition(":")
    # Settings that were found above this repository belong to some other project.
    top = git.top(ours.folder) or git.top(os.getcwd())
    try:
        if not top or os.path.isfile(version):
            raise UsageError(f"{version} is not a file or a folder, and there is no git repository")
        commit = git.commit_of(top, ref)
    except UsageError:
        if not os.path.exists(version):
            raise
        return _at(Path(version).resolve(), version, ours, is_old)
    with TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree").resolve()
        git.export(top, commit, str(tree), os.path.join(scratch, "index"))
        inside = tree / (path or os.path.relpath(ours.folder, top))
        if inside.exists() and inside.resolve().is_relative_to(tree):
            return _at(inside.resolve(), version, ours, is_old)
        if path:
            raise UsageError(f"{ref} has no {path}")
        whole = _at(tree, version, ours, is_old)
    # The project is new or has moved, so a file that is still in its place is another's.
    others = {source for source, _, file, _ in whole.declared if Path(top, file).exists()}
    return whole._replace(
        tools=[each for each in whole.tools if each["source"] not in others],
        servers=[each for each in whole.servers if each["source"] not in others],
        problems=[each for each in whole.problems if not Path(top, each.location.path).exists()],
    )


def _at(path: Path, label: str, ours: Settings, is_old: bool) -> Contract:
    if not path.is_dir():
        return _stored(path, label)
    file = path / ours.file_name
    table = configuration.read_table(str(file)) if file.is_file() else {}
    # It binds those who generate that version, and we only read it.
    table.pop("required-version", None)
    own = _settings(table, str(path), ours)
    for folder in () if _has_sources(own) else (os.path.relpath(ours.output, ours.folder), ""):
        # Where there are no settings, a file of that name may be anything.
        with suppress(OSError), open(file := path / folder / "tools.json", "rb") as stream:
            if b'"format":' in stream.read(20):
                return _stored(file, f"tools.json of {label}")
    # An old version's output is what it promised. A new one's may lag behind its source.
    has_output = is_old and _has_sources(own) and (file := Path(own.output, "tools.json")).is_file()
    stored = _stored(file, f"tools.json of {label}") if has_output else None
    try:
        built = _built(own, ours)
    except UsageError as problem:
        if not stored:
            raise UsageError(f"{label} cannot be built: {problem}") from None
        built = stored
    # An earlier format does not say what is hidden or guarded, and the source does.
    if not stored or stored.format != FORMAT:
        return built
    # Only the build knows which tools `--keep-going` left out.
    problems = [each for each in built.problems if each.tool]
    accepted = {**(stored.accepted or {}), **own.accepted_changes}
    return stored._replace(accepted=accepted, problems=problems, declared=built.declared)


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
    # In today's source, a policy that nothing applies must not pass for one that is kept.
    bypass = [] if own is ours else [protections.POLICY_BYPASSED.code]

    def built(settings: Settings) -> Contract:
        lenient = settings._replace(ignore=(*settings.ignore, *_BESIDE_THE_POINT, *bypass))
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
        or (each.code == options.DROPPED_OPTION.code and options.UNKNOWN_VALUE in each.message)
    ]
    refusals = [each for each in build.diagnostics if each.code in _REFUSED]
    accepted = settings.accepted_changes if settings.table else None
    found = contract.read(build.files["tools.json"], "the build")
    return found._replace(
        accepted=accepted, problems=problems, refusals=refusals, declared=build.declared
    )
