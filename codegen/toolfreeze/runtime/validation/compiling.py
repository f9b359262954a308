"""Keep pydantic-core from ignoring the changes made to a class's schema.

For a model or a pydantic dataclass, it reuses the validator and serializer that the class already
has. Since pydantic 2.13 an argument turns that off. On 2.12, each class's node must be disguised.
"""

from typing import Any

from pydantic_core import __version__

_HAS_ARGUMENT = not __version__.startswith("2.41.")
# Keyword arguments for SchemaValidator and SchemaSerializer.
NO_REUSE: dict[str, Any] = {"_use_prebuilt": False} if _HAS_ARGUMENT else {}


def fresh_serializer(node: dict[str, Any]) -> dict[str, Any]:
    """Return a node whose serializer is built from what `node` says."""
    if not _is_reused(node):
        return node
    # A schema under `serialization` is always built.
    return {"type": "any", "serialization": node.get("serialization", node)}


def fresh_validator(node: dict[str, Any]) -> dict[str, Any]:
    """Return a node whose validator is built from what `node` says."""
    if not _is_reused(node) or node.get("custom_init"):
        return node
    cls = node["cls"]

    def new(_: type) -> object:
        return cls.__new__(cls)

    return node | {"cls": _StandIn(cls.__name__, (), {"real": cls, "__new__": new})}


class _StandIn(type):
    """A class with no validator of its own, which makes and accepts instances of `real`."""

    real: type

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.real)


def _is_reused(node: dict[str, Any]) -> bool:
    return not _HAS_ARGUMENT and node.get("type") in ("model", "dataclass")
