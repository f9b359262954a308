"""Say how many of a build's tools cannot be called until the app supplies something."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..runtime.progress import is_progress

_WORDING = {
    "nested": "`tools.attach(...)`",
    "bound": "`tools.bind(...)`",
    "context": "a framework's context, which `adapt` supplies",
}


def needs_summary(files: Mapping[str, bytes]) -> str:
    """Count the tools by what they need, from the files of a generated package."""
    counts: Counter[str] = Counter()
    for path in files:
        is_module = path.startswith("dispatch/") and path != "dispatch/__init__.py"
        data = files[f"{path[:-3]}.json"] if is_module and path.endswith(".py") else b""
        # Searching is quicker than parsing.
        if any(key in data for key in (b'"hidden"', b'"owner"', b'"nested"')):
            counts.update(need for entry in json.loads(data).values() for need in _needs(entry))
    return "; ".join(
        f"{counts[need]} {'tool needs' if counts[need] == 1 else 'tools need'} {wording}"
        for need, wording in _WORDING.items()
        if counts[need]
    )


def _needs(entry: Mapping[str, Any]) -> set[str]:
    needs = {"nested"} if "nested" in entry else {"bound"} if "owner" in entry else set()
    for hidden in entry.get("hidden", ()):
        if hidden["required"] and not is_progress(hidden["kind"]):
            needs.add("context" if hidden["name"] in entry.get("contexts", ()) else "bound")
    return needs
