"""Imports a project's Toolset, for the commands that run its tools."""

import os
import sys
from importlib import import_module
from pkgutil import resolve_name

from ..runtime.toolset import Toolset, is_toolset
from ..settings import Settings, UsageError
from ..source.find import module_name


def load_toolset(settings: Settings, spec: str | None) -> Toolset:
    """Import the Toolset that `module:attr` names, or else the generated package's own."""
    toolset = load_attribute(settings, spec)
    if not is_toolset(toolset):
        raise UsageError(f"{spec} is a {type(toolset).__name__}, not a Toolset")
    return toolset


def load_attribute(settings: Settings, spec: str | None) -> object:
    """Import whatever `module:attr` names, or else the generated package's `tools`."""
    sys.path[:0] = settings.roots
    marker = os.path.join(settings.output, "__init__.py")
    if spec is None and not os.path.isfile(marker):
        shown = os.path.relpath(settings.output)
        raise UsageError(f"{shown} is not there: run `toolfreeze generate`")
    if spec is not None and ":" not in spec:
        raise UsageError(f"--toolset takes module:attr, not {spec!r}")
    package = module_name(marker, settings.roots)
    if not package:
        parent, package = os.path.split(settings.output)
        sys.path.append(parent)
    try:
        return resolve_name(spec) if spec else import_module(package).tools
    except (Exception, SystemExit) as problem:
        raise UsageError(
            f"{spec or package} cannot be imported: {type(problem).__name__}: {problem}"
        ) from None
