"""Adds to the user's TOML, YAML and lists of paths, without changing what is there.

Each result is parsed again, so a layout that the lines do not fit is refused and never damaged.
"""

import json
import re
import textwrap
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from ..settings import UsageError

_HEADER = re.compile(r"^\ufeff?[ \t]*\[tool\.toolfreeze\].*\n?", re.MULTILINE)
# Comments in the first column are about what comes next.
_TRAILER = re.compile(r"^(?:(?:#.*|[ \t\r]*)(?:\n|\Z))*\Z", re.MULTILINE)


def with_settings(path: str, text: str, values: Mapping[str, object]) -> str:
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
    key, repos = _pair(text, "repos")
    if key is None:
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
    wanted = [*(_value(text, "repos") or ()), *yaml.safe_load(entry)]
    return _checked(path, text, edited, "repos", wanted, entry)


def with_items(path: str, text: str, name: str, items: list[str]) -> str:
    """Have a top-level list of a YAML file hold `items`."""
    key, node = _pair(text, name)
    given = _value(text, name) if isinstance(node, yaml.SequenceNode) else []
    new = [each for each in items if each not in given]
    if key is None:
        edited = _inserted(text, len(text), f"{name}: [{', '.join(new)}]\n")
    else:
        at, newline = node.start_mark.index, _newline(text) + " " * node.start_mark.column
        is_flow = text.startswith("[", at)
        added = "".join(f"{each}, " if is_flow else f"- {each}{newline}" for each in new)
        edited = text[: at + is_flow] + added + text[at + is_flow :]
    return _checked(path, text, edited, name, new + given, f"[{', '.join(new + given)}]\n")


def with_exclude(path: str, text: str, folder: str) -> str:
    """Have a pre-commit configuration's `exclude` match the files of a folder."""
    key, node = _pair(text, "exclude")
    given, pattern = _value(text, "exclude"), f"^{wildcards(folder, '.')}/"
    if key is None:
        edited = _inserted(text, len(text), f"exclude: {pattern}\n")
        return _checked(path, text, edited, "exclude", pattern, pattern)
    end = len(text[: node.end_mark.index].rstrip()) - (getattr(node, "style", "") in ("'", '"'))
    # What the new pattern matches depends on the old one, which may end in a comment.
    for each in (text, f"{text[:end]}|{pattern}{text[end:]}"):
        with suppress(yaml.YAMLError, re.error, TypeError):
            regex = re.compile(_value(each, "exclude"))
            if all(regex.search(f"{folder}/a.{suffix}") for suffix in ("py", "pyi", "json")):
                return each
    raise _manual_edit_error(path, "`exclude`", f"{given}|{pattern}\n")


def with_lines(text: str, lines: list[str]) -> str:
    """Add the lines that a file such as .gitattributes lacks."""
    new = "".join(f"{line}\n" for line in lines if line not in text.splitlines())
    return _inserted(text, len(text), new) if new else text


def wildcards(path: str, wildcard: str) -> str:
    """Write a path as a pattern that needs no quoting, with a wildcard for each odd character."""
    return re.sub(r"[^\w/-]", wildcard, path)


def _pair(text: str, name: str) -> tuple[Any, Any]:
    """Return the nodes of a top-level key and its value, or None for each."""
    root = yaml.compose(text, yaml.SafeLoader)
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    return next((pair for pair in pairs if pair[0].value == name), (None, None))


def _value(text: str, name: str) -> Any:
    return (yaml.safe_load(text) or {}).get(name)


def _checked(path: str, text: str, edited: str, name: str, wanted: object, lines: str) -> str:
    with suppress(yaml.YAMLError):
        if yaml.safe_load(edited) == (yaml.safe_load(text) or {}) | {name: wanted}:
            return edited
    raise _manual_edit_error(path, f"`{name}`", lines)


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _inserted(text: str, at: int, lines: str) -> str:
    if text[:at].removeprefix("\ufeff")[-1:] not in ("", "\n"):
        lines = f"\n{lines}"
    return text[:at] + lines.replace("\n", _newline(text)) + text[at:]


def _manual_edit_error(path: str, place: str, lines: str) -> UsageError:
    return UsageError(
        f"{path} is laid out in a way that init cannot add to, so nothing was written. "
        f"Put this under {place}, and run it again:\n\n{lines}"
    )
