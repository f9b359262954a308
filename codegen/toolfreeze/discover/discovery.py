"""Finds a module's tools: marked, registered by a call, or public; at any depth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ProgramPoint, Scope, own_calls
from ..frameworks import known as frameworks
from ..source.nodes import Expr, callee, calls, dotted
from .candidates import Candidate, Definitions, Rank, Remark, unlisted
from .markers import Marker, Markers
from .registrations import Registrations
from .tool_classes import keywords_of, tool_framework


class Discovery:
    def __init__(self, names: Names, markers: Markers, public: bool) -> None:
        self._names = names
        self._markers = markers
        self._public = public
        self._definitions = Definitions(names, markers)
        self._registrations = Registrations(names, markers)

    def search(self, scope: Scope) -> Iterator[Candidate | Remark]:
        for each in self._search(scope):
            each = self._definitions.unwrapped(each) if isinstance(each, Candidate) else each
            if isinstance(each, Candidate) or not self._is_in_marker(each.point):
                yield each

    def _search(self, scope: Scope) -> Iterator[Candidate | Remark]:
        for binding in scope.definitions:
            yield from self._definition(binding)
            yield from self._search(binding.inner)
        for point, statement in scope.statements:
            for call in own_calls(statement):
                for each in self._registrations.made_by(call, point):
                    match statement:
                        case ["assign", [["name", name]], _] | ["declare", ["name", name], *_] if (
                            isinstance(each, Candidate) and statement[-1] is call
                        ):
                            each.holder = scope, name
                    yield each

    def _is_in_marker(self, point: ProgramPoint) -> bool:
        """Whether a place is inside a project's own marker, whose tools are found at its uses."""
        known = frameworks.MARKERS | frameworks.REGISTRARS
        while owner := point.scope.owner:
            if self._markers.named(owner.name, owner, known):
                return True
            point = owner.point
        return False

    def _definition(self, binding: Binding) -> Iterator[Candidate]:
        if binding.kind == "class":
            yield from self._tool_class(binding)
            return
        scope = binding.point.scope
        is_public = self._public and scope.kind == "module" and binding.name[0] != "_"
        if not (binding.node["decorators"] or is_public):
            return
        found = self._definitions.found(binding, Rank.MARKED)
        heads = [dotted(callee(expr)) or "" for (expr, _), _ in found.decorators]
        if any(head.endswith("overload") for head in heads):
            return
        if found.markers:
            yield from _under_each_name(found)
        elif hidden := next(
            filter(None, (self._registers(*each) for each, _ in found.decorators)), None
        ):
            yield replace(found, refusals=[unlisted(hidden)])
        elif is_public and binding in self._definitions.survivors(binding)[0]:
            yield replace(found, rank=Rank.PUBLIC, is_conditional=False)

    def _registers(self, expr: Expr, point: ProgramPoint) -> str | None:
        """The name of a project decorator that hands what it is given to a marker."""
        symbol = self._names.symbol(callee(expr), point)
        if (
            isinstance(symbol, Binding)
            and symbol.kind == "def"
            and self._definitions.holds_marker(symbol)
        ):
            return symbol.dotted
        if isinstance(symbol, Binding) and symbol.kind == "assign" and symbol.node[0] == "lambda":
            made = (self._markers.decorator(call, symbol.point) for call in calls(symbol.node[2]))
            return symbol.dotted if any(made) else None
        return None

    def _tool_class(self, cls: Binding) -> Iterator[Candidate]:
        """A subclass of a framework's BaseTool that has the tool's method, its own or inherited."""
        framework = _may_be_tool_class(cls) and tool_framework(self._names, cls)
        if not framework:
            return
        methods = [
            method
            for name in frameworks.TOOL_METHODS[framework]
            for method in self._names.class_attribute(cls, name)[-1:]
            if method.kind == "def"
            and not any("abstract" in (dotted(each) or "") for each in method.node["decorators"])
        ]
        # An async-only LangChain tool must still have a `_run`, which then only raises.
        methods = [each for each in methods if each.node["body"] != [["raise"]]] or methods
        keywords = keywords_of(self._names, self._markers, cls, framework)
        # LangChain has no default name, so a class without one is a base for others.
        if methods and ("name" in keywords or framework != "langchain"):
            found = self._definitions.found(methods[0], Rank.MARKED)
            found.owner, found.twin = cls, next(iter(methods[1:]), None)
            found.registrar = Marker("BaseTool", "BaseTool", None, framework, keywords=keywords)
            yield found


def _under_each_name(found: Candidate) -> Iterator[Candidate]:
    """An MCP server takes one function under several names, where its marker is stacked."""
    stacked = [each for each in found.markers if each.framework in ("fastmcp", "mcp")]
    given = (each.keywords.get("name") or next(iter(each.args), None) for each in stacked)
    if len({str(name and name[0]) for name in given}) < 2:
        yield found
        return
    for marker in stacked:
        kept = [each for each in found.decorators if each[1] is marker or each[1] not in stacked]
        yield replace(found, decorators=kept)


def _may_be_tool_class(cls: Binding) -> bool:
    """Spares most classes a search of their bases, and so most imported modules a reading."""
    scope = cls.point.scope
    if cls.inner.bindings.keys() & {"execute", "_run", "_arun"}:
        return True
    for name in filter(None, map(dotted, cls.node["bases"])):
        earlier = (b for b in scope.bindings.get(name, ()) if b.point.at < cls.point.at)
        if "Tool" in name or any(b.kind == "class" and _may_be_tool_class(b) for b in earlier):
            return True
    return False
