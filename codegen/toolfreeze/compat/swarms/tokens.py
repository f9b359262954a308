"""Keeps one server's OAuth tokens, in memory or in a JSON file."""

from __future__ import annotations

import json
import logging
import math
import os
import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...model import atomic_io
from ..handles import Json

if TYPE_CHECKING:
    from mcp.client.oauth import StoreKey, UserAuth
    from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

_log = logging.getLogger("toolfreeze.compat")
# One lock for all instances, since two may share a file.
_lock = threading.RLock()
# What the SDK's OAuth models have in common with those of its older interface, which swarms uses.
_TOKEN_FIELDS = {"access_token", "refresh_token", "token_type"}
_CLIENT_FIELDS = {"client_id", "client_secret", "token_endpoint_auth_method"}


class MCPInMemoryTokenStorage:
    """Tokens and a client's registration, for as long as this object lasts.

    It is also an `OAuthStore` of the SDK, whose own records go under the key `store`. The
    keys `tokens` and `client_info` hold the latest, whether they were set or the SDK got them.
    """

    def __init__(self) -> None:
        self._data: Json = {}

    async def get_tokens(self) -> OAuthToken | None:
        """Return the tokens, or None if they are missing or unreadable."""
        from mcp.shared.auth import OAuthToken

        with suppress(ValueError):
            return OAuthToken.model_validate(self._read().get("tokens"))
        return None

    async def set_tokens(self, tokens: OAuthToken) -> None:
        """Store tokens for the next connection, in place of any that the SDK has."""
        self._put(tokens=tokens.model_dump(mode="json", exclude_none=True), store={})

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        """Return the client's registration, or None if it is missing or unreadable."""
        from mcp.shared.auth import OAuthClientInformationFull

        with suppress(ValueError):
            return OAuthClientInformationFull.model_validate(self._read().get("client_info"))
        return None

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self._put(client_info=client_info.model_dump(mode="json", exclude_none=True))

    def clear(self) -> None:
        """Discard the tokens and the registration."""
        self._data = {}

    async def hand_over(self, auth: UserAuth) -> None:
        """Give the SDK the tokens that `set_tokens` or swarms stored, if it has none of its own."""
        from mcp.client.oauth import RegisteredClient, Tokens

        if not (given := await self.get_tokens()) or await auth.get_tokens():
            return
        discovery, info, client = await auth.discover(), await self.get_client_info(), None
        server = discovery.authorization_server
        # A refresh token or a client's secret is only for the server that issued it.
        issuers = filter(None, [given.bound_issuer, info and info.issuer])
        if any(str(each).rstrip("/") != server.issuer.rstrip("/") for each in issuers):
            return
        if info:
            fields = info.model_dump(include=_CLIENT_FIELDS)
            client = RegisteredClient(issuer=server.issuer, kind="dynamic", **fields)
        # When they were issued is not stored, so they are renewed once the server refuses them.
        tokens = Tokens(
            **given.model_dump(include=_TOKEN_FIELDS),
            scopes=tuple((given.scope or "").split()),
            authorization_server=server,
            resource=discovery.resource,
            client=client,
        )
        await auth.set_tokens(tokens, overwrite=False)

    async def get(self, key: StoreKey, /) -> str | None:
        """See the SDK's `OAuthStore.get`."""
        value: str | None = self._records().get(str(key), {}).get("value")
        return value

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        """See the SDK's `OAuthStore.compare_and_set`."""
        with _lock:
            records = self._records()
            if records.pop(str(key), {}).get("value") != expected:
                return False
            if value is not None:
                expiry = {} if ttl is None else {"expires": time.time() + ttl}
                records[str(key)] = {"value": value, **expiry}
            self._put(store=records, **(_as_swarms(value) if key.kind == "tokens" else {}))
        return True

    def _records(self) -> dict[str, Json]:
        records = self._read().get("store", {})
        return {k: v for k, v in records.items() if v.get("expires", math.inf) > time.time()}

    def _put(self, **entries: Json) -> None:
        with _lock:
            self._write({key: each for key, each in (self._read() | entries).items() if each})

    def _read(self) -> Json:
        return self._data

    def _write(self, data: Json) -> None:
        self._data = data


class MCPFileTokenStorage(MCPInMemoryTokenStorage):
    """Keeps tokens in an owner-only file, by default under `~/.swarms/mcp_auth`."""

    def __init__(self, server_url: str, path: str | os.PathLike[str] | None = None) -> None:
        super().__init__()
        slug = re.sub(r"[^A-Za-z0-9_.-]+", "_", server_url).strip("_")[:150]
        self.server_url = server_url
        self.path = Path(path or f"~/.swarms/mcp_auth/{slug}.json").expanduser()

    def clear(self) -> None:
        """Deletes the file."""
        super().clear()
        self.path.unlink(missing_ok=True)

    def _read(self) -> Json:
        with suppress(OSError, ValueError):
            if not self._data and isinstance(data := json.loads(self.path.read_bytes()), dict):
                return data
        return self._data

    def _write(self, data: Json) -> None:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            text = json.dumps({**data, "server_url": self.server_url})
            atomic_io.replace(str(self.path.absolute()), text.encode(), 0o600)
            self._data = {}
        except OSError as problem:
            _log.warning("tokens are kept in memory, since %s failed: %s", self.path, problem)
            self._data = data


def _as_swarms(record: str | None) -> Json:
    """Convert the SDK's record of its tokens to swarms' entries."""
    if not (latest := json.loads(record or "{}").get("tokens")):
        return {"tokens": {}}
    issuer, client = latest["authorization_server"]["issuer"], latest["client"] or {}
    tokens = {name: latest[name] for name in _TOKEN_FIELDS}
    tokens |= {"scope": " ".join(latest["scopes"]) or None, "bound_issuer": issuer}
    if client.get("kind") != "dynamic":
        return {"tokens": tokens}
    return {"tokens": tokens, "client_info": {k: client[k] for k in (*_CLIENT_FIELDS, "issuer")}}
