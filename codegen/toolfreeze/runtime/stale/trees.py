"""Parse source, and write a syntax tree as text that no formatter and no Python version changes.

`ast.dump` will not do, since it differs between Pythons. What `written` returns decides the stored
checksums, so a change to it needs a new format of output and of facts.
"""

import ast
import re
import warnings
from collections.abc import Collection, Iterator
from typing import Any

# The fields of a compound statement that hold other statements.
BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_IGNORED = frozenset({
    *("lineno", "col_offset", "end_lineno", "end_col_offset"),
    *("ctx", "is_lazy", "kind", "simple", "str", "type_comment"),
})  # fmt: skip
# An older Python reads a t-string as an f-string.
_KINDS = {"TemplateStr": "JoinedStr", "Interpolation": "FormattedValue"}
_FILE_NAME = "<declarations>"
# What a formatter may change in a docstring, and what more in one that has a code example.
_LAYOUT, _CODE_LAYOUT = r"""[\s'"]+""", r"""[\s'"(),;\\]+|\.\.\."""
_EXAMPLE = re.compile(">>>|```|~~~|::")


def parse(source: str) -> ast.Module:
    """Parse source without repeating the warnings that importing it gives."""
    # `catch_warnings` is not safe in threads.
    warnings.filterwarnings("ignore", module=_FILE_NAME)
    # Under -OO, a recent Python's `ast.parse` drops docstrings.
    tree = compile(source, _FILE_NAME, "exec", ast.PyCF_ONLY_AST, True, optimize=0)
    assert isinstance(tree, ast.Module)
    return tree


def header(node: ast.AST) -> dict[str, Any]:
    """Return the fields of a statement, less its blocks."""
    return {name: value for name, value in vars(node).items() if name not in BLOCKS}


def written(node: ast.AST, skipped: Collection[str] = ()) -> str:
    """Write a statement, less its blocks.

    `skipped` names arguments to leave out, as `Agent(instructions)` or by position as `Agent(0)`.
    """
    if (text := docstring(node)) is not None:
        return ascii(text)
    words = [type(node).__name__]
    # A stack, since generated code can nest past the limit on recursion.
    waiting: list[Any] = []
    _push(waiting, header(node))
    while waiting:
        item = waiting.pop()
        kind = type(item)
        if kind is str:
            words.append(item)
        elif kind is ast.Name:
            words.append(item.id)
        elif kind is ast.Constant:
            value = item.value
            # Python refuses to write a very long integer in decimal.
            words.append(hex(value) if type(value) is int else ascii(value))
        elif kind is list:
            words.append(f"[{len(item)}")
            waiting += item
        elif not isinstance(item, ast.AST):
            words.append(repr(item))
        elif (name := _KINDS.get(kind.__name__, kind.__name__)) == "JoinedStr":
            words.append("(f")
            waiting.append(list(_joined(vars(item)["values"])))
        else:
            words.append(f"({name}")
            _push(waiting, _kept(item, skipped) if skipped else vars(item))
    return " ".join(words)


def docstring(node: ast.AST) -> str | None:
    """Return the text of a statement that is only a string, less its layout."""
    match node:
        case ast.Expr(ast.Constant(str(text))):
            return re.sub(_CODE_LAYOUT if _EXAMPLE.search(text) else _LAYOUT, "", text)
    return None


def _push(waiting: list[Any], fields: dict[str, Any]) -> None:
    waiting.append(")")
    for name in sorted(fields.keys() - _IGNORED):
        # A field that a newer Python has added is empty in code that an older one can read.
        if value := fields[name]:
            waiting += value, name


def _joined(parts: list[ast.expr]) -> Iterator[ast.expr]:
    """Join the neighbouring texts of an f-string, which each Python splits in its own way."""
    text = ""
    for part in parts:
        if isinstance(part, ast.Constant):
            text += str(part.value)
        else:
            yield from (ast.Constant(text), part)
            text = ""
    yield ast.Constant(text)


def _kept(call: ast.AST, skipped: Collection[str]) -> dict[str, Any]:
    """Return the fields of a node, less the arguments that are skipped."""
    if not isinstance(call, ast.Call):
        return vars(call)
    # `Agent[Deps](...)` calls `Agent`.
    callee = call.func.value if isinstance(call.func, ast.Subscript) else call.func
    name = getattr(callee, "id", None) or getattr(callee, "attr", "")
    return {
        "func": call.func,
        "args": [each for at, each in enumerate(call.args) if f"{name}({at})" not in skipped],
        "keywords": [each for each in call.keywords if f"{name}({each.arg})" not in skipped],
    }
