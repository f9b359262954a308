"""Finds values from the environment, or from files that git ignores, in what is to be committed."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from ..model.facts import Fact
from ..settings import Settings
from ..source import git

# A line, a quoted string, or the value of an assignment.
_VALUES = (r"(?m)^\s*(.*\S)", r"""["']([^"'\n]+)["']""", r"(?m)^[^=:\n]*[=:]\s*(.*\S)")
# The parts of a URL, such as its password.
_PART = r"[\w.%+~-]+"
_WORD = r"[^\W_]+(?:\.\d+)?"
_MAX_BYTES = 1_000_000


def find(
    settings: Settings, facts: Iterable[Fact], environment: Mapping[str, str], opened: Iterable[str]
) -> Iterator[tuple[Fact, str]]:
    """Yield each fact that holds a private value, and where that is from.

    `environment` and `opened` are those of the process that imported the project. A value that
    also stands in a file that git would keep is not private.
    """
    ignored = git.Ignored((settings.folder, *settings.roots))
    # The output, which git may ignore, holds the facts that were recorded before.
    inputs = (each for each in sorted(opened) if not Path(each).is_relative_to(settings.output))
    texts = {path: _text(path) for path in inputs}
    source = "\n".join(text for path, text in texts.items() if path not in ignored)
    names, public = set(re.findall(r"\w+", source)), source.casefold()
    origins = [
        _Origin(f"the environment variable {name}", [value], _is_named(name, names))
        for name, value in environment.items()
    ]
    for path in (each for each in texts if each in ignored):
        values = [each for pattern in _VALUES for each in re.findall(pattern, texts[path])]
        origins.append(_Origin(f"{Path(path).name}, which git ignores", values, is_read=True))
    # Every flag and count has one of these two numbers.
    known = {"0", "1", *re.findall(_WORD, public)}
    for fact in facts:
        shown = "\n".join([fact.name, *_scalars(fact.value)]).casefold()
        words = set(re.findall(_WORD, shown)) - known
        if found := next((each for each in origins if each.is_in(shown, words, public)), None):
            yield fact, found.label


class _Origin:
    """The values of one variable or file. `is_read` says that the project is known to use it."""

    def __init__(self, label: str, values: list[str], is_read: bool) -> None:
        self.label = label
        parts = [part for each in values if "://" in each for part in re.findall(_PART, each)]
        # A short word may stand in a description by chance.
        whole = {each for each in values + parts if len(each) >= (12 if each.isalpha() else 6)}
        read = values + parts if is_read else []
        self._numbers = {each for each in read if re.fullmatch(r"\d+(\.\d+)?", each)}
        whole.update(each for each in values if is_read and len(values) == 1 and len(each) >= 4)
        self._whole = {each.casefold() for each in whole}
        self._text = "\n".join(read).casefold()
        self._encoded = "\n".join(form for each in read for form in _encodings(each)).casefold()

    def is_in(self, shown: str, words: set[str], public: str) -> bool:
        """Whether a fact's text has a value, or one of its new `words` is a piece of one."""
        held = (each for each in self._whole if each in shown and each not in public)
        pieces = (each for each in words if len(each) >= (12 if each.isalpha() else 4))
        return (
            any(re.search(rf"(?<![^\W_]){re.escape(each)}(?![^\W_])", shown) for each in held)
            or any(e in self._text or (len(e) >= 8 and e in self._encoded) for e in pieces)
            or not words.isdisjoint(self._numbers)
        )


def _is_named(variable: str, names: set[str]) -> bool:
    """Whether source names a variable. A settings class does so in lower case, less a prefix."""
    fields = {variable.lower(), variable.lower().partition("_")[2]}
    return variable in names or ("BaseSettings" in names and not names.isdisjoint(fields))


def _encodings(value: str) -> Iterator[str]:
    data = value.encode(errors="replace")
    yield from (quote(data, safe=""), base64.b64encode(data).decode(), data.hex())
    for name in ("md5", "sha1", "sha256"):
        yield hashlib.new(name, data, usedforsecurity=False).hexdigest()


def _scalars(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _scalars(each)
    elif type(value) in (str, int, float):
        yield value if isinstance(value, str) else str(value).removesuffix(".0")


def _text(path: str) -> str:
    try:
        with open(path, errors="replace", encoding="utf-8") as file:
            return file.read(_MAX_BYTES)
    except OSError:
        return ""
