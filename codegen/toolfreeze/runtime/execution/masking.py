"""Decide what the model is told of an exception.

A library's message may hold a key from a URL, or the values of a query. So a message is shown only
if the project wrote it, or if its kind is meant for models.
"""

import re
from collections.abc import Iterator
from linecache import getline
from sys import stdlib_module_names
from traceback import walk_tb

from ..failures import describe, is_ours, is_timeout, unwrap
from ..registry import Registry
from ..results import ToolResult, from_error, signals
from ..table import SCRIPTS, Table, kept_on

# What Python raises for a frame's own statements. For any other error, the frame may only be the
# last one before a library that is written in C.
_OF_STATEMENTS = (ArithmeticError, AssertionError, AttributeError, ImportError, LookupError)
# Their ValueErrors in a validator are about the value that it was given.
_VALIDATING = frozenset({*stdlib_module_names, "pydantic", "pydantic_core"})
# Two messages that share this many characters in a row are taken for a quotation.
_QUOTATION = 24


def mask(result: ToolResult, registry: Registry, mask_errors: bool | None) -> None:
    """Take out of a failed result's text what the model may not read, given the tool's option."""
    assert result.error is not None
    cause = unwrap(result.error)
    if signals.classify(cause) == "control":
        result.text = f"ERROR: {result.name} was interrupted, and cannot go on here"
        return
    if mask_errors is False or is_timeout(result.error):
        return
    own = own_packages(registry) | {_package(__name__)}
    quoted = [(each, str(each), own | _VALIDATING) for each in vars(cause).get("quoted", ())]
    # Some of our errors, such as one for a failed import, end with their cause.
    problem = cause.__cause__ if is_ours(cause) else cause
    if problem is not None and (problem is cause or describe(problem) in str(cause)):
        if mask_errors and not (_is_for_model(problem) or is_ours(cause, "ToolValidationError")):
            what = "failed" if result.value is None else "ran, but its result cannot be sent"
            result.text = f"ERROR: {result.name} {what}"
            return
        message = describe(result.error if problem is cause else problem)
        quoted.append((problem, message, set() if mask_errors else own))
    whole = from_error(result.call, result.error).text
    for each, message, trusted in quoted:
        if message and (shown := _shown(each, trusted)) != describe(each):
            # A message that was cut or escaped cannot be found, so all of the text goes.
            is_found = message in whole
            result.text = result.text.replace(message, shown) if is_found else f"ERROR: {shown}"


def mask_for_http(result: ToolResult, registry: Registry) -> None:
    """Leave only what was meant for a model, since a client over HTTP is a stranger."""
    if result.error is not None:
        mask(result, registry, registry.options(result.name).get("mask_errors", True))


def authors(problem: BaseException) -> set[str]:
    """Find the top-level packages whose words an exception's message may hold."""
    if (known := vars(problem).get("toolfreeze_authors")) is not None:
        return set(known)
    message = describe(problem)
    pieces = {message[start : start + _QUOTATION] for start in range(len(message))}
    found = _raisers(problem)
    for other in _related(problem):
        text = describe(other).partition(": ")[2]
        starts = range(len(text) - _QUOTATION + 1)
        if text and (text in message or any(text[i : i + _QUOTATION] in pieces for i in starts)):
            found |= _raisers(other)
    return found


def _shown(problem: BaseException, trusted: set[str]) -> str:
    if isinstance(problem, BaseExceptionGroup):
        members = dict.fromkeys(_shown(each, trusted) for each in problem.exceptions)
        return f"{type(problem).__name__}: {'; '.join(members)}"
    is_readable = _is_for_model(problem) or authors(problem) <= trusted
    return describe(problem) if is_readable else type(problem).__name__


def _is_for_model(problem: BaseException) -> bool:
    return is_ours(problem) or signals.classify(problem) in ("retry", "approval", "public")


def own_packages(registry: Registry) -> set[str]:
    """Name the project's code: the main script, and the packages of its tools, helpers and hooks.

    A path would not tell, since a deployed project often lies beside its libraries.
    """
    found = set(SCRIPTS)
    for view in registry.views:
        hooks = view.before + view.around + view.after
        found.update(_package(getattr(hook, "__module__", "")) for hook in hooks)
        found |= kept_on(view.table, _packages_of) if view.fixed else set()
    return found - {""}


def _packages_of(table: Table) -> set[str]:
    found = {_package(table.record(name).get("source") or "") for name in table.names()}
    return found.union(getattr(table, "imported_packages", tuple)())


def _raisers(problem: BaseException) -> set[str]:
    """Name the package that raised `problem`, and that of its class if C code may have done so."""
    of_class = _package(type(problem).__module__)
    if problem.__traceback__ is None:
        return {of_class}
    *_, (frame, line) = walk_tb(problem.__traceback__)
    of_frame = _package(frame.f_globals.get("__name__"))
    source = getline(frame.f_code.co_filename, line or 0, frame.f_globals)
    # If the line names another class, `problem` came from a call among that one's arguments.
    is_other = re.search(r"(Error|Exception)\(", source) and type(problem).__name__ not in source
    is_raised = re.search(r"(^|:)\s*raise\b", source) and not is_other
    # With no source, a built-in class is taken to be the frame's own.
    is_plain = of_class == "builtins" and (not source or isinstance(problem, _OF_STATEMENTS))
    return {of_frame} if is_raised or is_plain else {of_frame, of_class}


def _related(problem: BaseException) -> Iterator[BaseException]:
    """Yield the exceptions that were at hand where `problem` was raised, and those behind them."""
    frames = [frame for frame, _ in walk_tb(problem.__traceback__)]
    ahead: list[object] = [problem, *(frames[-1].f_locals.values() if frames else ())]
    seen = set()
    while ahead:
        each = ahead.pop()
        # Not `isinstance`, which a lazy proxy among the locals would answer by running code.
        if issubclass(type(each), BaseException) and id(each) not in seen:
            assert isinstance(each, BaseException)
            seen.add(id(each))
            members = each.exceptions if isinstance(each, BaseExceptionGroup) else each.args
            ahead += [each.__cause__, each.__context__, *members]
            yield each


def _package(module: object) -> str:
    return str(module).partition(":")[0].partition(".")[0]
