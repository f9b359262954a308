"""The statements of a scope, and the names that each of them bears on."""

from __future__ import annotations

import ast
from functools import cached_property

from .trees import BLOCKS, header

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    # A compound statement, and the name of one of its blocks.
    Condition = tuple[ast.AST, str]

# Bound by a star import, and by code that reaches into the module's namespace.
ANY_NAME = "*"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
_REFLECTION = ("globals", "vars", "locals")
# These methods of a server or agent start it or add one item. They leave its other tools alone.
_HARMLESS_METHODS = frozenset({
    "add_function", "add_prompt", "add_resource", "add_tool", "ainvoke", "astream", "invoke",
    "prompt", "resource", "run", "run_async", "run_stream", "run_sync", "stream", "tool",
    "tool_plain",
})  # fmt: skip


class Statement:
    """A simple statement, the header of a compound one, or a definition.

    Attributes:
        conditions: The blocks that it is inside, within its scope.
        name: The name of a definition, or else "".
    """

    def __init__(self, node: ast.AST, conditions: tuple[Condition, ...]) -> None:
        self.node = node
        self.conditions = conditions
        self.name = node.name if isinstance(node, DEFINITIONS) else ""

    @cached_property
    def body(self) -> list[Statement]:
        """The statements of a definition."""
        return list(statements_of(vars(self.node)["body"]))

    @cached_property
    def imports(self) -> dict[str, str]:
        """Each name that it imports, with an import of that name alone."""
        match self.node:
            case ast.ImportFrom(module, names, level):
                origin = "." * level + (module or "")
                return {each.asname or each.name: f"{origin}:{each.name}" for each in names}
            case ast.Import(names):
                # `import a.b` binds `a`, just as `import a.c` does.
                tops = ((each, each.name.partition(".")[0]) for each in names)
                return {a.asname or top: a.name if a.asname else top for a, top in tops}
        return {}

    @cached_property
    def changed(self) -> set[str]:
        """The names that it binds, assigns through or calls a method of."""
        names = set(self.imports)
        for node in self._nodes:
            if type(getattr(node, "ctx", None)) in (ast.Store, ast.Del):
                names.update(_path(node))
            elif isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar):
                names.add(node.name or "")
            elif isinstance(node, ast.MatchMapping):
                names.add(node.rest or "")
        match self.node:
            case ast.Global(declared) | ast.Nonlocal(declared):
                names.update(declared)
            case ast.Expr(ast.Call(ast.Name("setattr" | "delattr"))):
                names |= self.passed
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), method))) if (
                method in _HARMLESS_METHODS
            ):
                pass
            case ast.Expr(ast.Call(ast.Attribute() | ast.Subscript() as callee)):
                names.update(_path(callee)[:1])
            case ast.Expr(ast.Call(ast.Name("exec"))):
                names.add(ANY_NAME)
        return names

    @cached_property
    def passed(self) -> set[str]:
        """The names, attributes and keywords that it does more with than call.

        A call for its effect, such as `register(...)`, also has the name `register()`.
        """
        called = set()
        for callee in (each.func for each in self._nodes if isinstance(each, ast.Call)):
            called.add(callee)
            if isinstance(callee, ast.Attribute) and callee.attr in _HARMLESS_METHODS:
                called.add(callee.value)
        fields = (vars(each) for each in self._nodes if each not in called)
        names = {name for f in fields if (name := f.get("id") or f.get("attr") or f.get("arg"))}
        match self.node:
            case ast.Expr(ast.Call(ast.Name(function))):
                names.add(f"{function}()")
        return names

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        """Its node and those inside it, less its blocks and the variables of comprehensions."""
        found = [self.node]
        for node in found:
            if isinstance(node, ast.comprehension):
                found += node.iter, *node.ifs
            elif not isinstance(node, ast.Constant | ast.Name):
                for value in (header(node) if node is self.node else vars(node)).values():
                    items = value if isinstance(value, list) else (value,)
                    found += (each for each in items if isinstance(each, ast.AST))
        return found


def statements_of(
    block: Iterable[ast.AST], conditions: tuple[Condition, ...] = ()
) -> Iterator[Statement]:
    """Yield a scope's statements, with those of each `if`, `try` and loop in their place."""
    for node in block:
        yield Statement(node, conditions)
        for name in () if isinstance(node, DEFINITIONS) else BLOCKS:
            if inner := getattr(node, name, None):
                yield from statements_of(inner, (*conditions, (node, name)))


def _path(node: ast.AST) -> list[str]:
    """List the names in a chain such as `a.b[0].c`, from the left."""
    names = []
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Attribute):
            names.append(node.attr)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in _REFLECTION:
            return [ANY_NAME]
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id, *reversed(names)] if isinstance(node, ast.Name) else names[::-1]
