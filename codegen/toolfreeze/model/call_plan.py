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


class DeferredImport(NamedTuple):
    """A name that `module` imports from `origin` only under TYPE_CHECKING."""

    module: str
    name: str
    origin: str


class HiddenParameter(NamedTuple):
    """A parameter that the application supplies."""

    name: str
    required: bool
    kind: str | None
    injected: bool


class Declarations(NamedTuple):
    """The declarations in one module that a tool was frozen from: see `runtime.stale.checksums`."""

    module: str
    checksum: str
    selectors: str


class ResultType(NamedTuple):
    """A tool's return type, for the serializer.

    Attributes:
        hint: None if it says nothing, or has no import path.
        is_live: Whether it is to be read from the function, having no import path.
    """

    hint: str | None = None
    is_live: bool = False
    deferred_imports: tuple[DeferredImport, ...] = ()


class DispatchEntry(NamedTuple):
    """What the runtime reads about a tool from its dispatch module's JSON."""

    # The `module:qualname` of a method's class, and of the argument model.
    owner: str | None
    model: str | None
    is_nested: bool
    is_async: bool
    deferred_imports: tuple[DeferredImport, ...]
    # The parameters whose Python default overrides a default in their type.
    own_defaults: tuple[str, ...]
    # Whether a class that does not set `extra` refuses unknown keys.
    closes_classes: bool
    # The pydantic-core schema as JSON text, or None if it is built from the hints at run time.
    validator: str | None
    has_object_union: bool
    # The arguments that are the fields of each `Flatten` parameter.
    flattened: Mapping[str, list[str]]
    options: Mapping[str, object]
    hidden: tuple[HiddenParameter, ...]
    # Those of them that take a framework's own context.
    contexts: tuple[str, ...]
    # What was written by hand, so that `verify` cannot compare it with the live function.
    handwritten: tuple[str, ...]
    has_explicit_description: bool
    # How its framework reads its docstring, if it is another framework's tool.
    style: str | None
    declarations: tuple[Declarations, ...]
    # For when there is no source: the options that `@tool` gives as they are frozen, and whether
    # the function's parameters differ from the tool's, as where a decorator supplies some.
    marked_options: tuple[str, ...]
    has_supplied: bool


class CallPlan(NamedTuple):
    """Everything that the renderer needs to write one tool's dispatch function and entry."""

    name: str
    source: str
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
    result: ResultType
    entry: DispatchEntry

    @property
    def evaluates_hints(self) -> bool:
        """Whether the runtime evaluates the fields' hints to build the validator."""
        return self.entry.validator is None
