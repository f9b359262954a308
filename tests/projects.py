"""A scratch project, driven as a user would drive it."""

import contextlib
import io
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import tomlkit

CHECKOUT = Path(__file__).resolve().parent.parent
COMMAND = Path(sys.executable).with_name("toolfreeze")


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            path.write_bytes(data)
        return self

    def configure(self, **settings):
        document = {"tool": {"toolfreeze": {"discover": "public", **settings}}}
        return self.write({"pyproject.toml": tomlkit.dumps(document).encode()})

    def cli(self, *words):
        """Runs the command in this process, which spares each test its imports."""
        from toolfreeze.cli import main

        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            status = main(list(words))
        return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())

    def generate(self, *words):
        done = self.cli("generate", *words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def diagnostics(self, *words):
        return json.loads(self.cli("generate", "--format", "json", *words).stdout)

    def run(self, *command, **env):
        return subprocess.run(
            [str(word) for word in command],
            cwd=self.folder,
            env={**os.environ, **env},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    def python(self, code):
        """What `code` prints in a fresh interpreter."""
        done = self.run(sys.executable, "-c", textwrap.dedent(code))
        assert done.returncode == 0, done.stderr
        return done.stdout

    def records(self, output="generated"):
        tools = json.loads((self.folder / output / "tools.json").read_bytes())["tools"]
        return {tool["name"]: tool for tool in tools}

    def output(self, output="generated"):
        root = self.folder / output
        files = sorted(p for p in root.rglob("*") if p.is_file() and p.suffix != ".pyc")
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
