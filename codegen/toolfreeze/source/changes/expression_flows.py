"""Reads an expression for the objects that its value may hold, and the flows that it causes."""

from __future__ import annotations

from collections.abc import Iterable

from .. import nodes
from ..nodes import Attribute, Call, Constant, Expr, Name
from ..walk import children, last_name
from . import harmless
from .flows import (
    ANY_ITEM,
    ANY_NAME,
    ANY_SLOT,
    ITEM,
    RESULT,
    SET,
    SET_ANY,
    VALUE,
    Flow,
    FlowKind,
    Path,
)
from .values import Held, Namespace, copied, key_step, take, target_names, wrap

_NAMESPACE = "__dict__"


class ExpressionReader:
    """Gathers the flows of one file's expressions."""

    def __init__(self, module: Path) -> None:
        self.module = module
        self.flows: dict[Flow, None] = {}
        # Flows into a container or an attribute, with the variable that holds it.
        self.stores: list[tuple[Flow, Path]] = []

    def add(self, kind: FlowKind, source: Path, target: Path, space: Namespace) -> None:
        self.flows[Flow(kind, source, target, space.place)] = None

    def flow(self, value: Iterable[Held], target: Path, space: Namespace) -> None:
        for path, inside in value:
            self.add("alias", path, (*target, *inside), space)

    def escape(self, value: Iterable[Held], space: Namespace) -> None:
        for path, _ in value:
            self.add("escape", path, (), space)

    def change(self, value: Iterable[Held], step: str, space: Namespace) -> None:
        for path, inside in value:
            if not inside:
                changed = (*path[:-1], SET_ANY) if path[-1] == _NAMESPACE else (*path, step)
                self.add("change", changed, (), space)

    def store(self, value: list[Held], holder: list[Held], step: str, space: Namespace) -> None:
        """Record that a value is put in a container or an attribute."""
        holders = [path for path, inside in holder if not inside]
        if not holders:
            self.escape(value, space)
        for target in holders:
            self.stores += [
                (Flow("alias", path, (*target, step, *inside), space.place), target)
                for path, inside in value
            ]

    def assign(self, target: Expr, value: list[Held], space: Namespace) -> None:
        match target:
            case Name(name):
                self.flow(value, space.variable(name), space)
            case nodes.Tuple(items) | nodes.List(items):
                for item in items:
                    self.assign(item, take(value, ITEM), space)
            case nodes.Starred(item):
                self.assign(item, wrap(value, ITEM), space)
            case Attribute(base, name):
                self._set_attribute(self.read(base, space), name, value, space)
            case nodes.Subscript(base, index):
                holder, key = self.read(base, space), key_step(index)
                self.read(index, space)
                if key and (owners := _namespace_owners(holder)):
                    self._set_attribute(owners, key.removeprefix(VALUE), value, space)
                    return
                self.change(holder, SET, space)
                stored = take(value, ITEM) if isinstance(index, nodes.Slice) else value
                self.store(stored, holder, key or ANY_ITEM, space)

    def _set_attribute(
        self, holder: list[Held], name: str | None, value: list[Held], space: Namespace
    ) -> None:
        self.change(holder, SET + name if name else SET_ANY, space)
        if name:
            self.store(value, holder, name, space)
        else:
            self.escape(value, space)

    def read(self, expr: Expr | None, space: Namespace) -> list[Held]:
        """Return what the value of an expression may hold."""
        read = self.read
        match expr:
            case Name(name):
                return [Held(space.variable(name))]
            case None | Constant():
                return []
            case Attribute(base, "__class__"):
                return _classes(read(base, space))
            case Attribute(_, "__globals__"):
                return [Held((*self.module, _NAMESPACE))]
            case Attribute(base, name):
                value = read(base, space)
                if name in harmless.MUTATORS:
                    self.change(value, SET, space)
                return take(value, name)
            case Call():
                return self.call(expr, space)
            case nodes.Subscript(base, index):
                return self._subscript(base, index, space)
            case nodes.Tuple(items) | nodes.List(items) | nodes.Set(items):
                return wrap((held for item in items for held in read(item, space)), ITEM)
            case nodes.Starred(items_of):
                return take(read(items_of, space), ITEM)
            case nodes.Dict(pairs):
                return [held for pair in pairs for held in self._entry(pair.key, pair.value, space)]
            case nodes.BinOp(_, left, right):
                return copied(read(left, space) + read(right, space))
            case nodes.BoolOp(_, left, right):
                return read(left, space) + read(right, space)
            case nodes.IfExp(test, chosen, other):
                read(test, space)
                return read(chosen, space) + read(other, space)
            case nodes.Await(awaited):
                return read(awaited, space)
            case nodes.NamedExpr(target, named):
                self.assign(target, value := read(named, space), space)
                return value
            case nodes.Yield(yielded):
                self.escape(read(yielded, space), space)
            case nodes.Comprehension():
                return self._comprehension(expr, space)
            case nodes.Lambda(params, body):
                inner = space.nested(expr)
                for param in params:
                    inner.names[param.name] = (*inner.path, param.name)
                    self.flow(read(param.default, space), inner.names[param.name], space)
                self.parameters(inner.path, params, inner)
                self.flow(read(body, inner), (*inner.path, RESULT), space)
                return [Held(inner.path)]
            case nodes.Compare(left, comparisons):
                for each in (left, *(comparison.right for comparison in comparisons)):
                    read(each, space)
            case _:
                for child in children(expr):
                    if isinstance(child, Expr):
                        read(child, space)
        return []

    def parameters(self, function: Path, params: Iterable[nodes.Param], inner: Namespace) -> None:
        for position, param in enumerate(params):
            variable = inner.names[param.name]
            slots = {
                "positional": [str(position)],
                "either": [str(position), param.name],
                "keyword": [param.name],
            }.get(param.kind, [ANY_SLOT])
            steps = {"*": (ITEM,), "**": (VALUE,)}.get(param.kind, ())
            for slot in slots:
                self.flows[Flow("parameter", function, variable + steps, inner.place, slot)] = None

    def _entry(self, key: Expr | None, value: Expr, space: Namespace) -> list[Held]:
        self.read(key, space)
        held = self.read(value, space)
        return wrap(held, key_step(key) or VALUE) if key else copied(held)

    def _subscript(self, base: Expr, index: Expr, space: Namespace) -> list[Held]:
        value, key = self.read(base, space), key_step(index)
        self.read(index, space)
        if isinstance(index, nodes.Slice):
            return copied(value)
        if self._outside_name(base, space) == "sys.modules":
            return self._module_named(index)
        if owners := _namespace_owners(value):
            return take(owners, key.removeprefix(VALUE) or ANY_NAME)
        return take(value, key or ANY_ITEM)

    def _module_named(self, name: Expr) -> list[Held]:
        match name:
            case Name("__name__"):
                return [Held(self.module)]
            case Constant(str(dotted)):
                return [Held(tuple(dotted.split(".")))]
        return []

    def _comprehension(self, expr: nodes.Comprehension, space: Namespace) -> list[Held]:
        inner = space.nested(expr)
        for index, clause in enumerate(expr.clauses):
            items = take(self.read(clause.iterable, inner if index else space), ITEM)
            inner.names |= {name: (*inner.path, name) for name in target_names(clause.target)}
            self.assign(clause.target, items, inner)
            for test in clause.tests:
                self.read(test, inner)
        match expr:
            case nodes.Comprehension("dict", nodes.Tuple([key, value])):
                return self._entry(key, value, inner)
        return wrap(self.read(expr.item, inner), ITEM)

    def _outside_name(self, expr: Expr, space: Namespace) -> str:
        """Return the dotted name of a builtin or of what is imported, and otherwise ""."""
        match expr:
            case Name(name):
                path = space.variable(name)
                imported = space.owner(name).imported.get(name, "")
                return ".".join(path) if path[0] == "builtins" else imported
            case Attribute(base, name) if head := self._outside_name(base, space):
                return f"{head}.{name}"
        return ""

    def call(self, call: Call, space: Namespace, *, is_decorator: bool = False) -> list[Held]:
        """Return what the result of a call may hold."""
        slots: list[tuple[str, list[Held]]] = []
        for position, arg in enumerate(call.args):
            is_placed = not any(isinstance(a, nodes.Starred) for a in call.args[: position + 1])
            slots.append((str(position) if is_placed else ANY_SLOT, self.read(arg, space)))
        args = [value for _, value in slots]
        for keyword in call.keywords:
            value = self.read(keyword.value, space)
            slots.append((keyword.name or ANY_SLOT, value if keyword.name else take(value, VALUE)))
        named = [held for _, value in slots[len(args) :] for held in value]
        if (known := self._known_call(call, args, named, space)) is not None:
            return known
        if isinstance(call.func, Attribute):
            receiver, method = self.read(call.func.value, space), call.func.attr
            function = take(receiver, method)
            result = self._container_method(call, receiver, args, named, space)
        else:
            function, result = self.read(call.func, space), []
        is_trusted = is_decorator or (
            isinstance(call.func, Attribute)
            and harmless.is_reading_method(call.func.attr)
            # In `list.append(items, 1)`, the first argument is the receiver.
            and self._outside_name(call.func.value, space) not in harmless.CONTAINERS
        )
        self.pass_to(slots, function, is_trusted, space)
        return result + take(function, RESULT)

    def pass_to(
        self,
        slots: list[tuple[str, list[Held]]],
        function: list[Held],
        is_trusted: bool,
        space: Namespace,
    ) -> None:
        kind: FlowKind = "trusted-argument" if is_trusted else "argument"
        targets = [path for path, inside in function if not inside]
        for slot, value in slots:
            if not (targets or is_trusted):
                self.escape(value, space)
            for path, inside in value:
                for target in targets:
                    self.flows[Flow(kind, path, target, space.place, slot, inside)] = None

    def _container_method(
        self,
        call: Call,
        receiver: list[Held],
        args: list[list[Held]],
        named: list[Held],
        space: Namespace,
    ) -> list[Held]:
        """Record a call as if its receiver were a container, and return what its result holds."""
        method, given = last_name(call.func), [held for value in args for held in value]
        if method in harmless.MUTATORS:
            self.change(receiver, SET, space)
        elif method in ("__setattr__", "__delattr__") and call.args:
            name = key_step(call.args[0]).removeprefix(VALUE)
            self._set_attribute(receiver, name, given, space)
        if method in ("add", "append", "insert", "setdefault"):
            self.store(given, receiver, VALUE if method == "setdefault" else ITEM, space)
        elif method == "extend":
            self.store(take(given, ITEM), receiver, ITEM, space)
        elif method == "update":
            values = take(given, VALUE) + take(take(given, ITEM), ITEM) + named
            self.store(values, receiver, VALUE, space)
        match method:
            case "get" | "pop" | "setdefault" | "__getitem__":
                key = key_step(call.args[0]) if call.args else ""
                return take(receiver, key or ANY_ITEM) + (args[1] if args[1:] else [])
            case "values":
                return wrap(take(receiver, VALUE), ITEM)
            case "items":
                return wrap(take(receiver, VALUE), ITEM, ITEM)
            case "copy":
                return copied(receiver)
        return []

    def _known_call(
        self, call: Call, args: list[list[Held]], named: list[Held], space: Namespace
    ) -> list[Held] | None:
        """Read a call of a library function whose effect is known, or return None."""
        name, given = self._outside_name(call.func, space), [h for value in args for h in value]
        if name in harmless.COPY_ITEMS or name in harmless.PICK_ITEM:
            # The function that sorts or filters gets each item.
            function = args[0] if name == "builtins.filter" and args else named
            if function:
                self.pass_to([("0", take(given, ITEM))], function, False, space)
        if name in harmless.COPY_ITEMS:
            return wrap(take(given, ITEM), ITEM)
        if name in harmless.COPY_ALL:
            return copied(given) + wrap(take(take(given, ITEM), ITEM) + named, VALUE)
        if name in harmless.PAIR_ITEMS:
            return wrap(take(given, ITEM), ITEM, ITEM)
        if name in harmless.PICK_ITEM:
            return take(given, ITEM) + (given if args[1:] else []) + named
        attribute = key_step(call.args[1]).removeprefix(VALUE) if args[1:] else ""
        match name.removeprefix("builtins."), args:
            case setter, [holder, _, *rest] if setter in harmless.SETTERS:
                self._set_attribute(holder, attribute, rest[0] if rest else [], space)
                return []
            case "getattr", [holder, _, *rest]:
                if not attribute or attribute in harmless.MUTATORS:
                    self.change(holder, SET, space)
                return take(holder, attribute or ANY_NAME) + (rest[0] if rest else [])
            case "globals", []:
                return [Held((*self.module, _NAMESPACE))]
            case "vars" | "locals", []:
                return [Held((*space.path, _NAMESPACE))]
            case "vars", [holder]:
                return take(holder, _NAMESPACE)
            case "type", [instance]:
                return _classes(instance)
            case "map", [function, *rest]:
                items = [(str(position), take(each, ITEM)) for position, each in enumerate(rest)]
                self.pass_to(items, function, False, space)
                return wrap(take(function, RESULT), ITEM)
            case "typing.cast" | "typing_extensions.cast", [_, value]:
                return value
            case "super", []:
                return [Held((*space.variable("__class__"), RESULT))]
            case "importlib.import_module" | "__import__" | "sys.modules.get", [_, *_]:
                return self._module_named(call.args[0])
        return None


def _classes(instances: list[Held]) -> list[Held]:
    return [Held(path[:-1]) for path, inside in instances if not inside and path[-1] == RESULT]


def _namespace_owners(value: list[Held]) -> list[Held]:
    """Return the objects whose `__dict__` a value is."""
    return [Held(path[:-1]) for path, inside in value if not inside and path[-1] == _NAMESPACE]
