"""Serve over streamable HTTP."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from ..errors import require_sdk
from . import ServerInfo
from .lifespan import open_toolset

if TYPE_CHECKING:
    from mcp.server import Server
    from mcp.server.auth.provider import TokenVerifier
    from mcp.server.auth.settings import AuthSettings
    from starlette.applications import Starlette

    from ...runtime.toolset import Toolset
    from .lifespan import Bind, ToolsetSource


def asgi_app(
    toolset: ToolsetSource,
    *,
    name: str = "toolfreeze",
    version: str = "",
    instructions: str | None = None,
    bind: Bind | None = None,
    token: str | None = None,
    token_verifier: TokenVerifier | None = None,
    auth: AuthSettings | None = None,
    origins: Iterable[str] = (),
) -> Starlette:
    """Build an ASGI app that serves `toolset` at `/mcp`.

    Args:
        toolset: The tools to serve. It may also be a context manager that yields them, sync or
            async, or a function that returns one. That stays open for the app's lifespan.
        name: The server's name, as clients show it.
        version: The server's version.
        instructions: Guidance for the model on how to use the tools.
        bind: Called as `bind(request, identity)` for each listing and call. It returns values by
            parameter name, or a Toolset made from `request.state.tools`. It may be async, or a
            context manager. `identity` is what `token_verifier` returned, or else None.
        token: The bearer token that every request must carry. By default it is the variable
            TOOLFREEZE_MCP_TOKEN. With none, only requests made over loopback are answered.
        token_verifier: The MCP SDK's `TokenVerifier`, in place of a fixed token.
        auth: The SDK's `AuthSettings` for the verifier: required scopes and OAuth metadata.
        origins: The web origins whose pages may call from a browser.
    """
    require_sdk()
    from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
    from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.middleware.authentication import AuthenticationMiddleware
    from starlette.middleware.cors import CORSMiddleware

    from ...runtime.validation.decoding import MAX_SIZE
    from .access import LOOPBACK_ORIGINS, Gate, fixed_token, origin_pattern
    from .handlers import build_server

    if token and token_verifier:
        raise ValueError("give `token` or `token_verifier`, not both")
    if auth and not token_verifier:
        raise ValueError("`auth` needs a `token_verifier`, or nothing would check its scopes")
    origins = [origins] if isinstance(origins, str) else list(origins)

    @asynccontextmanager
    async def lifespan() -> AsyncIterator[Toolset]:
        async with open_toolset(toolset) as opened:
            _fit_transport(server, opened, is_per_user=bind is not None)
            yield opened

    server = build_server(lifespan, ServerInfo(name, version, instructions), bind)
    app = server.streamable_http_app(
        json_cancel_on_disconnect=True,
        # The rest is room for the envelope around the largest arguments that a tool takes.
        max_request_body_size=MAX_SIZE + 64 * 1024,
        transport_security=TransportSecuritySettings(
            validate_host=False, allowed_origins=[*LOOPBACK_ORIGINS, *origins]
        ),
        auth=auth,
        token_verifier=token_verifier,
    )
    if token_verifier is None:
        app.add_middleware(Gate, token=fixed_token(token))
    elif auth is None:
        # The SDK demands a verified token in any case, but runs the verifier only with `auth`.
        app.add_middleware(AuthContextMiddleware)
        app.add_middleware(AuthenticationMiddleware, backend=BearerAuthBackend(token_verifier))
    if origins:
        # The outermost, since a preflight has no token, and a page must be able to read a refusal.
        app.add_middleware(
            CORSMiddleware,
            allow_origin_regex=origin_pattern(origins),
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            expose_headers=("Mcp-Session-Id", "WWW-Authenticate"),
        )
    return app


def _fit_transport(server: Server[Toolset], toolset: Toolset, *, is_per_user: bool) -> None:
    """Choose the cheapest form of HTTP that these tools allow. They are known only at start-up."""
    tools = toolset.describe("mcp")
    manager = server.session_manager
    # A handshake-era client can be asked to confirm only within a session, which ties it to one
    # worker. So there are no sessions unless some tool needs them.
    manager.stateless = not any(tool.requires_confirmation for tool in tools)
    # A plain JSON response has no room for a question or for progress.
    manager.json_response = manager.stateless and not any(tool.reports_progress for tool in tools)
    # The SDK looks a schema up before it knows the caller, and would complain of a missing header
    # even to a user who may not see the tool. Without the lookup, it lists that user's tools.
    if is_per_user and any("x-mcp-header" in json.dumps(tool.parameters) for tool in tools):
        server.get_tool_input_schema = None
