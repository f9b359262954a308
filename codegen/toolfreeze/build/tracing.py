"""Chooses the files to freeze and follows their servers and tools, unless no edit bears on that.

A build with no change, or with an edit elsewhere, must not import the analysis or the syntax nodes.
So each is imported where it is first needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..model.hashing import digest
from ..model.trace import Trace
from ..settings import Settings
from ..source.imports import File
from ..source.modules import Modules
from ..source.text import Text
from .cache import Cache
from .interpreter_limits import deep_recursion

if TYPE_CHECKING:
    from ..discover.flow.records import ProjectFlow, Site
    from ..source.moves import Moves


class Tracing:
    """`trace` says which files are chosen, and `flow()` returns what the analysis found."""

    def __init__(
        self, settings: Settings, modules: Modules, cache: Cache, files: Sequence[File]
    ) -> None:
        self._settings, self._modules, self._cache, self._files = settings, modules, cache, files
        self._flow: ProjectFlow | None = None
        modules.index.include(files)
        listed = [list(modules.index.fingerprints), [each.path for each in files]]
        self._key = digest(repr((settings.roots, settings.decorators, listed)).encode())
        saved = cache.get(Trace, "", self._key)
        self.trace = (saved and self._updated(saved)) or self._run()
        if self.trace is not saved:
            cache.put(self.trace, "", self._key)

    def chosen(self) -> list[File]:
        """Return the sources that may hold tools."""
        listed = {each.partition(":")[0] for each in self._settings.functions}
        if self._settings.discover == "public":
            return list(self._files)
        named = listed.union(self._settings.facts)
        return [e for e in self._files if e.path in self.trace.chosen or e.module in named]

    def flow(self) -> ProjectFlow:
        while (flow := self._saved_flow(self.trace)) is None:
            self.trace = self._run()
        return flow

    def _saved_flow(self, trace: Trace) -> ProjectFlow | None:
        from ..discover.flow.records import ProjectFlow

        if self._flow is None:
            self._flow = self._cache.get(ProjectFlow, "", trace.digest)
        return self._flow

    def _keep(self, flow: ProjectFlow) -> str:
        """Cache a result, and return its digest."""
        self._flow, key = flow, digest(repr(flow).encode())
        self._cache.put(flow, "", key)
        return key

    def _run(self) -> Trace:
        from ..discover.flow.records import ProjectFlow
        from ..discover.prefilter import Prefilter

        modules, index = self._modules, self._modules.index
        modules.start_consulting()
        prefilter = Prefilter(self._settings, modules, self._files)
        prefilter.spread()
        flow, inputs = ProjectFlow(), None
        if prefilter.needs_flow:
            from ..discover.flow.schedule import follow

            with deep_recursion():
                flow, inputs = follow(self._settings, modules, self._files, prefilter)
        calling = {*flow.facts.registrations, *flow.facts.instances, *flow.facts.features}
        registering = (each for each in self._files if each.module in calling)
        cited: list[Site] = []
        _with_sites(flow, cited.append)
        unlisted = modules.consulted - {each.module for each in index.files}
        return Trace(
            index.fingerprints,
            frozenset(prefilter.outlined),
            frozenset(each.path for each in (*prefilter.searched(), *registering)),
            prefilter.leading,
            inputs,
            {name: modules.answer(name) for name in unlisted},
            frozenset(each.module for each in cited),
            self._keep(flow),
        )

    def _updated(self, saved: Trace) -> Trace | None:
        """Carry an earlier run over the edits since. Return None if one may change its results."""
        index = self._modules.index
        edited = [
            e for e in index.files if index.fingerprints[e.path] != saved.fingerprints[e.path]
        ]
        if not self._modules.hold(saved.dependencies, is_index_unchanged=not edited):
            return None
        if not edited:
            return saved
        moved = self._moves(saved, edited)
        if moved is None:
            return None
        paths = (each.path for each in edited)
        trace = saved._replace(
            fingerprints=index.fingerprints, outlined=saved.outlined.union(paths)
        )
        if saved.inputs:
            read = dict(saved.inputs.read)
            for module, (starts, _) in moved.items():
                read[module] = frozenset(starts[each] for each in read[module] if each in starts)
            trace = trace._replace(inputs=saved.inputs._replace(read=read))
        if saved.cited.isdisjoint(moved):
            return trace
        flow = self._saved_flow(saved)
        try:
            return flow and trace._replace(digest=self._keep(_moved(flow, moved)))
        except KeyError:
            # It points at something that Python's own parser gives no position.
            return None

    def _moves(self, saved: Trace, edited: list[File]) -> dict[str, Moves] | None:
        """Compare each file with its last version. Return where what flow read has gone."""
        from ..discover.function_words import only_mentioned, words_in
        from ..discover.prefilter import Prefilter
        from ..source.moves import moves
        from ..source.outline import Outline

        prefilter = Prefilter(self._settings, self._modules, self._files, saved.leading)
        inputs, moved = saved.inputs, {}
        if inputs and not inputs.is_complete:
            return None

        def decisive(code: str) -> object:
            words = words_in(code) & (inputs.words if inputs else frozenset())
            return words, only_mentioned(code, words)

        for file in edited:
            is_read = inputs is not None and file.module in inputs.read
            old: Outline | None = Outline()
            if is_read or file.path in saved.outlined:
                old = self._modules.cached_outline(file, saved.fingerprints[file.path])
            new = self._modules.outline(file)
            if not old or prefilter.summary(file, old, inputs) != prefilter.summary(
                file, new, inputs
            ):
                return None
            if inputs and is_read:
                found = moves(Text(old.text), Text(new.text), inputs.read[file.module], decisive)
                if found is None or self._modules.locate(file.module) != file:
                    return None
                moved[file.module] = found
        return moved


def _moved(flow: ProjectFlow, moved: dict[str, Moves]) -> ProjectFlow:
    def move(site: Any) -> Any:
        # An empty site stands for a module as a whole.
        if site.module not in moved or site.start == site.end:
            return site
        starts, ends = moved[site.module]
        return site._replace(start=starts[site.start], end=ends[site.end])

    result: ProjectFlow = _with_sites(flow, move)
    return result


def _with_sites(value: Any, change: Any) -> Any:
    """Copy a record, with `change` applied to each `Site` in it."""
    kind = type(value)
    if kind.__name__ == "Site":
        return change(value)
    if kind is dict:
        return {key: _with_sites(item, change) for key, item in value.items()}
    if isinstance(value, tuple | frozenset):
        return getattr(kind, "_make", kind)([_with_sites(item, change) for item in value])
    return value
