"""Lists every Python file of the project, and finds those that use a name without parsing them."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from ..model.hashing import digest
from . import git
from .errors import SourceError
from .find import is_skipped, module_name
from .modules import File, Modules

# Tests patch values for their own run, and packaging leaves copies of the project behind.
_NOT_PROJECT = re.compile(r"tests?|conftest\.py|test_.*\.py|.*_test\.py")
_PACKAGING = ("build", "dist")
# As deep as `packages/group/name/src/package`.
_MAX_SIBLING_DEPTH = 5
_SEPARATORS = bytes(c if chr(c).isalnum() or c == ord("_") or c > 127 else 32 for c in range(256))
_STAR_IMPORT = re.compile(rb"import[\s\\]*\*")
# With one of these, a file can reach a module's global without naming it.
_INDIRECT = frozenset({b"*", b"__dict__", b"delattr", b"setattr", b"vars"})
# With one of these, a file can reach any attribute without naming it.
_REFLECTIVE = frozenset({
    b"__delattr__", b"__dict__", b"__setattr__", b"delattr", b"getattr", b"globals", b"locals",
    b"patch", b"setattr", b"vars",
})  # fmt: skip


class Index:
    """The files below the roots, except tests, environments and generated packages."""

    def __init__(self, modules: Modules, roots: tuple[str, ...]) -> None:
        self._modules = modules
        self._roots = roots
        self._mentioning: dict[str, list[File]] = {}
        # The names of the files and folders that were passed over, which an import can still reach.
        self._unlisted: set[str] = set()

    def mentioning(self, word: str) -> list[File]:
        """Return the files whose text holds an identifier."""
        if word not in self._mentioning:
            wanted = word.encode()
            self._mentioning[word] = [file for file, has in self._words.items() if wanted in has]
        return self._mentioning[word]

    def users(self, module: str, name: str) -> list[File]:
        """Return the other files that may reach a global of a module."""
        own, words = self._modules.locate(module), {name.encode(), *_INDIRECT}
        files = self.mentioning(module.rpartition(".")[2])
        if own and own.is_package:
            # A relative import need not name the package.
            files = sorted({*files, *(f for f in self._words if f.module.startswith(f"{module}."))})
        return [
            file
            for file in files
            # A package may export the module under another name.
            if file != own and (file.is_package or not words.isdisjoint(self._words[file]))
        ]

    def may_use_attribute(self, module: str, name: str) -> bool:
        """Return False only if no code that can get at a module's values uses such an attribute."""
        is_listed = self._modules.locate(module) in self._words
        return not is_listed or self._may_use_any_attribute or bool(self.mentioning(name))

    @cached_property
    def _may_use_any_attribute(self) -> bool:
        files = self._words.values()
        signs = _REFLECTIVE.union(map(os.fsencode, self._unlisted))
        return not all(map(signs.isdisjoint, files))

    def sibling_root(self, package: str) -> str:
        """Return the folder that holds a package outside the roots, as `roots` would name it."""
        return self._siblings.get(package, "")

    @cached_property
    def _siblings(self) -> dict[str, str]:
        """Find the top-level packages of the other projects in the repository."""
        # Imported here because a build with no change has no other use for it.
        from pathlib import Path

        first = self._roots[0]
        projects = list(filter(_is_project_folder, git.folder_and_parents(first)))
        home = projects[0] if projects else first
        top = git.top(first) or (projects[-1] if projects else first)
        found: dict[str, str] = {}
        for folder, folders, names in os.walk(top):
            path = Path(folder)
            if "__init__.py" in names and str(path.parent) not in self._roots:
                found.setdefault(path.name, Path(os.path.relpath(path.parent, home)).as_posix())
            is_deepest = len(path.relative_to(top).parts) >= _MAX_SIBLING_DEPTH
            is_last = is_deepest or "pyvenv.cfg" in names or "__init__.py" in names
            folders[:] = [] if is_last else sorted(filter(_is_searched, folders))
        return found

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that the index is made from, which is much quicker than making it."""
        files = [(*each, self._modules.fingerprint(each)) for each in self._texts]
        return digest(repr((files, sorted(self._unlisted))).encode())

    @cached_property
    def _words(self) -> dict[File, frozenset[bytes]]:
        return {file: _words(data) for file, data in self._texts.items()}

    @cached_property
    def _texts(self) -> dict[File, bytes]:
        paths = {path for root in self._roots for path in _python_files(root, self._unlisted)}
        found = {}
        for path in sorted(filter(self._modules.is_visible, paths)):
            name = module_name(path, self._roots)
            script = os.path.basename(path).removesuffix(".py").replace(".", "-")
            file = File(name or script, path)
            with suppress(SourceError):
                found[file] = self._modules.data(file)
        return found


def _words(data: bytes) -> frozenset[bytes]:
    if not data.isascii():
        text = unicodedata.normalize("NFKC", data.decode(errors="replace"))
        data = text.replace("\ufeff", " ").encode()
    star = [b"*"] if _STAR_IMPORT.search(data) else []
    return frozenset(data.translate(_SEPARATORS).split() + star)


def _python_files(root: str, unlisted: set[str]) -> Iterator[str]:
    """Yield the project's files below a root, and add to `unlisted` the names passed over."""
    for folder, folders, names in os.walk(root):
        is_generated = "tools.json" in names and "dispatch" in folders
        is_packaging = os.path.relpath(folder, root) in _PACKAGING and "__init__.py" not in names
        is_environment = "pyvenv.cfg" in names or "conda-meta" in folders
        if folder != root and (is_generated or is_packaging or is_environment):
            unlisted.add(os.path.basename(folder))
            folders.clear()
            continue
        links = (name for name in folders if os.path.islink(os.path.join(folder, name)))
        skipped = (name.removesuffix(".py") for name in folders + names if not _is_searched(name))
        unlisted.update(filter(str.isidentifier, (*links, *skipped)))
        folders[:] = filter(_is_searched, folders)
        for name in filter(_is_searched, names):
            path = os.path.join(folder, name)
            if name.endswith(".py") and os.path.isfile(path):
                yield path


def _is_project_folder(folder: str) -> bool:
    names = ("pyproject.toml", "toolfreeze.toml")
    return any(os.path.isfile(os.path.join(folder, name)) for name in names)


def _is_searched(name: str) -> bool:
    return not (is_skipped(name) or _NOT_PROJECT.fullmatch(name))
