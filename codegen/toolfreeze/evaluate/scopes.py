"""Which statements bind which names in a module, class or function, and under what conditions."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..source.nodes import Body, Expr, Statement, calls

END = sys.maxsize
_MUTATORS = frozenset(
    [
        "add",
        "append",
        "clear",
        "discard",
        "extend",
        "insert",
        "pop",
        "popitem",
        "remove",
        "reverse",
        "setdefault",
        "sort",
        "update",
    ]
)


class Guard(NamedTuple):
    """One arm of a statement that may or may not run. For `try`, arm 0 is its body."""

    kind: Literal["if", "try", "loop"]
    start: ProgramPoint
    arm: int
    tests: list[Expr]


@dataclass(eq=False, slots=True)
class ProgramPoint:
    """A point in a scope: after `at` statements, inside `guards`."""

    scope: Scope
    at: int = END
    guards: tuple[Guard, ...] = ()
    # The variables of a comprehension or call that is being folded.
    local: dict[str, Any] | None = None

    def having(self, values: dict[str, Any]) -> ProgramPoint:
        return ProgramPoint(self.scope, self.at, self.guards, {**(self.local or {}), **values})


@dataclass(eq=False, slots=True)
class Binding:
    """One statement's binding of one name. `node` is what the kind needs:

    import: the module's name     from: (module, name)     assign, field: the value
    def, class: the definition    type: the statement      param: the Param
    loop: the statement           typevar: the TypeParam   unknown, mutation: nothing
    """

    kind: str
    name: str
    point: ProgramPoint
    node: Any = None
    _inner: Scope | None = None

    @property
    def qualname(self) -> str:
        return self.point.scope.prefix + self.name

    @property
    def module(self) -> str:
        return self.point.scope.module

    @property
    def dotted(self) -> str:
        return f"{self.module}.{self.qualname}"

    @property
    def source(self) -> str:
        return f"{self.module}:{self.qualname}"

    @property
    def inner(self) -> Scope:
        """The scope of a definition's body."""
        if self._inner is None:
            kind: Any = "function" if self.kind == "def" else "class"
            outer = with_type_params(self.point, self.node["type_params"])
            self._inner = Scope(self.module, kind, self.node["body"], outer=outer, owner=self)
        return self._inner

    @property
    def header(self) -> ProgramPoint:
        """Where a definition's annotations and bases are read: among its type parameters."""
        assert self.inner.outer is not None
        return self.inner.outer


def with_type_params(point: ProgramPoint, params: list[Any]) -> ProgramPoint:
    if not params:
        return point
    scope = Scope(point.scope.module, "types", [], outer=point)
    for param in params:
        scope.bind("typevar", param[0], ProgramPoint(scope, 0), param)
    return ProgramPoint(scope)


@dataclass(eq=False)
class Scope:
    module: str
    kind: Literal["module", "class", "function", "types"]
    body: Body
    outer: ProgramPoint | None = None
    owner: Binding | None = None
    is_package: bool = False
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    definitions: list[Binding] = field(default_factory=list)
    # By name, then attribute: the last value assigned to it, or an unknown if it is changed within.
    attributes: dict[str, dict[str, tuple[Expr, ProgramPoint]]] = field(default_factory=dict)
    # Every statement, those inside branches too, in order.
    statements: list[tuple[ProgramPoint, Statement]] = field(default_factory=list)

    def __post_init__(self) -> None:
        for param in self.owner.node.get("params", ()) if self.owner else ():
            self.bind("param", param["name"], ProgramPoint(self, -1), param)
        self._read(self.body, ())
        if self.kind == "module":
            self._note_outside_changes()

    @property
    def prefix(self) -> str:
        if self.owner is None:
            return self.outer.scope.prefix if self.outer else ""
        return self.owner.qualname + (".<locals>." if self.kind == "function" else ".")

    @property
    def top(self) -> Scope:
        return self.outer.scope.top if self.outer else self

    def bind(self, kind: str, name: str, point: ProgramPoint, node: Any = None) -> Binding:
        binding = Binding(kind, name, point, node)
        self.bindings.setdefault(name, []).append(binding)
        return binding

    def _read(self, body: Body, guards: tuple[Guard, ...]) -> None:
        for statement in body:
            point = ProgramPoint(self, len(self.statements), guards)
            self.statements.append((point, statement))
            match statement:
                case ["def" | "class" as kind, node]:
                    self.definitions.append(self.bind(kind, node["name"], point, node))
                case ["import", module, alias]:
                    top = module.partition(".")[0]
                    self.bind("import", alias or top, point, module if alias else top)
                case ["from", module, level, name, alias]:
                    self.bind("from", alias or name, point, (self._absolute(module, level), name))
                case ["assign", targets, value]:
                    for target in targets:
                        self._assign(target, value, point)
                case ["declare", ["name", name], _, value] if self.kind == "class" and value:
                    self.bind("field", name, point, value)
                case ["declare", target, _, value] if value:
                    self._assign(target, value, point)
                case ["augment", target, operator, value]:
                    self._assign(target, ["binary", operator, target, value], point)
                case ["type", name, *_]:
                    self.bind("type", name, point, statement)
                case ["del", target]:
                    self._assign(target, None, point)
                case ["expr", ["call", ["attr", target, method], *_]] if method in _MUTATORS:
                    self._mutate(target, point)
                case ["if", branches, otherwise]:
                    tests = [test for test, _ in branches]
                    for arm, block in enumerate([*(block for _, block in branches), otherwise]):
                        self._read(block, (*guards, Guard("if", point, arm, tests)))
                case ["try", block, handlers, otherwise]:
                    for arm, each in enumerate([block + otherwise, *handlers]):
                        self._read(each, (*guards, Guard("try", point, arm, [])))
                case ["for", target, _, block]:
                    inside = (*guards, Guard("loop", point, 0, []))
                    for part in target[1] if target[0] in ("tuple", "list") else [target]:
                        if part[0] == "name":
                            self.bind(
                                "loop", part[1], ProgramPoint(self, point.at, inside), statement
                            )
                        else:
                            self._assign(part, None, point)
                    self._read(block, inside)
                case ["maybe", block]:
                    self._read(block, (*guards, Guard("loop", point, 0, [])))
                case ["with", _, targets, block]:
                    self._assign(["tuple", targets], None, point)
                    self._read(block, guards)

    def _assign(self, target: Expr, value: Expr | None, point: ProgramPoint) -> None:
        match target:
            case ["name", name]:
                self.bind("assign" if value else "unknown", name, point, value)
            case ["tuple" | "list", items]:
                readable = value and all(item[0] != "star" for item in items)
                for index, item in enumerate(items):
                    whole = ["tuple", [["star", value]]]
                    self._assign(
                        item, ["index", whole, ["const", index]] if readable else None, point
                    )
            case ["star", item]:
                self._assign(item, None, point)
            case ["index", container, _]:
                self._mutate(container, point)
            case ["attr", ["name", name], attribute]:
                self.attributes.setdefault(name, {})[attribute] = value or ["other", []], point
            case ["attr", holder, _]:
                self._mutate(holder, point)

    def _mutate(self, target: Expr, point: ProgramPoint) -> None:
        while target[0] == "index":
            target = target[1]
        if target[0] == "name" and target[1] in self.bindings:
            self.bind("mutation", target[1], point)
        elif target[0] == "attr":
            self._assign(target, None, point)

    def _note_outside_changes(self) -> None:
        """A global that any function rebinds or mutates has no one value."""
        for node in _functions_within(self.body):
            local = {param["name"] for param in node["params"]}
            changed: list[tuple[str, str]] = []
            for statement in flatten(node["body"]):
                match statement:
                    case ["global", names]:
                        changed += [("unknown", name) for name in names]
                    case ["assign", [["name", name]], _] | ["declare", ["name", name], *_]:
                        local.add(name)
                    case ["assign", [["attr", ["name", name], _] as target], _] | [
                        "augment",
                        ["attr", ["name", name], _] as target,
                        *_,
                    ] if name not in local and (known := self.bindings.get(name)):
                        if known[-1].kind in ("class", "import", "from"):
                            self._assign(target, None, known[-1].point)
                    case ["assign", [["index", ["name", name], _]], _]:
                        changed.append(("mutation", name))
                    case ["expr", ["call", ["attr", ["name", name], method], *_]] if (
                        method in _MUTATORS
                    ):
                        changed.append(("mutation", name))
            for kind, name in changed:
                known = self.bindings.get(name, [])
                if (
                    known
                    and known[-1].kind == "assign"
                    and (kind == "unknown" or name not in local)
                ):
                    self.bind(kind, name, known[-1].point)

    def _absolute(self, module: str, level: int) -> str:
        if not level:
            return module
        parts = self.module.split(".")
        parts = parts[: max(len(parts) - level + self.top.is_package, 0)]
        return ".".join([*parts, module] if module else parts)


def flatten(body: Body) -> Iterator[Statement]:
    """Every statement of a body, those inside branches too, short of nested definitions."""
    for statement in body:
        yield statement
        match statement:
            case ["if", branches, otherwise]:
                for block in [*(block for _, block in branches), otherwise]:
                    yield from flatten(block)
            case ["try", block, handlers, otherwise]:
                for each in [block, *handlers, otherwise]:
                    yield from flatten(each)
            case ["for" | "with" | "maybe", *_, block]:
                yield from flatten(block)


def own_calls(statement: Statement) -> Iterator[Expr]:
    """The calls that a statement makes itself, less those of the statements inside it."""
    if statement[0] in ("expr", "assign", "declare", "augment", "return"):
        yield from calls(statement)
    elif statement[0] == "with":
        yield from calls(statement[1])


def _functions_within(body: Body) -> Iterator[Any]:
    for statement in flatten(body):
        if statement[0] in ("def", "class"):
            if statement[0] == "def":
                yield statement[1]
            yield from _functions_within(statement[1]["body"])
