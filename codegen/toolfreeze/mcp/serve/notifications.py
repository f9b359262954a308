"""Send a tool's progress and log messages to the client that called it."""

from __future__ import annotations

from collections import OrderedDict
from math import inf
from typing import TYPE_CHECKING, Any, get_args

import mcp_types as types
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ...runtime.content import encodable

if TYPE_CHECKING:
    from mcp.server import ServerRequestContext

    from ...runtime.progress import ProgressUpdate

# From the least severe to the most.
_LEVELS: tuple[str, ...] = get_args(types.LoggingLevel)
# As many as the SDK keeps open. It does not say when one ends, so the oldest is forgotten.
_MAX_SESSIONS = 10_000


class LogLevels:
    """The least severe level that each client wants to be sent."""

    def __init__(self) -> None:
        self._by_session = OrderedDict[str, str]()

    async def set_level(
        self, context: ServerRequestContext[Any], params: types.SetLevelRequestParams
    ) -> types.EmptyResult:
        """Handle `logging/setLevel`. Over HTTP with no session there is nowhere to keep it."""
        if (session := _session_id(context)) is not None:
            self._by_session[session] = params.level
            if len(self._by_session) > _MAX_SESSIONS:
                self._by_session.popitem(last=False)
        return types.EmptyResult()

    def wanted(self, context: ServerRequestContext[Any]) -> tuple[str, ...]:
        """Return the levels to send during a request. A stateless client must ask each time."""
        least: object = _LEVELS[0]
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            least = (context.meta or {}).get(types.LOG_LEVEL_META_KEY)
        elif (session := _session_id(context)) is not None:
            least = self._by_session.get(session, least)
        return _LEVELS[_LEVELS.index(least) :] if least in _LEVELS else ()


def _session_id(context: ServerRequestContext[Any]) -> str | None:
    if context.request is None:
        return "stdio"
    # With no sessions, the server cannot send requests, and the header is only the client's claim.
    has_session = context.session.can_send_request
    return context.request.headers.get("mcp-session-id") if has_session else None


class Notifier:
    """The `on_progress` callback of one call."""

    def __init__(self, context: ServerRequestContext[Any], levels: LogLevels) -> None:
        self._context = context
        self._levels = levels
        self._progress = -inf

    async def __call__(self, update: ProgressUpdate) -> None:
        context = self._context
        message = None if update.message is None else encodable(str(update.message))
        if update.progress is not None:
            # MCP requires progress to increase, and a tool that is retried starts again.
            if self._progress < update.progress < inf:
                self._progress = update.progress
                await context.session.report_progress(update.progress, update.total, message)
        elif update.level and update.level in self._levels.wanted(context):
            params = types.LoggingMessageNotificationParams(
                level=update.level, logger=update.name, data=message
            )
            notification = types.LoggingMessageNotification(params=params)
            await context.session.send_notification(notification, context.request_id)
