"""swarms' descriptions of an MCP server, and our `Server` for each."""

import logging
import os
import re
import sys
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from ...mcp.descriptions import OAuth, Server, origin_of
from .tokens import MCPFileTokenStorage

_log = logging.getLogger("toolfreeze.compat")
_REFERENCE = re.compile(r"env:(.+)|\$\{(.+)\}")


class MCPOAuthConfig(BaseModel):
    """How to get access tokens. An `access_token` is sent as it is, in place of any flow."""

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

    grant_type: Literal["authorization_code", "client_credentials"] = "authorization_code"
    client_id: str | None = None
    client_secret: str | None = Field(default=None, repr=False)
    scopes: list[str] | None = None
    redirect_uri: str = "http://127.0.0.1:8765/callback"
    client_name: str = "toolfreeze"
    client_uri: str | None = None
    issuer: str | None = None
    authorization_url: str | None = None
    token_url: str | None = None
    access_token: str | None = Field(default=None, repr=False)
    refresh_token: str | None = Field(default=None, repr=False)
    token_storage_path: str | None = None
    use_token_cache: bool = True
    open_browser: bool = True
    callback_timeout: float = 300


class MCPConnection(BaseModel):
    """One server: at `url`, unless it has a `command`.

    A key, a token, an OAuth field or a value in `env` may be `env:NAME` or `${NAME}`.
    """

    model_config = ConfigDict(extra="allow", hide_input_in_errors=True)

    type: str | None = "mcp"
    url: str | None = "http://localhost:8000/mcp"
    name: str | None = None
    transport: str | None = "auto"
    headers: dict[str, str] | None = Field(default=None, repr=False)
    authorization_token: str | None = Field(default=None, repr=False)
    api_key: str | None = Field(default=None, repr=False)
    api_key_header: str = "Authorization"
    api_key_prefix: str | None = "Bearer"
    auth_type: Literal["none", "api_key", "bearer", "oauth", "custom"] | None = None
    oauth: MCPOAuthConfig | None = None
    timeout: int | float | None = 30
    sse_read_timeout: int | float | None = 300
    tool_timeout: int | float | None = 120
    command: str | None = None
    args: list[str] | None = None
    env: dict[str, str] | None = Field(default=None, repr=False)
    tool_configurations: dict[Any, Any] | None = None


def transport_of(connection: MCPConnection) -> str:
    """`stdio`, `sse`, `streamable_http`, or whatever else was asked for."""
    if connection.command:
        return "stdio"
    asked = (connection.transport or "auto").lower().replace("-", "_")
    if asked != "auto":
        return "streamable_http" if asked == "http" else asked
    is_sse = urlsplit(connection.url or "").path.rstrip("/").endswith("/sse")
    return "sse" if is_sse else "streamable_http"


def auth_type_of(connection: MCPConnection) -> str:
    """`auth_type`, or else that of the first credential that the connection has."""
    given = {
        "oauth": connection.oauth,
        "api_key": connection.api_key,
        "bearer": connection.authorization_token,
        "custom": connection.headers,
    }
    return connection.auth_type or next((kind for kind, each in given.items() if each), "none")


def unused_fields(connection: MCPConnection) -> list[str]:
    """Name the fields that are set and have no effect, here as in swarms."""
    unused = dict(connection.model_extra or {})
    unused["type"] = connection.type not in (None, "mcp")
    unused["tool_configurations"] = connection.tool_configurations
    if oauth := connection.oauth:
        unused |= {**(oauth.model_extra or {}), "refresh_token": oauth.refresh_token}
        if oauth.grant_type == "client_credentials":
            unused["authorization_url"] = oauth.authorization_url
        elif oauth.issuer or not oauth.client_secret:
            unused |= {"authorization_url": oauth.authorization_url, "token_url": oauth.token_url}
    return [name for name, value in unused.items() if value]


def server_of(connection: MCPConnection) -> Server:
    """Reads the environment. Raises ValueError for a description that cannot work."""
    common: dict[str, Any] = {
        "name": connection.name,
        "timeout": connection.tool_timeout or 120,
        "connect_timeout": connection.timeout or 30,
    }
    if connection.command:
        # Left as references, the values are kept out of errors and logs.
        env = {key: _reference(value) for key, value in (connection.env or {}).items()}
        kept = {key: value for key, value in env.items() if value is not None}
        return Server(command=connection.command, args=connection.args or (), env=kept, **common)
    transport = transport_of(connection)
    if transport not in ("sse", "streamable_http"):
        raise ValueError(f"a URL cannot have the transport {transport!r}")
    headers, oauth = _credentials(connection)
    kind: Any = "sse" if transport == "sse" else "http"
    common["read_timeout"] = connection.sse_read_timeout
    return Server(connection.url, transport=kind, headers=headers, oauth=oauth, **common)


def _credentials(connection: MCPConnection) -> tuple[dict[str, str], OAuth | None]:
    headers = {name.lower(): value for name, value in (connection.headers or {}).items()}
    chosen = connection.auth_type
    if chosen in (None, "api_key") and (key := _secret(connection.api_key)):
        value = f"{connection.api_key_prefix or ''} {key}".strip()
        headers[connection.api_key_header.lower()] = value
    if chosen in (None, "bearer") and (token := _secret(connection.authorization_token)):
        headers.setdefault("authorization", f"Bearer {token}")
    if chosen not in (None, "oauth") or connection.oauth is None:
        return headers, None
    headers.pop("authorization", None)
    if token := _secret(connection.oauth.access_token):
        return {**headers, "authorization": f"Bearer {token}"}, None
    return headers, _oauth(connection.oauth, connection.url or "")


def _oauth(config: MCPOAuthConfig, url: str) -> OAuth:
    common: dict[str, Any] = {
        "grant": config.grant_type,
        "client_id": _secret(config.client_id),
        "client_secret": _secret(config.client_secret),
        "scopes": config.scopes,
        "issuer": _secret(config.issuer),
    }
    if config.grant_type == "client_credentials":
        return OAuth(token_url=_secret(config.token_url), **common)
    if config.client_secret and (named := _secret(config.token_url or config.authorization_url)):
        common["issuer"] = common["issuer"] or origin_of(named)
    store = MCPFileTokenStorage(url, config.token_storage_path)
    if config.use_token_cache:
        common |= {"store": store, "prepare": store.hand_over}
    return OAuth(
        redirect_uri=config.redirect_uri,
        client_name=config.client_name,
        client_uri=config.client_uri,
        sign_in_timeout=config.callback_timeout,
        open_url=None if config.open_browser else _show,
        **common,
    )


def _show(url: str) -> None:
    sys.stderr.write(f"To sign in, open {url}\n")


def _reference(value: str) -> str | None:
    """`value`, with a reference spelled our way. None if it refers to a variable that is unset."""
    if not (match := _REFERENCE.fullmatch(value)):
        return value
    variable = match[1] or match[2]
    if os.environ.get(variable):
        return f"env:{variable}"
    _log.warning("the environment variable %s is not set, so its value is not sent", variable)
    return None


def _secret(value: str | None) -> str | None:
    found = value and _reference(value)
    return os.environ[found.removeprefix("env:")] if found and found.startswith("env:") else found
