"""The GitHub Action, with its steps run as a runner would run them."""

import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

import pages
from projects import CHECKOUT, Project

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text(encoding="utf-8"))
SOURCE = 'def find(limit: int = 10) -> str:\n    "Find titles."\n'


def git(project, *words):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    done = project.run("git", *identity, "-c", "commit.gpgsign=false", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture
def pull_request(tmp_path):
    """Give a function that runs the action in a shallow clone of a branch with a new source."""
    origin, service = Project(tmp_path / "origin"), Project(tmp_path / "origin" / "my service")

    def commit(source):
        service.write({"app.py": source}).configure(sources=["app.py"]).generate()
        git(origin, "add", "-A")
        git(origin, "commit", "-qm", "Edit", "--allow-empty")
        return git(origin, "rev-parse", "HEAD")

    git(Project(tmp_path), "init", "-qb", "main", "origin")
    base = commit(SOURCE)
    git(origin, "checkout", "-qb", "topic")

    def run(source, uncommitted=None, **given):
        commit(source)
        git(origin, "clone", "-q", "--depth=1", origin.folder.as_uri(), tmp_path / "clone")
        clone = Project(tmp_path / "clone").write({"my service/app.py": uncommitted or source})
        inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
        inputs |= {"against": base, "config": "my service/pyproject.toml", **given}
        # This environment stands in for the one that the first step installs, with the network.
        (tmp_path / "toolfreeze").symlink_to(Path(sys.executable).parent.parent)
        summary = tmp_path / "summary.md"
        _, step = ACTION["runs"]["steps"]
        env = {name: inputs[re.search(r"inputs\.(\w+)", v)[1]] for name, v in step["env"].items()}
        env |= {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(summary)}
        done = clone.run("bash", "-eo", "pipefail", "-c", step["run"], **env)
        return done, summary.read_text(encoding="utf-8")

    return run


@pytest.mark.parametrize("given", [{}, {"against": "origin/main"}])
def test_a_break_fails_the_job(pull_request, given):
    done, summary = pull_request(SOURCE.replace(" = 10", ""), **given)
    assert done.returncode == 1, done.stderr
    assert "::error file=my service/app.py,line=1,col=1,title=breaking::find: " in done.stdout
    assert "- `find`: `input.limit: is now required`" in summary


def test_a_compatible_change_passes(pull_request):
    done, summary = pull_request(SOURCE.replace("10", "20"))
    assert done.returncode == 0 and summary.startswith("**Tool contract: passed"), done.stderr


def test_stale_output_fails_the_job_and_is_still_compared(pull_request):
    done, summary = pull_request(SOURCE, uncommitted=SOURCE.replace("10", "20"))
    assert done.returncode == 1 and "out of date" in done.stdout
    assert "default 10 became 20" in summary


def test_the_first_push_of_a_branch(pull_request):
    done, summary = pull_request(SOURCE, against="0" * 40)
    assert done.returncode == 0 and "no base" in summary


@pytest.mark.skipif(not shutil.which("actionlint"), reason="it needs actionlint")
def test_actionlint_passes_the_manuals_workflow_and_the_steps(project):
    (workflow,) = (text for kind, text in pages.blocks("docs/contract.md") if kind == "yaml")
    # It reads an action's steps only where they stand in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}})
    workflows = {"use.yml": re.sub(r"\S+/toolfreeze@\S+", "./", workflow), "steps.yml": steps}
    project.write({f".github/workflows/{name}": text for name, text in workflows.items()})
    shutil.copy(CHECKOUT / "action.yml", project.folder)
    git(project, "init", "-q")
    done = project.run("actionlint")
    assert done.returncode == 0, done.stdout + done.stderr
