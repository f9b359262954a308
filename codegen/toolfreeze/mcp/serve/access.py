"""Who may call over HTTP, when no token verifier is given: a fixed token, or else loopback."""

from __future__ import annotations

import hmac
import os
import re
from collections.abc import Iterable
from ipaddress import ip_address

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

TOKEN_VARIABLE = "TOOLFREEZE_MCP_TOKEN"
_PROXY_HEADER = re.compile(r"via|(x-)?forwarded(-.*)?|x-original-.*|.*-(real|client|connecting)-ip")
LOOPBACK_ORIGINS = [
    f"{scheme}://{host}{port}"
    for scheme in ("http", "https")
    for host in ("127.0.0.1", "localhost", "[::1]")
    for port in ("", ":*")
]


def fixed_token(given: str | None) -> str | None:
    """Return the given token, or else the environment's. Raises ValueError for an unusable one."""
    token = given or os.environ.get(TOKEN_VARIABLE)
    if token and not (token.isascii() and token.isprintable() and token == token.strip()):
        raise ValueError("the bearer token must be printable ASCII, with no space at either end")
    return token


def origin_pattern(origins: Iterable[str]) -> str:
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


class Gate:
    """Accepts a request that has the token or, if no token is set, one made over loopback."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        request = Request(scope)
        if self._token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.encode(), self._token.encode())
            if matches and scheme.lower() == "bearer":
                return None
            return PlainTextResponse(
                "a bearer token is needed", 401, {"WWW-Authenticate": "Bearer"}
            )
        # A proxy on this machine makes a stranger's request come from loopback. nginx adds no
        # header unless it is told to, but gives itself away by speaking HTTP/1.0.
        if scope.get("http_version") == "1.0" or any(map(_PROXY_HEADER.fullmatch, request.headers)):
            return PlainTextResponse(f"a proxied request needs {TOKEN_VARIABLE} to be set", 403)
        # Checking the Host header defeats DNS rebinding.
        peer = request.client.host if request.client else "localhost"
        if is_loopback(peer) and is_loopback(request.url.hostname or ""):
            return None
        return PlainTextResponse(f"only loopback is served unless {TOKEN_VARIABLE} is set", 403)
