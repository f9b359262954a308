"""Computes the checksums that a tool's first call compares with its source."""

from collections.abc import Iterable
from functools import lru_cache

from ..discover.candidates import Candidate
from ..evaluate.interpreter import Interpreter
from ..model.call_plan import Declarations
from ..runtime.stale.checksums import BODY, FIELDS, USES, Outline
from .selectors import selectors_of

_outline = lru_cache(maxsize=32)(Outline.of)


def declarations(
    interpreter: Interpreter, candidate: Candidate, hidden: Iterable[str]
) -> tuple[Declarations, ...]:
    """Return the checksum of a tool's declarations in each module that has any."""
    modules, found = interpreter.names.modules, []
    for module, selectors in sorted(selectors_of(interpreter, candidate, hidden).items()):
        if file := modules.find(module):
            kept = sorted(each for each in selectors if not _is_covered(each, selectors))
            checksum = _outline(modules.text(file).text).checksum(kept)
            found.append(Declarations(module, checksum, " ".join(kept)))
    return tuple(found)


def _is_covered(selector: str, selectors: set[str]) -> bool:
    """Whether another selector selects all that this one does."""
    name, _, extent = selector.partition(":")
    parent = name.rpartition(".")[0]
    if extent:
        return extent == USES and f"{parent}:{BODY}" in selectors
    wider = [f"{name}:{USES}", *(f"{n}:{e}" for n in (name, parent) for e in (BODY, FIELDS))]
    return not selectors.isdisjoint(wider)
