"""Evaluates annotations, defaults and constants from summaries, without running any of them."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from typing import Any

from ..frameworks import known as frameworks
from ..source.modules import Modules
from ..source.nodes import Expr
from . import folding, hints, special_forms, standins, trusted
from .errors import NotStaticError
from .functions import Function
from .names import Either, External, Member, Names, Symbol, same_thing
from .provenance import Provenance
from .scopes import Binding, ProgramPoint, Scope

MAX_STEPS = 200_000
_MAX_DEPTH = 150
_INITIALISERS = {"__init__", "__new__", "__post_init__"}


class Interpreter:
    """Evaluates for one source module's tools, so that no other's can bear on the result."""

    def __init__(self, modules: Modules, types: Mapping[str, str]) -> None:
        self.names = Names(
            modules, self.evaluate, lambda binding: self.provenance.late.append(binding)
        )
        self.provenance = Provenance()
        self._facts: dict[Binding, Provenance] = {}
        self._values: dict[Binding, Any] = {}
        self._open: list[Binding] = []
        self._steps = 0
        self._types = {name.rpartition(".")[2]: dict[str, str]() for name in types}
        for name, annotation in types.items():
            self._types[name.rpartition(".")[2]][name] = annotation

    def restart(self) -> None:
        """Gives the next tool a whole allowance of steps."""
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise NotStaticError(f"folding it takes over {MAX_STEPS:,} steps")

    @contextmanager
    def noting(self, provenance: Provenance) -> Iterator[Provenance]:
        """Gathers into `facts` what is found meanwhile."""
        outer, self.provenance = self.provenance, provenance
        try:
            yield provenance
        finally:
            self.provenance = outer

    def annotation(self, expr: Expr, point: ProgramPoint) -> Any:
        """The type that an annotation stands for."""
        return hints.as_type(self, self.evaluate(expr, point), point)

    def evaluate(self, expr: Expr, point: ProgramPoint) -> Any:
        """The value of an expression. Raises Unfoldable."""
        self.step()
        try:
            return self._evaluate(expr, point)
        except (NotStaticError, standins.BaseIsOpen):
            raise
        except RecursionError:
            raise NotStaticError("it is nested too deeply") from None
        except Exception as problem:
            raise NotStaticError(f"it raises {type(problem).__name__}: {problem}") from None

    def _evaluate(self, expr: Expr, point: ProgramPoint) -> Any:
        evaluate = self.evaluate
        match expr:
            case ["const", value]:
                return value
            case ["name", name] if point.local and name in point.local:
                return point.local[name]
            case ["name", "__name__"]:
                return point.scope.module
            case ["attr", ["name", name], attribute] if _is_assigned(
                point.scope.top, name, attribute
            ):
                raise NotStaticError(f"{name}.{attribute} is changed after it is defined")
            case ["name" | "attr", *_] if is_path(expr, point):
                return self.value_of(self.names.resolve(expr, point))
            case ["attr", base, name]:
                return folding.attribute(evaluate(base, point), name)
            case ["index", base, index]:
                return self._index(evaluate(base, point), index, point)
            case ["call", function, args, keywords]:
                return special_forms.call(self, function, args, keywords, point)
            case ["binary", operator, left, right]:
                values = evaluate(left, point), evaluate(right, point)
                if operator == "|" and any(map(hints.is_type, values)):
                    return hints.union(self, values, point)
                return folding.binary(operator, *values)
            case ["tuple" | "list" | "set" as kind, items]:
                make: Callable[[Any], Any] = {"tuple": tuple, "list": list, "set": set}[kind]
                return folding.bounded(make(self.items(items, point)))
            case ["dict", pairs]:
                made: dict[Any, Any] = {}
                for key, value in pairs:
                    found = evaluate(value, point)
                    made.update({evaluate(key, point): found} if key else found)
                return folding.bounded(made)
            case ["text", parts]:
                text = ""
                for part in parts:
                    text = folding.bounded(text + evaluate(part, point))
                return text
            case ["format", value, conversion, spec]:
                return folding.formatted(evaluate(value, point), conversion, evaluate(spec, point))
            case ["unary", operator, operand]:
                return folding.UNARY[operator](evaluate(operand, point))
            case ["boolean", operator, left, right]:
                value = evaluate(left, point)
                return value if bool(value) == (operator == "or") else evaluate(right, point)
            case ["compare", left, steps]:
                value = evaluate(left, point)
                for operator, right in steps:
                    if not folding.COMPARISONS[operator](value, value := evaluate(right, point)):
                        return False
                return True
            case ["choice", test, chosen, other]:
                return evaluate(chosen if evaluate(test, point) else other, point)
            case ["comprehension", kind, item, loops]:
                make = {"list": list, "set": set, "dict": dict}[kind]
                found = [evaluate(item, each) for each in self._turns(loops, point)]
                return make(folding.bounded(found))
            case ["slice", *bounds]:
                return slice(*(evaluate(bound, point) for bound in bounds))
            case ["lambda", params, body]:
                return Function(self, params, [["return", body]], point, point)
            case ["bytes", text]:
                return text.encode("latin-1")
            case ["ellipsis"]:
                return ...
        raise NotStaticError("that kind of expression cannot be folded")

    def items(self, exprs: list[Expr], point: ProgramPoint) -> list[Any]:
        """The values of a display or an argument list, with `*items` spread."""
        values: list[Any] = []
        for expr in exprs:
            if expr[0] == "star":
                values = folding.bounded(values + folding.items_of(self.evaluate(expr[1], point)))
            else:
                values.append(self.evaluate(expr, point))
        return values

    def _turns(self, loops: list[Any], point: ProgramPoint) -> Iterator[ProgramPoint]:
        if not loops:
            yield point
            return
        (target, iterable, tests), *inner = loops
        for item in folding.items_of(self.evaluate(iterable, point)):
            self.step()
            turn = point.having(Function.unpack(target, item))
            if all(self.evaluate(test, turn) for test in tests):
                yield from self._turns(inner, turn)

    def _index(self, base: Any, index: Expr, point: ProgramPoint) -> Any:
        if hints.is_type(base) and not (isinstance(base, type) and issubclass(base, Enum)):
            return hints.subscript(self, base, index, point)
        return base[self.evaluate(index, point)]

    def replacement(self, symbol: Symbol) -> tuple[Expr, ProgramPoint] | None:
        """The annotation that the `types` setting gives in place of a symbol."""
        for name, text in self._types.get(symbol.dotted.rpartition(".")[2], {}).items():
            if same_thing(self.names.named(name), symbol):
                return hints.from_settings(text)
        return None

    def value_of(self, symbol: Symbol) -> Any:
        if self._types and (found := self.replacement(symbol)):
            self.provenance.replaced = True
            with self.noting(Provenance()):
                return hints.Replaced.of(self.annotation(*found))
        match symbol:
            case Binding():
                return self._binding(symbol)
            case External() if trusted.knows(symbol.dotted):
                return trusted.value(symbol.dotted)
            case External(module, path) if "." in path and trusted.knows(
                symbol.dotted.rpartition(".")[0]
            ):
                base, _, name = path.rpartition(".")
                return folding.attribute(self.value_of(External(module, base)), name)
            case External() if frameworks.is_tool_input(symbol.dotted):
                return trusted.ToolInput
            case Member(base, name):
                return self._member(base, name)
            case Either(name, options):
                return self._agreed(name, options)
        raise NotStaticError(
            f"{symbol.dotted.removeprefix('builtins.')} is not part of the project"
        )

    def _agreed(self, name: str, options: tuple[Symbol, ...]) -> Any:
        try:
            first, *others = (self.value_of(option) for option in options)
            if all(type(other) is type(first) and other == first for other in others):
                return first
        except NotStaticError:
            pass
        why = f"{name} is bound differently in branches that cannot be decided"
        raise NotStaticError(why, "ambiguous")

    def _member(self, base: Symbol, name: str) -> Any:
        if isinstance(base, Binding) and _is_assigned(base.point.scope, base.name, name):
            raise NotStaticError(f"{base.name}.{name} is changed after it is defined")
        if isinstance(base, Binding) and base.kind in ("def", "class"):
            if name in ("__name__", "__doc__"):
                doc = base.node["doc"]
                return base.name if name == "__name__" else doc and inspect.cleandoc(doc)
            ancestors = self.names.bases(base)
            if base.kind == "class" and not any(a.dotted.startswith("enum.") for a in ancestors):
                found = self.names.class_attribute(base, name)
                if not found:
                    raise NotStaticError(
                        f"{base.dotted}.{name} cannot be read without running code"
                    )
                return self._agreed(name, tuple(found)) if found[1:] else self._binding(found[0])
        if isinstance(base, Binding) and (field := self._frozen_field(base, name)):
            value = self.evaluate(*field)
            if not isinstance(value, dataclasses.Field):
                return value
        return folding.attribute(self.value_of(base), name)

    def _frozen_field(self, instance: Binding, name: str) -> tuple[Expr, ProgramPoint] | None:
        """The value of a field of `LIMITS = Limits(size=3)`, where that is a frozen dataclass."""
        cls = self.names.class_of(instance) if instance.kind == "assign" else None
        if cls is None or cls.node["bases"] or cls.inner.bindings.keys() & _INITIALISERS:
            return None
        given = dict(map(tuple, instance.node[3]))
        match cls.node["decorators"], instance.node[2]:
            case [["call", head, [], options]], [] if None not in given:
                is_dataclass = self.names.resolve(head, cls.point).dotted == "dataclasses.dataclass"
                if is_dataclass and ["frozen", ["const", True]] in options:
                    if name in given:
                        return given[name], instance.point
                    match self.names.final(cls.inner, name):
                        case [field] if field.kind == "field":
                            return field.node, field.point
        return None

    def _binding(self, binding: Binding) -> Any:
        provenance = self._facts.setdefault(binding, Provenance(binding))
        self.provenance.uses[provenance] = None
        if binding in self._values:
            return self._values[binding]
        if binding in self._open:
            if provenance.is_definition or hints.is_named_alias(self, binding):
                return standins.deferred(self, binding)
            # A plain alias can be read again if a definition on the way will end the cycle.
            since = self._open[len(self._open) - self._open[::-1].index(binding) :]
            if not any(self._facts[each].is_definition for each in since):
                raise NotStaticError(
                    f"{binding.name} refers to itself, which only a `type` statement may"
                )
        if len(self._open) > _MAX_DEPTH:
            raise NotStaticError(f"definitions refer to each other over {_MAX_DEPTH} deep")
        self._open.append(binding)
        try:
            with self.noting(provenance):
                value = self._values[binding] = self._compute(binding)
        except standins.BaseIsOpen:
            return standins.deferred(self, binding)
        finally:
            self._open.pop()
        return value

    def _compute(self, binding: Binding) -> Any:
        match binding.kind:
            case "assign" | "field":
                return self.evaluate(binding.node, binding.point)
            case "class":
                return standins.stand_in(self, binding)
            case "type":
                return hints.type_statement(self, binding)
            case "typevar":
                return hints.type_parameter(self, binding)
            case "def":
                return Function.defined_by(self, binding)
            case "mutation":
                raise NotStaticError(f"{binding.name} is changed after it is defined")
        raise NotStaticError(f"the value of {binding.name} is not known until run time")


def _is_assigned(scope: Scope, name: str, attribute: str) -> bool:
    # `f.__doc__ += ...` has to read the docstring as it was.
    return attribute in scope.attributes.get(name, ()) and attribute != "__doc__"


def is_path(expr: Expr, point: ProgramPoint) -> bool:
    """Whether `expr` is a chain of attributes on a name that a scope binds."""
    while expr[0] == "attr":
        expr = expr[1]
    return expr[0] == "name" and expr[1] not in (point.local or ())
