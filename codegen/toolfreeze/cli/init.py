"""Find likely sources, and write the settings and the hook entry."""

import argparse
import os
import shutil
from os.path import relpath
from pathlib import Path

from .. import settings as configuration
from ..init import edits, hook
from ..init.survey import survey
from ..model import atomic_io
from ..model.diagnostics import Diagnostic
from ..settings import Settings, UsageError
from ..source import git
from ..source.find import module_name
from . import building, report

_NO_TOOLS = """\
no tools were found, so nothing was written. Mark a function with `@tool`, or put one of these in
pyproject.toml, and run this again:

[tool.toolfreeze]
decorators = ["*.register"]  # if your own decorator registers the tools

[tool.toolfreeze]
sources = ["path/to/tools.py"]
discover = "public"  # to take every public function of those files
"""
_RECORD = """
the source does not show every tool. To take the others from your server or agent, name it here and
run `toolfreeze record`:

[tool.toolfreeze]
live = "module:attr"
"""
_BETTER_FIT = """
your framework guards these tools (see {example}), and frozen calls would not go through it.
If calls are to stay there, this is the better fit. It keeps the checks, the contract and `diff`:

[tool.toolfreeze]
dispatch = false
"""


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no flags of its own."""


def run(arguments: argparse.Namespace) -> int:
    config = _config(arguments.config)
    top = git.top(str(config.parent))
    hooks = Path(top or config.parent, ".pre-commit-config.yaml")
    # Every edit is worked out before any is made, so that an error leaves all the files alone.
    edited = {}
    unfollowed: list[Diagnostic] = []
    protections: list[Diagnostic] = []

    settings = _settings(config)
    if not settings.sources:
        text, configured = _read(config), settings.table
        if "sources" in configured:
            raise UsageError(f"{relpath(config)}: `sources` is empty: fill it in, or remove it")
        known = git.unignored(settings.folder) if top else None
        with building.progress() as progress:
            values, unfollowed, protections = survey(settings, configured, known, progress)
        report.show(unfollowed, "concise", settings.folder)
        if not values:
            print(_NO_TOOLS, end="")
            return 1
        edited[config] = edits.with_settings(relpath(config), text, values)
        settings = settings._replace(output=str(values.get("output", settings.output)))

    edited |= _repository_edits(hooks, config, Path(settings.folder, settings.output))
    _write(edited)
    settings = _settings(config)
    sources = ", ".join(map(relpath, settings.sources))
    print(f"{relpath(config)}: {'added' if config in edited else 'kept'} the sources {sources}")
    print(f"{relpath(hooks)}: {'added' if hooks in edited else 'kept'} the hook")
    for path in sorted(edited.keys() - {config, hooks}):
        print(f"{relpath(path)}: marked the output as generated")
    flag = f" --config {arguments.config}" if arguments.config else ""
    print(f"next, run `toolfreeze generate{flag}` and `pre-commit install`")
    if not settings.dispatch:
        print("calls stay where they are: to make them through toolfreeze, set `dispatch = true`")
    elif package := module_name(settings.output, settings.roots):
        print(f"then, in your app: from {package} import tools")
    if unfollowed and not settings.live:
        print(_RECORD, end="")
    if protections:
        print(_BETTER_FIT.format(example=protections[0].location), end="")
    return 0


def _repository_edits(hooks: Path, config: Path, output: Path) -> dict[Path, str]:
    """Return the new text of each file that has yet to be told of the hook, or of the output."""
    top = hooks.parent
    named, folder = (Path(relpath(each, top)).as_posix() for each in (config, output))
    glob = edits.wildcards(folder, "?")
    # A review then shows the contract alone.
    marks = [f"/{glob}/** linguist-generated", f"/{glob}/tools.json -linguist-generated"]
    lists = {top / ".gitattributes": marks}
    if any(top.glob(".prettier*")):
        lists[top / ".prettierignore"] = [f"/{glob}/"]
    texts = {path: edits.with_lines(_read(path), lines) for path, lines in lists.items()}
    texts[hooks] = hook.with_hooks(relpath(hooks), _read(hooks), named, folder)
    return {path: text for path, text in texts.items() if text != _read(path)}


def _config(path: str | None) -> Path:
    if path:
        return Path(path).parent.resolve() / Path(path).name
    nearest, top = configuration.nearest(), git.top(os.getcwd())
    # A file above this repository belongs to some other project.
    if nearest and (top is None or Path(nearest).is_relative_to(top)):
        return Path(nearest)
    return Path.cwd() / "pyproject.toml"


def _settings(config: Path) -> Settings:
    table = configuration.read_table(relpath(config)) if config.exists() else {}
    return configuration.from_table(table, relpath(config))


def _read(path: Path) -> str:
    """Read a file with its BOM and line endings, which must be written back."""
    try:
        return (atomic_io.read(str(path)) or b"").decode()
    except OSError as problem:
        raise UsageError(f"{relpath(path)} cannot be read: {problem.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{relpath(path)} has the wrong encoding: save it as UTF-8") from None


def _write(edited: dict[Path, str]) -> None:
    staged = {}
    try:
        for link, text in edited.items():
            path = link.resolve()
            staged[path] = atomic_io.stage(str(path.parent), text.encode())
            if path.exists():
                shutil.copymode(path, staged[path])
        for path, temporary in staged.items():
            os.replace(temporary, path)
    except OSError as problem:
        raise UsageError(f"{relpath(path)} cannot be written: {problem.strerror}") from None
    finally:
        for temporary in staged.values():
            atomic_io.discard(temporary)
