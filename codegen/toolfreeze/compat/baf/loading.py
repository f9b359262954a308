"""Imports a file or a folder of files, and finds the public callables that they define."""

import inspect
import itertools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, ModuleType

from ...runtime.failures import describe
from ..handles import AnyFunction, name_of
from .tool import ToolError

_numbers = itertools.count()


def callables_in(path: str | os.PathLike[str]) -> list[tuple[str, AnyFunction]]:
    """List the public callables with their tool names: by file, then alphabetically."""
    root = Path(path)
    if not root.exists():
        raise FileNotFoundError(f"load_tools: path does not exist: {os.fspath(path)}")
    files = sorted(filter(Path.is_file, root.glob("*.py"))) if root.is_dir() else [root]
    # All are compiled first, so that a syntax error is found before any file has run.
    compiled = {file: _compile(file) for file in files}
    return [each for file, code in compiled.items() for each in _public(_run(file, code))]


@contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as problem:
        raise ToolError(f"load_tools: {file} could not be loaded: {describe(problem)}") from problem


def _compile(file: Path) -> CodeType:
    with _blaming(file):
        return compile(file.read_bytes(), file.absolute(), "exec", dont_inherit=True)


def _run(file: Path, code: CodeType) -> ModuleType:
    # Its own name could shadow a real module. Pydantic looks for annotations in sys.modules.
    module = ModuleType(f"_baf_tools_{next(_numbers)}_{file.stem}")
    module.__file__ = code.co_filename
    sys.modules[module.__name__] = module
    folder = os.path.dirname(code.co_filename)
    sys.path.append(folder)
    try:
        with _blaming(file):
            exec(code, vars(module))
    except ToolError:
        del sys.modules[module.__name__]
        raise
    finally:
        sys.path.remove(folder)
    return module


def _public(module: ModuleType) -> Iterator[tuple[str, AnyFunction]]:
    seen = set()
    for binding, each in sorted(vars(module).items()):
        is_function = callable(each) and not (inspect.isclass(each) or binding.startswith("_"))
        is_own = is_function and getattr(each, "__module__", None) == module.__name__
        if is_own and id(each) not in seen:
            seen.add(id(each))
            name = name_of(each, binding)
            # A lambda has no name of its own, and a wrapper or a closure may have another's.
            is_borrowed = "<" in getattr(each, "__qualname__", "") and name == each.__name__
            yield binding if is_borrowed else name, each
