"""The cache codec builds records, and nothing else."""

import os
from pathlib import PurePath

import pytest

from toolfreeze.build.cache import Cache, remove_from_project
from toolfreeze.model.codec import decode, encode
from toolfreeze.model.diagnostics import Location
from toolfreeze.model.spec import Absent, Parameter


def test_records_survive_with_their_types():
    value = {1: [Location._make(range(len(Location._fields)))], "": Parameter("é\0", Absent.NONE)}
    assert repr(decode(encode(value))) == repr(value)


@pytest.mark.parametrize("value", [os.remove, PurePath("a"), remove_from_project, Cache(None)])
def test_anything_else_is_refused(value):
    with pytest.raises(TypeError, match="not a record"):
        decode(encode([value]))
