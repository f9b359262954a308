"""Compare a dispatch entry with the imported function, for a tool whose source cannot be checked.

It reports only what no setting or decorator could explain, so that sound output is never refused.
"""

import inspect
import sys
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

from ..errors import ToolExecutionError
from ..marker import APPROVAL_FLAGS, MARK
from ..options import OPTIONS
from ..support import function_of
from ..table import spellings
from ..type_hints import injected_names, parameter_hints, parts, typed_dict
from ..validation.call_schemas import for_a_call
from ..validation.core_schemas import INPUTS, walk
from ..wrappers import layers, source_of

_BOUNDS = ("ge", "gt", "le", "lt", "multiple_of", "min_length", "max_length", "pattern")
# A class has the name of its kind of schema, but for case.
_KINDS = {
    *("bool", "int", "float", "decimal", "str", "bytes", "uuid"),
    *("date", "time", "datetime", "timedelta", "list", "set", "frozenset", "tuple", "dict"),
}


def imported(source: str) -> object:
    """Return what `module:qualname` names, or None. This imports nothing."""
    module, _, qualname = source.partition(":")
    found: object = sys.modules.get(module)
    for name in qualname.split("."):
        found = getattr(found, name, None)
    return found


def option_differences(marked: object, entry: Mapping[str, Any]) -> Iterator[str]:
    """Describe how the options that a marker left on its function differ from the frozen ones."""
    function, frozen = _unmarked(marked), entry.get("options", {})
    # A test's mock is its own function, and has every attribute.
    flags = (getattr(marked, each, None) for each in APPROVAL_FLAGS if function is not marked)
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
        if name in OPTIONS and OPTIONS[name].normalize(given.get(name)) != frozen[name]:
            yield f"its option {name} has changed"


def parameter_differences(
    marked: object, source: str, entry: Mapping[str, Any], dispatch: Mapping[str, Any]
) -> Iterator[str]:
    """Describe how a function's parameters differ from the frozen ones."""
    marked, function = _unmarked(marked), defined(marked, source)
    if function is None:
        return
    # An argument model's fields are not the function's parameters.
    arguments = dispatch[entry["call"]].__annotations__["arguments"]
    visible = () if "model" in entry else dispatch[arguments].__annotations__
    code = function.__code__
    takes_any = code.co_flags & inspect.CO_VARKEYWORDS or "supplied" in entry
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    hidden = [each["name"] for each in entry.get("hidden", ())]
    for name in (*visible, *hidden):
        if name not in names and not takes_any:
            yield f"it has lost the parameter {name}"
        elif name in visible and name in injected_names(function):
            yield f"its parameter {name} is now hidden"
    # A decorator may supply parameters, and a schema that was written by hand may leave some out.
    is_method = hasattr(marked, "__self__") or "owner" in entry
    is_plain = getattr(marked, "__func__", marked) is function
    is_described = entry.keys() & {"model", "advertised", "supplied"}
    if is_plain and not (is_described or hasattr(function, "__signature__")):
        for name in names[is_method:]:
            if name not in visible and name not in hidden:
                yield f"it has gained the parameter {name}"
    # Any other validator is built from the live types.
    if "validator" in entry:
        yield from _type_differences(function, entry)


def _unmarked(marked: object) -> object:
    try:
        return function_of(marked)
    except ToolExecutionError:
        return None


def defined(marked: Any, source: str) -> FunctionType | None:
    """Find the function of this name behind its decorators. A test's mock has none."""
    functions = (each for each in layers(_unmarked(marked)) if type(each) is FunctionType)
    return next((each for each in functions if source_of(each) in spellings(source)), None)


def _type_differences(function: Any, entry: Mapping[str, Any]) -> Iterator[str]:
    """Name each parameter whose kinds of value, choices or bounds differ from the frozen ones."""
    root = entry["validator"]
    fields = root.get("schema", root)["fields"]
    compared = fields.keys() - entry.get("advertised", ())
    for name, hint in parameter_hints(function, compared).items():
        frozen = set(_of_schema(fields[name], root.get("definitions", ())))
        # The hint alone mostly shows that nothing has changed, which spares importing pydantic.
        with suppress(Exception):
            if frozen != set(_of_hint(hint, [])) and frozen != set(_as_pydantic_reads(hint)):
                yield f"the type of its parameter {name} has changed"


def _of_schema(schema: Any, definitions: Iterable[Any]) -> Iterator[object]:
    unvisited, reached = {each["ref"]: each for each in definitions}, [schema]
    for node in (node for each in reached for node in walk(each, INPUTS)):
        if node.get("schema_ref") in unvisited:
            reached.append(unvisited.pop(node["schema_ref"]))
        yield from _KINDS & {node["type"]}
        yield from map(repr, node.get("expected", ()))
        yield from ((key, node[key]) for key in _BOUNDS if key in node)


def _of_hint(hint: Any, seen: list[Any]) -> Iterator[object]:
    for part in parts(hint):
        if typing.get_origin(part) is typing.Literal:
            yield from map(repr, typing.get_args(part))
        elif not isinstance(part, type):
            # A `Field` keeps its bounds in `metadata`.
            for each in (part, *getattr(part, "metadata", ())):
                bounds = ((key, getattr(each, key, None)) for key in _BOUNDS)
                yield from (bound for bound in bounds if isinstance(bound[1], int | float | str))
        elif not hasattr(part, "__required_keys__"):
            yield from _KINDS & {part.__name__.lower()}
        elif part not in seen:
            seen.append(part)
            for each in typing.get_type_hints(part, include_extras=True).values():
                yield from _of_hint(each, seen)


def _as_pydantic_reads(hint: Any) -> Iterator[object]:
    from ..validation.adapter import adapter_for

    schema = for_a_call(adapter_for(typed_dict({"value": hint})).core_schema)
    return _of_schema(schema.get("schema", schema), schema.get("definitions", ()))
