"""Decide what the model is told of an exception."""

from __future__ import annotations

from ..failures import is_ours, is_timeout, unwrap
from ..results import signals


def hidden_reason(error: BaseException, *, mask: bool, loaded: bool) -> str | None:
    """Return neutral words to use in place of the error's message, or None to show it."""
    cause = unwrap(error)
    kind = signals.classify(cause)
    if kind == "control":
        return "was interrupted, and cannot go on here"
    if not mask or kind is not None or is_timeout(error):
        return None
    # Our own errors are written for the model, but one about a failed import quotes its cause.
    is_for_model = is_ours(cause) and (loaded or cause.__cause__ is None)
    return None if is_for_model else "failed"
