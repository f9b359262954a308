"""The entry to the flow analysis, which runs only in a project that may use another framework."""

from collections.abc import Sequence

from ...settings import Settings
from ...source.modules import File, Modules
from .imports import ImportGraph
from .records import ProjectFlow


def follow(settings: Settings, modules: Modules, files: Sequence[File]) -> ProjectFlow:
    """Follow the servers and tools of the sources, and of the modules that use them."""
    sources = dict.fromkeys(each.module for each in files if each.module)
    imports = ImportGraph(modules, files)
    if not (settings.decorators or imports.may_use_framework(sources)):
        return ProjectFlow()
    # Imported only now, to keep the builds of other projects quick.
    from .schedule import trace

    return trace(settings, modules, sources, imports)
