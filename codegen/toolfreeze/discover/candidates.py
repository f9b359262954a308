"""A function that is meant as a tool, and what its definition says of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import IntEnum

from ..evaluate.names import Names
from ..evaluate.scopes import Binding, ProgramPoint, Scope, own_calls
from ..source.nodes import callee
from .markers import Marker, Markers, Placed


class Rank(IntEnum):
    """How much was said of a function. Where it is found twice, the fuller account stands."""

    SUSPECTED = -1
    PUBLIC = 0
    LISTED = 1
    MARKED = 2
    CONFIGURED = 3


@dataclass
class Candidate:
    """A function that is meant as a tool. `decorators` are outermost first."""

    function: Binding
    rank: Rank
    decorators: list[tuple[Placed, Marker | None]]
    registrar: Marker | None = None
    twin: Binding | None = None
    # What is called in the function's place, and takes its signature by `functools.wraps`.
    wrapper: Binding | None = None
    # The tool class that this is the `execute` of.
    owner: Binding | None = None
    is_conditional: bool = False
    # The variable that holds a framework's object for it.
    holder: tuple[Scope, str] | None = None
    # Why it cannot be frozen, as a rule's name and a message.
    refusals: list[tuple[str, str]] = field(default_factory=list)

    @property
    def markers(self) -> list[Marker]:
        """Innermost first, so that a later one overrides."""
        found = [marker for _, marker in reversed(self.decorators) if marker]
        return [*found, self.registrar] if self.registrar else found

    @property
    def amendment(self) -> Marker | None:
        """What is set on a framework's object afterwards, as in `tool.needs_approval = True`."""
        if not (self.markers and (last := self.markers[-1]).returns_object and last.framework):
            return None
        scope, name = self.holder or (self.function.point.scope, self.function.name)
        keywords: dict[str | None, Placed] = {
            attribute: value
            for attribute, value in scope.attributes.get(name, {}).items()
            if attribute[0] != "_"
        }
        return replace(last, written=name, args=(), keywords=keywords) if keywords else None

    def assigned(self, attribute: str) -> Placed | None:
        """What is assigned to an attribute such as `__doc__`, unless a marker has read it first."""
        if any(marker for _, marker in self.decorators):
            return None
        function = self.wrapper or self.function
        return function.point.scope.attributes.get(function.name, {}).get(attribute)


@dataclass
class Remark:
    """A diagnostic of a call, not of one tool. `called` and `given` are words to find it by."""

    rule: str
    message: str
    point: ProgramPoint
    called: str
    given: str = ""


def unfollowed(marker: Marker, point: ProgramPoint, what: str) -> Remark:
    why = f"{marker.written}() is given {what}, not a known function"
    return Remark("unfollowed-registration", why, point, marker.written, what)


class Definitions:
    def __init__(self, names: Names, markers: Markers) -> None:
        self._names = names
        self._markers = markers

    def found(self, binding: Binding, rank: Rank) -> Candidate:
        decorators = [(expr, binding.point) for expr in binding.node["decorators"]]
        refusals = []
        if binding.point.scope.kind != "function":
            holders, wrappers = self.survivors(binding)
            decorators = wrappers + decorators
            if binding in holders and len(holders) > 1:
                refusals.append(("ambiguous-name", undecided(binding.name)))
            elif binding not in holders:
                why = f"once {binding.module} is imported, {binding.name} is not this function"
                if not holders:
                    why = f"{binding.name} is not defined when {binding.module} is imported"
                refusals.append(("unreachable-tool", why))
        marked = [(each, self._markers.decorator(*each)) for each in decorators]
        return Candidate(
            binding,
            rank,
            marked,
            is_conditional=any(marker and marker.is_conditional for _, marker in marked)
            or any(map(self.is_conditional, [binding.point, *(where for _, where in decorators)])),
            refusals=refusals,
        )

    def survivors(self, binding: Binding) -> tuple[list[Binding], list[Placed]]:
        """What holds the function's name in the end, looking through `f = decorator(f)`."""
        names = self._names
        scope = binding.point.scope
        if len(scope.bindings[binding.name]) == 1 and not binding.point.guards:
            return [binding], []
        holders, wrappers = names.final(scope, binding.name), []
        # After `if enabled: f = mark(f)`, both holders lead to the one function.
        if holders[1:] == [binding] and holders[0].kind == "assign":
            (latest, _), made = holders, holders[0].node
            if made[0] == "call" and self._markers.registrar(made, latest.point):
                holders = [latest]
        while len(holders) == 1 and holders[0].kind == "assign":
            match holders[0].node:
                case ["call", head, [["name", name], *rest], keywords] if name == binding.name:
                    decorator = ["call", head, rest, keywords] if rest or keywords else head
                    wrappers.append((decorator, holders[0].point))
                    holders = names.branches.reaching(scope.bindings[name], holders[0].point)
                case _:
                    break
        return holders, wrappers

    def is_conditional(self, point: ProgramPoint) -> bool:
        tested = ProgramPoint(
            point.scope, point.at, tuple(g for g in point.guards if g.kind == "if")
        )
        return self._names.branches.runs(tested) is None

    def unwrapped(self, found: Candidate) -> Candidate | Remark:
        """A framework reads a function under `@wraps(original)` as it would the original."""
        wrapper = found.function
        for (expr, point), _ in found.decorators if found.markers else ():
            head = self._names.symbol(callee(expr), point)
            if expr[0] != "call" or head is None or head.dotted != "functools.wraps":
                continue
            original = self._names.symbol(expr[2][0], point) if expr[2] else None
            if isinstance(original, Binding) and original.kind in ("param", "loop"):
                return unfollowed(found.markers[-1], point, wrapper.name)
            if (
                isinstance(original, Binding)
                and original.kind == "def"
                and not (expr[2][1:] or expr[3] or original.node["decorators"])
                and (original.point.scope.kind == "class") == (point.scope.kind == "class")
            ):
                return replace(found, function=original, wrapper=wrapper)
            why = "@wraps gives it a signature that is not that of a plain function of the project"
            found.refusals.append(("unreachable-tool", why))
        return found

    def holds_marker(self, function: Binding, depth: int = 0) -> bool:
        scope = function.inner
        for point, statement in scope.statements:
            match statement:
                case ["return", ["call", head, *_]] if depth < 2:
                    delegate = self._names.symbol(head, point)
                    if (
                        isinstance(delegate, Binding)
                        and delegate.kind == "def"
                        and self.holds_marker(delegate, depth + 1)
                    ):
                        return True
            if any(self._markers.registrar(call, point) for call in own_calls(statement)):
                return True
        return any(
            any(self._markers.decorator(expr, each.point) for expr in each.node["decorators"])
            or self.holds_marker(each, depth)
            for each in scope.definitions
        )


def unlisted(name: str) -> tuple[str, str]:
    return "unlisted-decorator", f"{name} registers it as a tool: list {name!r} under `decorators`"


def undecided(name: str | None) -> str:
    return f"{name} is bound differently in branches that cannot be decided"
