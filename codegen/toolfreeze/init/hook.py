"""Adds toolfreeze to a pre-commit configuration."""

import json
import posixpath
import re
from importlib.metadata import distributions

import yaml

from ..settings import UsageError
from . import edits

_DEFAULT = "pyproject.toml"
_FROM_GIT = """\
- repo: {url}
  rev: {commit}
  hooks:
    - id: toolfreeze
{args}    - id: toolfreeze-check
      stages: [pre-push]
{args}"""
_LOCAL = """\
- repo: local
  hooks:
    # These run the toolfreeze on PATH, so commit with its virtual environment active.
    - id: toolfreeze
      name: toolfreeze
      entry: toolfreeze generate --tracked --staged
      language: system
      pass_filenames: false
      always_run: true
      stages: [pre-commit, pre-merge-commit, manual]
{args}    - id: toolfreeze-check
      name: toolfreeze check
      entry: toolfreeze check --tracked --staged
      language: system
      pass_filenames: false
      always_run: true
      stages: [pre-push]
{args}"""
_HOOK_TYPES = "default_install_hook_types"


def with_hooks(path: str, text: str, config: str, output: str) -> str:
    """Add what is missing. `config` and `output` are relative to the repository."""
    if not _is_listed(path, text, config):
        text = edits.with_repo(path, text, _entry(config))
        given = yaml.safe_load(text)
        if not given.keys() & {_HOOK_TYPES, "default_stages"}:
            # Or the other hooks would start to run on each push.
            text = edits.with_items(path, text, "default_stages", ["pre-commit", "manual"])
        # A rebase runs no hook, so a push is the last chance to notice stale output.
        types = ["pre-push"] if _HOOK_TYPES in given else ["pre-commit", "pre-push"]
        text = edits.with_items(path, text, _HOOK_TYPES, types)
    # A hook that rewrote the output would be undone by ours, on every commit.
    return edits.with_exclude(path, text, output)


def _entry(config: str) -> str:
    """Write an item of `repos`."""
    flag = f"      args: [--config, {json.dumps(config, ensure_ascii=False)}]\n"
    args = "" if config == _DEFAULT else flag
    installed = next(iter(distributions(name="toolfreeze")), None)
    origin = json.loads((installed and installed.read_text("direct_url.json")) or "{}")
    # pre-commit can install only a repository that has toolfreeze at its top.
    if origin.get("vcs_info", {}).get("vcs") == "git" and "subdirectory" not in origin:
        commit = origin["vcs_info"]["commit_id"]
        return _FROM_GIT.format(url=origin["url"], commit=commit, args=args)
    return _LOCAL.format(args=args)


def _is_listed(path: str, text: str, config: str) -> bool:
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
