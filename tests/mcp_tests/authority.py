"""A small OAuth authorization server, with both grants, PKCE, registration and refresh."""

import base64
import hashlib
import secrets
from urllib.parse import urlencode

from starlette.applications import Starlette
from starlette.responses import JSONResponse, RedirectResponse
from starlette.routing import Route

SECRET = "the-client-secret"


class Authority:
    def __init__(self, origin):
        self.origin = origin
        self.valid = {}  # access token -> the resource that it is for
        self.requests = []  # the form of each token request
        self.headers = []  # the headers of each token request
        self.registrations = 0
        self.registered = None  # the last registration request
        self._codes = {}
        self._refresh_tokens = set()
        self.app = Starlette(
            routes=[
                Route("/.well-known/oauth-authorization-server", self._metadata),
                Route("/register", self._register, methods=["POST"]),
                Route("/authorize", self._authorize),
                Route("/token", self._token, methods=["POST"]),
            ]
        )

    @property
    def grants(self):
        return [form["grant_type"] for form in self.requests]

    def check(self, scope, headers):
        """What a server that trusts this authority does before it serves a request."""
        origin = f"http://{headers['host']}"
        resource = f"{origin}/sse" if scope["path"] in ("/sse", "/messages/") else f"{origin}/mcp"
        prefix = "/.well-known/oauth-protected-resource"
        if scope["path"].startswith(prefix):
            resource = origin + scope["path"].removeprefix(prefix)
            return JSONResponse({"resource": resource, "authorization_servers": [self.origin]})
        if self.valid.get(headers.get("authorization", "").removeprefix("Bearer ")) != resource:
            return JSONResponse({}, 401, {"WWW-Authenticate": 'Bearer error="invalid_token"'})

    async def _metadata(self, request):
        return JSONResponse(
            {
                "issuer": self.origin,
                "authorization_endpoint": f"{self.origin}/authorize",
                "token_endpoint": f"{self.origin}/token",
                "registration_endpoint": f"{self.origin}/register",
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
                "token_endpoint_auth_methods_supported": ["client_secret_post", "none"],
            }
        )

    async def _register(self, request):
        self.registrations += 1
        asked = self.registered = await request.json()
        return JSONResponse(
            {**asked, "client_id": "new", "token_endpoint_auth_method": "none"}, 201
        )

    async def _authorize(self, request):
        query, code = request.query_params, secrets.token_hex(8)
        self._codes[code] = query["code_challenge"]
        answer = urlencode({"code": code, "state": query["state"]})
        return RedirectResponse(f"{query['redirect_uri']}?{answer}", 302)

    async def _token(self, request):
        form = dict(await request.form())
        self.requests.append(form)
        self.headers.append(dict(request.headers))
        tokens = {"access_token": secrets.token_hex(16), "token_type": "Bearer", "expires_in": 3600}
        if form["grant_type"] == "client_credentials":
            basic = base64.b64decode(
                request.headers.get("authorization", "").removeprefix("Basic ")
            )
            granted = form.get("client_secret", basic.decode().partition(":")[2]) == SECRET
        else:
            digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
            challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
            granted = self._codes.pop(form.get("code"), None) == challenge
            granted |= form.get("refresh_token") in self._refresh_tokens
            tokens["refresh_token"] = secrets.token_hex(16)
            self._refresh_tokens.add(tokens["refresh_token"])
        if not granted:
            return JSONResponse({"error": "invalid_client", "error_description": str(form)}, 401)
        self.valid[tokens["access_token"]] = form["resource"]
        return JSONResponse(tokens)
