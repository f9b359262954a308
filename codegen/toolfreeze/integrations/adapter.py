"""What the adapters for agent frameworks have in common."""

from __future__ import annotations

import asyncio
import inspect
import logging
import re
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from types import UnionType
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

from pydantic_core import from_json, to_json

from ..runtime import bindings
from ..runtime.bindings import BoundTool
from ..runtime.execution.arguments import ValidatedCall
from ..runtime.execution.loops import wait
from ..runtime.execution.overlap import mutable
from ..runtime.results.blocks import is_typed_block
from ..runtime.results.result import is_cut, structured_content
from ..runtime.toolset import Toolset, adopt, is_toolset, registry_of

if TYPE_CHECKING:
    from ..runtime.results import ToolResult
    from ..runtime.table import Arguments
    from ..runtime.tool_info import ToolInfo

_T = TypeVar("_T")
_Context = TypeVar("_Context")
OPENAI_FORMATS = ("openai", "openai-responses")
Bound: TypeAlias = Mapping[str, object] | Toolset
Bind: TypeAlias = Callable[[_Context], Bound | Awaitable[Bound]]
# Given a hidden parameter's name, the package of its class, and its marker.
Supplies: TypeAlias = Callable[[str, str, str | None], bool]
Errors: TypeAlias = Literal["raise", "reply"]


class Adapter(Generic[_Context]):
    """What `adapt` was given. It `raises` if a tool's exception goes to the framework."""

    def __init__(self, tools: Toolset, bind: Bind[_Context] | None, errors: Errors) -> None:
        if errors not in ("raise", "reply"):
            raise ValueError(f'errors must be "raise" or "reply", not {errors!r}')
        self.tools, self._bind, self.raises = adopt(tools), bind, errors == "raise"

    def offered(self, formats: Sequence[str], supplies: Supplies) -> list[ToolInfo]:
        """Describe each tool in the first format, or in the first for which it is strict.

        Only a generated format is strict, and a package need not have them all. Without `bind`, a
        tool is left out if it needs more than the framework `supplies`.
        """
        described = [self.tools.describe(each) for each in formats]
        strict = {info.name: info for infos in reversed(described) for info in infos if info.strict}
        infos = [strict.get(info.name, info) for info in described[0]]
        return [info for info in infos if self._bind or _is_callable(info, supplies)]

    async def bound(self, name: str, context: _Context, *, blocks: bool = False) -> Toolset:
        """Return the Toolset for one call, with the app's values and the framework's context."""
        if self._bind is None:
            return _with_context(self.tools, name, context)
        bound: object = self._bind(context)
        if inspect.isawaitable(bound):
            bound = wait(bound) if blocks else await bound
        if isinstance(bound, Mapping):
            bound = self.tools.bind(**bound)
        if not is_toolset(bound):
            kind = type(bound).__name__
            raise TypeError(f"`bind` must return values by parameter name or a Toolset, not {kind}")
        return _with_context(adopt(bound), name, context)


def _with_context(tools: Toolset, name: str, context: object) -> Toolset:
    # Only if it is needed, since a new Toolset has to load its tool again.
    takes_context = any(each.accepts(context) for each in tools.unbound(name))
    return tools.bind(context) if takes_context else tools


def _is_callable(info: ToolInfo, supplies: Supplies) -> bool:
    supplied = {
        each.name: None
        for each in info.hidden
        if supplies(each.name, re.split("[.:]", each.kind or "")[0], getattr(each, "marker", None))
    }
    if missing := bindings.missing(info._view.bind((), supplied), info.name):
        logging.getLogger("toolfreeze").warning("%s is not offered: %s", info.name, missing)
    return not missing


def provider_options(info: ToolInfo, *providers: str) -> dict[str, Any]:
    """Merge a tool's options for these providers. The last one wins."""
    given = info.options.get("provider_options", {})
    return {key: value for each in providers for key, value in given.get(each, {}).items()}


def would_ask(info: ToolInfo, sent: Arguments) -> bool:
    """Whether a call is valid and needs approval, for a framework that asks before it binds."""
    if not (info.requires_confirmation and info.is_valid(sent)):
        return False
    if not info.is_conditional:
        return True
    view, name, option = info._view, info.name, info.options["requires_confirmation"]
    needs = view.needs(name)
    # Placeholders let the tool load. A condition that would be given one cannot be asked yet.
    bound = bindings.match(view, name, needs)[0]
    unbound = {each.name for each in needs.hidden} - bound.keys()
    if not unbound.isdisjoint(option["parameters"]):
        return True
    try:
        tool = BoundTool(view.bind((), dict.fromkeys(unbound)), name)
    except Exception:
        return True  # Its instance or its function is still to come.
    try:
        call = ValidatedCall()
        call.name, call.tool, call.sent, call.validated = name, tool, sent, tool.validate(sent)
        return call.needs_confirmation()
    except Exception:
        return False  # The call will fail, so nobody need be asked.


def reserved_by(
    pending: list[str], tools: Toolset, context: object, shared_part: Callable[[object], object]
) -> dict[int, Any]:
    """Build `reserved` for pending calls to these tools, which the framework has kept from us."""
    reserved: dict[int, Any] = {}
    for name in pending:
        registry = registry_of(_with_context(tools, name, context))
        if name in registry and not registry.options(name).get("thread_safe"):
            view = registry.owner(name)
            values = bindings.match(view, name, view.needs(name))[0].values()
            reserved |= {k: (name, v) for k, v in mutable(map(shared_part, values)).items()}
    return reserved


def as_list(value: object) -> list[object]:
    """Return the items of a tool's value, which may be one object, a list or a tuple."""
    if type(value) is tuple:
        return list(value)
    return value if type(value) is list else [value]


def own_value(result: ToolResult) -> object:
    """Return a value that the framework could send as it is, or None if its text was too long."""
    return None if is_cut(result) else result.value


def is_made_of(result: ToolResult, classes: UnionType) -> bool:
    """Whether a tool returned only a framework's own content, which may hold links and ids."""
    items = as_list(own_value(result))
    return result.ok and bool(items) and all(isinstance(each, classes) for each in items)


def dict_blocks(result: ToolResult) -> list[Any]:
    """Return a value's content blocks if they are dicts, unless we have read media from them."""
    blocks = own_value(result)
    is_unread = result.ok and not (result.images or result.files)
    if is_unread and type(blocks) is list and all(map(is_typed_block, blocks)):
        # As written, and so without what the return type hides.
        return as_list(structured_content(result))
    return []


def typed(result: ToolResult, shown: Callable[[object], object] | None = None) -> object:
    """Return the tool's value if it holds just what our text says, and else that text.

    The text may leave out fields that the return type hides, be cut short, or tell of an edit.
    `shown` gives what the framework will write of a value, if that is not its JSON form.
    """
    value = result.value
    if result.ok and not isinstance(value, str):
        with suppress(Exception):
            written = to_json(
                shown(value) if shown else value, bytes_mode="base64", inf_nan_mode="null"
            )
            if from_json(written) == from_json(result.text):
                return value
    return result.text


async def in_own_task(work: Coroutine[object, object, _T]) -> _T:
    """Await `work` so that it is cancelled only once, and can wait for its sync tool to end.

    An anyio scope cancels every `await` inside it, including those of clean-up code.
    """
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        task.cancel()
