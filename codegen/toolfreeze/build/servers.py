"""Writes the entry of tools.json for each server and agent, once the tools are known."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..checks.registration import OUTDATED_FACT
from ..checks.reporter import FileReporter
from ..discover import recorded
from ..discover.candidates import Rank
from ..discover.flow.records import Feature, Finding, FlowFacts, Server
from ..evaluate.interpreter import Interpreter
from ..model.diagnostics import Diagnostic
from ..model.features import SECTIONS, item_of, mounted
from ..model.outcomes import ToolOutcome
from ..settings import Settings
from ..source.modules import Modules


class Servers:
    """Joins what flow found to the tools, and to the JSON of each feature by its key."""

    def __init__(
        self,
        settings: Settings,
        facts: FlowFacts,
        tools: Sequence[ToolOutcome],
        features: Mapping[str, str],
    ) -> None:
        stored = (each for found in settings.facts.values() for each in found)
        self._recorded = {each.name: each for each in stored if each.kind == "offers"}
        self._facts, self._tools, self._features = facts, tools, features
        self._by_key: dict[str, list[ToolOutcome]] = {}
        for tool in tools:
            self._by_key.setdefault(tool.key, []).append(tool)
        # The tools of each server, under the names that they have there.
        self.offered = [list(self._offered(each)) for each in facts.servers]
        self._served = {tool.key for offered in self.offered for _, tool in offered}

    def _offered(self, server: Server) -> Iterator[tuple[str, ToolOutcome]]:
        listed = self._recorded[server.source].value if server.source in self._recorded else {}
        for key, name, prefix in (each for each in server.tools if each.key not in listed):
            # A function may be registered under several names, and a class may hold several tools.
            made = self._by_key.get(key, [])
            own = {each.declared_name for each in made if not self.is_renamed(each)}
            for tool in [each for each in made if each.declared_name == name] or made:
                if not self.is_renamed(tool):
                    yield prefix + tool.declared_name, tool
                # Beside the tool as source has it, a renamed one is from another's listing.
                elif tool.declared_name not in own:
                    yield tool.name, tool
        for key, name in ((key, name) for key, names in listed.items() for name in names):
            written = (e for e in self._tools if e.rank == Rank.WRITTEN and e.name == name)
            if made := self._by_key.get(key, []) if key else list(written):
                yield name, max(made, key=lambda e: (e.name == name, name.endswith(e.name)))
        for _, feature in server.features:
            yield from ((each.name, each) for each in self._listed(feature))

    def outdated(self, settings: Settings, modules: Modules) -> Iterator[Diagnostic]:
        """Report each server whose source has changed since its listing was recorded."""
        for server in self._facts.servers:
            fact = self._recorded.get(server.source)
            if not (fact and (file := modules.find(fact.module))):
                continue
            if not fact.is_tied_to(recorded.offers_fact(Interpreter(modules, {}), server)):
                reporter = FileReporter(settings, modules, file)
                why = recorded.outdated(fact).message
                if found := reporter.diagnostic_at(OUTDATED_FACT, why, *server.site[1:]):
                    yield found

    def is_renamed(self, tool: ToolOutcome) -> bool:
        """Whether the settings or a recorded listing give a tool its name, which is then whole."""
        facts = self._facts.tools.get(tool.key)
        return tool.name != (facts.prefix if facts else "") + tool.declared_name

    def _listed(self, handler: Feature) -> Iterator[ToolOutcome]:
        for listed in self._read(handler.key).get("tools", ()):
            named = [each for each in self._tools if each.name == listed["name"]]
            near = [each for each in named if each.source.startswith(f"{handler.site.module}:")]
            yield from near or named

    def with_listed(self, finding: Finding) -> Finding:
        """Add the tools that a finding's low-level servers list by hand.

        One whose list cannot be read may have any unmarked tool that no server was seen to get.
        """
        if not finding.listings:
            return finding
        features = (each for found in self._facts.features.values() for each in found)
        handlers = [each for each in features if each.site in finding.listings]
        keys = {tool.key for each in handlers for tool in self._listed(each)}
        if not (handlers and all(map(self._is_known, handlers))):
            keys |= {each.key for each in self._tools if each.rank < Rank.MARKED} - self._served
        return finding._replace(tools=finding.tools | keys)

    def _is_known(self, handler: Feature) -> bool:
        read, names = self._read(handler.key), {each.name for each in self._tools}
        return "unread" not in read and names >= {each["name"] for each in read.get("tools", ())}

    def accounts_for(self, finding: Finding) -> bool:
        """Whether a finding is of a low-level server's handler, all of whose tools are known."""
        features = self._facts.features.get(finding.site.module, ())
        handlers = (each for each in features if each.site == finding.site)
        return (
            finding.kind == "listing" and bool(self._tools) and any(map(self._is_known, handlers))
        )

    def _read(self, key: str) -> dict[str, Any]:
        return dict(json.loads(self._features.get(key, "{}")))

    def entries(self, passed: Sequence[ToolOutcome]) -> list[dict[str, Any]]:
        """Return the entries, with only the tools that passed."""
        kept = set(map(id, passed))
        entries = [
            self._entry(server, {name: t.source for name, t in offered if id(t) in kept})
            for server, offered in zip(self._facts.servers, self.offered, strict=True)
        ]
        registries: dict[str, dict[str, str]] = {}
        for tool in sorted(passed, key=lambda each: each.name):
            for source in () if tool.key in self._served else tool.registries:
                registries.setdefault(source, {})[tool.name] = tool.source
        return entries + [
            {"source": source, "kind": "registry", "tools": registries[source]}
            for source in sorted(registries)
        ]

    def _entry(self, server: Server, tools: dict[str, str]) -> dict[str, Any]:
        entry: dict[str, Any] = {"source": server.source, "kind": server.kind}
        read = [(at, each.kind, self._read(each.key)) for at, each in server.features]
        about = next((keys for _, kind, keys in read if kind == "server"), {})
        entry |= {key: about.get(key) for key in ("name", "instructions", "lifespan")}
        entry["tools"] = dict(sorted(tools.items()))
        entry["other_tools"] = [
            item_of({"name": name, "description": text}) for name, text in server.other_tools
        ]
        for section, key in SECTIONS.items():
            items = (mounted(e, key, at) for at, _, keys in read for e in keys.get(section, ()))
            by_key = {each[key]: each for each in items}
            entry[section] = [by_key[each] for each in sorted(by_key)]
        entry["unread"] = sorted({part for _, _, keys in read for part in keys.get("unread", ())})
        return {key: value for key, value in entry.items() if value}

    def places(self, settings: Settings, modules: Modules) -> Iterator[tuple[str, str, str, int]]:
        """Yield the source, twice, with the path and the line of each server's constructor."""
        for server in self._facts.servers:
            if file := modules.find(server.site.module):
                position = modules.text(file).position_at(server.site.start, 0)
                location = FileReporter(settings, modules, file).location_at(position)
                yield server.source, server.source, location.path, location.line


def hosted_entry(module: str, names: Sequence[str]) -> dict[str, Any]:
    """Return the entry for the provider's own tools that a module sends."""
    tools = [{"name": each} for each in names]
    return {"source": f"{module}:<sent>", "kind": "registry", "other_tools": tools}
