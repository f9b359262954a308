"""What a file imports, binds and mentions, and where its function bodies are.

Python's own parser tells that much in a sixth of libcst's time, and needs no slow import. It
decides only which text libcst is given, and when.
"""

import ast
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from ..runtime.stale.trees import BLOCKS, parse
from .imports import File, dynamic_imports, imports_in
from .project_index import SEPARATORS
from .text import Span, Text

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
# A comment or a string. A string that is one name is kept: it may be an annotation or an attribute.
_PROSE = re.compile(
    r"""\#.* | \"\"\"(?>(?:[^"\\]++|\\[\s\S]|"(?!""))*)\"\"\"
    | '''(?>(?:[^'\\]++|\\[\s\S]|'(?!''))*)'''
    | "(?:(\w+)|(?:[^"\\\n]++|\\[\s\S])*+)" | '(?:(\w+)|(?:[^'\\\n]++|\\[\s\S])*+)'""",
    re.VERBOSE,
)
_QUOTED_MEMBER = re.compile(r"""attr\(\s*([\w.]+),\s*["'](\w+)["']\s*(?=[,)])""")


class ImportedName(NamedTuple):
    """`from module import name as bound`, with `module` absolute. `import module` has no `name`."""

    module: str
    name: str
    bound: str
    # Whether it is under a top-level `if TYPE_CHECKING`, and so binds nothing at run time.
    is_for_types: bool = False


class Unit(NamedTuple):
    """A top-level statement other than an import. Its lists are text, which is quick to cache."""

    start: int
    end: int
    # The names that it binds or changes.
    names: str
    words: str
    is_definition: bool = False


class Outline(NamedTuple):
    text: str = ""
    # At any depth.
    imports: tuple[ImportedName, ...] = ()
    units: tuple[Unit, ...] = ()
    # The names that it calls for their effect, decorates with or assigns into, as it is imported.
    acts_on: str = ""
    # The span of each function body, after any docstring, that can be parsed alone. Outer first.
    bodies: tuple[Span, ...] = ()


def code_words(code: str) -> frozenset[str]:
    """Return the identifiers of some code, without the words of its comments and strings."""
    return frozenset(without_prose(code).encode().translate(SEPARATORS).decode().split())


def without_prose(code: str) -> str:
    """Return code without its comments and strings, and with its names as Python reads them."""
    return unicodedata.normalize("NFKC", " ".join(filter(None, _PROSE.split(code))))


def with_dots(code: str) -> str:
    """Return code with `a.b` in place of the arguments of `getattr(a, "b")` and the like."""
    return _QUOTED_MEMBER.sub(r"attr(\1.\2", code)


@lru_cache(maxsize=64)
def python_parse(text: str) -> ast.Module | None:
    """Parse a file, unless it is invalid, too deep, or too new for the running Python."""
    try:
        return parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def span(source: Text, node: Any) -> Span:
    """Return the offsets of a node. A definition starts at its first decorator."""
    first = next(iter(getattr(node, "decorator_list", ())), node)
    start = source.offset(first.lineno, first.col_offset)
    if first is not node:
        start = source.text.rindex("@", 0, start)
    return start, source.offset(node.end_lineno, node.end_col_offset)


def undocumented(node: Any) -> list[ast.stmt]:
    """Return the body of a definition, without its docstring."""
    body: list[ast.stmt] = node.body
    return body[ast.get_docstring(node, clean=False) is not None :]


def outline(file: File, source: Text, *, is_valid: bool = True) -> Outline:
    """Outline a file. If it is not `is_valid`, `source` is only a guess at its text."""
    text, tree = source.text, python_parse(source.text) if is_valid else None
    if tree is None:
        # It counts as one statement, which may bind any of its words or act on it.
        words = " ".join(code_words(text))
        found = (
            ImportedName(module, name, name or module) for module, name in imports_in(file, text)
        )
        return Outline(text, tuple(found), (Unit(0, len(text), words, words),), words)
    imports = [ImportedName(each, "", "") for each in dynamic_imports(file, text)]
    units: list[Unit] = []
    bodies: list[Span] = []
    acts_on: set[str] = set()
    for top in tree.body:
        names: set[str] = set()
        typed = _for_type_checkers(top)
        for node, depth in _statements(top):
            if isinstance(node, ast.Import):
                imports += [
                    ImportedName(each.name, "", each.asname or each.name.partition(".")[0])
                    for each in node.names
                ]
            elif isinstance(node, ast.ImportFrom):
                origin = file.absolute(node.module or "", node.level)
                imports += [
                    ImportedName(origin, each.name, each.asname or each.name, node in typed)
                    for each in node.names
                ]
            elif isinstance(node, ast.Global):
                names.update(node.names)
            elif isinstance(node, FUNCTIONS):
                bodies += _body_span(source, node)
            if not depth:
                names.update(_bound(node))
                acts_on.update(_acted_on(node))
        if not isinstance(top, ast.Import | ast.ImportFrom):
            start, end = span(source, top)
            words = " ".join(code_words(text[start:end]))
            units.append(Unit(start, end, " ".join(names), words, isinstance(top, DEFINITIONS)))
    return Outline(text, tuple(imports), tuple(units), " ".join(acts_on), tuple(bodies))


def _statements(top: ast.AST) -> Iterator[tuple[ast.AST, int]]:
    """Yield each statement in source order, with the number of definitions around it."""
    waiting = [(top, 0)]
    while waiting:
        node, depth = waiting.pop()
        yield node, depth
        if hasattr(node, "body") or hasattr(node, "cases"):
            depth += isinstance(node, DEFINITIONS)
            inner = [(each, depth) for name in BLOCKS for each in getattr(node, name, ())]
            waiting += reversed(inner)


def _for_type_checkers(node: ast.stmt) -> list[ast.stmt]:
    match node:
        case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(_, "TYPE_CHECKING"), body):
            return body
    return []


def _body_span(source: Text, function: ast.AST) -> Iterator[Span]:
    if body := undocumented(function):
        start, end = span(source, body[0])[0], span(source, body[-1])[1]
        is_on_own_line = source.text[source.text.rfind("\n", 0, start) + 1 : start].isspace()
        # Pragmas are gathered when the file is parsed.
        if is_on_own_line and end - start > 1 and source.text.find("toolfreeze:", start, end) < 0:
            yield start, end


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, DEFINITIONS):
        yield node.name
        return
    yield from _acted_on(node)
    waiting = [node]
    while waiting:
        for child in ast.iter_child_nodes(waiting.pop()):
            if isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
                yield child.id
            elif not isinstance(child, ast.stmt | ast.Constant):
                waiting.append(child)


def _acted_on(node: ast.AST) -> Iterator[str]:
    exprs: list[Any] = getattr(node, "decorator_list", [])
    match node:
        case ast.Expr(ast.Call() as expr) | ast.AugAssign(expr):
            exprs = [expr]
        case ast.Assign(targets) | ast.Delete(targets):
            exprs = [each for each in targets if not isinstance(each, ast.Name)]
    for each in exprs:
        while isinstance(each, ast.Call | ast.Attribute | ast.Subscript):
            each = each.func if isinstance(each, ast.Call) else each.value
        if isinstance(each, ast.Name):
            yield each.id
