"""Finds values from the environment, or from files that git ignores, in what is to be committed."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ..model.facts import Fact
from ..settings import Settings
from ..source import git

# A line, a quoted string, or the value of an assignment.
_VALUES = (r"(?m)^\s*(.*\S)", r"""["']([^"'\n]+)["']""", r"(?m)^[^=:\n]*[=:]\s*(.*\S)")
# The parts of a URL, such as its password.
_PART = r"[\w.%+~-]+"
_MAX_BYTES = 1_000_000


def find(
    settings: Settings, facts: Iterable[Fact], environment: Mapping[str, str], opened: Iterable[str]
) -> Iterator[tuple[Fact, str]]:
    """Yield each fact that holds a private value, and where that is from.

    `environment` and `opened` are those of the process that imported the project. A value that
    also stands in a file that git would keep is not private.
    """
    ignored = git.Ignored((settings.folder, *settings.roots))
    texts = {path: _text(path) for path in sorted(opened)}
    public = "\n".join(text for path, text in texts.items() if path not in ignored)
    private = [*_from_environment(environment, public)]
    for path in (each for each in texts if each in ignored):
        values = (each for pattern in _VALUES for each in re.findall(pattern, texts[path]))
        where = f"{Path(path).name}, which git ignores"
        private += ((each, where) for each in filter(_is_distinctive, _with_parts(values)))
    for fact in facts:
        shown = "\n".join([fact.name, *_strings(fact.value)])
        for value, where in private:
            is_held = value in shown and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", shown)
            if is_held and value not in public:
                yield fact, where
                break


def _from_environment(environment: Mapping[str, str], source: str) -> Iterator[tuple[str, str]]:
    words = set(re.findall(r"\w+", source))
    for name, value in environment.items():
        # A variable that the project names needs no more proof that it was read.
        is_read = name in words and len(value) >= 4
        values = [*filter(_is_distinctive, _with_parts([value])), *[value] * is_read]
        yield from ((each, f"the environment variable {name}") for each in values)


def _with_parts(values: Iterable[str]) -> Iterator[str]:
    for value in values:
        yield value
        if "://" in value:
            yield from re.findall(_PART, value)


def _is_distinctive(value: str) -> bool:
    """Whether a value is unlikely to stand in a description by chance, as a short word may."""
    return len(value) >= (12 if value.isalpha() else 6)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


def _text(path: str) -> str:
    try:
        with open(path, errors="replace", encoding="utf-8") as file:
            return file.read(_MAX_BYTES)
    except OSError:
        return ""
