"""The project's modules by name: where each is, its text and its syntax tree."""

from __future__ import annotations

import json
import os
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..model.codec import RecordCache
from ..model.hashing import digest
from .errors import SourceError
from .text import Text

# A build with nothing to do uses this module too, so syntax is imported only when it is needed.
if TYPE_CHECKING:
    from .changes.change_search import ChangeSearch
    from .changes.flows import FileFlows, Path
    from .nodes import SyntaxTree
    from .pragmas import Pragmas
    from .project_index import Index


class File(NamedTuple):
    module: str
    path: str

    @property
    def is_package(self) -> bool:
        return os.path.basename(self.path) == "__init__.py"


class SavedAnswer(NamedTuple):
    """What a search for a change found. It holds while `inputs` is the digest of what it read."""

    changes: tuple[str, ...]
    located: list[str]
    names: list[tuple[str, str]]
    inputs: str
    # A digest of the whole project: quicker to make than `inputs`, but changed by any edit.
    project: str = ""


class Modules:
    """Reads each file once. `consulted` gathers the names asked for, found or not.

    It also gathers the questions asked about the whole project, each as a kind, a colon and its
    arguments. The state of a question is its answer, so an edit that leaves it alone costs nothing.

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
        self._has_folder: dict[str, bool] = {}
        self._states: dict[str, str] = {}
        self._data: dict[str, bytes] = {}
        self._fingerprints: dict[str, str] = {}
        self._texts: dict[str, Text] = {}
        self._trees: dict[str, SyntaxTree] = {}
        self._pragmas: dict[str, Pragmas] = {}

    def find(self, module: str) -> File | None:
        self.consulted.add(module)
        return self.locate(module)

    def locate(self, module: str) -> File | None:
        """Like `find`, but leave it to the caller to record what its result depends on."""
        if module not in self._files:
            found = (
                File(module, path)
                for stem in self._stems(module)
                for path in (os.path.join(stem, "__init__.py"), f"{stem}.py")
                if os.path.isfile(path) and self.is_visible(path)
            )
            self._files[module] = next(found, None)
        return self._files[module]

    def is_visible(self, path: str) -> bool:
        return self._tracked is None or path in self._tracked

    @cached_property
    def index(self) -> Index:
        from .project_index import Index

        return Index(self, self._roots)

    @cached_property
    def _search(self) -> ChangeSearch:
        from .changes.change_search import ChangeSearch

        return ChangeSearch(self)

    def mentioning(self, word: str) -> list[File]:
        """Return the files of the whole project whose text holds an identifier."""
        self.consulted.add(f"mentioning:{word}")
        return self.index.mentioning(word)

    def may_use_attribute(self, module: str, name: str) -> bool:
        """Whether any code may use an attribute of this name on what a module defines."""
        self.consulted.add(question := f"attribute:{module} {name}")
        return bool(self.state(question))

    def sibling_root(self, module: str) -> str:
        """Return the folder to add to `roots` for a package elsewhere in the repository, or ""."""
        self.consulted.add(question := f"sibling:{module.partition('.')[0]}")
        return self.state(question)

    def changes(self, change: Path, allow_augment: bool) -> tuple[str, ...]:
        """Say where the project can make a change. See `ChangeSearch.answer`."""
        answer = self._search.answer(change, allow_augment)
        # The search reads every package on the way to the name.
        packages = {".".join(change[:size]) for size in range(1, len(change))}
        if answer.modules <= self.consulted | packages:
            # These are quicker to check in the next build than the answer itself.
            self.consulted.update(answer.modules, answer.located)
            self.consulted.update(f"users:{module} {name}" for module, name in answer.names)
        else:
            self.consulted.add(f"changes:{json.dumps([change, allow_augment])}")
        return answer.changes

    def has(self, module: str) -> bool:
        """Whether the project has a module of this name, or a folder that may hold some."""
        if module not in self._has_folder:
            self._has_folder[module] = any(map(os.path.isdir, self._stems(module)))
        return self.find(module) is not None or self._has_folder[module]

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
        if module not in self._states:
            self._states[module] = self._state(module)
        return self._states[module]

    def _state(self, module: str) -> str:
        match module.partition(":"):
            case "mentioning", ":", word:
                return _listing(self.index.mentioning(word))
            case "users", ":", name:
                return _listing(self.index.users(*name.split()))
            case "user-files", ":", name:
                files = self.index.users(*name.split())
                return digest(repr([(*each, self.fingerprint(each)) for each in files]).encode())
            case "attribute", ":", question:
                owner, _, name = question.rpartition(" ")
                return "used" if self.index.may_use_attribute(owner, name) else ""
            case "sibling", ":", package:
                return self.index.sibling_root(package)
            case "changes", ":", question:
                return self._changes_state(question)
        file = self.find(module)
        return f"{file.path} {self.fingerprint(file)}" if file else str(self.has(module))

    def _changes_state(self, question: str) -> str:
        """Search for a change, unless an earlier search read the very same files."""
        saved = self._cache.get(SavedAnswer, question, question)
        if saved and saved.project == self._project_digest(saved.located):
            return "\n".join(saved.changes)
        if saved is None or saved.inputs != self._digest_of(saved.located, saved.names):
            change, allow_augment = json.loads(question)
            answer = self._search.answer(tuple(change), allow_augment)
            located, names = sorted(answer.located), sorted(answer.names)
            saved = SavedAnswer(answer.changes, located, names, self._digest_of(located, names))
        project = self._project_digest(saved.located)
        self._cache.put(saved._replace(project=project), question, question)
        return "\n".join(saved.changes)

    def _project_digest(self, modules: list[str]) -> str:
        """Hash the files of the index, and some modules that may be outside it."""
        return digest(repr([self.index.fingerprint, *map(self.state, modules)]).encode())

    def _digest_of(self, modules: list[str], names: list[tuple[str, str]]) -> str:
        """Hash some modules, and the files that may use some of their globals."""
        users = (self.state(f"user-files:{module} {name}") for module, name in names)
        return digest(repr([*map(self.state, modules), *users]).encode())

    def are_in(self, states: dict[str, str]) -> bool:
        """Whether each module is still in the given state."""
        return all(self.state(module) == state for module, state in states.items())

    def data(self, file: File) -> bytes:
        if file.path not in self._data:
            try:
                with open(file.path, "rb") as stream:
                    self._data[file.path] = stream.read()
            except OSError as problem:
                raise SourceError(f"the file cannot be read: {problem.strerror}") from None
        return self._data[file.path]

    def text(self, file: File) -> Text:
        if file.path not in self._texts:
            self._texts[file.path] = Text.decode(self.data(file))
        return self._texts[file.path]

    def rough_text(self, file: File) -> Text:
        """Return a file's text, whatever its encoding or size, to judge if it matters."""
        # Without its NUL bytes, the ASCII text of a UTF-16 file can be read too.
        lines = self.data(file).replace(b"\0", b"").splitlines()
        return Text(b"\n".join(lines).decode("utf-8-sig", "replace"))

    def flows(self, file: File) -> FileFlows:
        """Return a file's flows, from the cache if they are there. Raises SourceError."""
        from .changes.flows import FileFlows

        key = f"{file.module} {self.fingerprint(file)}"
        flows = self._cache.get(FileFlows, file.path, key)
        if flows is None:
            from .changes.statement_flows import read_flows

            try:
                tree = self.syntax(file)
            except SourceError as problem:
                if not problem.wrong_encoding:
                    raise
                # Python imports a file whose only badly encoded text is in a comment.
                from .parse import parse_module

                tree = parse_module(self.rough_text(file))
            flows = read_flows(file, tree.body)
            self._cache.put(flows, file.path, key)
        return flows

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

    def has_syntax(self, file: File) -> bool:
        """Whether the cache seems to hold a file's syntax tree."""
        # By name, so that asking does not import the nodes.
        return self._cache.has("SyntaxTree", file.path, self.fingerprint(file))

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


def _listing(files: list[File]) -> str:
    return digest(repr(files).encode()) if files else ""
