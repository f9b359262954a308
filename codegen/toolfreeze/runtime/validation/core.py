"""The former path of `core_schemas`."""

from .core_schemas import closed, for_a_call

__all__ = ["closed", "for_a_call"]
