"""Follows the `tools=` of a provider's call back to each thing that is in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import frameworks
from ..evaluate.functions import unpack
from ..evaluate.names import Either, ExternalSymbol
from ..evaluate.objects import Function, ObjectInterpreter, Unknown, attempt
from ..evaluate.scopes import (
    Binding,
    FunctionBinding,
    MutationBinding,
    ParamBinding,
    Placed,
    ProgramPoint,
)
from ..schema.handwritten import unwrapped
from ..source import nodes
from ..source.nodes import Attribute, Call, Expr, Name, Subscript
from ..source.project_index import ITEM
from ..source.walk import calls, last_name, walk, words
from . import sites
from .edited import change_at
from .markers import entries_of

_MAX_CALLS = 4
_COPIES = ("list", "tuple", "sorted", "reversed", "filter", "copy", "deepcopy", "cast")
# Gemini and Bedrock have the definitions one level down.
_GROUPS = ("function_declarations", "functionDeclarations", "tools")
# The SDKs' words for no tools, and the method of our own generated package.
_NO_DEFINITIONS = re.compile(r"NOT_GIVEN|NotGiven|[oO]mit|UNSET|schemas")
_FILE_WORDS = {"open", "read_text", "read_bytes"}


class Item(NamedTuple):
    """One thing that is sent. `origin` is the first definition, function or class behind it."""

    value: Any
    node: Expr
    point: ProgramPoint
    origin: Any = None


def name_of(value: object) -> str:
    """Return the name that a definition has, if source tells it."""
    name = (unwrapped(value) or {}).get("name")
    return name if isinstance(name, str) else ""


class Items:
    """Reads one scope's lists item by item, so that one unknown item does not hide the others.

    What only passes through, as a parameter or another object's attribute does, gives no item.
    """

    def __init__(
        self,
        objects: ObjectInterpreter,
        given: Mapping[Binding, tuple[Items, Placed]] | None = None,
        depth: int = 0,
    ) -> None:
        self._objects, self._names, self._depth = objects, objects.names, depth
        # The arguments of the call that is being followed.
        self._given = given
        self._held: dict[object, list[Item]] = {}

    def of(self, expr: Expr, point: ProgramPoint, is_list: bool = True) -> Iterator[Item]:
        """Yield the items of a list, or else the item that an expression is."""
        match expr:
            case nodes.IfExp(_, one, other) | nodes.BoolOp(_, one, other) if not point.local:
                yield from (e for part in (one, other) for e in self.of(part, point, is_list))
            case nodes.BinOp("+", one, other):
                yield from (e for part in (one, other) for e in self.of(part, point))
            case nodes.Starred(inner):
                yield from self.of(inner, point)
            case nodes.List(parts) | nodes.Tuple(parts) if is_list:
                yield from (e for part in parts for e in self.of(part, point, False))
            case nodes.Comprehension(_, item, clauses) if is_list:
                yield from self._each(item, [(each, point) for each in clauses], point, False)
            case nodes.Await(inner):
                yield from self.of(inner, point, is_list)
            case Subscript(inner, nodes.Slice()) | Call(Attribute(inner, "copy"), []) if is_list:
                yield from self.of(inner, point)
            case Call(called, [*_, inner]) if is_list and last_name(called) in _COPIES:
                yield from self.of(inner, point)
            case Call(Name("map"), [function, inner]):
                clause = nodes.ForClause(Name("_item"), inner, ())
                made = Call(function, (clause.target,), start=expr.start, end=expr.end)
                yield from self._each(made, [(clause, point)], point, False)
            case Call() | nodes.Dict() if group := self._group(expr, point):
                yield from self.of(*group)
            case Name() | Attribute() if found := self._variables(expr, point):
                held = (e for each in found for e in self._variable(each, is_list, point))
                yield from {id(each): each for each in held}.values()
            case Attribute(Name("self"), name):
                yield from self._attribute(name, point, is_list)
            case _:
                yield from self._evaluated(expr, point, is_list)

    def _group(self, expr: Expr, point: ProgramPoint) -> Placed | None:
        entries = entries_of(self._names, expr, point) or {}
        if isinstance(expr, Call) and last_name(expr.func) == "Tool":
            entries = {each.name: (each.value, point) for each in expr.keywords}
        return next((entries[key] for key in _GROUPS if key in entries), None)

    def _variables(self, expr: Expr, point: ProgramPoint) -> list[Binding]:
        is_local = isinstance(expr, Name) and expr.id in point.local
        symbol = None if is_local else self._names.symbol(expr, point)
        options = symbol.options if isinstance(symbol, Either) else [symbol]
        return [each for each in options if isinstance(each, Binding) and not _is_defined(each)]

    def _variable(self, binding: Binding, is_list: bool, point: ProgramPoint) -> list[Item]:
        if (key := (binding, is_list, point.scope)) not in self._held:
            self._held[key] = []
            found = list(self._assigned(binding, is_list))
            if any(name_of(each.value) for each in found):
                change = change_at(self._objects, binding, (ITEM,) * is_list, point.scope.owner)
                found = [_changed(each, change) for each in found] if change else found
            self._held[key] = found
        return self._held[key]

    def _assigned(self, binding: Binding, is_list: bool) -> Iterator[Item]:
        point = binding.point
        if value := sites.value_of(binding):
            yield from self._each(value, sites.loops_around(point), point, is_list)
        elif isinstance(binding, ParamBinding):
            for reader, placed in self._arguments(binding):
                yield from reader.of(*placed, is_list)
        elif isinstance(binding, MutationBinding):
            earlier = self.of(Name(binding.name), point, is_list)
            match sites.statement_at(point):
                case nodes.Assign([Subscript(Name())]) if is_list:
                    earlier = (_changed(each, "has an item replaced") for each in earlier)
                case nodes.ExprStatement(Call(Attribute(Name(), how), [*_, added])) if is_list:
                    if how in ("append", "extend", "insert"):
                        loops = sites.loops_around(point)
                        yield from self._each(added, loops, point, how == "extend")
            yield from earlier

    def _arguments(self, param: ParamBinding) -> Iterator[tuple[Items, Placed]]:
        """Yield what a parameter is given: by the call that led here, or by any in its module."""
        function = param.point.scope.owner
        if self._given is not None:
            yield from [self._given[param]] if param in self._given else ()
        elif isinstance(function, FunctionBinding):
            for point, statement in sites.statements_with(param.point.scope.top, function.name):
                for call in calls(*sites.expressions(statement)):
                    is_named = last_name(call.func) == function.name
                    if is_named and self._names.symbol(call.func, point) is function:
                        passed = _passed(call, function).get(param)
                        yield from [(self, (passed, point))] if passed else ()
        if function and param.node.default and param not in (self._given or ()):
            yield self, (param.node.default, function.point)

    def _attribute(self, name: str, point: ProgramPoint, is_list: bool) -> list[Item]:
        """Read what the methods of a class assign to `self.name`."""
        home = point.scope.outer.scope if point.scope.outer else point.scope
        if (home, name) not in self._held:
            self._held[home, name] = []
            setters = (each for each in home.definitions if each.node.may_mention(name))
            values = (each.inner.attributes.get("self", {}).get(name) for each in setters)
            self._held[home, name] = [e for it in values if it for e in self.of(*it, is_list)]
        return self._held[home, name]

    def _each(
        self,
        expr: Expr,
        loops: Sequence[tuple[nodes.ForClause, ProgramPoint]],
        point: ProgramPoint,
        is_list: bool,
    ) -> Iterator[Item]:
        """Read an expression once for each turn of the loops around it."""
        if not loops:
            yield from self.of(expr, point, is_list)
            return
        (clause, start), *inner = loops
        for turn in list(self.of(clause.iterable, start.having(point.local))):
            given = attempt(lambda: unpack(clause.target, turn.value))  # noqa: B023
            if isinstance(turn.value, Unknown) or isinstance(given, Unknown):
                yield turn
                continue
            inside = self._in_turn(start, point.having(given))
            if not all(self._objects.attempt(test, inside) is not False for test in clause.tests):
                continue
            made = list(self._each(expr, inner, inside, is_list))
            if not turn.origin:
                yield from made
            elif made or not is_list:
                unread = turn._replace(value=Unknown("it is converted"), node=expr, point=inside)
                yield from (each._replace(origin=turn.origin) for each in made or [unread])

    def _in_turn(self, start: ProgramPoint, point: ProgramPoint) -> ProgramPoint:
        """Add the variables that a loop's body sets before a point."""
        bindings = (each for found in point.scope.bindings.values() for each in found)
        earlier = (each for each in bindings if start.at < each.point.at < point.at)
        for each in sorted(earlier, key=lambda it: it.point.at):
            value, guards = sites.value_of(each), each.point.guards
            if value and guards == point.guards[: len(guards)]:
                point = point.having({each.name: self._objects.attempt(value, point)})
            elif each.name in point.local:
                point = point.having({each.name: Unknown(f"{each.name} is changed in a loop")})
        return point

    def _evaluated(self, expr: Expr, point: ProgramPoint, is_list: bool) -> list[Item]:
        self._objects.restart()
        value = self._objects.attempt(expr, point)
        traced = self._returned(expr, point, True) if is_list else []
        if isinstance(value, Unknown):
            made = (Item(value, expr, point, e) for e in self._made_of(expr, point, is_list))
            found = traced or list(made) or ([] if is_list else self._returned(expr, point, False))
            return found or [Item(value, expr, point)] * self._is_from_outside(expr, point)
        values = attempt(lambda: list(value or ())) if is_list else [value]
        found = [] if isinstance(values, Unknown) else [_item(e, expr, point) for e in values]
        if len(found) == len(traced) and not any(name_of(e.origin) in str(values) for e in traced):
            # A helper has renamed them.
            return [e._replace(origin=old.origin) for e, old in zip(found, traced, strict=True)]
        return found

    def _made_of(self, expr: Expr, point: ProgramPoint, is_list: bool) -> list[Any]:
        """List the definitions, functions and classes that a helper is given."""
        if not isinstance(expr, Call) or self._is_frameworks(expr.func, point):
            return []
        parts = (*expr.args, *(each.value for each in expr.keywords))
        given = (each for each in parts if isinstance(each, Name | nodes.List))
        found = [e.origin for each in given for e in self.of(each, point, is_list) if e.origin]
        return found if is_list else found[:1]

    def _returned(self, call: Expr, point: ProgramPoint, is_list: bool) -> list[Item]:
        if not isinstance(call, Call) or self._depth >= _MAX_CALLS:
            return []
        if not isinstance(function := self._names.symbol(call.func, point), FunctionBinding):
            return []
        given = {param: (self, (each, point)) for param, each in _passed(call, function).items()}
        inside = Items(self._objects, given, self._depth + 1)
        return [each for result in function.results for each in inside.of(*result, is_list)]

    def _is_frameworks(self, expr: Expr, point: ProgramPoint) -> bool:
        symbol = self._names.symbol(expr, point)
        return isinstance(symbol, ExternalSymbol) and bool(frameworks.owner(symbol.dotted))

    def _is_from_outside(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> bool:
        """Whether a value is loaded from a file, or made by a package that we do not read."""
        said = set(words(expr))
        if said & _FILE_WORDS:
            return True
        symbols = [self._names.symbol(e, point) for e in walk(expr) if isinstance(e, Name)]
        is_passed_on = any(isinstance(each, ParamBinding) for each in symbols)
        if is_passed_on or any(map(_NO_DEFINITIONS.fullmatch, said)) or depth > _MAX_CALLS:
            return False
        while isinstance(expr, Call | Attribute | Subscript | nodes.Await):
            expr = expr.func if isinstance(expr, Call) else expr.value
        head = self._names.symbol(expr, point)
        if isinstance(head, Binding) and (value := sites.value_of(head)):
            return self._is_from_outside(value, head.point, depth + 1)
        is_outside = isinstance(head, ExternalSymbol) and head.module != "builtins"
        return is_outside and not self._is_frameworks(expr, point)


def _is_defined(binding: Binding) -> bool:
    return isinstance(getattr(binding, "node", None), nodes.Definition)


def _item(value: Any, node: Expr, point: ProgramPoint) -> Item:
    is_origin = name_of(value) or isinstance(value, Function | type)
    return Item(value, node, point, value if is_origin else None)


def _changed(item: Item, change: str) -> Item:
    return item._replace(value=Unknown(f"it {change}")) if item.origin else item


def _passed(call: Call, function: FunctionBinding) -> dict[Binding, Expr]:
    """Return the argument that a call has for each parameter."""
    params = [each.name for each in function.node.params if each.name not in ("self", "cls")]
    given = [*zip(params, call.args, strict=False), *((e.name, e.value) for e in call.keywords)]
    return {function.inner.bindings[name][0]: value for name, value in given if name in params}
