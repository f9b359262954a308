"""Follows flows through the project, from a value to a change."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..errors import SourceError
from . import harmless
from .flows import ANY_SLOT, LOCALS, RESULT, SET, SUBCLASS, FileFlows, Flow, Path, after, is_item

if TYPE_CHECKING:
    from ..modules import File, Modules

# Recursive code can wrap a value without end. Past this depth, it is no longer followed.
_MAX_NESTING = 6
_MAX_ALIASES = 200
_MAX_PATHS = 20_000
# Each class has its own, so a change through a subclass or an instance does not reach them.
_NOT_INHERITED = ("__annotations__", "__fields__", "model_config", "model_fields", SUBCLASS)
_PASSED = ("argument", "trusted-argument")


class Answer(NamedTuple):
    """What a search found, as phrases such as "is changed in shop.plugin", and what it read."""

    changes: tuple[str, ...]
    # Each module and name whose users were looked for, and the modules whose flows were read.
    names: frozenset[tuple[str, str]]
    modules: frozenset[str]
    # Every module that was looked for, found or not.
    located: frozenset[str]


class _Callee(NamedTuple):
    """The parameters of each function that a path may be, and whether it is a harmless one."""

    signatures: list[list[Flow]]
    is_harmless: bool
    modules: set[str]
    located: set[str]


class ChangeSearch:
    """Answers for a whole build, reading each file's flows once and only if they may matter."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._by_name: dict[File, dict[str, list[Flow]]] = {}
        self._answers: dict[tuple[Path, bool], Answer] = {}
        self._callees: dict[Path, _Callee] = {}
        self._names: set[tuple[str, str]] = set()
        self._read: set[str] = set()
        self._located: set[str] = set()

    def answer(self, change: Path, allow_augment: bool) -> Answer:
        """Find the code that can make a change, which is a path that ends in a `SET` step.

        With `allow_augment`, a `+=` on the name itself, in its own scope, does not count.
        """
        if (change, allow_augment) not in self._answers:
            self._names, self._read, self._located = set(), set(), set()
            found = tuple(dict.fromkeys(self._search(change, allow_augment)))
            read, located = frozenset(self._read), frozenset(self._located)
            answer = Answer(found, frozenset(self._names), read, located)
            self._answers[change, allow_augment] = answer
        return self._answers[change, allow_augment]

    def _search(self, start: Path, allow_augment: bool) -> Iterator[str]:
        seen, waiting = {start}, deque([start])
        while waiting:
            if len(seen) > _MAX_PATHS:
                yield "is passed around too widely to follow"
                return
            path = waiting.popleft()
            for flow in self._flows(path, with_users=LOCALS not in path):
                rest = after(flow.source, path)
                # An alias of a function gives no access to its variables.
                if rest is None or LOCALS in rest:
                    continue
                # Code outside the project knows containers, but not the project's attributes.
                is_exposed = rest[-1:] == (SET,) and all(map(is_item, rest[:-1]))
                reached: list[Path] = []
                if flow.kind in ("change", "augment"):
                    if not (flow.kind == "augment" and allow_augment and path == start):
                        yield f"is changed in {flow.place}"
                elif flow.kind == "escape" and is_exposed:
                    yield f"may be changed by code that gets it from {flow.place}"
                elif flow.kind == "unreadable":
                    yield f"may be changed in {flow.place}, which is too large to read"
                elif flow.kind in _PASSED:
                    parameters, is_harmless = self._receivers(flow)
                    reached = [each + flow.inside + rest for each in parameters]
                    if is_exposed and not (reached or is_harmless):
                        name = next(s for s in reversed(flow.target) if s.isidentifier())
                        yield f"may be changed by {name}(), which gets it in {flow.place}"
                elif flow.kind == "alias" or _is_inherited(flow, rest):
                    reached = [flow.target + rest]
                for each in reached:
                    if each not in seen and _is_followed(each, start):
                        seen.add(each)
                        waiting.append(each)

    def _receivers(self, argument: Flow) -> tuple[list[Path], bool]:
        """Return the parameters that get an argument, and whether a library only reads it."""
        if argument.target not in self._callees:
            self._callees[argument.target] = self._callee(argument.target)
        callee = self._callees[argument.target]
        self._read |= callee.modules
        self._located |= callee.located
        parameters: list[Path] = []
        for signature in callee.signatures:
            named = [each for each in signature if argument.slot in (each.slot, ANY_SLOT)]
            rest = [each for each in signature if each.slot == ANY_SLOT]
            parameters += [each.target for each in named or rest]
        return parameters, callee.is_harmless or argument.kind == "trusted-argument"

    def _callee(self, called: Path) -> _Callee:
        """Follow flows backwards, from what is called to the functions that it may be."""
        outer, self._read, self._located = (self._read, self._located), set(), set()
        functions, signatures = [called], []
        for function in functions:
            flows = list(self._flows(function, with_users=False))
            signatures.append([f for f in flows if f.kind == "parameter" and f.source == function])
            for flow in flows:
                if flow.kind in ("alias", "inherit", "star") and len(functions) < _MAX_ALIASES:
                    rest = after(flow.target, function)
                    if rest is None or LOCALS in rest or self._leads_nowhere(flow, rest):
                        continue
                    origin = flow.source + rest
                    if origin not in functions and _is_followed(origin, called):
                        functions.append(origin)
        outside = (each for each in functions if not self._locate(each[0]))
        is_harmless = any(map(harmless.is_reading_function, outside))
        callee = _Callee(signatures, is_harmless, self._read, self._located)
        self._read, self._located = outer
        return callee

    def _locate(self, module: str) -> File | None:
        self._located.add(module)
        return self._modules.locate(module)

    def _leads_nowhere(self, flow: Flow, rest: Path) -> bool:
        """Whether a flow says nothing about where a function comes from."""
        if flow.kind == "star":
            # Any name might come from a library's star import, so that must not vouch for it.
            is_library = not self._locate(".".join(flow.source))
            return is_library and not (rest and harmless.is_declaration(flow.source, rest[0]))
        return flow.kind == "inherit" and flow.target[-1] == RESULT and rest[:1] in ((), (RESULT,))

    def _flows(self, path: Path, *, with_users: bool) -> Iterator[Flow]:
        """Yield the flows that may start or end at a path, or on the way to it."""
        owner: tuple[str, str] | None = None
        for size, step in enumerate(path[1:], 1):
            module, name = ".".join(path[:size]), step.removeprefix(SET)
            if file := self._locate(module):
                yield from self._file_flows(file, path)
                owner = (module, name) if name.isidentifier() else owner
            if not step.isidentifier():
                break
        if owner and with_users:
            self._names.add(owner)
            users = self._modules.index.users(*owner)
            # Workers tend to start the same search together. If each reads the files in an order
            # of its own, it finds in the cache those that the others have read.
            for file in sorted(users, key=lambda each: hash((each, os.getpid()))):
                self._groups(file)
            for file in users:
                yield from self._file_flows(file, path)

    def _file_flows(self, file: File, path: Path) -> Iterator[Flow]:
        self._read.add(file.module)
        groups = self._groups(file)
        yield from groups.get("", ())
        if name := _own_name(file, path):
            yield from groups.get(name, ())

    def _groups(self, file: File) -> dict[str, list[Flow]]:
        if file not in self._by_name:
            self._by_name[file] = _grouped(file, self._summary(file).flows)
        return self._by_name[file]

    def _summary(self, file: File) -> FileFlows:
        try:
            return self._modules.flows(file)
        except SourceError as problem:
            # Python cannot import a file with a syntax error, so that changes nothing.
            unreadable = Flow("unreadable", (), (), file.module)
            return FileFlows((unreadable,) if problem.too_large else ())


def _is_inherited(flow: Flow, rest: Path) -> bool:
    """Whether a subclass, an instance or a star import shares what `rest` leads to."""
    if flow.kind not in ("inherit", "star") or len(rest) < 2:
        return False
    is_instance = flow.target[-1] == RESULT
    # A bound method's docstring cannot be assigned, and instances tend to go everywhere.
    if is_instance and rest[1:] == (SET + "__doc__",):
        return False
    return rest[0] not in _NOT_INHERITED and not (is_instance and rest[0] == RESULT)


def _own_name(file: File, path: Path) -> str:
    """Return the global of a file that a path goes through, or "" if there is none."""
    module = tuple(file.module.split("."))
    name = "".join(path[len(module) :][:1]) if path[: len(module)] == module else ""
    return name if name.isidentifier() else ""


def _grouped(file: File, flows: tuple[Flow, ...]) -> dict[str, list[Flow]]:
    groups: dict[str, list[Flow]] = {}
    for flow in flows:
        source, target = _own_name(file, flow.source), _own_name(file, flow.target)
        groups.setdefault(source, []).append(flow)
        if flow.kind in ("alias", "inherit") and source not in ("", target):
            groups.setdefault(target, []).append(flow)
    return groups


def _is_followed(path: Path, start: Path) -> bool:
    def nesting(steps: Path) -> int:
        return sum(not step.isidentifier() for step in steps)

    limit = _MAX_NESTING
    return nesting(path) <= nesting(start) + limit and len(path) <= len(start) + 3 * limit
