"""Log calls on the `toolfreeze` logger, without importing `logging` unless the app has."""

from __future__ import annotations

from functools import cache
from sys import modules

from .failures import MAX_NAME_SHOWN, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from logging import Logger

_DEBUG, _INFO, _WARNING = 10, 20, 30


@cache
def _logger() -> Logger:
    import logging

    logger = logging.getLogger("toolfreeze")
    logger.addHandler(logging.NullHandler())
    return logger


def debugging() -> bool:
    """Whether each call is to be logged. An app that has not imported `logging` has no handler."""
    return "logging" in modules and _logger().isEnabledFor(_DEBUG)


def log(name: str, call_id: object, error: BaseException | None, seconds: float | None) -> None:
    """Log how a call ended. Arguments and values may be secret, so neither is logged."""
    if "logging" not in modules:
        return
    extra = {"tool": name, "call_id": call_id, "seconds": seconds}
    if error is None:
        _logger().log(_DEBUG, "%r returned in %.6f s", name, seconds or 0, extra=extra)
        return
    cause = error.__cause__
    level = _WARNING if cause else _INFO
    _logger().log(
        level, "%r: %s", name[:MAX_NAME_SHOWN], describe(error), exc_info=cause, extra=extra
    )


def log_callback_failure(name: str, call_id: object, callback: str, error: Exception) -> None:
    """Log an exception from a callback that only watches the call, and so cannot fail it."""
    if "logging" in modules:
        extra = {"tool": name, "call_id": call_id, "seconds": None}
        shown = name[:MAX_NAME_SHOWN]
        _logger().log(_WARNING, "%r: `%s` failed", shown, callback, exc_info=error, extra=extra)


def log_retry(name: str, call_id: object, error: BaseException, delay: float) -> None:
    """Log a failed attempt that is about to be retried."""
    if "logging" in modules:
        message = "%r: %s; trying again in %.2f s"
        extra = {"tool": name, "call_id": call_id, "seconds": None}
        _logger().log(_INFO, message, name, describe(error), delay, extra=extra)
