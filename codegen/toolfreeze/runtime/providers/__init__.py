"""The providers' wire formats: one module each, imported on first use.

`base` has the class that each extends, and `detect` finds the calls in a response.
"""

from __future__ import annotations

from .wire import Call, ModelTurn, UnknownResponseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .base import Provider

__all__ = ["NAMES", "Call", "ModelTurn", "UnknownResponseError", "provider"]

# Each has a module of the same name, with `_` for `-`.
NAMES = ("openai", "openai-responses", "anthropic", "gemini", "bedrock", "ollama", "mcp")

_LOADED: dict[str, Provider] = {}


def provider(name: str) -> Provider:
    """Return the provider called `name`. Raises ValueError if there is none."""
    if name not in _LOADED:
        if name not in NAMES:
            raise ValueError(f"there is no provider {name!r}: choose from {', '.join(NAMES)}")
        _LOADED[name] = __import__(f"{__name__}.{name.replace('-', '_')}", fromlist=["*"]).PROVIDER
    return _LOADED[name]
