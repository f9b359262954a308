"""Compare the settings that a package was generated with to those in the project's file."""

import json
import os
from collections.abc import Mapping
from typing import Any

# The settings that shape a tool's arguments, description or policies.
_WATCHED = ("description", "inject", "options", "prefixes", "types", "wrappers")


def watched(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return the part of `[tool.toolfreeze]` that bears on tools, as JSON data."""
    kept = {name: table[name] for name in _WATCHED if table.get(name)}
    text = json.dumps(kept, default=str, sort_keys=True)
    return dict(json.loads(text, object_hook=_with_sorted_lists))


def _with_sorted_lists(table: dict[str, Any]) -> dict[str, Any]:
    """A formatter of TOML may sort them."""
    return {k: sorted(v, key=str) if isinstance(v, list) else v for k, v in table.items()}


def current(package_folder: str, file_name: str, frozen: dict[str, Any]) -> dict[str, Any]:
    """Read the settings whose `output` is this folder. If none were shipped, return `frozen`."""
    folder = package_folder
    while folder != (folder := os.path.dirname(folder)):
        try:
            with open(os.path.join(folder, file_name), encoding="utf-8-sig") as stream:
                text = stream.read()
            if not (frozen or _may_set_any(text)):
                continue
            import tomllib

            table = tomllib.loads(text)["tool"]["toolfreeze"]
            output = os.path.join(folder, table.get("output", "generated"))
            if os.path.samefile(output, package_folder):
                return watched(table)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            # A missing or damaged file is for the build to report. It must not stop a call.
            continue
    return frozen


def _may_set_any(text: str) -> bool:
    """Look for the settings' names, which is much quicker than importing a parser."""
    # Beside that header, only a table below it can add to it.
    start = text.find("[tool.toolfreeze") if "[tool.toolfreeze]" in text else 0
    return any(name in text[start:] for name in _WATCHED)


def change(
    frozen: Mapping[str, Any], now: Mapping[str, Any], record: Mapping[str, Any], hidden: list[str]
) -> str | None:
    """Describe a setting that has changed, and bears on one tool."""
    parameters = [*record["input_schema"].get("properties", ()), *hidden]
    # The settings may have renamed the tool, and then know it by its first name.
    keys = [record["name"], record["source"]]
    keys += [k for k, each in frozen.get("options", {}).items() if each.get("name") == keys[0]]

    def bearing(name: str, value: Any) -> object:
        if name == "options" and isinstance(value, dict):
            return {key: value[key] for key in keys if value.get(key)}
        if name == "inject" and isinstance(value, list):
            return {each for each in map(str, value) if "." in each or each in parameters}
        return value

    for name in _WATCHED:
        if (bearing(name, frozen.get(name)) or None) != (bearing(name, now.get(name)) or None):
            return f"the setting `{name}` has changed"
    return None
