"""Says which changes would make a value other than constant, and which of those found count."""

import re
from collections.abc import Iterator, Sequence
from types import MappingProxyType

from ..source.modules import Modules
from ..source.project_index import ITEM, SET, VALUE, Steps
from .errors import NotStaticError

# The change that gives a name another value, from outside the name's own scope.
REBINDING: Steps = ()
# The keys of a larger dict are not told apart.
_MAX_KEYS = 16
_REMEDY = "use a tuple, frozenset or MappingProxyType, or hand on a `copy.deepcopy` of it"
_SCHEMA_EDIT = (
    r"""\[["'](cache_control|description|enum|properties|required|strict)["']\](\[[^]\n]*\])*"""
    r"( *[+|]?=[^=]|\.(append|clear|extend|pop|remove|setdefault|update)\()"
)


def in_place(value: object) -> Iterator[Steps]:
    """Yield a change to each list, dict or set in a value."""
    if isinstance(value, list | dict | set):
        yield (SET,)
    if isinstance(value, dict | MappingProxyType):
        for key, item in value.items():
            step = VALUE + key if isinstance(key, str) and len(value) <= _MAX_KEYS else VALUE
            yield from ((step, *steps) for steps in in_place(item))
    elif isinstance(value, list | tuple):
        yield from ((ITEM, *steps) for item in value for steps in in_place(item))


def refuse(subject: str, found: Sequence[str]) -> None:
    """Raise NotStaticError if any change was found."""
    if found:
        remedy = f" ({_REMEDY})" if found[0].startswith("may be changed by") else ""
        raise NotStaticError(f"{subject} is not constant: it {found[0]}{remedy}")


def is_shown(modules: Modules, change: str) -> bool:
    """Whether source shows a change to a tool definition, which is made to be handed to an SDK."""
    place = change.partition(":")[2]
    # A top-level function that is neither decorated nor named anywhere never runs.
    used = rf"(?<!def )\b{place}\b|(@.*|\))\r?\n(async )?def {place}\("
    if place.isidentifier() and not modules.matching(place, used):
        return False
    # Where the search loses a value, look for code that edits any definition or schema.
    if lost := re.match(r"may be changed by (?:(\w+)\(\))?.* in ([\w.]+)", change):
        if function := lost[1]:
            body = rf"(?m)^([ \t]*)(async )?def {function}\(.*\n((\1[ \t)].*|\r?)\n)*?.*"
            return bool(modules.matching(function, body + _SCHEMA_EDIT))
        return lost[2] in modules.matching("self", _SCHEMA_EDIT)
    return change.startswith("is changed")
