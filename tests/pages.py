"""Follows a page of the manual, as a reader would.

| A fenced block | What is done with it |
|---|---|
| `console` | Each `$` command runs, and must print what follows it. `...` stands for any text |
| `diff`, whose first line is `# FILE` | Its `-` lines in that file are replaced by its `+` lines |
| Any other whose first line is `# FILE` | It is saved as that file |
| Any other `python` | It is part of the page's `script` |

A command must exit with 0, unless it ends in a comment such as `# exits 1`.
"""

import doctest
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from projects import CHECKOUT

# These import none of the project's code, so they can run in the test's own process.
STATIC = {"init", "generate", "check", "list", "diff"}
FILE = re.compile(r"# (\S+\.\w+)\n")


def blocks(page):
    """The language and the text of each fenced block, in a file or in its `#Section`."""
    path, _, section = page.partition("#")
    text = (CHECKOUT / path).read_text(encoding="utf-8")
    if section:
        text = text.split(f"\n## {section}\n")[1].partition("\n## ")[0]
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def script(page):
    """The Python blocks that name no file, as one program."""
    code = (text for language, text in blocks(page) if language == "python")
    return "\n".join(text for text in code if not FILE.match(text))


def follow(page, project):
    for language, text in blocks(page):
        named = FILE.match(text)
        if language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                check_command(project, *step.split("\n", 1))
        elif named and language == "diff":
            edit(project.folder / named[1], text)
        elif named:
            project.write({named[1]: text})


def edit(path, diff):
    old, new = ("".join(re.findall(rf"^{sign}(.*\n)", diff, re.MULTILINE)) for sign in ("-", r"\+"))
    source = path.read_text(encoding="utf-8")
    assert source.count(old) == 1, old
    path.write_text(source.replace(old, new), encoding="utf-8")


def check_command(project, line, expected):
    status, printed = run(project, shlex.split(line, comments=True))
    stated = re.search(r"# exits (\d+)$", line)
    assert status == (int(stated[1]) if stated else 0), f"$ {line}\n{printed}"
    fits = doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS)
    assert fits, f"$ {line}\n{printed}"


def run(project, words):
    """The exit status, and what a terminal would show. A question is answered with `y`."""
    if words[0] == "toolfreeze" and words[1] in STATIC:
        done = project.cli(*words[1:])
        return done.returncode, done.stdout + done.stderr
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        words,
        cwd=project.folder,
        env={**os.environ, "PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        input="y\n",
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    return done.returncode, done.stdout.replace("[y/N] ", "[y/N] y\n")
