"""The project's modules by name: where each is, its text and its summary."""

from __future__ import annotations

import os
from typing import NamedTuple

from ..build.cache import Store, digest
from .nodes import Body
from .text import MAX_BYTES, SourceError, Text


class File(NamedTuple):
    module: str
    path: str

    @property
    def is_package(self) -> bool:
        return os.path.basename(self.path) == "__init__.py"


class Modules:
    """Reads each file once. `consulted` gathers the names asked for, found or not.

    With `tracked`, the files that git knows, no other file exists.
    """

    def __init__(
        self, roots: tuple[str, ...], tracked: frozenset[str] | None, store: Store
    ) -> None:
        self.consulted: set[str] = set()
        self._roots = roots
        self._tracked = tracked
        self._store = store
        self._files: dict[str, File | None] = {}
        self._data: dict[str, bytes] = {}
        self._fingerprints: dict[str, str] = {}
        self._texts: dict[str, Text] = {}
        self._summaries: dict[str, Body] = {}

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
        """Changes whenever a file does."""
        if file.path not in self._fingerprints:
            try:
                self._fingerprints[file.path] = digest(self.data(file))
            except SourceError as problem:
                self._fingerprints[file.path] = str(problem)
        return self._fingerprints[file.path]

    def state(self, module: str) -> str:
        """Changes whenever what a module's name means does."""
        file = self.find(module)
        return f"{file.path} {self.fingerprint(file)}" if file else str(self.has(module))

    def are_in(self, states: dict[str, str]) -> bool:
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

    def summary(self, file: File) -> Body:
        """Raises SourceError."""
        if file.path not in self._summaries:
            key = self.fingerprint(file)
            summary: Body | None = self._store.get("summaries", file.path, key)
            if summary is None:
                from .parse import summarise

                summary = summarise(self.text(file))
                self._store.put("summaries", file.path, key, summary)
            self._summaries[file.path] = summary
        return self._summaries[file.path]

    def release(self, file: File) -> None:
        """Frees what was held for a source whose tools are done."""
        self._texts.pop(file.path, None)
        self._summaries.pop(file.path, None)
