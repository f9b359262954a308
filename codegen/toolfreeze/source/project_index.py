"""Lists every Python file of the project, and finds those that use a name without parsing them."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from importlib.util import decode_source
from itertools import filterfalse
from typing import NamedTuple, TypeAlias

from ..model.codec import RecordCache
from ..model.hashing import digest
from . import git
from .checkout import Checkout, Listing, is_environment
from .errors import SourceError
from .find import module_name
from .imports import File, imports_in, with_packages

# The way from a module to a change. A step is an attribute's name, or one of the constants below.
Steps: TypeAlias = tuple[str, ...]
# An item of a list, tuple or set, and one of a dict. A key may follow `VALUE`.
ITEM, VALUE = "[i", "[k"
RESULT = "()"
LOCALS = "<locals>"
# The last step: a change in place if it stands alone, or else to the attribute named after it.
SET, SET_ANY = "=", "=*"

# Tests patch values for their own run, and packaging leaves copies of the project behind.
_NOT_PROJECT = re.compile(r"tests?|conftest\.py|test_.*\.py|.*_test\.py")
_PACKAGING = ("build", "dist")
# As deep as `packages/group/name/src/package`.
_MAX_SIBLING_DEPTH = 5
SEPARATORS = bytes(c if chr(c).isalnum() or c == ord("_") or c > 127 else 32 for c in range(256))
_STAR_IMPORT = re.compile(rb"import[\s\\]*\*")


class Mentions(NamedTuple):
    """The paths of the files that held each word, and of each global's users, at one time."""

    fingerprints: dict[str, str]
    paths: dict[str, list[str]]
    users: dict[tuple[str, str], list[str]]


class Index:
    """The files below the roots, except tests, environments and generated packages."""

    def __init__(self, checkout: Checkout, cache: RecordCache) -> None:
        self._checkout, self._roots = checkout, checkout.roots
        self._cache = cache
        self._included: dict[str, str] = {}
        self._mentioning: dict[str, frozenset[File]] = {}
        self._words_by_path: dict[str, frozenset[bytes]] = {}
        self._imports: dict[File, tuple[str, ...]] = {}
        self._users: dict[tuple[str, str], list[File]] = {}

    def read(self, file: File) -> bytes:
        """Return a file's text in UTF-8, with its names as Python reads them."""
        data = self._checkout.data(file)
        return data if data.isascii() else _normalized(data)

    def include(self, files: Iterable[File]) -> None:
        """Count some files in wherever they are. Call this before anything else."""
        self._included.update((each.path, each.module) for each in files)

    @property
    def files(self) -> Iterable[File]:
        return self._files.values()

    def script(self, name: str) -> File | None:
        """Find a file whose path is no module's name, by the name that it is given here."""
        return next((each for each in self.files if each.module == name), None) if name else None

    def mentioning(self, word: str) -> frozenset[File]:
        """Return the files whose text holds an identifier, or one that starts as `word*` does."""
        if word not in self._mentioning:
            saved = self._saved.paths.get(word)
            unknown = self._all_words if saved is None else self._edited_words
            found = [*self._unedited(saved or ()), *self._holding(word, unknown)]
            self._mentioning[word] = frozenset(found)
        return self._mentioning[word]

    def _unedited(self, paths: Iterable[str]) -> list[File]:
        files = filter(None, map(self._files.get, paths))
        return [each for each in files if each not in self._edited_words]

    def save(self) -> None:
        """Keep what `mentioning` has found, so that the next build reads only edited files."""
        words = {*self._mentioning, *self._saved.paths}
        paths = {word: [file.path for file in self.mentioning(word)] for word in words}
        users = {key: [file.path for file in files] for key, files in self._users.items()}
        self._cache.put(Mentions(self.fingerprints, paths, users), "", repr(self._roots))

    @cached_property
    def _saved(self) -> Mentions:
        return self._cache.get(Mentions, "", repr(self._roots)) or Mentions({}, {}, {})

    @cached_property
    def _all_words(self) -> dict[File, frozenset[bytes]]:
        return {file: self._words(file) for file in self.files}

    @cached_property
    def _edited_words(self) -> dict[File, frozenset[bytes]]:
        old, new = self._saved.fingerprints, self.fingerprints
        return {e: self._words(e) for e in self.files if old.get(e.path) != new[e.path]}

    def holds_any(self, file: File, words: Iterable[str]) -> bool:
        return not self._words(file).isdisjoint(map(str.encode, words))

    def _holding(self, word: str, files: dict[File, frozenset[bytes]]) -> list[File]:
        wanted = word.encode()
        if word != "*" and word.endswith("*"):
            return [e for e, words in files.items() if words and wanted[:-1] in self.read(e)]
        return [file for file, words in files.items() if wanted in words]

    def _words(self, file: File) -> frozenset[bytes]:
        if file.path not in self._words_by_path:
            self._words_by_path[file.path] = frozenset()
            with suppress(SourceError):
                self._words_by_path[file.path] = _words(self.read(file))
        return self._words_by_path[file.path]

    def users(self, module: str, name: str) -> list[File]:
        """Return the other files that import a module's global, and have the words to reach it.

        With no module, return those that seem to assign an attribute of that name to anything.
        With no name, return those that may get the module itself, or all of its globals.
        """
        if (module, name) not in self._users:
            saved = self._saved.users.get((module, name))
            files = self._candidates(module, name)
            unknown = files if saved is None else files.intersection(self._edited_words)
            found = (each for each in unknown if self._uses(each, module, name))
            self._users[module, name] = sorted([*self._unedited(saved or ()), *found])
        return self._users[module, name]

    def _uses(self, file: File, module: str, name: str) -> bool:
        if not module:
            return bool(re.search(rf"\.{name} *\S?=(?!=)".encode(), self.read(file)))
        if file.module == module:
            return False
        if name:
            # Assigning a global takes the module, which `from module import name` does not give.
            return self.imports(file, module if name.startswith(SET) else f"{module}.{name}")
        # After `import shop`, code gets to `shop.admin.config` only by way of `admin`.
        *_, parent, last = "", *module.split(".")
        is_near = not parent or self.holds_any(file, [parent])
        is_taken = any(f"{each}." in self._imported(file) for each in with_packages(module))
        if not (self.imports(file, module) and (is_near or is_taken)):
            return False
        last = re.escape(last)
        # Its name, unless that only leads to one of its globals or is a plain import.
        itself = rf"{last}\b(?! import |\.[^_])(?<![\w/]{last})(?<!\nimport {last}(?=\n))"
        return bool(re.search(itself.encode(), self.read(file))) or self.holds_any(file, "*")

    def _candidates(self, module: str, name: str) -> frozenset[File]:
        if not module:
            return self.mentioning(name)
        # A relative import need not name the package.
        near = self.mentioning(module.rpartition(".")[2]).union(self.inside(module))
        if not (name and near):
            return near
        return near & self.mentioning(name.removeprefix(SET)) | near & self.mentioning("*")

    def inside(self, package: str) -> list[File]:
        """Return the files below a package, at any depth."""
        return self._inside.get(package, [])

    @cached_property
    def _inside(self) -> dict[str, list[File]]:
        found: dict[str, list[File]] = {}
        for file in self.files:
            for package in with_packages(file.module.rpartition(".")[0]):
                found.setdefault(package, []).append(file)
        return found

    def imports(self, file: File, dotted: str) -> bool:
        """Whether a file's text imports a dotted name, or a module or package that holds it."""
        return f"{dotted}.".startswith(self._imported(file))

    def takes(self, file: File, dotted: str) -> bool:
        """Whether a file's text imports this very name by `from`, or may with a star."""
        imported, module = self._imported(file), dotted.rpartition(".")[0]
        return f"{dotted}." in imported or (f"{module}." in imported and self.holds_any(file, "*"))

    def imports_below(self, file: File, package: str) -> bool:
        """Like `imports`, or else whether it imports something from inside the package."""
        inner = (each.startswith(f"{package}.") for each in self._imported(file))
        return any(inner) or self.imports(file, package)

    def _imported(self, file: File) -> tuple[str, ...]:
        if file not in self._imports:
            text = self.read(file).decode()
            # `import a.b` binds `a`, and so gives the whole package.
            self._imports[file] = tuple(
                f"{origin}.{taken}.".removesuffix("*.") if taken else origin.partition(".")[0]
                for origin, taken in set(imports_in(file, text))
            )
        return self._imports[file]

    @cached_property
    def siblings(self) -> dict[str, str]:
        """The repository's top-level packages outside the roots, each with the root it needs."""
        first = self._roots[0]
        projects = list(filter(_is_project_folder, git.folder_and_parents(first))) or [first]
        top, found = git.top(first) or projects[-1], dict[str, str]()
        for folder, listing in _walk(top, self._checkout, _MAX_SIBLING_DEPTH):
            parent, name = os.path.split(folder)
            if "__init__.py" in listing.names and parent not in self._roots:
                found.setdefault(name, os.path.relpath(parent, projects[0]).replace(os.sep, "/"))
        return found

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that the index is made from, which is much quicker than making it."""
        return digest(repr(self.fingerprints).encode())

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        return {path: self._checkout.fingerprint(file) for path, file in self._files.items()}

    @cached_property
    def _files(self) -> dict[str, File]:
        paths = {
            folder + os.sep + name
            for root in self._roots
            for folder, listing in _walk(root, self._checkout)
            for name in filterfalse(_NOT_PROJECT.fullmatch, listing.modules)
        }
        found = {}
        for path in sorted(self._checkout.visible(paths.union(self._included))):
            name = self._included.get(path) or module_name(path, self._roots)
            if not name:
                relative = os.path.relpath(path, self._roots[-1]).removesuffix(".py")
                name = relative.replace(".", "-").replace(os.sep, "/")
            found[path] = File(name, path)
        return found


@lru_cache(maxsize=4096)
def _normalized(data: bytes) -> bytes:
    try:
        text = decode_source(data)
    except (SyntaxError, ValueError, LookupError):
        text = data.replace(b"\0", b"").decode("utf-8-sig", "replace")
    return unicodedata.normalize("NFKC", text).encode(errors="replace")


def _words(data: bytes) -> frozenset[bytes]:
    # Without its NUL bytes, the ASCII text of a UTF-16 file can be read too.
    data = data.replace(b"\0", b"")
    star = [b"*"] if _STAR_IMPORT.search(data) else []
    return frozenset(data.translate(SEPARATORS).split() + star)


def _walk(top: str, checkout: Checkout, depth: int = -1) -> Iterator[tuple[str, Listing]]:
    """Yield the project's folders, nearest first. With a `depth`, stop there or at a package."""
    top = top.rstrip(os.sep)
    packaging = [top + os.sep + each for each in _PACKAGING]
    for folder, left in (waiting := [(top, depth)]):
        names, folders, _, links, _ = listing = checkout.listing(folder)
        is_generated = "tools.json" in names and ("dispatch" in folders or "schemas" in folders)
        is_packaging = folder in packaging and "__init__.py" not in names
        if folder == top or not (is_generated or is_packaging or is_environment(names, folders)):
            yield folder, listing
            if folders and (left < 0 or (left and "__init__.py" not in names)):
                inner = sorted(filterfalse(_NOT_PROJECT.fullmatch, folders))
                waiting += [(folder + os.sep + e, left - 1) for e in inner if e not in links]


def _is_project_folder(folder: str) -> bool:
    names = ("pyproject.toml", "toolfreeze.toml")
    return any(os.path.isfile(os.path.join(folder, name)) for name in names)
