"""The providers' wire formats: one module each, imported on first use.

`base` has the protocols that the modules follow, and `detect` finds the calls in a response.
"""

from __future__ import annotations

from .raw_call import Call, ModelTurn, UnknownResponseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeGuard

    from .base import DeferredLoader, Provider, Reader

__all__ = [
    "NAMES",
    "Call",
    "ModelTurn",
    "UnknownResponseError",
    "can_defer",
    "can_read",
    "provider",
]

# Each has a module of the same name, with `_` for `-`.
NAMES = ("openai", "openai-responses", "anthropic", "gemini", "bedrock", "ollama", "mcp")

_LOADED: dict[str, Provider] = {}


def provider(name: str) -> Provider:
    """Return the module of the provider called `name`. Raises ValueError if there is none."""
    if name not in _LOADED:
        if name not in NAMES:
            raise ValueError(f"there is no provider {name!r}: choose from {', '.join(NAMES)}")
        _LOADED[name] = __import__(f"{__name__}.{name.replace('-', '_')}", fromlist=["*"])
    return _LOADED[name]


def can_read(module: Provider) -> TypeGuard[Reader]:
    """Whether the provider's calls arrive in a model's response."""
    return hasattr(module, "read")


def can_defer(module: Provider) -> TypeGuard[DeferredLoader]:
    """Whether the provider can load tools on demand."""
    return hasattr(module, "defer")
