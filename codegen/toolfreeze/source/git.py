"""Asks git which files it knows, and for those of a commit."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial

from ..settings import UsageError

_SUBMODULE_MODE = "160000"
_HOOK_VARIABLES = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
_UNSHALLOW = (
    ". This is a shallow clone, which lacks older commits and often other branches: "
    "run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`, "
    "or set `fetch-depth: 0` in GitHub Actions"
)


def _run(folder: str, *words: str, env: Mapping[str, str], failure: str, stdin: str = "") -> str:
    # Imported here because a build outside a repository never runs git.
    import subprocess

    try:
        done = subprocess.run(
            ["git", *words], input=os.fsencode(stdin), cwd=folder, env=env, capture_output=True
        )
    except OSError as problem:
        raise UsageError(f"git is needed, and cannot be run: {problem.strerror}") from None
    # `check-ignore` exits with 1 if it has nothing to list.
    if done.returncode > (words[0] == "check-ignore"):
        raise UsageError(f"{failure}: {os.fsdecode(done.stderr).strip()}".removesuffix(": "))
    return os.fsdecode(done.stdout)


def _entries(folder: str, *arguments: str, verb: str = "ls-files", stdin: str = "") -> list[str]:
    # In a hook these paths are relative to the top of the work tree, where the hook starts.
    env = dict(os.environ)
    env |= {name: os.path.abspath(env[name]) for name in _HOOK_VARIABLES if env.get(name)}
    if "GIT_DIR" in env:
        env.setdefault("GIT_WORK_TREE", os.getcwd())
    failure = "git cannot list the files here"
    found = _run(folder, verb, "-z", *arguments, env=env, failure=failure, stdin=stdin)
    return list(filter(None, found.split("\0")))


def _outside_hooks() -> dict[str, str]:
    """Return the environment without what names the user's own index, or another repository."""
    return {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}


def commit_of(root: str, ref: str) -> str:
    failure = f"{ref} is neither a file nor a commit that git knows"
    ask = partial(_run, root, "rev-parse", env=_outside_hooks(), failure=failure)
    advice = _UNSHALLOW if ask("--is-shallow-repository").strip() == "true" else ""
    words = "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}"
    return ask(*words, failure=failure + advice).strip()


def export(root: str, commit: str, tree: str, index: str) -> None:
    """Write out a commit through an index of our own. `git archive` may leave files out."""
    os.makedirs(tree, exist_ok=True)
    env = _outside_hooks() | {"GIT_INDEX_FILE": index, "GIT_LFS_SKIP_SMUDGE": "1"}
    run = partial(_run, root, env=env, failure=f"git cannot read {commit} in {root}")
    run("read-tree", "--no-sparse-checkout", commit)
    run("checkout-index", "--all", f"--prefix={tree}/")
    for entry in run("ls-files", "--stage", "-z").split("\0"):
        details, _, name = entry.partition("\t")
        inner = os.path.join(root, name)
        if details.startswith(_SUBMODULE_MODE) and os.path.exists(os.path.join(inner, ".git")):
            export(inner, details.split()[1], os.path.join(tree, name), index)


def _listed(folder: str, *arguments: str) -> frozenset[str]:
    names = _entries(folder, *arguments)
    return frozenset(os.path.normpath(os.path.join(folder, name)) for name in names)


def folder_and_parents(folder: str) -> Iterator[str]:
    yield folder
    if (parent := os.path.dirname(folder)) != folder:
        yield from folder_and_parents(parent)


def top(folder: str) -> str | None:
    """Return the top of the work tree that holds `folder`, if one does."""
    folders = folder_and_parents(folder)
    return next((each for each in folders if os.path.exists(os.path.join(each, ".git"))), None)


def _may_leave_out(root: str) -> bool:
    # In a linked work tree or a submodule, `.git` is a file and the other signs are elsewhere.
    signs = (".git", ".gitmodules", ".git/info/sparse-checkout")
    return any(os.path.isfile(os.path.join(root, each)) for each in signs)


def unignored(folder: str) -> frozenset[str]:
    """List the files below `folder` that git has, or would add."""
    return _listed(folder, "--cached", "--others", "--exclude-standard")


class Ignored:
    """The paths below some folders that git ignores. They may hold secrets, so no build reads them.

    A folder that is itself ignored was chosen all the same, so nothing in it counts.
    """

    def __init__(self, folders: Iterable[str]) -> None:
        self._folders = {folder: root for folder in folders if (root := top(folder))}

    def __contains__(self, path: str) -> bool:
        return f"{path}{os.sep}".startswith(self._prefixes)

    def may_have(self, paths: Iterable[str]) -> bool:
        """Return False only if it has none of the paths. That spares git a walk of the tree."""
        if len(set(self._folders.values())) != 1 or "_prefixes" in vars(self):
            return bool(self._folders)
        try:
            flags, listed = ("--no-index", "--stdin"), "\0".join(paths)
            return bool(_entries(min(self._folders), *flags, verb="check-ignore", stdin=listed))
        except UsageError:
            # It refuses a path beyond a link, or outside the repository.
            return True

    @cached_property
    def _prefixes(self) -> tuple[str, ...]:
        found: set[str] = set()
        for folder in self._folders:
            # A copy of a checkout, as in a container image, has no git to ask.
            with suppress(UsageError):
                paths = _listed(folder, "-o", "--ignored", "--exclude-standard", "--directory")
                found |= set() if folder in paths else paths
        return tuple(f"{each}{os.sep}" for each in found)


def tracked(folder: str) -> frozenset[str]:
    """List every file in the index of the repository that holds `folder`."""
    return _listed(folder, "--recurse-submodules", "--", ":/")


def left_out(folder: str) -> list[tuple[str, bool]]:
    """List what git has but did not check out, and for each whether it is a submodule."""
    root = top(folder)
    if not (root and _may_leave_out(root)):
        return []
    try:
        entries = _entries(folder, "-t", "--stage", "--", ":/")
    except UsageError:
        # A copy of a checkout, as in a container image, has no git to ask and is built as it is.
        return []
    found = []
    for entry in entries:
        details, _, name = entry.partition("\t")
        status, mode, *_ = details.split()
        path = os.path.normpath(os.path.join(folder, name))
        is_submodule = mode == _SUBMODULE_MODE
        if (status == "S" and not os.path.lexists(path)) or (is_submodule and _is_empty(path)):
            found.append((path, is_submodule))
    return found


def _is_empty(folder: str) -> bool:
    """Whether a folder has nothing in it to read. A missing or unreadable one has not."""
    try:
        return not os.listdir(folder)
    except OSError:
        return True


def unstaged(folder: str, within: str, *, with_ignored: bool = False) -> frozenset[str]:
    """List the new, changed or deleted files below `within` that are not staged."""
    flags = ["--others", "--modified", *([] if with_ignored else ["--exclude-standard"])]
    return _listed(folder, *flags, "--", _pathspec(folder, within))


def has_uncommitted(folder: str, within: str) -> bool:
    """Whether a change below `within` is staged."""
    flags = ("--cached", "--name-only")
    return bool(_entries(folder, *flags, "--", _pathspec(folder, within), verb="diff"))


def _pathspec(folder: str, path: str) -> str:
    return f":(literal){os.path.relpath(path, folder)}"
