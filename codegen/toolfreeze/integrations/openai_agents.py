"""Run frozen tools in the OpenAI Agents SDK."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import partial
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary, finalize

from . import require

require("openai-agents")

from agents import (
    FunctionTool,
    RunContextWrapper,
    SpanError,
    ToolApprovalItem,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    exceptions,
    get_current_span,
)
from agents.tool import (
    FunctionToolCustomDataContext,
    maybe_invoke_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from ..runtime.progress import ProgressUpdate
from ..runtime.providers.media import PDF, WEB_IMAGES, contents, data_url
from ..runtime.results import ToolResult
from ..runtime.tool_info import ToolInfo
from ..runtime.toolset import Toolset
from .adapter import (
    OPENAI_FORMATS,
    Adapter,
    Bind,
    Errors,
    dict_blocks,
    is_made_of,
    provider_options,
    reserved_by,
    typed,
    would_ask,
)

__all__ = ["adapt"]

_CONTROL_FLOW = (
    exceptions.InputGuardrailTripwireTriggered,
    exceptions.OutputGuardrailTripwireTriggered,
    exceptions.ToolInputGuardrailTripwireTriggered,
    exceptions.ToolOutputGuardrailTripwireTriggered,
)
_OUTPUTS = ToolOutputText | ToolOutputImage | ToolOutputFileContent
# The SDK asks for a call's custom data once the tool has returned.
_metadata = WeakKeyDictionary[ToolContext[Any], object]()
# For each run, the tool of each call that it has asked about, by the call's id.
_asked: dict[int, dict[str, str]] = {}


def adapt(
    tools: Toolset,
    bind: Bind[ToolContext[Any]] | None = None,
    *,
    on_progress: Callable[[ToolContext[Any], ProgressUpdate], object] | None = None,
    errors: Errors = "raise",
) -> list[FunctionTool]:
    """Make the tools for `Agent(tools=...)`.

    Args:
        tools: The tools to offer.
        bind: Given each call's context, it returns values by parameter name. Sync or async.
        on_progress: Given the context and each update. The SDK has no event for a tool's progress.
        errors: With "reply", a tool's exception is answered here, and the framework never sees it.
    """
    adapter = Adapter(tools, bind, errors)
    infos = adapter.offered(OPENAI_FORMATS, lambda name, package, marker: package == "agents")
    return [_function_tool(adapter, info, on_progress) for info in infos]


def _function_tool(
    adapter: Adapter[ToolContext[Any]], info: ToolInfo, on_progress: Callable[..., object] | None
) -> FunctionTool:
    async def needs_approval(run: RunContextWrapper[Any], given: dict[str, Any], id_: str) -> bool:
        if asks := would_ask(info, given):
            if id(run.usage) not in _asked:
                finalize(run.usage, _asked.pop, id(run.usage))
            _asked.setdefault(id(run.usage), {})[id_] = info.name
        return asks

    async def invoke(context: ToolContext[Any], arguments: str) -> object:
        def shared_part(value: object) -> object:
            return context.context if value is context else value

        bound = await adapter.bound(info.name, context)
        answer = bound.aanswer(
            info.name,
            arguments,
            call_id=context.tool_call_id,
            confirm=lambda _: _approval(context),
            on_progress=on_progress and partial(on_progress, context),
            # A run has no id, but its calls and its nested agents all count usage on one object.
            group=id(context.usage),
            shared_part=shared_part,
            reserved=reserved_by(_pending_before(context), bound, context, shared_part),
            passthrough=_CONTROL_FLOW,
            raises=adapter.raises,
        )
        try:
            result = await answer
        except _CONTROL_FLOW:
            raise
        except Exception as problem:
            return await _handled(tool, context, problem)
        if result.metadata is not None:
            _metadata[context] = result.metadata
        return _output(result)

    # The SDK evaluates this function's annotations on every call, unless they are already classes.
    invoke.__annotations__ = {"context": ToolContext}
    options = provider_options(info, *OPENAI_FORMATS)
    tool = FunctionTool(
        name=info.name,
        description=info.description,
        params_json_schema=info.parameters,
        on_invoke_tool=invoke,
        strict_json_schema=False,
        needs_approval=info.requires_confirmation and needs_approval,
        defer_loading=bool(options.get("defer_loading")),
        allowed_callers=options.get("allowed_callers"),
        custom_data_extractor=_custom_data,
    )
    # Set afterwards, since the constructor would rewrite a strict schema.
    tool.strict_json_schema = info.strict
    return tool


async def _handled(tool: FunctionTool, context: ToolContext[Any], problem: Exception) -> str:
    """Take the path that the SDK has for `function_tool`. It gives a FunctionTool none."""
    text = await maybe_invoke_function_tool_failure_error_function(
        function_tool=tool, context=context, error=problem
    )
    if text is None:
        raise problem
    if span := get_current_span():
        error = SpanError(message="Error running tool (non-fatal)", data={"tool_name": tool.name})
        span.set_error(error)
    return text


def _pending_before(context: ToolContext[Any]) -> list[str]:
    """Name the tools of the run's earlier calls that wait for approval."""
    asked, own = _asked.get(id(context.usage), {}), context.tool_call_id
    if not asked or own in asked:
        return []
    # Nothing public gives the order of a response's calls.
    earlier = takewhile(own.__ne__, context._tool_invocations)
    return [
        asked[each]
        for each in earlier
        if each in asked and context.is_tool_approved(asked[each], each) is None
    ]


def _approval(context: ToolContext[Any]) -> bool | None:
    """Read the run's decision, so that a call that never passed through it is refused."""
    if context.agent is None or context.tool_call is None:
        return None
    name, namespace = context.tool_name, context.tool_namespace
    agent: Any = context.agent
    call = ToolApprovalItem(
        agent=agent, raw_item=context.tool_call, tool_name=name, tool_namespace=namespace
    )
    return context.get_approval_status(
        name,
        context.tool_call_id,
        tool_namespace=namespace,
        tool_lookup_key=call.tool_lookup_key,
        current_invocation=call,
    )


def _custom_data(call: FunctionToolCustomDataContext) -> dict[str, Any] | None:
    """Return a result's metadata as a JSON object, since the SDK takes nothing else."""
    metadata = _metadata.pop(call.tool_context, {})
    data = to_jsonable_python(
        metadata, bytes_mode="base64", inf_nan_mode="null", serialize_unknown=True
    )
    return (data or None) if isinstance(data, dict) else {"metadata": data}


def _attributes(value: Any) -> object:
    """Return what `str`, which the SDK sends, would show. It heeds no `exclude` or serializer."""
    if isinstance(value, BaseModel):
        aliases = {k: each.serialization_alias for k, each in type(value).model_fields.items()}
        value = {aliases.get(name) or name: each for name, each in value}
    elif is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if isinstance(value, dict):
        return {key: _attributes(each) for key, each in value.items()}
    is_collection = isinstance(value, list | tuple | set | frozenset)
    return list(map(_attributes, value)) if is_collection else value


def _output(result: ToolResult) -> object:
    if is_made_of(result, _OUTPUTS):
        return result.value
    text, images, files = contents(result, (*WEB_IMAGES, PDF))
    if not (images or files):
        return dict_blocks(result) or (typed(result, _attributes) if text == result.text else text)
    return [
        *([ToolOutputText(text=text)] if text else []),
        *(ToolOutputImage(image_url=data_url(each)) for each in images),
        *(
            ToolOutputFileContent(file_data=data_url(each), filename=each.name or "file.pdf")
            for each in files
        ),
    ]
