"""Makes the edits that add a type hint, where the function's own source shows what it is."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from . import nodes
from .edits import Edit, FunctionSource
from .walk import is_none, walk

# A name as it is written, which may differ from the node's: Python normalises and mangles names.
_WRITTEN_NAME = re.compile(r"[^\s=#\\]+")


def hint_from_default(function: FunctionSource, param: nodes.Param) -> Iterator[Edit]:
    """Give a parameter the type of its default, if that is a literal."""
    hint = param.default and not param.annotation and _literal_type(param.default)
    name = _WRITTEN_NAME.match(function.text, param.start)
    if not (hint and name) or _bound_names(function.tree) & set(re.findall(r"\w+", hint)):
        return
    if equals := re.compile(r"=(?=\S)").match(function.text, name.end()):
        yield Edit(*equals.span(), f": {hint} = ")
    else:
        yield Edit(name.end(), name.end(), f": {hint}")


def none_as_return_hint(function: FunctionSource) -> Iterator[Edit]:
    """Add `-> None`, unless the function gives a value or is a stub."""
    definition = function.node
    match definition.body:
        case (*_, nodes.Raise()) | (nodes.ExprStatement(nodes.EllipsisLiteral()),):
            return
    for node in walk(*definition.body):
        gives_value = isinstance(node, nodes.Return) and node.value and not is_none(node.value)
        if gives_value or isinstance(node, nodes.Yield):
            return
    if definition.returns is None:
        end = function.text.rindex(")", 0, definition.header_end) + 1
        yield Edit(end, end, " -> None")


def _literal_type(value: nodes.Expr | None) -> str | None:
    match value:
        case nodes.Constant(str() | int() | float() as literal) | nodes.Bytes(literal):
            return type(literal).__name__
        case nodes.UnaryOp("-" | "+", nodes.Constant(int() | float() as number)):
            return type(-number).__name__
        case nodes.List(()) | nodes.Tuple(()) | nodes.Dict(()):
            return type(value).__name__.lower()
        case nodes.List(items) | nodes.Set(items) if item := _common_type(items):
            return f"{type(value).__name__.lower()}[{item}]"
        case nodes.Tuple(items) if item := _common_type(items):
            return f"tuple[{item}, ...]"
        case nodes.Dict(pairs):
            key = _common_type([pair.key for pair in pairs])
            item = _common_type([pair.value for pair in pairs])
            return key and item and f"dict[{key}, {item}]"
    return None


def _common_type(values: Sequence[nodes.Expr | None]) -> str | None:
    types = set(map(_literal_type, values))
    return types.pop() if len(types) == 1 else None


@lru_cache(maxsize=1)
def _bound_names(tree: nodes.SyntaxTree) -> set[str]:
    """Return the names that a file binds. One may hide a builtin, as a tool named `list` does."""
    found = set()
    for node in walk(*tree.body, into_definitions=True):
        match node:
            case nodes.Definition(name) | nodes.Assign((nodes.Name(name), *_)):
                found.add(name)
            case nodes.ImportFrom(name=name, alias=alias):
                found.add(alias or name)
    return found
