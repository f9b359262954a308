"""What the adapters for agent frameworks have in common."""

from __future__ import annotations

import asyncio
import inspect
import pkgutil
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pydantic_core import to_jsonable_python

from ..runtime import imports
from ..runtime.progress import is_progress
from ..runtime.support import function_of
from ..runtime.toolset import Toolset, adopt, registry_of

if TYPE_CHECKING:
    from ..runtime.results import ToolResult
    from ..runtime.table import Arguments, Hidden
    from ..runtime.tool_info import ToolInfo

_T = TypeVar("_T")
_Context = TypeVar("_Context")
Bound: TypeAlias = Mapping[str, object] | Toolset
Bind: TypeAlias = Callable[[_Context], Bound | Awaitable[Bound]]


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


def apply_bound(tools: Toolset, bound: object) -> Toolset:
    """Return the Toolset for one call, from what the app's `bind` returned."""
    if isinstance(bound, Mapping):
        return tools.bind(**bound)
    if not hasattr(bound, "run_calls"):
        raise TypeError(
            f"`bind` must return values by parameter name or a Toolset, not {type(bound).__name__}"
        )
    toolset: Any = bound
    return adopt(toolset)


async def bind_call(
    tools: Toolset, name: str, bind: Bind[_Context] | None, context: _Context
) -> Toolset:
    """Return the Toolset for one call, with the app's values and the framework's context."""
    if bind is not None:
        bound = bind(context)
        tools = apply_bound(tools, await bound if inspect.isawaitable(bound) else bound)
    return with_context(tools, name, context)


def with_context(tools: Toolset, name: str, context: object) -> Toolset:
    """Bind the framework's context if the tool takes it. A new Toolset has to load it again."""
    takes_it = any(each.accepts(context) for each in _hidden(tools, name))
    return tools.bind(context) if takes_it else tools


def _hidden(tools: Toolset, name: str) -> Sequence[Hidden]:
    try:
        return registry_of(tools).owner(name).needs(name).hidden
    except Exception:
        return ()  # The call itself reports a tool that is unknown or cannot be loaded.


def is_valid(tools: Toolset, name: str, arguments: Arguments) -> bool:
    """Whether a call would pass validation. Nobody should be asked to approve any other."""
    try:
        part = registry_of(tools).owner(name)
        imports.load(part, name.removeprefix(part.prefix)).validate(arguments)
    except Exception:
        return False  # The call itself reports the cause.
    return True


def unbound(tools: Toolset, name: str) -> list[Hidden]:
    """List the hidden parameters of a tool for which `tools` has no value."""
    if not (hidden := _hidden(tools, name)):
        return []
    part = registry_of(tools).owner(name)
    return [
        each
        for each in hidden
        if not (each.name in part.values or is_progress(each.kind))
        and not any(map(each.accepts, part.instances))
    ]


def declared_function(tools: Toolset, name: str) -> Callable[..., object] | None:
    """Import a tool's function, whose markers say what its framework injects."""
    part = registry_of(tools).owner(name)
    own_name = name.removeprefix(part.prefix)
    try:
        imports.load(part, own_name)
        marked = part.functions.get(own_name) or pkgutil.resolve_name(part.record(name)["source"])
        function: Callable[..., object] = inspect.unwrap(function_of(marked))
    except Exception:
        return None  # The call itself reports a failed import, or what is left unbound.
    return function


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
