"""Reads a function's parameters: those that the model fills, and those that are hidden from it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import Field
from pydantic.fields import FieldInfo

from ..evaluate import hints, trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Names
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding, ClassBinding, FunctionBinding, Placed, ProgramPoint
from ..evaluate.special_forms import default_of, may_make_field
from ..evaluate.standins import may_validate
from ..frameworks import TOOLFREEZE
from ..frameworks.interface import Framework
from ..model.record import ValueRecord
from ..model.spec import Absent, Parameter
from ..runtime.table import Hidden
from ..schema.recorded import recorded_type
from ..source import nodes
from ..source.nodes import Call, Constant, Expr, Keyword, Name, Opaque, Param, Subscript
from ..source.walk import calls, last_name, subscript_items, used_names
from .markers import entries_of
from .options import ToolOptions


class VisibleParameter(ValueRecord):
    """A parameter that the model fills, with what its dispatch code needs to know of it.

    Attributes:
        point: Where its annotation is evaluated. A TypedDict's key has that of its class.
        validates_default: Whether its type asks for its plain default to be validated.
        possible_injector: Another package's function that makes its default.
    """

    node: Param
    point: ProgramPoint
    parameter: Parameter
    provenance: Provenance
    has_field_default: bool
    possible_injector: str | None
    validates_default: bool = False


class Signature(ValueRecord):
    """A tool's parameters, apart from `self` and those that a decorator supplies.

    Attributes:
        point: Where its annotations and defaults are evaluated.
        passed: Those that dispatch passes, in order.
        variadic: `*args` and `**kwargs`, unless a TypedDict gives its keys.
        visible: Those that the model fills. It is empty if an argument model describes them.
        unreadable: Those that would be visible, but whose type is not known from source.
    """

    point: ProgramPoint
    passed: tuple[Param, ...]
    variadic: tuple[Param, ...]
    hidden: tuple[Hidden, ...]
    visible: Mapping[str, VisibleParameter]
    unreadable: Mapping[str, NotStaticError]

    @property
    def takes_any_keyword(self) -> bool:
        return any(param.kind == "**" for param in self.variadic)


def passed_params(function: FunctionBinding) -> tuple[Param, ...]:
    """Return a function's parameters, without the `self` or `cls` of a method."""
    is_static = "staticmethod" in map(last_name, function.node.decorators)
    return function.node.params[function.point.scope.kind == "class" and not is_static :]


class _Declared(NamedTuple):
    """A parameter, and the point at which its annotation and default are evaluated."""

    node: Param
    point: ProgramPoint
    # The TypedDict or dict of types that it is a key of.
    types: Placed | None = None


def _with_description(hint: Any) -> Any:
    """Turn the description in `Annotated[str, {"description": ...}]` into a plain string."""
    for item in getattr(hint, "__metadata__", ()):
        if isinstance(item, dict) and isinstance(item.get("description"), str):
            return Annotated[hint, item["description"]]
    return hint


def _default_in_field(param: Param) -> Expr | None:
    """Find the default that a `Field(...)` in a parameter's own text gives."""
    for call in calls(*filter(None, (param.default, param.annotation))):
        if last_name(call.func) == "Field":
            named = (each.value for each in call.keywords if each.name == "default")
            if found := next(iter([*call.args[:1], *named]), None):
                return found
    return None


class SignatureReader:
    """Evaluates the annotations and defaults of parameters."""

    def __init__(self, interpreter: Interpreter, hiding: Hiding) -> None:
        self._interpreter, self._hiding = interpreter, hiding

    def read(self, params: Sequence[Param], options: ToolOptions, supplied: set[str]) -> Signature:
        """Sort the parameters. The types of visible ones are not read if there is a model."""
        point = options.candidate.function.header
        names, own = self._interpreter.names, (e for e in params if e.name not in supplied)
        keys = (each for param in own for each in _declared_by(names, param, point, options.types))
        spread = [each for each in keys if each.node.name not in supplied]
        variadic = tuple(each.node for each in spread if each.node.kind in ("*", "**"))
        passed = [each for each in spread if each.node not in variadic]
        hidden: list[Hidden] = []
        visible: dict[str, VisibleParameter] = {}
        unreadable: dict[str, NotStaticError] = {}
        for each in passed:
            param, is_fixed = each.node, each.node.name in options.fixed
            is_named = is_fixed or param.name in options.hidden
            if is_named or self._hiding.is_hidden(param, each.point):
                hidden.append(self._hidden(param, each.point, is_fixed))
            elif options.model is None:
                try:
                    visible[param.name] = self._completed(each, options)
                except NotStaticError as problem:
                    unreadable[param.name] = problem
        kept = tuple(each.node for each in passed)
        return Signature(point, kept, variadic, tuple(hidden), visible, unreadable)

    def _completed(self, declared: _Declared, options: ToolOptions) -> VisibleParameter:
        """Read a parameter from source, or from its recorded schema if some of it is not there."""
        recorded, is_in_marker = options.recorded, options.convention == "mapping"
        may_have = recorded.may_have("parameter")
        look_up = partial(recorded.parameter, *declared, is_in_marker, options.style)
        try:
            read = self._visible(declared.node, declared.point, options.sender)
        except NotStaticError as problem:
            if not (may_have and (fact := look_up())):
                raise
            return self._recorded(declared, fact, problem.cause == "ambiguous")
        is_partial = may_have and any(each.dropped for each in read.provenance.reach())
        fact = look_up() if is_partial else None
        return self._recorded(declared, fact, False) if fact else read

    def _recorded(
        self, declared: _Declared, fact: Mapping[str, Any], is_ambiguous: bool
    ) -> VisibleParameter:
        """Give a parameter its recorded schema. Its default still comes from source."""
        interpreter, (param, point, _) = self._interpreter, declared
        field: dict[str, Any] = {"alias": fact.get("alias")}
        if fact.get("optional"):
            value = self._constant(_default_in_field(param), point)
            is_known = value is not Absent.UNKNOWN
            field |= {"default": value} if is_known else {"default_factory": trusted.inert}
        hint: Any = Annotated[recorded_type(fact["schema"]), Field(**field)]
        is_field = bool(param.default and may_make_field(interpreter, param.default, point))
        default, injector = Absent.NONE, None
        if param.default and not is_field:
            default = self._constant(param.default, point)
            if default is Absent.UNKNOWN:
                injector = self._hiding.possible_injector(param.default, point)
        with interpreter.recording(Provenance()) as provenance:
            for name in sorted(used_names(*filter(None, (param.annotation, param.default)))):
                if isinstance(symbol := interpreter.names.symbol(Name(name), point), Binding):
                    provenance.uses[Provenance(symbol)] = None
        if is_ambiguous:
            # With no source form, the hint is taken from the function, whichever branch has run.
            param = replace(param, annotation=Opaque())
        parameter = Parameter(param.name, hint, default)
        return VisibleParameter(param, point, parameter, provenance, is_field, injector)

    def _constant(self, expr: Expr | None, point: ProgramPoint) -> Any:
        try:
            value = self._interpreter.evaluate(expr, point) if expr else ...
        except NotStaticError:
            return Absent.UNKNOWN
        return Absent.UNKNOWN if callable(value) or value is ... else value

    def _hidden(self, param: Param, point: ProgramPoint, is_fixed: bool) -> Hidden:
        # If it were left out, Python would pass the `Depends(...)` or `Field(...)` object itself.
        is_required = (
            is_fixed
            or param.default is None
            or self._hiding.is_injection(param.default, point)
            or may_make_field(self._interpreter, param.default, point)
        )
        kind = self._hiding.class_name(param.annotation, point)
        return Hidden(param.name, is_required, kind, self._hiding.marker(param, point))

    def _visible(
        self, param: Param, point: ProgramPoint, sender: Framework | None
    ) -> VisibleParameter:
        interpreter = self._interpreter
        with interpreter.recording(Provenance()) as provenance:
            hint = interpreter.annotation(param.annotation, point) if param.annotation else Any
            default, injector = self._default(param, point)
        # Of the frameworks, only one that reads such a dict takes a description from it.
        if sender in (None, TOOLFREEZE) or (sender and sender.visibility_key):
            hint = _with_description(hint)
        is_field = isinstance(default, FieldInfo)
        fields = (each for each in getattr(hint, "__metadata__", ()) if isinstance(each, FieldInfo))
        validates = bool(param.default) and not is_field and any(e.validate_default for e in fields)
        if validates:
            is_known = default is not Absent.UNKNOWN
            default = Field(default) if is_known else Field(default_factory=trusted.inert)
        own_default = Absent.NONE if is_field or validates else default
        added = 1 + len(getattr(default, "metadata", ())) if is_field else 0
        parameter = Parameter(param.name, hints.with_default(hint, default), own_default, added)
        return VisibleParameter(param, point, parameter, provenance, is_field, injector, validates)

    def _default(self, param: Param, point: ProgramPoint) -> tuple[Any, str | None]:
        """Return a parameter's default, and any function of another package that makes it."""
        if param.default is None:
            return Absent.NONE, None
        value = default_of(self._interpreter, param.default, point)
        if value is trusted.inert:
            return Absent.UNKNOWN, self._hiding.possible_injector(param.default, point)
        return Absent.UNKNOWN if callable(value) or value is ... else value, None


def _declared_by(
    names: Names, param: Param, point: ProgramPoint, types: Placed | None
) -> list[_Declared]:
    """Return a parameter, or for `**kwargs` the keys that `types` or its `Unpack[...]` gives."""
    match hints.unquoted(param.annotation):
        case Subscript(base, inner) if not types and param.kind == "**":
            is_unpack = names.canonical(base, point) == "typing.Unpack"
            types = (hints.unquoted(inner), point) if is_unpack else None
    if not (types and param.kind == "**"):
        return [_Declared(param, point)]
    return [each._replace(types=types) for each in _keys(names, *types)]


def _keys(names: Names, expr: Expr, point: ProgramPoint) -> list[_Declared]:
    """Return a parameter for each key. Raises NotStaticError if source does not show them all."""
    symbol = names.symbol(expr, point)
    if isinstance(symbol, ClassBinding):
        return list({each.node.name: each for each in _class_keys(names, symbol)}.values())
    expr, point = names.expand(expr, point)
    is_total = True
    match expr:
        case Call(maker, [_, fields], given) if names.canonical(maker, point) == "typing.TypedDict":
            expr, is_total = fields, _is_total(given)
    entries = entries_of(names, expr, point)
    if entries is None or None in entries:
        raise NotStaticError("its parameters are not the keys of a TypedDict of the project")
    return [_key(names, name, *placed, is_total) for name, placed in entries.items() if name]


def _class_keys(names: Names, cls: ClassBinding) -> Iterator[_Declared]:
    if not cls.node.bases or cls.node.type_params:
        raise NotStaticError(f"{cls.name} is not a plain TypedDict")
    if may_validate(cls):
        why = f"the validators of {cls.name} would not run: take one `Flatten[{cls.name}]` instead"
        raise NotStaticError(why, "unsupported")
    for base in cls.node.bases:
        if names.canonical(base, cls.point) != "typing.TypedDict":
            yield from _keys(names, base, cls.point)
    for statement in cls.node.body:
        match statement:
            case nodes.AnnAssign(Name(name), annotation):
                yield _key(names, name, annotation, cls.point, _is_total(cls.node.keywords))


def _key(names: Names, name: str, hint: Expr, point: ProgramPoint, is_total: bool) -> _Declared:
    hint, is_required = _unqualified(names, hint, point, is_total)
    # A key that may be left out is like a parameter whose default cannot be read.
    return _Declared(Param(name, "keyword", hint, None if is_required else Opaque()), point)


def _unqualified(
    names: Names, hint: Expr, point: ProgramPoint, is_required: bool
) -> tuple[Expr, bool]:
    """Take `Required`, `NotRequired` and `ReadOnly` off a hint, and say if its key is required."""
    expr = hints.unquoted(hint)
    if not isinstance(expr, Subscript):
        return hint, is_required
    first, *rest = subscript_items(expr) or (expr.index,)
    match names.canonical(expr.value, point):
        case "typing.Required" | "typing.NotRequired" as qualifier:
            return _unqualified(names, first, point, qualifier == "typing.Required")
        case "typing.ReadOnly":
            return _unqualified(names, first, point, is_required)
        case "typing.Annotated":
            inner, is_required = _unqualified(names, first, point, is_required)
            if inner is not first:
                hint = Subscript(expr.value, nodes.Tuple((inner, *rest)))
    return hint, is_required


def _is_total(keywords: Iterable[Keyword]) -> bool:
    match next((each.value for each in keywords if each.name == "total"), Constant(True)):
        case Constant(value):
            return bool(value)
    raise NotStaticError("the `total` of its TypedDict is not a literal")
