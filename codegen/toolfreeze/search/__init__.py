"""For large catalogues: a model is shown `tool_search`, and then the tools that it finds."""

from .catalogue import Catalogue, Conversation

__all__ = ["Catalogue", "Conversation"]
