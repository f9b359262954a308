"""Find the parts of an existing MCP server that are not tools, and so are not served.

It reads the source with the standard library's parser. Importing it would run the user's code at
every launch, and the build's parser takes longer to load than this takes to run.
"""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...frameworks import owner
from ...frameworks.mcp_features import DECORATORS, FRAMEWORKS, KEYWORDS, METHODS, SERVERS

# A file without any of these is not parsed.
_HINT = re.compile(rb"mcp|MCP|\.(?:add_)?(?:tool|resource|prompt|template)")


class Feature(NamedTuple):
    """A "lifespan", "resource" or "prompt", by the name of its function."""

    kind: str
    name: str
    path: str


def find_features(
    paths: Iterable[str], modules: Iterable[str], roots: tuple[str, ...]
) -> list[Feature]:
    """Search these files and modules, and what they import from `roots`. Bad files are skipped."""
    found: list[Feature] = []
    uses_mcp = False
    pending = sorted({*paths, *(path for module in modules for path in _files(roots, module))})
    seen = set(pending)
    while pending:
        path = pending.pop(0)
        for node in _nodes(path):
            for folders, module in _imports(node, path, roots):
                uses_mcp |= folders is roots and owner(module.partition(".")[0]) in FRAMEWORKS
                imported = set(_files(folders, module)) - seen
                seen |= imported
                pending += sorted(imported)
            found += [Feature(kind, name, path) for kind, name in _registered(node)]
    # Other libraries have a `Server(lifespan=...)` or a `@app.resource` too.
    return found if uses_mcp else []


def _nodes(path: str) -> Iterable[ast.AST]:
    try:
        with open(path, "rb") as file, warnings.catch_warnings(action="ignore"):
            source = file.read()
            return ast.walk(ast.parse(source)) if _HINT.search(source) else ()
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return ()


def _imports(
    node: ast.AST, path: str, roots: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each module that a statement may import, with the folders to look for it in."""
    if isinstance(node, ast.Import):
        yield from ((roots, alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        above = os.path.normpath(os.path.join(path, *[os.pardir] * node.level))
        folders, module = (above,) if node.level else roots, node.module or ""
        yield folders, module
        yield from ((folders, f"{module}.{alias.name}") for alias in node.names)


def _files(folders: tuple[str, ...], module: str) -> Iterator[str]:
    for folder in folders:
        stem = os.path.normpath(os.path.join(folder, *module.split(".")))
        yield from filter(os.path.isfile, (f"{stem}.py", os.path.join(stem, "__init__.py")))


def _registered(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each feature that a definition or a call gives to a server."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names = map(_last_name, node.decorator_list)
            yield from ((DECORATORS[name], node.name) for name in names if name in DECORATORS)
        case ast.Call(func=ast.Call() as decorator, args=[function]):
            if kind := DECORATORS.get(_last_name(decorator)):
                yield kind, _label(function)
        case ast.Call(func=ast.Attribute(attr=method), args=[first, *_]) if method in METHODS:
            yield METHODS[method], _label(first)
        case ast.Call() if _last_name(node) in SERVERS:
            for keyword in node.keywords:
                if keyword.arg in KEYWORDS and not isinstance(keyword.value, ast.Constant):
                    yield KEYWORDS[keyword.arg], _label(keyword.value)


def _last_name(node: ast.expr) -> str:
    """Return the `c` of `a.b.c`, `a.b.c(...)` or `a.b.c[...]`, or "" for anything else."""
    match node:
        case ast.Call(func=inner) | ast.Subscript(value=inner):
            return _last_name(inner)
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name
    return ""


def _label(node: ast.expr) -> str:
    return _last_name(node) or f"at line {node.lineno}"
