"""Evaluates the code that writes a tool definition: helpers, loops and plain classes.

A type or an option never needs so much, and is read by `Interpreter` alone. Here a value may be
known in part, so that a definition whose description is computed can be reported by its name.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ..schema.pydantic_versions import VersionNeutralGenerator
from ..source import nodes
from ..source.nodes import Attribute, Body, Call, Expr, Name, Statement, Subscript
from ..source.walk import callee, dotted, flatten, last_name, used_names
from . import folding, members, sdks, trusted
from .constancy import is_shown
from .errors import NotStaticError
from .functions import PROPERTIES, PureFunction, Returned
from .interpreter import Interpreter, is_path
from .names import ExternalSymbol
from .provenance import Provenance
from .scopes import Binding, ClassBinding, FunctionBinding, ProgramPoint, Scope

_Arguments = tuple[list[Any], dict[str, Any]]

# The code may be wrong, or may rely on what is not evaluated.
_FAILURES = (NotStaticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_LOGGING = re.compile(r"print|.*\.(debug|info|warning)")
_SCHEMA_METHODS = ("model_json_schema", "schema")
_MUTATORS: dict[type, tuple[str, ...]] = {
    dict: ("clear", "pop", "popitem", "setdefault", "update"),
    list: ("append", "clear", "extend", "insert", "pop", "remove", "reverse"),
}


class Unknown:
    """Stands for an argument, a variable or a dict's value that source cannot tell."""

    def __init__(self, reason: object) -> None:
        self.reason = str(reason)

    def fail(self, *_: object) -> NoReturn:
        raise NotStaticError(self.reason)

    __bool__ = __eq__ = fail


class Keywords(dict[str, Any]):
    """An instance of another package's class, such as `Tool(...)`, as the keywords it was given."""


@dataclass(eq=False)
class Instance:
    """An instance of a project's class. It is also what a class method or decorator is given."""

    cls: ClassBinding
    # Runs its decorators and `__init__`, which is put off until an attribute is needed.
    setup: Callable[[], None] | None = None
    _attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def attributes(self) -> dict[str, Any]:
        setup, self.setup = self.setup, None
        if setup:
            try:
                setup()
            except NotStaticError as problem:
                self.setup = Unknown(problem).fail
                raise
        return self._attributes


class _Native(folding.Pure):
    """A function of our own, whose arguments may be Unknown."""


class Trial(Interpreter):
    """Takes every value to be constant, which is quick, to see if there is anything to read."""

    def changes(self, *args: Any, **kwargs: Any) -> list[str]:
        return []


class Function(PureFunction):
    """A function of the project, which may loop and change its own variables and instance."""

    _awaits, _instances = True, (Instance,)

    def run(self, given: dict[str, Any], *, is_setup: bool = False) -> Any:
        """Run the body. If it `is_setup`, a statement that fails only spoils what it touches."""
        point, body = self._enter(given), self.binding.node.body
        for at, statement in enumerate(body):
            try:
                self._statement(statement, point)
            except Returned as returned:
                return returned.args[0]
            except _FAILURES as problem:
                may_return = any(isinstance(each, nodes.Return) for each in flatten((statement,)))
                is_last = may_return or not is_setup
                self._spoil(body[at:] if is_last else (statement,), point, Unknown(problem))
                if not is_setup:
                    raise NotStaticError(str(problem)) from None
                if is_last:
                    break
        return None

    def _spoil(self, skipped: Body, point: ProgramPoint, unknown: Unknown) -> None:
        """Forget what some statements may change, in the values that the caller holds too."""
        touched = Scope(self.binding.module, "class", skipped, point)
        for name in touched.bindings.keys() | used_names(*skipped) & point.local.keys():
            match held := point.local.get(name):
                case Instance():
                    held.attributes.update(dict.fromkeys(touched.attributes.get(name, ()), unknown))
                case dict():
                    held.update(dict.fromkeys(held or [""], unknown))
                case list():
                    held[:] = [unknown]
            if name in touched.bindings or isinstance(held, dict | list | set):
                point.local[name] = unknown

    def _statement(self, statement: Statement, point: ProgramPoint) -> None:
        evaluate = self._interpreter.evaluate
        match statement:
            case nodes.AugAssign(target, operator, value):
                new = folding.binary(
                    operator, old := evaluate(target, point), evaluate(value, point)
                )
                if isinstance(old, dict | list | set):
                    old.clear()
                    (old.extend if isinstance(old, list) else old.update)(new)
                else:
                    self._assign(target, new, point)
            case nodes.ExprStatement(value):
                if not _LOGGING.fullmatch(dotted(callee(value)) or ""):
                    evaluate(value, point)
            case nodes.For(target, iterable, body, ()):
                for item in folding.items_of(evaluate(iterable, point)):
                    self._assign(target, item, point)
                    self._block(body, point)
            case nodes.FunctionDef(name):
                inner: Any = next(e for e in point.scope.definitions if e.node is statement)
                point.local[name] = Function(self._interpreter, inner, point)
            case _:
                super()._statement(statement, point)

    def _assign(self, target: Expr, value: Any, point: ProgramPoint) -> None:
        self._interpreter.step()
        evaluate = self._interpreter.evaluate
        match target:
            case Attribute(base, name) if isinstance(holder := evaluate(base, point), Instance):
                holder.attributes[name] = value
            case Subscript(base, key) if isinstance(holder := evaluate(base, point), dict):
                holder[evaluate(key, point)] = value
                folding.bounded(holder)
            case _:
                super()._assign(target, value, point)


class ObjectInterpreter(Interpreter):
    """Resolves names as `base` does, which also makes the stand-ins of classes."""

    _RECORDS = (FieldInfo, Instance, Keywords)

    def __init__(self, base: Interpreter) -> None:
        super().__init__(base.names.modules, {})
        self.names, self._base = base.names, base

    def changes(self, *args: Any, **kwargs: Any) -> list[str]:
        return [e for e in self._base.changes(*args, **kwargs) if is_shown(self.names.modules, e)]

    def attempt(self, expr: Expr, point: ProgramPoint) -> Any:
        """Return the value of an expression, or Unknown."""
        return attempt(lambda: self.evaluate(expr, point))

    def _evaluate(self, expr: Expr, point: ProgramPoint) -> Any:
        match expr:
            case Attribute(Call(Name("super"), []), name):
                value = self._inherited(name, point)
            case Attribute(base, name) if self._is_on_object(expr, point):
                value = self.attribute(self.evaluate(base, point), name)
            case Attribute(base, name) if self._is_geminis_type(base, point):
                value = name
            case Call():
                value = self._call(expr, point)
            case nodes.Await(awaited):
                value = self.evaluate(awaited, point)
            case _:
                value = super()._evaluate(expr, point)
        return _known(value)

    def _is_on_object(self, expr: Attribute, point: ProgramPoint) -> bool:
        """Whether an attribute has to be looked up on a value, and not just by its name."""
        if expr.attr in _SCHEMA_METHODS or not is_path(expr, point):
            return True
        holder = self.names.symbol(expr.value, point)
        return isinstance(getattr(holder, "value", None), Call)

    def _is_geminis_type(self, expr: Expr, point: ProgramPoint) -> bool:
        return last_name(expr) == "Type" and self.names.canonical(expr, point).startswith("google.")

    def _function(self, binding: FunctionBinding) -> folding.Pure:
        function, owner = Function(self, binding, binding.point), binding.point.scope.owner
        if isinstance(owner, ClassBinding) and "classmethod" in function.decorators:
            cls = self.binding_value(owner) if self.names.is_enum(owner) else Instance(owner)
            return _Native(partial(function, cls))
        return function

    def _compute(self, binding: Binding) -> Any:
        if not isinstance(binding, ClassBinding):
            return super()._compute(binding)
        if isinstance(self._base, Trial) and not self.names.is_enum(binding):
            raise NotStaticError("a trial makes no classes")
        self._base.restart()
        with self._base.recording(Provenance()) as provenance:
            made = self._base.binding_value(binding)
        for reason in (each for used in provenance.reach() for each in used.dropped):
            raise NotStaticError(f"{binding.name}: {reason}")
        return made

    def _call(self, call: Call, point: ProgramPoint) -> Any:
        symbol = self.names.symbol(call.func, point)
        name = symbol.dotted if isinstance(symbol, ExternalSymbol) else ""
        match name, call.args:
            case "copy.deepcopy", [copied]:
                return _copied(self.evaluate(copied, point))
            case "builtins.callable", [given]:
                return callable(self.evaluate(given, point))
            case "builtins.isinstance", [given, kinds]:
                return self._is_instance(self.evaluate(given, point), kinds, point)
            case "builtins.getattr", [given, key, default]:
                holder, key = self.evaluate(given, point), self.evaluate(key, point)
                if isinstance(holder, Instance):
                    has = key in holder.attributes or self.names.class_attribute(holder.cls, key)
                    return self.attribute(holder, key) if has else self.evaluate(default, point)
                if type(holder) in (dict, list, str) and not hasattr(holder, key):
                    return self.evaluate(default, point)
            case "pydantic.AnyUrl", [given]:
                return self.evaluate(given, point)
            case _ if name.startswith("openai.") and name.endswith(sdks.MODEL_TOOL):
                return self._model_tool(call, point)
            case _, [] if name.startswith("google.") and name.endswith(".Schema"):
                return sdks.gemini_schema(self.keywords(call.keywords, point))
            case _, [] if last_name(call.func)[:1].isupper() and name and not trusted.knows(name):
                return Keywords(self.keywords(call.keywords, point))
        if name:
            return super()._evaluate(call, point)
        if isinstance(symbol, ClassBinding) and not self.names.is_enum(symbol):
            return self.instance(symbol, self.arguments(call, point))
        if isinstance(function := self.evaluate(call.func, point), Function | _Native):
            args, kwargs = self.arguments(call, point)
            return function(*args, **kwargs)
        # As a constant, what is called is not evaluated twice.
        return super()._evaluate(Call(nodes.Constant(function), call.args, call.keywords), point)

    def _model_tool(self, call: Call, point: ProgramPoint) -> dict[str, Any]:
        """Make the definition that OpenAI's SDK does of a pydantic model."""
        written = [*call.args, *(each.value for each in call.keywords if each.name == "model")][0]
        model, given = self.attempt(written, point), self.keywords(call.keywords, point)
        schema = attempt(lambda: sdks.strict(self.attribute(_known(model), "model_json_schema")()))
        if isinstance(model, Unknown):
            texts = {
                "name": self.attempt(Attribute(written, "__name__"), point),
                "description": model,
            }
        else:
            texts = {"name": model.__name__, "description": model.__doc__}
        texts |= {key: given[key] for key in texts if given.get(key) is not None}
        return {"type": "function", "function": {**texts, "strict": True, "parameters": schema}}

    def arguments(self, call: Call, point: ProgramPoint) -> _Arguments:
        args: list[Any] = []
        for each in call.args:
            is_starred = isinstance(each, nodes.Starred)
            args += self.items([each], point) if is_starred else [self.attempt(each, point)]
        return args, self.keywords(call.keywords, point)

    def _is_instance(self, value: Any, kinds: Expr, point: ProgramPoint) -> bool:
        symbol = self.names.symbol(kinds, point)
        if isinstance(symbol, ClassBinding):
            return isinstance(value, Instance) and symbol in self.names.bases(value.cls)
        return not isinstance(value, Keywords) and isinstance(value, self.evaluate(kinds, point))

    def instance(self, cls: Any, given: _Arguments | None = None) -> Instance:
        """Make an instance with the `given` arguments, or else with arguments that are unknown."""
        made = Instance(cls, lambda: self._set_up(made, given))
        return made

    def _set_up(self, made: Instance, given: _Arguments | None) -> None:
        cls, classes = made.cls, self.names.project_classes(made.cls)
        for each in reversed(classes):
            for decorator in reversed(each.node.decorators):
                if isinstance(function := self.attempt(decorator, each.point), Function):
                    function.run(function.variables([made], {}), is_setup=True)
        if init := self._method(classes, "__init__"):
            names = [each.name for each in init.binding.node.params]
            variables = {each: Unknown(f"{each} is given to {cls.name}()") for each in names}
            if given:
                variables = init.variables([made, *given[0]], given[1])
            init.run(variables | dict.fromkeys(names[:1], made), is_setup=True)
        elif given:
            statements = (statement for each in reversed(classes) for statement in each.node.body)
            fields = (last_name(e.target) for e in statements if isinstance(e, nodes.AnnAssign))
            made.attributes.update(zip(dict.fromkeys(fields), given[0], strict=False), **given[1])
        for hook in ("__post_init__", "model_post_init"):
            if method := self._method(classes, hook):
                method.run({method.binding.node.params[0].name: made}, is_setup=True)

    def _method(self, classes: list[ClassBinding], name: str) -> Function | None:
        found = next((e for cls in classes for e in self.names.final(cls.inner, name)), None)
        return Function(self, found, found.point) if isinstance(found, FunctionBinding) else None

    def _inherited(self, name: str, point: ProgramPoint) -> Any:
        """Evaluate `super().name` in a method."""
        method: Any = point.scope.owner
        own = point.local[method.node.params[0].name]
        classes = self.names.project_classes(own.cls)
        found = self._method(classes[classes.index(method.point.scope.owner) + 1 :], name)
        if name != "__init__":
            return self._bound(own, found or Unknown(f"super().{name} is not in the project"))
        if found:
            return _Native(lambda *a, **k: found.run(found.variables([own, *a], k), is_setup=True))
        return _Native(lambda **fields: own.attributes.update(fields))

    def attribute(self, holder: Any, name: str) -> Any:
        """Return an attribute of a value. Raises NotStaticError."""
        if isinstance(holder, Instance):
            return _known(self._of_instance(holder, name))
        if isinstance(holder, Function) and name in ("__name__", "__doc__"):
            return members.value_of(self, holder.binding, name)
        if isinstance(holder, Keywords) and name in holder:
            return holder[name]
        if isinstance(holder, type) and issubclass(holder, BaseModel):
            if name in _SCHEMA_METHODS:
                write = partial(holder.model_json_schema, schema_generator=VersionNeutralGenerator)
                return _Native(write)
        elif name in _MUTATORS.get(type(holder), ()):
            return _Native(partial(_changed, holder, name))
        return folding.attribute(holder, name)

    def _of_instance(self, holder: Instance, name: str) -> Any:
        classes, attributes = self.names.project_classes(holder.cls), holder.attributes
        for method in (each for cls in classes for each in cls.inner.definitions):
            may_set = method not in self.called and method.node.may_mention(name)
            is_later = may_set and method.name != "__init__"
            if is_later and name in method.inner.attributes.get("self", ()):
                raise NotStaticError(f"self.{name} is changed by {method.name}()")
        if name in attributes:
            value = attributes[name]
            is_property = isinstance(value, Function) and value.decorators & PROPERTIES
            return value(holder) if is_property else value
        if function := self._method(classes, name):
            return self._bound(holder, function)
        match self.names.class_attribute(holder.cls, name):
            case [binding]:
                value = self.binding_value(binding)
                if not isinstance(value, FieldInfo):
                    return value
                if not (value.is_required() or value.default_factory):
                    return value.default
        raise NotStaticError(f"{holder.cls.name}.{name} is known only at run time")

    def _bound(self, holder: Instance, method: Function | Unknown) -> Any:
        if isinstance(method, Unknown) or "staticmethod" in method.decorators:
            return method
        if method.decorators & PROPERTIES:
            return method(holder)
        return _Native(partial(method, holder))


def attempt(compute: Callable[[], Any]) -> Any:
    """Return a value, or Unknown if source cannot tell it."""
    try:
        return compute()
    except _FAILURES as problem:
        return Unknown(problem)


def _known(value: Any) -> Any:
    return value.fail() if isinstance(value, Unknown) else value


def _changed(holder: Any, method: str, /, *args: Any, **kwargs: Any) -> Any:
    ordered = (folding.items_of(e) if isinstance(e, set | frozenset) else e for e in args)
    result = getattr(holder, method)(*map(_known, ordered), **kwargs)
    folding.bounded(holder)
    return result


def _copied(value: Any) -> Any:
    if type(value) in (dict, Keywords):
        return type(value)({key: _copied(item) for key, item in value.items()})
    return type(value)(map(_copied, value)) if type(value) in (list, tuple) else value
