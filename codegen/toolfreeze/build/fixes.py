"""Applies the fixes of a build's diagnostics to one source file, and saves the result."""

import contextlib
import os
import shutil
from collections.abc import Sequence

from ..checks.rules import FIXERS
from ..model import atomic_io
from ..model.diagnostics import Diagnostic
from ..model.hashing import digest
from ..source.edits import Edit, FunctionSource, edited_bytes
from ..source.errors import SourceError
from ..source.nodes import FunctionDef
from ..source.parse import parse_module
from ..source.text import Text
from ..source.walk import walk
from .interpreter_limits import deep_recursion

_CHANGED = "it changed while it was being checked: run the command again"


def fix_file(path: str, diagnostics: Sequence[Diagnostic]) -> tuple[bytes, bytes]:
    """Return a file's bytes before and after the fixes. Raises SourceError or OSError."""
    old = data = atomic_io.read(path) or b""
    if any(each.fix and each.fix.fingerprint != digest(old) for each in diagnostics):
        raise SourceError(_CHANGED)
    with deep_recursion():
        functions = _functions(data)
        wanted = _by_rule_and_function(diagnostics, Text.decode(data), functions)
        # The edits of two rules may overlap, so each rule gets the text that the last one left.
        # Hints (TF2xx) go first, since a new docstring entry may repeat one.
        for key in sorted(wanted, reverse=True):
            edits: list[Edit] = []
            for index, parameters in wanted[key].items():
                edits += FIXERS[key].edits(functions[index], parameters)
            data = edited_bytes(data, edits)
            functions = _functions(data)
    return old, data


def save(path: str, old: bytes, new: bytes) -> None:
    """Replace a file atomically, with its mode and owner. Raises SourceError or OSError."""
    # Replacing a file asks only for the right to write to its folder.
    if not os.access(path, os.W_OK):
        raise SourceError("it is read-only")
    temporary = atomic_io.stage(os.path.dirname(path), new)
    try:
        if hasattr(os, "chown"):
            status = os.stat(path)
            with contextlib.suppress(PermissionError):
                os.chown(temporary, status.st_uid, status.st_gid)
        shutil.copymode(path, temporary)
        if atomic_io.read(path) != old:
            raise SourceError(_CHANGED)
        os.replace(temporary, path)
    finally:
        atomic_io.discard(temporary)


def _functions(data: bytes) -> list[FunctionSource]:
    """Parse a file and list its functions. No fix adds or removes one, so each keeps its index."""
    text = Text.decode(data)
    tree = parse_module(text)
    nodes = (e for e in walk(*tree.body, into_definitions=True) if isinstance(e, FunctionDef))
    return [FunctionSource(each, text.text, tree) for each in nodes]


def _by_rule_and_function(
    diagnostics: Sequence[Diagnostic], text: Text, functions: Sequence[FunctionSource]
) -> dict[tuple[str, bool], dict[int, list[str]]]:
    """Group the parameters to fix. A diagnostic points at a function's name or at a parameter."""
    indexes = {
        text.position(node)[:2]: index
        for index, function in enumerate(functions)
        for node in (function.node, *function.node.params)
    }
    wanted: dict[tuple[str, bool], dict[int, list[str]]] = {}
    for each in diagnostics:
        assert each.fix
        index = indexes[each.location.line, each.location.column]
        parameters = wanted.setdefault((each.code, each.fix.is_safe), {}).setdefault(index, [])
        if each.fix.parameter not in parameters:
            parameters.append(each.fix.parameter)
    return wanted
