"""Finds a module's tools: marked, registered by a call, or public; at any depth."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum

from .. import frameworks
from ..source.summary import Expr, callee, calls, dotted
from .markers import Marker, Markers, Placed
from .names import Either, Names
from .scopes import Binding, Place, Scope, own_calls

_FUNCTION_KEYWORDS = ("func", "fn", "function", "name_or_fn", "name_or_callable", "tool")


class Rank(IntEnum):
    """How much was said of a function. Where it is found twice, the fuller account stands."""

    PUBLIC = 0
    LISTED = 1
    MARKED = 2
    CONFIGURED = 3


@dataclass
class Found:
    """A function that is meant as a tool. `decorators` are outermost first."""

    function: Binding
    rank: Rank
    decorators: list[tuple[Placed, Marker | None]]
    registrar: Marker | None = None
    twin: Binding | None = None
    # The tool class that this is the `execute` of.
    owner: Binding | None = None
    is_conditional: bool = False
    # Why it cannot be frozen, as a rule's name and a message.
    refusals: list[tuple[str, str]] = field(default_factory=list)

    @property
    def markers(self) -> list[Marker]:
        """Innermost first, so that a later one overrides."""
        found = [marker for _, marker in reversed(self.decorators) if marker]
        return [*found, self.registrar] if self.registrar else found


@dataclass
class Unfollowed:
    """A registration of something that source does not show to be a function."""

    marker: Marker
    place: Place
    what: str


class Discovery:
    def __init__(self, names: Names, markers: Markers, public: bool) -> None:
        self._names = names
        self._markers = markers
        self._public = public

    def search(self, scope: Scope) -> Iterator[Found | Unfollowed]:
        for binding in scope.definitions:
            yield from self._definition(binding)
            yield from self.search(binding.inner)
        for place, statement in scope.statements:
            for call in own_calls(statement):
                if _may_register(call, scope) and (marker := self._markers.registrar(call, place)):
                    yield from self._registered(marker, place)

    def _definition(self, binding: Binding) -> Iterator[Found]:
        if binding.kind == "class":
            yield from self._tool_class(binding)
            return
        scope = binding.place.scope
        is_public = self._public and scope.kind == "module" and binding.name[0] != "_"
        if not (binding.node["decorators"] or is_public):
            return
        found = self._found(binding, Rank.MARKED)
        heads = [dotted(callee(expr)) or "" for (expr, _), _ in found.decorators]
        if any(head.endswith("overload") for head in heads):
            return
        if found.markers:
            yield found
        elif hidden := next(
            filter(None, (self._registers(*each) for each, _ in found.decorators)), None
        ):
            why = f"@{hidden} registers it as a tool: list {hidden!r} under `decorators`"
            yield replace(found, refusals=[("unlisted-decorator", why)])
        elif is_public and binding in self._survivors(binding)[0]:
            yield replace(found, rank=Rank.PUBLIC, is_conditional=False)

    def _survivors(self, binding: Binding) -> tuple[list[Binding], list[Placed]]:
        """What holds the function's name in the end, looking through `f = decorator(f)`."""
        names = self._names
        scope = binding.place.scope
        if len(scope.bindings[binding.name]) == 1 and not binding.place.guards:
            return [binding], []
        holders, wrappers = names.final(scope, binding.name), []
        while len(holders) == 1 and holders[0].kind == "assign":
            match holders[0].node:
                case ["call", head, [["name", name], *rest], keywords] if name == binding.name:
                    decorator = ["call", head, rest, keywords] if rest or keywords else head
                    wrappers.append((decorator, holders[0].place))
                    holders = names.branches.reaching(scope.bindings[name], holders[0].place)
                case _:
                    break
        return holders, wrappers

    def _found(self, binding: Binding, rank: Rank) -> Found:
        decorators = [(expr, binding.place) for expr in binding.node["decorators"]]
        refusals = []
        if binding.place.scope.kind != "function":
            holders, wrappers = self._survivors(binding)
            decorators = wrappers + decorators
            if binding in holders and len(holders) > 1:
                refusals.append(("ambiguous-name", _undecided(binding.name)))
            elif binding not in holders:
                why = f"once {binding.module} is imported, {binding.name} is not this function"
                refusals.append(("unreachable-tool", why))
        marked = [(each, self._markers.decorator(*each)) for each in decorators]
        return Found(
            binding,
            rank,
            marked,
            is_conditional=self._is_conditional(binding.place),
            refusals=refusals,
        )

    def _is_conditional(self, place: Place) -> bool:
        tested = Place(place.scope, place.at, tuple(g for g in place.guards if g.kind == "if"))
        return self._names.branches.runs(tested) is None

    def _registers(self, expr: Expr, place: Place) -> str | None:
        """The name of a project decorator that hands what it is given to a marker."""
        symbol = self._names.symbol(callee(expr), place)
        if isinstance(symbol, Binding) and symbol.kind == "def" and self._holds_marker(symbol):
            return symbol.dotted
        return None

    def _holds_marker(self, function: Binding) -> bool:
        scope = function.inner
        for place, statement in scope.statements:
            if any(self._markers.registrar(call, place) for call in own_calls(statement)):
                return True
        return any(
            any(self._markers.decorator(expr, each.place) for expr in each.node["decorators"])
            or self._holds_marker(each)
            for each in scope.definitions
        )

    def _registered(self, marker: Marker, place: Place) -> Iterator[Found | Unfollowed]:
        keywords = dict(marker.keywords)
        if marker.name in frameworks.LISTERS:
            first = (
                marker.args[0]
                if marker.args and marker.name in ("FunctionToolset", "ToolNode")
                else None
            )
            if listed := keywords.get("tools", first):
                plain = replace(marker, args=(), keywords={}, receiver=keywords)
                for item in self._elements(*listed):
                    yield from (f for f in self._follow(item, plain, place) if isinstance(f, Found))
            return
        args = list(marker.args)
        if len(args) > 1 and marker.name == "tool" and args[0][0][0] == "const":
            args[:2] = args[1::-1]
        named = next((keywords.pop(name) for name in _FUNCTION_KEYWORDS if name in keywords), None)
        target = named or (args.pop(0) if args else None)
        twin = keywords.pop("coroutine", None)
        if args and "StructuredTool" in marker.written:
            twin = args.pop(0)
        if twin and twin[0] == ["const", None]:
            twin = None
        if target is None or target[0] == ["const", None]:
            target, twin = twin, None
        if target is None or target[0][0] in ("const", "text"):
            return
        for found in self._follow(
            target, replace(marker, args=tuple(args), keywords=keywords), place
        ):
            if isinstance(found, Found) and twin:
                symbol = self._names.symbol(*twin)
                if isinstance(symbol, Binding) and symbol.kind == "def":
                    found.twin = symbol
                else:
                    found.refusals.append(
                        ("unreachable-tool", "its coroutine is not a plain function")
                    )
            yield found

    def _follow(self, target: Placed, marker: Marker, place: Place) -> Iterator[Found | Unfollowed]:
        expr, where = target
        symbol = self._names.symbol(expr, where)
        if isinstance(symbol, Binding) and symbol.kind == "loop":
            for item in self._elements(
                symbol.node, Place(symbol.place.scope, symbol.place.at, symbol.place.guards[:-1])
            ):
                yield from self._follow(item, marker, place)
            return
        options = symbol.options if isinstance(symbol, Either) else (symbol,)
        functions = [each for each in options if isinstance(each, Binding) and each.kind == "def"]
        refusal = None
        if len(options) > 1:
            refusal = (
                "ambiguous-name",
                _undecided(dotted(expr)),
            )
        elif not functions:
            expr, where = self._names.expand(expr, where)
            if expr[0] == "call" and self._is_tool_object(expr, where):
                return
            inner = (self._names.symbol(arg, where) for call in calls(expr) for arg in call[2][:1])
            functions = [
                each for each in inner if isinstance(each, Binding) and each.kind == "def"
            ][:1]
            rebinds = (
                functions and isinstance(symbol, Binding) and symbol.source == functions[0].source
            )
            if not rebinds or functions[0].place.scope.kind == "function":
                why = f"it is registered inside {dotted(callee(expr))}(): make that a decorator"
                refusal = "unreachable-tool", why
        if not functions:
            yield Unfollowed(marker, place, dotted(target[0]) or "an expression")
        for function in functions:
            configured = (
                marker.args or marker.keywords or marker.receiver.keys() & frameworks.INHERITED
            )
            found = self._found(function, Rank.CONFIGURED if configured else Rank.LISTED)
            found.registrar = marker
            found.is_conditional |= self._is_conditional(place)
            found.refusals += [refusal] if refusal else []
            yield found

    def _is_tool_object(self, call: Expr, place: Place) -> bool:
        """Whether a call makes a tool that is found where it is made."""
        symbol = self._names.symbol(call[1], place)
        is_class = isinstance(symbol, Binding) and self._is_tool_class(symbol)
        return is_class or self._markers.registrar(call, place) is not None

    def _elements(self, expr: Expr, place: Place, depth: int = 0) -> Iterator[Placed]:
        expr, place = self._names.expand(expr, place)
        match expr:
            case ["list" | "tuple" | "set", items] if depth < 20:
                for item in items:
                    if item[0] == "star":
                        yield from self._elements(item[1], place, depth + 1)
                    else:
                        yield item, place
            case ["binary", "+", left, right] if depth < 20:
                yield from self._elements(left, place, depth + 1)
                yield from self._elements(right, place, depth + 1)
            case _:
                yield ["other", []], place

    def _is_tool_class(self, binding: Binding) -> bool:
        return binding.kind == "class" and any(
            each.dotted.endswith(".BaseTool") and frameworks.origin(each.dotted) == "from_scratch"
            for each in self._names.bases(binding)[1:]
        )

    def _tool_class(self, cls: Binding) -> Iterator[Found]:
        """A subclass of the book's BaseTool, with what it passes to `super().__init__`."""
        if "execute" not in cls.inner.bindings or not self._is_tool_class(cls):
            return
        execute = cls.inner.bindings["execute"][-1]
        if execute.kind != "def" or any(
            "abstract" in (dotted(d) or "") for d in execute.node["decorators"]
        ):
            return
        keywords: dict[str | None, Placed] = {}
        for name in ("name", "description", "tool_definition", "requires_confirmation"):
            for each in self._names.class_attribute(cls, name):
                is_property = each.kind == "def" and [s[0] for s in each.node["body"]] == ["return"]
                if is_property:
                    keywords[name] = each.node["body"][0][1], Place(each.inner)
                else:
                    keywords[name] = ["name", name], Place(each.place.scope)
        for init in self._names.class_attribute(cls, "__init__"):
            for place, statement in init.inner.statements if init.kind == "def" else ():
                match statement:
                    case [
                        "expr",
                        [
                            "call",
                            ["attr", ["call", ["name", "super"], *_], "__init__"],
                            args,
                            pairs,
                        ],
                    ]:
                        pairs = [
                            *map(
                                list,
                                zip(("name", "description", "tool_definition"), args, strict=False),
                            ),
                            *pairs,
                        ]
                        keywords = self._markers.keywords(pairs, place) | keywords
                    case [
                        "assign",
                        [["attr", ["name", "self"], "requires_confirmation" as name]],
                        value,
                    ]:
                        keywords[name] = value, place
        found = self._found(execute, Rank.MARKED)
        found.owner = cls
        found.registrar = Marker("BaseTool", "BaseTool", None, "from_scratch", keywords=keywords)
        yield found


def _undecided(name: str | None) -> str:
    return f"{name} is bound differently in branches that cannot be decided"


def _may_register(call: Expr, scope: Scope) -> bool:
    """Spares most calls a lookup, and so most imported modules a reading."""
    head = callee(call[1])
    arguments = [*call[2][:2], *(value for _, value in call[3])]
    if not any(
        arg[0] in ("name", "attr", "list", "tuple", "binary", "call", "lambda") for arg in arguments
    ):
        return False
    name = (dotted(head) or "").rpartition(".")[2]
    if call[1][0] == "call" or name in frameworks.CALLED:
        return True
    return head[0] == "name" and any(_is_renamed(each) for each in scope.top.bindings.get(name, ()))


def _is_renamed(binding: Binding) -> bool:
    return binding.kind == "assign" or (
        binding.kind == "from" and binding.node[1] in frameworks.CALLED
    )
