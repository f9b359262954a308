"""Describes how a dispatch module calls one tool. The planner makes it for the renderer.

Every piece of Python here is a code fragment, in the form that `references` describes.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

# A part of a parameter that has no source form, and is read from the live function instead.
LivePart = Literal["annotation", "default"]


class ArgumentField(NamedTuple):
    """A key of the TypedDict that holds a tool's arguments, or its hidden parameters."""

    name: str
    hint: str
    required: bool
    live_parts: tuple[LivePart, ...] = ()


class CallTarget(NamedTuple):
    """A function to call."""

    function: str
    is_async: bool


class Declarations(NamedTuple):
    """The declarations in one module that a tool was frozen from: see `runtime.stale.checksums`."""

    module: str
    checksum: str
    selectors: str


class CallPlan(NamedTuple):
    """Everything that the renderer needs to write one tool's dispatch function and entry."""

    name: str
    target: CallTarget
    async_target: CallTarget | None
    # The second parameter of the dispatch function: an instance, or an attached function.
    receiver: str | None
    fields: tuple[ArgumentField, ...]
    # The argument model, which replaces `fields`.
    model: str | None
    # Defaults that are created anew for each call.
    fresh_defaults: Mapping[str, str]
    arguments: tuple[str, ...]
    hidden_fields: tuple[ArgumentField, ...]
    # The function's declared return type, and the type that calling it is known to return.
    returns: str
    call_returns: str
    # The return type for the serializer, unless it says nothing or has no import path.
    result: str | None
    # The `module:qualname` of a method's class.
    owner: str | None
    # Whether the runtime evaluates the fields' hints to build the validator.
    evaluates_hints: bool
    # What the runtime reads from the dispatch module's JSON, as text, less the names of its code.
    entry: str
