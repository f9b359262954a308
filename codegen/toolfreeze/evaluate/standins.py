"""Builds a stand-in for a user's class: the same fields, config and docstring, and no methods."""

from __future__ import annotations

import dataclasses
import types
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any

import pydantic
from pydantic.fields import FieldInfo

from ..model.pythons import cleandoc
from ..source import nodes
from ..source.harmless import FIELD_TABLES
from ..source.nodes import AnnAssign, Assign, Call, Constant, Expr, Name, Statement
from ..source.project_index import SET, SET_ANY, VALUE
from ..source.walk import callee, last_name, unsubscripted, words
from . import hints, special_forms, trusted
from .constancy import refuse
from .errors import NotStaticError
from .folding import Pure
from .functions import PureFunction
from .hidden import Hiding
from .names import ExternalSymbol
from .scopes import (
    AssignBinding,
    Binding,
    ClassBinding,
    FieldBinding,
    FunctionBinding,
    ProgramPoint,
)
from .special_forms import LazyArguments, default_of

if TYPE_CHECKING:
    from .interpreter import Interpreter

_SCHEMA_HOOKS = (
    "__get_pydantic_core_schema__",
    "__get_pydantic_json_schema__",
    "__get_validators__",
)
_TABLE_EDITS = [e for t in FIELD_TABLES for e in ((SET + t,), (t, SET), (t, VALUE, SET_ANY))]
_CONFIGURING = {"pydantic.with_config", "pydantic.dataclasses.dataclass"}
# Decorators that are known to leave a class's fields as they are.
_HARMLESS = {"final", "unique", "verify", "total_ordering", "deprecated", "runtime_checkable"}


class BaseInProgress(Exception):
    """A field of a base class refers to this class, so this class has to be built later."""


class HiddenField:
    """The type of a field that a framework supplies. Only an argument model can have one."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        raise NotStaticError(
            f"the field {handler.field_name} has a hidden type, but only a parameter can be hidden"
        )


def deferred(interpreter: Interpreter, binding: Binding) -> type:
    """Make a placeholder type for a definition that is still being evaluated."""

    def core_schema(cls: type, source: Any, handler: Any) -> Any:
        target = interpreter.value_of(binding)
        if hasattr(target, "deferred_binding"):
            raise pydantic.PydanticUndefinedAnnotation(binding.name, "not yet read")
        args = typing.get_args(source)
        return handler.generate_schema(target[args] if args else target)

    namespace = {
        "deferred_binding": binding,
        "__class_getitem__": classmethod(types.GenericAlias),
        "__get_pydantic_core_schema__": classmethod(core_schema),
    }
    return type(binding.name, (), namespace)


def stand_in(interpreter: Interpreter, binding: ClassBinding) -> type:
    try:
        return _StandInBuilder(interpreter, binding).make()
    except (NotStaticError, BaseInProgress):
        raise
    except Exception as problem:
        raise NotStaticError(f"the class {binding.dotted} is not valid: {problem}") from None


class _StandInBuilder:
    def __init__(self, interpreter: Interpreter, binding: ClassBinding) -> None:
        self._interpreter, self._binding, self._scope = interpreter, binding, binding.inner
        self._arguments = partial(LazyArguments, interpreter)
        self._annotations: dict[str, Any] = {}
        self._namespace: dict[str, Any] = {}
        # The config of a TypedDict or a dataclass, which is set once the class exists.
        self._late_config: dict[str, Any] = {}

    def _has_own(self, what: str) -> NotStaticError:
        return NotStaticError(what.format(self._binding.dotted), "own-schema")

    def make(self) -> type:
        binding, node = self._binding, self._binding.node
        for hook in _SCHEMA_HOOKS:
            if hook in self._scope.bindings:
                raise self._has_own(f"{{}} writes its own schema, in {hook}")
        # Libraries are handed these tables all the time, to read them.
        changed = any(e.startswith("is") for e in self._interpreter.changes(binding, *_TABLE_EDITS))
        hooks = self._scope.bindings.get("__pydantic_init_subclass__", ())
        if changed or any(map(_remakes_fields, hooks)):
            raise self._has_own("the fields of {} are changed by code")
        bases = self._bases()
        classes = [base for base in bases if isinstance(base, type)]
        self._is_model = any(issubclass(base, pydantic.BaseModel) for base in classes)
        self._is_enum = any(issubclass(base, Enum) for base in classes)
        self._decorators = dict(map(self._decorator, node.decorators))
        self._is_dataclass = any(name.endswith("dataclass") for name in self._decorators)
        keywords = self._keywords()
        if not self._is_enum:
            self._fields(keywords, classes)
        head = {
            "__module__": binding.module,
            "__qualname__": binding.qualname,
            "__doc__": self._doc(),
        }

        def fill(namespace: dict[str, Any]) -> None:
            for name, value in (head | self._namespace).items():
                namespace[name] = value
            if self._is_enum:
                self._members(namespace)

        hints.clear_typing_caches()
        return self._decorate(types.new_class(binding.name, tuple(bases), keywords, fill))

    def _bases(self) -> list[Any]:
        header = self._binding.header
        with _route(f"a base of {self._binding.name}"):
            bases = self._interpreter.items(self._binding.node.bases, header)
        for base in bases:
            if hasattr(base, "deferred_binding"):
                if base.deferred_binding is self._binding:
                    raise NotStaticError(f"{self._binding.dotted} is its own base")
                raise BaseInProgress
            if not (hints.is_type(base) or hasattr(base, "__mro_entries__")):
                raise NotStaticError(f"a base of {self._binding.dotted} is not a class")
        if params := self._binding.node.type_params:
            generic: Any = typing.Generic
            variables = [self._interpreter.evaluate(Name(p.name), header) for p in params]
            bases.append(generic[tuple(variables)])
        return bases

    def _keywords(self) -> dict[str, Any]:
        call = self._arguments((), self._binding.node.keywords, self._binding.header)
        metaclass = call.keywords.pop("metaclass", None)
        if metaclass and not last_name(metaclass).endswith("ABCMeta"):
            raise self._has_own("{} has a metaclass of its own")
        return special_forms.config_of(call) if self._is_model else call.values("extra_items")

    def _decorator(self, expr: Expr) -> tuple[str, LazyArguments]:
        expr, point = self._interpreter.names.expand(expr, self._binding.point)
        symbol = self._interpreter.names.resolve(callee(expr), point)
        name = trusted.canonical(symbol.dotted)
        known = isinstance(symbol, ExternalSymbol) and (
            trusted.knows(name) or name.rpartition(".")[2] in _HARMLESS
        )
        if isinstance(symbol, Binding) and _remakes_fields(symbol):
            raise self._has_own(f"@{name} changes the fields of {{}}")
        # Any other decorator is taken to leave the fields of a model or an enum alone.
        if not (known or self._is_model or self._is_enum or isinstance(symbol, Binding)):
            raise NotStaticError(f"{self._binding.dotted} is made by {name}, which is not known")
        call = expr if known and isinstance(expr, Call) else Call(expr)
        return name, self._arguments(call.args, call.keywords, point)

    def _decorate(self, made: Any) -> type:
        decorators = self._decorators
        if self._late_config:
            made.__pydantic_config__ = self._late_config
        elif call := decorators.get("pydantic.with_config"):
            made.__pydantic_config__ = _without_source_lookup(special_forms.config_of(call))
        if call := decorators.get("dataclasses.dataclass"):
            made = dataclasses.dataclass(made, **call.values(without=("slots", "weakref_slot")))
        elif call := decorators.get("pydantic.dataclasses.dataclass"):
            options = call.values(without=("slots",))
            config = _without_source_lookup(special_forms.config(options.pop("config", None) or {}))
            made = pydantic.dataclasses.dataclass(
                made, config=config | {"defer_build": True}, **options
            )
        if self._is_enum and self._scope.bindings.keys() & {"__str__", "__format__", "__repr__"}:
            made.has_own_text = True
        return typing.cast(type, made)

    def _statements(self) -> list[tuple[ProgramPoint, Statement]]:
        found = []
        for point, statement in self._scope.statements:
            runs = self._interpreter.names.branches.runs(point)
            if runs is None and isinstance(statement, AnnAssign | Assign):
                why = f"{self._binding.dotted} has fields in a branch that cannot be decided"
                raise NotStaticError(why, "ambiguous")
            if runs:
                found.append((point, statement))
        return found

    def _members(self, namespace: dict[str, Any]) -> None:
        """Set an enum's members one by one, since each may use an earlier one's auto() value."""
        bindings = self._scope.bindings
        methods = {each.name: each for each in self._scope.definitions}
        assigned = (
            methods["__init__"].inner.attributes.get("self", ()) if "__init__" in methods else ()
        )
        if "__new__" in bindings or "value" in methods or "_value_" in assigned:
            raise self._has_own("{} makes its own values")
        for each in bindings.get("_generate_next_value_", ()):
            if not isinstance(each, FunctionBinding):
                raise self._has_own("{} makes its own values")
            namespace[each.name] = staticmethod(PureFunction(self._interpreter, each, each.point))
        earlier: dict[str, Any] = {}
        for point, statement in self._statements():
            match statement:
                case Assign([Name(name)], value) | AnnAssign(Name(name), _, value) if value:
                    if name == "_ignore_" or not (name[:2] == "__" or name[0] == name[-1] == "_"):
                        with _route(f"{self._binding.name}.{name}"):
                            member = self._interpreter.evaluate(value, point.having(earlier))
                        if not isinstance(member, Pure):
                            namespace[name] = member
                            earlier[name] = namespace[name]
                case Assign() | nodes.For():
                    raise NotStaticError(f"the members of {self._binding.dotted} are computed")

    def _fields(self, keywords: dict[str, Any], bases: list[type]) -> None:
        config = self._config()
        inherited = (getattr(base, "reads_attribute_docs", False) for base in bases)
        reads_docs = (config | keywords).get("use_attribute_docstrings", any(inherited))
        keywords.pop("use_attribute_docstrings", None)
        statements = self._statements()
        # A class with no config of its own takes that of what validates it.
        is_open = not (self._is_model or config or self._decorators.keys() & _CONFIGURING)
        for at, (point, statement) in enumerate(statements):
            match statement, statements[at + 1 : at + 2]:
                case AnnAssign(Name(name), hint), [(_, nodes.ExprStatement(Constant(str(doc))))]:
                    self._field(name, hint, point, cleandoc(doc) if reads_docs else "")
                    if is_open:
                        self._namespace.setdefault("__attribute_docs__", {})[name] = cleandoc(doc)
                case AnnAssign(Name(name), hint), _:
                    self._field(name, hint, point, "")
        self._namespace["__annotations__"] = self._annotations
        self._methods()
        if not (self._is_model or self._is_dataclass) and may_validate(self._binding):
            # With this, a TypedDict's schema is no plain data, so calls go through the real class.
            mark: Any = pydantic.model_validator(mode="after")
            self._namespace["has_validator"] = mark(lambda value: value)
        if "json_encoders" in config | keywords:
            self._hide_output_schema()
        if self._is_model:
            self._namespace["model_config"] = _without_source_lookup(config) | {"defer_build": True}
            self._annotations["reads_attribute_docs"] = typing.ClassVar[bool]
            self._namespace["reads_attribute_docs"] = reads_docs
        elif config:
            self._namespace["model_config"] = _without_source_lookup(config)
            if "__pydantic_config__" in self._scope.bindings:
                self._late_config = self._namespace.pop("model_config")

    def _config(self) -> dict[str, Any]:
        interpreter = self._interpreter
        with _route(f"the config of {self._binding.name}"):
            for name in ("model_config", "__pydantic_config__", "Config"):
                for found in interpreter.names.final(self._scope, name):
                    if not isinstance(found, ClassBinding):
                        return special_forms.config(dict(interpreter.value_of(found)))
                    if self._is_model:
                        return self._config_class(found)
        return {}

    def _config_class(self, cls: Binding) -> dict[str, Any]:
        config: dict[str, Any] = {}
        for each in reversed(self._interpreter.names.bases(cls)):
            if isinstance(each, ClassBinding):
                named = (nodes.Keyword(n, Name(n)) for n in each.inner.bindings if n[0] != "_")
                call = self._arguments((), named, ProgramPoint(each.inner))
                config |= special_forms.config_of(call)
            elif not each.dotted.startswith(("builtins.", "pydantic.")):
                raise NotStaticError(f"its base {each.dotted} cannot be read")
        return config

    def _field(self, name: str, annotation: Expr, point: ProgramPoint, doc: str) -> None:
        if isinstance(annotation, Constant) and isinstance(annotation.value, str):
            annotation = hints.parse(annotation.value)
        head = last_name(unsubscripted(annotation))
        private = name[0] == "_" and name != "__pydantic_extra__" and self._is_model
        if private or head.endswith("ClassVar") or name in ("model_config", "__pydantic_config__"):
            return
        if self._is_model and Hiding(self._interpreter.names).hides_type(annotation, point):
            self._annotations[name] = HiddenField
            return
        with _route(f"{self._binding.name}.{name}"):
            hint = self._interpreter.annotation(annotation, point)
            value = self._default(name)
        if callable(value):
            make: Any = dataclasses.field if self._is_dataclass else pydantic.Field
            value = make(default_factory=trusted.inert)
        described = [value, *getattr(hint, "__metadata__", ())]
        if doc and not any(isinstance(each, FieldInfo) and each.description for each in described):
            hint = hints.with_default(hint, pydantic.Field(description=doc))
        self._annotations[name] = hint
        if value is not dataclasses.MISSING:
            self._namespace[name] = value

    def _default(self, name: str) -> Any:
        """Evaluate what a field's name holds once the body has run, or inherits from a mixin."""
        nearest = self._interpreter.names.class_attribute(self._binding, name)
        # A field of a base is inherited by the stand-in itself.
        match [e for e in nearest if e.point.scope is self._scope or type(e) is AssignBinding]:
            case []:
                return dataclasses.MISSING
            case [AssignBinding() | FieldBinding() as found]:
                return default_of(self._interpreter, found.value, found.point)
            case [FunctionBinding() | ClassBinding()]:
                return trusted.inert
        raise NotStaticError("its default is changed in the class's body")

    def _doc(self) -> str | None:
        binding, interpreter = self._binding, self._interpreter
        try:
            refuse("it", interpreter.changes(binding, (SET + "__doc__",)))
            assigned = interpreter.names.final(self._scope, "__doc__")
            text = interpreter.common_value("it", assigned) if assigned else binding.node.doc
        except NotStaticError as problem:
            interpreter.provenance.dropped.append(f"the docstring of {binding.name}: {problem}")
            return None
        return text and cleandoc(text)

    def _methods(self) -> None:
        """Add stand-ins for the few methods that affect a schema."""
        for method in self._scope.definitions:
            for expr in method.node.decorators:
                name = last_name(callee(expr))
                if name in ("field_serializer", "model_serializer"):
                    self._hide_output_schema()
                elif name == "computed_field" and isinstance(method, FunctionBinding):
                    try:
                        self._computed_field(method, expr)
                    except NotStaticError:
                        self._hide_output_schema()
                elif name == "field_validator" and isinstance(expr, Call):
                    self._validator(method, self._arguments(expr.args, expr.keywords, method.point))

    def _computed_field(self, method: FunctionBinding, decorator: Expr) -> None:
        keywords = decorator.keywords if isinstance(decorator, Call) else ()
        options = self._arguments((), keywords, method.point).values("return_type")
        if "return_type" not in options:
            returns = method.node.returns or Constant(None)
            options["return_type"] = self._interpreter.annotation(returns, method.header)
        options.setdefault("description", method.node.doc and cleandoc(method.node.doc))
        self._namespace[method.name] = pydantic.computed_field(**options)(lambda self: None)

    def _hide_output_schema(self) -> None:
        describe = special_forms.NoOutputSchema().__get_pydantic_json_schema__
        self._namespace["__get_pydantic_json_schema__"] = classmethod(
            lambda cls, *args: describe(*args)
        )

    def _validator(self, method: Binding, call: LazyArguments) -> None:
        shown, mode = "json_schema_input_type", call.keywords.get("mode")
        if shown in call.keywords or (isinstance(mode, Constant) and mode.value == "plain"):
            options = call.values(shown)
            wraps = options.get("mode") == "wrap"
            inert: Any = (lambda cls, value, inner: value) if wraps else (lambda cls, value: value)
            mark: Any = pydantic.field_validator(*map(call.value, call.positional), **options)
            self._namespace[method.name] = mark(classmethod(inert))


def may_validate(cls: ClassBinding) -> bool:
    """Whether a class's body may make a validator, by a decorator or a call of any name."""
    return any(
        bool(each.node.decorators)
        if isinstance(each, FunctionBinding)
        else isinstance(each, AssignBinding) and not name.startswith(("__", "model_config"))
        for name, bindings in cls.inner.bindings.items()
        for each in bindings
    )


def _without_source_lookup(config: dict[str, Any]) -> Any:
    # Pydantic would look for the class's source. `_fields` reads attribute docstrings itself.
    return {**config, "use_attribute_docstrings": False}


def _remakes_fields(function: Binding) -> bool:
    """Whether a function uses the names that it would take to change a class's fields."""
    if not isinstance(function, FunctionBinding):
        return False
    used = set(words(*function.node.body))
    rebuilds = "model_rebuild" in used and not used.isdisjoint(FIELD_TABLES)
    return rebuilds or not used.isdisjoint({"create_model", "make_dataclass"})


@contextmanager
def _route(step: str) -> Iterator[None]:
    try:
        yield
    except NotStaticError as problem:
        problem.route.insert(0, step)
        raise
