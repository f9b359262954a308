"""Find the parts of an existing MCP server that are not tools, and so are not served.

It reads the source with the standard library's parser. Importing it would run the user's code at
every launch, and the build's parser takes longer to load than this takes to run.
"""

import ast
import os
import re
import tokenize
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..frameworks import fastmcp, mcp_sdk, mcp_sdk_v1, owner
from ..frameworks.roles import each
from ..source.imports import File, imports_in

_FRAMEWORKS = (fastmcp.FRAMEWORK, mcp_sdk.FRAMEWORK, mcp_sdk_v1.FRAMEWORK)
_SERVERS = frozenset(server.name for framework in _FRAMEWORKS for server in framework.containers)

# The kind of feature that each of a server's decorators, methods and keywords registers.
_DECORATORS = {
    **each("resource", "resource list_resources list_resource_templates"),
    **each("prompt", "prompt list_prompts"),
}
_METHODS = {**each("resource", "add_resource add_resource_fn add_template"), "add_prompt": "prompt"}
_KEYWORDS = {
    "lifespan": "lifespan",
    **each("resource", "resources on_list_resources on_list_resource_templates"),
    **each("prompt", "prompts on_list_prompts"),
}
# A file without any of these is not parsed.
_HINT = re.compile(r"mcp|MCP|\.(?:add_)?(?:tool|resource|prompt|template)")


class Feature(NamedTuple):
    """A "lifespan", "resource" or "prompt", by the name of its function."""

    kind: str
    name: str
    path: str


def find_features(modules: Iterable[str], roots: tuple[str, ...]) -> list[Feature]:
    """Search these modules, and what they import from `roots`. Bad files are skipped."""
    found: list[Feature] = []
    pending = sorted(seen := set(modules))
    for module in filter(None, pending):
        for path in _files(module, roots):
            with suppress(OSError, SyntaxError, ValueError, RecursionError, MemoryError):
                with tokenize.open(path) as file:
                    text = file.read()
                if not _HINT.search(text):
                    continue
                for origin, name in imports_in(File(module, path), text):
                    new = {origin, f"{origin}.{name}".rstrip(".*")} - seen
                    seen |= new
                    pending += sorted(new)
                with warnings.catch_warnings(action="ignore"):
                    for node in ast.walk(ast.parse(text)):
                        found += [Feature(kind, name, path) for kind, name in _registered(node)]
    # Other libraries have a `Server(lifespan=...)` or a `@app.resource` too.
    return found if any(owner(name.partition(".")[0]) in _FRAMEWORKS for name in seen) else []


def _files(module: str, roots: tuple[str, ...]) -> Iterator[str]:
    for root in roots:
        stem = os.path.join(root, *module.split("."))
        yield from filter(os.path.isfile, (f"{stem}.py", os.path.join(stem, "__init__.py")))


def _registered(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield the kind and name of each feature that a definition or a call gives to a server."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            names = map(_last_name, node.decorator_list)
            yield from ((_DECORATORS[name], node.name) for name in names if name in _DECORATORS)
        case ast.Call(func=ast.Call() as decorator, args=[function]):
            if kind := _DECORATORS.get(_last_name(decorator)):
                yield kind, _label(function)
        case ast.Call(func=ast.Attribute(attr=method), args=[first, *_]) if method in _METHODS:
            yield _METHODS[method], _label(first)
        case ast.Call() if _last_name(node) in _SERVERS:
            for keyword in node.keywords:
                if keyword.arg in _KEYWORDS and not isinstance(keyword.value, ast.Constant):
                    yield _KEYWORDS[keyword.arg], _label(keyword.value)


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
