"""Turns violations into diagnostics: places each one, and drops those that the user silenced."""

import os
from collections.abc import Iterable

from ..model.diagnostics import Diagnostic, Fix, Location, Problem
from ..settings import Settings
from ..source.edits import FunctionSource
from ..source.errors import SourceError
from ..source.modules import File, Modules
from ..source.nodes import FunctionDef, Node
from ..source.pragmas import Pragmas
from ..source.text import Position
from . import rules
from .rule import RootCause, Rule

_MAX_EXCERPT = 300


class FileReporter:
    """Makes the diagnostics that point into one file."""

    def __init__(self, settings: Settings, modules: Modules, file: File) -> None:
        self.ignored = frozenset(settings.ignore)
        self._modules = modules
        self._file = file
        self._path = os.path.relpath(file.path, settings.folder).replace(os.sep, "/")

    def location_at(self, position: Position) -> Location:
        try:
            lines = self._modules.text(self._file).lines
        except SourceError:
            lines = []
        excerpt = lines[position.line - 1] if position.line <= len(lines) else ""
        return Location(self._path, *position, excerpt[:_MAX_EXCERPT])

    def location_of(self, node: Node) -> Location:
        return self.location_at(self._modules.text(self._file).position(node))

    def fix_for(self, rule: Rule, function: FunctionDef, parameter: str) -> Fix | None:
        """Return the fix for a violation, if its rule can make one for this function."""
        modules, file = self._modules, self._file
        for fixer in (each for each in rules.FIXERS.values() if each.rule is rule):
            source = FunctionSource(function, modules.text(file).text, modules.syntax(file))
            if any(fixer.edits(source, [parameter])):
                return Fix(fixer.is_safe, parameter, modules.fingerprint(file))
        return None

    @property
    def pragmas(self) -> Pragmas:
        return self._modules.pragmas(self._file)

    def diagnostic(self, rule: Rule, message: str, node: Node | None) -> Diagnostic | None:
        """Report a violation at a node, or of the whole file. Return None if it is silenced."""
        if node:
            return self._unless_silenced(rule, message, self.location_of(node))
        whole = Location(self._path)
        return None if rule.is_ignored(self.ignored) else rule.diagnostic(message, whole)

    def diagnostic_at(self, rule: Rule, message: str, start: int, end: int) -> Diagnostic | None:
        """Like `diagnostic`, for a span of the file's text."""
        position = self._modules.text(self._file).position_at(start, end - start)
        return self._unless_silenced(rule, message, self.location_at(position))

    def _unless_silenced(self, rule: Rule, message: str, at: Location) -> Diagnostic | None:
        words = self.ignored | self.pragmas.at(at.line)
        return None if "skip" in words or rule.is_ignored(words) else rule.diagnostic(message, at)


class ToolReporter:
    """Collects the diagnostics of one tool."""

    def __init__(self, file: FileReporter, function: FunctionDef, source: str) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.location = file.location_of(function)
        self.pragmas = file.pragmas.of(function)
        self._file = file
        self._function = function
        self._params = {param.name: param for param in function.params}
        self._source = source
        self._is_explained = False

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self.diagnostics)

    def add(self, rule: Rule, message: str, parameter: str | None = None) -> None:
        """Report a violation at one of the tool's parameters, or else at its name."""
        param = self._params.get(parameter or "")
        location = self._file.location_of(param) if param else self.location
        ignored = self._file.ignored | self.pragmas | self._file.pragmas.at(location.line)
        if not (rule.is_ignored(ignored) or self._is_explained):
            fix = self._file.fix_for(rule, self._function, parameter or "")
            diagnostic = rule.diagnostic(message, location, self._source)
            self.diagnostics.append(diagnostic._replace(fix=fix))

    def extend(self, problems: Iterable[Problem]) -> None:
        """Report the problems that a stage met."""
        for each in problems:
            self.add(rules.BY_NAME[each.rule], each.message, each.parameter)
            self._is_explained |= isinstance(each, RootCause) and self.failed

    def check(self, subject: object) -> None:
        """Run the checks for one stage's view of the tool."""
        for check in rules.CHECKS[type(subject)]:
            self.extend(check(subject))
