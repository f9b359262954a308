"""Log calls on the `toolfreeze` logger, without importing `logging` unless the app has."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from sys import modules
from typing import TYPE_CHECKING, Any

from .failures import MAX_NAME_SHOWN, describe

if TYPE_CHECKING:
    from logging import Logger

_DEBUG, _INFO, _WARNING = 10, 20, 30


@cache
def _logger() -> "Logger":
    import logging

    logger = logging.getLogger("toolfreeze")
    logger.addHandler(logging.NullHandler())
    return logger


def debugging() -> bool:
    """Whether each call is to be logged. An app that has not imported `logging` has no handler."""
    return "logging" in modules and _logger().isEnabledFor(_DEBUG)


def _log(
    level: int, name: str, call_id: object, what: str, seconds: float | None = None, **more: Any
) -> None:
    if "logging" in modules:
        extra = {"tool": name, "call_id": call_id, "seconds": seconds}
        _logger().log(level, "%r%s", name[:MAX_NAME_SHOWN], what, extra=extra, **more)


def log(name: str, call_id: object, error: BaseException | None, seconds: float | None) -> None:
    """Log how a call ended. Arguments and values may be secret, so neither is logged."""
    if error is not None:
        level = _WARNING if error.__cause__ else _INFO
        _log(level, name, call_id, f": {describe(error)}", seconds, exc_info=error.__cause__)
    elif debugging():
        _log(_DEBUG, name, call_id, f" returned in {seconds or 0:.6f} s", seconds)


def log_retry(name: str, call_id: object, error: BaseException, delay: float) -> None:
    _log(_INFO, name, call_id, f": {describe(error)}; trying again in {delay:.2f} s")


@contextmanager
def only_watching(name: str, call_id: object, callback: str) -> Iterator[None]:
    """Log an exception from a callback that only watches the call, and so cannot fail it."""
    try:
        yield
    except Exception as problem:
        _log(_WARNING, name, call_id, f": `{callback}` failed", exc_info=problem)
