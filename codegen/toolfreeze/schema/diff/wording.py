"""Finds the differences between two schemas that do not affect validation: wording and defaults."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from ...runtime.subschemas import container_parts, resolve, union_members
from .shapes import Schema, canonical, is_wording


def differing_notes(old: Schema, new: Schema) -> Iterator[tuple[str, str, Any, Any]]:
    """Yield the path, the keyword and the two nodes for each default or wording that differs.

    It walks both schemas in step, visiting a shared definition once, by its shortest path.
    """
    queue: deque[tuple[str, Any, Any]] = deque([("", old, new)])
    # The nodes are kept, so that no other can take their ids.
    seen: dict[tuple[int, int], object] = {}
    while queue:
        path, before, after = queue.popleft()
        if not (isinstance(before, dict) and isinstance(after, dict)):
            continue
        if (id(before), id(after)) in seen:
            continue
        seen[id(before), id(after)] = before, after
        before, after = _followed(old, before), _followed(new, after)
        for keyword in before | after:
            if is_wording(keyword) or keyword == "default":
                texts = [canonical(n[keyword]) if keyword in n else None for n in (before, after)]
                if texts[0] != texts[1]:
                    yield path, keyword, before, after
        ours, theirs = _children(old, before), _children(new, after)
        queue += ((path + key[0], ours[key], theirs[key]) for key in ours if key in theirs)


def _followed(root: Schema, node: dict[str, Any]) -> dict[str, Any]:
    target = resolve(root, node.get("$ref"))
    return target | node if isinstance(target, dict) else node


def _children(root: Schema, node: dict[str, Any]) -> dict[tuple[str, str], Any]:
    """Map a node's subschemas by their path step, and a label for members of a union."""
    children = _fields(node)
    members = [m for m in union_members(node) if isinstance(m, dict) and m.get("type") != "null"]
    for member in members:
        children["", canonical(member.get("$ref", member.get("type")))] = member
    if len(members) == 1:
        # So that the fields of `X | None` line up with those of `X`.
        children |= _fields(_followed(root, members[0]))
    return children


def _fields(node: dict[str, Any]) -> dict[tuple[str, str], Any]:
    steps = container_parts(node, ".*")
    if isinstance(properties := node.get("properties"), dict):
        steps |= {f".{name}": each for name, each in properties.items()}
    return {(step, ""): each for step, each in steps.items()}
