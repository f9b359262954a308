"""Keeps definitions out of the prompt until a model searches for them."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

from ...builtin import generated
from ...runtime.toolset import Toolset
from ...search.catalogue import loaded_note, no_match
from ...search.index import SearchIndex
from ...search.terms import terms
from ..handles import AnyFunction, Json, functions_in
from . import formats
from .definitions import get_openai_function_schema_from_func

_SEARCH = "tool_search"


@dataclass
class DeferredTool:
    """A tool of the catalogue. It has no `func` if only its definition was registered."""

    name: str
    description: str
    schema: Json
    func: AnyFunction | None = None
    loaded: bool = False

    @property
    def summary(self) -> str:
        """The name and the first line of the description."""
        return f"{self.name}: {next(iter(self.description.strip().splitlines()), '')}"

    @property
    def terms(self) -> set[str]:
        """The terms of the name, the description and the parameters' names."""
        names = (_record(self)["input_schema"] or {}).get("properties", ())
        return set(terms(" ".join([self.name, self.description, *names])))


class DynamicToolLoader:
    """A catalogue, and the tools that one conversation has loaded. Not access control.

    Args:
        tools: Functions, or a Toolset.
        schemas: Definitions of tools that run elsewhere.
        always_loaded: What is shown from the start: definitions, functions, or names from above.
    """

    def __init__(
        self,
        tools: Iterable[AnyFunction] | Toolset = (),
        schemas: Iterable[Json] = (),
        always_loaded: Iterable[Json | AnyFunction | str] | Toolset = (),
    ) -> None:
        self._tools: dict[str, DeferredTool] = {}
        self._index: SearchIndex | None = None
        self._add(map(_deferred, [*functions_in(tools or ()), *(schemas or ())]))
        self._always = [self._kept(each) for each in functions_in(always_loaded or ())]

    def __len__(self) -> int:
        return len(self._tools)

    def __contains__(self, name: object) -> bool:
        return name in self._tools

    @property
    def loaded_names(self) -> list[str]:
        return sorted(name for name, each in self._tools.items() if each.loaded)

    @property
    def deferred_names(self) -> list[str]:
        return sorted(name for name, each in self._tools.items() if not each.loaded)

    def register(self, *tools: AnyFunction | Toolset) -> Self:
        """Adds functions as deferred, in place of any earlier tools of their names."""
        self._add(map(_deferred, functions_in(tools)))
        return self

    def register_schema(self, schema: Json, func: AnyFunction | None = None) -> Self:
        """`register` for a definition. One that has no name is ignored."""
        self._add([_deferred(schema, func)])
        return self

    def search(
        self, query: str, limit: int = 5, min_score_ratio: float = 0.0
    ) -> list[DeferredTool]:
        """The best matches, or those that `select:a,b` names. Nothing is loaded."""
        if self._index is None:
            self._index = SearchIndex(map(_record, self._tools.values()))
        matches = self._index.search(query or "", int(limit))
        least = matches[0].score * float(min_score_ratio) if matches else 0
        return [self._tools[each.name] for each in matches if each.score >= least]

    def load(self, names: Iterable[str]) -> list[DeferredTool]:
        """Show these tools from now on, and return the new ones. Unknown names are ignored."""
        wanted = dict.fromkeys([names] if isinstance(names, str) else names)
        new = [tool for name in wanted if (tool := self._tools.get(name)) and not tool.loaded]
        for tool in new:
            tool.loaded = True
        return new

    def run_search(
        self, query: str, max_results: int | None = 5, min_score_ratio: float = 0.0, **kwargs: Any
    ) -> str:
        """Answers a call to `tool_search`: searches, loads, and says what was found."""
        found = self.search(query, max(int(max_results or 0), 0) or 5, min_score_ratio or 0)
        if not found:
            return no_match(query, sorted(self._tools))
        new = [each.name for each in self.load(each.name for each in found)]
        return "\n".join([*(each.summary for each in found), "", loaded_note(new)])

    def schemas(self) -> list[Json]:
        """What to send now: `always_loaded`, `tool_search`, and then the loaded tools by name."""
        shown = {each.name for each in self._always}
        loaded = [self._tools[name].schema for name in self.loaded_names if name not in shown]
        search = generated.tools.select(_SEARCH).schemas("openai")
        return deepcopy([*(each.schema for each in self._always), *search, *loaded])

    def handlers(self) -> dict[str, AnyFunction]:
        """The function of each tool that is shown and has one."""
        shown = [*self._always, *(self._tools[name] for name in self.loaded_names)]
        return {each.name: each.func for each in shown if each.func is not None}

    def catalog_listing(self) -> str:
        """Every tool's summary, one a line, by name."""
        return "\n".join(self._tools[name].summary for name in sorted(self._tools))

    def _add(self, tools: Iterable[DeferredTool]) -> None:
        added: dict[str, DeferredTool] = {}
        for tool in tools:
            if tool.name in added:
                raise ValueError(f"two tools are named {tool.name!r}")
            if tool.name not in ("", _SEARCH):
                added[tool.name] = tool
        self._tools |= added
        self._index = None

    def _kept(self, given: Json | AnyFunction | str) -> DeferredTool:
        if isinstance(given, str) and given not in self._tools:
            raise ValueError(f"always_loaded names {given!r}, which is not a tool")
        tool = self._tools[given] if isinstance(given, str) else _deferred(given)
        self.load([tool.name])
        return tool


def _deferred(schema: Any, function: AnyFunction | None = None) -> DeferredTool:
    """Take a definition with its function, or a function alone."""
    if callable(schema):
        schema, function = get_openai_function_schema_from_func(schema), schema
    name, description, _ = formats.parts(schema) if formats.format_of(schema) else ("", "", None)
    return DeferredTool(name or "", description or "", schema, function)


def _record(tool: DeferredTool) -> Json:
    schema = formats.parts(tool.schema)[2]
    return {"name": tool.name, "description": tool.description, "input_schema": schema}
