"""Compare a dispatch entry with the imported function, for a tool whose source cannot be checked.

It reports only what no setting or decorator could explain, so that sound output is never refused.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator, Mapping
from types import FunctionType
from typing import Any

from ..errors import ToolExecutionError
from ..marker import MARK, Injection
from ..options import OPTIONS
from ..support import function_of
from ..table import spellings
from ..type_hints import annotations_of
from ..wrappers import layers, source_of
from . import parameter_types

# Where frameworks' tool objects say that a call needs approval.
_APPROVAL_FLAGS = (
    *("needs_approval", "requires_approval"),
    *("requires_confirmation", "require_confirmation", "_require_confirmation"),
)
# `inspect.CO_VARKEYWORDS`, without the cost of importing inspect.
_TAKES_ANY_KEYWORD = 0x08


def imported(source: str) -> object:
    """Return what `module:qualname` names, or None. This imports nothing."""
    module, _, qualname = source.partition(":")
    found: object = sys.modules.get(module)
    for name in qualname.split("."):
        found = getattr(found, name, None)
    return found


def frozen_parameters(dispatch: Mapping[str, Any], entry: Mapping[str, Any]) -> Collection[str]:
    """Return the parameters that a model fills. An argument model's fields are not among them."""
    if "model" in entry:
        return ()
    arguments = dispatch[dispatch[entry["call"]].__annotations__["arguments"]]
    return tuple(arguments.__annotations__)


def option_differences(marked: object, entry: Mapping[str, Any]) -> Iterator[str]:
    """Describe how the options that a marker left on its function differ from the frozen ones."""
    function, frozen = _unmarked(marked), entry.get("options", {})
    # A test's mock is its own function, and has every attribute.
    flags = (getattr(marked, each, None) for each in _APPROVAL_FLAGS if function is not marked)
    if "requires_confirmation" not in frozen and any(flags):
        yield "it now needs approval"
    given = getattr(function, MARK, None)
    if not isinstance(given, dict):
        return
    for name, value in given.items():
        # The settings can replace an option's value, but cannot remove the option.
        if value and name not in frozen and name not in ("name", "description"):
            yield f"it has gained the option {name}"
    for name in entry.get("marked", ()):
        if name in OPTIONS and OPTIONS[name].type.normalize(given.get(name)) != frozen[name]:
            yield f"its option {name} has changed"


def parameter_differences(
    marked: object, source: str, entry: Mapping[str, Any], visible: Collection[str]
) -> Iterator[str]:
    """Describe how a function's parameters differ from the frozen ones."""
    marked, function = _unmarked(marked), defined(marked, source)
    if function is None:
        return
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    hidden = [each["name"] for each in entry.get("hidden", ())]
    for name in (*visible, *hidden):
        if name not in names and not (code.co_flags & _TAKES_ANY_KEYWORD or "supplied" in entry):
            yield f"it has lost the parameter {name}"
        elif name in visible and _is_injected(annotations_of(function).get(name)):
            yield f"its parameter {name} is now hidden"
    # A decorator may supply parameters, and a schema that was written by hand may leave some out.
    is_method = hasattr(marked, "__self__") or "owner" in entry
    is_plain = getattr(marked, "__func__", marked) is function and not hasattr(
        function, "__signature__"
    )
    if is_plain and not entry.keys() & {"model", "advertised", "supplied"}:
        for name in names[is_method:]:
            if name not in visible and name not in hidden:
                yield f"it has gained the parameter {name}"
    # Any other validator is built from the live types.
    if "validator" in entry:
        yield from parameter_types.differences(function, entry)


def _unmarked(marked: object) -> object:
    try:
        return function_of(marked)
    except ToolExecutionError:
        return None


def defined(marked: Any, source: str) -> FunctionType | None:
    """Find the function of this name behind its decorators. A test's mock has none."""
    functions = (each for each in layers(_unmarked(marked)) if type(each) is FunctionType)
    return next((each for each in functions if source_of(each) in spellings(source)), None)


def _is_injected(annotation: object) -> bool:
    if isinstance(annotation, str):
        return annotation.partition("[")[0] in ("Injected", "toolfreeze.Injected")
    # By name, since a standalone package has its own copy of the class.
    metadata = getattr(annotation, "__metadata__", ())
    return any(getattr(each, "__name__", "") == Injection.__name__ for each in metadata)
