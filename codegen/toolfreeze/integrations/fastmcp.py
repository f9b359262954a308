"""Serve frozen tools from a FastMCP server."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Coroutine, Hashable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Any

from . import require

require("fastmcp")

import mcp_types as types
from fastmcp import Context
from fastmcp import tools as fastmcp_tools
from fastmcp.exceptions import FastMCPError
from fastmcp.server.dependencies import get_context, resolve_dependencies
from fastmcp.server.providers import Provider
from fastmcp.tools.base import InputRequiredToolResult
from mcp import MCPError, UrlElicitationRequiredError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import PrivateAttr
from uncalled_for import get_dependency_parameters

from ..mcp.serve.call_result import content_blocks
from ..mcp.serve.confirmation import Confirmation, confirmation_request
from ..mcp.serve.requests import client_of, sender_of
from ..runtime.errors import ToolExecutionError
from ..runtime.execution.masking import mask_for_http
from ..runtime.failures import is_ours, is_timeout
from ..runtime.providers import mcp as wire
from ..runtime.results import mcp_meta, structured_content
from ..runtime.results.result import mcp_data
from ..runtime.toolset import Toolset, adopt, registry_of
from .adapter import (
    Bind,
    Errors,
    as_list,
    bind_call,
    callable_only,
    in_own_task,
    is_made_of,
    is_raising,
    own_value,
)

if TYPE_CHECKING:
    from fastmcp.utilities.versions import VersionSpec

    from ..runtime.hooks import Supply
    from ..runtime.progress import ProgressUpdate
    from ..runtime.results import ToolResult
    from ..runtime.tool_info import ToolInfo

__all__ = ["adapt"]


def adapt(
    tools: Toolset, bind: Bind[Context] | None = None, *, errors: Errors = "raise"
) -> Provider:
    """Make a provider for `FastMCP(providers=[...])`.

    Args:
        tools: The tools to offer.
        bind: Given each call's Context, it returns values by parameter name. Sync or async.
        errors: With "reply", a tool's exception is masked here before the server sees it.
    """
    return FrozenProvider(adopt(tools), bind, is_raising(errors))


class FrozenProvider(Provider):
    """A Toolset as FastMCP sees it."""

    def __init__(self, tools: Toolset, bind: Bind[Context] | None, raises: bool) -> None:
        super().__init__()
        infos = callable_only(tools, tools.describe("mcp"), bind, "fastmcp", has_markers=True)
        self._tools = {info.name: FastMCPTool.of(tools, info, bind, raises) for info in infos}

    async def _list_tools(self) -> Sequence[fastmcp_tools.Tool]:
        return list(self._tools.values())

    async def _get_tool(
        self, name: str, version: VersionSpec | None = None
    ) -> fastmcp_tools.Tool | None:
        tool = self._tools.get(name)
        return tool if tool and (version is None or version.matches(tool.version)) else None


class FastMCPTool(fastmcp_tools.Tool):
    """One tool of a FrozenProvider. FastMCP may copy it under another name."""

    _answer: partial[Coroutine[object, object, fastmcp_tools.ToolResult]] = PrivateAttr()

    @classmethod
    def of(
        cls, tools: Toolset, info: ToolInfo, bind: Bind[Context] | None, raises: bool
    ) -> FastMCPTool:
        listed = types.Tool.model_validate(info.definition)
        tool = cls(
            name=listed.name,
            title=listed.title,
            description=listed.description,
            parameters=listed.input_schema,
            output_schema=listed.output_schema,
            annotations=listed.annotations,
            icons=listed.icons,
            meta=listed.meta,
            tags=set(info.options.get("tags", ())),
        )
        tool._answer = partial(_answer, tools, info, bind, raises)
        return tool

    async def run(self, arguments: dict[str, Any]) -> fastmcp_tools.ToolResult:
        return await in_own_task(self._answer(arguments))


async def _answer(
    tools: Toolset,
    info: ToolInfo,
    bind: Bind[Context] | None,
    raises: bool,
    arguments: dict[str, Any],
) -> fastmcp_tools.ToolResult:
    """Answer a call. FastMCP supplies the dependencies that are unbound, such as `Depends(...)`."""
    context = get_context()
    try:
        tools = await bind_call(tools, info.name, bind, context)
    except (FastMCPError, MCPError):
        raise
    except Exception as problem:
        # FastMCP logs the cause, and by default sends the message.
        raise ToolExecutionError(f"{info.name} failed") from problem
    names = [each.name for each in tools.unbound(info.name) if each.required]
    supply = None
    if names and (function := info.function()):
        dependencies = get_dependency_parameters(function)
        names = [name for name in names if name in dependencies]
        tools = tools.bind(**dict.fromkeys(names))
        supply = partial(_dependencies, function, names)
    outcome = await _outcome(tools, info.name, arguments, context, supply, raises)
    if isinstance(outcome, types.InputRequiredResult):
        return InputRequiredToolResult(outcome)
    return _tool_result(
        outcome, wire.output_schema(tools.record(info.name)) if outcome.ok else None
    )


@asynccontextmanager
async def _dependencies(
    function: Callable[..., Any], names: list[str], values: dict[str, Any]
) -> AsyncIterator[dict[str, Any]]:
    async with resolve_dependencies(function, values) as resolved:
        yield {name: resolved[name] for name in names}


async def _outcome(
    tools: Toolset,
    name: str,
    arguments: dict[str, Any],
    context: Context,
    supply: Supply | None,
    raises: bool,
) -> ToolResult | types.InputRequiredResult:
    """Return a call's result, or the questions that the client must answer first."""
    # There is none when the app itself calls `server.call_tool`.
    request = context.request_context
    confirm = None
    if request and name in tools:
        params = types.CallToolRequestParams(
            name=name, arguments=arguments, input_responses=context.input_responses
        )
        confirm = Confirmation(request, params, tools.record(name)["input_schema"])
    result = await tools.aanswer(
        name,
        arguments,
        call_id=request.request_id if request else None,
        confirm=confirm,
        on_progress=_Reporter(context) if request else None,
        group=(FrozenProvider, _client(context)),
        # Its lifespan's objects are the whole server's, so they must be safe to share already.
        shared_part=lambda value: None if value is context else value,
        cache_scope=sender_of(request.request) if request else None,
        passthrough=(FastMCPError, UrlElicitationRequiredError),
        supply=supply,
        from_app=True,
        raises=raises,
    )
    if confirm and confirm.request:
        return confirm.request
    if request and request.request is not None:
        mask_for_http(result, registry_of(tools))
    if not isinstance(asked := result.value, types.InputRequiredResult):
        return result
    if not (confirm and confirm.is_given):
        return asked
    # The tool will run again, and the client will send only the answers to this round's questions.
    questions = {**(asked.input_requests or {}), **confirmation_request(confirm.params)}
    return asked.model_copy(update={"input_requests": questions})


def _client(context: Context) -> Hashable:
    """Identify the client, whose calls take turns. Those that cannot be told apart count as one."""
    if (request := context.request_context) is None:
        return None
    if request.request is None:
        return None if request.protocol_version in MODERN_PROTOCOL_VERSIONS else context.session_id
    return client_of(request.request)


class _Reporter:
    """The `on_progress` callback of one call."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._progress = -inf

    async def __call__(self, update: ProgressUpdate) -> None:
        if update.progress is None:
            await self._context.log(update.message or "", update.level, update.name)
        # MCP requires progress to increase, and a tool that is retried starts again.
        elif self._progress < update.progress < inf:
            self._progress = update.progress
            await self._context.report_progress(update.progress, update.total, update.message)


def _tool_result(
    result: ToolResult, output_schema: dict[str, Any] | None
) -> fastmcp_tools.ToolResult:
    if isinstance(own := own_value(result), fastmcp_tools.ToolResult):
        return own
    error = result.error
    if (
        error
        and error.__cause__
        and not (is_ours(error, "ToolValidationError") or is_timeout(error))
    ):
        # The app's code raised, so the server's `mask_error_details` and middleware apply.
        raise ToolExecutionError(result.text.removeprefix("ERROR: "))
    meta = mcp_meta(result)
    data = mcp_data(result) if output_schema is None else structured_content(result, output_schema)
    if wire.wraps(output_schema):
        # With this, FastMCP's client takes the value out again.
        data, meta = {"result": data}, {**(meta or {}), "fastmcp": {"wrap_result": True}}
    is_own = is_made_of(result, types.ContentBlock)
    blocks = as_list(result.value) if is_own else content_blocks(result)
    made = fastmcp_tools.ToolResult(blocks, meta=meta, is_error=not result.ok)
    # Set afterwards, since the constructor would serialize the data a second time.
    made.structured_content = data if isinstance(data, dict) else None
    return made
