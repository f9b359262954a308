"""Adds lines to the user's TOML and YAML, without changing what is there.

Each result is parsed again, so a layout that the lines do not fit is refused and never damaged.
"""

import json
import re
import textwrap
import tomllib
from collections.abc import Mapping
from contextlib import suppress

import yaml

from ..settings import UsageError

_HEADER = re.compile(r"^\ufeff?[ \t]*\[tool\.toolfreeze\].*\n?", re.MULTILINE)
# Comments in the first column are about what comes next.
_TRAILER = re.compile(r"^(?:(?:#.*|[ \t\r]*)(?:\n|\Z))*\Z", re.MULTILINE)


def with_settings(path: str, text: str, values: Mapping[str, str | list[str]]) -> str:
    """Add keys to `[tool.toolfreeze]`. `text` is valid TOML that has none of them yet."""
    lines = "".join(f"{key} = {json.dumps(values[key], ensure_ascii=False)}\n" for key in values)
    if header := _HEADER.search(text):
        edited = _inserted(text, header.end(), lines)
    else:
        gap = "\n" if text.strip() and not re.search(r"\n\r?\n\Z", text) else ""
        edited = _inserted(text, len(text), f"{gap}[tool.toolfreeze]\n{lines}")
    wanted = tomllib.loads(text.removeprefix("\ufeff"))
    wanted.setdefault("tool", {}).setdefault("toolfreeze", {}).update(values)
    with suppress(tomllib.TOMLDecodeError):
        if tomllib.loads(edited.removeprefix("\ufeff")) == wanted:
            return edited
    raise _manual_edit_error(path, "[tool.toolfreeze]", lines)


def with_repo(path: str, text: str, entry: str) -> str:
    """Add `entry` to a valid pre-commit configuration. It goes last, after any formatter."""
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    key, repos = next((pair for pair in pairs if pair[0].value == "repos"), (None, None))
    if key is None or repos is None:
        edited = _inserted(text, len(text), "repos:\n" + textwrap.indent(entry, "  "))
    elif repos.value:
        head = text[: repos.end_mark.index]
        trailer = _TRAILER.search(head, repos.value[-1].start_mark.index)
        dash = re.compile(r"^ *(?=-)", re.MULTILINE).search(text, key.end_mark.index)
        lines = textwrap.indent(entry, dash[0] if dash else "")
        edited = _inserted(text, trailer.start() if trailer else len(head), lines)
    else:
        bare = text[: repos.start_mark.index].rstrip(" ") + text[repos.end_mark.index :]
        end = bare.find("\n", key.end_mark.index) + 1 or len(bare)
        edited = _inserted(bare, end, textwrap.indent(entry, "  "))
    wanted = yaml.safe_load(text) or {}
    wanted["repos"] = [*(wanted.get("repos") or ()), *yaml.safe_load(entry)]
    with suppress(yaml.YAMLError):
        if yaml.safe_load(edited) == wanted:
            return edited
    raise _manual_edit_error(path, "`repos`", entry)


def _inserted(text: str, at: int, lines: str) -> str:
    if text[:at].removeprefix("\ufeff")[-1:] not in ("", "\n"):
        lines = f"\n{lines}"
    return text[:at] + (lines.replace("\n", "\r\n") if "\r\n" in text else lines) + text[at:]


def _manual_edit_error(path: str, place: str, lines: str) -> UsageError:
    return UsageError(
        f"{path} is laid out in a way that init cannot add to, so nothing was written. "
        f"Put this under {place}, and run it again:\n\n{lines}"
    )
