"""The providers' wire formats, one module each, imported when first asked for.

Every module has:

    NAME
    define(record, schema, strict)   one tool's definition, which may share parts with `schema`
    collect(definitions), split(list)   to the list that is sent, and back
    rename(definition, name)
    parts(definition)                name, description and parameters, as they stand in it
    reply(results)                   the messages that answer a response

All but `mcp` also read calls, as `shapes` describes. Those whose provider can load tools on
demand have `defer(definitions)`, and the `SEARCH_TOOL` to be sent with them.
"""

from __future__ import annotations

from .call import Call, UnknownResponseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

__all__ = ["NAMES", "Call", "UnknownResponseError", "provider", "read"]

NAMES = ("openai", "openai-responses", "anthropic", "gemini", "bedrock", "ollama", "mcp")

_LOADED: dict[str, ModuleType] = {}


def provider(name: str) -> ModuleType:
    """The module of the provider called `name`."""
    if name not in NAMES:
        raise ValueError(f"there is no provider {name!r}: choose from {', '.join(NAMES)}")
    return _LOADED.get(name) or _load(name)


def read(response: Any) -> tuple[ModuleType | None, list[Call]]:
    """The provider that sent `response`, and the calls in it that are ours to answer, in order.

    It may be a whole response, a message, one call or a list of calls, each as an SDK object, a
    dict or JSON text. The provider is None only where there is no call and nothing else tells.
    A call that has a `refusal` must not run. Raises UnknownResponseError.
    """
    if type(response) is dict and "choices" in response:
        chat = _LOADED.get("openai") or _load("openai")
        if calls := chat.regular_calls(response):
            return chat, calls
    shapes = _LOADED.get("shapes") or _load("shapes")
    found: tuple[ModuleType | None, list[Call]] = shapes.read(response)
    return found


def _load(name: str) -> ModuleType:
    module = __import__(f"{__name__}.{name.replace('-', '_')}", fromlist=["*"])
    _LOADED[name] = module
    return module
