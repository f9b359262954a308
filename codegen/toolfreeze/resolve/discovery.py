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
from .tool_classes import is_tool_class, keywords_of

_FUNCTION_KEYWORDS = ("func", "fn", "function", "name_or_fn", "name_or_callable", "tool")


class Rank(IntEnum):
    """How much was said of a function. Where it is found twice, the fuller account stands."""

    SUSPECTED = -1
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
    # What is called in the function's place, and takes its signature by `functools.wraps`.
    wrapper: Binding | None = None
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

    def assigned(self, attribute: str) -> Placed | None:
        """What is assigned to an attribute such as `__doc__`, unless a marker has read it first."""
        if any(marker for _, marker in self.decorators):
            return None
        function = self.wrapper or self.function
        return function.place.scope.attributes.get((function.name, attribute))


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
        for each in self._search(scope):
            each = self._unwrapped(each) if isinstance(each, Found) else each
            if isinstance(each, Found) or not self._is_in_marker(each.place):
                yield each

    def _search(self, scope: Scope) -> Iterator[Found | Unfollowed]:
        for binding in scope.definitions:
            yield from self._definition(binding)
            yield from self._search(binding.inner)
        for place, statement in scope.statements:
            for call in own_calls(statement):
                if _may_register(call, scope) and (marker := self._markers.registrar(call, place)):
                    yield from self._registered(marker, place)
                elif (written := dotted(call[1])) and self._markers.may_be_helper(written):
                    yield from self._handed(call, written, place)

    def _is_in_marker(self, place: Place) -> bool:
        """Whether a place is inside a project's own marker, whose tools are found at its uses."""
        known = frameworks.MARKERS | frameworks.REGISTRARS
        while owner := place.scope.owner:
            if self._markers.named(owner.name, owner, known):
                return True
            place = owner.place
        return False

    def _unwrapped(self, found: Found) -> Found | Unfollowed:
        """A framework reads a function under `@wraps(original)` as it would the original."""
        wrapper = found.function
        for (expr, place), _ in found.decorators if found.markers else ():
            head = self._names.symbol(callee(expr), place)
            if expr[0] != "call" or head is None or head.dotted != "functools.wraps":
                continue
            original = self._names.symbol(expr[2][0], place) if expr[2] else None
            if isinstance(original, Binding) and original.kind in ("param", "loop"):
                return Unfollowed(found.markers[-1], place, wrapper.name)
            if (
                isinstance(original, Binding)
                and original.kind == "def"
                and not (expr[2][1:] or expr[3] or original.node["decorators"])
                and (original.place.scope.kind == "class") == (place.scope.kind == "class")
            ):
                return replace(found, function=original, wrapper=wrapper)
            why = "@wraps gives it a signature that is not that of a plain function of the project"
            found.refusals.append(("unreachable-tool", why))
        return found

    def _handed(self, call: Expr, written: str, place: Place) -> Iterator[Found | Unfollowed]:
        """The function in a call such as `register_tool("name", function)`."""
        helper = self._names.symbol(call[1], place)
        listed = self._markers.named(written, helper, frozenset())
        names: list[str | None] = []
        if isinstance(helper, Binding) and helper.kind == "def":
            if not (listed or self._holds_marker(helper)):
                return
            names = [p["name"] for p in helper.node["params"] if p["name"] not in ("self", "cls")]
        elif not listed:
            return
        args = [(arg, place) for arg in call[2]]
        keywords = dict(zip(names, args, strict=False)) | self._markers.keywords(call[3], place)
        marker = Marker("", written, helper, None, keywords=keywords)
        for target in [*args, *keywords.values()]:
            symbol = self._names.symbol(*target)
            is_named = isinstance(symbol, Binding) and symbol.kind in ("def", "loop")
            followed = self._follow(target, marker, place) if is_named else ()
            if tools := [each for each in followed if isinstance(each, Found)]:
                refusal = _unlisted(helper.dotted if helper else written)
                for each in tools:
                    yield each if listed else replace(each, rank=Rank.SUSPECTED, refusals=[refusal])
                return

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
            yield replace(found, refusals=[_unlisted(hidden)])
        elif is_public and binding in self._survivors(binding)[0]:
            yield replace(found, rank=Rank.PUBLIC, is_conditional=False)

    def _survivors(self, binding: Binding) -> tuple[list[Binding], list[Placed]]:
        """What holds the function's name in the end, looking through `f = decorator(f)`."""
        names = self._names
        scope = binding.place.scope
        if len(scope.bindings[binding.name]) == 1 and not binding.place.guards:
            return [binding], []
        holders, wrappers = names.final(scope, binding.name), []
        # After `if enabled: f = mark(f)`, both holders lead to the one function.
        if holders[1:] == [binding] and holders[0].kind == "assign":
            (latest, _), made = holders, holders[0].node
            if made[0] == "call" and self._markers.registrar(made, latest.place):
                holders = [latest]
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
            is_conditional=any(
                map(self._is_conditional, [binding.place, *(where for _, where in decorators)])
            ),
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
        if marker.name in frameworks.LISTERS or marker.name == frameworks.REGISTER:
            plain = replace(marker, args=(), keywords={}, receiver=keywords)
            for item, name in self._listed(marker):
                each = replace(plain, keywords={"name": name}) if name else plain
                yield from (f for f in self._follow(item, each, place) if isinstance(f, Found))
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

    def _listed(self, marker: Marker) -> Iterator[tuple[Placed, Placed | None]]:
        """The functions that one call is given together, each with any name that it is given."""
        if marker.name == frameworks.REGISTER:
            lists = [(["list", [expr]], place) for expr, place in marker.args]
        else:
            at = frameworks.LISTERS[marker.name]
            lists = [marker.keywords[key] for key in ("tools", "funcs") if key in marker.keywords]
            lists += () if at is None else marker.args[at : at + 1]
        for listed in lists:
            yield from ((item, None) for item in self._elements(*listed))
        mapped = marker.keywords.get("function_map")
        for name, item in ((mapped and self._markers.entries(*mapped)) or {}).items():
            if name is not None:
                yield item, (["const", name], item[1])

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
        is_class = isinstance(symbol, Binding) and is_tool_class(self._names, symbol)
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
        found = self._found(execute, Rank.MARKED)
        found.owner = cls
        found.registrar = Marker("BaseTool", "BaseTool", None, "from_scratch", keywords=keywords)
        yield found


def _unlisted(name: str) -> tuple[str, str]:
    return "unlisted-decorator", f"{name} registers it as a tool: list {name!r} under `decorators`"


def _undecided(name: str | None) -> str:
    return f"{name} is bound differently in branches that cannot be decided"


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


def _may_register(call: Expr, scope: Scope) -> bool:
    """Spares most calls a lookup, and so most imported modules a reading."""
    head = callee(call[1])
    arguments = [*call[2][:2], *(value for _, value in call[3])]
    if not any(
        arg[0] in ("name", "attr", "list", "tuple", "binary", "call", "lambda") for arg in arguments
    ):
        return False
    name = (dotted(head) or "").rpartition(".")[2]
    if call[1][0] == "call" or name in frameworks.CALLED or name == frameworks.REGISTER:
        return True
    return head[0] == "name" and any(_is_renamed(each) for each in scope.top.bindings.get(name, ()))


def _is_renamed(binding: Binding) -> bool:
    return binding.kind == "assign" or (
        binding.kind == "from" and binding.node[1] in frameworks.CALLED
    )
