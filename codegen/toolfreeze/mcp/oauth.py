"""Set up the SDK's OAuth client from an `OAuth` description."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anyio.to_thread
import httpx2
from mcp.client import oauth as sdk

from .credentials import Credentials
from .descriptions import OAuth, origin_of


def token_store(oauth: OAuth) -> sdk.OAuthStore:
    """Where the tokens are kept. The SDK files them under the server's URL."""
    if oauth.store is None:
        return sdk.InMemoryOAuthStore()
    if not isinstance(oauth.store, str | os.PathLike):
        return oauth.store
    # The SDK creates its file private, but would go on using one that was restored or copied.
    for path in Path(oauth.store).expanduser().glob("oauth.sqlite3"):
        path.chmod(0o600)
    return sdk.FileOAuthStore(Path(oauth.store), encryption_key=None)


async def authorizer(
    url: str, oauth: OAuth, credentials: Credentials, store: sdk.OAuthStore
) -> httpx2.Auth:
    """Build the auth that adds a token to each request, fetching or renewing it as needed."""
    unattended = oauth.grant == "client_credentials"
    settings = sdk.ServerSettings(
        client=await _registered_client(url, oauth, credentials),
        issuer=oauth.issuer,
        registration_params={"client_uri": oauth.client_uri},
        grant=sdk.client_credentials if unattended else None,
        scopes=(oauth.scopes or []) if unattended else oauth.scopes,
        redirect_uri=oauth.redirect_uri,
        allow_fixed_redirect_uri=bool(oauth.redirect_uri),
    )
    app = sdk.OAuthApp(
        oauth.client_name,
        store=store,
        authorization_handler=partial(
            sdk.authorize_in_browser,
            open_url=partial(_open_url, oauth.open_url) if oauth.open_url else None,
            timeout=oauth.sign_in_timeout,
        ),
        server_settings={url: settings},
    )
    auth = app.auth(url, user_id="local")
    if oauth.prepare:
        await oauth.prepare(auth)
    return auth


async def _registered_client(
    url: str, oauth: OAuth, credentials: Credentials
) -> sdk.RegisteredClient | None:
    if not oauth.client_id:
        return None
    client_id = credentials.resolve(oauth.client_id, secret=False)
    secret = oauth.client_secret and credentials.resolve(oauth.client_secret)
    issuer, metadata = oauth.issuer, None
    if oauth.token_url:
        issuer = issuer or origin_of(oauth.token_url)
        metadata = sdk.AuthorizationServerMetadata(issuer=issuer, token_endpoint=oauth.token_url)
    if not issuer:
        discovery = await sdk.OAuthSteps().discover(sdk.StepContext(server_url=url))
        issuer = discovery.authorization_server.issuer
    return sdk.RegisteredClient(
        issuer=issuer, client_id=client_id, client_secret=secret, metadata=metadata
    )


async def _open_url(show: Callable[[str], object], url: str) -> None:
    # It may block until the person has signed in, which needs this loop.
    await anyio.to_thread.run_sync(show, url, abandon_on_cancel=True)
