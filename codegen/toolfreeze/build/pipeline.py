"""The one function from settings to files and diagnostics. It writes nothing but the cache."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ..emit import output
from ..model.diagnostics import Diagnostic
from ..settings import Settings
from ..source import find
from ..source.modules import Modules
from .cache import FOLDER, Store, digest

Progress = Callable[[int, int], None]


class Build(NamedTuple):
    """`files` is the whole generated package, with the tools that passed."""

    files: dict[str, bytes]
    diagnostics: list[Diagnostic]
    # The sources of the functions that `# toolfreeze: skip` leaves out.
    skipped: list[str]

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self.diagnostics)

    def records(self) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = json.loads(self.files["tools.json"])["tools"]
        return records


def build(
    settings: Settings,
    *,
    tracked: frozenset[str] | None = None,
    cache: bool = True,
    workers: int = 1,
    progress: Progress | None = None,
) -> Build:
    """Raises UsageError. With `tracked`, only those files are read."""
    files = find.sources(settings, tracked)
    store = Store(os.path.join(settings.folder, FOLDER) if cache else None)
    modules = Modules(settings.roots, tracked, store)
    key = digest(repr((settings, [(file, modules.fingerprint(file)) for file in files])).encode())
    if unchanged := _unchanged(store.get("builds", settings.output, key), settings, modules):
        return unchanged

    from .assemble import assemble
    from .workers import freeze_all

    done = freeze_all(settings, modules, store, files, workers, progress)
    made = Build(*assemble(settings, done))
    stamp = {
        "states": {name: state for each in done for name, state in each.result["states"].items()},
        "digests": {path: digest(data) for path, data in made.files.items()},
        "diagnostics": made.diagnostics,
        "skipped": made.skipped,
    }
    store.put("builds", settings.output, key, stamp)
    return made


def _unchanged(stamp: Any, settings: Settings, modules: Modules) -> Build | None:
    """The last build, read back from the output folder, if nothing has changed since."""
    if stamp is None or not modules.are_in(stamp["states"]):
        return None
    files = {}
    for path, expected in stamp["digests"].items():
        data = output.read(settings.output, path)
        if data is None or digest(data) != expected:
            return None
        files[path] = data
    return Build(files, [Diagnostic(*each) for each in stamp["diagnostics"]], stamp["skipped"])
