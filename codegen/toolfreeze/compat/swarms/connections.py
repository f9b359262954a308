"""swarms' descriptions of an MCP server, and our `Server` for each."""

import logging
import os
import re
import sys
from functools import partial
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from ...mcp.descriptions import OAuth, Server, origin_of
from .tokens import MCPFileTokenStorage

_log = logging.getLogger("toolfreeze.compat")
_REFERENCE = re.compile(r"env:(.*)|\$\{(.+)\}", re.DOTALL)
_ENDPOINTS = ("authorization_url", "token_url")
_SIGN_IN = ("redirect_uri", "client_name", "client_uri", "token_storage_path", "callback_timeout")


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
    unused = _set(connection, "type", "tool_configurations")
    if connection.command and _read_timeout(connection):
        unused.append("sse_read_timeout")
    if not (oauth := connection.oauth):
        return unused
    if oauth.grant_type == "client_credentials":
        return unused + _set(oauth, "refresh_token", "authorization_url", *_SIGN_IN)
    # A person signs in at the endpoints that the issuer publishes.
    return unused + [
        f"the path of {name}" if name == _issuer_field(oauth) else name
        for name in _set(oauth, "refresh_token", *_ENDPOINTS)
    ]


def _set(model: BaseModel, *names: str) -> list[str]:
    """Name a model's unknown fields, and those of `names` that were given another value."""
    given = model.model_dump(exclude_defaults=True)
    return [name for name in (*(model.model_extra or ()), *names) if given.get(name)]


def _issuer_field(config: MCPOAuthConfig) -> str | None:
    """Name the endpoint at whose origin the issuer is, for a client secret that was given none."""
    needed = _ENDPOINTS if config.client_secret and not config.issuer else ()
    return next((name for name in reversed(needed) if getattr(config, name)), None)


def _read_timeout(connection: MCPConnection) -> float | None:
    # The default would cut off a call for which a longer `tool_timeout` allows.
    return connection.model_dump(exclude_defaults=True).get("sse_read_timeout")


def server_of(connection: MCPConnection) -> Server:
    """Reads the environment. Raises ValueError for a description that cannot work."""
    server = partial(
        Server,
        name=connection.name,
        timeout=connection.tool_timeout or 120,
        connect_timeout=connection.timeout or 30,
    )
    if connection.command:
        # Left as references, the values are kept out of errors and logs.
        env = {key: _reference(value) for key, value in (connection.env or {}).items()}
        kept = {key: value for key, value in env.items() if value is not None}
        return server(command=connection.command, args=connection.args or (), env=kept)
    if (transport := transport_of(connection)) not in ("sse", "streamable_http"):
        raise ValueError(f"a URL cannot have the transport {transport!r}")
    headers, oauth = _credentials(connection)
    return server(
        connection.url,
        transport="sse" if transport == "sse" else "http",
        headers=headers,
        oauth=oauth,
        read_timeout=_read_timeout(connection),
    )


def _credentials(connection: MCPConnection) -> tuple[dict[str, str], OAuth | None]:
    headers = {name.lower(): value for name, value in (connection.headers or {}).items()}
    chosen = connection.auth_type
    if chosen in (None, "api_key") and (key := _secret(connection.api_key)):
        value = f"{connection.api_key_prefix or ''} {key}".strip()
        headers[connection.api_key_header.lower()] = value
    if chosen in (None, "bearer") and (token := _secret(connection.authorization_token)):
        headers.setdefault("authorization", f"Bearer {token}")
    if auth_type_of(connection) != "oauth":
        return headers, None
    headers.pop("authorization", None)
    config = connection.oauth or MCPOAuthConfig()
    config = config.model_copy(update={k: _secret(v) for k, v in config if isinstance(v, str)})
    if config.access_token:
        return {**headers, "authorization": f"Bearer {config.access_token}"}, None
    return headers, _oauth(config, connection.url or "")


def _oauth(config: MCPOAuthConfig, url: str) -> OAuth:
    common = config.model_dump(include={"client_id", "client_secret", "scopes", "issuer"})
    if config.grant_type == "client_credentials":
        return OAuth(grant="client_credentials", token_url=config.token_url, **common)
    if endpoint := _issuer_field(config):
        common["issuer"] = origin_of(getattr(config, endpoint))
    if config.use_token_cache:
        store = MCPFileTokenStorage(url, config.token_storage_path)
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
    variable = match[2] or match[1]
    if os.environ.get(variable):
        return f"env:{variable}"
    _log.warning("the environment variable %s is not set, so its value is not sent", variable)
    return None


def _secret(value: str | None) -> str | None:
    found = value and _reference(value)
    return os.environ[found.removeprefix("env:")] if found and found.startswith("env:") else found
