"""Writes a user's annotation again, as a dispatch module has to say it."""

from __future__ import annotations

from enum import Enum
from typing import Any

from ..evaluate import hints, special_forms, trusted
from ..evaluate.errors import NotStaticError
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Either, External, Member, Symbol
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding, ProgramPoint
from ..model.references import ANY, Unspellable, literal, reference
from ..source.nodes import Expr

_ANNOTATED = reference("typing", "Annotated")
_MAX_DEPTH = 40


class Unparser:
    """Spells for a validator if `exact`; else for a type checker, with `Any` where it must."""

    def __init__(self, interpreter: Interpreter, exact: bool) -> None:
        self._interpreter = interpreter
        self._names = interpreter.names
        self._exact = exact
        self._depth = 0

    def hint(self, expr: Expr, point: ProgramPoint) -> str:
        """Raises Unspellable, if `exact`."""
        self._depth += 1
        try:
            self._interpreter.step()
            if self._depth > _MAX_DEPTH:
                raise Unspellable
            return self._hint(expr, point)
        except (Unspellable, NotStaticError):
            if self._exact:
                raise Unspellable from None
            return ANY
        finally:
            self._depth -= 1

    def _hint(self, expr: Expr, point: ProgramPoint) -> str:
        match expr:
            case ["const", str(text)]:
                return self.hint(hints.parse(text), point)
            case ["const", None] | ["ellipsis"]:
                return "None" if expr[0] == "const" else "..."
            case ["binary", "|", left, right]:
                return f"{self.hint(left, point)} | {self.hint(right, point)}"
            case ["list", items]:
                return f"[{', '.join(self.hint(item, point) for item in items)}]"
            case ["name" | "attr", *_]:
                return self._symbol(self._names.resolve(expr, point), is_type=True)
            case ["index", base, index]:
                return self._subscript(base, index[1] if index[0] == "tuple" else [index], point)
            case ["call", *_] if self._exact:
                return self.value(expr, point)
        raise Unspellable

    def _subscript(self, base: Expr, items: list[Expr], point: ProgramPoint) -> str:
        symbol = self._names.resolve(base, point)
        name = trusted.canonical(symbol.dotted)
        if name == "typing.Annotated":
            hint = self.hint(items[0], point)
            return self.annotated(hint, items[1:], point) if self._exact else hint
        head = self.hint(base, point)
        if head == ANY or self._interpreter.replacement(symbol):
            return head
        if name == "typing.Literal":
            args = [text for item in items for text in self._literals(item, point)]
        else:
            args = [self.hint(item, point) for item in items]
        if isinstance(symbol, Binding) and symbol.kind == "assign" and "[" in head:
            # A generic alias that had to be written out still has its variables in it.
            if not self._exact:
                raise Unspellable
            head = f"({head})" if " | " in head else head
        return f"{head}[{', '.join(args) or '()'}]"

    def _literals(self, item: Expr, point: ProgramPoint) -> list[str]:
        values = self._interpreter.items([item], point)
        if len(values) == 1 and (isinstance(values[0], Enum) or hints.is_type(values[0])):
            return [
                self.value(item, point) if isinstance(values[0], Enum) else self.hint(item, point)
            ]
        return [
            literal(v) for value in values for v in (value if type(value) is tuple else [value])
        ]

    def annotated(self, hint: str, metadata: list[Expr], point: ProgramPoint) -> str:
        """`hint` with those items of its metadata that bear on validation."""
        kept = []
        for item in metadata:
            expr, _ = self._names.expand(item, point)
            if not hints.is_text(expr) and not (text := self.value(item, point)).endswith(
                "Field\0()"
            ):
                kept.append(text)
        return f"{_ANNOTATED}[{', '.join([hint, *kept])}]" if kept else hint

    def value(self, expr: Expr, point: ProgramPoint) -> str:
        """An expression that gives the same value wherever it stands. Raises Unspellable."""
        try:
            with self._interpreter.noting(Provenance()):
                return literal(self._interpreter.evaluate(expr, point))
        except (NotStaticError, Unspellable):
            pass
        try:
            return self._value(expr, point)
        except NotStaticError:
            raise Unspellable from None

    def _value(self, expr: Expr, point: ProgramPoint) -> str:
        match expr:
            case ["name" | "attr", *_]:
                return self._symbol(self._names.resolve(expr, point), is_type=False)
            case ["list", items]:
                return f"[{', '.join(self.value(item, point) for item in items)}]"
            case ["dict", pairs] if all(key for key, _ in pairs):
                spelled = (f"{self.value(k, point)}: {self.value(v, point)}" for k, v in pairs)
                return "{" + ", ".join(spelled) + "}"
            case ["index" | "binary", *_] if hints.is_type(self._interpreter.evaluate(expr, point)):
                return self.hint(expr, point)
            case ["call", function, args, keywords] if all(name for name, _ in keywords):
                symbol = self._names.resolve(function, point)
                # Any other call might give another value if it were made a second time.
                if isinstance(symbol, External) and trusted.knows(symbol.dotted):
                    return self._call(symbol, args, keywords, point)
        raise Unspellable

    def _call(
        self, symbol: External, args: list[Expr], keywords: list[Any], point: ProgramPoint
    ) -> str:
        name = trusted.canonical(symbol.dotted)
        if name == "typing.ForwardRef":
            return self.hint(args[0], point)
        if name == "pydantic.Field":
            keywords = [
                pair
                for pair in keywords
                if pair[0] not in (*special_forms.WORDING, "json_schema_extra")
            ]
            args = [arg for arg in args if arg != ["ellipsis"]]
        takes_type = name in ("pydantic.conlist", "pydantic.conset", "pydantic.confrozenset")
        spelled = [(self.hint if takes_type else self.value)(arg, point) for arg in args]
        spelled += [f"{keyword}={self.value(value, point)}" for keyword, value in keywords]
        return f"{self._symbol(symbol, is_type=False)}({', '.join(spelled)})"

    def _symbol(self, symbol: Symbol, is_type: bool) -> str:
        if is_type and (replacement := self._interpreter.replacement(symbol)):
            return self._replaced(symbol, self.hint(*replacement))
        match symbol:
            case External(_, "Self" | "NoReturn" | "Never"):
                raise Unspellable
            case External(module, path) if path:
                is_backport = (
                    trusted.canonical(symbol.dotted).startswith("typing.") and path in _NEWER
                )
                return reference("typing_extensions" if is_backport else module, path)
            case Member(base, name) if not (isinstance(base, Binding) and base.kind == "param"):
                if is_type and not self._exact:
                    raise Unspellable
                return f"{self._symbol(base, is_type=False)}.{name}"
            case Either(_, options):
                return self._symbol(options[0], is_type)
            case Binding():
                return self._binding(symbol, is_type)
        raise Unspellable

    def _replaced(self, symbol: Symbol, advertised: str) -> str:
        if not self._exact:
            return ANY
        if isinstance(symbol, External | Binding):
            path = symbol.path if isinstance(symbol, External) else symbol.qualname
            name = literal(f"{symbol.module}:{path}")
            return (
                f"{_ANNOTATED}[{ANY}, {reference('.support', 'Advertised')}({name}, {advertised})]"
            )
        return advertised

    def _binding(self, binding: Binding, is_type: bool) -> str:
        made_by = hints.made_by(self._interpreter, binding)
        if not self._exact and (made_by == "typing.TypeVar" or binding.kind == "typevar"):
            raise Unspellable
        is_alias = binding.kind == "assign" and made_by not in _DEFINERS
        if is_alias and is_type and not self._exact and binding.node[0] in ("call", "const"):
            return self.hint(binding.node, binding.point)
        if self.is_importable(binding) and not (is_alias and self._must_write_out(binding)):
            return reference(binding.module, binding.qualname)
        if not is_alias:
            raise Unspellable
        return (self.hint if is_type else self.value)(binding.node, binding.point)

    def _must_write_out(self, binding: Binding) -> bool:
        """Whether an alias would mean something else, or nothing, in another module."""
        if not self._exact:
            return False
        with self._interpreter.noting(Provenance()) as provenance:
            try:
                self._interpreter.value_of(binding)
            except NotStaticError:
                return False
        return any(
            each.quoted or each.replaced for each in provenance.reach(into_definitions=False)
        )

    def is_importable(self, binding: Binding) -> bool:
        scope = binding.point.scope
        holders = self._names.final(scope, binding.name)
        if binding not in holders or (
            self._exact and self._names.branches.is_type_checking_only(binding.point)
        ):
            return False
        if scope.kind == "class" and scope.owner:
            return self.is_importable(scope.owner)
        return scope.kind == "module"


# Calls that define a type, which has to be used by name.
_DEFINERS = {
    "collections.namedtuple", "enum.Enum", "enum.Flag", "enum.IntEnum", "enum.StrEnum",
    "pydantic.create_model", "typing.NamedTuple", "typing.NewType", "typing.TypeAliasType",
    "typing.TypedDict", "typing.TypeVar",
}  # fmt: skip
_NEWER = ("ReadOnly", "TypeAliasType", "Doc")
