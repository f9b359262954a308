"""Split names and prose into terms, so that `sendEmails` matches "send an email"."""

import re
import unicodedata
from functools import lru_cache

# Chinese and Japanese are written without spaces.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
# The first branch keeps the plural of an acronym whole: `getUserIDs`.
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d]+|\d+")
_VERB = re.compile(r"(?=.{3,}(?:ing|ed)$)(.*[aeiouy].*)(?:ing|ed)")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """an and any are as at be by can do for from how if in into is it its me my no not of on or
        our please some that the their them then these this to was we what when which will with
        you your""",
    )
)
_IRREGULAR = {
    "children": "child",
    "criteria": "criterion",
    "indices": "index",
    "matrices": "matrix",
    "people": "person",
    "vertices": "vertex",
}


def terms(text: str) -> list[str]:
    """The terms of `text`, in order and with repeats."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        plain = "".join(each for each in letters if unicodedata.category(each)[0] != "M")
        text = unicodedata.normalize("NFC", plain)
    return [term for word in _WORD.findall(text) for term in _of_word(word)]


@lru_cache(maxsize=1 << 15)
def _of_word(word: str) -> tuple[str, ...]:
    if "\u3040" <= word[0] <= "\u9fff":
        return (*word, *(word[at : at + 2] for at in range(len(word) - 1)))
    # The whole word counts too, or `github` would not find `GitHub`.
    parts = dict.fromkeys(part.casefold() for part in (word, *_PART.findall(word)))
    return tuple(
        _stem(part) for part in parts if part not in _FILLER and (len(part) > 1 or part.isdigit())
    )


def _stem(word: str) -> str:
    """A form that an English word shares with its plural and its -ing and -ed forms."""
    word = _IRREGULAR.get(word, word)
    word = _less_s(word[:-2] if word.endswith("sis") else word)
    if verb := _VERB.fullmatch(word[-40:]):
        word = word[:-40] + verb[1]
    if len(word) > 3 and word[-1] == "e":
        word = word[:-1]
    # Strip again, so that `aliases` gets the same stem as `alias`.
    word = _less_s(word)
    if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha():
        word = word[:-1]
    return word[:-1] + "i" if len(word) > 2 and word[-1] == "y" else word


def _less_s(word: str) -> str:
    return word[:-1] if len(word) > 2 and word[-1] == "s" != word[-2] else word
