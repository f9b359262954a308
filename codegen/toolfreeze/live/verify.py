"""Compares frozen schemas with those of the live functions. It imports the user's code."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from pkgutil import resolve_name
from types import MethodType
from typing import Any

from ..model.pythons import cleandoc
from ..model.spec import ToolSpec
from ..runtime.marker import MARK
from ..runtime.support import function_of
from ..runtime.toolset import Toolset, registry_of
from ..runtime.type_hints import signature_of
from ..runtime.validation.adapter import hiding
from ..schema import docstrings
from ..schema.normalize import normalize
from ..settings import Settings
from .comparison import Entry, Verdict, configured, option_differences, stored, verdict_on
from .equivalence import json_differences
from .project import explained
from .specs import described, spec_of


class _Incomparable(Exception):
    """A tool's function cannot stand for the tool. The message says what to do."""


def verify(settings: Settings, toolset: Toolset) -> Iterator[Verdict]:
    """Compare each frozen tool with its function. Nested functions must be attached."""
    stems = set(stored(settings, "dispatch/__init__.json").values()) if settings.dispatch else ()
    entries = {k: v for stem in stems for k, v in stored(settings, f"dispatch/{stem}.json").items()}
    views = registry_of(toolset).views
    attached = {name: each for view in views for name, each in view.functions.items()}
    for record in stored(settings)["tools"]:
        name, source = record["name"], record["source"]
        try:
            if "<locals>" in source and name not in attached:
                raise _Incomparable(
                    "it is defined inside a function: pass --live, or attach it for --toolset"
                )
            if name not in entries:
                raise _Incomparable("with `dispatch = false`, pass --live or the server's command")
            function = function_of(attached.get(name) or resolve_name(source))
            verdict = _compare(record, entries[name], function, settings)
        except _Incomparable as why:
            verdict = Verdict(name, [], str(why), is_compared=False)
        except (Exception, SystemExit) as problem:
            verdict = Verdict(name, [f"it cannot be read live: {explained(problem)}"])
        # Asked once the tool is imported, which a package of format 1 needs. The table of an older
        # standalone package cannot tell.
        tables: Any = (view.table for view in views if name in view.table.names())
        messages = (each.stale(name) for each in tables if hasattr(each, "stale"))
        verdict.differences.extend(filter(None, messages))
        yield verdict


def _spec(record: Entry, entry: Entry, function: Any, settings: Settings) -> ToolSpec:
    """Read a function with the parameters hidden that the build hid. `entry` is its dispatch's."""
    shown = record["input_schema"]["properties"]
    if "owner" in entry and not inspect.ismethod(function):
        function = MethodType(function, object())
    # A wrapper may supply a parameter and leave it in the signature.
    hidden = {name for names in settings.wrappers.values() for name in names} - shown.keys()
    hidden.update(entry.get("advertised", ()), (each["name"] for each in entry.get("hidden", ())))
    if entry.get("supplied") and "model" not in entry:
        # A partial, a recorded decorator or the framework passes some arguments itself.
        parameters = signature_of(function).parameters.keys()
        if not shown.keys() <= parameters:
            raise _Incomparable("its function takes other parameters than the tool: pass --live")
        hidden |= parameters - shown.keys()

    def stand_in(name: str, problem: Exception | None) -> Any:
        if problem:
            raise problem
        # A framework may send a parameter that has no hint as text.
        return str if "style" in entry and shown.get(name, {}).get("type") == "string" else Any

    model = hiding(resolve_name(entry["model"]), hidden) if "model" in entry else None
    spec = spec_of(function, {"name": record["name"]}, hidden, model, stand_in)
    return replace(spec, style=entry.get("style") or settings.description or "prose")


def _compare(record: Entry, entry: Entry, function: Any, settings: Settings) -> Verdict:
    spec, advertised = _spec(record, entry, function, settings), entry.get("advertised", [])
    live = described(spec).record
    marked = getattr(function, MARK, {}).keys() - configured(settings, spec.name, record["source"])
    options = {name: each for name, each in spec.options.items() if name in marked}
    found = [each for _, each in option_differences(record, options)]
    unchecked = ["what its framework adds or leaves out: pass --live"] if "style" in entry else []
    if entry.get("described") and "description" not in marked:
        unchecked.append("its description is not in its function")
    else:
        docstring = docstrings.description_of(docstrings.parse(function.__doc__), spec.style)
        text = cleandoc(spec.description).strip() if entry.get("described") else docstring
        found += json_differences("description", record["description"], text)
    if not (advertised and spec.model):
        ours, theirs = (_without(each["input_schema"], advertised) for each in (record, live))
        found += json_differences("input_schema", ours, theirs)
    if "style" not in entry and record["output_schema"] is not None:
        found += json_differences("output_schema", record["output_schema"], live["output_schema"])
    elif "style" not in entry and live["output_schema"]:
        unchecked.append("its output schema is not frozen")
    if advertised:
        unchecked.append(f"what is advertised for {', '.join(advertised)} was written by hand")
    return verdict_on(record["name"], found, unchecked)


def _without(schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    properties = {name: each for name, each in schema["properties"].items() if name not in names}
    required = [name for name in schema.get("required", ()) if name not in names]
    # A hand-written schema need not be closed, and may have words of its own.
    kept = {key: each for key, each in schema.items() if key == "$defs" or not names}
    kept.pop("additionalProperties", None)
    return normalize({**kept, "properties": properties, "required": required})
