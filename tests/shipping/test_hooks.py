"""Both hooks, installed by pre-commit from a git repository and run by `git commit`."""

import json
import shutil
import sys

import pytest
import yaml

from projects import CHECKOUT
from shipping.installs import Repository, marked, succeeded


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    """pre-commit builds one environment for all of these tests."""
    return {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre_commit")), "PIP_COMPILE": "0"}


@pytest.fixture(params=["toolfreeze", "toolfreeze-check"])
def hook(request):
    return request.param


@pytest.fixture
def repo(hook, origin, env, tmp_path):
    """Two tools and their output are committed, and the hook is installed."""
    entry = {
        "repo": origin.folder.as_uri(),
        "rev": origin.git("rev-parse", "HEAD").strip(),
        "hooks": [{"id": hook}],
    }
    repo = Repository(tmp_path, **env).create()
    repo.write({"app/one.py": marked("one"), "app/two.py": marked("two")})
    repo.write({".pre-commit-config.yaml": json.dumps({"repos": [entry]})})
    repo.configure(sources=["app"]).generate()
    return install(repo.commit_all())


def install(repo):
    succeeded(repo.run(sys.executable, "-m", "pre_commit", "install"))
    return repo


def refused(repo, *flags):
    done = repo.run("git", "commit", "--message", "Change", *flags)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stderr


def committed(repo, output="generated"):
    tools = json.loads(repo.git("show", f"HEAD:{output}/tools.json"))["tools"]
    return [tool["name"] for tool in tools]


def test_a_commit_that_only_deletes_a_file(repo, hook):
    before = repo.output()
    repo.git("rm", "app/two.py")
    assert "removed two" in refused(repo)
    if hook == "toolfreeze-check":
        assert repo.output() == before
        repo.generate()
    assert committed(repo.commit_all()) == ["one"]
    assert "app_two" not in repo.git("ls-files")


def test_new_output_fails_until_it_is_staged(repo, hook):
    repo.git("rm", "-r", "generated")
    repo.git("commit", "--no-verify", "--message", "Start with no output")
    repo.write({"app/three.py": marked("three")}).git("add", "app")
    assert "added one, three, two" in refused(repo)
    if hook == "toolfreeze-check":
        assert repo.output() == {}
        repo.generate()
    # The output is now right, and pre-commit sees no tracked file change.
    assert "git add generated" in refused(repo)
    assert committed(repo.commit_all()) == ["one", "three", "two"]


def test_an_untracked_scratch_file_stays_out(repo, hook):
    repo.write({"app/scratch.py": marked("scratch"), "notes.txt": "A note."})
    repo.git("add", "notes.txt")
    repo.git("commit", "--message", "Add a note")
    assert committed(repo) == ["one", "two"]

    # Run by hand, generate does read it.
    repo.generate()
    repo.git("add", "generated")
    assert "removed scratch" in refused(repo)
    if hook == "toolfreeze-check":
        repo.generate("--tracked")
    repo.git("add", "generated")
    assert repo.git("diff", "--cached") == ""


def test_an_unstaged_edit_stays_out(repo):
    repo.write({"app/two.py": marked("later"), "notes.txt": "A note."}).git("add", "notes.txt")
    repo.git("commit", "--message", "Add a note")
    assert committed(repo) == ["one", "two"]
    assert repo.git("status", "--short") == " M app/two.py\n"


def test_an_error_in_a_tool_stops_the_commit(repo):
    before = repo.output()
    repo.write({"app/two.py": marked("two").replace('"Say."', "pass")})
    assert "app/two.py:3:5: error TF101" in refused(repo, "--all")
    assert repo.output() == before


def test_the_hook_from_init_in_a_subfolder_of_a_linked_worktree(env, tmp_path):
    main = Repository(tmp_path / "main", **env).create().write({"api/app/one.py": marked("one")})
    api = Repository(main.folder / "api")
    succeeded(api.cli("init"))
    api.generate()
    install(main.commit_all()).git("worktree", "add", tmp_path / "linked")

    linked = Repository(tmp_path / "linked", **env).write({"api/app/two.py": marked("two")})
    linked.git("add", "api")
    assert "git add api/app/generated" in refused(linked)
    assert committed(linked.commit_all(), "api/app/generated") == ["one", "two"]


@pytest.fixture
def initialized(env, tmp_path):
    """What `init` sets up, after a hook that puts a licence on every Python and JSON file."""
    licence = {
        "id": "licence",
        "name": "licence",
        "entry": "sed -i '1{/Licence/!i# Licence\n}'",
        "language": "system",
        "types_or": ["python", "pyi", "json"],
    }
    repo = Repository(tmp_path / "work", **env).create()
    repo.write(
        {".pre-commit-config.yaml": yaml.dump({"repos": [{"repo": "local", "hooks": [licence]}]})}
    )
    repo.write({"app/one.py": "# Licence\n" + marked("one")})
    succeeded(repo.cli("init"))
    repo.generate()
    return install(repo)


def test_a_hook_that_rewrites_files_leaves_the_output_alone(initialized):
    before = initialized.output("app/generated")
    initialized.write({"app/two.py": "A = 1\n"}).git("add", "--all")
    refused(initialized)
    assert initialized.commit_all().output("app/generated") == before
    assert initialized.git("show", "HEAD:app/two.py").startswith("# Licence")


def test_output_that_a_rebase_left_stale_is_not_pushed(initialized, tmp_path):
    repo = initialized.commit_all()
    repo.git("init", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    repo.write({"app/two.py": marked("two")}).git("add", "app")
    # As in a rebase, no hook runs.
    repo.git("commit", "--no-verify", "--message", "Add a tool")

    def push():
        return repo.run("git", "push", "origin", "HEAD")

    assert "added two; run `toolfreeze generate`" in push().stdout
    repo.generate()
    repo.git("add", "app")
    assert "not committed" in push().stdout
    assert repo.git("ls-remote", "origin") == ""
    repo.git("commit", "--message", "Regenerate")
    assert "licence" not in succeeded(push())


@pytest.mark.parametrize(
    ("ignored", "status"),
    [("*.json", 1), ("schemas/", 1), ("generated", 0), ("*.json\n!generated/**\n__pycache__/", 0)],
)
def test_git_commits_all_of_the_output_or_none(ignored, status, tmp_path):
    repo = Repository(tmp_path).create().write({"a.py": marked("one"), ".gitignore": ignored})
    repo.configure(sources=["a.py"]).generate()
    repo.git("add", "--all")
    done = repo.cli("generate", "--tracked", "--staged")
    assert done.returncode == status
    assert ("git ignores part of the output" in done.stdout) == bool(status)


def test_our_own_hooks_keep_both_outputs_fresh(env, tmp_path):
    ignore = shutil.ignore_patterns("__pycache__", "generated")
    for name in ("examples", "codegen/toolfreeze"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, ignore=ignore)
    for name in ("pyproject.toml", ".pre-commit-config.yaml"):
        shutil.copy(CHECKOUT / name, tmp_path)
    repo = install(Repository(tmp_path, **env).create())
    repo.git("add", "--all")
    said = refused(repo)
    for output in ("generated", "codegen/toolfreeze/builtin/generated"):
        assert f"git add {output}" in said
        assert repo.output(output) == Repository(CHECKOUT).output(output)
    assert "book_room" in committed(repo.commit_all())
