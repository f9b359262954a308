"""The project's modules by name: where each is, its text and its syntax tree."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ..model.codec import RecordCache
from ..model.hashing import digest
from .errors import SourceError
from .find import Checkout, Listing
from .imports import File as File
from .project_index import Index, Steps
from .text import Text

# A build with nothing to do uses this module too, so syntax is imported only when it is needed.
if TYPE_CHECKING:
    from .name_uses import NameUses
    from .nodes import SyntaxTree
    from .outline import Outline
    from .pragmas import Pragmas

_UNREADABLE = "the file cannot be read"
# A file's times are this coarse on some systems, so a later change may leave them as they are.
_SETTLED_NS = 2 * 10**9


class Fingerprints(NamedTuple):
    """By path, a file's size, times and inode, and then its fingerprint."""

    known: dict[str, str]


class Mutations(NamedTuple):
    """What a search for a change found. It holds while `inputs` is the digest of what it read."""

    found: str
    # The modules located and the globals searched for, as JSON, which is quick to cache.
    read: str
    inputs: str


class Searches(NamedTuple):
    """By question, the searches that the last build relied on."""

    known: dict[str, Mutations]


class Modules:
    """Reads each file once. `consulted` gathers the names asked for, found or not.

    It also gathers the questions asked about the whole project, each as a kind, a colon and its
    arguments. The state of a question is its answer, so an edit that leaves it alone costs nothing.
    """

    def __init__(
        self, roots: tuple[str, ...], tracked: frozenset[str] | None, cache: RecordCache
    ) -> None:
        self.consulted: set[str] = set()
        # The modules whose text was asked for. Only the text gives lines and columns.
        self._quoted: set[str] = set()
        # Told the name of each module whose text is parsed.
        self.progress: Callable[[str], None] | None = None
        self._roots = roots
        self.checkout = Checkout(roots, tracked)
        self._cache = cache
        self._started = time.time_ns()
        self._files: dict[str, File | None] = {}
        self._package_folders = {"": [each.rstrip(os.sep) for each in roots]}
        self._states: dict[str, str] = {}
        self._digests: dict[str, str] = {}
        self._data: dict[str, bytes] = {}
        self._fingerprints: dict[str, str] = {}
        self._texts: dict[str, Text] = {}
        self._trees: dict[str, SyntaxTree] = {}
        self._pragmas: dict[str, Pragmas] = {}
        self._outlines: dict[str, Outline] = {}
        self._settled: dict[str, str] = {}
        self._uses: dict[str, dict[bool, NameUses]] = {}
        self.index = Index(roots, self.checkout, self.data, self.fingerprint, cache)

    def __getstate__(self) -> dict[str, object]:
        """Leave out what a spawned worker has no use for, or gets sooner from the cache."""
        return {**vars(self), "progress": None, "_trees": {}, "_uses": {}, "_outlines": {}}

    def start_consulting(self) -> None:
        self.consulted, self._quoted = set(), set()

    def dependencies(self) -> dict[str, str]:
        """Return the state of all that was consulted since `start_consulting`.

        It holds for a caller that reads files only through `syntax`, `text` and `pragmas`.
        """
        return dict(map(self._dependency, sorted(self.consulted)))

    def _dependency(self, name: str) -> tuple[str, str]:
        """Where only a module's syntax was used, depend on the parts that have been read."""
        from .deferred import usage

        file = self._files.get(name)
        tree = self._trees.get(file.path) if file and name not in self._quoted else None
        spans, sought = usage(tree.body if tree else ())
        if not (file and tree and spans):
            return name, self.state(name)
        unread = "".join("01"[each in spans] for each in tree.left_out)
        read = [unread, *sorted(sought)]
        question = [name, self.state(name), self._digest_without(file, read), *read]
        return f"unedited:{json.dumps(question)}", "True"

    def _digest_without(self, file: File, read: list[str]) -> str:
        from .moves import digest_without

        found = self.outline(file)
        return f"{file.path} {digest_without(found.text, found.bodies, *read)}"

    def find(self, module: str) -> File | None:
        self.consulted.add(module)
        return self.locate(module)

    def locate(self, module: str) -> File | None:
        """Like `find`, but leave it to the caller to record what its result depends on."""
        if module not in self._files:
            if module.replace(".", "").isidentifier():
                paths = self.checkout.visible(self._paths(module))
                self._files[module] = next((File(module, path) for path in paths), None)
            else:
                self._files[module] = self.index.script(module)
        return self._files[module]

    def sibling_root(self, module: str) -> str:
        """Return the folder to add to `roots` for a package elsewhere in the repository, or ""."""
        self.consulted.add(question := f"sibling:{module.partition('.')[0]}")
        return self.state(question)

    def mutations(self, module: str, changes: list[Steps], allow_augment: bool) -> list[str]:
        """Say where the project may make any of some changes. See `MutationSearch.run`."""
        self.consulted.add(question := f"mutations:{json.dumps([module, changes, allow_augment])}")
        return self.state(question).splitlines()

    def may_assign(self, owner: File, attribute: str) -> bool:
        """Return False only if no file can assign an attribute of what `owner` defines."""
        self.consulted.add(question := f"assigns:{attribute}")
        return self.state(question) == "True" or owner.path not in self.index.fingerprints

    def matching(self, word: str, pattern: str) -> list[str]:
        """Name the modules that have a word, and whose text matches a pattern."""
        self.consulted.add(question := f"matching:{word} {pattern}")
        return self.state(question).split()

    def has(self, module: str) -> bool:
        """Whether the project has a module of this name, or a folder that may hold some."""
        return self.find(module) is not None or bool(module and self._folders(module))

    def _paths(self, module: str) -> Iterator[str]:
        """Yield the files that a module may be, in the order in which Python looks."""
        package, _, name = module.rpartition(".")
        for folder in self._folders(package):
            inner = folder + os.sep + name
            if inner in self._folders(module) and "__init__.py" in self._listing(inner).modules:
                yield f"{inner}{os.sep}__init__.py"
            if f"{name}.py" in self._listing(folder).modules:
                yield f"{inner}.py"

    def _folders(self, package: str) -> list[str]:
        if package not in self._package_folders:
            parent, _, name = package.rpartition(".")
            above = (each for each in self._folders(parent) if name in self._listing(each).folders)
            self._package_folders[package] = [each + os.sep + name for each in above]
        return self._package_folders[package]

    def _listing(self, folder: str) -> Listing:
        try:
            return self.checkout.listing(folder or os.sep)
        except OSError:
            return Listing([], [], [], [])

    def fingerprint(self, file: File) -> str:
        """Return a string that changes whenever the file does."""
        if file.path not in self._fingerprints:
            try:
                self._fingerprints[file.path] = self._fingerprint(file)
            except SourceError as problem:
                self._fingerprints[file.path] = str(problem)
        return self._fingerprints[file.path]

    def _fingerprint(self, file: File) -> str:
        """Hash a file, unless its status shows that it is as an earlier build found it."""
        try:
            status = os.stat(file.path)
        except OSError:
            return digest(self.data(file))
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        last, _, found = self._known.get(file.path, "").rpartition(" ")
        if last != stamp:
            found = digest(self.data(file))
        if max(status.st_mtime_ns, status.st_ctime_ns) < self._started - _SETTLED_NS:
            self._settled[file.path] = f"{stamp} {found}"
        return found

    @cached_property
    def _known(self) -> dict[str, str]:
        return (self._cache.get(Fingerprints, "", "") or Fingerprints({})).known

    def save_fingerprints(self) -> None:
        if self._settled != self._known:
            self._cache.put(Fingerprints(self._settled), "", "")

    def state(self, module: str) -> str:
        """Return a string that changes if the module appears, moves, changes or goes."""
        if module not in self._states:
            self._states[module] = self._state(module)
        return self._states[module]

    def _state(self, module: str) -> str:
        match module.partition(":"):
            case "sibling", ":", package:
                return self.index.sibling_root(package)
            case "assigns", ":", attribute:
                return str(self.index.may_assign(attribute))
            case "matching", ":", question:
                word, _, pattern = question.partition(" ")
                files = sorted(self.index.mentioning(word))
                return " ".join(
                    e.module for e in files if re.search(pattern.encode(), self.data(e))
                )
            case "mutations", ":", _:
                return self._mutations(module)
            case "unedited", ":", question:
                name, state, expected, *read = json.loads(question)
                is_same, file = self.state(name) == state, self.locate(name)
                return str(is_same or bool(file and self._digest_without(file, read) == expected))
        file = self.find(module)
        return f"{file.path} {self.fingerprint(file)}" if file else str(self.has(module))

    def _mutations(self, question: str) -> str:
        """Search for a change, unless an earlier search read the very same files."""
        saved = self.searches.get(question)
        if saved and saved.inputs == self._digest_of(saved.read):
            return saved.found
        from .mutations import MutationSearch

        module, changes, allow_augment = json.loads(question.partition(":")[2])
        located: set[str] = set()

        def locate(name: str) -> File | None:
            located.add(name)
            return self.locate(name)

        search = MutationSearch(self.index, locate, self._name_uses)
        try:
            file = locate(module)
            found = search.run(file, list(map(tuple, changes)), allow_augment) if file else ()
        except SourceError as problem:
            return f"cannot be read: {problem}"
        read = json.dumps([sorted(located), sorted(search.searched)])
        self.searches[question] = Mutations("\n".join(found), read, self._digest_of(read))
        return self.searches[question].found

    def _digest_of(self, read: str) -> str:
        """Hash some modules, and the files that may use some of their globals."""
        if read not in self._digests:
            located, searched = json.loads(read)
            users = (file for each in searched for file in self.index.users(*each))
            files = filter(None, [*map(self.locate, located), *users])
            states = (f"{file.module} {file.path} {self.fingerprint(file)}" for file in files)
            self._digests[read] = digest(os.fsencode("\0".join(states)))
        return self._digests[read]

    @cached_property
    def searches(self) -> dict[str, Mutations]:
        return dict(self._saved_searches)

    @cached_property
    def _saved_searches(self) -> dict[str, Mutations]:
        return (self._cache.get(Searches, "", "") or Searches({})).known

    def save_searches(self) -> None:
        asked = {name: each for name, each in self.searches.items() if name in self._states}
        if asked != self._saved_searches:
            self._cache.put(Searches(asked), "", "")

    def are_in(self, states: dict[str, str]) -> bool:
        """Whether each module is still in the given state."""
        return all(self.state(module) == state for module, state in states.items())

    def data(self, file: File) -> bytes:
        if file.path not in self._data:
            try:
                with open(file.path, "rb") as stream:
                    self._data[file.path] = stream.read()
            except OSError as problem:
                raise SourceError(f"{_UNREADABLE}: {problem.strerror}") from None
        return self._data[file.path]

    def is_readable(self, file: File) -> bool:
        return not self.fingerprint(file).startswith(_UNREADABLE)

    def text(self, file: File) -> Text:
        self._quoted.add(file.module)
        return self._text(file)

    def _text(self, file: File) -> Text:
        if file.path not in self._texts:
            self._texts[file.path] = Text.decode(self.data(file))
        return self._texts[file.path]

    def rough_text(self, file: File) -> Text:
        """Return a file's text, whatever its encoding or size, to judge if it matters."""
        # Without its NUL bytes, the ASCII text of a UTF-16 file can be read too.
        lines = self.data(file).replace(b"\0", b"").splitlines() if self.is_readable(file) else []
        return Text(b"\n".join(lines).decode("utf-8-sig", "replace"))

    def _name_uses(self, file: File, into_functions: bool) -> NameUses:
        from .name_uses import NameUses

        if into_functions not in (known := self._uses.setdefault(file.path, {})):
            try:
                tree = self.syntax(file)
            except SourceError as problem:
                if not problem.wrong_encoding:
                    raise
                # Python imports a file whose only badly encoded text is in a comment.
                from .parse import parse_module

                tree = parse_module(self.rough_text(file))
            known[into_functions] = NameUses(file, tree, into_functions)
        return known[into_functions]

    def outline(self, file: File) -> Outline:
        """Return a file's outline, from the cache if it is there."""
        if file.path not in self._outlines:
            found = self.cached_outline(file, self.fingerprint(file))
            if found is None:
                from .outline import outline

                self._report(file)
                try:
                    text = self._text(file)
                except SourceError:
                    text = None
                found = outline(file, text or self.rough_text(file), is_valid=bool(text))
                self._cache.put(found, file.path, f"{file.module} {self.fingerprint(file)}")
            self._outlines[file.path] = found
        return self._outlines[file.path]

    def cached_outline(self, file: File, fingerprint: str) -> Outline | None:
        """Return the outline of one version of a file, if that was the last to be outlined."""
        from .outline import Outline

        return self._cache.get(Outline, file.path, f"{file.module} {fingerprint}")

    def _report(self, file: File) -> None:
        if self.progress:
            self.progress(f"reading {file.module}")

    def syntax(self, file: File) -> SyntaxTree:
        """Return a file's syntax tree, from the cache if it is there. Raises SourceError."""
        from .deferred import defer
        from .nodes import SyntaxTree

        if file.path not in self._trees:
            key = self.fingerprint(file)
            tree = self._cache.get(SyntaxTree, file.path, key)
            if tree is None:
                from .parse import parse_module

                self._report(file)
                tree = parse_module(self._text(file), self.outline(file).bodies)
                self._cache.put(tree, file.path, key)
            defer(tree.body, self._text(file), frozenset(tree.left_out))
            self._trees[file.path] = tree
        return self._trees[file.path]

    def pragmas(self, file: File) -> Pragmas:
        """Return a file's `# toolfreeze:` comments. Raises SourceError."""
        from .pragmas import Pragmas

        text = self.text(file)
        if file.path not in self._pragmas:
            self._pragmas[file.path] = Pragmas(self.syntax(file).pragmas, text)
        return self._pragmas[file.path]

    def release(self, file: File) -> None:
        """Free the memory held for a file whose tools are done."""
        self._texts.pop(file.path, None)
        self._trees.pop(file.path, None)
        self._pragmas.pop(file.path, None)
        self._uses.pop(file.path, None)
