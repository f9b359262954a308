"""Serve over streamable HTTP, and decide who may call."""

import hmac
import json
import os
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from ipaddress import ip_address

from mcp.server.auth.middleware.auth_context import AuthContextMiddleware
from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend
from mcp.server.auth.provider import TokenVerifier
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ...runtime.toolset import Toolset
from ...runtime.validation.decoding import MAX_SIZE
from . import ServerInfo
from .handlers import Bind, ToolServer, ToolsetSource

TOKEN_VARIABLE = "TOOLFREEZE_MCP_TOKEN"
_PROXY_HEADER = re.compile(r"via|(x-)?forwarded(-.*)?|x-original-.*|.*-(real|client|connecting)-ip")
_LOOPBACK_ORIGINS = [
    f"{scheme}://{host}{port}"
    for scheme in ("http", "https")
    for host in ("127.0.0.1", "localhost", "[::1]")
    for port in ("", ":*")
]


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
    if token and token_verifier:
        raise ValueError("give `token` or `token_verifier`, not both")
    if auth and not token_verifier:
        raise ValueError("`auth` needs a `token_verifier`, or nothing would check its scopes")
    origins = [origins] if isinstance(origins, str) else list(origins)
    server = _HttpServer(toolset, ServerInfo(name, version, instructions), bind)
    app = server.streamable_http_app(
        json_cancel_on_disconnect=True,
        # The rest is room for the envelope around the largest arguments that a tool takes.
        max_request_body_size=MAX_SIZE + 64 * 1024,
        transport_security=TransportSecuritySettings(
            validate_host=False, allowed_origins=[*_LOOPBACK_ORIGINS, *origins]
        ),
        auth=auth,
        token_verifier=token_verifier,
    )
    if token_verifier is None:
        app.add_middleware(_Gate, token=fixed_token(token))
    elif auth is None:
        # The SDK demands a verified token in any case, but runs the verifier only with `auth`.
        app.add_middleware(AuthContextMiddleware)
        app.add_middleware(AuthenticationMiddleware, backend=BearerAuthBackend(token_verifier))
    if origins:
        # The outermost, since a preflight has no token, and a page must be able to read a refusal.
        app.add_middleware(
            CORSMiddleware,
            allow_origin_regex=_origin_pattern(origins),
            allow_methods=("GET", "POST", "DELETE"),
            allow_headers=("*",),
            expose_headers=("Mcp-Session-Id", "WWW-Authenticate"),
        )
    return app


class _HttpServer(ToolServer):
    """Chooses the cheapest form of HTTP that its tools allow. They are known only at start-up."""

    @asynccontextmanager
    async def opened(self, source: object) -> AsyncIterator[Toolset]:
        async with super().opened(source) as toolset:
            tools, manager = toolset.describe("mcp"), self.session_manager
            # A handshake-era client can be asked to confirm only within a session, which ties it
            # to one worker. So there are no sessions unless some tool needs them.
            manager.stateless = not any(tool.requires_confirmation for tool in tools)
            # A plain JSON response has no room for a question or for progress.
            manager.json_response = manager.stateless and not any(t.reports_progress for t in tools)
            # The SDK looks a schema up before it knows the caller, and would complain of a missing
            # header even to a user who may not see the tool. Without the lookup, it lists theirs.
            if self._bind and any("x-mcp-header" in json.dumps(t.parameters) for t in tools):
                self.get_tool_input_schema = None
            yield toolset


def fixed_token(given: str | None) -> str | None:
    """Return the given token, or else the environment's. Raises ValueError for an unusable one."""
    token = given or os.environ.get(TOKEN_VARIABLE)
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise ValueError("the bearer token must be printable ASCII, with no space at either end")
    return token


def _origin_pattern(origins: Iterable[str]) -> str:
    """Write the SDK's list of allowed origins, with its two wildcards, as a regular expression."""
    patterns = (re.escape(each).replace(r":\*", r":\d+") for each in origins)
    # The SDK takes `moz-extension://*` for a wildcard, but never `https://*`.
    return "(?i)" + "|".join(re.sub(r"(?i)^(?!https?:)(.*://)\\\*$", r"\1.+", p) for p in patterns)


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
        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, request: Request) -> ASGIApp | None:
        if self._token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.encode(), self._token.encode())
            if matches and scheme.lower() == "bearer":
                return None
            challenge = {"WWW-Authenticate": "Bearer"}
            return PlainTextResponse("a bearer token is needed", 401, challenge)
        # A proxy on this machine makes a stranger's request come from loopback. nginx adds no
        # header unless it is told to, but gives itself away by speaking HTTP/1.0.
        is_http_1_0 = request.get("http_version") == "1.0"
        if is_http_1_0 or any(map(_PROXY_HEADER.fullmatch, request.headers)):
            return PlainTextResponse(f"a proxied request needs {TOKEN_VARIABLE} to be set", 403)
        # Checking the Host header defeats DNS rebinding.
        peer = request.client.host if request.client else "localhost"
        if is_loopback(peer) and is_loopback(request.url.hostname or ""):
            return None
        return PlainTextResponse(f"only loopback is served unless {TOKEN_VARIABLE} is set", 403)
