"""Tells a misspelt name from a different one."""

from collections.abc import Sequence

# In a shorter word, one letter changes the meaning: `min` and `mix`, `x` and `y`.
_MIN_LETTERS = 4
_MISSPELT_RATIO = 0.8
_SIMILAR_RATIO = 0.6


def corrections(written: Sequence[str], known: Sequence[str]) -> dict[str, str]:
    """Map misspelt names to known ones, where neither name has another candidate."""
    pairs = [(old, new) for old in written for new in known if _is_misspelling(old, new)]
    olds, news = [old for old, _ in pairs], [new for _, new in pairs]
    return {old: new for old, new in pairs if olds.count(old) == news.count(new) == 1}


def resembles(one: str, other: str) -> bool:
    """Whether one name may be the other, misspelt or renamed."""
    shorter, longer = sorted((one.lower().split("_"), other.lower().split("_")), key=len)
    return (
        set(shorter) <= set(longer)
        or _ratio(_bare(one), _bare(other)) >= _SIMILAR_RATIO
        or _is_misspelling(one, other)
    )


def _is_misspelling(written: str, known: str) -> bool:
    if _bare(written) == _bare(known):
        return True
    words = written.lower().split("_"), known.lower().split("_")
    if len(words[0]) != len(words[1]):
        return False
    differing = [(one, other) for one, other in zip(*words, strict=True) if one != other]
    return len(differing) == 1 and _is_typo(*differing[0])


def _is_typo(one: str, other: str) -> bool:
    digits = ([char for char in word if char.isdigit()] for word in (one, other))
    if next(digits) != next(digits) or abs(len(one) - len(other)) > 1:
        return False
    swaps = (one[:i] + one[i + 1] + one[i] + one[i + 2 :] for i in range(len(one) - 1))
    # Opposites are often close too, but start differently: `encode` and `decode`.
    starts_alike = one[:1] == other[:1] or one[1:] == other or other[1:] == one
    is_close = other in swaps or (starts_alike and _ratio(one, other) >= _MISSPELT_RATIO)
    return is_close and max(len(one), len(other)) >= _MIN_LETTERS


def _bare(name: str) -> str:
    return name.lower().replace("_", "")


def _ratio(one: str, other: str) -> float:
    from difflib import SequenceMatcher  # Slow to import.

    return SequenceMatcher(None, one, other).ratio()
