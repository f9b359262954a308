"""Resolve one server's credentials, and keep them out of errors and logs."""

from __future__ import annotations

import logging
import os
import re
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlsplit

import anyio.to_thread
from mcp.client import oauth as sdk

from .descriptions import OAuth, Server, origin_of

_SENSITIVE_NAME = re.compile("auth|cookie|credential|key|pass|secret|token", re.IGNORECASE)
# Hiding a shorter value would garble ordinary words, and protect nothing.
_SHORTEST_SECRET = 4
_SHORTEST_KEY_IN_PATH = 16
# Pydantic quotes an input with its middle left out, and a secret in it would not be recognised.
_QUOTED_INPUT = re.compile("input_value=.*, input_type=")
# The SDK's loggers that quote a URL or a server's response.
_SDK_LOGGERS = (
    "client",
    "httpcore2.http11",
    "httpx2",
    "mcp.client.oauth",
    "mcp.client.sse",
    "mcp.client.stdio",
    "mcp.client.streamable_http",
    "mcp.shared.jsonrpc_dispatcher",
)

# Those that are redacted from what the SDK logs for this task, and for the tasks that it starts.
in_use: ContextVar[Credentials | None] = ContextVar("credentials", default=None)


class Credentials:
    """The secrets of one server. Each is remembered as it is resolved, so that it can be hidden."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._secrets: set[str] = set()
        self._store = _token_store(server.oauth or OAuth())
        url = urlsplit(server.url or "")
        for segment in url.path.split("/"):
            if len(segment) >= _SHORTEST_KEY_IN_PATH:
                self.remember(segment)
        self.remember(url.query)
        for name, value in parse_qsl(url.query):
            if _SENSITIVE_NAME.search(name):
                self.remember(value)

    def headers(self) -> dict[str, str]:
        """The headers to send with every request."""
        server = self._server
        headers = {name: self.resolve(value) for name, value in (server.headers or {}).items()}
        if server.api_key:
            headers[server.api_key_header] = self.resolve(server.api_key)
        if server.bearer_token:
            headers["Authorization"] = f"Bearer {self.resolve(server.bearer_token)}"
        for name, value in headers.items():
            # The HTTP library's own complaint would quote the value.
            if not (value.isascii() and value.isprintable()) or value != value.strip():
                raise ValueError(f"the value for the header {name!r} has an invalid character")
        return headers

    def environment(self) -> dict[str, str]:
        """The variables to give the child process."""
        return {
            name: self.resolve(value, secret=bool(_SENSITIVE_NAME.search(name)))
            for name, value in (self._server.env or {}).items()
        }

    async def authorizer(self, url: str, oauth: OAuth) -> sdk.UserAuth:
        """Build the auth that adds a token to each request, fetching or renewing it as needed."""
        unattended = oauth.grant == "client_credentials"
        settings = sdk.ServerSettings(
            client=await self._registered_client(url, oauth),
            issuer=oauth.issuer,
            registration_params={"client_uri": oauth.client_uri},
            grant=sdk.client_credentials if unattended else None,
            scopes=(oauth.scopes or []) if unattended else oauth.scopes,
            redirect_uri=oauth.redirect_uri,
            allow_fixed_redirect_uri=bool(oauth.redirect_uri),
        )
        # `open_url` may block until the person has signed in, which needs this loop.
        in_thread = partial(anyio.to_thread.run_sync, abandon_on_cancel=True)
        show = partial(in_thread, oauth.open_url) if oauth.open_url else None
        sign_in = partial(sdk.authorize_in_browser, open_url=show, timeout=oauth.sign_in_timeout)
        app = sdk.OAuthApp(
            oauth.client_name,
            store=self._store,
            authorization_handler=sign_in,
            server_settings={url: settings},
        )
        auth = app.auth(url, user_id="local")
        if oauth.prepare:
            await oauth.prepare(auth)
        return auth

    async def _registered_client(self, url: str, oauth: OAuth) -> sdk.RegisteredClient | None:
        if not oauth.client_id:
            return None
        client_id = self.resolve(oauth.client_id, secret=False)
        secret = oauth.client_secret and self.resolve(oauth.client_secret)
        issuer, metadata = oauth.issuer, None
        if endpoint := oauth.token_url:
            issuer = issuer or origin_of(endpoint)
            metadata = sdk.AuthorizationServerMetadata(issuer=issuer, token_endpoint=endpoint)
        if not issuer:
            discovery = await sdk.OAuthSteps().discover(sdk.StepContext(server_url=url))
            issuer = discovery.authorization_server.issuer
        return sdk.RegisteredClient(
            issuer=issuer, client_id=client_id, client_secret=secret, metadata=metadata
        )

    def resolve(self, value: str, *, secret: bool = True) -> str:
        """Return `value`, or the variable's value if it is `env:NAME`."""
        if value.startswith("env:"):
            variable = value.removeprefix("env:")
            value, secret = os.environ.get(variable, ""), True
            if not value:
                raise ValueError(f"the environment variable {variable} is not set")
        if secret:
            self.remember(value)
        return value

    def remember(self, secret: str) -> None:
        """Redact `secret` from now on: bare, after a scheme such as `Bearer`, and in a URL."""
        bare = secret.partition(" ")[2]
        for each in (secret, bare, quote(bare or secret, safe="", errors="replace")):
            if len(each) >= _SHORTEST_SECRET and each not in self._secrets:
                # Replaced whole, since another thread may be reading it.
                self._secrets = self._secrets | {each}

    def redact(self, text: str) -> str:
        """Remove the secrets from `text`. Servers often quote a credential that they refuse."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "[redacted]")
        return text


def _token_store(oauth: OAuth) -> sdk.OAuthStore:
    """Where the tokens are kept. The SDK files them under the server's URL."""
    if oauth.store is None:
        return sdk.InMemoryOAuthStore()
    if not isinstance(oauth.store, str | os.PathLike):
        return oauth.store
    # The SDK creates its file private, but would go on using one that was restored or copied.
    for path in Path(oauth.store).expanduser().glob("oauth.sqlite3"):
        path.chmod(0o600)
    return sdk.FileOAuthStore(Path(oauth.store), encryption_key=None)


def _redact_record(record: logging.LogRecord) -> bool:
    if credentials := in_use.get():

        def redact(text: str) -> str:
            return credentials.redact(_QUOTED_INPUT.sub("input_type=", text))

        record.msg, record.args = redact(record.getMessage()), None
        if record.exc_info:
            trace = logging.Formatter().formatException(record.exc_info)
            record.exc_info, record.exc_text = None, redact(trace)
    return True


for _name in _SDK_LOGGERS:
    logging.getLogger(_name).addFilter(_redact_record)
