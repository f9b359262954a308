"""Run frozen tools in a pydantic-ai agent."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from . import require

require("pydantic-ai")

from pydantic_ai import exceptions, messages
from pydantic_ai import tools as pydantic_tools
from pydantic_ai.messages import BinaryContent, ToolReturn, is_multi_modal_content
from pydantic_ai.tools import RunContext, ToolDefinition
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from ..runtime.failures import is_ours
from ..runtime.progress import ProgressUpdate
from ..runtime.providers import NAMES
from ..runtime.providers.mcp import HINTS
from ..runtime.providers.media import media_type
from ..runtime.results import ToolResult
from ..runtime.results.result import is_cut
from ..runtime.tool_info import ToolInfo
from ..runtime.toolset import Toolset
from .adapter import OPENAI_FORMATS, Adapter, Bind, Errors, as_list, provider_options, typed

__all__ = ["ProgressEvent", "adapt"]

_Deps = TypeVar("_Deps")
# The frozen validator checks the arguments, once the tool is loaded.
_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())
_CONTROL_FLOW = (
    exceptions.ApprovalRequired,
    exceptions.CallDeferred,
    exceptions.ModelRetry,
    exceptions.SkipToolExecution,
    exceptions.ToolFailed,
    # The oldest releases that we support lack it.
    getattr(exceptions, "RunCancelled", exceptions.ToolFailed),
)
_HAS_EVENTS = hasattr(messages, "CustomEvent")


def adapt(
    tools: Toolset, bind: Bind[RunContext[Any]] | None = None, *, errors: Errors = "raise"
) -> AbstractToolset[Any]:
    """Make a toolset for `Agent(toolsets=[...])`.

    Args:
        tools: The tools to offer.
        bind: Given each call's RunContext, it returns values by parameter name. Sync or async.
        errors: With "reply", a tool's exception is answered here, and the framework never sees it.
    """
    return FrozenToolset(Adapter(tools, bind, errors))


if TYPE_CHECKING or _HAS_EVENTS:

    @dataclass(kw_only=True)
    class ProgressEvent(messages.CustomEvent, name="toolfreeze.progress"):
        """A tool's ProgressUpdate, in the run's event stream."""

        progress: float | None
        total: float | None
        message: str | None
        level: str | None

else:

    def __getattr__(name: str) -> object:
        if name == "ProgressEvent":
            raise ImportError("ProgressEvent needs pydantic-ai-slim>=2.38")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


@dataclass(kw_only=True)
class _StepTool(ToolsetTool[_Deps]):
    """A tool in one step of a run. The step's tools share `reserved`."""

    reserved: dict[int, Any]


class FrozenToolset(AbstractToolset[_Deps]):
    """A Toolset as pydantic-ai sees it."""

    def __init__(self, adapter: Adapter[RunContext[_Deps]]) -> None:
        self._adapter = adapter
        formats = (*OPENAI_FORMATS, "anthropic")
        infos = adapter.offered(formats, lambda name, package, marker: package == "pydantic_ai")
        self._definitions = [_definition(adapter.tools, info) for info in infos]

    @property
    def id(self) -> None:
        return None

    async def get_tools(self, ctx: RunContext[_Deps]) -> dict[str, ToolsetTool[_Deps]]:
        reserved: dict[int, Any] = {}
        # A `prepare` function may set a definition's fields for one run, so each run has a copy.
        return {
            each.name: _StepTool(
                toolset=self,
                tool_def=copy(each),
                max_retries=ctx.max_retries,
                args_validator=_ANY_OBJECT,
                reserved=reserved,
            )
            for each in self._definitions
        }

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[_Deps], tool: ToolsetTool[_Deps]
    ) -> object:
        tools = await self._adapter.bound(name, ctx)
        result = await tools.aanswer(
            name,
            tool_args,
            call_id=ctx.tool_call_id,
            confirm=lambda _: ctx.tool_call_approved or None,
            on_progress=partial(_emit, ctx) if _HAS_EVENTS else None,
            group=ctx.run_id or self,
            shared_part=lambda value: ctx.deps if value is ctx else value,
            # A call behind a deferred one is deferred too, until it is approved.
            reserved=None if ctx.tool_call_approved else getattr(tool, "reserved", None),
            passthrough=_CONTROL_FLOW,
            raises=self._adapter.raises,
        )
        if result.pending:
            raise exceptions.ApprovalRequired
        if is_ours(result.error, "ToolValidationError"):
            raise exceptions.ModelRetry(result.text)
        if not result.ok:
            raise exceptions.ToolFailed(result.text)
        return _tool_return(result)


def _definition(tools: Toolset, info: ToolInfo) -> ToolDefinition:
    options = info.options
    hints = {name: options[name] for name in HINTS if name in options}
    definition = ToolDefinition(
        name=info.name,
        description=info.description or None,
        parameters_json_schema=info.parameters,
        # None lets pydantic-ai use strict mode wherever the schema already fits it.
        strict=info.strict or (False if options.get("strict") is False else None),
        metadata=dict(options) or None,
        defer_loading=bool(provider_options(info, *NAMES).get("defer_loading")),
        return_schema=tools.record(info.name).get("output_schema"),
    )
    if hints and hasattr(pydantic_tools, "ToolAnnotations"):
        definition.annotations = pydantic_tools.ToolAnnotations(**hints)
    return definition


async def _emit(ctx: RunContext[_Deps], update: ProgressUpdate) -> None:
    await ctx.emit(
        ProgressEvent(
            progress=update.progress, total=update.total, message=update.message, level=update.level
        )
    )


def _tool_return(result: ToolResult) -> object:
    value, is_whole = result.value, not is_cut(result)
    # Its own objects may hold URLs and ids, which only it can send. Other values must not show
    # more than our text, which leaves out the fields that the return type does not declare.
    if is_whole and isinstance(value, ToolReturn) and _is_content(value.return_value):
        return replace(value, metadata=result.metadata)
    if isinstance(value, ToolReturn):
        return replace(value, return_value=_content(result), content=None, metadata=result.metadata)
    has_media = _is_content(value) and any(map(is_multi_modal_content, as_list(value)))
    # Older releases look for media in a list, and not in a tuple.
    own = list(value) if type(value) is tuple else value
    content = own if is_whole and has_media else _content(result)
    return content if result.metadata is None else ToolReturn(content, metadata=result.metadata)


def _is_content(value: object) -> bool:
    return all(isinstance(each, str) or is_multi_modal_content(each) for each in as_list(value))


def _content(result: ToolResult) -> object:
    media = [BinaryContent(each.data, media_type=media_type(each)) for each in result.images]
    media += [
        BinaryContent(each.data, media_type=media_type(each), identifier=each.name)
        for each in result.files
    ]
    if not (attached := [*map(BinaryContent.narrow_type, media), *_links(result.value)]):
        return typed(result)
    return [*([result.text] if result.text else []), *attached]


def _links(value: object) -> list[object]:
    """Find its own media that has a URL or an id in place of data."""
    if isinstance(value, ToolReturn):
        return _links(value.return_value) + _links(value.content)
    return [
        each
        for each in as_list(value)
        if is_multi_modal_content(each)
        and not isinstance(each, BinaryContent)
        and not getattr(each, "url", "").startswith("data:")
    ]
