"""Evaluates a call to a small pure function of the project, such as an alias generator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

from ..source import nodes
from ..source.nodes import Body, Expr, Param, Statement
from ..source.walk import callee, last_name
from . import folding
from .errors import NotStaticError
from .scopes import FunctionBinding, ProgramPoint

if TYPE_CHECKING:
    from .interpreter import Interpreter

PROPERTIES = {"cached_property", "property"}
_TRANSPARENT = {"cache", "classmethod", "final", "lru_cache", "override", "staticmethod"}
_KINDS = {
    "positional": Parameter.POSITIONAL_ONLY,
    "either": Parameter.POSITIONAL_OR_KEYWORD,
    "*": Parameter.VAR_POSITIONAL,
    "keyword": Parameter.KEYWORD_ONLY,
    "**": Parameter.VAR_KEYWORD,
}


class Returned(Exception):
    """Takes the value of a `return` out of the blocks around it."""


class PureFunction(folding.Pure):
    """Follows only assignments, `if` and `return`. `point` has the variables around the `def`."""

    _awaits = False
    # What a method's `self` may be. A name such as `texts.get` gives the method with no instance.
    _instances: tuple[type, ...] = ()

    def __init__(self, interpreter: Interpreter, binding: FunctionBinding, point: ProgramPoint):
        self._interpreter, self.binding, self._point = interpreter, binding, point
        self.decorators = {last_name(callee(each)) for each in binding.node.decorators}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self.decorators - _TRANSPARENT - PROPERTIES:
            raise NotStaticError(f"{self.binding.name} is decorated, and is not run at build time")
        if self.binding.node.is_async and not self._awaits:
            raise NotStaticError(f"{self.binding.name} is async, and is not run at build time")
        is_method = any(each.name == "self" for each in self.binding.node.params[:1])
        if is_method and not (args and isinstance(args[0], self._instances)):
            raise NotStaticError(f"the method {self.binding.name} is not run at build time")
        return self.run(self.variables(args, kwargs))

    def variables(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return bind(self._interpreter, self.binding.node.params, self._point, args, kwargs)

    def run(self, given: dict[str, Any]) -> Any:
        try:
            self._block(self.binding.node.body, self._enter(given))
        except Returned as returned:
            return returned.args[0]

    def _enter(self, given: dict[str, Any]) -> ProgramPoint:
        self._interpreter.called[self.binding] = None
        return ProgramPoint(self.binding.inner, local=self._point.local | given)

    def _block(self, body: Body, point: ProgramPoint) -> None:
        for statement in body:
            self._statement(statement, point)

    def _statement(self, statement: Statement, point: ProgramPoint) -> None:
        evaluate = self._interpreter.evaluate
        match statement:
            case nodes.Return(result):
                raise Returned(result and evaluate(result, point))
            case nodes.Assign([target], value) | nodes.AnnAssign(target, _, value) if value:
                self._assign(target, self._interpreter.attempt(value, point), point)
            case nodes.If(branches, block):
                chosen = (each.body for each in branches if evaluate(each.test, point))
                self._block(next(chosen, block), point)
            case nodes.Import() | nodes.ImportFrom() | nodes.Assert() | nodes.AnnAssign():
                pass
            case _:
                raise NotStaticError(f"{self.binding.name}() is too complex to evaluate")

    def _assign(self, target: Expr, value: Any, point: ProgramPoint) -> None:
        point.local.update(unpack(target, value))


def bind(
    interpreter: Interpreter,
    params: Sequence[Param],
    point: ProgramPoint,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> dict[str, Any]:
    """Return the value of each parameter in a call. Defaults are evaluated at `point`."""
    known = [
        Parameter(p.name, _KINDS[p.kind], default=p.default or Parameter.empty) for p in params
    ]
    try:
        bound = Signature(known).bind(*args, **kwargs)
    except (TypeError, ValueError) as problem:
        raise NotStaticError(f"it raises TypeError: {problem}") from None
    defaults = {p.name: p.default for p in params if p.default and p.name not in bound.arguments}
    bound.apply_defaults()
    return bound.arguments | {name: interpreter.evaluate(e, point) for name, e in defaults.items()}


def unpack(target: Expr, value: Any) -> dict[str, Any]:
    """Return the variables that assigning `value` to `target` sets."""
    match target:
        case nodes.Name(name):
            return {name: value}
        case nodes.Tuple([*first, nodes.Starred(rest)]) | nodes.List([*first, nodes.Starred(rest)]):
            items = folding.items_of(value)
            return unpack(nodes.Tuple((*first, rest)), [*items[: len(first)], items[len(first) :]])
        case nodes.Tuple(targets) | nodes.List(targets):
            pairs = zip(targets, folding.items_of(value), strict=True)
            return {k: v for pair in pairs for k, v in unpack(*pair).items()}
    raise NotStaticError("it changes a value in place")
