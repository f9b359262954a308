"""Recognises a decorator that is a marker, and gathers its arguments."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .. import frameworks
from ..evaluate.hidden import is_outside
from ..evaluate.hints import unquoted
from ..evaluate.names import Either, MemberSymbol, Names, Symbol
from ..evaluate.scopes import (
    AssignBinding,
    Binding,
    LoopBinding,
    ParamBinding,
    Placed,
    ProgramPoint,
)
from ..frameworks.interface import Api, Container, Factory, Framework, ToolClass, matches
from ..frameworks.roles import Role
from ..source.nodes import Attribute, BinOp, Call, Constant, Expr, IfExp, Name, Param, Subscript
from ..source.walk import callee, dotted, last_name, walk
from . import sites
from .arguments import Keywords, keywords_of
from .flow.records import ApiCall, Registration, Site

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
        is_method = isinstance(self.symbol, MemberSymbol) or (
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
        is_named = any(isinstance(expr, Constant) for expr, _ in self.args[:1])
        return dict(zip(self.api.order(is_named), self.args, strict=False))


def traced_marker(names: Names, call: ApiCall) -> Marker:
    """Return the marker of a call that `flow` followed, with the arguments that reached it."""
    framework = frameworks.owner(call.framework) if call.framework else None
    apis = framework.apis if framework else frameworks.GENERIC_FACTORIES
    alike = (each for each in apis if each.name == call.api)
    api = next((each for each in alike if isinstance(each, Factory | Container)), None)
    if api is None and call.api:
        api = frameworks.find_api(call.api, None)
    keywords = {key: sites.placed(names, each) for key, each in call.keywords.items()}
    args = tuple(sites.placed(names, each) for each in call.args)
    return Marker(call.written, api, framework, args=args, keywords=keywords)


class Markers:
    """Finds markers by their resolved names, and by the patterns of the `decorators` setting."""

    def __init__(
        self, names: Names, patterns: Sequence[str], registrations: Sequence[Registration] = ()
    ) -> None:
        self._names = names
        self._patterns = patterns
        self._registrations: dict[Site, list[Registration]] = {}
        for each in registrations:
            for site in {each.site, each.use}:
                self._registrations.setdefault(site, []).append(each)

    def registrations(self, expr: Expr, point: ProgramPoint) -> list[Registration]:
        """Return the registrations that a decorator makes, itself or through what it calls."""
        return self._registrations.get(Site.of(point.scope.module, expr), [])

    def decorator(self, expr: Expr, point: ProgramPoint) -> Marker | None:
        """Return the marker that a decorator is. Only `flow` knows the class of its object."""
        marker, site = self._written(expr, point), Site.of(point.scope.module, expr)
        calls = [each.call for each in self.registrations(expr, point) if each.site == site]
        if not calls or (marker and marker.api is None):
            return marker
        traced = traced_marker(self._names, calls[0])
        if marker is None:
            return traced
        if len(calls) == 1 and (traced.args or traced.keywords) and self._has_local_names(marker):
            marker = replace(marker, args=traced.args, keywords=traced.keywords)
        if marker.framework or traced.framework is None:
            return marker
        return replace(marker, api=traced.api, framework=traced.framework)

    def _has_local_names(self, marker: Marker) -> bool:
        """Tell whether a marker's arguments depend on a function's parameters, or on a loop."""
        return any(
            isinstance(self._names.symbol(each, point), ParamBinding | LoopBinding)
            for expr, point in (*marker.args, *marker.keywords.values())
            for each in walk(expr)
            if isinstance(each, Name) and (point.guards or point.scope.kind != "module")
        )

    def _written(self, expr: Expr, point: ProgramPoint, depth: int = 0) -> Marker | None:
        """Return the marker that `expr` names: bare, called with options, or an alias of either."""
        head = callee(expr)
        if isinstance(head, IfExp):
            arms = (self._written(arm, point, depth + 1) for arm in (head.body, head.orelse))
            chosen = next(filter(None, arms), None)
            return chosen and replace(chosen, is_conditional=True)
        symbol = self._names.symbol(head, point)
        match expr:
            case Call(_, [first, *rest]) if symbol and symbol.dotted == "functools.partial":
                inner = self._written(first, point, depth)
                return inner and self._called(inner, replace(expr, args=tuple(rest)), point)
        marker = None
        if (
            isinstance(symbol, AssignBinding)
            and isinstance(symbol.value, Call | IfExp)
            and depth < _MAX_ALIASES
        ):
            marker = self._written(symbol.value, symbol.point, depth + 1)
        if marker is None and (written := dotted(head)):
            marker = self._named(written, symbol)
        return marker and (self._called(marker, expr, point) if isinstance(expr, Call) else marker)

    def _named(self, written: str, symbol: Symbol | None) -> Marker | None:
        """Return the marker that a name stands for, as it resolves or as it is written."""
        options = symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()
        spellings = [*(each.dotted for each in options), written]
        is_theirs = options and is_outside(options[0]) and not isinstance(symbol, MemberSymbol)
        framework = frameworks.owner(spellings[0]) if is_theirs else None
        known = (each for each in spellings if each.rpartition(".")[2] in frameworks.API_NAMES)
        apis = (frameworks.find_api(each, framework) for each in known)
        api = next((each for each in apis if isinstance(each, Factory) and each.is_decorator), None)
        if api or any(matches(each, self._patterns) for each in spellings):
            return Marker(written, api, framework, symbol)
        return None

    def _called(self, marker: Marker, call: Call, point: ProgramPoint) -> Marker:
        args = (*marker.args, *((arg, point) for arg in call.args))
        keywords = marker.keywords | keywords_of(self._names, call.keywords, point)
        return replace(marker, args=args, keywords=keywords)


def context_parameters(marker: Marker, params: Sequence[Param]) -> set[str]:
    """Return the parameters that take a framework's context, whatever their hints resolve to."""
    api, framework = marker.api, marker.framework
    if framework is None:
        return set()
    if isinstance(api, ToolClass) and api.passes_context:
        return {each.name for each in params[:1] if each.kind not in ("*", "**")}
    if framework.context_name:
        return {
            each.name
            for each in params
            if any(
                context in name
                for name in _names_in(each.annotation)
                for context in framework.contexts
            )
            or (each.name == framework.context_name and _is_unspecific(each.annotation))
        }
    takes_context = (isinstance(api, Factory) and api.passes_context) or any(
        key and marker.role(key) == "takes-context" and isinstance(expr, Constant) and expr.value
        for key, (expr, _) in marker.keywords.items()
    )
    return {each.name for each in params[:1] if takes_context and each.annotation is None}


def _names_in(hint: Expr | None) -> Iterator[str]:
    """Yield the names in an annotation, those inside quotes too."""
    for node in walk(hint) if hint else ():
        match node:
            case Constant(str()):
                yield from _names_in(unquoted(node))
            case Name(name) | Attribute(_, name):
                yield name


def _is_unspecific(hint: Expr | None) -> bool:
    match hint:
        case Subscript(base, inner) if last_name(base).endswith("Optional"):
            return _is_unspecific(inner)
        case BinOp("|", inner, Constant(None)):
            return _is_unspecific(inner)
    return hint is None or dotted(hint) in ("Any", "typing.Any", "object")
