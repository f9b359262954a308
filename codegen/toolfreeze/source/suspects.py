"""Tells from their text which files may make a change to a constant, so that few are parsed.

A change is written as the steps from a module to it, such as `("TABLE", "[ktags", "=")`. A file is
passed over only if it neither spells out those steps, nor uses a name on the way as a value.
"""

import re
from functools import lru_cache
from itertools import pairwise
from typing import TypeAlias

from .imports import File, dynamic_imports
from .outline import with_dots, without_prose
from .project_index import SET, Index, Steps
from .walk import reachable

# A module, and one of its globals whose users were looked for. See `Index.users`.
Sought: TypeAlias = tuple[str, str]
# A module, and the steps from it to the change.
Held: TypeAlias = tuple[str, Steps]

# What may stand between a name and the dot after it, or after that dot.
_GAP = r"(?>(?:[\s\\]|#.*)*)"
_TYPE = r"[\w.]++(?:\[[^():=]*\])?"
_HINT = re.compile(rf"(?:->|[\n(,]\s*+(?!else|try|finally|except)\w++:) {_TYPE}(?: \| {_TYPE})*")
# From a definition up to the next dict or lambda, only a type hint follows a name and a colon.
_WITH_HINTS = re.compile(r"(?:def|class) (?:[^{l]++|l(?!ambda))*")
# Where else a name is not a value: an import that does not rename it, a base, a type test.
_NOT_VALUES = re.compile(
    r"""from\ [\w.]+(?=\ import\b)
    | import\ (?:\((?![^)]*\bas\b)[^)]*\)|(?!.*(?:\bas\b|\\))[\w., ]+)
    | class\ \w+\([\w\s.,]*\)
    | isinstance\([\w.]+,[\w\s.,|(]*\)
    """,
    re.VERBOSE,
)


def suspects(
    index: Index, module: str, steps: Steps, is_home: bool, searched: set[Sought]
) -> list[File]:
    """Return the files that get a global from its module, and may change it or pass it on.

    A module is followed as a value only if it `is_home` to the constant. Modules import each other
    in circles, so any other counts where the global is named after it. `searched` gathers what the
    result depends on.
    """
    start = module, steps
    found: set[Held] = set()
    files: dict[File, list[Held]] = {}
    givers: dict[Held, list[Held]] = {}

    def passing_on(held: Held) -> list[Held]:
        (holder, path), is_whole = held, is_home and held == start
        searched.update(sought := [(holder, path[0]), *[(holder, "")] * is_whole])
        taken: list[Held] = []
        for file in sorted({file for each in sought for file in index.users(*each)}):
            own = [(file.module, each) for each in _taken(index, file, holder, path, is_whole)]
            is_found = _may_change(index, file, holder, path, is_whole)
            if is_found:
                found.add(held)
            if held == start:
                files[file] = [start] if is_found else own
            taken += () if is_found else own
        for each in taken:
            givers.setdefault(each, []).append(held)
        return taken

    reachable([start], passing_on)
    leading = set(reachable(found, lambda held: givers.get(held, ())))
    return [file for file, held in files.items() if leading.intersection(held)]


def _taken(index: Index, file: File, module: str, steps: Steps, is_whole: bool) -> list[Steps]:
    """Return the steps to the change from each global that a file imports, and so offers too."""
    package, _, last = module.rpartition(".")
    offered = {module: (last, *steps)} if package and is_whole else {}
    offered |= {f"{module}.{steps[0]}": steps} if steps[1:] else {}
    return [path for name, path in offered.items() if index.takes(file, name)]


def _may_change(index: Index, file: File, module: str, steps: Steps, is_whole: bool) -> bool:
    data, last = index.read(file), module.rpartition(".")[2]
    if steps[1:] and index.takes(file, f"{module}.{steps[0]}") and _may_reach(data, steps):
        return True
    if not index.imports(file, module):
        return False
    is_named = is_whole or steps[0] in _followers(data, last) or f"{last} as " in _text(data)
    return (is_named and _may_reach(data, (last, *steps))) or module in _looked_up(file, data)


def _may_reach(data: bytes, steps: Steps) -> bool:
    """Whether a text may go from the name that steps start at to the change, or hand that on."""
    for name, step in pairwise(steps):
        member = step.removeprefix(SET)
        # A private name is written without the prefix that Python gives it.
        if not member.isidentifier() or "__" in member.strip("_"):
            return name in _text(data)
        followers = _followers(data, name)
        if not followers.isdisjoint(("", "__dict__", "__setattr__", "__delattr__", "__class__")):
            return True
        if member not in followers:
            return False
    return True


@lru_cache(maxsize=16384)
def _followers(data: bytes, name: str) -> frozenset[str]:
    """Return each attribute that a text takes of a name, with "" if it uses the name as a value."""
    word = rf"{re.escape(name)}\b(?<!\w{re.escape(name)})"
    found = re.findall(rf"{word}{_GAP}\.{_GAP}(\w+)", _text(data))
    is_value = re.search(rf"{word}(?![.(]|=[^=])", _values(data))
    return frozenset([*found, *[""] * bool(is_value)])


@lru_cache(maxsize=4096)
def _text(data: bytes) -> str:
    """Return a text with `a.b` for `getattr(a, "b")`."""
    return with_dots(data.replace(b"\0", b"").decode())


@lru_cache(maxsize=4096)
def _values(data: bytes) -> str:
    code = _WITH_HINTS.sub(lambda part: _HINT.sub(" ", part[0]), without_prose(_text(data)))
    return _NOT_VALUES.sub(" ", code)


@lru_cache(maxsize=4096)
def _looked_up(file: File, data: bytes) -> list[str]:
    return dynamic_imports(file, _text(data))
