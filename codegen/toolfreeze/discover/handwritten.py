"""Finds the tool definitions that a module writes by hand: as dicts, as calls or as classes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from itertools import chain
from types import MappingProxyType
from typing import Any

from pydantic import BaseModel

from .. import frameworks
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import is_outside
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Names
from ..evaluate.objects import Function, Instance, ObjectInterpreter, Trial, Unknown, attempt
from ..evaluate.scopes import ClassBinding, FunctionBinding, Placed, ProgramPoint, Scope
from ..evaluate.sdks import MODEL_TOOL
from ..schema.handwritten import SCHEMA_KEYS, SENT_KEYS, WRAPPER_KEYS, definition_of, unwrapped
from ..source import nodes
from ..source.nodes import Attribute, Call, Constant, Expr, Name, Node
from ..source.walk import children, dotted, last_name, walk
from .candidates import Handwritten
from .edited import change_to_written
from .keeper import REGISTERS, kept_by_call, unread_registration
from .sites import expressions, inits_of, loops_around, statement_at, text_of
from .tool_classes import base_of, is_abstract, only_raises

_Clauses = tuple[nodes.ForClause, ...]
# A body with none of these is not parsed.
KEY = re.compile(
    rf"""["'](?:{"|".join(SCHEMA_KEYS)})["']:|\b(?:{"|".join(SCHEMA_KEYS)})="""
    r"""|["']type["']: *["'](?:function|string|integer|number|boolean)"""
    rf"|{MODEL_TOOL}"
)
_NAME = re.compile(r"[A-Za-z][\w.-]*")
# What a tool class may call each part of its definition.
_MEMBERS = {
    "name": re.compile(r"(?i)(get_)?(tool_)?name"),
    "description": re.compile(r"(?i)(get_)?(tool_)?description"),
    "schema": re.compile(
        r"(?i)(get_)?(tool_)?(parameters|params|((args?|input|json|param\w*)_?)?schema"
        r"|(args?|input|param\w*)_(model|class))"
    ),
}
# The method that runs it, in order of preference.
_RUNS = ("execute", "run", "run_tool", "call", "invoke", "handle", "__call__", "_execute", "_run")
_FUNCTION_KEYS = ("function", "func", "fn", "handler", "callable", "callback", "execute", "run")


def as_json(value: Any, route: str = "") -> Any:
    """Copy an evaluated value as JSON data. Raises NotStaticError, which names the part."""
    if isinstance(value, dict | MappingProxyType) and all(isinstance(k, str) for k in value):
        return {as_json(key): as_json(item, route or as_json(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(each, route) for each in value]
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value.value if isinstance(value, Enum) else value))
    reason = value.reason if isinstance(value, Unknown) else "it is not JSON data"
    raise NotStaticError(f"its {route}: {reason}" if route else reason)


def returned_by(objects: ObjectInterpreter, function: FunctionBinding, own: object = None) -> Any:
    """Run a function with unknown arguments, or with `own` as its first. Raises NotStaticError."""
    names = [each.name for each in function.node.params]
    given: dict[str, Any] = {each: Unknown(f"{each} is known only at run time") for each in names}
    if own:
        given |= dict.fromkeys(names[:1], own)
    return Function(objects, function, function.point).run(given)


def definitions_in(interpreter: Interpreter, module: Scope) -> list[Handwritten]:
    """Find a module's definitions. One that is written twice over counts once."""
    # Most code with a definition's keys only converts one, and showing a value constant is slow.
    trial = Trial(interpreter.names.modules, {})
    has_models = MODEL_TOOL in interpreter.names.modules.text(module.file).text
    if not (has_models or _Finder(trial).scope(trial.names.adopt(module.file))):
        return []
    found: dict[str, Handwritten] = {}
    for each in _Finder(interpreter).scope(module):
        key = json.dumps([each.definition[:3], each.unknown], sort_keys=True)
        # A form for one provider may add hints or a strict mode.
        found[key] = max(found.get(key, each), each, key=lambda it: len(it.definition.options))
    return list(found.values())


def defined_by_model(interpreter: Interpreter, cls: ClassBinding) -> Iterator[Handwritten]:
    """Read a pydantic model that a framework is given as a tool, as in `bind_tools([Model])`."""
    if base_of(interpreter.names, cls):
        return iter(())
    objects = ObjectInterpreter(interpreter)
    schema = attempt(lambda: objects.attribute(objects.binding_value(cls), "model_json_schema")())
    entries = {"name": cls.name, "description": "", "parameters": schema}
    for key, own in [("name", "title"), ("description", "description")]:
        entries[key] = schema.pop(own, entries[key]) if isinstance(schema, dict) else entries[key]
    found = tools_in(objects, entries, cls.node, cls.point)
    return (each._replace(owner=cls) for each in found)


class _Finder:
    """Walks the scopes of a module, and evaluates whatever has the keys of a definition."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._objects = partial(ObjectInterpreter, interpreter)
        self._names = interpreter.names

    def scope(self, scope: Scope, variables: dict[str, Any] | None = None) -> list[Handwritten]:
        found: list[Handwritten] = []
        for root, point in self._roots(scope):
            found += self._statement(root, point.having(variables or {}))
        for each in scope.definitions:
            if isinstance(each, ClassBinding):
                found += self._class(each)
            elif isinstance(each, FunctionBinding) and scope.kind != "class":
                found += self._function(each, None)
        return found

    def _roots(self, scope: Scope) -> list[tuple[Node, ProgramPoint]]:
        """List the expressions of a scope's statements that may have a definition in them."""
        return [
            (root, point)
            for point, statement in scope.statements
            for root in expressions(statement)
            if any(self._name_of(each, point) for each in walk(root))
        ]

    def _name_of(self, node: Node, point: ProgramPoint) -> Expr | None:
        """Return what names a definition, in its entries or in the call of a helper."""
        if entries := entries_in(node):
            is_marker = isinstance(node, Call) and self._is_frameworks(node, point)
            return None if is_marker else entries["name"]
        match node:
            case Call(called) if last_name(called) == MODEL_TOOL:
                return Constant(MODEL_TOOL)
            case Call(called, args, keywords) if len(args) + len(keywords) > 1:
                named = (each.value for each in keywords if each.name == "name")
                first = [*named, *args, keywords[0].value if keywords else called][0]
                is_name = isinstance(first, Constant) and _NAME.fullmatch(str(first.value))
                # Finding out what is called may mean parsing its module.
                is_likely = point.scope.kind == "module" and "tool" in str(dotted(called)).lower()
                if is_name or is_likely or (args[2:] and REGISTERS.fullmatch(last_name(called))):
                    writes = self._writes(self._names.symbol(called, point))
                    return first if writes or self._registers(node, point) else None
        return None

    def _registers(self, call: Node, point: ProgramPoint) -> bool:
        """Whether a call may hand a registry the parts of a definition, one by one."""
        if not (isinstance(call, Call) and len(call.args) + len(call.keywords) > 2):
            return False
        symbol = self._names.symbol(call.func, point)
        if isinstance(symbol, FunctionBinding) and not (is_outside(symbol) or symbol.results):
            params = [each.name for each in symbol.node.params]
            if all(any(map(each.fullmatch, params)) for each in _MEMBERS.values()):
                return True
        return bool(REGISTERS.fullmatch(last_name(call.func)))

    def _is_frameworks(self, call: Call, point: ProgramPoint) -> bool:
        """Whether a call makes a framework's tool of a function, which is read as a marker."""
        symbol = self._names.symbol(call.func, point)
        if isinstance(symbol, ClassBinding) and base_of(self._names, symbol):
            return True
        framework = symbol and is_outside(symbol) and frameworks.owner(symbol.dotted)
        return bool(framework) and any(each.name in _FUNCTION_KEYS for each in call.keywords)

    def _writes(self, symbol: object) -> bool:
        """Whether a function has the keys of a definition in it, or a class has its members."""
        if isinstance(symbol, ClassBinding):
            members = _member_names(self._names, symbol)
            has_all = all(any(map(each.fullmatch, members)) for each in _MEMBERS.values())
            return has_all and not (base_of(self._names, symbol) or is_outside(symbol))
        if isinstance(symbol, FunctionBinding) and self._has_keys(symbol):
            return any(map(entries_in, walk(*symbol.node.body)))
        return False

    def _has_keys(self, function: FunctionBinding) -> bool:
        return bool(KEY.search(text_of(self._names, function.node, function.point)))

    def _statement(self, root: Node, point: ProgramPoint) -> Iterator[Handwritten]:
        """Read the definitions in a statement, once for each turn of the loops around it."""
        objects = self._objects()
        clauses = tuple(clause for clause, _ in loops_around(point))
        for each in self._repeated(objects, root, clauses, point):
            change = change_to_written(objects, each)
            yield each._replace(unknown=f"its value: it {change}") if change else each

    def _repeated(
        self, objects: ObjectInterpreter, node: Node, clauses: _Clauses, point: ProgramPoint
    ) -> Iterator[Handwritten]:
        turns = attempt(lambda: list(objects.iterations(clauses, point)))
        for inside in [point] if isinstance(turns, Unknown) else turns:
            yield from self._expression(objects, node, inside)

    def _expression(
        self, objects: ObjectInterpreter, node: Node, point: ProgramPoint
    ) -> Iterator[Handwritten]:
        found: list[Handwritten] = []
        if isinstance(node, nodes.Dict | Call) and (name := self._name_of(node, point)):
            objects.restart()
            is_described = isinstance((entries_in(node) or {}).get("description"), Constant)
            if not (is_described or isinstance(objects.attempt(name, point), str | Enum)):
                is_open = not entries_in(node) and self._registers(node, point)
                return self._inside(objects, node, point) if is_open else iter(())
            found += tools_in(objects, objects.attempt(node, point), node, point)
            if isinstance(node, Call) and not found:
                # It may register what it is given, and return nothing.
                given = attempt(partial(objects.keywords, node.keywords, point))
                found += tools_in(objects, given, node, point)
            if isinstance(node, Call) and not found and self._registers(node, point):
                found += self._inside(objects, node, point)
                kept = tools_in(objects, kept_by_call(objects, node, point), node, point)
                found = found or [each for each in kept if each.name][:1]
                found = found or unread_registration(objects, name, node, point)
            constant = (dotted(name) or "").removesuffix(".value")
            if last_name(name) != "name" and constant[:1].isupper():
                found = [each._replace(constant=constant) for each in found]
        elif isinstance(node, nodes.Comprehension):
            found += self._repeated(objects, node.item, node.clauses, point)
            node = nodes.List(tuple(each.iterable for each in node.clauses))
        return iter(found) if found else self._inside(objects, node, point)

    def _inside(
        self, objects: ObjectInterpreter, node: Node, point: ProgramPoint
    ) -> Iterator[Handwritten]:
        return chain.from_iterable(self._expression(objects, e, point) for e in children(node))

    def _function(self, function: FunctionBinding, own: Instance | None) -> list[Handwritten]:
        """Read what a function writes. What it returns is exact, however its body changes it."""
        helpers = (each for each in function.point.scope.top.definitions if each is not function)
        calls_helper = any(function.node.may_mention(e.name) and self._writes(e) for e in helpers)
        if not (calls_helper or self._has_keys(function) or function.node.may_mention("register")):
            return []
        params = function.node.params
        written = self.scope(function.inner, {each.name: own for each in params[:1] if own})
        if not (self._roots(function.inner) and (written or not params[bool(own) :])):
            return written
        objects = self._objects()
        value = attempt(lambda: returned_by(objects, function, own))
        returned = tools_in(objects, value, function.node, function.point)
        exact = {each.name: each for each in returned if each.name}
        for each in (each for each in written if each.name in exact):
            place: Any = {"node": each.node, "point": each.point, "constant": each.constant}
            exact[each.name] = exact[each.name]._replace(**place)
        others = (each for each in written if each.name not in exact and (each.name or not exact))
        return [*others, *exact.values()]

    def _class(self, cls: ClassBinding) -> list[Handwritten]:
        """Read the definitions that a class's methods write, or else the one that it is itself."""
        names, found = self._names, self.scope(cls.inner)
        methods = [each for each in cls.inner.definitions if isinstance(each, FunctionBinding)]
        objects = self._objects()
        own = objects.instance(cls)
        found += (each for method in methods for each in self._function(method, own))
        if not any(each.name for each in found) and _may_name_itself(cls):
            found = self._inherited(own) or found
            if not found and (self._writes(cls) or cls.node.decorators):
                found += tools_in(objects, own, cls.node, cls.point)
        if len({each.name for each in found}) != 1 or not _is_itself(cls, found[0]):
            return found
        runs = (each for name in _RUNS for each in names.class_attribute(cls, name)[-1:])
        methods = [each for each in runs if isinstance(each, FunctionBinding)]
        method = next((e for e in methods if not (is_abstract(e) or only_raises(e))), None)
        if base_of(names, cls) or (methods and not method):
            return []
        helpers = (*objects.called, *found[0].helpers)
        return [found[0]._replace(helpers=helpers, function=method, owner=cls)]

    def _inherited(self, own: Instance) -> list[Handwritten]:
        """Read the definition that a method of a base class writes for an instance."""
        for base in self._names.project_classes(own.cls)[1:]:
            for method in base.inner.definitions:
                if (
                    isinstance(method, FunctionBinding)
                    and len(method.node.params) == 1
                    and self._writes(method)
                    and self._names.class_attribute(own.cls, method.name) == [method]
                    and len(found := self._function(method, own)) == 1
                    # A name that the base class writes out is that class's own tool.
                    and not self._function(method, None)
                ):
                    return [found[0]._replace(node=own.cls.node, point=own.cls.point)]
        return []


def entries_in(node: Node) -> dict[str, Any] | None:
    """Return the syntax of a dict's entries or a call's keywords, if those are a definition's."""

    def given(node: Node) -> Any:
        if isinstance(node, nodes.Dict):
            pairs = [(e.key.value, e.value) for e in node.items if isinstance(e.key, Constant)]
        elif isinstance(node, Call):
            pairs = [(each.name, each.value) for each in node.keywords]
        else:
            return node
        return {key: given(value) if key in WRAPPER_KEYS else value for key, value in pairs}

    return unwrapped(given(node))


def _member_names(names: Names, cls: ClassBinding) -> list[str]:
    """List the attributes and fields of a class, and those that `__init__` gives an instance."""
    found: list[str] = []
    for each in names.project_classes(cls):
        found += (name for init in inits_of(each) for name in init.inner.attributes.get("self", ()))
        found += (last_name(e.target) for e in each.node.body if isinstance(e, nodes.AnnAssign))
        found += each.inner.bindings
    return [*found, *_passed_out(names, cls)]


def _passed_out(names: Names, cls: ClassBinding) -> dict[str, Placed]:
    """Return the keywords that a class gives to the `__init__` of another package's base class."""
    inits = [init for each in names.project_classes(cls) for init in inits_of(each)]
    for point, statement in inits[-1].inner.statements if inits else ():
        match statement:
            case nodes.ExprStatement(Call(Attribute(Call(Name("super")), "__init__"), _, keywords)):
                return {each.name: (each.value, point) for each in keywords if each.name}
    return {}


def _is_itself(cls: ClassBinding, tool: Handwritten) -> bool:
    """Whether a class is the tool that it defines, and does not just offer that to a model."""
    statement = statement_at(tool.point)
    is_returned = isinstance(statement, nodes.Return) and statement.value is tool.node
    is_named = cls.name.endswith(("Tool", "Handler"))
    return tool.node is cls.node or (is_returned and bool(cls.node.bases or is_named))


def _may_name_itself(cls: ClassBinding) -> bool:
    """Whether a class may be one tool, as opposed to a kind whose instances are given names."""
    inits = [each.node for each in inits_of(cls)]
    params = [each for init in inits for each in getattr(init, "params", ()) if each.name == "name"]
    if params:
        return isinstance(params[0].default, Constant) and bool(params[0].default.value)
    has_name = any(map(_MEMBERS["name"].fullmatch, cls.inner.bindings))
    return has_name or any(each.may_mention("description", "__init__") for each in inits)


def tools_in(
    objects: ObjectInterpreter, value: Any, node: Node, point: ProgramPoint
) -> Iterator[Handwritten]:
    """Yield the definition that a value is, or those that it lists."""
    is_instance = isinstance(value, Instance)
    entries = attempt(partial(_members, objects, value)) if is_instance else unwrapped(value)
    if not isinstance(entries, dict):
        items = value.get("tools", ()) if isinstance(value, dict) else value
        for each in items if isinstance(items, list | tuple) else ():
            yield from tools_in(objects, each, node, point)
        return
    keys = (key for key in entries if key in SENT_KEYS or key == "schema")
    sent = {key: attempt(partial(as_json, entries[key], key)) for key in keys}
    unknown = {key: each for key, each in sent.items() if isinstance(each, Unknown)}
    if "name" in unknown and unknown.keys() & {"description", "schema"}:
        # It only passes on definitions that are written elsewhere.
        return
    blanks = {key: "?" if key == "name" else None for key in unknown}
    if definition := definition_of(sent | blanks):
        held = (entries.get(key) for key in _FUNCTION_KEYS)
        yield Handwritten(
            definition._replace(name="") if "name" in unknown else definition,
            node,
            point,
            next((each.reason for each in unknown.values()), ""),
            tuple(objects.called),
            next((each.binding for each in held if isinstance(each, Function)), None),
        )


def _members(objects: ObjectInterpreter, own: Instance) -> dict[str, Any] | None:
    """Return the name, description and schema of an instance that has all three."""
    members = [*_member_names(objects.names, own.cls), *own.attributes]

    def read(name: str) -> Any:
        passed = _passed_out(objects.names, own.cls).get(name)
        value = objects.evaluate(*passed) if passed else objects.attribute(own, name)
        if isinstance(value, type) and issubclass(value, BaseModel):
            value = objects.attribute(value, "model_json_schema")
        return value() if callable(value) and not isinstance(value, type) else value

    entries = {key: own.attributes[key] for key in _FUNCTION_KEYS if key in own.attributes}
    for key, pattern in _MEMBERS.items():
        if not (name := next(filter(pattern.fullmatch, members), None)):
            return None
        entries[key] = attempt(partial(read, name))
    return entries if entries["schema"] is not None else None
