"""The answers that the front gives from a generated package, while the real server starts."""

from __future__ import annotations

import os
import sys
from importlib.util import module_from_spec, spec_from_file_location
from itertools import chain

from ..front.jsonrpc import METHOD_NOT_FOUND, member
from ..front.questions import LISTINGS, VERSION_META, Answers, Question

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..front.jsonrpc import Object
    from . import ServerInfo

# A client of any other revision waits for the real server, whose SDK may know that revision.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATELESS_VERSIONS = ("2026-07-28",)

_CAPABILITIES = {"logging": {}, "tools": {"listChanged": False}}
_META = "io.modelcontextprotocol/"
_UNCACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
_LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")
_FIELDS = {"name", "title", "description", "inputSchema", "outputSchema", "annotations", "_meta"}
_ANNOTATIONS = {"title", "readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"}
_PACKAGE = "_toolfreeze_served"


def frozen_definitions(folder: str) -> list[Object] | None:
    """List the callable tools of the package in `folder`, or return None if it cannot be read."""
    # Not imported by its own name, since a package above it may hold any of the user's code.
    spec = spec_from_file_location(_PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec and spec.loader
    package = sys.modules[_PACKAGE] = module_from_spec(spec)
    try:
        spec.loader.exec_module(package)
        # Counting reads the index, whose damage would otherwise pass for uncallable tools.
        tools = package.tools.describe("mcp") if len(package.tools) else []
        return [tool.definition for tool in tools if tool.missing is None]
    except Exception:
        # A standalone package of the first release, which has no `describe`, comes here too.
        return None


class FrozenAnswers(Answers):
    """Says what the real server will say. A request that it may refuse is left to it."""

    def __init__(self, definitions: list[Object], info: ServerInfo) -> None:
        self._definitions = definitions
        self._server = {"name": info.name, "version": info.version}
        self._greeting: Object = {"capabilities": _CAPABILITIES}
        if info.instructions is not None:
            self._greeting["instructions"] = info.instructions
        # The first request fixes the era of the connection. None until then.
        self._is_stateless: bool | None = None
        self._has_deferred = False

    def lookup(self, question: Question) -> list[Object] | None:
        if self._is_stateless is None:
            self._is_stateless = question.is_stateless
        is_early = question.is_stateless == self._is_stateless and not self._has_deferred
        page = self._page(question) if is_early and self._is_accepted(question) else None
        # What the server makes of a request, such as a malformed greeting, may affect later ones.
        self._has_deferred = page is None
        return None if page is None else [page]

    def _is_accepted(self, question: Question) -> bool:
        """Whether the server is sure to accept what the client has declared."""
        if question.is_stateless:
            meta = member(question.params, "_meta")
            is_known = meta[VERSION_META] in STATELESS_VERSIONS
            capabilities = meta.get(f"{_META}clientCapabilities")
            client = meta.get(f"{_META}clientInfo", self._server)
        else:
            is_known = question.client.get("protocolVersion") in HANDSHAKE_VERSIONS
            capabilities, client = map(question.client.get, ("capabilities", "clientInfo"))
        match capabilities, client:
            case dict(), {"name": str(), "version": str()}:
                return is_known
        return False

    def _page(self, question: Question) -> Object | None:
        method, params, is_stateless = question.method, question.params, question.is_stateless
        stamp = {"_meta": {f"{_META}serverInfo": self._server}}
        envelope = {**_UNCACHED, **stamp} if is_stateless else {}
        if method == "initialize":
            own = {"protocolVersion": params["protocolVersion"], "serverInfo": self._server}
            return {"result": self._greeting | own}
        if method == "server/discover" and is_stateless:
            return {"result": self._greeting | envelope | {"supportedVersions": STATELESS_VERSIONS}}
        if method == "logging/setLevel" and not is_stateless:
            return {"result": {}} if params.get("level") in _LOG_LEVELS else None
        if method == "tools/list":
            is_exact = _are_sent_unchanged(self._definitions)
            return {"result": {"tools": self._definitions, **envelope}} if is_exact else None
        # Some clients ask for prompts and resources whatever the capabilities say.
        error = {"code": METHOD_NOT_FOUND, "message": "Method not found", "data": method}
        return {"error": error} if method in LISTINGS else None


def _are_sent_unchanged(definitions: list[Object]) -> bool:
    """Whether no definition has a field that the SDK may drop, as `provider_options` can add."""
    annotations, inputs, outputs = (
        [value for each in definitions if isinstance(value := each.get(key), dict)]
        for key in ("annotations", "inputSchema", "outputSchema")
    )
    objects = chain(definitions, annotations, inputs, outputs)
    return (
        _FIELDS.issuperset(chain.from_iterable(definitions))
        and _ANNOTATIONS.issuperset(chain.from_iterable(annotations))
        and None not in chain.from_iterable(map(dict.values, objects))
    )
