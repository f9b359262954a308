"""Links a hand-written definition to its function, and makes a candidate of the two."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Names
from ..evaluate.scopes import ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..model.spec import Absent, Parameter
from ..schema.handwritten import fit, unenforced
from ..settings import Settings
from ..source import nodes
from ..source.nodes import Call, Constant, Expr, Node
from ..source.walk import callee, calls, dotted, last_name, unsubscripted, walk, words
from . import sites
from .candidates import Candidate, Found, Handwritten, ModuleProblem, Rank
from .definitions import Definitions
from .dispatchers import Dispatchers
from .routing import WHOLE
from .signature import passed_params

_NOT_THE_APP = re.compile(r"(benchmarks|docs?|examples?)\.")


class _Link(NamedTuple):
    """A function that answers a tool, and the statement that says so.

    One that is not `is_direct` is given its arguments one by one, and so need not fit the schema.
    `why` says why there is no function.
    """

    function: FunctionBinding | None
    point: ProgramPoint | None = None
    is_direct: bool = True
    why: str = "no table, class or name links it to a function"


class Linker:
    """Makes the candidates of one module's hand-written definitions."""

    def __init__(
        self, settings: Settings, interpreter: Interpreter, definitions: Definitions
    ) -> None:
        self._settings, self._definitions = settings, definitions
        self._interpreter, self._names = interpreter, interpreter.names
        self._hiding = Hiding(interpreter.names, settings.inject)
        # By name, the statements that define a tool.
        self._places: dict[str, list[object]] = {}

    def found(self, tool: Handwritten) -> Iterator[Found]:
        """Yield a definition's function as a tool, or a stand-in if calls do not go through us."""
        definition, is_dispatched = tool.definition, self._settings.dispatch
        if tool.unknown:
            name = tool.name or "a tool"
            message = f"{name} is left out, since source cannot tell {tool.unknown}"
            yield ModuleProblem("unreadable-definition", message, tool.node)
            return
        tool = tool._replace(registries=tuple(sorted(set(self._registries(tool)))))
        link = _Link(tool.function) if tool.function or tool.owner else self._link(tool)
        link = _Link(None) if takes_request(link.function) else link
        rule, why = "undispatched-definition", link.why
        try:
            if link.function:
                entries = self._hiding.entries_for(link.function.node.params, link.function.header)
                tool = tool._replace(inject_entries=tuple(entries))
                tool = self._fitted(tool, link.function, link.point)
                lost = unenforced(definition.schema) if is_dispatched else []
                why = f"`{'`, `'.join(lost)}` in its schema cannot be enforced" if lost else ""
        except ValueError as problem:
            why = f"it does not agree with {link.function and link.function.source}: {problem}"
            is_direct = link.is_direct and not self._is_given_one_by_one(tool, link)
            rule = "definition-mismatch" if is_direct else rule
        if why and (is_dispatched or rule == "definition-mismatch"):
            yield ModuleProblem(rule, f"{tool.name} cannot be called, since {why}", tool.node)
        if not is_dispatched:
            yield Candidate(_stand_in(tool, self._label(tool)), Rank.WRITTEN, (), handwritten=tool)
        elif link.function and not why:
            skipped = Dispatchers(self._names, tool, link.function, link.point).skipped()
            candidate = self._definitions.candidate(link.function, Rank.WRITTEN)
            # The decorator that wrote the definition has said all that it has to.
            decorators = (
                each._replace(marker=None) if each.expr is tool.node else each
                for each in candidate.decorators
            )
            yield replace(
                candidate,
                decorators=tuple(decorators),
                function=self._without_hints(link.function, tool),
                owner=tool.owner,
                handwritten=tool._replace(skipped=skipped),
                read_from=(link.point,) if link.point else (),
            )

    def _is_given_one_by_one(self, tool: Handwritten, link: _Link) -> bool:
        """Whether the app writes out the arguments of an entry, as in `fn(key=args["id"])`."""
        if not link.function:
            return False
        params = {each.name for each in link.function.node.params}
        variable = sites.assigned_at(link.point) if link.point else None
        table = link.point or (None if tool.owner else tool.point)
        for call, chosen in _entry_calls(self._names, link.function, table, spread=False):
            is_ours = variable.name in words(chosen) if variable else bool(table)
            keywords = {each.name for each in call.keywords}
            if keywords <= params and (keywords or (call.args and is_ours)):
                return True
        return False

    def _registries(self, tool: Handwritten) -> Iterator[str]:
        """Name what lists a tool that is a class or a variable, and so outlives its listing."""
        variable = sites.assigned_at(tool.point) if tool.point.scope.kind == "module" else None
        held = tool.owner or (variable if sites.value_of(variable) is tool.node else None)
        for node, point in sites.uses_of(self._names, held) if held else ():
            scope, target = point.scope, sites.assigned_at(point)
            is_own = scope.prefix.startswith(f"{held and held.qualname}.")
            if is_own or _NOT_THE_APP.match(scope.module) or not sites.is_passed(node, point):
                continue
            parts = sites.expressions(sites.statement_at(point))
            label = target.name if target else next(words(*parts))
            yield scope.owner.source if scope.owner else f"{scope.module}:{label}"

    def _label(self, tool: Handwritten) -> str:
        """Name a stand-in. Two statements may define one tool, each for a provider of its own."""
        places, place = self._places.setdefault(tool.name, []), (tool.point.scope, tool.point.at)
        if place not in places:
            places.append(place)
        label = tool.owner.name if tool.owner else tool.name
        return f"{label}#{places.index(place) + 1}".removesuffix("#1")

    def _without_hints(self, function: FunctionBinding, tool: Handwritten) -> FunctionBinding:
        """Drop the hints of the model's parameters, which are given JSON that fits the schema."""
        params = tuple(
            each
            if each.name in tool.hidden or self._hiding.is_hidden(each, function.header)
            else replace(each, annotation=None)
            for each in function.node.params
        )
        return replace(function, node=replace(function.node, params=params))

    def _fitted(
        self, written: Handwritten, function: FunctionBinding, table: ProgramPoint | None
    ) -> Handwritten:
        """Work out how a function takes a definition's arguments. Raises ValueError."""
        schema, params = written.definition.schema, passed_params(function)
        named = [each for each in params if each.kind not in ("*", "**")]
        supplied = {name for names in self._settings.wrappers.values() for name in names}
        # A call such as `TABLE[name](db, **arguments)` fills some parameters itself.
        given: set[str | None] = set()
        for call, _ in _entry_calls(self._names, function, table, spread=True):
            given.update(each.name for each in named[: len(call.args)])
            given.update(each.name for each in call.keywords)
        hidden = {each.name for each in named if each.name in given} - schema["properties"].keys()
        named = [
            each
            for each in named
            if each.name not in hidden | (supplied - schema["properties"].keys())
            and not self._hiding.is_hidden(each, function.header)
        ]
        written = written._replace(hidden=frozenset(hidden))
        takes_any_keyword = any(each.kind == "**" for each in params)
        is_apart = schema["properties"].keys().isdisjoint(each.name for each in named)
        has_whole = is_apart and any(WHOLE.fullmatch(each.name) for each in named[1:])
        if has_whole and not self._settings.dispatch:
            # The app passes something else before the arguments, such as the call's id.
            return written
        if named and named[0] is params[0] and named[0].name not in schema["properties"]:
            whole, hint = named[0], named[0].annotation or nodes.Opaque()
            if self._fields(hint, function.header) == schema["properties"].keys():
                written = written._replace(convention="model", model=(hint, function.header))
            elif any(map(WHOLE.fullmatch, (whole.name, last_name(unsubscripted(hint))))):
                written = written._replace(convention="mapping")
            if written.convention != "keywords":
                # The others are not the model's, and only the app's own calls may supply them.
                named, takes_any_keyword = named[1:] if self._settings.dispatch else [], True
        parameters = {
            each.name: Parameter(each.name, object, Absent.UNKNOWN if each.default else Absent.NONE)
            for each in named
        }
        fit(schema, parameters, takes_any_keyword)
        return written

    def _fields(self, hint: Expr, point: ProgramPoint) -> Any:
        """Return the names of the fields, if a hint is one of the project's pydantic models."""
        try:
            is_class = isinstance(self._names.symbol(hint, point), ClassBinding)
            return self._interpreter.evaluate(hint, point).model_fields.keys() if is_class else None
        except (NotStaticError, AttributeError):
            return None

    def _link(self, tool: Handwritten) -> _Link:
        """Find the function that the project's tables and branches choose, or else its namesake."""
        name, modules = tool.name, self._names.modules
        quoted = rf"[\"']{re.escape(name)}[\"']"
        pattern = rf"{quoted}\s*:\s*[^\s\"'{{\[]|{quoted}\]\s*=[^=]|(==|case)\s*{quoted}"
        patterns = dict.fromkeys(re.findall(r"\w+", name)[-1:], pattern)
        patterns |= {tool.constant.rpartition(".")[2]: ""} if tool.constant else {}
        found = (module for each in patterns.items() for module in modules.matching(*each))
        scopes = self._names.scopes(dict.fromkeys(found))
        links = [each for scope in scopes for each in self._links_in(scope, tool, [*patterns])]
        if not links and name.isidentifier():
            nearby = self._names.symbol(nodes.Name(name), ProgramPoint(tool.point.scope.top))
            if isinstance(nearby, FunctionBinding):
                by_hand = modules.matching(name, rf"(?<!def )\b{name}\((?!\*\*)")
                return _Link(nearby, None, not by_hand)
            # Elsewhere in the project, a function may have the name by chance.
            scopes = self._names.scopes(modules.matching(name, rf"(?m)^(async )?def {name}\("))
            defined = (each for scope in scopes for each in self._names.final(scope, name))
            links = [_Link(e, None, False) for e in defined if isinstance(e, FunctionBinding)]
        known = [each for each in links if each.function]
        if len(known) < len(links):
            # With a branch that may answer the tool, a table may only format or check its calls.
            own = re.compile(rf"_?(handle_|tool_|run_)?{re.escape(name)}(_tool|_handler)?")
            known = [each for each in known if each.function and own.fullmatch(each.function.name)]
        sources = sorted({each.function.source for each in known if each.function})
        if len({each.function for each in known}) > 1:
            return _Link(None, why=f"it is linked to several functions: {', '.join(sources)}")
        if not known:
            return next((each for each in links if not each.function), _Link(None))
        return max(known, key=lambda each: each.is_direct)

    def _links_in(self, scope: Scope, tool: Handwritten, words: list[str]) -> Iterator[_Link]:
        """Yield a link for each entry and each branch for a name. It may have no function."""
        is_name = partial(_is_name, tool)
        for point, statement in sites.statements_with(scope, *words):
            entries: list[Expr] = []
            branches: list[nodes.Body] = []
            match statement:
                case nodes.Assign([nodes.Subscript(_, key)], value) if is_name(key):
                    entries.append(value)
                case nodes.If(arms):
                    branches += (e.body for e in arms if any(map(is_name, walk(e.test))))
                case nodes.Match(_, cases):
                    branches += (e.body for e in cases if any(map(is_name, e.values)))
            parts = walk(*sites.expressions(statement))
            entries += (e.value for e in parts if isinstance(e, nodes.DictItem) and is_name(e.key))
            for value in entries:
                if isinstance(value, nodes.Lambda):
                    branches.append((nodes.Return(value.body),))
                elif function := self._function(value, point):
                    yield _Link(function, point)
            for body in branches:
                yield self._called_in(body, point)

    def _called_in(self, body: nodes.Body, point: ProgramPoint) -> _Link:
        """Link a branch that only calls a function. Frozen calls would skip anything else."""
        does = "does more than call one of the project's functions"
        match body:
            case [nodes.Return(value) | nodes.Assign(_, value)] if value:
                for call in calls(value):
                    if function := self._function(call.func, point):
                        is_direct = not call.args and [e.name for e in call.keywords] == [None]
                        odd = "" if is_direct else self._not_by_name(call, function, point)
                        if not odd:
                            return _Link(function, point, is_direct)
                        does = f"gives {function.name}() {odd}"
        place = point.scope.owner.source if point.scope.owner else point.scope.module
        why = f"its branch in {place} {does}, and a frozen call only passes arguments by name"
        return _Link(None, why=why)

    def _not_by_name(self, call: Call, function: FunctionBinding, point: ProgramPoint) -> str:
        """Say what a call passes that is neither its parameter's entry nor the whole dict."""
        params = {e.name: e.default for e in function.node.params if e.name not in ("self", "cls")}
        given = [*zip(params, call.args, strict=False), *((e.name, e.value) for e in call.keywords)]
        for name, value in given:
            match value, params.get(name or ""):
                case nodes.Subscript(_, Constant(key)) | Call(_, [Constant(key)]), _ if key == name:
                    continue
                case Call(nodes.Attribute(_, "get"), [Constant(key), Constant(it)]), Constant(own):
                    if (key, it) == (name, own):
                        continue
                case nodes.Name(whole), _ if len(given) == 1 and WHOLE.fullmatch(whole):
                    continue
            return f"`{sites.text_of(self._names, value, point)}` as {name or 'keywords'}"
        return "no arguments" if params and not given else ""

    def _function(self, expr: Expr, point: ProgramPoint) -> FunctionBinding | None:
        symbol = self._names.symbol(expr, point)
        return symbol if isinstance(symbol, FunctionBinding) else None


def takes_request(function: object) -> bool:
    """Whether a function is given its framework's raw request, as that of a `TOOL_SPEC` is."""
    if not isinstance(function, FunctionBinding):
        return False
    has_spec = not frameworks.MODULE_SPECS.isdisjoint(function.point.scope.bindings)
    return has_spec and any(each.name in ("tool", "tool_use") for each in function.node.params[:1])


def _is_name(tool: Handwritten, expr: Node | None) -> bool:
    """Whether an expression is a tool's name, as text or as the constant in its definition."""
    if isinstance(expr, nodes.Name | nodes.Attribute) and tool.constant:
        return f".{dotted(expr)}".removesuffix(".value").endswith(f".{tool.constant}")
    return isinstance(expr, Constant) and expr.value == tool.name


def _entry_calls(
    names: Names, function: FunctionBinding, table: ProgramPoint | None, *, spread: bool
) -> Iterator[tuple[Call, Expr]]:
    """Yield the calls of a table's entry, or of any method with a function's name, with the callee.

    They are those with `**` if `spread`, and else those without.
    """
    if not (table or function.point.scope.kind == "class"):
        return
    variable = sites.assigned_at(table) if table else None
    word = (variable or function).name
    home = table.scope.top if table else None
    pattern = r"[(,]\s*\*\*" if table else rf"\.{word}\([^*]*\*\*"
    users = names.modules.matching(word, pattern if spread else "")
    for scope in dict.fromkeys(filter(None, [home, *names.scopes(users)])):
        for point, statement in sites.statements_with(scope, *[word] * (scope is not home)):
            for call in calls(*sites.expressions(statement)):
                if all(each.name for each in call.keywords) == spread:
                    continue
                chosen, _ = names.expand(call.func, point)
                is_entry = isinstance(chosen, nodes.Subscript) or last_name(callee(chosen)) == "get"
                if is_entry if table else last_name(chosen) == word:
                    yield call, chosen


def _stand_in(tool: Handwritten, name: str) -> FunctionBinding:
    """Make a function to stand where a definition is written."""
    node: Node = tool.owner.node if tool.owner else tool.node
    start = getattr(node, "name_start", node.start)
    span: Any = {"start": node.start, "end": node.start, "name_start": start, "header_end": start}
    made = nodes.FunctionDef(name, returns=Constant(None), **span)
    scope = Scope((tool.owner.point if tool.owner else tool.point).scope.module, "module", ())
    scope.bind(function := FunctionBinding(name, ProgramPoint(scope), made))
    return function
