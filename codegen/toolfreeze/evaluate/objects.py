"""Evaluates the code that writes a tool definition: helpers, loops and plain classes.

A type or an option never needs so much, and is read by `Interpreter` alone. Here a value may be
known in part, so that a definition whose description is computed can be reported by its name.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from ..schema.pydantic_versions import VersionNeutralGenerator
from ..source import nodes
from ..source.modules import Modules
from ..source.nodes import Attribute, Body, Call, Expr, Name, Statement, Subscript
from ..source.walk import callee, last_name, used_names
from . import folding, trusted
from .constancy import Changes, refuse
from .errors import NotStaticError
from .functions import PureFunction, unpack
from .interpreter import Interpreter, is_path
from .names import ExternalSymbol
from .provenance import Provenance
from .scopes import Binding, ClassBinding, FunctionBinding, ProgramPoint, Scope

_Arguments = tuple[list[Any], dict[str, Any]]

_PROPERTIES = {"cached_property", "property"}
_TRANSPARENT = {
    *_PROPERTIES,
    "cache",
    "classmethod",
    "final",
    "lru_cache",
    "override",
    "staticmethod",
}
# The code may be wrong, or may rely on what is not evaluated.
_FAILURES = (NotStaticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_EDIT = (
    r"""\[["'](description|enum|properties|required)["']\](\[[^]\n]*\])*"""
    r"( *[+|]?=[^=]|\.(append|clear|extend|pop|remove|setdefault|update)\()"
)
_SCHEMA_METHODS = ("model_json_schema", "schema")
_MUTATORS: dict[type, tuple[str, ...]] = {
    dict: ("pop", "setdefault", "update"),
    list: ("append", "extend", "insert", "pop", "remove"),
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


@dataclass
class _Native(folding.Pure):
    """A function of our own that the evaluated code may call."""

    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


class _SureChanges(Changes):
    """A definition is made to be handed to an SDK, so only a change that source shows counts."""

    def all(self, *args: Any, **kwargs: Any) -> list[str]:
        found = filter(self._is_shown, super().all(*args, **kwargs))
        return [each for each in found if self._may_run(each.partition(":")[2])]

    def _is_shown(self, change: str) -> bool:
        """Where the search loses a value, look for code that edits any definition or schema."""
        if lost := re.match(r"may be changed by (?:(\w+)\(\))?.* in ([\w.]+)", change):
            if function := lost[1]:
                body = rf"(?m)^([ \t]*)(async )?def {function}\(.*\n((\1[ \t)].*|\r?)\n)*?.*"
                return bool(self._modules.matching(function, body + _EDIT))
            return lost[2] in self._modules.matching("self", _EDIT)
        return change.startswith("is changed")

    def _may_run(self, function: str) -> bool:
        """Return False for a top-level function that is neither decorated nor named anywhere."""
        used = rf"(?<!def )\b{function}\b|(@.*|\))\r?\n(async )?def {function}\("
        return not function.isidentifier() or bool(self._modules.matching(function, used))


class _NoChanges(Changes):
    def to_name(self, binding: Binding) -> None:
        return None

    def all(self, *args: Any, **kwargs: Any) -> list[str]:
        return []


class Trial(Interpreter):
    """Takes every value to be constant, which is quick, to see if there is anything to read."""

    def __init__(self, modules: Modules) -> None:
        super().__init__(modules, {})
        self.changes = _NoChanges(modules)


@dataclass
class _Returned:
    value: Any


class Function(PureFunction):
    """A function of the project, which may loop and change its own variables and instance."""

    def __init__(
        self, interpreter: ObjectInterpreter, binding: FunctionBinding, point: ProgramPoint
    ) -> None:
        inside = ProgramPoint(binding.inner).having(point.local or {})
        super().__init__(interpreter, binding.node.params, (), point, inside)
        self.binding, self._objects = binding, interpreter
        self.decorators = {last_name(callee(each)) for each in binding.node.decorators}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self.decorators <= _TRANSPARENT:
            raise NotStaticError(f"{self.binding.name} is decorated, and is not run at build time")
        return self.run(self.variables(args, kwargs))

    def run(self, given: dict[str, Any], *, is_setup: bool = False) -> Any:
        """Run the body. If it `is_setup`, a statement that fails only spoils what it touches."""
        self._objects.functions[self.binding] = None
        variables = {**(self._inside.local or {}), **given}
        point = ProgramPoint(self.binding.inner, local=variables)
        for statement in self.binding.node.body:
            try:
                if returned := self._statement(statement, point, variables):
                    return returned.value
            except _FAILURES as problem:
                if not is_setup:
                    raise NotStaticError(str(problem)) from None
                self._spoil(statement, variables, Unknown(problem))
        return None

    def _spoil(self, statement: Statement, variables: dict[str, Any], unknown: Unknown) -> None:
        touched = Scope(self.binding.module, "class", (statement,), self._inside)
        for name in touched.bindings.keys() | used_names(statement) & variables.keys():
            held = variables.get(name)
            if isinstance(held, Instance):
                held.attributes.update(dict.fromkeys(touched.attributes.get(name, ()), unknown))
            elif name in touched.bindings or isinstance(held, dict | list | set):
                variables[name] = unknown

    def _block(self, body: Body, point: ProgramPoint, variables: dict[str, Any]) -> Any:
        return next(filter(None, (self._statement(each, point, variables) for each in body)), None)

    def _statement(
        self, statement: Statement, point: ProgramPoint, variables: dict[str, Any]
    ) -> _Returned | None:
        objects, returned = self._objects, None
        match statement:
            case nodes.Return(result):
                returned = _Returned(result and objects.evaluate(result, point))
            case nodes.Assign([target], value) | nodes.AnnAssign(target, _, value) if value:
                self._assign(target, objects.attempt(value, point), point, variables)
            case nodes.AugAssign(target, operator, value):
                old = objects.evaluate(target, point)
                new = folding.binary(operator, old, objects.evaluate(value, point))
                if isinstance(old, dict | list | set):
                    old.clear()
                    (old.extend if isinstance(old, list) else old.update)(new)
                else:
                    self._assign(target, new, point, variables)
            case nodes.ExprStatement(value):
                if not _is_logging(value):
                    objects.evaluate(value, point)
            case nodes.If(branches, block):
                chosen = (each.body for each in branches if objects.evaluate(each.test, point))
                returned = self._block(next(chosen, block), point, variables)
            case nodes.For(target, iterable, body, ()):
                for item in folding.items_of(objects.evaluate(iterable, point)):
                    self._assign(target, item, point, variables)
                    if returned := self._block(body, point, variables):
                        break
            case nodes.FunctionDef(name):
                inner = (each for each in point.scope.definitions if each.node is statement)
                variables[name] = Function(objects, next(inner), point)  # type: ignore[arg-type]
            case nodes.Import() | nodes.ImportFrom() | nodes.Assert() | nodes.AnnAssign():
                pass
            case _:
                raise NotStaticError(f"{self.binding.name}() is too complex to evaluate")
        return returned

    def _assign(
        self, target: Expr, value: Any, point: ProgramPoint, variables: dict[str, Any]
    ) -> None:
        self._objects.step()
        if not isinstance(target, Attribute | Subscript):
            variables |= unpack(target, value)
            return
        holder = self._objects.evaluate(target.value, point)
        if isinstance(target, Attribute) and isinstance(holder, Instance):
            holder.attributes[target.attr] = value
        elif isinstance(target, Subscript) and isinstance(holder, dict):
            holder[self._objects.evaluate(target.index, point)] = value
            folding.bounded(holder)
        else:
            raise NotStaticError("it changes a value in place")


def _is_logging(expr: Expr) -> bool:
    return last_name(callee(expr)) in ("debug", "info", "print", "warning")


class ObjectInterpreter(Interpreter):
    """Resolves names as `base` does, which also makes the stand-ins of classes.

    `functions` gathers those that were run.
    """

    def __init__(self, base: Interpreter) -> None:
        super().__init__(base.names.modules, {})
        self.names = base.names
        self.changes = base.changes if isinstance(base, Trial) else _SureChanges(self.names.modules)
        self.functions: dict[FunctionBinding, None] = {}
        self._base = base

    def attempt(self, expr: Expr, point: ProgramPoint) -> Any:
        """Return the value of an expression, or Unknown."""
        return attempt(lambda: self.evaluate(expr, point))

    def keywords(self, given: Iterable[nodes.Keyword], point: ProgramPoint) -> dict[str, Any]:
        """Evaluate the keywords of a call, of which any may be Unknown."""
        found: dict[str, Any] = {}
        for each in given:
            value = (self.attempt if each.name else self.evaluate)(each.value, point)
            found |= {each.name: value} if each.name else value
        return found

    def _evaluate(self, expr: Expr, point: ProgramPoint) -> Any:
        match expr:
            case nodes.Dict(items):
                value: Any = {}
                for each in items:
                    if each.key:
                        value[self.evaluate(each.key, point)] = self.attempt(each.value, point)
                    else:
                        value |= self.evaluate(each.value, point)
                folding.bounded(value)
            case Attribute(Call(Name("super"), []), name):
                value = self._inherited(name, point)
            case Attribute(base, name) if self._is_on_object(expr, point):
                value = self.attribute(self.evaluate(base, point), name)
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

    def _compute(self, binding: Binding) -> Any:
        if isinstance(binding, FunctionBinding):
            owner = binding.point.scope.owner
            function = Function(self, binding, binding.point)
            if isinstance(owner, ClassBinding) and "classmethod" in function.decorators:
                cls = self.binding_value(owner) if self._is_enum(owner) else Instance(owner)
                return _Native(lambda *args, **kwargs: function(cls, *args, **kwargs))
            return function
        if isinstance(binding, ClassBinding):
            if isinstance(self._base, Trial) and not self._is_enum(binding):
                raise NotStaticError("a trial makes no classes")
            self._base.restart()
            with self._base.recording(Provenance()) as provenance:
                made = self._base.binding_value(binding)
            for reason in (each for used in provenance.reach() for each in used.dropped):
                raise NotStaticError(f"{binding.name}: {reason}")
            return made
        value = super()._compute(binding)
        if isinstance(value, Instance | Keywords):
            refuse(binding.name, self.changes.to_attribute(binding))
        return value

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
                if isinstance(holder, Instance) and self.has(holder, key):
                    return self.attribute(holder, key)
                if isinstance(holder, Instance | dict | list | str) and not hasattr(dict, key):
                    return self.evaluate(default, point)
            case "pydantic.AnyUrl", [given]:
                return self.evaluate(given, point)
            case _, [] if last_name(call.func)[:1].isupper() and name and not trusted.knows(name):
                return Keywords(self.keywords(call.keywords, point))
        is_own_class = isinstance(symbol, ClassBinding) and not self._is_enum(symbol)
        if name:
            return super()._evaluate(call, point)
        function = None if is_own_class else self.evaluate(call.func, point)
        if not (is_own_class or isinstance(function, Function | _Native)):
            return super()._evaluate(_with_function(call, function), point)
        args = [
            value
            for each in call.args
            for value in (
                self.items([each], point)
                if isinstance(each, nodes.Starred)
                else [self.attempt(each, point)]
            )
        ]
        kwargs = self.keywords(call.keywords, point)
        return function(*args, **kwargs) if function else self.instance(symbol, (args, kwargs))

    def _is_enum(self, cls: ClassBinding) -> bool:
        return any(each.dotted.startswith("enum.") for each in self.names.bases(cls))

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
        own = (point.local or {})[method.node.params[0].name]
        classes = self.names.project_classes(own.cls)
        found = self._method(classes[classes.index(method.point.scope.owner) + 1 :], name)
        if name != "__init__":
            return self._bound(own, found or Unknown(f"super().{name} is not in the project"))
        if found:
            return _Native(lambda *a, **k: found.run(found.variables([own, *a], k), is_setup=True))
        return _Native(lambda **fields: own.attributes.update(fields))

    def has(self, holder: Instance, name: str) -> bool:
        return name in holder.attributes or bool(self.names.class_attribute(holder.cls, name))

    def attribute(self, holder: Any, name: str) -> Any:
        """Return an attribute of a value. Raises NotStaticError."""
        if isinstance(holder, Instance):
            return _known(self._of_instance(holder, name))
        if isinstance(holder, Keywords) and name in holder:
            return holder[name]
        if isinstance(holder, type) and issubclass(holder, BaseModel):
            if name in _SCHEMA_METHODS:
                write = holder.model_json_schema
                return _Native(lambda **k: write(schema_generator=VersionNeutralGenerator, **k))
        elif name in _MUTATORS.get(type(holder), ()):
            return _Native(lambda *args, **kwargs: _changed(holder, name, args, kwargs))
        return folding.attribute(holder, name)

    def _of_instance(self, holder: Instance, name: str) -> Any:
        classes, attributes = self.names.project_classes(holder.cls), holder.attributes
        for method in (each for cls in classes for each in cls.inner.definitions):
            may_set = method not in self.functions and method.node.may_mention(name)
            is_later = may_set and method.name != "__init__"
            if is_later and name in method.inner.attributes.get("self", ()):
                raise NotStaticError(f"self.{name} is changed by {method.name}()")
        if name in attributes:
            value = attributes[name]
            is_property = isinstance(value, Function) and value.decorators & _PROPERTIES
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
        if method.decorators & _PROPERTIES:
            return method(holder)
        return _Native(lambda *args, **kwargs: method(holder, *args, **kwargs))


def attempt(compute: Callable[[], Any]) -> Any:
    """Return a value, or Unknown if source cannot tell it."""
    try:
        return compute()
    except _FAILURES as problem:
        return Unknown(problem)


def _known(value: Any) -> Any:
    return value.fail() if isinstance(value, Unknown) else value


def _with_function(call: Call, function: Any) -> Call:
    """Put a value in place of what is called, so that it is not evaluated twice."""
    return Call(nodes.Constant(function), call.args, call.keywords)


def _changed(holder: Any, method: str, args: Iterable[Any], kwargs: dict[str, Any]) -> Any:
    ordered = (folding.items_of(e) if isinstance(e, set | frozenset) else e for e in args)
    result = getattr(holder, method)(*map(_known, ordered), **kwargs)
    folding.bounded(holder)
    return result


def _copied(value: Any) -> Any:
    if type(value) in (dict, Keywords):
        return type(value)({key: _copied(item) for key, item in value.items()})
    return [_copied(each) for each in value] if type(value) is list else value
