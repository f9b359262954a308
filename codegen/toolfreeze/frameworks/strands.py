"""Strands Agents."""

from .interface import Container, Factory, Framework
from .roles import Hides, Option, Schema

FRAMEWORK = Framework(
    packages=("strands",),
    factories=(
        Factory(
            name="tool",
            keywords={
                "context": Hides(default="tool_context"),
                "description": Option("description"),
                "func": "function",
                "inputSchema": Schema(envelope="json"),
                "name": Option("name"),
                "typed_input": "harmless",
            },
            is_decorator=True,
            is_distinctive=True,
            positional=("description", "inputSchema", "name", "context"),
        ),
    ),
    containers=(Container(name="Agent", keywords={"tools": "tools"}),),
    contexts=("ToolContext",),
    hidden_names=("agent",),
)
