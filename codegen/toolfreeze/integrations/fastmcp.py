"""Serve frozen tools from a FastMCP server."""

from collections.abc import AsyncIterator, Callable, Coroutine, Hashable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

from . import require

require("fastmcp")

import mcp_types as types
from fastmcp import Context
from fastmcp import tools as fastmcp_tools
from fastmcp.exceptions import FastMCPError
from fastmcp.server.dependencies import get_context, resolve_dependencies
from fastmcp.server.providers import LocalProvider, Provider
from fastmcp.tools.base import InputRequiredToolResult
from mcp import MCPError, UrlElicitationRequiredError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import PrivateAttr, ValidationError
from pydantic_core import from_json
from uncalled_for import get_dependency_parameters

from ..mcp.serve.calls import answer, call_result, client_of, reporter, sender_of
from ..runtime.errors import ToolExecutionError
from ..runtime.failures import is_ours, is_timeout
from ..runtime.providers import mcp as wire
from ..runtime.results import ToolResult
from ..runtime.tool_info import ToolInfo
from ..runtime.toolset import Toolset
from .adapter import Adapter, Bind, Errors, as_list, in_own_task, is_made_of, own_value, typed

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
    adapter, provider = Adapter(tools, bind, errors), LocalProvider()
    # Any marker may be a dependency, which only the function shows.
    for info in adapter.offered(["mcp"], lambda _, owner, mark: owner == "fastmcp" or mark != ""):
        listed = types.Tool.model_validate(info.definition)
        tool = FastMCPTool(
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
        tool._answer = partial(_answer, adapter, info)
        provider.add_tool(tool)
    return provider


class FastMCPTool(fastmcp_tools.Tool):
    """One frozen tool as FastMCP sees it. It may be copied under another name."""

    _answer: partial[Coroutine[object, object, fastmcp_tools.ToolResult]] = PrivateAttr()

    async def run(self, arguments: dict[str, Any]) -> fastmcp_tools.ToolResult:
        try:
            return await in_own_task(self._answer(arguments))
        except ValidationError as problem:
            # FastMCP would blame the request. Its own tools wrap this exception too.
            raise ToolExecutionError(str(problem)) from problem


async def _answer(
    adapter: Adapter[Context], info: ToolInfo, arguments: dict[str, Any]
) -> fastmcp_tools.ToolResult:
    """Answer a call. FastMCP supplies the dependencies that are unbound, such as `Depends(...)`."""
    name, context = info.name, get_context()
    try:
        tools = await adapter.bound(name, context)
    except (FastMCPError, MCPError):
        raise
    except Exception as problem:
        # FastMCP logs the cause, and by default sends the message.
        raise ToolExecutionError(f"{name} failed") from problem
    options: dict[str, Any] = {
        "group": (FastMCPTool, _client(context)),
        # Its lifespan's objects are the whole server's, so they must be safe to share already.
        "shared_part": lambda value: None if value is context else value,
        "passthrough": (FastMCPError, UrlElicitationRequiredError),
        "raises": adapter.raises,
    }
    names = [each.name for each in tools.unbound(name) if each.required]
    if names and (function := info.function()):
        names = [each for each in names if each in get_dependency_parameters(function)]
        tools = tools.bind(**dict.fromkeys(names))
        options["supply"] = partial(_dependencies, function, names)
    outcome: ToolResult | types.InputRequiredResult
    # There is none when the app itself calls `server.call_tool`.
    if request := context.request_context:
        options["on_progress"] = reporter(context.report_progress, context.log)
        options["cache_scope"] = sender_of(request.request)
        params = types.CallToolRequestParams(
            name=name, arguments=arguments, input_responses=context.input_responses
        )
        outcome = await answer(tools, request, params, **options)
    else:
        outcome = await tools.aanswer(name, arguments, from_app=True, **options)
        if isinstance(outcome.value, types.InputRequiredResult):
            outcome = outcome.value
    if isinstance(outcome, types.InputRequiredResult):
        return InputRequiredToolResult(outcome)
    return _tool_result(outcome, wire.output_schema(tools.record(name)) if outcome.ok else None)


@asynccontextmanager
async def _dependencies(
    function: Callable[..., Any], names: list[str], values: dict[str, Any]
) -> AsyncIterator[dict[str, Any]]:
    async with resolve_dependencies(function, values) as resolved:
        yield {name: resolved[name] for name in names}


def _client(context: Context) -> Hashable:
    """Identify the client, whose calls take turns. Those that cannot be told apart count as one."""
    if (request := context.request_context) is None:
        return None
    if request.request is None:
        return None if request.protocol_version in MODERN_PROTOCOL_VERSIONS else context.session_id
    return client_of(request.request)


def _tool_result(result: ToolResult, schema: dict[str, Any] | None) -> fastmcp_tools.ToolResult:
    if isinstance(own := own_value(result), fastmcp_tools.ToolResult):
        return own
    error = result.error
    is_plain = not error or is_ours(error, "ToolValidationError") or is_timeout(error)
    if error and error.__cause__ and not is_plain:
        # The app's code raised, so the server's `mask_error_details` and middleware apply.
        raise ToolExecutionError(result.text.removeprefix("ERROR: "))
    # FastMCP does not check the results of its own tools either.
    reply = call_result(result, schema, is_checked=False)
    blocks = as_list(own) if is_made_of(result, types.ContentBlock) else reply.content
    # With this, FastMCP's client takes the value out again.
    meta = {**(reply.meta or {}), "fastmcp": {"wrap_result": True}} if wire.wraps(schema) else None
    made = fastmcp_tools.ToolResult(blocks, meta=meta or reply.meta, is_error=not result.ok)
    # Set afterwards, since the constructor would serialize the data a second time.
    made.structured_content = reply.structured_content
    # FastMCP gives an object as data even with no output schema.
    if schema is None and result.text.startswith("{") and not isinstance(typed(result), str):
        made.structured_content = from_json(result.text)
    return made
