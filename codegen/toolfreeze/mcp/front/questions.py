"""Which requests may be answered before the server is up, and the interface that answers them.

A question is such a request, less its id and cursor. Its answer is a list of pages, each
`{"result": ...}` or `{"error": ...}`. Only a listing can have more than one.
"""

from __future__ import annotations

import json

from .jsonrpc import INTERNAL_ERROR, METHOD_NOT_FOUND, member

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .jsonrpc import Object

GREETINGS = ("initialize", "server/discover")
# For each listing: the key of its items, and the kind of `list_changed` that covers it.
LISTINGS = {
    "tools/list": ("tools", "tools"),
    "prompts/list": ("prompts", "prompts"),
    "resources/list": ("resources", "resources"),
    "resources/templates/list": ("resourceTemplates", "resources"),
}
# Its answer is the acknowledgement: one page, whose result is `{"notifications": filter}`.
LISTEN = "subscriptions/listen"
# Many clients send the last two before they list, and would wait for the server there.
METHODS = (*GREETINGS, *LISTINGS, "logging/setLevel", LISTEN)

VERSION_META = "io.modelcontextprotocol/protocolVersion"
_PER_REQUEST_META = ("progressToken", "traceparent", "tracestate", "baggage")


class Question:
    """A request for one of `METHODS`.

    `client` is what the client declared: the parameters of its `initialize`, or in the stateless
    era the request's own `_meta`. Equal questions have the same `key`. `pages` is the server's
    answer as far as it has come, and `early` the one that the client had before it.
    """

    def __init__(self, method: str, params: Object, handshake: Object | None = None) -> None:
        self.method = method
        self.params = {key: params[key] for key in params if key not in ("cursor", "_meta")}
        meta = member(params, "_meta")
        if meta := {key: meta[key] for key in meta if key not in _PER_REQUEST_META}:
            self.params["_meta"] = meta
        self.is_stateless = method != "initialize" and VERSION_META in meta
        self.client = self.params if method == "initialize" else handshake or meta
        self.key = json.dumps([method, self.params, self.client], sort_keys=True)
        self.early: list[Object] = []
        self.pages: list[Object] = []

    def add(self, response: Object) -> str | None:
        """Add a page of the server's answer, and return the cursor of the next."""
        outcome = "error" if response.get("error") is not None else "result"
        self.pages.append({outcome: response.get(outcome)})
        return next_cursor(response) if self.method in LISTINGS else None


class Answers:
    """A source of early answers. This base has none, so that everything is relayed."""

    # Whether an answer may be another configuration's, so that even a lazy server must check it.
    has_guessed = False

    def lookup(self, question: Question) -> list[Object] | None:
        """Return every page of the answer, or None to leave the question to the server."""
        return None

    def update(self, question: Question) -> None:
        """Take note of the real server's answer. Called at most once for each question."""

    def discard(self) -> None:
        """Forget everything, because the server has refused a greeting that was answered early."""


def next_cursor(page: Object) -> str | None:
    """Return the cursor of the following page, if there is one."""
    cursor = member(page, "result").get("nextCursor")
    return cursor if cursor and isinstance(cursor, str) else None


def is_repeatable(method: str, pages: list[Object]) -> bool:
    """Tell whether the server can be expected to give this answer at its next launch too."""
    last = pages[-1]
    if "error" not in last:
        return member(last, "result").get("resultType") in (None, "complete")
    code = member(last, "error").get("code")
    if method == "server/discover":
        # Servers of the handshake era refuse this probe with all sorts of codes.
        return code != INTERNAL_ERROR
    return code == METHOD_NOT_FOUND and method not in ("initialize", LISTEN) and len(pages) == 1


def same_answer(method: str, old: list[Object], new: list[Object]) -> bool:
    """Compare two answers. Listings are compared by their items, whatever the cursors."""
    return _content(method, old) == _content(method, new)


def _content(method: str, pages: list[Object]) -> str:
    content: list[object] = []
    for page in pages:
        items = member(page, "result").get(LISTINGS[method][0]) if method in LISTINGS else [page]
        content += items if isinstance(items, list) else [member(page, "error").get("code")]
    # As text, since Python holds that `true` equals `1`.
    return json.dumps(content, sort_keys=True)
