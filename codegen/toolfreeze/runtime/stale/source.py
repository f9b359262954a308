"""Compare a tool's stored checksums with the source of the modules that it was frozen from."""

import sys
from collections.abc import Mapping
from importlib.machinery import ModuleSpec
from importlib.util import decode_source

from ..stale_watcher import find_spec, has_changed, imported_spec
from .checksums import OPTIONAL, ScopeIndex
from .trees import parse

# The source of each imported module. The spec tells when a module has been imported again.
_outlines: dict[str, tuple[ModuleSpec, ScopeIndex]] = {}


def compare(checksums: Mapping[str, list[str]], own: str) -> tuple[str | None, bool]:
    """Return what has changed in a tool's source, if anything, and whether all of it was read.

    `own` is the module that defines the tool.
    """
    changed, is_complete = [], bool(checksums)
    is_optional = any(OPTIONAL in selectors.split() for _, selectors in checksums.values())
    for module, (checksum, selectors) in checksums.items():
        outline = _outline(module)
        if outline is None and _is_gone(module, is_optional or module == own):
            return f"the module {module} has gone", False
        if outline is None:
            is_complete = False
        elif outline.checksum(selectors.split()) != checksum:
            changed.append(module)
    change = f"its declarations in {' and '.join(changed)} have changed" if changed else None
    return change, is_complete


def _is_gone(module: str, is_needed: bool) -> bool:
    """Whether a module has been removed. A script or a package may merely not have been shipped."""
    if module in sys.modules or find_spec(module):
        return False
    package = module.rpartition(".")[0]
    return is_needed or bool(package and _outline(package))


def _outline(module: str) -> ScopeIndex | None:
    """Outline the source that a module was imported from, or would be. This imports nothing."""
    spec = imported_spec(module)
    if spec is None:
        spec = find_spec(module)
        # A script that is running has no spec.
        return None if spec and module in sys.modules and has_changed(spec) else _read(spec)
    if module not in _outlines or _outlines[module][0] is not spec:
        outline = _read(spec)
        if outline is None or has_changed(spec):
            return None
        _outlines[module] = spec, outline
    return _outlines[module][1]


def _read(spec: ModuleSpec | None) -> ScopeIndex | None:
    # `get_source` would do, but for a zip it ignores the file's encoding and line endings.
    get_data = getattr(spec and spec.loader, "get_data", None)
    if not (get_data and spec and spec.origin and spec.origin.endswith((".py", ".pyc"))):
        return None
    try:
        source = decode_source(get_data(spec.origin.removesuffix("c")))
        return ScopeIndex.of(parse(source), source)
    except Exception:
        # Each loader has its own errors, for a file that is missing or was replaced while open.
        return None
