"""The project's modules by name: where each is, its text and its syntax tree."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from ..model.codec import RecordCache
from ..model.hashing import digest
from .errors import SourceError
from .text import MAX_BYTES, Text

# A build with nothing to do uses this module too, so syntax is imported only when it is needed.
if TYPE_CHECKING:
    from .nodes import SyntaxTree
    from .pragmas import Pragmas


class File(NamedTuple):
    module: str
    path: str

    @property
    def is_package(self) -> bool:
        return os.path.basename(self.path) == "__init__.py"


class Modules:
    """Reads each file once. `consulted` gathers the names asked for, found or not.

    If `tracked` (the files that git knows) is given, any other file counts as missing.
    """

    def __init__(
        self, roots: tuple[str, ...], tracked: frozenset[str] | None, cache: RecordCache
    ) -> None:
        self.consulted: set[str] = set()
        self._roots = roots
        self._tracked = tracked
        self._cache = cache
        self._files: dict[str, File | None] = {}
        self._data: dict[str, bytes] = {}
        self._fingerprints: dict[str, str] = {}
        self._texts: dict[str, Text] = {}
        self._trees: dict[str, SyntaxTree] = {}
        self._pragmas: dict[str, Pragmas] = {}

    def find(self, module: str) -> File | None:
        self.consulted.add(module)
        if module not in self._files:
            found = (
                File(module, path)
                for stem in self._stems(module)
                for path in (os.path.join(stem, "__init__.py"), f"{stem}.py")
                if os.path.isfile(path) and (self._tracked is None or path in self._tracked)
            )
            self._files[module] = next(found, None)
        return self._files[module]

    def has(self, module: str) -> bool:
        """Whether the project has a module of this name, or a folder that may hold some."""
        return self.find(module) is not None or any(map(os.path.isdir, self._stems(module)))

    def _stems(self, module: str) -> list[str]:
        return [os.path.join(root, *module.split(".")) for root in self._roots if module]

    def fingerprint(self, file: File) -> str:
        """Return a string that changes whenever the file does."""
        if file.path not in self._fingerprints:
            try:
                self._fingerprints[file.path] = digest(self.data(file))
            except SourceError as problem:
                self._fingerprints[file.path] = str(problem)
        return self._fingerprints[file.path]

    def state(self, module: str) -> str:
        """Return a string that changes if the module appears, moves, changes or goes."""
        file = self.find(module)
        return f"{file.path} {self.fingerprint(file)}" if file else str(self.has(module))

    def are_in(self, states: dict[str, str]) -> bool:
        """Whether each module is still in the given state."""
        return all(self.state(module) == state for module, state in states.items())

    def data(self, file: File) -> bytes:
        if file.path not in self._data:
            try:
                with open(file.path, "rb") as stream:
                    self._data[file.path] = stream.read(MAX_BYTES + 1)
            except OSError as problem:
                raise SourceError(f"the file cannot be read: {problem.strerror}") from None
        return self._data[file.path]

    def text(self, file: File) -> Text:
        if file.path not in self._texts:
            self._texts[file.path] = Text.decode(self.data(file))
        return self._texts[file.path]

    def syntax(self, file: File) -> SyntaxTree:
        """Return a file's syntax tree, from the cache if it is there. Raises SourceError."""
        from .nodes import SyntaxTree

        if file.path not in self._trees:
            key = self.fingerprint(file)
            tree = self._cache.get(SyntaxTree, file.path, key)
            if tree is None:
                from .parse import parse_module

                tree = parse_module(self.text(file))
                self._cache.put(tree, file.path, key)
            self._trees[file.path] = tree
        return self._trees[file.path]

    def pragmas(self, file: File) -> Pragmas:
        """Return a file's `# toolfreeze:` comments. Raises SourceError."""
        from .pragmas import Pragmas

        if file.path not in self._pragmas:
            self._pragmas[file.path] = Pragmas(self.syntax(file).pragmas, self.text(file))
        return self._pragmas[file.path]

    def release(self, file: File) -> None:
        """Free the memory held for a file whose tools are done."""
        self._texts.pop(file.path, None)
        self._trees.pop(file.path, None)
        self._pragmas.pop(file.path, None)
