"""Finds a module's tools: marked, registered by a call, or public; at any depth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from .. import frameworks
from ..source.summary import Expr, callee, dotted
from .found import Definitions, Found, Rank, Unfollowed, unlisted
from .markers import Marker, Markers
from .names import Names
from .registrations import Registrations
from .scopes import Binding, Place, Scope, own_calls
from .tool_classes import is_tool_class, keywords_of


class Discovery:
    def __init__(self, names: Names, markers: Markers, public: bool) -> None:
        self._names = names
        self._markers = markers
        self._public = public
        self._definitions = Definitions(names, markers)
        self._registrations = Registrations(names, markers)

    def search(self, scope: Scope) -> Iterator[Found | Unfollowed]:
        for each in self._search(scope):
            each = self._definitions.unwrapped(each) if isinstance(each, Found) else each
            if isinstance(each, Found) or not self._is_in_marker(each.place):
                yield each

    def _search(self, scope: Scope) -> Iterator[Found | Unfollowed]:
        for binding in scope.definitions:
            yield from self._definition(binding)
            yield from self._search(binding.inner)
        for place, statement in scope.statements:
            for call in own_calls(statement):
                yield from self._registrations.made_by(call, place)

    def _is_in_marker(self, place: Place) -> bool:
        """Whether a place is inside a project's own marker, whose tools are found at its uses."""
        known = frameworks.MARKERS | frameworks.REGISTRARS
        while owner := place.scope.owner:
            if self._markers.named(owner.name, owner, known):
                return True
            place = owner.place
        return False

    def _definition(self, binding: Binding) -> Iterator[Found]:
        if binding.kind == "class":
            yield from self._tool_class(binding)
            return
        scope = binding.place.scope
        is_public = self._public and scope.kind == "module" and binding.name[0] != "_"
        if not (binding.node["decorators"] or is_public):
            return
        found = self._definitions.found(binding, Rank.MARKED)
        heads = [dotted(callee(expr)) or "" for (expr, _), _ in found.decorators]
        if any(head.endswith("overload") for head in heads):
            return
        if found.markers:
            yield found
        elif hidden := next(
            filter(None, (self._registers(*each) for each, _ in found.decorators)), None
        ):
            yield replace(found, refusals=[unlisted(hidden)])
        elif is_public and binding in self._definitions.survivors(binding)[0]:
            yield replace(found, rank=Rank.PUBLIC, is_conditional=False)

    def _registers(self, expr: Expr, place: Place) -> str | None:
        """The name of a project decorator that hands what it is given to a marker."""
        symbol = self._names.symbol(callee(expr), place)
        if (
            isinstance(symbol, Binding)
            and symbol.kind == "def"
            and self._definitions.holds_marker(symbol)
        ):
            return symbol.dotted
        return None

    def _tool_class(self, cls: Binding) -> Iterator[Found]:
        """A subclass of the book's BaseTool that has an `execute`, its own or inherited."""
        if not (_may_be_tool_class(cls) and is_tool_class(self._names, cls)):
            return
        execute = next(reversed(self._names.class_attribute(cls, "execute")), None)
        if execute is None or execute.kind != "def":
            return
        if any("abstract" in (dotted(each) or "") for each in execute.node["decorators"]):
            return
        keywords = keywords_of(self._names, self._markers, cls)
        found = self._definitions.found(execute, Rank.MARKED)
        found.owner = cls
        found.registrar = Marker("BaseTool", "BaseTool", None, "from_scratch", keywords=keywords)
        yield found


def _may_be_tool_class(cls: Binding) -> bool:
    """Spares most classes a search of their bases, and so most imported modules a reading."""
    scope = cls.place.scope
    if "execute" in cls.inner.bindings:
        return True
    for name in filter(None, map(dotted, cls.node["bases"])):
        earlier = (b for b in scope.bindings.get(name, ()) if b.place.at < cls.place.at)
        if "Tool" in name or any(b.kind == "class" and _may_be_tool_class(b) for b in earlier):
            return True
    return False
