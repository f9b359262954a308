"""Evaluates a live function's annotations, with what its module imports only for type checkers."""

import ast
import inspect
import sys
import typing
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import PydanticUndefinedAnnotation

from ..runtime.validation.adapter import adapter_for, hint_of


def evaluate(function: Any, annotation: Any) -> Any:
    """Evaluate an annotation. Raises NameError for a name that cannot be found."""
    if isinstance(annotation, type) and typing.get_origin(annotation) is None:
        return annotation
    while True:
        try:
            return hint_of(function, annotation)
        except NameError as problem:
            module = function.__globals__.get("__name__", "")
            if not _run_deferred_import(module, problem.name or ""):
                raise


def complete(hint: Any) -> None:
    """Import what the classes in a type need in order to be validated."""
    while True:
        try:
            adapter_for(hint)
        except PydanticUndefinedAnnotation as problem:
            modules = set(_modules(hint, {}))
            if not [each for each in modules if _run_deferred_import(each, problem.name or "")]:
                raise
        else:
            return


def _modules(hint: Any, seen: dict[int, Any]) -> Iterator[str]:
    if id(hint) in seen:
        return
    seen[id(hint)] = hint
    below = list(typing.get_args(hint))
    if isinstance(hint, type):
        for cls in hint.__mro__:
            yield cls.__module__
            scope = vars(sys.modules.get(cls.__module__, cls))
            for annotation in inspect.get_annotations(cls).values():
                text = getattr(annotation, "__forward_arg__", annotation)
                names = ast.walk(ast.parse(text, mode="eval")) if isinstance(text, str) else ()
                below += [annotation, *(scope.get(n.id) for n in names if isinstance(n, ast.Name))]
    for each in below:
        yield from _modules(each, seen)


def _run_deferred_import(module_name: str, name: str) -> bool:
    """Run the import or alias of `name` that a module keeps under TYPE_CHECKING, if it has one."""
    module = sys.modules.get(module_name)
    if module is None or hasattr(module, name):
        return False
    try:
        tree = ast.parse(inspect.getsource(module))
    except (OSError, TypeError):
        return False
    for branch in tree.body:
        if isinstance(branch, ast.If) and ast.unparse(branch.test).endswith("TYPE_CHECKING"):
            for node in branch.body:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    node.names = [
                        a for a in node.names if (a.asname or a.name.partition(".")[0]) == name
                    ]
                    is_wanted = bool(node.names)
                else:
                    is_wanted = ast.unparse(node).startswith((f"{name} =", f"{name}:"))
                if is_wanted:
                    with suppress(ImportError):
                        exec(compile(ast.Module([node], []), "<late import>", "exec"), vars(module))
    return hasattr(module, name)
