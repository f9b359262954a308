"""Compares frozen schemas with those of the live functions. It imports the user's code."""

import inspect
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from types import MethodType
from typing import Any, NamedTuple

from ..model.pythons import cleandoc
from ..model.spec import Style
from ..runtime.marker import MARK
from ..runtime.providers.mcp import HINTS
from ..runtime.support import function_of
from ..runtime.toolset import Toolset, registry_of
from ..runtime.type_hints import signature_of
from ..runtime.validation.adapter import hiding
from ..schema import docstrings
from ..schema.descriptions import description_of
from ..schema.normalize import normalize
from ..settings import Settings
from .project import explained
from .specs import described, spec_of

_MISSING = object()


class Verdict(NamedTuple):
    """The result for one tool. `unchecked` says what could not be compared, and why."""

    name: str
    differences: list[str]
    unchecked: str | None = None
    note: str | None = None
    is_compared: bool = True


def verify(settings: Settings, toolset: Toolset) -> Iterator[Verdict]:
    """Compare each frozen tool with its function. Nested functions must be attached."""
    entries = _entries(settings)
    views = registry_of(toolset).views
    attached = {name: each for view in views for name, each in view.functions.items()}
    for record in records(settings):
        name = record["name"]
        if "<locals>" in record["source"] and name not in attached:
            why = "it is defined inside a function: pass --live, or attach it for --toolset"
            yield Verdict(name, list(_stale(toolset, name)), why, is_compared=False)
            continue
        if name not in entries:
            why = "with `dispatch = false`, pass --live or the server's command"
            yield Verdict(name, [], why, is_compared=False)
            continue
        try:
            function = function_of(attached.get(name) or resolve_name(record["source"]))
            verdict = _compare(record, entries[name], function, settings)
        except (Exception, SystemExit) as problem:
            verdict = Verdict(name, [f"it cannot be read live: {explained(problem)}"])
        # Asked once the tool is imported, which a package of format 1 needs.
        verdict.differences.extend(_stale(toolset, name))
        yield verdict


def records(settings: Settings) -> list[dict[str, Any]]:
    """Read the generated package's tools. Raises OSError, ValueError or KeyError."""
    return list(_load(settings, "tools.json")["tools"])


def _load(settings: Settings, path: str) -> Any:
    with open(os.path.join(settings.output, path), "rb") as stream:
        return json.load(stream)


def _entries(settings: Settings) -> dict[str, Any]:
    stems = set(_load(settings, "dispatch/__init__.json").values()) if settings.dispatch else ()
    return {k: v for stem in stems for k, v in _load(settings, f"dispatch/{stem}.json").items()}


def _stale(toolset: Toolset, name: str) -> Iterator[str]:
    for view in registry_of(toolset).views:
        # The table of an older standalone package cannot tell.
        stale = getattr(view.table, "stale", None)
        if stale and name in view.table.names() and (message := stale(name)):
            yield message


def _compare(
    record: dict[str, Any], entry: dict[str, Any], function: Any, settings: Settings
) -> Verdict:
    frozen = record["input_schema"]
    if "owner" in entry and not inspect.ismethod(function):
        function = MethodType(function, object())
    advertised = entry.get("advertised", [])
    # A wrapper may supply a parameter and leave it in the signature.
    supplied = {name for names in settings.wrappers.values() for name in names} - frozen[
        "properties"
    ].keys()
    hidden = {*supplied, *advertised, *(each["name"] for each in entry.get("hidden", ()))}
    if entry.get("supplied") and "model" not in entry:
        # A partial, a recorded decorator or the framework passes some arguments itself.
        parameters = signature_of(function).parameters.keys()
        if not frozen["properties"].keys() <= parameters:
            why = "its function takes other parameters than the tool: pass --live"
            return Verdict(record["name"], [], why, is_compared=False)
        hidden |= parameters - frozen["properties"].keys()
    model = hiding(resolve_name(entry["model"]), hidden) if "model" in entry else None
    # A framework may send a parameter that has no hint as text.
    stand_in = partial(_text_or_any, frozen["properties"]) if "style" in entry else None
    spec = spec_of(
        function, {"name": record["name"]}, hidden=hidden, model=model, stand_in=stand_in
    )
    style: Style = entry.get("style") or settings.description or "prose"
    live = described(replace(spec, style=style)).record
    differences: list[str] = []
    unchecked = ["what its framework adds or leaves out: pass --live"] if "style" in entry else []
    configured = {k for key in (spec.name, record["source"]) for k in settings.options.get(key, ())}
    marked = {"description", *live["options"]} & getattr(function, MARK, {}).keys() - configured
    if entry.get("described") and "description" not in marked:
        unchecked.append("its description is not in its function")
    else:
        docstring = description_of(docstrings.parse(function.__doc__), style)
        text = cleandoc(spec.description).strip() if entry.get("described") else docstring
        differences += json_differences("description", record["description"], text)
    for option in (each for each in ("title", "strict", *HINTS) if each in marked):
        differences += json_differences(option, record["options"].get(option), spec.options[option])
    if not (advertised and model):
        expected = _without(frozen, advertised)
        differences += json_differences(
            "input_schema", expected, _without(live["input_schema"], advertised)
        )
    if record["output_schema"] is None and live["output_schema"] and "style" not in entry:
        unchecked.append("its output schema is not frozen")
    elif record["output_schema"] is not None and "style" not in entry:
        differences += json_differences(
            "output_schema", record["output_schema"], live["output_schema"]
        )
    if advertised:
        unchecked.append(f"what is advertised for {', '.join(advertised)} was written by hand")
    return Verdict(record["name"], differences, "; ".join(unchecked))


def _text_or_any(properties: dict[str, Any], name: str, problem: Exception | None) -> Any:
    if problem:
        raise problem
    return str if properties.get(name, {}).get("type") == "string" else Any


def _without(schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    properties = {name: each for name, each in schema["properties"].items() if name not in names}
    required = [name for name in schema.get("required", ()) if name not in names]
    # A hand-written schema need not be closed, and may have words of its own.
    kept = {key: each for key, each in schema.items() if key == "$defs" or not names}
    kept.pop("additionalProperties", None)
    return normalize({**kept, "properties": properties, "required": required})


def json_differences(
    path: str, frozen: Any, live: Any, sides: tuple[str, str] = ("frozen", "live")
) -> Iterator[str]:
    """Describe each place where two JSON values differ."""
    if isinstance(frozen, dict) and isinstance(live, dict):
        for key in frozen | live:
            # A default that source does not show is left to Python, and is not frozen.
            if key in frozen or key != "default" or path.endswith(".properties"):
                yield from json_differences(
                    f"{path}.{key}", frozen.get(key, _MISSING), live.get(key, _MISSING), sides
                )
    elif isinstance(frozen, list) and isinstance(live, list) and len(frozen) == len(live):
        if path.endswith((".anyOf", ".enum")):
            # typing's caches give a live union the order of any equal one made before it.
            frozen, live = sorted(frozen, key=_order), sorted(live, key=_order)
        for index, pair in enumerate(zip(frozen, live, strict=True)):
            yield from json_differences(f"{path}[{index}]", pair[0], pair[1], sides)
    elif frozen != live:
        yield f"{path}: {sides[0]} {_shown(frozen)}, {sides[1]} {_shown(live)}"


def _order(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _shown(value: Any) -> str:
    return "nothing" if value is _MISSING else json.dumps(value, ensure_ascii=False)[:300]
