"""Times `init` and builds on published code: `python benchmarks/published.py [PACKAGE...]`.

Each wheel is downloaded with pip and unpacked, and is never imported. Times are CPU seconds on one
core. They are set against two floors from the same run: Python importing libcst, pydantic and
jinja2, and that with an `ast.parse` of every file. It needs Linux.
"""

import argparse
import ast
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

TOOLFREEZE = str(Path(sys.executable).with_name("toolfreeze"))
GENERATE = [TOOLFREEZE, "generate", "--keep-going"]
IMPORT = [sys.executable, "-Pc", "import libcst, pydantic, jinja2"]
PARSE = "import ast, pathlib\nfor p in pathlib.Path().rglob('*.py'): ast.parse(p.read_bytes())"
# For a package that has no tool of its own.
ADDED = 'from toolfreeze import tool\n@tool\ndef count() -> int:\n    """Count."""\n    return 1\n'


class Tree(NamedTuple):
    version: str
    # Each is a function to edit, as `path:name`.
    tool: str
    elsewhere: str
    settings: str = ""


TREES = {
    "mcp-atlassian": Tree(
        "0.23.1",
        "mcp_atlassian/servers/jira.py:search",
        "mcp_atlassian/utils/date.py:parse_date",
        "dispatch = false\nprefixes = {'mcp_atlassian.servers.jira' = 'jira_'}",
    ),
    "code-puppy": Tree(
        "0.0.756",
        "code_puppy/tools/file_operations.py:list_files",
        "code_puppy/version_checker.py:normalize_version",
        "dispatch = false",
    ),
    "langchain-community": Tree(
        "0.4.2",
        "langchain_community/tools/sleep/tool.py:_run",
        "langchain_community/utils/math.py:cosine_similarity",
    ),
    "django": Tree("5.2.20", "django/counting.py:count", "django/utils/text.py:capfirst"),
    "agno": Tree(
        "3.1.10",
        "agno/tools/calculator.py:add",
        "agno/utils/string.py:is_valid_uuid",
        "dispatch = false",
    ),
}


def run(command: list[str], folder: Path) -> tuple[float, float]:
    """Return the CPU seconds and the peak megabytes."""
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    # Findings give 1, and these trees have some.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**10


def edit(folder: Path, place: str) -> None:
    """Add a statement to a function, after its docstring."""
    file, name = place.split(":")
    text = (folder / file).read_text("utf-8")
    functions = ast.FunctionDef | ast.AsyncFunctionDef
    node = next(n for n in ast.walk(ast.parse(text)) if isinstance(n, functions) and n.name == name)
    first = node.body[ast.get_docstring(node) is not None]
    lines = text.split("\n")
    lines.insert(first.lineno - 1, " " * first.col_offset + "edited = True")
    (folder / file).write_text("\n".join(lines), "utf-8")


def measure(name: str, tree: Tree, scratch: Path) -> list[str]:
    folder = scratch / "project"
    flags = ["--no-deps", "--no-compile", "--only-binary=:all:", "--ignore-requires-python"]
    download = ["pip", "install", "-q", *flags, "--target", str(folder), f"{name}=={tree.version}"]
    subprocess.run(download, check=True)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    if not (module := folder / tree.tool.partition(":")[0]).exists():
        module.write_text(ADDED)
    imports = min(run(IMPORT, folder)[0] for _ in range(5))
    parse = imports + run([sys.executable, "-Pc", PARSE], folder)[0]

    os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
    init, _ = run([TOOLFREEZE, "init"], folder)
    sources = json.dumps([tree.tool.partition("/")[0]])
    (folder / "pyproject.toml").write_text(
        f"[tool.toolfreeze]\nsources = {sources}\n{tree.settings}"
    )
    first, megabytes = run(GENERATE, folder)
    tools = json.loads((folder / "generated/tools.json").read_bytes())["tools"]
    later = []
    for place in (None, tree.elsewhere, tree.tool):
        times = []
        for _ in range(3):
            if place:
                edit(folder, place)
            times.append(run(GENERATE, folder)[0])
        later.append(min(times))
    return [
        f"{name} {tree.version}",
        str(len(tools)),
        *(f"{each:.1f} s ({each / parse:.1f} P)" for each in (init, first)),
        *(f"{each:.2f} s ({each / imports:.1f} I)" for each in later),
        f"{megabytes:.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", metavar="PACKAGE", help=", ".join(TREES))
    names = parser.parse_args().packages or list(TREES)
    if unknown := set(names) - TREES.keys():
        parser.error(f"no such package: {', '.join(sorted(unknown))}")
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(
        "| | Tools | `init` | From nothing | No change | An edit elsewhere | To a tool | Memory |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            print("|", " | ".join(measure(name, TREES[name], Path(scratch))), "|", flush=True)


if __name__ == "__main__":
    main()
