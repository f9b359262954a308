"""Compares frozen schemas with those of the live functions. It imports the user's code."""

import inspect
import json
import os
from collections.abc import Iterator
from pkgutil import resolve_name
from types import MethodType
from typing import Any, NamedTuple

from ..runtime.support import function_of
from ..runtime.toolset import Toolset
from ..runtime.validation.adapter import hiding
from ..schema import docstrings
from ..schema.normalize import normalize
from ..settings import Settings
from .entries import described
from .specs import spec_of

_MISSING = object()


class Verdict(NamedTuple):
    """The result for one tool. `unchecked` says what could not be compared, and why."""

    name: str
    differences: list[str]
    unchecked: str | None = None


def verify(settings: Settings, toolset: Toolset) -> Iterator[Verdict]:
    """Compare each frozen tool with its function. Nested functions must be attached."""

    def load(path: str) -> Any:
        with open(os.path.join(settings.output, path), "rb") as stream:
            return json.load(stream)

    index = load("dispatch/__init__.json")
    entries = {stem: load(f"dispatch/{stem}.json") for stem in set(index.values())}
    attached = {n: f for part in toolset._parts for n, f in part.functions.items()}
    for record in load("tools.json")["tools"]:
        name = record["name"]
        entry = entries[index[name]][name]
        if "<locals>" in record["source"] and name not in attached:
            yield Verdict(
                name, [], "it is defined inside a function: attach it, and pass --toolset"
            )
            continue
        try:
            function = function_of(attached.get(name) or resolve_name(record["source"]))
            if "owner" in entry and not inspect.ismethod(function):
                function = MethodType(function, object())
            yield _compare(record, entry, function, settings)
        except (Exception, SystemExit) as problem:
            yield Verdict(name, [f"it cannot be read live: {type(problem).__name__}: {problem}"])


def _compare(
    record: dict[str, Any], entry: dict[str, Any], function: Any, settings: Settings
) -> Verdict:
    frozen = record["input_schema"]
    advertised = entry.get("advertised", [])
    # A wrapper may supply a parameter and leave it in the signature.
    supplied = {name for names in settings.wrappers.values() for name in names} - frozen[
        "properties"
    ].keys()
    hidden = {*supplied, *advertised, *(each["name"] for each in entry.get("hidden", ()))}
    model = hiding(resolve_name(entry["model"]), hidden) if "model" in entry else None
    live = described(
        spec_of(function, {"name": record["name"]}, hidden=hidden, model=model, needs_hints=False)
    ).record
    differences: list[str] = []
    if not entry.get("described"):
        docstring = getattr(docstrings.parse(function.__doc__), settings.description)
        differences += _differences("description", record["description"], docstring)
    if not (advertised and model):
        expected = _without(frozen, advertised)
        differences += _differences(
            "input_schema", expected, _without(live["input_schema"], advertised)
        )
    if record["output_schema"] is not None:
        differences += _differences("output_schema", record["output_schema"], live["output_schema"])
    unchecked = (
        f"what is advertised for {', '.join(advertised)} was written by hand"
        if advertised
        else None
    )
    return Verdict(record["name"], differences, unchecked)


def _without(schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    properties = {name: each for name, each in schema["properties"].items() if name not in names}
    required = [name for name in schema.get("required", ()) if name not in names]
    return normalize({**schema, "properties": properties, "required": required})


def _differences(path: str, frozen: Any, live: Any) -> Iterator[str]:
    if isinstance(frozen, dict) and isinstance(live, dict):
        for key in frozen | live:
            # A default that source does not show is left to Python, and is not frozen.
            if key in frozen or key != "default" or path.endswith(".properties"):
                yield from _differences(
                    f"{path}.{key}", frozen.get(key, _MISSING), live.get(key, _MISSING)
                )
    elif isinstance(frozen, list) and isinstance(live, list) and len(frozen) == len(live):
        if path.endswith((".anyOf", ".enum")):
            # typing's caches give a live union the order of any equal one made before it.
            frozen, live = sorted(frozen, key=_order), sorted(live, key=_order)
        for index, pair in enumerate(zip(frozen, live, strict=True)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif frozen != live:
        yield f"{path}: frozen {_shown(frozen)}, live {_shown(live)}"


def _order(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _shown(value: Any) -> str:
    return "nothing" if value is _MISSING else json.dumps(value, ensure_ascii=False)[:300]
