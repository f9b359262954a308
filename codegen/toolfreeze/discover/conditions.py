"""Reads a function that is given as `@tool(requires_confirmation=...)`."""

from __future__ import annotations

from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import FunctionBinding, Placed
from ..frameworks import TOOLFREEZE
from ..source import nodes
from ..source.walk import last_name, unsubscripted
from .candidates import Candidate
from .checksums import fact_checksum


def read_condition(
    interpreter: Interpreter, candidate: Candidate, placed: Placed
) -> dict[str, object] | None:
    """Return a condition as the contract has it, or None if `placed` is not a function for `@tool`.

    Another framework's function takes that framework's own arguments. Raises ValueError.
    """
    ours = [each for each in candidate.markers if each.framework is TOOLFREEZE]
    if not any(placed in each.keywords.values() for each in ours):
        return None
    symbol, (expr, _) = interpreter.names.symbol(*placed), interpreter.names.expand(*placed)
    function = symbol.node if isinstance(symbol, FunctionBinding) else expr
    if not isinstance(function, nodes.Lambda | nodes.FunctionDef):
        return None
    if getattr(function, "is_async", False):
        raise ValueError("requires_confirmation must not be async")
    # The runtime takes the function from the tool's own mark, of which there is only one.
    if [each.marker for each in candidate.decorators if each.marker in ours] != ours[:1]:
        raise ValueError("a function for requires_confirmation needs `@tool` as a decorator, once")
    own = [each.name for each in candidate.function.node.params if each.kind not in ("*", "**")]
    hints = (each.annotation for each in candidate.function.node.params if each.annotation)
    # A model's fields are not known yet, so a rule checks those names later.
    has_fields = any(last_name(unsubscripted(each)) == "Flatten" for each in hints)
    for each in function.params:
        is_known = each.name in own or each.default or has_fields
        if each.kind in ("positional", "*", "**") or not is_known:
            raise ValueError(
                f"requires_confirmation cannot be given {each.name}: it takes the tool's "
                f"parameters by name ({', '.join(own)})"
            )
    return {
        "parameters": [each.name for each in function.params],
        "checksum": fact_checksum(interpreter, [placed[0]], placed[1], are_called=True),
    }
