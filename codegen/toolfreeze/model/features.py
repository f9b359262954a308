"""The form in which tools.json holds a prompt, a resource or a template."""

from collections.abc import Mapping
from typing import Any

from .pythons import cleandoc

# Each list of a server, with the key that identifies its items.
SECTIONS = {"prompts": "name", "resources": "uri", "resource_templates": "uri_template"}
# What MCP calls each in a result, where that differs.
RESULT_KEYS = {"resource_templates": "resourceTemplates"}
# Each key of an item, by the ways in which MCP and its SDKs spell it.
ITEM_KEYS = {
    **{each: each for each in ("uri", "uri_template", "name", "description", "mime_type")},
    **{each: each for each in ("required", "arguments")},
    "uriTemplate": "uri_template",
    "mimeType": "mime_type",
}


def item_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """Write an item, or an argument of a prompt, with nothing empty and its keys in order."""
    values = {ITEM_KEYS[key]: value for key, value in given.items() if key in ITEM_KEYS and value}
    if "{" in values.get("uri", ""):
        values["uri_template"] = values.pop("uri")
    if "description" in values:
        values["description"] = cleandoc(str(values["description"])).strip()
    if "arguments" in values:
        values["arguments"] = [item_of(each) for each in values["arguments"]]
    return {key: values[key] for key in ITEM_KEYS if key in values}


def mounted(item: dict[str, Any], key: str, namespaces: tuple[str, ...]) -> dict[str, Any]:
    """Put a namespace before a prompt's name, or after the scheme of a URI, as FastMCP does."""
    if key == "name":
        return item | {key: "_".join([*namespaces, item[key]])}
    return item | {key: item[key].replace("://", "/".join([":/", *namespaces, ""]), 1)}


def unmounted(item: dict[str, Any], key: str, namespaces: tuple[str, ...]) -> dict[str, Any] | None:
    """Undo `mounted`, or return None for an item that is not under these namespaces."""
    start = "" if key == "name" else "://"
    own = item | {key: item[key].replace(mounted({key: start}, key, namespaces)[key], start, 1)}
    return own if mounted(own, key, namespaces) == item else None
