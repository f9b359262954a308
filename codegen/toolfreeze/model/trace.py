"""What the choice of files and the flow analysis depend on. It is read by every build."""

from collections.abc import Mapping
from typing import NamedTuple

# What `source.modules` was asked: the name of a module, or a kind of question and its arguments.
Question = str | tuple[object, ...]


class FlowInputs(NamedTuple):
    """What the flow analysis read of the project."""

    # By module, the offsets of the functions and strings whose contents it looked at.
    read: Mapping[str, frozenset[int]] = {}
    # The words that decided which functions it entered.
    words: frozenset[str] = frozenset()
    # The modules that add to another's server as they are imported, and those that import them.
    registering: frozenset[str] = frozenset()
    # The modules that keep a list or an object, to which another may add as it is imported.
    stateful: frozenset[str] = frozenset()
    # False if it stopped early, and its result depends on code that it did not read.
    is_complete: bool = True


class Trace(NamedTuple):
    """Enough of one run of both to tell whether an edit could change their results."""

    # Of each file of the project, by path.
    fingerprints: dict[str, str]
    # The paths of the files whose outlines were read, and of the sources that may hold tools.
    outlined: frozenset[str]
    chosen: frozenset[str]
    # By module, the names that lead to tools.
    leading: Mapping[str, frozenset[str]]
    # None if nothing in the project called for the analysis.
    inputs: FlowInputs | None
    # The answer for each name that it looked for as a module, other than those of the files above.
    dependencies: dict[Question, object]
    # The modules that its result points into, and the digest under which that is cached.
    cited: frozenset[str]
    digest: str
