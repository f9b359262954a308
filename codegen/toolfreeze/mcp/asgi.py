"""Serve over streamable HTTP, with access control."""

from __future__ import annotations

import hmac
import os
from collections.abc import Iterable
from ipaddress import ip_address
from typing import TYPE_CHECKING

from .errors import require_sdk

if TYPE_CHECKING:
    from starlette.applications import Starlette
    from starlette.types import ASGIApp, Receive, Scope, Send

    from ..runtime.toolset import Toolset

TOKEN_VARIABLE = "TOOLFREEZE_MCP_TOKEN"
_LOOPBACK_ORIGINS = [
    f"{scheme}://{host}{port}"
    for scheme in ("http", "https")
    for host in ("127.0.0.1", "localhost", "[::1]")
    for port in ("", ":*")
]


def asgi_app(
    toolset: Toolset,
    *,
    name: str = "toolfreeze",
    token: str | None = None,
    origins: Iterable[str] = (),
) -> Starlette:
    """An ASGI app that serves `toolset` at `/mcp`.

    Args:
        toolset: The tools to serve.
        name: What the server tells clients it is called.
        token: The bearer token that every request must carry. By default it is the variable
            TOOLFREEZE_MCP_TOKEN. With none, only requests made over loopback are answered.
        origins: The web origins that may call, besides those on loopback.
    """
    require_sdk()
    from mcp.server.transport_security import TransportSecuritySettings

    from ..runtime.validation.arguments import MAX_SIZE
    from .serving import build

    token = token or os.environ.get(TOKEN_VARIABLE)
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise ValueError("the bearer token must be printable ASCII, with no space at either end")
    # A handshake-era client can be asked to confirm only within a session, which ties it to one
    # worker. So there are no sessions unless some tool needs them.
    stateless = not any(
        toolset.record(each).get("options", {}).get("requires_confirmation") for each in toolset
    )
    app = build(toolset, name).streamable_http_app(
        stateless_http=stateless,
        json_response=stateless,
        json_cancel_on_disconnect=stateless,
        # The rest is room for the envelope around the largest arguments that a tool takes.
        max_request_body_size=MAX_SIZE + 64 * 1024,
        transport_security=TransportSecuritySettings(
            validate_host=False, allowed_origins=[*_LOOPBACK_ORIGINS, *origins]
        ),
    )
    app.add_middleware(_Gate, token=token)
    return app


def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine. No name is looked up."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


class _Gate:
    """Accepts a request that has the token or, if no token is set, one made over loopback."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        from starlette.requests import Request
        from starlette.responses import PlainTextResponse

        request = Request(scope)
        if self._token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.encode(), self._token.encode())
            if matches and scheme.lower() == "bearer":
                return None
            return PlainTextResponse(
                "a bearer token is needed", 401, {"WWW-Authenticate": "Bearer"}
            )
        # Checking the Host header defeats DNS rebinding.
        peer = request.client.host if request.client else "localhost"
        if is_loopback(peer) and is_loopback(request.url.hostname or ""):
            return None
        return PlainTextResponse(f"only loopback is served unless {TOKEN_VARIABLE} is set", 403)
