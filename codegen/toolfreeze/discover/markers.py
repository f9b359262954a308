"""Recognises a marker, as a decorator or as a call, and gathers its arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from .. import frameworks
from ..evaluate.names import Either, Member, Names, Symbol
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    LoopBinding,
    ParamBinding,
    ProgramPoint,
    UnknownBinding,
)
from ..frameworks.interface import Api, Factory, Framework, matches
from ..frameworks.roles import Role
from ..source.nodes import Call, Constant, Expr, IfExp
from ..source.walk import callee, dotted
from .arguments import Keywords, Placed, keywords_of
from .receivers import Receiver, Receivers

# What a project's own function is likely to be called, if it passes its argument to a marker.
HELPER_NAME = re.compile(r"\w*?(?:add|register)\w*_tool")
_MAX_ALIASES = 4


@dataclass(frozen=True, eq=False)
class Marker:
    """A decorator, call or base class that makes a function a tool.

    Attributes:
        written: Its name in the source.
        api: What it is in its framework. None if only a `decorators` pattern matched it.
        inherited: The options of its server, agent or toolset, by keyword.
    """

    written: str
    api: Api | None = None
    framework: Framework | None = None
    symbol: Symbol | None = None
    args: tuple[Placed, ...] = ()
    keywords: Keywords = field(default_factory=dict)
    inherited: Mapping[str, tuple[Role, Placed]] = field(default_factory=dict)
    is_conditional: bool = False

    @property
    def returns_object(self) -> bool:
        """Whether the function's name may be left holding something other than a function."""
        is_method = isinstance(self.symbol, Member) or (
            isinstance(self.symbol, Binding) and self.symbol.point.scope.kind == "class"
        )
        return not (is_method or (self.framework and self.framework.keeps_function))

    def role(self, keyword: str) -> Role:
        """Return what one of its keywords means."""
        return frameworks.role_of(keyword, self.api, self.framework)

    def by_position(self) -> Keywords:
        """Return its positional arguments under the names of their keywords."""
        if not isinstance(self.api, Factory):
            return {}
        order = self.api.positional
        if self.api.leading_name and starts_with_constant(self.args):
            order = ("name", *(each for each in order if each != "name"))
        return dict(zip(order, self.args, strict=False))


def starts_with_constant(args: Sequence[Placed]) -> bool:
    """Tell whether the first argument is a literal, such as a name, and so not a function."""
    return any(isinstance(expr, Constant) for expr, _ in args[:1])


class Markers:
    """Finds markers by their resolved names, and by the patterns of the `decorators` setting."""

    def __init__(self, names: Names, patterns: Sequence[str]) -> None:
        self._names = names
        self._patterns = patterns
        self._receivers = Receivers(names)

    def decorator(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> Marker | None:
        """Return the marker that `expr` is: bare, called with options, or a name for either."""
        head = callee(expr)
        if isinstance(head, IfExp):
            arms = (self.decorator(arm, point, depth + 1) for arm in (head.body, head.orelse))
            chosen = next(filter(None, arms), None)
            return chosen and replace(chosen, is_conditional=True)
        symbol = self._names.symbol(head, point)
        match expr:
            case Call(_, [first, *rest]) if symbol and symbol.dotted == "functools.partial":
                inner = self.decorator(first, point, depth)
                return inner and self._called(inner, replace(expr, args=tuple(rest)), point)
        marker = None
        if (
            isinstance(symbol, AssignBinding)
            and isinstance(symbol.value, Call | IfExp)
            and depth < _MAX_ALIASES
        ):
            marker = self.decorator(symbol.value, symbol.point, depth + 1)
        if marker is None and (written := dotted(head)):
            marker = self.named(written, symbol, only_decorators=True)
        return marker and (self._called(marker, expr, point) if isinstance(expr, Call) else marker)

    def named(
        self, written: str, symbol: Symbol | None, *, only_decorators: bool = False
    ) -> Marker | None:
        """Return the marker that a name stands for, as it resolves or as it is written."""
        options = symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()
        spellings = [*(each.dotted for each in options), written]
        known = [each for each in spellings if each.rpartition(".")[2] in frameworks.API_NAMES]
        is_listed = self.is_listed(written, symbol)
        if not (known or is_listed):
            return None
        receiver = self._receivers.of(options[0]) if options else Receiver()
        framework = receiver.framework
        if isinstance(symbol, Member) and framework:
            known.insert(0, f"{receiver.class_name}.{symbol.name}")
        apis = [api for each in known if (api := frameworks.find_api(each, framework))]
        if only_decorators:
            apis = [each for each in apis if isinstance(each, Factory) and each.is_decorator]
        if not (apis or is_listed):
            return None
        return Marker(written, next(iter(apis), None), framework, symbol)

    def is_listed(self, written: str, symbol: Symbol | None) -> bool:
        """Tell whether the `decorators` setting lists a name, as it resolves or as written."""
        options = symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()
        spellings = (written, *(each.dotted for each in options))
        return any(matches(each, self._patterns) for each in spellings)

    def registrar(self, call: Call, point: ProgramPoint) -> Marker | None:
        """Return the marker that a call is, if it takes functions as arguments."""
        if isinstance(call.func, Call):
            inner = self.decorator(call.func, point) if call.args else None
            return inner and replace(inner, args=((call.args[0], point), *inner.args))
        written = dotted(call.func)
        if written is None:
            return None
        symbol = self._names.symbol(call.func, point)
        if isinstance(symbol, ParamBinding | LoopBinding | UnknownBinding):
            return None
        if frameworks.makes_no_tool(symbol.dotted if symbol else written):
            return None
        if isinstance(symbol, AssignBinding):
            # Only a name for a marker counts. One that holds a finished tool is being run.
            marker = self.decorator(call.func, point)
            if marker is None or (marker.args and not starts_with_constant(marker.args)):
                return None
            called = self._called(replace(marker, args=()), call, point)
            return replace(called, args=(*called.args, *marker.args))
        marker = self.named(written, symbol)
        return marker and self._called(marker, call, point)

    def may_be_helper(self, name: str) -> bool:
        """Tell whether a function's last name suggests that it registers its argument."""
        return bool(HELPER_NAME.fullmatch(name)) or any(
            fnmatchcase(name, pattern.rpartition(".")[2]) for pattern in self._patterns
        )

    def _called(self, marker: Marker, call: Call, point: ProgramPoint) -> Marker:
        args = (*marker.args, *((arg, point) for arg in call.args))
        keywords = marker.keywords | keywords_of(self._names, call.keywords, point)
        return replace(marker, args=args, keywords=keywords)
