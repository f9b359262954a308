"""Judges whether a file that does not parse was meant to hold tools.

Such a file gives no tools either way. All that is decided here is whether its syntax error fails
the build, which an old script or a template among the sources should not.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .. import frameworks
from ..source.errors import SourceError
from ..source.nodes import Body
from ..source.text import Text
from .markers import HELPER_NAME

_COMMENT = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_STATEMENT_START = re.compile(r"^(?=[^\s)\]}#])", re.MULTILINE)
_DECORATOR = re.compile(r"^[ \t]*@[ \t]*([\w.]+)", re.MULTILINE)


def names_a_marker(text: Text, patterns: Sequence[str]) -> bool:
    """Tell whether the text seems to apply a marker, list tools or derive from a tool class."""
    classes = (cls for each in frameworks.ALL for cls in each.tool_classes)
    listed = (re.sub(r"\W+", r"\\w*", each.rpartition(".")[2]) for each in patterns)
    factories = (re.escape(each.name) for each in frameworks.GENERIC_FACTORIES)
    markers = "|".join([*factories, *listed, HELPER_NAME.pattern])
    bases = "|".join(each.name for each in classes)
    uses = rf"@[\w. ]*\b(?:{markers})\b|\b(?:{markers})\(|\btools\s*=|\bclass .*\b(?:{bases})\b"
    return re.search(uses, _COMMENT.sub("", text.text)) is not None


def salvage(text: Text) -> Body:
    """Return the top-level statements that parse alone, and a function for each decorator."""
    # Imported here because libcst is slow to import, and a build from the cache never needs it.
    from ..source.parse import parse_module

    body: Body = ()
    for piece in _pieces(text.text):
        with suppress(SourceError):
            body += parse_module(Text(piece)).body
    return body


def _pieces(text: str) -> Iterator[str]:
    yield from _STATEMENT_START.split(text)
    for name in dict.fromkeys(_DECORATOR.findall(text)):
        yield f"@{name}\ndef _(): ...\n"
