"""The records that say where one file lets values go, and which ones it changes.

A path names an object by the steps that lead to it, such as `("shop", "config", "SIZES", "[i")`.
A step is a name, or one of the constants below.
"""

from typing import Literal, NamedTuple, TypeAlias

Path: TypeAlias = tuple[str, ...]

# An item of any container, of a list, tuple or set, and of a dict. A key may follow `VALUE`.
ANY_ITEM, ITEM, VALUE = "[", "[i", "[k"
# What a call returns, which for a class is an instance.
RESULT = "()"
LOCALS = "<locals>"
# Any subclass of a class, which its class methods may get as `cls`.
SUBCLASS = "<subclass>"
# An attribute whose name is computed.
ANY_NAME = "?"
# The last step of a change: in place if it stands alone, or else to the attribute named after it.
SET = "="
SET_ANY = "=*"

FlowKind: TypeAlias = Literal[
    # `source` is also reached as `target`.
    "alias",
    # The attributes of `source` are also read through `target`: a subclass or an instance.
    "inherit",
    # The same for a module that star-imports another.
    "star",
    # `source` ends in a `SET` step. An "augment" is a `+=` in the scope that owns the name.
    "change",
    "augment",
    # `source` goes where it is not followed.
    "escape",
    # `source` is passed to the function `target`, in the position or under the keyword `slot`.
    "argument",
    # The same, where a function that the project does not define is taken to only read it.
    "trusted-argument",
    # What the function `source` is passed in `slot` is reached as `target`.
    "parameter",
    # The file is past a limit of the parser, so it may do anything.
    "unreadable",
]
# The slot of `*args` and `**kwargs`, in a call or in a signature.
ANY_SLOT = "*"


class Flow(NamedTuple):
    """One thing that a file does. `place` names the module or function that does it."""

    kind: FlowKind
    source: Path
    target: Path
    place: str
    slot: str = ""
    # For an argument such as `[source]`, the steps from the argument to `source`.
    inside: Path = ()


class FileFlows(NamedTuple):
    flows: tuple[Flow, ...]


def is_item(step: str) -> bool:
    return step.startswith(ANY_ITEM)


def same_step(one: str, other: str) -> bool:
    """Whether two steps may lead to the same object."""
    if is_item(one) and is_item(other):
        general, exact = sorted((one, other), key=len)
        return general == exact or (len(general) <= len(VALUE) and exact.startswith(general))
    if SET_ANY in (one, other):
        return one.startswith(SET) and other.startswith(SET) and SET not in (one, other)
    return one == other or (one == ANY_NAME and other.isidentifier())


def after(prefix: Path, path: Path) -> Path | None:
    """Return the steps of `path` that follow `prefix`, or None if it does not start with it."""
    starts = len(prefix) <= len(path) and all(map(same_step, prefix, path))
    return path[len(prefix) :] if starts else None
