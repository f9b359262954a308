"""Git repositories and virtual environments, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from projects import Project

ADD = '''
    from toolfreeze import tool

    @tool
    def add(a: int, b: int) -> int:
        """Add two numbers.

        Args:
            a: The first.
            b: The second.
        """
        return a + b
'''


def marked(name):
    """A module with one tool, which returns its own name."""
    return f'from toolfreeze import tool\n@tool\ndef {name}() -> str:\n "Say."\n return "{name}"\n'


def succeeded(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def uv(*words):
    command = [find_uv_bin(), "--quiet", *map(str, words)]
    return succeeded(subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300))


def venv(folder, *requirements, python=sys.executable):
    """The bin folder of a new environment that holds only `requirements` and what they need."""
    uv("venv", "--python", python, folder)
    uv("pip", "install", "--python", folder / "bin/python", *requirements)
    return folder / "bin"


class Repository(Project):
    """A project under git, with none of the developer's own git settings."""

    def __init__(self, folder, **env):
        super().__init__(folder)
        self.env = {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "test@example.com" for who in ("AUTHOR", "COMMITTER")},
            **env,
        }

    def run(self, *command, **env):
        return super().run(*command, **self.env | env)

    def git(self, *words):
        return succeeded(self.run("git", *words))

    def create(self):
        self.folder.mkdir(exist_ok=True)
        self.git("init")
        return self

    def commit_all(self):
        self.git("add", "--all")
        self.git("commit", "--message", "Change")
        return self
