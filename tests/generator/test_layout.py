"""The JSON files are laid out exactly as the standard library would lay them out."""

import json
import random
from http import HTTPStatus

import pytest

from toolfreeze.emit.layout import fragment

LEAVES = [None, True, False, 0, 1, -(10**30), 1.0, 1e-7, HTTPStatus.OK, "", 'é"\\\n\0', [], {}, ()]


def value(chance, depth):
    items = [value(chance, depth - 1) for _ in range(chance.randrange(4) if depth else 0)]
    keys = chance.choice([["a", 'b"\n', "é"], ["a", 1, None]])
    return chance.choice(
        [chance.choice(LEAVES), items, tuple(items), dict(zip(keys, items, strict=False))]
    )


def test_random_values():
    chance = random.Random(0)
    for each in (value(chance, 4) for _ in range(500)):
        assert fragment(each) == json.dumps(each, indent=2, ensure_ascii=False)


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), {1}, b""])
def test_what_json_cannot_hold(bad):
    with pytest.raises((TypeError, ValueError)):
        fragment({"default": [bad]})
