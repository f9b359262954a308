"""Resolves imports to absolute names, from syntax nodes or, to choose files, from text alone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

_DYNAMIC_IMPORT = (
    r"""(?:import_module\(|__import__\(|modules\[|modules\.get\()\s*["']([\w.]+)["']"""
    r"""(?:\s*,\s*(?:package\s*=\s*)?["']([\w.]+)["'])?"""
)
# Both alternatives start with a letter, which `re` finds far sooner than a word boundary.
_IMPORT = (
    r"(?:from\b(?:[ \t]|\\\r?\n)*([\w.]+)(?:[ \t]|\\\r?\n)*\bimport|import(?<!\wimport))\b"
    # Only names can stand in the brackets, so one that a comment or a string opens hides nothing.
    r"(?:[ \t]|\\\r?\n)*(\((?>(?:[\w\s,]|#.*)*)\)|(?:\\\r?\n|[\w.,* \t])*)"
)
_NAME = r"(?:^|[,(])[\s\\]*([\w.]+|\*)"


class File(NamedTuple):
    module: str
    path: str

    @property
    def is_package(self) -> bool:
        return os.path.basename(self.path) == "__init__.py"

    def absolute(self, module: str, level: int) -> str:
        """Return the absolute name of a module that this file imports with `level` leading dots."""
        if not level:
            return module
        parts = self.module.split(".")
        parts = parts[: max(len(parts) - level + self.is_package, 0)]
        return ".".join([*parts, module] if module else parts)

    def resolve(self, written: str, package: str = "") -> str:
        """Like `absolute`, for a name with its leading dots, which may start from a `package`."""
        module, anchor = written.lstrip("."), File(package, "__init__.py") if package else self
        return anchor.absolute(module, len(written) - len(module))


def with_packages(module: str) -> Iterator[str]:
    """Yield the packages that importing a module runs, and then the module."""
    parts = module.split(".")
    return (".".join(parts[:length]) for length in range(1, len(parts) + 1))


def imports_in(file: File, text: str) -> Iterator[tuple[str, str]]:
    """Yield each module that a text imports, and the name or `*` that it takes from it, or "".

    An import that is only in a string or a comment is yielded too.
    """
    for origin, listed in re.findall(_IMPORT, text):
        module = file.resolve(origin)
        for name in re.findall(_NAME, re.sub("#.*", "", listed)):
            yield (module, name) if origin else (name, "")
    yield from ((name, "") for name in dynamic_imports(file, text))


def dynamic_imports(file: File, text: str) -> list[str]:
    """Return the modules that a text gets by a plain string, as in `import_module("shop")`."""
    may_have = any(each in text for each in ("import_module", "__import__", "modules"))
    found = re.findall(_DYNAMIC_IMPORT, text) if may_have else []
    return [file.resolve(name, package) for name, package in found]
