"""Times the writing of 100,000 rows as a tool's result, against what pydantic or pandas takes.

Fails if a ratio is over its limit. A time is the least CPU time of several rounds.
"""

import importlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

ROUNDS = 7
SETTINGS = '[tool.toolfreeze]\nsources = ["stock.py"]\n'
SOURCE = """\
from datetime import date
from typing import Any

import pandas
from pydantic import BaseModel

from toolfreeze import tool


class Row(BaseModel):
    id: int
    name: str
    price: float


class Order(BaseModel):
    row: Row
    due: date | None
    tags: list[str]


ROWS = [Row(id=n, name=f"item {n}", price=n / 8) for n in range(100_000)]
ORDERS = [Order(row=row, due=date(2020, 1, 2), tags=["new"]) for row in ROWS]
FRAME = pandas.DataFrame(map(dict, ROWS))
"""
TOOL = '\n\n@tool\ndef {}() -> {}:\n    """List the stock."""\n    return {}\n'
# Each tool's return type, its value and the limit of its ratio.
TOOLS = {
    "typed": ("list[Row]", "ROWS", 1.5),
    "nested": ("list[Order]", "ORDERS", 1.5),
    "untyped": ("Any", "ROWS", 3),
    "frame": ("Any", "FRAME", 3),
}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def answer(tools: Any, name: str) -> None:
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
    (result,) = tools.run({"role": "assistant", "tool_calls": [call]})
    assert result.ok, result.text


def floor_for(value: Any) -> Callable[[], object]:
    if not isinstance(value, list):
        return partial(value.to_json, orient="records")
    row: Any = type(value[0])
    return partial(TypeAdapter(list[row]).dump_json, value)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        functions = (TOOL.format(name, hint, value) for name, (hint, value, _) in TOOLS.items())
        Path(folder, "stock.py").write_text(SOURCE + "".join(functions))
        Path(folder, "pyproject.toml").write_text(SETTINGS)
        command = [sys.executable, "-m", "toolfreeze", "generate"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        sys.path.insert(0, folder)
        tools, stock = importlib.import_module("generated").tools, importlib.import_module("stock")
        failed = False
        for name, (hint, value, limit) in TOOLS.items():
            sides = partial(answer, tools, name), floor_for(getattr(stock, value))
            rounds = [list(map(seconds, sides)) for _ in range(ROUNDS)]
            ours, floor = map(min, zip(*rounds, strict=True))
            print(f"{value} as {hint}: {ours * 1000:.0f} ms, {ours / floor:.2f} times")
            failed |= ours / floor > limit
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
