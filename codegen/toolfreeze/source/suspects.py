"""Tells from their text which files may make a change to a constant, so that few are parsed.

A change is written as the steps from a module to it, such as `("TABLE", "[ktags", "=")`.
"""

import re
from functools import lru_cache
from itertools import zip_longest
from typing import TypeAlias
from unicodedata import normalize

from .imports import File, dynamic_imports
from .outline import without_prose
from .project_index import LOCALS, REFLECTIVE, RESULT, SET, Index, Steps
from .walk import reachable

# A module, and one of its globals whose users were looked for. See `Index.users`.
Sought: TypeAlias = tuple[str, str]

# What is done to `self` is done to an instance, and a name that is quoted is not computed.
_COMPUTED_MEMBER = re.compile(
    r"""(?:setattr|delattr|vars|globals)_* *\((?!self\b|[\w.]+, *["']\w+["'][,)])"""
    r"|\.__dict__(?<!self\.__dict__)"
)
_QUOTED_MEMBER = re.compile(r"""(?:getattr|hasattr|setattr)\(\s*([\w.]+),\s*["'](\w+)["']""")
_IMPORT_WITHOUT_ALIAS = re.compile(
    r"from +[\w.]+(?= +import\b)|import (?:\((?![^)]*\sas\s)[^)]*\)|(?!.* as )[\w., ]+)"
)
# What follows an attribute that is assigned: alone, among other targets, or as a loop's variable.
_ASSIGNMENT = re.compile(
    r"[\s\\]*(?:[-+*/%@&|^]*|<<|>>)=(?!=)|[,:)\]].* = |,[\w., ]*(?:=| in )|,[\w\s.,*]*[)\]] *=(?!=)"
)
_BINDS_NEXT = re.compile(r"\b(?:del\b.*|(?:for|as) [\w., (]*)$")


def suspects(index: Index, owner: File, steps: Steps, searched: set[Sought]) -> list[File]:
    """Return the files that get a global from its module, and may change it or pass it on.

    `searched` gathers what the result depends on.
    """
    name = steps[0].removeprefix(SET)
    importers: dict[File, list[File]] = {}

    def passing_on(holder: File) -> list[File]:
        searched.add(sought := (holder.module, steps[0] if holder is owner else name))
        importers[holder] = files = index.users(*sought)
        return [each for each in files if index.imports_from(each, f"{holder.module}.{name}")]

    reachable([owner], passing_on)
    found = {
        file
        for holder, files in importers.items()
        for file in files
        if _may_change(index, file, holder.module, steps)
    }
    # A file is opened too if it only passes the name on to one that was found.
    givers: dict[File, list[File]] = {}
    for holder, files in importers.items():
        for file in files:
            givers.setdefault(file, []).append(holder)
    found.update(reachable(found, lambda file: givers.get(file, ())))
    files = [each for each in importers[owner] if each in found]
    return [owner, *files] if may_make(index, owner, steps) else files


def _may_change(index: Index, file: File, module: str, steps: Steps) -> bool:
    """Whether an importer uses the global or its module in a way that may lead to the change."""
    name, last, data = steps[0].removeprefix(SET), module.rpartition(".")[2], index.read(file)
    if not (may_make(index, file, steps) or _hands_on(data, name if steps[1:] else last)):
        return False
    is_taken = index.holds_any(file, [name]) and index.imports_from(file, f"{module}.{name}")
    if steps[1:] and is_taken and _may_take_step(data, name, steps[1]):
        return True
    # After `import shop`, a variable named `config` is not the module `shop.config`.
    written = last if last == module or index.imports_from(file, module) else f".{last}"
    return _may_take_step(data, written, steps[0]) or module in _looked_up(data)


def may_make(index: Index, file: File, steps: Steps) -> bool:
    """Whether a file's text has the words that it takes to make the last step of a change."""
    # A helper or an alias need not name the global, unless that is what it assigns.
    later = zip_longest(steps[1:] or steps, steps[2:])
    members = [step for step, after in later if after != RESULT and _member(step)]
    if not members:
        return True
    name, data = _member(members[-1]), index.read(file)
    if index.holds_any(file, [name]) and (LOCALS in steps or _has_member(data, members[-1])):
        return True
    return index.holds_any(file, REFLECTIVE) and _has_computed_member(data)


def may_assign(index: Index, attribute: str) -> bool:
    """Whether any file's text may assign an attribute of this name, to anything."""
    files = (file for word in (attribute, *REFLECTIVE) for file in index.mentioning(word))
    return any(may_make(index, file, (SET + attribute,)) for file in files)


def _member(step: str) -> str:
    """Return the attribute that a step reads or assigns, if source has to spell it so."""
    name = step.removeprefix(SET)
    # A private name is written without the prefix that Python gives it.
    return name if name.isidentifier() and "__" not in name.strip("_") else ""


def _decoded(data: bytes) -> str:
    return normalize("NFKC", data.replace(b"\0", b"").decode(errors="replace"))


@lru_cache(maxsize=4096)
def _has_computed_member(data: bytes) -> bool:
    return _COMPUTED_MEMBER.search(_decoded(data)) is not None


@lru_cache(maxsize=16384)
def _has_member(data: bytes, step: str) -> bool:
    """Whether a text quotes an attribute's name, or uses the attribute as a step does."""
    text = _decoded(data)
    for use in re.finditer(rf"{_member(step)}(?![\w(])", text):
        before = text[text.rfind("\n", 0, use.start()) + 1 : use.start()]
        if before.endswith(("'", '"')):
            return True
        is_attribute = before.rstrip().endswith(".") or not before.strip()
        is_target = _ASSIGNMENT.match(text, use.end()) or _BINDS_NEXT.search(before)
        if is_attribute and (is_target or not step.startswith(SET)):
            return True
    return False


def _may_take_step(data: bytes, name: str, step: str) -> bool:
    """Whether code may go from a name to an attribute, or hands the name's value on whole."""
    if not (member := _member(step)):
        return True
    return not _followers(data, name).isdisjoint((member, "", *REFLECTIVE))


@lru_cache(maxsize=16384)
def _followers(data: bytes, name: str) -> frozenset[str]:
    """Return what code puts after a name: each attribute, "(" for a call, and "" for other uses."""
    start = "" if name.startswith(".") else rf"(?<!\w{name})"
    pattern = rf"{re.escape(name)}\b{start}(?:\s*\.\s*(\w+)|(\(|=(?!=)))?"
    return frozenset(attribute or sign for attribute, sign in re.findall(pattern, _code(data)))


@lru_cache(maxsize=1024)
def _code(data: bytes) -> str:
    """Return a text without its prose and plain imports, and with `a.b` for `getattr(a, "b")`."""
    code = without_prose(_QUOTED_MEMBER.sub(r"(\1.\2", _decoded(data)))
    return _IMPORT_WITHOUT_ALIAS.sub("", code)


@lru_cache(maxsize=4096)
def _looked_up(data: bytes) -> list[str]:
    return dynamic_imports(data.decode(errors="replace"))


@lru_cache(maxsize=16384)
def _hands_on(data: bytes, name: str) -> bool:
    """Whether a name gets another, or goes to a call made for its effect: `configure(settings)`."""
    for use in re.finditer(re.escape(name.encode()) + rb"( +as |[,)]|\s|$)", data):
        before = data[data.rfind(b"\n", 0, use.start()) + 1 : use.start()]
        pattern = rb"\s*\w+\(" if use[1] in (b",", b")") else rb".*= *"
        if re.fullmatch(rb"(?:.*\W)?" if b"as" in use[1] else pattern, before):
            return True
    return False
