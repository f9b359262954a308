"""A searchable Toolset, and the tools that each conversation has loaded from it."""

import json
import threading
from collections.abc import Iterable
from typing import Any

from ..builtin import generated
from ..runtime import providers
from ..runtime.options import is_listed
from ..runtime.results import ToolResults
from ..runtime.toolset import Toolset, registry_of
from .index import SearchIndex, selected

_MAX_LISTED = 30
_MAX_SUMMARY = 200


class _Snapshot:
    """The index and definitions computed from one state of a Toolset."""

    def __init__(self, tools: Toolset, names: list[str]) -> None:
        self.names = names
        records = {name: tools.record(name) for name in names}
        self.records = {name: record for name, record in records.items() if is_listed(record)}
        self.index = SearchIndex(self.records.values())
        # JSON text by provider and name: each turn parses a fresh copy of only what it sends.
        self.definitions: dict[str, dict[str, str]] = {}


class Catalogue:
    """The index of a Toolset. Make one at start-up, and share it between conversations and threads.

    Args:
        tools: The tools to search. If they change, as a remote server's may, the index follows.
        always: Names of tools that are shown from the start.
        max_loaded: The most tools that a conversation holds besides those. The oldest make room.
    """

    def __init__(
        self, tools: Toolset, *, always: Iterable[str] = (), max_loaded: int = 100
    ) -> None:
        if max_loaded < 1:
            raise ValueError("max_loaded must be at least 1")
        if "tool_search" in tools:
            raise ValueError("a tool is already named 'tool_search': prefix it, or leave it out")
        self._tools = tools
        self._always = frozenset(tools.select(*_names(always)))
        self._max_loaded = max_loaded
        self._lock = threading.Lock()
        self._snapshot = _Snapshot(tools, tools.names())

    def conversation(
        self, tools: Toolset | None = None, *, loaded: Iterable[str] = ()
    ) -> "Conversation":
        """Start a conversation, or resume one from its saved `loaded`.

        `tools` answers its calls, in place of the catalogue's own Toolset: the same tools, bound
        for this user, perhaps narrowed, perhaps joined with others. What it lacks is never found,
        and what the catalogue lacks is always shown.
        """
        return Conversation(self, self._tools if tools is None else tools, loaded)

    def deferred_schemas(self, provider: str) -> list[dict[str, Any]]:
        """Every definition, marked for the provider's own search, and that provider's search tool.

        The provider then keeps track of what is loaded, and the Toolset's `run` answers the calls.
        """
        wire = providers.provider(provider)
        if not wire.SEARCH_TOOL:
            able = [n for n in providers.NAMES if providers.provider(n).SEARCH_TOOL]
            raise ValueError(
                f"{provider!r} has no deferred loading (only {' and '.join(able)} do): "
                "use `conversation()`, which works with any provider"
            )
        shown: list[dict[str, Any]] = []
        deferred: list[dict[str, Any]] = []
        for definition in wire.split(self._tools.schemas(provider)):
            (shown if wire.parts(definition)[0] in self._always else deferred).append(definition)
        return [*shown, dict(wire.SEARCH_TOOL), *wire.defer(deferred)] if deferred else shown

    def _current(self, wanted: Iterable[str] = ()) -> _Snapshot:
        """Return the snapshot, rebuilt if the names or any `wanted` tool have changed."""
        with self._lock:
            names, known = self._tools.names(), self._snapshot.records
            if names != self._snapshot.names or any(
                name in known and known[name] != self._tools.record(name) for name in wanted
            ):
                self._snapshot = _Snapshot(self._tools, names)
            return self._snapshot

    def _definitions(self, provider: str, names: list[str]) -> dict[str, dict[str, Any]]:
        """A fresh definition for each of `names` that is in the catalogue."""
        snapshot, wire = self._current(names), providers.provider(provider)
        if provider not in snapshot.definitions:
            snapshot.definitions[provider] = {
                wire.parts(each)[0]: json.dumps(each)
                for each in wire.split(self._tools.schemas(provider))
            }
        texts = snapshot.definitions[provider]
        return {name: json.loads(texts[name]) for name in names if name in texts}


class Conversation:
    """What one conversation is offered: `tool_search`, and the tools that it has loaded so far.

    Attributes:
        tools: The Toolset that answers, `tool_search` included: for `call`, `resume` and the like.
    """

    def __init__(self, catalogue: Catalogue, tools: Toolset, loaded: Iterable[str]) -> None:
        self._catalogue = catalogue
        self._given = tools
        self._finder = generated.tools.select("tool_search").bind(find_and_load=self._find_and_load)
        self.tools = tools + self._finder
        self._loaded: list[str] = []
        self._lock = threading.Lock()
        self.load(*_names(loaded))

    @property
    def loaded(self) -> list[str]:
        """The names loaded so far, oldest first. This is all the state that there is to save."""
        return [name for name in self._loaded if name in self._given]

    def load(self, *names: str) -> list[str]:
        """Offer these tools from now on, and return the new ones. Unknown names are ignored."""
        catalogue = self._catalogue
        wanted = dict.fromkeys(
            name
            for name in names
            if name in catalogue._tools and name not in catalogue._always and self._offers(name)
        )
        kept = list(wanted)[: catalogue._max_loaded]
        with self._lock:
            new = [name for name in kept if name not in self._loaded]
            loaded = self.loaded + new
            excess = max(len(loaded) - catalogue._max_loaded, 0)
            dropped = [name for name in loaded if name not in kept][:excess]
            self._loaded = [name for name in loaded if name not in dropped]
        return new

    def names(self) -> list[str]:
        """What is offered now. New tools go last, so a provider's cached prefix stays the same."""
        known, always = self._catalogue._current().records, self._catalogue._always
        shown = [name for name in self._given.names() if name in always or name not in known]
        loaded = [name for name in self.loaded if name in known]
        return [*filter(self._offers, shown), "tool_search", *loaded]

    def _offers(self, name: str) -> bool:
        return name in self._given and is_listed(self._given.record(name))

    def schemas(self, provider: str) -> list[dict[str, Any]]:
        """The definitions to send to `provider` on this turn. The caller may change them freely."""
        wire, names = providers.provider(provider), self.names()
        # The catalogue's definition serves, unless either side has refined the tool.
        refined = _refined(self._given) | _refined(self._catalogue._tools)
        found = self._catalogue._definitions(provider, [n for n in names if n not in refined])
        others = [name for name in names if name not in found and name != "tool_search"]
        rest = self._given.select(*others) + self._finder if others else self._finder
        found |= {wire.parts(each)[0]: each for each in wire.split(rest.schemas(provider))}
        return wire.collect([found[name] for name in names])

    def run(self, response: object, **options: Any) -> ToolResults:
        """`Toolset.run`. A tool that is called before it is loaded runs, and is loaded."""
        return self._noting(self.tools.run(response, **options))

    async def arun(self, response: object, **options: Any) -> ToolResults:
        """`run` for async code."""
        return self._noting(await self.tools.arun(response, **options))

    def _noting(self, results: ToolResults) -> ToolResults:
        # A model that guessed a name needs the schema before it can correct its arguments.
        self.load(*(result.name for result in results))
        return results

    def _find_and_load(self, query: str, limit: int) -> str:
        snapshot = self._catalogue._current()
        usable = {n for n in self._given.names() if n in snapshot.records or self._offers(n)}
        matches = snapshot.index.search(query, limit, usable)[: self._catalogue._max_loaded]
        if not matches:
            return no_match(query, sorted(usable))
        names = [match.name for match in matches]
        lines = [_summary(self._given.record(name)) for name in names]
        note = loaded_note(self.load(*names))
        if unknown := [name for name in selected(query) if name not in usable]:
            note += f" No tool is named {_some(unknown)}."
        return "\n".join([*lines, "", note])


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _refined(tools: Toolset) -> set[str]:
    return {view.prefix + name for view in registry_of(tools).views for name in view.refinements}


def _summary(record: dict[str, Any]) -> str:
    paragraph = (record.get("description") or "").strip().partition("\n\n")[0]
    text = " ".join(paragraph.split())
    return f"{record['name']}: {text[:_MAX_SUMMARY]}{'...' * (len(text) > _MAX_SUMMARY)}"


def _some(names: list[str]) -> str:
    more = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" (+{more} more)" if more > 0 else "")


def loaded_note(new: list[str]) -> str:
    """Build the message that says which of the matches are newly loaded."""
    if not new:
        return "All of these were already loaded."
    return f"Loaded {len(new)}: {', '.join(new)}. You can call them from your next turn."


def no_match(query: str, names: list[str]) -> str:
    """Build the message for a query that matches none of `names`."""
    return (
        f"No tools matched '{query}'. Available tools: {_some(names) or 'none'}. "
        "Try other keywords, or load tools by name with select:name1,name2."
    )
