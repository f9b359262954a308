"""Where a remote server is and how to sign in to it. Plain data: nothing here does any I/O."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Literal
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from mcp.client.oauth import OAuthStore, UserAuth

_URL_ONLY = ("transport", "headers", "api_key", "bearer_token", "oauth", "read_timeout")
_COMMAND_ONLY = ("args", "env", "cwd")


@dataclass(frozen=True, kw_only=True)
class OAuth:
    """How to get access tokens for one server.

    Attributes:
        grant: `authorization_code` sends a person to a browser; `client_credentials` needs none.
        client_id: A client that is already registered. Without one, a client is registered.
        client_secret: That client's secret. It needs `issuer` or `token_url`.
        scopes: The scopes to ask for, in place of the server's choice.
        issuer: The only authorization server to deal with, in place of the one the server names.
        token_url: For client credentials, the token endpoint, where it cannot be discovered.
        redirect_uri: The loopback address registered for `client_id`. By default, any free port.
        client_name: What the person is told is asking for access.
        client_uri: The client's home page, which the person may be shown too.
        store: A folder in which tokens outlast the process, or an `OAuthStore` of the SDK.
        open_url: Shows the person the sign-in page, in place of the system's browser.
        sign_in_timeout: Seconds that the person has to sign in.
        prepare: Awaited with the SDK's `UserAuth` before a connection opens, as to import tokens.
    """

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    client_id: str | None = None
    client_secret: str | None = field(default=None, repr=False)
    scopes: Sequence[str] | None = None
    issuer: str | None = None
    token_url: str | None = None
    redirect_uri: str | None = None
    client_name: str = "toolfreeze"
    client_uri: str | None = None
    store: str | os.PathLike[str] | OAuthStore | None = None
    open_url: Callable[[str], object] | None = None
    sign_in_timeout: float = 300
    prepare: Callable[[UserAuth], Awaitable[None]] | None = None

    def __post_init__(self) -> None:
        if self.grant not in ("authorization_code", "client_credentials"):
            raise ValueError("grant must be 'authorization_code' or 'client_credentials'")
        if not self.client_id and (self.client_secret or self.grant == "client_credentials"):
            raise ValueError("a client secret, and the client credentials grant, need client_id")
        if self.token_url and self.grant != "client_credentials":
            raise ValueError("token_url is for the client credentials grant: give issuer instead")
        if self.client_secret and not (self.issuer or self.token_url):
            raise ValueError(
                "a client secret needs issuer or token_url, or it would go to whichever "
                "authorization server the MCP server names"
            )
        if isinstance(self.scopes, str):
            raise TypeError("scopes is a list of strings")


@dataclass(frozen=True, repr=False)
class Server:
    """One MCP server: at a `url`, or started by a `command`.

    A credential, a header or an `env` value written `env:NAME` is read from that environment
    variable each time the connection opens.

    Attributes:
        url: The endpoint.
        command: The program to start, which speaks MCP over stdio. No shell is involved.
        args: Its arguments.
        env: Its environment, beyond a few basic variables such as PATH and HOME.
        cwd: Its working folder.
        transport: For a URL. By default `sse` if the path ends in `/sse`, and otherwise `http`.
        headers: Sent with every request.
        api_key: Sent as it is, in the header `api_key_header`.
        bearer_token: Sent as `Authorization: Bearer <token>`.
        oauth: How to get access tokens.
        name: What errors call this server.
        prefix: Put before the name of each of its tools.
        timeout: Seconds to wait for a call.
        connect_timeout: Seconds to wait for the connection to open, and again for the listing.
        read_timeout: For a URL, seconds of silence after which an event stream counts as dead.
            By default, 5 minutes more than `timeout`.
    """

    url: str | None = None
    _: KW_ONLY
    command: str | os.PathLike[str] | None = None
    args: Sequence[str | os.PathLike[str]] = ()
    env: Mapping[str, str] | None = None
    cwd: str | os.PathLike[str] | None = None
    transport: Literal["http", "sse"] | None = None
    headers: Mapping[str, str] | None = None
    api_key: str | None = None
    api_key_header: str = "X-API-Key"
    bearer_token: str | None = None
    oauth: OAuth | None = None
    name: str | None = None
    prefix: str = ""
    timeout: float = 120
    connect_timeout: float = 30
    read_timeout: float | None = None

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise ValueError("a server has either a url or a command")
        for key in _COMMAND_ONLY if self.url else _URL_ONLY:
            if getattr(self, key):
                raise ValueError(f"{key} is for a server with a {'command' if self.url else 'url'}")
        if isinstance(self.args, str):
            raise TypeError("args is a list of strings")
        timeouts = (self.timeout, self.connect_timeout, self.read_timeout or self.timeout)
        if not all(0 < seconds < math.inf for seconds in timeouts):
            raise ValueError("a timeout is a positive number of seconds")
        if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_-]{0,31})?", self.prefix):
            raise ValueError(
                "a prefix must be up to 32 letters, digits, _ or -, with no digit first"
            )
        if self.url:
            self._check_http(self.url)

    def __repr__(self) -> str:
        return f"<Server {self.label}>"

    @property
    def label(self) -> str:
        """The name, or else the program or the URL's origin: a path may hold a secret."""
        if self.name:
            return self.name
        if self.url:
            return origin_of(self.url)
        return os.path.basename(self.command or "")

    def _check_http(self, url: str) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("url must start with http:// or https://; a program goes in command=")
        if "@" in parts.netloc:
            raise ValueError("url may not hold a user or a password: send them in headers=")
        if self.transport not in (None, "http", "sse"):
            raise ValueError("transport is 'http' or 'sse'")
        names = [name.lower() for name in self.headers or ()]
        names += [self.api_key_header.lower()] if self.api_key else []
        names += ["authorization" for given in (self.bearer_token, self.oauth) if given]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f"the header {name!r} would be set twice")


def origin_of(url: str) -> str:
    """Return a URL's scheme, host and port."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
