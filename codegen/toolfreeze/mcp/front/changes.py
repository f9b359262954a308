"""Tells the client that a listing has changed, in the way that its protocol era allows."""

from __future__ import annotations

from .jsonrpc import encode

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .jsonrpc import Object, RequestId

ACKNOWLEDGED = "notifications/subscriptions/acknowledged"
SUBSCRIPTION_ID = "io.modelcontextprotocol/subscriptionId"


class ChangeNotifier:
    """Sends `list_changed`. A stateless client gets it only on a subscription that asked for it."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._filters: dict[RequestId, Object] = {}
        self._undelivered: list[str] = []

    def changed(self, kind: str, *, stateless: bool) -> None:
        """Announce a change to the "tools", "prompts" or "resources"."""
        method = f"notifications/{kind}/list_changed"
        if not stateless:
            self._send(encode(method=method))
            return
        listeners = [key for key, each in self._filters.items() if each.get(f"{kind}ListChanged")]
        for subscription in listeners:
            self._send(encode(method=method, params={"_meta": {SUBSCRIPTION_ID: subscription}}))
        if not listeners and kind not in self._undelivered:
            self._undelivered.append(kind)

    def acknowledge(self, subscription: RequestId, wanted: Object) -> None:
        """Acknowledge a subscription on the server's behalf."""
        params = {"_meta": {SUBSCRIPTION_ID: subscription}, "notifications": wanted}
        self._send(encode(method=ACKNOWLEDGED, params=params))
        self.subscribed(subscription, wanted)

    def subscribed(self, subscription: RequestId, wanted: Object) -> None:
        """Note a subscription that has been acknowledged, and send it what it missed."""
        self._filters[subscription] = wanted
        missed, self._undelivered = self._undelivered, []
        for kind in missed:
            self.changed(kind, stateless=True)

    def unsubscribed(self, request_id: RequestId) -> None:
        """End the subscription that this request opened, if it opened one."""
        self._filters.pop(request_id, None)
