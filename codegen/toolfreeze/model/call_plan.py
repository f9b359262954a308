"""How a dispatch module calls one tool: plain data, between resolving and rendering.

Every string of Python here is spelled text, as `spelling` describes it.
"""

from typing import Any, NotRequired, TypedDict


class Field(TypedDict):
    """A key of a tool's TypedDict."""

    name: str
    hint: str
    required: bool


class Target(TypedDict):
    """A function to call. `lazy` imports it at each call, since a module may not define it."""

    function: str
    is_async: bool
    lazy: bool


class Plan(TypedDict):
    name: str
    source: str
    target: Target
    twin: NotRequired[Target]
    # The second parameter of the dispatch function: an instance, or an attached function.
    receiver: NotRequired[str]
    fields: list[Field]
    # The argument model, which stands in place of `fields`.
    model: NotRequired[str]
    # Whether the fields' hints are evaluated at run time, to build the validator.
    exact: bool
    # Defaults to make anew for each call.
    fresh: dict[str, str]
    arguments: list[str]
    takes_hidden: bool
    # What the function says that it returns, and what the call is known to.
    returns: str
    call_returns: str
    # The tool's entry in the dispatch module's JSON, less the names that the renderer chooses.
    entry: dict[str, Any]
