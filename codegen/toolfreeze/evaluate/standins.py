"""Makes an inert class for a user's: the same fields, config and docstring, and no methods."""

from __future__ import annotations

import dataclasses
import inspect
import types
import typing
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from typing import TYPE_CHECKING, Any

import pydantic
from pydantic.fields import FieldInfo

from ..discover.hidden import Hiding
from ..source.nodes import Expr, Param, callee, calls, dotted
from . import hints, special_forms, trusted
from .errors import NotStaticError
from .functions import Function
from .names import External
from .scopes import Binding, ProgramPoint

if TYPE_CHECKING:
    from .interpreter import Interpreter

_SCHEMA_HOOKS = (
    "__get_pydantic_core_schema__",
    "__get_pydantic_json_schema__",
    "__get_validators__",
)
_FIELD_TABLES = {"model_fields", "model_config", "__fields__", "__annotations__"}
# Decorators that are known to leave a class's fields as they are.
_HARMLESS = {"final", "unique", "verify", "total_ordering", "deprecated", "runtime_checkable"}


class BaseIsOpen(Exception):
    """A class is wanted by a field of its own base, so it has to be made later."""


class HiddenField:
    """The type of a field that a framework supplies. Only an argument model can have one."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        raise NotStaticError(
            f"the field {handler.field_name} is hidden, as only a parameter can be"
        )


def deferred(interpreter: Interpreter, binding: Binding) -> type:
    """A type for a definition that is still being read. Pydantic asks it for the real one."""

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


def stand_in(interpreter: Interpreter, binding: Binding) -> type:
    try:
        return _Class(interpreter, binding).make()
    except (NotStaticError, BaseIsOpen):
        raise
    except Exception as problem:
        raise NotStaticError(f"the class {binding.dotted} is not valid: {problem}") from None


class _Class:
    def __init__(self, interpreter: Interpreter, binding: Binding) -> None:
        self._interpreter = interpreter
        self._binding = binding
        self._scope = binding.inner
        self._annotations: dict[str, Any] = {}
        self._namespace: dict[str, Any] = {}

    def make(self) -> type:
        binding, node = self._binding, self._binding.node
        for hook in _SCHEMA_HOOKS:
            if hook in self._scope.bindings:
                raise NotStaticError(
                    f"{binding.dotted} writes its own schema, in {hook}", "own-schema"
                )
        changed = binding.point.scope.attributes.get(binding.name, {})
        hooks = self._scope.bindings.get("__pydantic_init_subclass__", ())
        if changed.keys() & _FIELD_TABLES or any(map(_remakes_fields, hooks)):
            raise NotStaticError(
                f"the fields of {binding.dotted} are changed by code", "own-schema"
            )
        bases = self._bases()
        classes = [base for base in bases if isinstance(base, type)]
        self._is_model = any(issubclass(base, pydantic.BaseModel) for base in classes)
        self._is_enum = any(issubclass(base, Enum) for base in classes)
        self._decorators = dict(map(self._decorator, node["decorators"]))
        self._is_dataclass = any(name.endswith("dataclass") for name in self._decorators)
        keywords = self._keywords()
        if not self._is_enum:
            self._fields(keywords, classes)
        head = {"__module__": binding.module, "__qualname__": binding.qualname}
        head["__doc__"] = node["doc"] and inspect.cleandoc(node["doc"])

        def fill(namespace: dict[str, Any]) -> None:
            for name, value in (head | self._namespace).items():
                namespace[name] = value
            if self._is_enum:
                self._members(namespace)

        hints.forget_spellings()
        return self._decorate(types.new_class(binding.name, tuple(bases), keywords, fill))

    def _bases(self) -> list[Any]:
        header = self._binding.header
        try:
            bases = self._interpreter.items(self._binding.node["bases"], header)
        except NotStaticError as problem:
            problem.route.insert(0, f"a base of {self._binding.name}")
            raise
        for base in bases:
            if hasattr(base, "deferred_binding"):
                if base.deferred_binding is self._binding:
                    raise NotStaticError(f"{self._binding.dotted} is its own base")
                raise BaseIsOpen
            if not (hints.is_type(base) or hasattr(base, "__mro_entries__")):
                raise NotStaticError(f"a base of {self._binding.dotted} is not a class")
        if params := self._binding.node["type_params"]:
            generic: Any = typing.Generic
            variables = [self._interpreter.evaluate(["name", p[0]], header) for p in params]
            bases.append(generic[tuple(variables)])
        return bases

    def _keywords(self) -> dict[str, Any]:
        call = special_forms.Call.of(
            self._interpreter, [], self._binding.node["keywords"], self._binding.header
        )
        metaclass = call.keywords.pop("metaclass", None)
        if metaclass and not (dotted(metaclass) or "").endswith("ABCMeta"):
            raise NotStaticError(f"{self._binding.dotted} has a metaclass of its own", "own-schema")
        return (
            special_forms.config_of(call) if self._is_model else call.values(types=("extra_items",))
        )

    def _decorator(self, expr: Expr) -> tuple[str, special_forms.Call]:
        expr, point = self._interpreter.names.expand(expr, self._binding.point)
        symbol = self._interpreter.names.resolve(callee(expr), point)
        name = trusted.canonical(symbol.dotted)
        known = isinstance(symbol, External) and (
            trusted.knows(name) or name.rpartition(".")[2] in _HARMLESS
        )
        if isinstance(symbol, Binding) and _remakes_fields(symbol):
            raise NotStaticError(
                f"@{name} changes the fields of {self._binding.dotted}", "own-schema"
            )
        # Any other decorator is taken to leave the fields of a model or an enum alone.
        if not (known or self._is_model or self._is_enum or isinstance(symbol, Binding)):
            raise NotStaticError(f"{self._binding.dotted} is made by {name}, which is not known")
        args, keywords = expr[2:] if known and expr[0] == "call" else ([], [])
        return name, special_forms.Call.of(self._interpreter, args, keywords, point)

    def _decorate(self, made: Any) -> type:
        decorators = self._decorators
        if call := decorators.get("pydantic.with_config"):
            made.__pydantic_config__ = self._settle(special_forms.config_of(call))
        if call := decorators.get("dataclasses.dataclass"):
            made = dataclasses.dataclass(made, **call.values(without=("slots", "weakref_slot")))
        elif call := decorators.get("pydantic.dataclasses.dataclass"):
            options = call.values(without=("slots",))
            config = self._settle(special_forms.config(options.pop("config", None) or {}))
            made = pydantic.dataclasses.dataclass(
                made, config=config | {"defer_build": True}, **options
            )
        if self._is_enum and self._scope.bindings.keys() & {"__str__", "__format__", "__repr__"}:
            made.has_own_text = True
        return typing.cast(type, made)

    def _settle(self, config: dict[str, Any]) -> Any:
        # Pydantic would look for the class's source. `_fields` reads such docstrings itself.
        return {**config, "use_attribute_docstrings": False}

    def _statements(self) -> list[tuple[ProgramPoint, list[Any]]]:
        found = []
        for point, statement in self._scope.statements:
            runs = self._interpreter.names.branches.runs(point)
            if runs is None and statement[0] in ("declare", "assign"):
                why = f"{self._binding.dotted} has fields in a branch that cannot be decided"
                raise NotStaticError(why, "ambiguous")
            if runs:
                found.append((point, statement))
        return found

    def _members(self, namespace: dict[str, Any]) -> None:
        """An enum's namespace numbers auto() as each member is set, and later ones may use that."""
        inits = self._scope.bindings.get("__init__", ())
        if "__new__" in self._scope.bindings or any(
            "_value_" in init.inner.attributes.get("self", ())
            for init in inits
            if init.kind == "def"
        ):
            raise NotStaticError(f"{self._binding.dotted} makes its own values", "own-schema")
        for each in self._scope.bindings.get("_generate_next_value_", ()):
            namespace[each.name] = staticmethod(Function.defined_by(self._interpreter, each))
        earlier: dict[str, Any] = {}
        for point, statement in self._statements():
            match statement:
                case ["assign", [["name", name]], value] | ["declare", ["name", name], _, [*value]]:
                    is_member = not name.startswith("__") and value[0] != "lambda"
                    if is_member and (name == "_ignore_" or not name[0] == name[-1] == "_"):
                        with _route(f"{self._binding.name}.{name}"):
                            here = point.having(earlier)
                            namespace[name] = self._interpreter.evaluate(value, here)
                        earlier[name] = namespace[name]
                case ["assign" | "for", *_]:
                    raise NotStaticError(f"the members of {self._binding.dotted} are computed")

    def _fields(self, keywords: dict[str, Any], bases: list[type]) -> None:
        config = self._config()
        inherited = (getattr(base, "reads_attribute_docs", False) for base in bases)
        reads_docs = (config | keywords).get("use_attribute_docstrings", any(inherited))
        keywords.pop("use_attribute_docstrings", None)
        statements = self._statements()
        following = [*(statement for _, statement in statements[1:]), None]
        for (point, statement), after in zip(statements, following, strict=False):
            match statement, after:
                case ["declare", ["name", name], annotation, default], [
                    "expr",
                    ["const", str(doc)],
                ] if reads_docs:
                    self._field(name, annotation, default, point, inspect.cleandoc(doc))
                case ["declare", ["name", name], annotation, default], _:
                    self._field(name, annotation, default, point, None)
        self._namespace["__annotations__"] = self._annotations
        self._methods()
        if self._is_model:
            self._namespace["model_config"] = self._settle(config) | {"defer_build": True}
            self._annotations["reads_attribute_docs"] = typing.ClassVar[bool]
            self._namespace["reads_attribute_docs"] = reads_docs
        elif config:
            self._namespace["model_config"] = self._settle(config)
            if "__pydantic_config__" in self._scope.bindings:
                self._decorators["pydantic.with_config"] = special_forms.Call(
                    self._interpreter,
                    [["const", self._namespace.pop("model_config")]],
                    {},
                    ProgramPoint(self._scope),
                )

    def _config(self) -> dict[str, Any]:
        interpreter = self._interpreter
        with _route(f"the config of {self._binding.name}"):
            for name in ("model_config", "__pydantic_config__", "Config"):
                for found in interpreter.names.final(self._scope, name):
                    if found.kind != "class":
                        return special_forms.config(dict(interpreter.value_of(found)))
                    if self._is_model:
                        return self._config_class(found)
        return {}

    def _config_class(self, cls: Binding) -> dict[str, Any]:
        config: dict[str, Any] = {}
        for each in reversed(self._interpreter.names.bases(cls)):
            if isinstance(each, Binding) and each.kind == "class":
                named = {n: ["name", n] for n in each.inner.bindings if n[0] != "_"}
                config |= special_forms.config_of(
                    special_forms.Call(self._interpreter, [], named, ProgramPoint(each.inner))
                )
            elif not each.dotted.startswith(("builtins.", "pydantic.")):
                raise NotStaticError(f"its base {each.dotted} cannot be read")
        return config

    def _field(
        self,
        name: str,
        annotation: Expr,
        default: Expr | None,
        point: ProgramPoint,
        doc: str | None,
    ) -> None:
        if annotation[0] == "const" and isinstance(annotation[1], str):
            annotation = hints.parse(annotation[1])
        head = dotted(annotation[1] if annotation[0] == "index" else annotation) or ""
        private = name[0] == "_" and name != "__pydantic_extra__" and self._is_model
        if private or head.endswith("ClassVar") or name in ("model_config", "__pydantic_config__"):
            return
        field = Param(name=name, kind="keyword", annotation=annotation, default=None)
        if self._is_model and Hiding(self._interpreter.names, ()).is_hidden(field, point):
            self._annotations[name] = HiddenField
            return
        with _route(f"{self._binding.name}.{name}"):
            hint = self._interpreter.annotation(annotation, point)
            value = self._default(default, point) if default else dataclasses.MISSING
        described = [value, *getattr(hint, "__metadata__", ())]
        if doc and not any(isinstance(each, FieldInfo) and each.description for each in described):
            hint = hints.with_default(hint, pydantic.Field(description=doc))
        self._annotations[name] = hint
        if value is not dataclasses.MISSING:
            self._namespace[name] = value

    def _default(self, expr: Expr, point: ProgramPoint) -> Any:
        try:
            value = self._interpreter.evaluate(expr, point)
        except NotStaticError as problem:
            if problem.shapes_schema or may_make_field(self._interpreter, expr, point):
                raise
            value = trusted.inert
        if not callable(value):
            return value
        if self._is_dataclass:
            return dataclasses.field(default_factory=trusted.inert)
        return pydantic.Field(default_factory=trusted.inert)

    def _methods(self) -> None:
        """Stands in for the few methods that bear on a schema."""
        for method in self._scope.definitions:
            for expr in method.node["decorators"]:
                name = (dotted(callee(expr)) or "").rpartition(".")[2]
                if name in ("field_serializer", "model_serializer", "computed_field"):
                    self._namespace["__get_pydantic_json_schema__"] = classmethod(
                        lambda cls, *args: (
                            special_forms.NoOutputSchema().__get_pydantic_json_schema__(*args)
                        )
                    )
                elif name == "field_validator" and expr[0] == "call":
                    self._validator(
                        method,
                        special_forms.Call.of(self._interpreter, expr[2], expr[3], method.point),
                    )

    def _validator(self, method: Binding, call: special_forms.Call) -> None:
        shown = "json_schema_input_type"
        if shown in call.keywords or call.keywords.get("mode") == ["const", "plain"]:
            options = call.values(types=(shown,))
            wraps = options.get("mode") == "wrap"
            inert: Any = (
                (lambda cls, value, handler: value) if wraps else (lambda cls, value: value)
            )
            mark: Any = pydantic.field_validator(*map(call.value, call.args), **options)
            self._namespace[method.name] = mark(classmethod(inert))


def _remakes_fields(function: Binding) -> bool:
    """Whether a function's code names what it takes to make a change to a class's fields count."""
    code = str(function.node["body"]) if function.kind == "def" else ""
    edits = "'model_rebuild'" in code and any(f"'{name}'" in code for name in _FIELD_TABLES)
    return edits or "'create_model'" in code or "'make_dataclass'" in code


def may_make_field(interpreter: Interpreter, expr: Expr, point: ProgramPoint) -> bool:
    """Whether a default that could not be folded may be a `Field(...)` all the same."""
    expr, point = interpreter.names.expand(expr, point)
    if expr[0] == "choice":
        return any(may_make_field(interpreter, arm, point) for arm in expr[2:])
    if expr[0] != "call":
        return False
    symbol = interpreter.names.symbol(expr[1], point)
    if isinstance(symbol, Binding) and symbol.kind == "def":
        return any(_makes_field(call) for call in calls(symbol.node["body"]))
    return _makes_field(expr)


def _makes_field(call: Expr) -> bool:
    return (dotted(call[1]) or "").rpartition(".")[2] in ("Field", "FieldInfo", "field")


@contextmanager
def _route(step: str) -> Iterator[None]:
    try:
        yield
    except NotStaticError as problem:
        problem.route.insert(0, step)
        raise
