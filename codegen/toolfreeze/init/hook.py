"""The entry that runs toolfreeze from a pre-commit configuration."""

import json
import posixpath
import re
from importlib.metadata import distributions

import yaml

from ..settings import UsageError

_DEFAULT = "pyproject.toml"
_FROM_GIT = """\
- repo: {url}
  rev: {commit}
  hooks:
    - id: toolfreeze
"""
_LOCAL = """\
- repo: local
  hooks:
    # This runs the toolfreeze on PATH, so commit with its virtual environment active.
    - id: toolfreeze
      name: toolfreeze
      entry: toolfreeze generate --tracked --staged
      language: system
      pass_filenames: false
      always_run: true
      stages: [pre-commit, pre-merge-commit, manual]
"""


def entry(config: str) -> str:
    """Write an item of `repos`. `config` is the settings file, relative to the repository."""
    installed = next(iter(distributions(name="toolfreeze")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    # pre-commit can install only a repository that has toolfreeze at its top.
    if origin.get("vcs_info", {}).get("vcs") == "git" and "subdirectory" not in origin:
        text = _FROM_GIT.format(url=origin["url"], commit=origin["vcs_info"]["commit_id"])
    else:
        text = _LOCAL
    if config != _DEFAULT:
        text += f"      args: [--config, {json.dumps(config, ensure_ascii=False)}]\n"
    return text


def is_listed(path: str, text: str, config: str) -> bool:
    """Whether a hook already reads `config`. Raises UsageError if `text` is not valid."""
    try:
        repos = (yaml.safe_load(text) or {}).get("repos") or []
        commands = [
            " ".join(map(str, [hook["id"], hook.get("entry", ""), *hook.get("args", ()), ""]))
            for repo in repos
            for hook in repo["hooks"]
        ]
    except (yaml.YAMLError, ValueError) as problem:
        raise UsageError(f"{path} is not valid YAML: {problem}") from None
    except (AttributeError, KeyError, TypeError):
        raise UsageError(
            f"{path} is not a pre-commit configuration: expected `repos`, each with its `hooks`"
        ) from None
    for command in commands:
        if re.search(r"^toolfreeze(-check)? |\btoolfreeze (generate|check) ", command):
            named = re.search(r"--config[ =](.+?\.toml) ", command)
            if posixpath.normpath(named[1] if named else _DEFAULT) == config:
                return True
    return False
