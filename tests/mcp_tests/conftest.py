import itertools
import json
import sys
from pathlib import Path

import pytest

from toolfreeze.mcp import Server


@pytest.fixture
def scripted(tmp_path):
    """`scripted(*tools, **fields)` describes a server that lists those names or definitions.

    Its listing is the file `server.args[-1]`.
    """
    numbers = itertools.count()

    def scripted(*tools, pages=None, **fields):
        listed = [
            {"name": each, "inputSchema": {"type": "object"}} if isinstance(each, str) else each
            for each in tools
        ]
        listing = tmp_path / f"listing{next(numbers)}.json"
        listing.write_text(json.dumps(pages or {"first": {"tools": listed}}))
        script = Path(__file__).with_name("scripted.py")
        return Server(command=sys.executable, args=["-S", script, listing], **fields)

    return scripted
