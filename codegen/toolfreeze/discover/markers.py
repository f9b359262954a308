"""Recognises a decorator that is a marker, and gathers its arguments."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import partial
from typing import TypeAlias

from .. import frameworks
from ..evaluate.hidden import is_outside
from ..evaluate.names import Either, ExternalSymbol, MemberSymbol, Names, Symbol
from ..evaluate.scopes import AssignBinding, Binding, FunctionBinding, Placed, ProgramPoint
from ..frameworks.interface import Api, Container, Factory, Framework, ToolClass, matches
from ..frameworks.roles import Role
from ..model.record import Record
from ..source import nodes
from ..source.nodes import Attribute, BinOp, Call, Constant, Expr, IfExp, Keyword, Name, Subscript
from ..source.walk import callee, dotted, last_name, own_calls, words
from . import sites
from .flow.records import ApiCall

# The key None holds a `**mapping` whose keys the source does not show.
Keywords: TypeAlias = dict[str | None, Placed]
_MAX_ALIASES = 4


class Marker(Record):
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
        return frameworks.role_of(keyword, self.api, self.framework)

    @property
    def given(self) -> Keywords:
        """Its arguments, with the positional ones under the names of their keywords."""
        is_named = any(isinstance(expr, Constant) for expr, _ in self.args[:1])
        order = self.api.order(is_named) if isinstance(self.api, Factory) else ()
        return {**dict(zip(order, self.args, strict=False)), **self.keywords}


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


def written_marker(
    names: Names, patterns: Sequence[str], expr: Expr, point: ProgramPoint, depth: int = 0
) -> Marker | None:
    """Return the marker that `expr` names: bare, called with options, or an alias of either."""
    head, marker = callee(expr), None
    inner = partial(written_marker, names, patterns, depth=depth + 1)
    if isinstance(head, IfExp):
        chosen = inner(head.body, point) or inner(head.orelse, point)
        return chosen and replace(chosen, is_conditional=True)
    match expr, symbol := names.symbol(head, point):
        case Call(_, [first, *rest], named), _ if symbol and symbol.dotted == "functools.partial":
            marker, expr = inner(first, point), Call(first, tuple(rest), named)
        case _, AssignBinding(value=Call() | IfExp() as value, point=at) if depth < _MAX_ALIASES:
            marker = inner(value, at)
    if marker is None and (written := dotted(head)):
        marker = _named(written, symbol, patterns)
    if not (marker and isinstance(expr, Call)):
        return marker
    args = (*marker.args, *((arg, point) for arg in expr.args))
    given = marker.keywords | keywords_of(names, expr.keywords, point)
    return replace(marker, args=args, keywords=given)


def _named(written: str, symbol: Symbol | None, patterns: Sequence[str]) -> Marker | None:
    """Return the marker that a name stands for, as it resolves or as it is written."""
    options = symbol.options if isinstance(symbol, Either) else (symbol,) if symbol else ()
    spellings = [*(each.dotted for each in options), written]
    is_theirs = options and is_outside(options[0]) and not isinstance(symbol, MemberSymbol)
    framework = frameworks.owner(spellings[0]) if is_theirs else None
    known = (each for each in spellings if each.rpartition(".")[2] in frameworks.API_NAMES)
    apis = (frameworks.find_api(each, framework) for each in known)
    api = next((each for each in apis if isinstance(each, Factory) and each.is_decorator), None)
    is_marker = api or any(matches(each, patterns) for each in spellings)
    return Marker(written, api, framework, symbol) if is_marker else None


def keywords_of(names: Names, keywords: Iterable[Keyword], point: ProgramPoint) -> Keywords:
    """Return a call's keywords, with each `**mapping` spread out where it can be read."""
    found: Keywords = {}
    for each in keywords:
        spread = None if each.name else _forwarded(names, each.value, point)
        if spread is None and not each.name:
            spread = entries_of(names, each.value, point)
        found |= {each.name: (each.value, point)} if spread is None else spread
    return found


def _forwarded(names: Names, expr: Expr, point: ProgramPoint) -> Keywords | None:
    """Return what an `__init__` adds to its own `**kwargs`, if `expr` is that parameter.

    The keywords that its callers pass are read where the instance is made.
    """
    init = point.scope.owner
    if not (isinstance(init, FunctionBinding) and init.name == "__init__"):
        return None
    spread = next((param.name for param in init.node.params if param.kind == "**"), None)
    if not (isinstance(expr, Name) and expr.id == spread):
        return None
    added: Keywords = {}
    for where, statement in point.scope.statements[: point.at]:
        match statement:
            case nodes.Assign([Subscript(Name(name), Constant(str(key)))], value) if name == spread:
                added[key] = value, where
            case nodes.Assign([Name(name) | Subscript(Name(name))]) | nodes.AugAssign(Name(name)):
                added |= {None: (expr, where)} if name == spread else {}
        for call in own_calls(statement):
            match call.func, call.args:
                case Attribute(Name(name), "setdefault"), [item, value] if name == spread:
                    added[str(item.value) if isinstance(item, Constant) else None] = value, where
                case Attribute(Name(name), "update"), mappings if name == spread:
                    spreads = (Keyword(None, each) for each in mappings)
                    added |= keywords_of(names, (*spreads, *call.keywords), where)
    return added


def entries_of(names: Names, expr: Expr, point: ProgramPoint) -> Keywords | None:
    """Return the entries of a dict display, or the keywords given to a framework's class."""
    expr, point = names.expand(expr, point)
    match expr:
        case nodes.Dict(items) if all(isinstance(each.key, Constant | None) for each in items):
            keys = (str(e.key.value) if isinstance(e.key, Constant) else None for e in items)
            return keywords_of(names, map(Keyword, keys, (each.value for each in items)), point)
        case Call(function, []) if _keeps_keywords(names.symbol(function, point)):
            return keywords_of(names, expr.keywords, point)
    return None


def _keeps_keywords(called: Symbol | None) -> bool:
    """Tell whether a call's result holds just its keywords. A function's could hold anything."""
    if not isinstance(called, ExternalSymbol):
        return False
    is_class = called.dotted.rpartition(".")[2][:1].isupper()
    return called.dotted == "builtins.dict" or (is_class and bool(frameworks.owner(called.dotted)))


def context_parameters(marker: Marker, params: Sequence[nodes.Param]) -> set[str]:
    """Return the parameters that take a framework's context, whatever their hints resolve to."""
    api, framework = marker.api, marker.framework
    if framework is None:
        return set()
    if isinstance(api, ToolClass) and api.passes_context:
        return {each.name for each in params[:1] if each.kind not in ("*", "**")}
    if framework.context_name:
        return {each.name for each in params if _takes_context(framework, each)}
    takes_context = (isinstance(api, Factory) and api.passes_context) or any(
        key and marker.role(key) == "takes-context" and isinstance(expr, Constant) and expr.value
        for key, (expr, _) in marker.keywords.items()
    )
    return {each.name for each in params[:1] if takes_context and each.annotation is None}


def _takes_context(framework: Framework, param: nodes.Param) -> bool:
    # The words of a quoted hint are in one string.
    hint = " ".join(words(param.annotation)) if param.annotation else ""
    is_named = param.name == framework.context_name and _is_unspecific(param.annotation)
    return is_named or any(each in hint for each in framework.contexts)


def _is_unspecific(hint: Expr | None) -> bool:
    match hint:
        case Subscript(base, inner) if last_name(base).endswith("Optional"):
            return _is_unspecific(inner)
        case BinOp("|", inner, Constant(None)):
            return _is_unspecific(inner)
    return hint is None or dotted(hint) in ("Any", "typing.Any", "object")
