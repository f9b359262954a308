"""The cache codec gives back exactly the record that it was given."""

import enum
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import pytest

from toolfreeze.model.codec import decode, encode


class Colour(enum.Enum):
    RED = "red"


@dataclass(frozen=True)
class Leaf:
    value: object
    offset: int = field(default=0, kw_only=True)


class Branch(NamedTuple):
    children: tuple["Branch | Leaf", ...]
    colour: Colour | None = None


class Unrelated(NamedTuple):
    value: int


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 1, 1.0, -0.0, math.inf, 10**40, 2j, ..., b"\0\xff"),
        *("", "tuple", "é\n\0", chr(0xD83D) + chr(0xDE00)),
        *((), [], ["tuple", 1], frozenset({1}), {1: (2, [3]), "1": {}}),
    ],
    ids=ascii,
)
def test_a_value_survives_with_its_type(value):
    tree = Branch((Leaf(value, offset=3), Branch((), Colour.RED)))
    assert repr(decode(Branch, encode(tree))) == repr(tree)


def test_only_the_classes_in_the_annotations_are_built():
    with pytest.raises(KeyError, match="Unrelated"):
        decode(Branch, encode(Branch((Leaf(Unrelated(1)),))))


def test_an_object_that_is_not_a_record_is_refused():
    with pytest.raises(TypeError, match="not a record"):
        encode(Leaf(object()))
