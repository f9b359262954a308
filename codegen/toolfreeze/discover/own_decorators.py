"""Reads the definition that a project's own decorator writes for the function below it."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from ..evaluate.hidden import is_outside
from ..evaluate.interpreter import Interpreter
from ..evaluate.names import Names
from ..evaluate.objects import Function, ObjectInterpreter
from ..evaluate.scopes import FunctionBinding, Scope
from ..schema.handwritten import ToolDefinition
from ..source.nodes import Expr
from ..source.walk import callee, walk
from .candidates import Candidate, Handwritten
from .handwritten import KEY, entries_in, tools_in
from .keeper import kept_by
from .sites import text_of

_READS_SIGNATURE = re.compile(r"signature\(|get_type_hints|__annotations__|argspec\(")
# A decorator that logs or traces may also write a name, a description and parameters.
_ABOUT_TOOLS = re.compile(r"""(?i)tool|input_?schema|["']properties["']""")


def built_by_decorators(
    interpreter: Interpreter, module: Scope, marked: Sequence[Candidate]
) -> Iterator[Handwritten]:
    """Yield a definition for each function that has such a decorator.

    One that makes the schema from the signature is left to be read as a marker, if it is one.
    """
    names, is_marked = interpreter.names, {each.function for each in marked}
    theirs = {each.function for each in marked if each.frameworks}
    code_of = cache(partial(_code_of, names))
    for function in dict.fromkeys([*module.definitions, *(each.function for each in marked)]):
        if not isinstance(function, FunctionBinding) or function in theirs:
            continue
        for expr in function.node.decorators:
            decorator = names.symbol(callee(expr), function.point)
            if isinstance(decorator, FunctionBinding) and (code := code_of(decorator)):
                tool = _built(ObjectInterpreter(interpreter), function, expr)
                code += "".join(text_of(names, each.node, each.point) for each in tool.helpers)
                is_marker = function in is_marked and _READS_SIGNATURE.search(code)
                if not tool.unknown or (_ABOUT_TOOLS.search(code) and not is_marker):
                    yield tool


def _code_of(names: Names, decorator: FunctionBinding) -> str:
    """Return a decorator's source with that of its helpers, or "" if they write no definition."""
    if is_outside(decorator):
        return ""
    own = text_of(names, decorator.node, decorator.point)
    beside = (each for each in decorator.point.scope.top.definitions if f"{each.name}(" in own)
    functions = [decorator, *(each for each in beside if isinstance(each, FunctionBinding))]
    texts = {each: text_of(names, each.node, each.point) for each in functions}
    bodies = (each.node.body for each, text in texts.items() if KEY.search(text))
    writes = any(entries_in(e) for body in bodies for e in walk(*body, into_definitions=True))
    return "\n".join(texts.values()) if writes else ""


def _built(objects: ObjectInterpreter, function: FunctionBinding, expr: Expr) -> Handwritten:
    point, kept = function.point, list[Any]()
    if isinstance(decorator := objects.attempt(expr, point), Function):
        kept = kept_by(decorator, [Function(objects, function, point)], {})
    found = (tool for each in kept for tool in tools_in(objects, each, expr, point) if tool.name)
    why = "the definition that its decorator builds"
    tool = next(found, Handwritten(ToolDefinition(function.name, "", {}), expr, point, why))
    return tool._replace(function=function, helpers=tuple(objects.called))
