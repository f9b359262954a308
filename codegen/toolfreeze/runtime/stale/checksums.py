"""Compute the checksum of chosen declarations in a module's source.

A selector is a dotted path from the module to a name, such as `Cart.add`. It selects every
statement of that scope which binds the name, assigns through it or calls one of its methods, so an
added statement changes the checksum as an edited one does. Of a function it covers the decorators,
the signature, the docstring and a `# toolfreeze: skip`. A suffix selects more:

    :fields   the body of a class, less its undecorated methods
    :body     the body of a function or class, less the bodies of the functions in it
    :uses     the statements that pass the name on, such as a registration
    :order    its place among the star imports, which may otherwise be sorted freely

`__all__:name` selects less: only whether that list has the name.

Two kinds of selector select nothing. `Agent(instructions)` or `Agent(0)` leaves that argument out
of the selected statements, because it has no bearing on a tool. `try` says that the module
imports one of the others under a `try`, so that no error would show that it has gone.
"""

from __future__ import annotations

import ast
import re
from binascii import crc32
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import groupby

from .trees import BLOCKS, docstring, header, written

FIELDS, BODY, USES, ORDER = "fields", "body", "uses", "order"
OPTIONAL = "try"
_SKIP = re.compile(r"#\s*toolfreeze:\s*skip\b")
# The position of an import that alone binds its name. Such imports may be sorted freely.
_ANYWHERE = -1
# Bound by a star import, and by code that reaches into the module's namespace.
ANY_NAME = "*"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_REFLECTION = ("globals", "vars", "locals")
# These methods of a server or agent start it or add one item. They leave its other tools alone.
_HARMLESS_METHODS = frozenset({
    "add_function", "add_prompt", "add_resource", "add_tool", "ainvoke", "astream", "invoke",
    "prompt", "resource", "run", "run_async", "run_stream", "run_sync", "stream", "tool",
    "tool_plain",
})  # fmt: skip
# A compound statement, and the name of one of its blocks.
Condition = tuple[ast.AST, str]


class Statement:
    """A simple statement, the header of a compound one, or a definition.

    Attributes:
        conditions: The blocks that it is inside, within its scope.
        name: The name of a definition, or else "".
    """

    def __init__(self, node: ast.AST, conditions: tuple[Condition, ...]) -> None:
        self.node = node
        self.conditions = conditions
        self.name = node.name if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else ""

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
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(), name))) if name in _HARMLESS_METHODS:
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
        statement = Statement(node, conditions)
        yield statement
        for name in () if statement.name else BLOCKS:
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


def checksum_of(texts: Iterable[str]) -> str:
    return format(crc32("\n".join(texts).encode(errors="surrogatepass")), "08x")


class ScopeIndex:
    """The statements of one scope, by the names that they bear on.

    What one tool's checksum has worked out is kept for the next.
    """

    def __init__(self, statements: list[Statement], source: str) -> None:
        self._statements = statements
        self._source = source
        self._definitions: dict[str, list[int]] = {}
        self._changes: dict[str, list[int]] = {}
        self._stars: list[int] = []
        for index, each in enumerate(statements):
            if each.name:
                self._definitions.setdefault(each.name, []).append(index)
            elif ANY_NAME in each.imports:
                self._stars.append(index)
            else:
                for name in each.changed:
                    self._changes.setdefault(name, []).append(index)
        self._inner: dict[str, ScopeIndex] = {}
        self._selected: dict[tuple[str, frozenset[str]], list[tuple[int, str]]] = {}

    @classmethod
    def of(cls, tree: ast.Module, source: str) -> ScopeIndex:
        """Outline a module. The line endings of its source must be `\\n`."""
        return cls(list(statements_of(tree.body)), source if _SKIP.search(source) else "")

    def checksum(self, selectors: Collection[str]) -> str:
        by_scope: dict[str, list[str]] = {}
        skipped = frozenset(each for each in selectors if each.endswith(")"))
        for selector in selectors:
            if selector not in skipped:
                path, _, name = selector.rpartition(".")
                by_scope.setdefault(path, []).append(name)
        lines = []
        for path, names in sorted(by_scope.items()):
            scope = self
            for name in filter(None, path.split(".")):
                scope = scope._scope(name)
            stars = {_import(scope._statements[at], ANY_NAME, skipped) for at in scope._stars}
            lines += [path, *sorted(stars), *scope._lines(names, skipped)]
        return checksum_of(lines)

    def _scope(self, name: str) -> ScopeIndex:
        if name not in self._inner:
            bodies = (self._statements[index].body for index in self._definitions.get(name, ()))
            self._inner[name] = ScopeIndex([each for body in bodies for each in body], self._source)
        return self._inner[name]

    def _lines(self, selectors: list[str], skipped: frozenset[str]) -> list[str]:
        for selector in selectors:
            if (selector, skipped) not in self._selected:
                # Importing a second module of one package does not bind its name anew.
                runs = groupby(sorted(self._select(selector, skipped)), key=_unless_repeated)
                found = [next(run) for _, run in runs]
                if len(found) == 1 and self._statements[found[0][0]].imports:
                    found = [(_ANYWHERE, found[0][1])]
                self._selected[selector, skipped] = found
        groups = [self._selected[selector, skipped] for selector in selectors]
        lines = [line for _, line in sorted(each for group in groups for each in group)]
        # Order matters only where a name has several statements.
        return lines if any(len(group) > 1 for group in groups) else sorted(lines)

    def _select(self, selector: str, skipped: frozenset[str]) -> Iterator[tuple[int, str]]:
        name, _, extent = selector.partition(":")
        for index in self._definitions.get(name, ()):
            yield index, self._checksum(self._statements[index], skipped, extent)
        if name == "__doc__" and self._statements:
            yield 0, docstring(self._statements[0].node) or ""
        for index in self._stars if extent == ORDER else ():
            yield index, _import(self._statements[index], ANY_NAME, skipped)
        uses = self._uses.get(name, ()) if extent == USES or name == "__all__" else ()
        for index in {*self._changes.get(name, ()), *self._changes.get(ANY_NAME, ()), *uses}:
            statement = self._statements[index]
            if name in statement.imports:
                yield index, _import(statement, name, skipped)
            elif name == "__all__" and extent not in ("", USES) and (listed := _listed(statement)):
                yield index, f"{extent in listed} {_conditions(statement, skipped)}"
            else:
                yield index, self._checksum(statement, skipped)
        for index, function in self._called:
            for statement in _changes_by(function, name):
                yield index, self._checksum(statement, skipped)

    @cached_property
    def _uses(self) -> dict[str, list[int]]:
        uses: dict[str, list[int]] = {}
        for index, each in enumerate(self._statements):
            for name in () if each.name else each.passed:
                uses.setdefault(name, []).append(index)
        return uses

    @cached_property
    def _called(self) -> list[tuple[int, Statement]]:
        """Each call such as `load()` that runs with this scope, and the function that it calls."""
        called = []
        for index, each in enumerate(self._statements):
            match each.node:
                case ast.Expr(ast.Call(ast.Name(name))) if name in self._definitions:
                    if "__name__" not in "".join(_conditions(each, ())):
                        called += [(index, self._statements[at]) for at in self._definitions[name]]
        return called

    def _checksum(self, statement: Statement, skipped: frozenset[str], extent: str = "") -> str:
        """Return the checksum of a statement, with as much of its body as `extent` selects."""
        node = statement.node
        texts = [*_conditions(statement, skipped), written(node, skipped)]
        if isinstance(node, FUNCTIONS):
            texts.append(docstring(node.body[0]) or "")
            if self._source and self._is_skipped(node):
                texts.append("skip")
        if extent == BODY or (extent == FIELDS and isinstance(node, ast.ClassDef)):
            members = [each for each in statement.body if extent == BODY or not _is_plain(each)]
            # An import sorter works inside functions too.
            texts += sorted({_import(m, name, skipped) for m in members for name in m.imports})
            texts += [self._checksum(each, skipped, FIELDS) for each in members if not each.imports]
        return checksum_of(texts)

    def _is_skipped(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        """Whether a `# toolfreeze: skip` stands in a function's header, or on the line above."""
        lines = ["", *self._source.split("\n")]
        first, last = _first_line(function), _first_line(function.body[0])
        first -= lines[first - 1].lstrip().startswith("#")
        # Unless the body starts on the header's last line.
        if not lines[last][: function.body[0].col_offset].strip():
            last -= 1
        return any(map(_SKIP.search, lines[first : last + 1]))


def _conditions(statement: Statement, skipped: Collection[str]) -> list[str]:
    return [f"{written(node, skipped)} {block}" for node, block in statement.conditions]


def _import(statement: Statement, name: str, skipped: Collection[str]) -> str:
    return " ".join(["import", statement.imports[name], name, *_conditions(statement, skipped)])


def _listed(statement: Statement) -> list[object]:
    """Return the items of an assigned list or tuple, if all of them are literals."""
    match statement.node:
        case ast.Assign(value=value) | ast.AnnAssign(value=value):
            items = getattr(value, "elts", ())
            if all(isinstance(each, ast.Constant) for each in items):
                return [each.value for each in items]
    return []


def _unless_repeated(selected: tuple[int, str]) -> object:
    return selected[1] if selected[1].startswith("import ") else selected


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _changes_by(function: Statement, name: str) -> list[Statement]:
    """List the statements of a function that change a name from outside it."""
    found = [each for each in function.body if not each.name and name in each.changed]
    if not found or any(isinstance(each.node, ast.Global) for each in found):
        return found
    is_local = any(
        getattr(each, "arg", None) == name
        or (isinstance(each, ast.Name) and each.id == name and isinstance(each.ctx, ast.Store))
        for each in ast.walk(function.node)
    )
    return [] if is_local else found


def _is_plain(member: Statement) -> bool:
    """Whether a member of a class is a method that is neither decorated nor special."""
    node = member.node
    return isinstance(node, FUNCTIONS) and not (node.decorator_list or node.name.endswith("__"))
