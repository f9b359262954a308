"""Decides what happens to each line between the client and the server. It does no I/O itself.

A request that is answered early is also put to the server, under an id of the front's own. So the
server sees the session that it would have seen, and its answer is checked against the early one.
"""

from __future__ import annotations

from .jsonrpc import CONNECTION_CLOSED, decode, encode, id_at, member, method_of
from .questions import GREETINGS, LISTEN, LISTINGS, METHODS, Question, next_cursor, same_answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .jsonrpc import Object, RequestId
    from .questions import Answers

_ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
_SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"
_RESOURCE_URIS = "resourceSubscriptions"


class Relay:
    """One session. Each request that the client does not cancel is answered exactly once."""

    def __init__(
        self,
        answers: Answers,
        to_client: Callable[[bytes], None],
        to_server: Callable[[bytes], None],
        warn: Callable[[str], None],
    ) -> None:
        self._answers = answers
        self._to_client = to_client
        self._to_server = to_server
        self._warn = warn
        self.has_had_request = self.server_is_up = self.was_refused = False
        # Why the server can answer nothing more, once that is so.
        self.failure: str | None = None
        # The parameters of the client's `initialize`. The stateless era has none.
        self._handshake: Object | None = None
        # The client's requests that the server has yet to answer, with their methods.
        self._waiting: dict[RequestId, str] = {}
        self._questions: dict[RequestId, Question] = {}
        # The subscriptions that were acknowledged early, until the server does so too.
        self._early_subscriptions: set[RequestId] = set()
        # A stateless client hears of a change only on a subscription whose filter asks for it.
        self._filters: dict[RequestId, Object] = {}
        self._unannounced: set[str] = set()
        # The front's own requests.
        self._checks: dict[RequestId, Question] = {}
        self._checks_sent = 0
        # A server expects nothing more until it has answered the greeting, so lines wait here.
        self._held: list[bytes] | None = None
        # By question key and cursor. The new server need not know the cursors of early pages.
        self._early_pages: dict[str, dict[str, Object]] = {}
        self._unfinished: dict[tuple[str, str], Question] = {}
        self._updated: set[str] = set()
        self._tool_has_run = False

    @property
    def needs_server(self) -> bool:
        """Whether the client is waiting for something that only the server can give."""
        return any(each not in self._early_subscriptions for each in self._waiting)

    @property
    def is_checking(self) -> bool:
        """Whether an early answer has yet to be compared with the server's."""
        return bool(self._checks)

    def from_client(self, line: bytes) -> None:
        """Answer a line from the client, or pass it on."""
        messages = decode(line)
        is_batch = line.lstrip().startswith(b"[")
        for message in messages:
            method, request_id = method_of(message), id_at(message)
            if method is None:
                if request_id is not None and not is_batch and self.failure is None:
                    # Never held: the server may need this response to finish its greeting.
                    self._to_server(line)
                    return
            elif request_id is not None:
                if self._take_request(request_id, method, member(message, "params"), is_batch):
                    return
            elif method == "notifications/cancelled":
                self._close(id_at(member(message, "params"), "requestId"))
        if self.failure is None:
            self._send(line)
        else:
            self.fail(self.failure)

    def from_server(self, line: bytes) -> None:
        """Pass on a line from the server, unless the client has had it already, early."""
        messages = decode(line)
        if self.failure is not None or (len(messages) == 1 and self._absorb(messages[0])):
            return
        if line.endswith(b"\n"):
            self._to_client(line)
        elif messages:
            # Any other unfinished line was cut off by the server's death, and is dropped.
            self._to_client(line + b"\n")
        for message in messages:
            if _is_response(message):
                self._note_response(message)
            elif (subscription := _acknowledged(message)) is not None:
                self._note_acknowledgement(subscription, message)

    def fail(self, cause: str) -> None:
        """Answer every waiting request, and every later one, with an error."""
        self.failure = self.failure or cause
        error = {"code": CONNECTION_CLOSED, "message": self.failure}
        for request_id in self._waiting:
            self._to_client(encode(id=request_id, error=error))
        self._waiting.clear()
        self._checks.clear()

    def _take_request(
        self, request_id: RequestId, method: str, params: Object, is_batch: bool
    ) -> bool:
        """Answer a request early and return True, or else note that it is waiting."""
        self.has_had_request = True
        may_answer = not is_batch and self.failure is None
        if method == "ping" and may_answer and self._handshake and self._held is not None:
            self._to_client(encode(id=request_id, result={}))
            return True
        if method in METHODS:
            question = Question(method, params, self._handshake)
            if method == "initialize":
                self._handshake = question.client
            cursor = params.get("cursor")
            if may_answer and method == LISTEN:
                self._acknowledge_early(request_id, question)
            elif may_answer and (page := self._early_page(question, cursor)):
                self._to_client(encode(id=request_id, **_uncacheable(page)))
                return True
            if cursor is None:
                self._early_pages.pop(question.key, None)
                # A tool may change the listings, and the next launch starts without that change.
                if not self._tool_has_run:
                    self._questions[request_id] = question
            elif begun := self._unfinished.pop((question.key, str(cursor)), None):
                self._questions[request_id] = begun
        self._waiting[request_id] = method
        return False

    def _acknowledge_early(self, request_id: RequestId, question: Question) -> None:
        # Only the server can notice that a resource is updated, so such a subscription needs it.
        if self.server_is_up or member(question.params, "notifications").get(_RESOURCE_URIS):
            return
        if pages := self._answers.lookup(question):
            self._early_subscriptions.add(request_id)
            self._filters[request_id] = wanted = member(pages[0], "result", "notifications")
            self._notify(_ACKNOWLEDGED, request_id, notifications=wanted)
            self._announce()

    def _early_page(self, question: Question, cursor: object) -> Object | None:
        """Find the early answer to a request, and have the server's own compared with it."""
        if cursor is not None:
            return self._early_pages.get(question.key, {}).get(str(cursor))
        pages = None if self.server_is_up else self._answers.lookup(question)
        if not pages:
            return None
        if question.method == "server/discover" and "error" in pages[0]:
            # The client goes on to the handshake. A server that has since learnt the stateless
            # era would refuse that, if it had seen the probe.
            return pages[0]
        if question.method not in LISTINGS or question.key not in self._early_pages:
            question.early = pages
            self._ask(question)
        self._early_pages[question.key] = {
            str(next_cursor(pages[index])): page for index, page in enumerate(pages[1:])
        }
        if question.method in GREETINGS and self._held is None:
            self._held = []
        return pages[0]

    def _ask(self, question: Question, **more: object) -> None:
        self._checks_sent += 1
        request_id = f"toolfreeze-front-{self._checks_sent}"
        self._checks[request_id] = question
        self._send(encode(id=request_id, method=question.method, params=question.params | more))

    def _send(self, line: bytes) -> None:
        if self._held is None:
            self._to_server(line)
        else:
            self._held.append(line)

    def _absorb(self, message: Object) -> bool:
        """Take a message that repeats an early answer, and tell whether it was one."""
        if _is_response(message) and (question := self._checks.pop(id_at(message), None)):
            self.server_is_up = True
            self._check(question, message)
            return True
        if (subscription := _acknowledged(message)) in self._early_subscriptions:
            self._early_subscriptions.remove(subscription)
            self._note_acknowledgement(subscription, message)
            return True
        return False

    def _check(self, question: Question, response: Object) -> None:
        """Compare the server's answer with the early one, once its last page has come."""
        method, cursor = question.method, question.add(response)
        # A cursor that comes round again would keep the front paging for ever.
        if cursor is not None and cursor not in map(next_cursor, question.pages[:-1]):
            self._ask(question, cursor=cursor)
            return
        differs = not same_answer(method, question.early, question.pages)
        if method in GREETINGS:
            if "error" in question.pages[0]:
                self._answers.discard()
                reason = member(response, "error").get("message")
                self.was_refused = True
                self._warn(cause := f"the MCP server refused {method}: {reason}")
                self.fail(cause)
                return
            held, self._held = self._held or [], None
            for line in held:
                self._to_server(line)
            if differs:
                self._warn("the server's greeting has changed; reconnect to get the new one")
        elif differs and method in LISTINGS and question.is_stateless:
            self._unannounced.add(LISTINGS[method][1])
            self._announce()
        elif differs and method in LISTINGS:
            self._to_client(encode(method=f"notifications/{LISTINGS[method][1]}/list_changed"))
        self._update(question)

    def _announce(self) -> None:
        """Tell a stateless client of each change that one of its subscriptions asks for."""
        for kind in sorted(self._unannounced):
            for subscription, wanted in self._filters.items():
                if wanted.get(f"{kind}ListChanged"):
                    self._notify(f"notifications/{kind}/list_changed", subscription)
                    self._unannounced.discard(kind)

    def _notify(self, method: str, subscription: RequestId, **params: object) -> None:
        params["_meta"] = {_SUBSCRIPTION_ID: subscription}
        self._to_client(encode(method=method, params=params))

    def _note_response(self, response: Object) -> None:
        if (request_id := id_at(response)) not in self._waiting:
            return
        self.server_is_up = True
        self._tool_has_run |= self._waiting[request_id] == "tools/call"
        if question := self._close(request_id):
            if (cursor := question.add(response)) is None:
                self._update(question)
            elif question.key not in self._updated:
                self._unfinished[question.key, cursor] = question

    def _note_acknowledgement(self, subscription: RequestId, message: Object) -> None:
        wanted = member(message, "params", "notifications")
        if subscription in self._waiting:
            self._filters[subscription] = wanted
            self._announce()
        if question := self._questions.pop(subscription, None):
            question.add({"result": {"notifications": wanted}})
            self._update(question)

    def _close(self, request_id: RequestId) -> Question | None:
        self._waiting.pop(request_id, None)
        self._filters.pop(request_id, None)
        return self._questions.pop(request_id, None)

    def _update(self, question: Question) -> None:
        if question.key not in self._updated:
            self._updated.add(question.key)
            self._answers.update(question)


def _is_response(message: Object) -> bool:
    return method_of(message) is None and ("result" in message or "error" in message)


def _acknowledged(message: Object) -> RequestId:
    """Return the id of the subscription that a message acknowledges, if it does."""
    if method_of(message) != _ACKNOWLEDGED:
        return None
    return id_at(member(message, "params", "_meta"), _SUBSCRIPTION_ID)


def _uncacheable(page: Object) -> Object:
    """Tell the client not to cache a page, since the server has not confirmed it yet."""
    result = member(page, "result")
    return {"result": {**result, "ttlMs": 0}} if result.get("ttlMs") else page
