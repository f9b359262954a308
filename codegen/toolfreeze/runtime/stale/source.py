"""Compare a tool's stored checksums with the source of the modules that it was frozen from."""

from __future__ import annotations

from importlib.util import decode_source

from ..stale_watcher import file_spec, has_changed, imported_spec
from .checksums import Outline

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from importlib.machinery import ModuleSpec

# The source of each imported module. The spec tells when a module has been imported again.
_outlines: dict[str, tuple[ModuleSpec, Outline]] = {}


def compare(declarations: Mapping[str, list[str]]) -> tuple[str | None, bool]:
    """Return what has changed in a tool's source, if anything, and whether all of it was read."""
    changed, is_complete = [], bool(declarations)
    for module, (checksum, selectors) in declarations.items():
        outline = _outline(module)
        if outline is None:
            is_complete = False
        elif outline.checksum(selectors.split()) != checksum:
            changed.append(module)
    change = f"its declarations in {' and '.join(changed)} have changed" if changed else None
    return change, is_complete


def _outline(module: str) -> Outline | None:
    """Outline the source that a module was imported from, or would be. This imports nothing."""
    spec = imported_spec(module)
    if spec is None:
        return _read(_find(module))
    if module not in _outlines or _outlines[module][0] is not spec:
        outline = _read(spec)
        if outline is None or has_changed(spec):
            return None
        _outlines[module] = spec, outline
    return _outlines[module][1]


def _find(module: str) -> ModuleSpec | None:
    parent, path = module.rpartition(".")[0], None
    if parent:
        package = imported_spec(parent) or _find(parent)
        if package is None or package.submodule_search_locations is None:
            return None
        path = package.submodule_search_locations
    return file_spec(module, path)


def _read(spec: ModuleSpec | None) -> Outline | None:
    # `get_source` would do, but for a zip it ignores the file's encoding and line endings.
    get_data = getattr(spec and spec.loader, "get_data", None)
    if not (get_data and spec and spec.origin and spec.origin.endswith((".py", ".pyc"))):
        return None
    try:
        return Outline.of(decode_source(get_data(spec.origin.removesuffix("c"))))
    except Exception:
        # Each loader has its own errors, for a file that is missing or was replaced while open.
        return None
