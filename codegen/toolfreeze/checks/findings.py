"""Gathers diagnostics, gives each its position, and drops those that the user has silenced."""

import os
import re
from collections.abc import Collection

from ..model.diagnostics import Diagnostic
from ..settings import Settings
from ..source.text import Position, Text
from .rules import BY_NAME

_PORTABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_MAX_MESSAGE = 600


def diagnostic(
    rule: str,
    message: str,
    settings: Settings,
    path: str,
    text: Text | None = None,
    position: Position = Position(1, 1, 0),  # noqa: B008
    tool: str | None = None,
) -> Diagnostic:
    excerpt = (
        text.lines[position.line - 1][:300] if text and position.line <= len(text.lines) else ""
    )
    relative = os.path.relpath(path, settings.folder).replace(os.sep, "/")
    found = BY_NAME[rule]
    message = " ".join(message.split())[:_MAX_MESSAGE]
    return Diagnostic(found.code, found.severity, message, relative, *position, excerpt, tool)


def is_silenced(rule: str, settings: Settings, pragmas: Collection[str] = ()) -> bool:
    found = BY_NAME[rule]
    return found.can_ignore and (found.code in settings.ignore or found.code in pragmas)


class Findings:
    """The diagnostics of one function. Calling it reports one."""

    def __init__(
        self, settings: Settings, path: str, text: Text, name: str, nth: int, tool: str
    ) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.pragmas = text.pragmas_of(name, nth)
        self._settings = settings
        self._path = path
        self._text = text
        self._definition = name, nth
        self._tool = tool

    def __call__(self, rule: str, message: str, parameter: str | None = None, /) -> None:
        made = self.placed(rule, message, parameter)
        pragmas = self.pragmas | self._text.pragmas_at(made.line)
        if made not in self.diagnostics and not is_silenced(rule, self._settings, pragmas):
            self.diagnostics.append(made)

    def placed(self, rule: str, message: str, parameter: str | None = None) -> Diagnostic:
        position = self._text.locate(*self._definition, parameter)
        return diagnostic(
            rule, message, self._settings, self._path, self._text, position, self._tool
        )

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self.diagnostics)

    def check_name(self, name: str) -> None:
        if not _PORTABLE.fullmatch(name):
            self("unportable-name", f"the name {name!r} is not one that every provider accepts")
