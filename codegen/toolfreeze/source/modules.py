"""The project's modules by name, with their syntax, and a record of what was asked about them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from itertools import filterfalse
from typing import TYPE_CHECKING, Any, NamedTuple

from ..model.codec import RecordCache
from ..model.hashing import digest
from ..model.trace import Question
from .checkout import Checkout
from .errors import EncodingError, SourceError
from .imports import File as File
from .project_index import Index, Steps
from .text import Text

# A build with nothing to do uses this module too, so syntax is imported only when it is needed.
if TYPE_CHECKING:
    from .name_uses import NameUses
    from .nodes import SyntaxTree
    from .outline import Outline
    from .pragmas import Pragmas

# With one of these, a file can assign an attribute without naming it.
_REFLECTIVE = ("__delattr__", "__dict__", "__setattr__", "delattr", "globals", "setattr", "vars")


class _Search(NamedTuple):
    """Where a change may be made. That holds while `inputs` is the digest of what was read."""

    found: tuple[str, ...]
    # The modules that were located, and the globals whose users were looked for.
    located: tuple[str, ...]
    sought: tuple[tuple[str, str], ...]
    inputs: str


class Modules(Checkout):
    """`consulted` gathers each question asked, such as where a module is, found or not.

    A result holds while its questions keep their answers, so any other edit costs it nothing.
    """

    def __init__(
        self, roots: tuple[str, ...], tracked: frozenset[str] | None, cache: RecordCache
    ) -> None:
        super().__init__(roots, tracked, cache.get(dict, "fingerprints", "") or {})
        self.index = Index(self, cache)
        self.consulted: set[Question] = set()
        # Told the name of each module whose text is parsed.
        self.progress: Callable[[str], None] | None = None
        # The modules whose text was asked for. Only the text gives lines and columns.
        self._quoted: set[str] = set()
        self._cache = cache
        self._files: dict[str, File | None] = {}
        self._answers: dict[Question, Any] = {}
        self._digests: dict[object, str] = {}
        self._texts: dict[str, Text] = {}
        self._outlines: dict[str, Outline] = {}
        self._trees: dict[str, SyntaxTree] = {}
        self._uses: dict[str, NameUses] = {}

    def __getstate__(self) -> dict[str, object]:
        """Leave out what a spawned worker has no use for, or gets sooner from the cache."""
        return {**vars(self), "progress": None, "_trees": {}, "_uses": {}, "_outlines": {}}

    def find(self, module: str) -> File | None:
        self.consulted.add(module)
        return self.locate(module)

    def locate(self, module: str) -> File | None:
        """Like `find`, but leave it to the caller to record what its result depends on."""
        if module not in self._files:
            if module.replace(".", "").isidentifier():
                paths = self.visible(self.paths(module))
                self._files[module] = next((File(module, path) for path in paths), None)
            else:
                self._files[module] = self.index.script(module)
        return self._files[module]

    def has(self, module: str) -> bool:
        """Whether the project has a module of this name, or a folder that may hold some."""
        return self.find(module) is not None or bool(module and self.folders(module))

    def has_libraries(self) -> bool:
        """Whether libraries are installed among the project's files."""
        return bool(self._ask("libraries"))

    def sibling_root(self, module: str) -> str:
        """Return the folder to add to `roots` for a package elsewhere in the repository, or ""."""
        return str(self._ask("sibling", module.partition(".")[0]))

    def may_assign(self, owner: File, attribute: str) -> bool:
        """Return False only if no file can assign an attribute of what `owner` defines."""
        return self._ask("assigns", attribute) or owner.path not in self.index.fingerprints

    def matching(self, word: str, pattern: str) -> list[str]:
        """Name the modules that have a word, and whose text matches a pattern."""
        return list(self._ask("matching", word, pattern))

    def mutations(self, module: str, changes: list[Steps], allow_augment: bool) -> list[str]:
        """Say where the project may make any of some changes. See `MutationSearch.run`."""
        question = ("mutations", module, tuple(changes), allow_augment)
        found = self._ask(*question)
        # An edit to a file that the index leaves out must not pass for no change.
        for name in self.searches[question].located:
            if (file := self.locate(name)) and file.path not in self.index.fingerprints:
                self.consulted.add(name)
                self._quoted.add(name)
        return list(found)

    def _ask(self, *question: object) -> Any:
        self.consulted.add(question)
        return self.answer(question)

    def answer(self, question: Question) -> Any:
        """For a module's name, the answer changes if it appears, moves, changes or goes."""
        if question not in self._answers:
            self._answers[question] = self._answer(question)
        return self._answers[question]

    def _answer(self, question: Any) -> object:
        match question:
            case str(module):
                file = self.find(module)
                return f"{file.path} {self.fingerprint(file)}" if file else self.has(module)
            case ("libraries",):
                names = (name for root in self.roots for name in self.listing(root).names)
                return any(each.endswith(".dist-info") for each in names)
            case "sibling", package:
                return self.index.siblings.get(package, "")
            case "assigns", attribute:
                return any(map(self.index.mentioning, (attribute, *_REFLECTIVE)))
            case "matching", word, pattern:
                files = sorted(self.index.mentioning(word))
                return [e.module for e in files if re.search(pattern.encode(), self.index.read(e))]
            case "unedited", module, state, expected, *read:
                return self.answer(module) == state or self._digest_read(module, *read) == expected
        saved = self.searches.get(question)
        if not (saved and saved.inputs == self._digest_searched(saved.located, saved.sought)):
            self.searches[question] = self._search(*question[1:])
        return self.searches[question].found

    def hold(self, answers: Mapping[Question, object], *, is_index_unchanged: bool = False) -> bool:
        """Whether each question still has the given answer."""
        asked = filterfalse(_is_for_index, answers) if is_index_unchanged else answers
        return all(self.answer(each) == answers[each] for each in asked)

    def start_consulting(self) -> None:
        self.consulted, self._quoted = set(), set()

    def dependencies(self) -> dict[Question, object]:
        """Return the answers to all that was consulted since `start_consulting`.

        They suffice for a caller that reads files only through `syntax`, `text` and `pragmas`.
        """
        return dict(map(self._dependency, list(self.consulted)))

    def _dependency(self, question: Question) -> tuple[Question, object]:
        """Where only a module's syntax was used, depend on the parts that have been read."""
        file = self._files.get(question) if isinstance(question, str) else None
        tree = self._trees.get(file.path) if file and question not in self._quoted else None
        if not (file and tree and tree.left_out):
            return question, self.answer(question)
        read = bytes(tree.left_out.values()), tuple(sorted(tree.sought))
        expected = self._digest_read(file.module, *read)
        return ("unedited", question, self.answer(question), expected, *read), True

    def _digest_read(self, module: str, read: bytes, sought: tuple[str, ...]) -> str:
        from .moves import digest_read

        if not (file := self.locate(module)):
            return ""
        found = self.outline(file)
        return f"{file.path} {digest_read(found.text, found.bodies, read, sought)}"

    def _search(self, module: str, changes: Iterable[Steps], allow_augment: bool) -> _Search:
        from .mutations import MutationSearch

        located: set[str] = set()

        def locate(name: str) -> File | None:
            located.add(name)
            return self.locate(name)

        search = MutationSearch(self.index, locate, self._name_uses)
        try:
            file = locate(module)
            found = tuple(search.run(file, list(changes), allow_augment) if file else ())
        except SourceError as problem:
            return _Search((f"cannot be read: {problem}",), tuple(located), (), "")
        read = tuple(sorted(located)), tuple(sorted(search.searched))
        return _Search(found, *read, self._digest_searched(*read))

    def _digest_searched(self, located: Iterable[str], sought: Iterable[tuple[str, str]]) -> str:
        """Hash some modules, and the files that may use some of their globals."""
        if (key := (located, sought)) not in self._digests:
            users = (file for each in sought for file in self.index.users(*each))
            files = filter(None, [*map(self.locate, located), *users])
            states = (f"{file.module} {file.path} {self.fingerprint(file)}" for file in files)
            self._digests[key] = digest(os.fsencode("\0".join(states)))
        return self._digests[key]

    @cached_property
    def searches(self) -> dict[Question, _Search]:
        """The searches for changes that the last build relied on, and those made since."""
        return dict(self._cache.get(dict, "searches", "") or {})

    def save_searches(self, questions: Iterable[Question]) -> None:
        """Keep what it took to answer some questions, so that the next build reads only edits."""
        # Workers asked the index in processes of their own, so this one asks again.
        asked = {each: self.answer(each) for each in filter(_is_for_index, questions)}
        self._cache.put({e: self.searches[e] for e in asked if e in self.searches}, "searches", "")
        self.index.save()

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

    def outline(self, file: File) -> Outline:
        """Return a file's outline, from the cache if it is there."""
        if file.path not in self._outlines:
            found = self.cached_outline(file, self.fingerprint(file))
            if found is None:
                from .outline import outline

                self._report(file)
                try:
                    found = outline(file, self._text(file))
                except SourceError:
                    found = outline(file, self.rough_text(file), is_valid=False)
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
        if file.path not in self._trees:
            from .deferred import defer
            from .nodes import SyntaxTree

            tree = self._cache.get(SyntaxTree, file.path, key := self.fingerprint(file))
            if tree is None:
                from .parse import parse_module

                self._report(file)
                tree = parse_module(self._text(file), self.outline(file).bodies)
                self._cache.put(tree, file.path, key)
            defer(tree.body, tree, self._text(file))
            self._trees[file.path] = tree
        return self._trees[file.path]

    def _name_uses(self, file: File) -> NameUses:
        from .name_uses import NameUses

        if file.path not in self._uses:
            try:
                tree = self.syntax(file)
            except EncodingError:
                # Python imports a file whose only badly encoded text is in a comment.
                from .parse import parse_module

                tree = parse_module(self.rough_text(file))
            self._uses[file.path] = NameUses(file, tree)
        return self._uses[file.path]

    def pragmas(self, file: File) -> Pragmas:
        """Return a file's `# toolfreeze:` comments. Raises SourceError."""
        from .pragmas import Pragmas

        text = self.text(file)
        return Pragmas(text, self.syntax(file).pragmas if "toolfreeze:" in text.text else {})

    def release(self, file: File) -> None:
        """Free the memory held for a file whose tools are done."""
        for each in (self._texts, self._trees, self._uses):
            each.pop(file.path, None)


def _is_for_index(question: Question) -> bool:
    return isinstance(question, tuple) and question[0] in ("assigns", "matching", "mutations")
