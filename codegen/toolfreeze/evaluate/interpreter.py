"""Evaluates annotations, defaults and constants from syntax, without running user code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from enum import EnumType
from functools import partial
from itertools import takewhile
from typing import Any

from pydantic.fields import FieldInfo

from .. import frameworks
from ..source import nodes
from ..source.modules import Modules
from ..source.nodes import Expr
from ..source.project_index import SET, SET_ANY, Steps
from . import folding, hints, members, scopes, special_forms, standins, trusted
from .constancy import REBINDING, in_place, refuse
from .errors import NotStaticError
from .functions import PROPERTIES, PureFunction, bind, unpack
from .names import Either, ExternalSymbol, MemberSymbol, Names, Symbol
from .provenance import Provenance
from .scopes import Binding, DefinitionBinding, FunctionBinding, Placed, ProgramPoint

MAX_STEPS = 200_000
_MAX_DEPTH = 150
_NAMED_TYPES = ("typing.TypeAliasType", "typing.TypedDict")
_COLLECTIONS = {"list": list, "generator": folding.Iterated, "set": set, "dict": dict}


class Interpreter:
    """Evaluates for the tools of one source module, so that other modules cannot affect them."""

    # The values whose attributes may be assigned.
    _RECORDS: tuple[type, ...] = (FieldInfo,)

    def __init__(self, modules: Modules, types: Mapping[str, str]) -> None:
        self.names = Names(modules, self.evaluate, lambda: self.provenance)
        # The project's functions whose bodies were run, for any tool of the module.
        self.called: dict[FunctionBinding, None] = {}
        self._constant: set[tuple[Binding, bool]] = set()
        self.provenance = Provenance()
        self._provenances: dict[Binding, Provenance] = {}
        self._values: dict[Binding, Any] = {}
        self._in_progress: list[Binding] = []
        self._steps = 0
        self._types = types

    def restart(self) -> None:
        """Reset the step count for the next tool."""
        self._steps = 0

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise NotStaticError(f"evaluating it takes over {MAX_STEPS:,} steps")

    @contextmanager
    def recording(self, provenance: Provenance) -> Iterator[Provenance]:
        """Record in `provenance` what the evaluations inside the block use."""
        outer, self.provenance = self.provenance, provenance
        try:
            yield provenance
        finally:
            self.provenance = outer

    def annotation(self, expr: Expr, point: ProgramPoint) -> Any:
        """Evaluate an annotation to a type."""
        return hints.as_type(self, self.evaluate(expr, point), point)

    def evaluate(self, expr: Expr, point: ProgramPoint) -> Any:
        """Return the value of an expression. Raises NotStaticError."""
        self.step()
        try:
            return self._evaluate(expr, point)
        except standins.BaseInProgress:
            raise
        except NotStaticError as problem:
            problem.expressions.append((expr, point))
            raise
        except RecursionError:
            error = NotStaticError("it is nested too deeply")
        except Exception as problem:
            error = NotStaticError(f"it raises {type(problem).__name__}: {problem}")
        error.expressions.append((expr, point))
        raise error

    def attempt(self, expr: Expr, point: ProgramPoint) -> Any:
        """Evaluate an argument, a variable or a dict's value, which a subclass may do without."""
        return self.evaluate(expr, point)

    def _evaluate(self, expr: Expr, point: ProgramPoint) -> Any:
        evaluate = self.evaluate
        match expr:
            case nodes.Constant(constant) | nodes.Bytes(constant):
                return constant
            case nodes.Name(name) if name in point.local:
                return point.local[name]
            case nodes.Name("__name__"):
                return point.scope.module
            case nodes.Name() | nodes.Attribute() if is_path(expr, point):
                return self._path_value(expr, point)
            case nodes.Attribute(base, name):
                return folding.attribute(evaluate(base, point), name)
            case nodes.Subscript(base, index):
                return self._index(evaluate(base, point), index, point)
            case nodes.Call():
                return special_forms.evaluate_call(self, expr, point)
            case nodes.BinOp(operator, left, right):
                values = evaluate(left, point), evaluate(right, point)
                if operator == "|" and any(map(hints.is_type, values)):
                    return hints.union(self, values, point)
                return folding.binary(operator, *values)
            case nodes.Tuple(items):
                return folding.bounded(tuple(self.items(items, point)))
            case nodes.List(items):
                return folding.bounded(self.items(items, point))
            case nodes.Set(items):
                return folding.bounded(set(self.items(items, point)))
            case nodes.Dict(pairs):
                made: dict[Any, Any] = {}
                for pair in pairs:
                    found = (self.attempt if pair.key else evaluate)(pair.value, point)
                    made.update({evaluate(pair.key, point): found} if pair.key else found)
                return folding.bounded(made)
            case nodes.FString(parts):
                text = ""
                for part in parts:
                    text = folding.bounded(text + evaluate(part, point))
                return text
            case nodes.FormattedValue(shown, conversion, spec):
                return folding.formatted(evaluate(shown, point), conversion, evaluate(spec, point))
            case nodes.UnaryOp(operator, operand):
                return folding.UNARY[operator](evaluate(operand, point))
            case nodes.BoolOp(operator, left, right):
                value = evaluate(left, point)
                return value if bool(value) == (operator == "or") else evaluate(right, point)
            case nodes.Compare(left, comparisons):
                value = evaluate(left, point)
                for each in comparisons:
                    holds = folding.COMPARISONS[each.operator]
                    if not holds(value, value := evaluate(each.right, point)):
                        return False
                return True
            case nodes.IfExp(test, chosen, other):
                return evaluate(chosen if evaluate(test, point) else other, point)
            case nodes.Comprehension(kind, item, clauses):
                found = [evaluate(item, each) for each in self.iterations(clauses, point)]
                return _COLLECTIONS[kind](folding.bounded(found))
            case nodes.Slice(lower, upper, step):
                return slice(*(bound and evaluate(bound, point) for bound in (lower, upper, step)))
            case nodes.Lambda(params, body):
                given = partial(bind, self, params, point)
                inner = scopes.Scope(point.scope.module, "function", (), outer=point)
                inside = ProgramPoint(inner, local=point.local)
                return folding.Pure(lambda *a, **k: evaluate(body, inside.having(given(a, k))))
            case nodes.EllipsisLiteral():
                return ...
        raise NotStaticError("it depends on a branch, or on code that the build does not run")

    def _path_value(self, expr: Expr, point: ProgramPoint) -> Any:
        symbol, steps = self.names.trace(expr, point)
        # Another module may rebind an import, an alias or a class on the way.
        for step in () if isinstance(symbol, ExternalSymbol) else steps:
            refuse(step.name, self.changes(step, REBINDING) if step is not symbol else ())
        if steps and self.names.is_rebound_late(steps[0], point):
            refuse(steps[0].name, ["is assigned again after a function may have read it"])
        match symbol:
            case MemberSymbol(DefinitionBinding() as base, "__doc__"):
                # `f.__doc__ += ...` has to read the docstring as it was.
                assigned = base.point.scope.attributes.get(base.name, {}).get("__doc__")
                return members.docstring_of(self, base, bool(assigned and assigned[1] is point))
        value = self.value_of(symbol)
        # No use is made of a placeholder for a type, a function or a module, but None is a value.
        for step in filter(self.names.branches.may_fall_back, steps):
            held = self.names.symbol(nodes.Name(step.name), ProgramPoint(step.point.scope))
            if held is symbol and not (hints.is_type(value) or callable(value)):
                raise NotStaticError(f"{step.name} depends on whether an import fails", "ambiguous")
        return value

    def items(self, exprs: Iterable[Expr], point: ProgramPoint) -> list[Any]:
        """Evaluate the items of a display or an argument list, unpacking each `*items`."""
        values: list[Any] = []
        for expr in exprs:
            if isinstance(expr, nodes.Starred):
                unpacked = folding.items_of(self.evaluate(expr.value, point))
                values = folding.bounded(values + unpacked)
            else:
                values.append(self.evaluate(expr, point))
        return values

    def keywords(self, given: Iterable[nodes.Keyword], point: ProgramPoint) -> dict[str, Any]:
        """Evaluate the keywords of a call, unpacking each `**keywords`."""
        found: dict[str, Any] = {}
        for each in given:
            value = (self.attempt if each.name else self.evaluate)(each.value, point)
            found |= {each.name: value} if each.name else value
        return found

    def iterations(
        self, clauses: Sequence[nodes.ForClause], point: ProgramPoint
    ) -> Iterator[ProgramPoint]:
        """Yield a point with the loop variables set, for each item of a comprehension."""
        if not clauses:
            yield point
            return
        clause, *inner = clauses
        for item in folding.items_of(self.evaluate(clause.iterable, point)):
            self.step()
            inside = point.having(unpack(clause.target, item))
            if all(self.evaluate(test, inside) for test in clause.tests):
                yield from self.iterations(inner, inside)

    def _index(self, base: Any, index: Expr, point: ProgramPoint) -> Any:
        if hints.is_type(base) and not isinstance(base, EnumType):
            return hints.subscript(self, base, index, point)
        return base[self.evaluate(index, point)]

    def replacement(self, symbol: Symbol) -> Placed | None:
        """Return the annotation that the `types` setting gives in place of a symbol."""
        texts = (text for name, text in self._types.items() if self.names.means(name, symbol))
        return next(map(hints.from_settings, texts), None)

    def value_of(self, symbol: Symbol) -> Any:
        if self._types and (found := self.replacement(symbol)):
            self.provenance.replaced = True
            with self.recording(Provenance()):
                return hints.Replaced.of(self.annotation(*found))
        match symbol:
            case Binding():
                return self.binding_value(symbol)
            case MemberSymbol(base, name):
                return members.value_of(self, base, name)
            case Either(name, options):
                return self.common_value(name, options)
            case ExternalSymbol():
                return self._outside_value(symbol.dotted)
        raise NotStaticError(f"the module {symbol.dotted} is not a value")

    def _outside_value(self, name: str) -> Any:
        owner, _, attribute = name.rpartition(".")
        if trusted.knows(name):
            return trusted.value(name)
        if trusted.knows(owner):
            return folding.attribute(trusted.value(owner), attribute)
        if frameworks.is_argument_base(name):
            return trusted.ClosedModel
        if name.startswith("pydantic.v1."):
            why = f"{name} cannot validate arguments: import it from pydantic itself"
            raise NotStaticError(why, "unsupported")
        root = self.names.modules.sibling_root(name)
        remedy = root and f'. Its source is in this repository: add "{root}" to `roots`'
        raise NotStaticError(f"{name.removeprefix('builtins.')} is not part of the project{remedy}")

    def common_value(self, name: str, options: Sequence[Symbol]) -> Any:
        if len(options) == 1:
            return self.value_of(options[0])
        with suppress(NotStaticError):
            first, *others = map(self.value_of, options)
            if all(type(other) is type(first) and other == first for other in others):
                return first
        why = f"{name} is bound differently in branches that cannot be decided"
        raise NotStaticError(why, "ambiguous")

    def binding_value(self, binding: Binding) -> Any:
        """Return a binding's value, if nothing in the project can change it."""
        value = self._initial_value(binding)
        # `SIZES += [1]` has to read the list as it was, and the last binding includes every `+=`.
        is_last = binding.point.scope.bindings.get(binding.name, [binding])[-1] is binding
        may_augment = is_last or any(e.source == binding.source for e in self._in_progress[-1:])
        if (binding, may_augment) not in self._constant:
            changes = [*in_place(value), *[(SET_ANY,)] * isinstance(value, self._RECORDS)]
            found = self.changes(binding, REBINDING, *changes, may_augment=may_augment)
            refuse(binding.name, found)
            self._constant.add((binding, may_augment))
        return value

    def changes(self, binding: Binding, *changes: Steps, may_augment: bool = False) -> list[str]:
        """Say where the project may make some changes, each given by the steps from a binding."""
        *outer, name = binding.qualname.split(".")
        paths = [(*outer, name, *steps) for steps in dict.fromkeys(changes) if steps]
        if REBINDING in changes and binding.point.scope.kind in ("module", "class"):
            paths.insert(0, (*outer, SET + name))
        may_augment &= (SET,) in changes
        return self.names.modules.mutations(binding.module, paths, may_augment) if paths else []

    def _initial_value(self, binding: Binding) -> Any:
        provenance = self._provenances.setdefault(binding, Provenance(binding))
        self.provenance.uses[provenance] = None
        order = folding.current_set_order()
        if binding in self._values:
            order.uses += provenance.follows_set_order
            return self._values[binding]
        if binding in self._in_progress:
            if provenance.is_definition or hints.made_by(self, binding) in _NAMED_TYPES:
                return standins.deferred(self, binding)
            # A plain alias can be read again if a definition on the way will end the cycle.
            since = takewhile(lambda each: each is not binding, reversed(self._in_progress))
            if not any(self._provenances[each].is_definition for each in since):
                raise NotStaticError(
                    f"{binding.name} refers to itself, which only a `type` statement may"
                )
        if len(self._in_progress) > _MAX_DEPTH:
            raise NotStaticError(f"definitions refer to each other over {_MAX_DEPTH} deep")
        self._in_progress.append(binding)
        earlier_uses = order.uses
        try:
            with self.recording(provenance):
                value = self._values[binding] = self._compute(binding)
        except standins.BaseInProgress:
            return standins.deferred(self, binding)
        finally:
            self._in_progress.pop()
        provenance.follows_set_order = order.uses > earlier_uses
        return value

    def _compute(self, binding: Binding) -> Any:
        match binding:
            case scopes.AssignBinding() | scopes.FieldBinding():
                return self.evaluate(binding.value, binding.point)
            case scopes.ClassBinding():
                return standins.stand_in(self, binding)
            case scopes.TypeStatementBinding():
                return hints.type_statement(self, binding)
            case scopes.TypeParamBinding():
                return hints.type_parameter(self, binding)
            case FunctionBinding():
                return self._function(binding)
            case scopes.MutationBinding():
                raise NotStaticError(f"{binding.name} is changed after it is defined")
            case scopes.ParamBinding(name="self"):
                raise NotStaticError("it depends on the instance")
            case scopes.ParamBinding(point=ProgramPoint(scopes.Scope(owner=Binding() as owner))):
                raise NotStaticError(f"{binding.name} is a parameter of {owner.name}()")
        raise NotStaticError(f"{binding.name} is not a constant")

    def _function(self, binding: FunctionBinding) -> folding.Pure:
        function, owner = PureFunction(self, binding, binding.point), binding.point.scope.owner
        if function.decorators & PROPERTIES:
            raise NotStaticError(f"the property {binding.name} is not run at build time")
        if "classmethod" not in function.decorators:
            return function
        # An enum that has members has no subclass, so `cls` can only be the enum itself.
        if owner and self.names.is_enum(owner) and (cls := self.value_of(owner)).__members__:
            return folding.Pure(partial(function, cls))
        raise NotStaticError(f"the class method {binding.dotted} is not run at build time")


def is_path(expr: Expr, point: ProgramPoint) -> bool:
    """Whether `expr` is a chain of attributes on a name that a scope binds."""
    while isinstance(expr, nodes.Attribute):
        expr = expr.value
    return isinstance(expr, nodes.Name) and expr.id not in point.local
