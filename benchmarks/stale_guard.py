"""Times a first call in a new process, with the stale guard and without it.

Fails if the guard adds more than 30%. Both sides run the same package from bytecode; one has the
comparison and the import watcher switched off. A time is CPU time, from the first import.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# Most of its time goes on parsing the tool's module and the settings.
LIMIT = 1.30
SETTINGS = '[tool.toolfreeze]\nsources = ["app"]\n'
MODELS = '''\
from pydantic import BaseModel, Field


class Window(BaseModel):
    """Rows to read."""

    start: int = 0
    size: int = Field(20, le=100)
'''
TOOL = '''

@tool
def {kind}_{number}(query: str, limit: int = MOST{extra}) -> list[str]:
    """Search the records.

    Args:
        query: Words to look for.
        limit: The most results to give.
    """
    # Keep the words that are long enough to mean something.
    words = [word.lower() for word in query.split() if len(word) > 2]
    if not words:
        raise ValueError(f"nothing to search for in {{query!r}}")
    return words[:limit]
'''
FIRST_CALL = """
import sys, time
start = time.process_time()
from toolfreeze.runtime import frozen
if sys.argv[2] == "without":
    frozen.watch_imports = lambda: None
    frozen.FrozenTable._compare = lambda *arguments: (None, None)
    sys.modules["toolfreeze.runtime.stale_watcher"].watch_imports = lambda: None
from generated import tools
assert tools.call(sys.argv[1], '{"query": "hello"}') == ["hello"]
print(time.process_time() - start)
"""


def write_project(folder: Path, tools: int) -> None:
    """Write a module of tools with plain arguments, and one of tools that take a model."""
    (folder / "app").mkdir()
    files = {"__init__": "", "limits": "MOST = 20\n", "models": MODELS}
    for kind, extra in (("plain", ""), ("model", ", window: Window | None = None")):
        head = "from toolfreeze import tool\n\nfrom .limits import MOST\n"
        head += "from .models import Window\n" * bool(extra)
        bodies = (TOOL.format(kind=kind, number=number, extra=extra) for number in range(tools))
        files[kind] = head + "".join(bodies)
    for name, text in files.items():
        (folder / f"app/{name}.py").write_text(text)
    (folder / "pyproject.toml").write_text(SETTINGS)


def python(folder: Path, *arguments: str) -> str:
    command = [sys.executable, "-X", f"pycache_prefix={folder / 'bytecode'}", "-E", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tools", type=int, default=25, help="tools in each module")
    parser.add_argument("--rounds", type=int, default=31)
    arguments = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_project(folder, arguments.tools)
        python(folder, "-m", "toolfreeze", "generate")
        for name in ("plain_0", "model_0"):
            # The first round only writes the bytecode.
            rounds = [
                [
                    float(python(folder, "-c", FIRST_CALL, name, side))
                    for side in ("with", "without")
                ]
                for _ in range(arguments.rounds + 1)
            ][1:]
            guarded, bare = (statistics.median(side) for side in zip(*rounds, strict=True))
            ratios.append(guarded / bare)
            print(
                f"{name}: {guarded * 1000:.1f} ms, against {bare * 1000:.1f} ms: {ratios[-1]:.3f}"
            )
    return int(max(ratios) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
