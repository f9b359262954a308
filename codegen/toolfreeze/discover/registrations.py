"""Follows a call that registers tools to the functions that it is given."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..evaluate.names import Either, Names
from ..evaluate.scopes import Binding, ProgramPoint, Scope
from ..frameworks import known as frameworks
from ..source.nodes import Expr, callee, calls, dotted
from .candidates import Candidate, Definitions, Rank, Remark, undecided, unfollowed, unlisted
from .markers import Marker, Markers, Placed
from .tool_classes import tool_framework

_FUNCTION_KEYWORDS = ("func", "fn", "function", "name_or_fn", "name_or_callable", "tool")
_UNKNOWN: Expr = ["other", []]


class Registrations:
    def __init__(self, names: Names, markers: Markers) -> None:
        self._names = names
        self._markers = markers
        self._definitions = Definitions(names, markers)

    def made_by(self, call: Expr, point: ProgramPoint) -> Iterator[Candidate | Remark]:
        if _may_register(call, point.scope) and (marker := self._markers.registrar(call, point)):
            yield from self._registered(marker, point)
        elif (written := dotted(call[1])) and self._markers.may_be_helper(written):
            yield from self._handed(call, written, point)
        elif written and (rule := frameworks.AFTERWARDS.get(written.rpartition(".")[2])):
            yield from self._afterwards(call, written.removeprefix("()."), rule, point)

    def _afterwards(
        self, call: Expr, written: str, rule: str, point: ProgramPoint
    ) -> Iterator[Remark]:
        """A call such as `toolset.approval_required()`, whose reach source may not show."""
        if self._markers.framework_of(call[1], point) not in (
            "fastmcp",
            "mcp",
            "pydantic_ai",
            "langchain",
        ):
            return
        if rule != "dropped-option":
            yield Remark(rule, f"{written}() does not apply to frozen calls", point, written)
        elif call[2][1:] or call[3] or not written.endswith("mount"):
            why = f"{written}() does not rename frozen tools: set `prefixes` or `options`"
            yield Remark(rule, why, point, written)

    def _registered(self, marker: Marker, point: ProgramPoint) -> Iterator[Candidate | Remark]:
        keywords = dict(marker.keywords)
        if marker.name in frameworks.LISTERS or marker.name == frameworks.REGISTER:
            plain = replace(marker, args=(), keywords={}, receiver=keywords)
            for item, name in self._listed(marker):
                each = replace(plain, keywords={"name": name}) if name else plain
                yield from (f for f in self._follow(item, each, point) if isinstance(f, Candidate))
            return
        args = list(marker.args)
        if len(args) > 1 and marker.name in ("tool", "Tool") and args[0][0][0] == "const":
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
        if "on_invoke_tool" in keywords:
            yield unfollowed(marker, point, "a handler of JSON text")
            return
        if target is None or target[0][0] in ("const", "text"):
            return
        for found in self._follow(
            target, replace(marker, args=tuple(args), keywords=keywords), point
        ):
            if isinstance(found, Candidate) and twin:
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
            lists = [(["list", [expr]], point) for expr, point in marker.args]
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

    def _handed(
        self, call: Expr, written: str, point: ProgramPoint
    ) -> Iterator[Candidate | Remark]:
        """The function in a call such as `register_tool("name", function)`."""
        helper = self._names.symbol(call[1], point)
        listed = self._markers.named(written, helper, frozenset())
        names: list[str | None] = []
        if isinstance(helper, Binding) and helper.kind == "def":
            if not (listed or self._definitions.holds_marker(helper)):
                return
            names = [p["name"] for p in helper.node["params"] if p["name"] not in ("self", "cls")]
        elif not listed:
            return
        args = [(arg, point) for arg in call[2]]
        keywords = dict(zip(names, args, strict=False)) | self._markers.keywords(call[3], point)
        marker = Marker("", written, helper, None, keywords=keywords)
        for target in [*args, *keywords.values()]:
            symbol = self._names.symbol(*target)
            is_named = isinstance(symbol, Binding) and symbol.kind in ("def", "loop")
            followed = self._follow(target, marker, point) if is_named else ()
            if tools := [each for each in followed if isinstance(each, Candidate)]:
                refusal = unlisted(helper.dotted if helper else written)
                for each in tools:
                    yield each if listed else replace(each, rank=Rank.SUSPECTED, refusals=[refusal])
                return

    def _follow(
        self, target: Placed, marker: Marker, point: ProgramPoint
    ) -> Iterator[Candidate | Remark]:
        expr, where = target
        symbol = self._names.symbol(expr, where)
        if isinstance(symbol, Binding) and symbol.kind == "loop":
            for turn in self._turns(symbol):
                args = tuple(_during(turn, arg) for arg in marker.args)
                keywords = {name: _during(turn, arg) for name, arg in marker.keywords.items()}
                each = replace(marker, args=args, keywords=keywords)
                yield from self._follow(turn.get(symbol.name, (_UNKNOWN, where)), each, point)
            return
        options = symbol.options if isinstance(symbol, Either) else (symbol,)
        functions = [each for each in options if isinstance(each, Binding) and each.kind == "def"]
        refusal = None
        if len(options) > 1:
            refusal = "ambiguous-name", undecided(dotted(expr))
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
            if not rebinds or functions[0].point.scope.kind == "function":
                why = f"it is registered inside {dotted(callee(expr))}(): make that a decorator"
                refusal = "unreachable-tool", why
        if not functions:
            yield unfollowed(marker, point, dotted(target[0]) or "an expression")
        for function in functions:
            configured = (
                marker.args or marker.keywords or marker.receiver.keys() & frameworks.INHERITED
            )
            found = self._definitions.found(
                function, Rank.CONFIGURED if configured else Rank.LISTED
            )
            found.registrar = marker
            found.is_conditional |= self._definitions.is_conditional(point)
            found.refusals += [refusal] if refusal else []
            yield found

    def _is_tool_object(self, call: Expr, point: ProgramPoint) -> bool:
        """Whether a call makes a tool that is found where it is made."""
        symbol = self._names.symbol(call[1], point)
        is_class = isinstance(symbol, Binding) and bool(tool_framework(self._names, symbol))
        return is_class or self._markers.registrar(call, point) is not None

    def _turns(self, variable: Binding) -> Iterator[dict[str, Placed]]:
        """What a loop's variables hold on each turn."""
        _, target, iterable, _ = variable.node
        outside = replace(variable.point, guards=variable.point.guards[:-1])
        for item in self._elements(iterable, outside):
            if target[0] == "name":
                yield {variable.name: item}
            else:
                parts = list(self._elements(*item))
                pairs = zip(target[1], parts, strict=True) if len(parts) == len(target[1]) else ()
                yield {name[1]: part for name, part in pairs if name[0] == "name"}

    def _elements(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> Iterator[Placed]:
        expr, point = self._names.expand(expr, point)
        match expr:
            case ["list" | "tuple" | "set", items] if depth < 20:
                for item in items:
                    if item[0] == "star":
                        yield from self._elements(item[1], point, depth + 1)
                    else:
                        yield item, point
            case ["binary", "+", left, right] if depth < 20:
                yield from self._elements(left, point, depth + 1)
                yield from self._elements(right, point, depth + 1)
            case ["call", ["attr", mapping, "items" | "values" as view], [], []]:
                mapping, point = self._names.expand(mapping, point)
                for key, value in mapping[1] if mapping[0] == "dict" else [(None, _UNKNOWN)]:
                    item = value if view == "values" else ["tuple", [key, value]]
                    yield item if key else _UNKNOWN, point
            case _:
                yield _UNKNOWN, point


def _during(turn: dict[str, Placed], argument: Placed) -> Placed:
    """An argument such as `name` or `function.__name__`, on one turn of a loop."""
    match argument[0]:
        case ["name", name] if name in turn:
            return turn[name]
        case ["attr", ["name", name], attribute] if name in turn:
            return ["attr", turn[name][0], attribute], turn[name][1]
    return argument


def _may_register(call: Expr, scope: Scope) -> bool:
    """Spares most calls a lookup, and so most imported modules a reading."""
    head = callee(call[1])
    arguments = [*call[2][:2], *(value for _, value in call[3])]
    if not any(
        arg[0] in ("name", "attr", "list", "tuple", "binary", "call", "lambda") for arg in arguments
    ):
        return False
    name = (dotted(head) or "").rpartition(".")[2]
    if (
        call[1][0] == "call"
        or name in frameworks.CALLED
        or name in (frameworks.REGISTER, "__init__")
    ):
        return True
    bindings = scope.bindings.get(name) or scope.top.bindings.get(name, [])
    return head[0] == "name" and any(map(_is_renamed, bindings))


def _is_renamed(binding: Binding) -> bool:
    return binding.kind == "assign" or (
        binding.kind == "from" and binding.node[1] in frameworks.CALLED
    )
