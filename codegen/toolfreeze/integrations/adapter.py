"""What the adapters for agent frameworks have in common."""

from __future__ import annotations

import asyncio
import inspect
import logging
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from types import SimpleNamespace, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from pydantic_core import from_json, to_jsonable_python

from ..runtime import bindings
from ..runtime.bound_tool import BoundTool
from ..runtime.execution.arguments import needs_confirmation
from ..runtime.execution.overlap import mutable
from ..runtime.results.result import is_cut
from ..runtime.toolset import Toolset, adopt, is_toolset, registry_of

if TYPE_CHECKING:
    from ..runtime.results import ToolResult
    from ..runtime.table import Arguments
    from ..runtime.tool_info import ToolInfo

_T = TypeVar("_T")
_Context = TypeVar("_Context")
Bound: TypeAlias = Mapping[str, object] | Toolset
Bind: TypeAlias = Callable[[_Context], Bound | Awaitable[Bound]]
Errors: TypeAlias = Literal["raise", "reply"]


def is_raising(errors: Errors) -> bool:
    """Read `adapt`'s keyword `errors`."""
    if errors not in ("raise", "reply"):
        raise ValueError(f'errors must be "raise" or "reply", not {errors!r}')
    return errors == "raise"


def callable_only(
    tools: Toolset, infos: list[ToolInfo], bind: object, *packages: str, has_markers: bool = False
) -> list[ToolInfo]:
    """Leave out the tools that need what neither `bind` nor the framework could supply.

    The framework supplies the classes of its `packages`. If it `has_markers`, it may also supply a
    parameter that has one.
    """
    if bind is not None:
        return infos
    offered = []
    for info in infos:
        supplied = {
            each.name: None
            for each in info.hidden
            if (each.kind or "").partition(":")[0].partition(".")[0] in packages
            or (has_markers and getattr(each, "marker", None) not in ("", "InjectedToolArg"))
            or (has_markers and each.name in ("callbacks", "run_manager"))
        }
        view = registry_of(tools).owner(info.name)
        if missing := bindings.missing(view.bind((), supplied) if supplied else view, info.name):
            logging.getLogger("toolfreeze").warning("%s is not offered: %s", info.name, missing)
        else:
            offered.append(info)
    return offered


def describe_functions(tools: Toolset, *others: str) -> list[ToolInfo]:
    """Describe each tool for OpenAI, or for the first of `others` for which it is strict.

    Only a generated format is strict, and a package need not have them all.
    """
    formats = [tools.describe(each) for each in ("openai", "openai-responses", *others)]
    strict = {info.name: info for infos in reversed(formats) for info in infos if info.strict}
    return [strict.get(info.name, info) for info in formats[0]]


def provider_options(info: ToolInfo, *providers: str) -> dict[str, Any]:
    """Merge a tool's options for these providers. The last one wins."""
    given = info.options.get("provider_options", {})
    return {key: value for each in providers for key, value in given.get(each, {}).items()}


async def bind_call(
    tools: Toolset, name: str, bind: Bind[_Context] | None, context: _Context
) -> Toolset:
    """Return the Toolset for one call, with the app's values and the framework's context."""
    if bind is None:
        return _with_context(tools, name, context)
    bound = bind(context)
    return apply_bound(tools, name, await bound if inspect.isawaitable(bound) else bound, context)


def apply_bound(tools: Toolset, name: str, bound: Bound, context: object) -> Toolset:
    """Return the Toolset for one call, from what the app's `bind` returned."""
    if isinstance(bound, Mapping):
        tools = tools.bind(**bound)
    elif is_toolset(bound):
        tools = adopt(bound)
    else:
        raise TypeError(
            f"`bind` must return values by parameter name or a Toolset, not {type(bound).__name__}"
        )
    return _with_context(tools, name, context)


def _with_context(tools: Toolset, name: str, context: object) -> Toolset:
    # Only if it is needed, since a new Toolset has to load its tool again.
    takes_context = any(each.accepts(context) for each in tools.unbound(name))
    return tools.bind(context) if takes_context else tools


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
        job: Any = SimpleNamespace(name=name, tool=tool, sent=sent, validated=tool.validate(sent))
        return needs_confirmation(job)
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


def typed(result: ToolResult, shown: Callable[[object], object] | None = None) -> object:
    """Return the tool's value if it holds just what our text says, and else that text.

    The text may leave out fields that the return type hides, be cut short, or tell of an edit.
    `shown` gives what the framework will write of a value, if that is not its JSON form.
    """
    value = result.value
    if result.ok and not isinstance(value, str):
        with suppress(Exception):
            data = from_json(result.text)
            if to_jsonable_python(shown(value) if shown else value) == data:
                return value
    return result.text


def metadata_object(result: ToolResult) -> dict[str, Any] | None:
    """Return a result's metadata as a JSON object, for a framework that takes nothing else."""
    if result.metadata is None:
        return None
    data = to_jsonable_python(
        result.metadata, bytes_mode="base64", inf_nan_mode="null", serialize_unknown=True
    )
    return data if isinstance(data, dict) else {"metadata": data}


async def in_own_task(work: Coroutine[object, object, _T]) -> _T:
    """Await `work` so that it is cancelled only once, and can wait for its sync tool to end.

    An anyio scope cancels every `await` inside it, including those of clean-up code.
    """
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        task.cancel()
