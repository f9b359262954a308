"""Turns a user's annotations and values back into source text for a dispatch module."""

from collections.abc import Sequence
from contextlib import suppress
from enum import Enum

from ..evaluate import hints, special_forms, trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Either, ExternalSymbol, MemberSymbol, Symbol
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import AssignBinding, Binding, ParamBinding, ProgramPoint, TypeParamBinding
from ..model.references import ANY, NoSourceForm, literal, reference, support
from ..source import nodes
from ..source.nodes import Expr
from ..source.walk import subscript_items

_ANNOTATED = reference("typing", "Annotated")
_MAX_DEPTH = 40
# Calls that define a type, which has to be used by name.
_TYPE_FACTORIES = {
    "collections.namedtuple", "enum.Enum", "enum.Flag", "enum.IntEnum", "enum.StrEnum",
    "pydantic.create_model", "typing.NamedTuple", "typing.NewType", "typing.TypeAliasType",
    "typing.TypedDict", "typing.TypeVar",
}  # fmt: skip
# To a validator and a type checker, each is the type that it holds.
_MARKS = ("toolfreeze.Flatten", "toolfreeze.Injected", "toolfreeze.runtime.marker.Injected")
_BACKPORTED = ("ReadOnly", "TypeAliasType", "Doc")


class Unparser:
    """Writes types for a validator if `exact`, or else for a type checker, with `Any` as needed.

    The build may be unable to evaluate the type that `is_result`, so nothing is guessed for that.
    """

    def __init__(self, interpreter: Interpreter, exact: bool, is_result: bool = False) -> None:
        self._interpreter = interpreter
        self.names = interpreter.names
        self._exact = exact
        self._is_result = is_result
        self._depth = 0

    def hint(self, expr: Expr | None, point: ProgramPoint) -> str:
        """Write an annotation. Raises NoSourceForm, but only if `exact`."""
        if expr is None:
            return ANY
        self._depth += 1
        try:
            self._interpreter.step()
            if self._depth > _MAX_DEPTH:
                raise NoSourceForm
            return self._hint(expr, point)
        except (NoSourceForm, NotStaticError):
            if self._exact:
                raise NoSourceForm from None
            return ANY
        finally:
            self._depth -= 1

    def _hint(self, expr: Expr, point: ProgramPoint) -> str:
        match expr:
            case nodes.Constant(str(text)):
                return self.hint(hints.parse(text), point)
            case nodes.Constant(None):
                return "None"
            case nodes.EllipsisLiteral():
                return "..."
            case nodes.BinOp("|", left, right):
                return f"{self.hint(left, point)} | {self.hint(right, point)}"
            case nodes.List(items):
                return f"[{', '.join(self.hint(item, point) for item in items)}]"
            case nodes.Name() | nodes.Attribute():
                return self._symbol(self.names.resolve(expr, point), is_type=True)
            case nodes.Subscript(base):
                return self._subscript(base, subscript_items(expr), point)
            case nodes.Call() if self._exact:
                return self.value(expr, point)
        raise NoSourceForm

    def _subscript(self, base: Expr, items: Sequence[Expr], point: ProgramPoint) -> str:
        symbol = self.names.resolve(base, point)
        name = trusted.canonical(symbol.dotted)
        if name == "typing.Annotated":
            hint = self.hint(items[0], point)
            return self.annotated(hint, items[1:], point) if self._exact else hint
        if name in _MARKS:
            return self.hint(items[0], point)
        head = self.hint(base, point)
        if head == ANY or self._replacement(symbol):
            return head
        if name == "typing.Literal":
            args = [text for item in items for text in self._literals(item, point)]
        else:
            args = [self.hint(item, point) for item in items]
        if isinstance(symbol, AssignBinding) and "[" in head:
            # A generic alias that had to be written out still has its variables in it.
            if not self._exact:
                raise NoSourceForm
            head = f"({head})" if " | " in head else head
        return f"{head}[{', '.join(args) or '()'}]"

    def _literals(self, item: Expr, point: ProgramPoint) -> list[str]:
        values = self._interpreter.items([item], point)
        if len(values) == 1 and isinstance(values[0], Enum):
            return [self.value(item, point)]
        if len(values) == 1 and hints.is_type(values[0]):
            return [self.hint(item, point)]
        return [literal(v) for each in values for v in (each if type(each) is tuple else [each])]

    def annotated(self, hint: str, metadata: Sequence[Expr], point: ProgramPoint) -> str:
        """Wrap `hint` in `Annotated` with those items of its metadata that affect validation."""
        items = [each for each in metadata if not hints.is_text(self.names.expand(each, point)[0])]
        texts = [self.value(each, point) for each in items]
        kept = [each for each in texts if not each.endswith("Field\0()")]
        return f"{_ANNOTATED}[{', '.join([hint, *kept])}]" if kept else hint

    def value(self, expr: Expr, point: ProgramPoint) -> str:
        """Write an expression that has the same value in any module. Raises NoSourceForm."""
        with suppress(NotStaticError, NoSourceForm), self._interpreter.recording(Provenance()):
            return literal(self._interpreter.evaluate(expr, point))
        with suppress(NotStaticError):
            return self._value(expr, point)
        raise NoSourceForm

    def named_value(self, expr: Expr, point: ProgramPoint) -> str:
        """Like `value`, but refer to a top-level variable, since a copy would not be shared."""
        symbol = self.names.symbol(expr, point)
        if isinstance(symbol, AssignBinding) and self.is_importable(symbol):
            return reference(symbol.module, symbol.qualname)
        return self.value(expr, point)

    def _value(self, expr: Expr, point: ProgramPoint) -> str:
        match expr:
            case nodes.Attribute(base, name) if isinstance(
                instance := self.names.symbol(base, point), AssignBinding
            ):
                # A property or a method must be taken from the instance, and not from its class.
                return f"{self._symbol(instance, is_type=False)}.{name}"
            case nodes.Name() | nodes.Attribute():
                return self._symbol(self.names.resolve(expr, point), is_type=False)
            case nodes.List(items):
                return f"[{', '.join(self.value(item, point) for item in items)}]"
            case nodes.Dict(pairs) if all(each.key for each in pairs):
                keys = [self.value(each.key, point) for each in pairs if each.key]
                values = [self.value(each.value, point) for each in pairs]
                return "{" + ", ".join(map("{}: {}".format, keys, values)) + "}"
            case nodes.Subscript() | nodes.BinOp() if hints.is_type(
                self._interpreter.evaluate(expr, point)
            ):
                return self.hint(expr, point)
            case nodes.Call(function, _, keywords) if all(each.name for each in keywords):
                symbol = self.names.resolve(function, point)
                # Any other call might give another value if it were made a second time.
                if isinstance(symbol, ExternalSymbol) and trusted.knows(symbol.dotted):
                    return self._call(symbol, expr, point)
        raise NoSourceForm

    def _call(self, symbol: ExternalSymbol, call: nodes.Call, point: ProgramPoint) -> str:
        name, args, keywords = trusted.canonical(symbol.dotted), call.args, call.keywords
        if name == "typing.ForwardRef":
            return self.hint(args[0], point)
        if name == "pydantic.Field":
            schema_only = (*special_forms.DESCRIPTIVE_KEYWORDS, "json_schema_extra")
            keywords = tuple(each for each in keywords if each.name not in schema_only)
            args = tuple(arg for arg in args if not isinstance(arg, nodes.EllipsisLiteral))
        takes_type = name in ("pydantic.conlist", "pydantic.conset", "pydantic.confrozenset")
        written = [(self.hint if takes_type else self.value)(arg, point) for arg in args]
        written += [f"{each.name}={self.value(each.value, point)}" for each in keywords]
        return f"{self._symbol(symbol, is_type=False)}({', '.join(written)})"

    def _replacement(self, symbol: Symbol) -> tuple[Expr, ProgramPoint] | None:
        # `types` says what a model may send, and not how the real type is written.
        return None if self._is_result else self._interpreter.replacement(symbol)

    def _symbol(self, symbol: Symbol, is_type: bool) -> str:
        if is_type and (replacement := self._replacement(symbol)):
            return self._replaced(symbol, self.hint(*replacement))
        match symbol:
            case ExternalSymbol(_, "Self" | "NoReturn" | "Never"):
                raise NoSourceForm
            case ExternalSymbol(module, path) if path:
                is_typing = trusted.canonical(symbol.dotted).startswith("typing.")
                is_backport = is_typing and path in _BACKPORTED
                return reference("typing_extensions" if is_backport else module, path)
            case MemberSymbol(base, name) if not isinstance(base, ParamBinding):
                if self._exact or not is_type:
                    return f"{self._symbol(base, is_type=False)}.{name}"
            case Either(_, options) if not self._is_result:
                return self._symbol(options[0], is_type)
            case Binding():
                return self._binding(symbol, is_type)
        raise NoSourceForm

    def _replaced(self, symbol: Symbol, advertised: str) -> str:
        if not self._exact:
            return ANY
        if isinstance(symbol, ExternalSymbol | Binding):
            path = symbol.path if isinstance(symbol, ExternalSymbol) else symbol.qualname
            name = literal(f"{symbol.module}:{path}")
            return f"{_ANNOTATED}[{ANY}, {support('Advertised')}({name}, {advertised})]"
        return advertised

    def _binding(self, binding: Binding, is_type: bool) -> str:
        made_by = hints.made_by(self._interpreter, binding)
        is_variable = made_by == "typing.TypeVar" or isinstance(binding, TypeParamBinding)
        if is_variable and not self._exact:
            raise NoSourceForm
        if not isinstance(binding, AssignBinding) or made_by in _TYPE_FACTORIES:
            if not self.is_importable(binding):
                raise NoSourceForm
            return reference(binding.module, binding.qualname)
        if is_type and not self._exact and isinstance(binding.value, nodes.Call | nodes.Constant):
            return self.hint(binding.value, binding.point)
        if self.is_importable(binding) and not (self._exact and self._must_write_out(binding)):
            return reference(binding.module, binding.qualname)
        return (self.hint if is_type else self.value)(binding.value, binding.point)

    def _must_write_out(self, binding: Binding) -> bool:
        """Whether an alias would mean something else, or nothing, in another module."""
        with self._interpreter.recording(Provenance()) as provenance:
            try:
                self._interpreter.value_of(binding)
            except NotStaticError:
                return self._is_result
        reached = provenance.reach(into_definitions=False)
        return any(each.quoted or each.replaced for each in reached)

    def is_importable(self, binding: Binding) -> bool:
        scope = binding.point.scope
        is_absent = self._exact and self.names.branches.is_type_checking_only(binding.point)
        if is_absent or binding not in self.names.final(scope, binding.name):
            return False
        if scope.kind == "class" and scope.owner:
            return self.is_importable(scope.owner)
        return scope.kind == "module"
