"""Parse arguments that are not quite JSON, where the text has only one reading."""

import json
import re

_FENCE = re.compile(r"```[A-Za-z0-9]*(.*)```", re.DOTALL)
# Without `strict`, a raw line break or tab inside a string stands for itself.
_DECODER = json.JSONDecoder(strict=False)


def mend(text: str) -> dict[str, object] | None:
    """Return the one object that `text` holds, or None if it holds none, or several that differ.

    The object may be in a code fence, have raw control characters in its strings, or be repeated,
    as it is when a server sends the whole arguments again at the end of a stream.
    """
    text = text.strip()
    if fenced := _FENCE.fullmatch(text):
        text = fenced[1].strip()
    try:
        first, end = _DECODER.raw_decode(text)
        if rest := text[end:].lstrip():
            second, end = _DECODER.raw_decode(rest)
            if end < len(rest) or _canonical(first) != _canonical(second):
                return None
    except (ValueError, RecursionError):
        return None
    return first if isinstance(first, dict) else None


def _canonical(value: object) -> str:
    # `==` would take true for 1.
    return json.dumps(value, sort_keys=True)
