"""Finds the tool definitions that a module writes by hand: as dicts, as calls or as classes."""

from __future__ import annotations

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
from ..evaluate.objects import Function, Instance, ObjectInterpreter, Unknown, attempt
from ..evaluate.scopes import ClassBinding, DefinitionBinding, FunctionBinding, ProgramPoint, Scope
from ..schema.handwritten import SCHEMA_KEYS, WRAPPER_KEYS, ToolDefinition, definition_of, unwrapped
from ..source import nodes
from ..source.nodes import Call, Constant, Expr, Node
from ..source.project_index import ITEM, SET, VALUE
from ..source.walk import children, last_name
from . import sites
from .candidates import Handwritten
from .declarations import expressions
from .flow.records import Site
from .tool_classes import base_of, is_abstract, only_raises

_WORDS = (*SCHEMA_KEYS, "description")
_SHAPE = re.compile(rf"\b(?:{'|'.join(SCHEMA_KEYS)})\b")
# The members of a tool class, and the method that runs it, in order of preference.
_NAME = re.compile(r"(?i)(get_)?(tool_)?name")
_DESCRIPTION = re.compile(r"(?i)(get_)?(tool_)?description")
_SCHEMA = re.compile(
    r"(?i)(get_)?(tool_)?(parameters|params|((args?|input|json|param\w*)_?)?schema"
    r"|(args?|input|param\w*)_(model|class))"
)
_RUNS = ("execute", "run", "run_tool", "call", "invoke", "handle", "__call__", "_execute", "_run")
_FUNCTION_KEYS = ("function", "func", "fn", "handler", "callable", "callback", "execute", "run")
# What the model is sent. A definition may also hold its function, or anything else of the app's.
_SENT = re.compile(
    r"name|title|description|schema|strict|annotations|_?meta|output_?[sS]chema|input_examples"
    r"|allowed_callers|cache_control|defer_loading|eager_input_streaming"
)


def as_json(value: Any, route: str = "value") -> Any:
    """Copy an evaluated value as JSON data. Raises NotStaticError, which names the part."""
    if isinstance(value, dict | MappingProxyType) and all(isinstance(k, str) for k in value):
        return {as_json(key): as_json(item, as_json(key)) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(each, route) for each in value]
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value.value if isinstance(value, Enum) else value))
    reason = value.reason if isinstance(value, Unknown) else "it is not JSON data"
    raise NotStaticError(f"its {route}: {reason}")


def handler_at(names: Names, site: Site) -> FunctionBinding | None:
    """Return the handler that a low-level server's decorator or keyword at a site registers."""
    _, point = sites.expression_at(names, site)
    if not 0 <= point.at < len(point.scope.statements):
        return None
    statement = point.scope.statements[point.at][1]
    found: list[object] = [each for each in point.scope.definitions if each.node is statement]
    waiting: list[Node] = [statement] * (not found)
    for node in waiting:
        if isinstance(node, nodes.Keyword) and node.start <= site.start < node.end:
            found = [names.symbol(node.value, point)]
        waiting += children(node)
    return next((each for each in found if isinstance(each, FunctionBinding)), None)


def returned_by(objects: ObjectInterpreter, function: FunctionBinding, own: object = None) -> Any:
    """Run a function with unknown arguments, or with `own` as its first. Raises NotStaticError."""
    names = [each.name for each in function.node.params]
    given: dict[str, Any] = {each: Unknown(f"{each} is known only at run time") for each in names}
    if own:
        given |= dict.fromkeys(names[:1], own)
    return Function(objects, function, function.point).run(given)


class HandwrittenFinder:
    """Walks the scopes of a module, and evaluates whatever has the keys of a definition."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._names = interpreter.names

    def scope(self, scope: Scope, variables: dict[str, Any] | None = None) -> list[Handwritten]:
        found: list[Handwritten] = []
        for point, statement in scope.statements:
            for root in expressions(statement):
                if self._has_definition(root, point) and not _is_module_spec(statement):
                    found += self._statement(root, point.having(variables or {}))
        for each in scope.definitions:
            if isinstance(each, ClassBinding):
                found += self._class(each)
            elif isinstance(each, FunctionBinding) and scope.kind != "class":
                found += self._function(each, None)
        return found

    def _has_definition(self, node: Node, point: ProgramPoint) -> bool:
        inside = (self._has_definition(each, point) for each in children(node))
        return self._is_definition(node, point) or any(inside)

    def _is_definition(self, node: Node, point: ProgramPoint) -> bool:
        """Whether a node has the keys of a definition, or calls a helper that may write one."""
        if unwrapped(_keys(node)) is not None:
            return not (isinstance(node, Call) and self._is_frameworks(node, point))
        match node:
            case Call(called, args, keywords) if len(args) + len(keywords) > 1:
                first = [*args, *(each.value for each in keywords)][0]
                if isinstance(first, Constant) or "tool" in last_name(called).lower():
                    helper = self._names.symbol(called, point)
                    return isinstance(helper, DefinitionBinding) and self._may_write(helper)
        return False

    def _is_frameworks(self, call: Call, point: ProgramPoint) -> bool:
        """Whether a call makes a framework's tool of a function, which is read as a marker."""
        symbol = self._names.symbol(call.func, point)
        if isinstance(symbol, ClassBinding) and base_of(self._names, symbol):
            return True
        framework = symbol and is_outside(symbol) and frameworks.owner(symbol.dotted)
        return bool(framework) and any(each.name in _FUNCTION_KEYS for each in call.keywords)

    def _may_write(self, binding: DefinitionBinding) -> bool:
        if frameworks.is_own_source(binding.dotted):
            return False
        text = sites.text_of(self._names, binding.node, binding.point)
        return "description" in text and bool(_SHAPE.search(text))

    def _statement(self, root: Node, point: ProgramPoint) -> Iterator[Handwritten]:
        """Read the definitions in a statement, once for each turn of the loops around it."""
        objects, scope = ObjectInterpreter(self._interpreter), point.scope
        around = (scope.statements[each.start.at][1] for each in point.guards if not each.arm)
        loops = [each for each in around if isinstance(each, nodes.For)]
        clauses = tuple(nodes.ForClause(each.target, each.iterable, ()) for each in loops)
        for each in self._repeated(objects, root, clauses, point):
            change = isinstance(each.definition, ToolDefinition) and _change(objects, each)
            yield each._replace(definition=f"its value: it {change}") if change else each

    def _repeated(
        self,
        objects: ObjectInterpreter,
        node: Node,
        clauses: tuple[nodes.ForClause, ...],
        point: ProgramPoint,
    ) -> Iterator[Handwritten]:
        turns = attempt(lambda: list(objects.iterations(clauses, point)))
        for inside in [point] if isinstance(turns, Unknown) else turns:
            yield from self._expression(objects, node, inside)

    def _expression(
        self, objects: ObjectInterpreter, node: Node, point: ProgramPoint
    ) -> Iterator[Handwritten]:
        found: list[Handwritten] = []
        if isinstance(node, nodes.Dict | Call) and self._is_definition(node, point):
            objects.restart()
            found += _tools_in(objects, objects.attempt(node, point), node, point)
            if isinstance(node, Call) and not found:
                # It may register what it is given, and return nothing.
                given = attempt(partial(objects.keywords, node.keywords, point))
                found += _tools_in(objects, given, node, point)
        elif isinstance(node, nodes.Comprehension):
            found += self._repeated(objects, node.item, node.clauses, point)
            node = nodes.List(tuple(each.iterable for each in node.clauses))
        inside = (self._expression(objects, each, point) for each in children(node))
        return iter(found) if found else chain.from_iterable(inside)

    def _function(self, function: FunctionBinding, own: Instance | None) -> list[Handwritten]:
        """Read what a function writes. What it returns is exact, however its body changes it."""
        if not function.node.may_mention(*_WORDS, "tool"):
            return []
        variables = {each.name: own for each in function.node.params[:1] if own}
        written = self.scope(function.inner, variables)
        if not any(self._has_definition(s, p) for p, s in function.inner.statements):
            return written
        objects = ObjectInterpreter(self._interpreter)
        value = attempt(lambda: returned_by(objects, function, own))
        returned = _tools_in(objects, value, function.node, function.point)
        exact = {each.name: each for each in returned if each.name}
        places = {each.name: each for each in written}
        return [
            *(each for each in written if each.name not in exact and (each.name or not exact)),
            *(
                each._replace(node=places[name].node, point=places[name].point)
                if name in places
                else each
                for name, each in exact.items()
            ),
        ]

    def _class(self, cls: ClassBinding) -> list[Handwritten]:
        """Read the definitions that a class's methods write, or else the one that it is itself."""
        names, found = self._names, self.scope(cls.inner)
        methods = [each for each in cls.inner.definitions if isinstance(each, FunctionBinding)]
        may_be_tool = any(map(_DESCRIPTION.fullmatch, cls.inner.bindings)) or any(
            each.node.may_mention("description", "__init__") for each in methods
        )
        if not (may_be_tool or any(each.node.may_mention(*_WORDS) for each in methods)):
            return found
        if base_of(names, cls):
            return found
        objects = ObjectInterpreter(self._interpreter)
        own = attempt(lambda: objects.instance(cls))
        if isinstance(own, Unknown):
            own = Instance(cls)
        found += (each for method in methods for each in self._function(method, own))
        if not any(each.name for each in found) and may_be_tool:
            found = self._inherited(own) or list(_tools_in(objects, own, cls.node, cls.point))
        if len({each.name for each in found}) != 1:
            return found
        runs = (each for name in _RUNS for each in names.class_attribute(cls, name)[-1:])
        methods = [each for each in runs if isinstance(each, FunctionBinding)]
        method = next((e for e in methods if not (is_abstract(e) or only_raises(e))), None)
        if methods and not method:
            return []
        helpers = (*objects.functions, *found[0].helpers)
        return [found[0]._replace(helpers=helpers, function=method, owner=cls)]

    def _inherited(self, own: Instance) -> list[Handwritten]:
        """Read the definition that a method of a base class writes for an instance."""
        for base in self._names.project_classes(own.cls)[1:]:
            for method in base.inner.definitions:
                if (
                    isinstance(method, FunctionBinding)
                    and self._names.class_attribute(own.cls, method.name) == [method]
                    and self._may_write(method)
                    and len(found := self._function(method, own)) == 1
                    # A name that the base class writes out is that class's own tool.
                    and not self._function(method, None)
                ):
                    return [found[0]._replace(node=own.cls.node, point=own.cls.point)]
        return []


def _keys(node: Node) -> dict[str, Any] | None:
    """Return the keys of a dict or the keywords of a call, and those of each value in turn."""
    if isinstance(node, nodes.Dict):
        pairs = [(e.key.value, e.value) for e in node.items if isinstance(e.key, Constant)]
    elif isinstance(node, Call):
        pairs = [(each.name, each.value) for each in node.keywords]
    else:
        return None
    return {str(key): _keys(value) if key in WRAPPER_KEYS else None for key, value in pairs}


def _is_module_spec(statement: nodes.Statement) -> bool:
    targets = [*getattr(statement, "targets", ()), getattr(statement, "target", nodes.Opaque())]
    return not frameworks.MODULE_SPECS.isdisjoint(map(last_name, targets))


def _tools_in(
    objects: ObjectInterpreter, value: Any, node: Node, point: ProgramPoint
) -> Iterator[Handwritten]:
    """Yield the definition that a value is, or those that it lists."""
    entries = _members(objects, value) if isinstance(value, Instance) else unwrapped(value)
    if entries is None:
        items = value.get("tools", ()) if isinstance(value, dict) else value
        for each in items if isinstance(items, list | tuple) else ():
            yield from _tools_in(objects, each, node, point)
        return
    sent = {k: attempt(partial(as_json, v, k)) for k, v in entries.items() if _SENT.fullmatch(k)}
    unknown = {key: each for key, each in sent.items() if isinstance(each, Unknown)}
    if "name" in unknown and unknown.keys() & {"description", "schema"}:
        # It only passes on definitions that are written elsewhere.
        return
    try:
        stand_ins = {key: "?" if key == "name" else None for key in unknown}
        definition: ToolDefinition | str | None = definition_of(sent | stand_ins)
    except (ValueError, AttributeError) as problem:
        definition = f"its options: {problem}"
    if definition:
        held = (entries.get(key) for key in _FUNCTION_KEYS)
        yield Handwritten(
            "" if "name" in unknown else sent["name"],
            next((each.reason for each in unknown.values()), definition),
            node,
            point,
            tuple(objects.functions),
            next((each.binding for each in held if isinstance(each, Function)), None),
        )


def _members(objects: ObjectInterpreter, own: Instance) -> dict[str, Any] | None:
    """Return the name, description and schema of an instance that has all three."""
    classes = objects.names.project_classes(own.cls)
    members = dict.fromkeys(chain(own.attributes, *(each.inner.bindings for each in classes)))

    def read(name: str) -> Any:
        value = objects.attribute(own, name)
        if isinstance(value, type) and issubclass(value, BaseModel):
            value = objects.attribute(value, "model_json_schema")
        return value() if callable(value) and not isinstance(value, type) else value

    entries = {key: own.attributes[key] for key in _FUNCTION_KEYS if key in own.attributes}
    for key, pattern in {"name": _NAME, "description": _DESCRIPTION, "schema": _SCHEMA}.items():
        if not (name := next(filter(pattern.fullmatch, members), None)):
            return None
        entries[key] = attempt(partial(read, name))
    return entries if entries["schema"] is not None else None


def _change(objects: ObjectInterpreter, tool: Handwritten) -> str | None:
    """Find code that changes a definition in place, through the name that it is assigned to."""
    scope, at = tool.point.scope, tool.point.at
    named = (each for bindings in scope.bindings.values() for each in bindings)
    binding = next((each for each in named if each.point.at == at), None)
    value: Expr | None = getattr(binding, "value", None)
    if not (binding and value) or scope.kind == "function":
        return None
    route = [] if value is tool.node else [VALUE if isinstance(value, nodes.Dict) else ITEM]
    routes = [route, [*route, VALUE + "function"]]
    changes = [(*each, SET, key) for each in routes for key in ("name", *_WORDS)]
    parts = [(), (VALUE,), (VALUE, VALUE), (VALUE, VALUE, VALUE)]
    changes += [
        (*e, VALUE + key, *part, SET) for e in routes for key in SCHEMA_KEYS for part in parts
    ]
    return next(iter(objects.changes.all(binding, changes, True)), None)
