"""Evaluates a call to a small pure function of the project, such as an alias generator."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import EnumType
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any

from ..source import nodes
from ..source.nodes import Body, Expr, Param
from ..source.walk import callee, last_name
from . import folding
from .errors import NotStaticError
from .scopes import FunctionBinding, ProgramPoint

if TYPE_CHECKING:
    from .interpreter import Interpreter

_KINDS = {
    "positional": Parameter.POSITIONAL_ONLY,
    "either": Parameter.POSITIONAL_OR_KEYWORD,
    "*": Parameter.VAR_POSITIONAL,
    "keyword": Parameter.KEYWORD_ONLY,
    "**": Parameter.VAR_KEYWORD,
}
_TRANSPARENT = {"cache", "lru_cache", "staticmethod"}
_NOTHING = object()


class PureFunction(folding.Pure):
    """A function or lambda. Only assignments, `if` and `return` are followed."""

    def __init__(
        self,
        interpreter: Interpreter,
        params: tuple[Param, ...],
        body: Body,
        outside: ProgramPoint,
        inside: ProgramPoint,
    ) -> None:
        self._interpreter = interpreter
        self._params = params
        self._body = body
        self._outside = outside
        self._inside = inside

    @classmethod
    def defined_by(cls, interpreter: Interpreter, binding: FunctionBinding) -> PureFunction:
        node = binding.node
        decorators = {last_name(callee(each)) for each in node.decorators}
        owner = binding.point.scope.owner
        if decorators == {"classmethod"} and owner:
            # An enum that has members has no subclass, so `cls` can only be the enum itself.
            made = interpreter.value_of(owner)
            if isinstance(made, EnumType) and made.__members__:
                inside = ProgramPoint(binding.inner).having({node.params[0].name: made})
                return cls(interpreter, node.params[1:], node.body, binding.point, inside)
        if "classmethod" in decorators:
            raise NotStaticError(f"the class method {binding.dotted} is not run at build time")
        plain = decorators <= _TRANSPARENT and not node.is_async
        body = node.body if plain else (nodes.Raise(),)
        return cls(interpreter, node.params, body, binding.point, ProgramPoint(binding.inner))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        owner = self._inside.scope.owner
        if isinstance(owner, FunctionBinding) and self._inside is not self._outside:
            self._interpreter.called.add(owner)
        result = self._run(self._body, self.variables(args, kwargs))
        if result is _NOTHING:
            raise NotStaticError("the function returns nothing")
        return result

    def variables(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Return the value of each parameter in a call."""
        parameters = [
            Parameter(p.name, _KINDS[p.kind], default=_NOTHING if p.default else Parameter.empty)
            for p in self._params
        ]
        try:
            bound = Signature(parameters).bind(*args, **kwargs)
        except (TypeError, ValueError) as problem:
            raise NotStaticError(f"it raises TypeError: {problem}") from None
        bound.apply_defaults()
        values = dict(bound.arguments)
        for param in self._params:
            if param.default and values[param.name] is _NOTHING:
                values[param.name] = self._interpreter.evaluate(param.default, self._outside)
        return values

    def _run(self, body: Body, values: dict[str, Any]) -> Any:
        def evaluate(expr: Expr) -> Any:
            return folding.bounded(self._interpreter.evaluate(expr, self._inside.having(values)))

        for statement in body:
            match statement:
                case nodes.Return(result):
                    return evaluate(result) if result else None
                case nodes.Assign([target], value) | nodes.AnnAssign(target, _, value) if value:
                    values.update(unpack(target, evaluate(value)))
                case nodes.If(branches, block):
                    block = next((each.body for each in branches if evaluate(each.test)), block)
                    if (returned := self._run(block, values)) is not _NOTHING:
                        return returned
                case nodes.Import() | nodes.ImportFrom() | nodes.Assert():
                    pass
                case _:
                    raise NotStaticError("it calls a function that is too complex to evaluate")
        return _NOTHING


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
