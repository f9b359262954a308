import shutil

import pytest

from projects import CHECKOUT
from shipping.installs import Repository, uv, venv


@pytest.fixture(autouse=True)
def bytecode(monkeypatch):
    """The installers here compile nothing, so without this each run would compile it all again."""
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """The working tree's toolfreeze as a git repository, uncommitted edits and all."""
    folder = tmp_path_factory.mktemp("origin")
    ignore = shutil.ignore_patterns("__pycache__")
    for name in ("codegen", "templates"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=ignore)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(CHECKOUT / name, folder)
    return Repository(folder).create().commit_all()


@pytest.fixture(scope="session")
def wheel(origin, tmp_path_factory):
    """Built by way of the sdist, so that a file which either one lacks is missed."""
    folder = tmp_path_factory.mktemp("dist")
    uv("build", origin.folder, "--out-dir", folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="session")
def from_wheel(wheel, tmp_path_factory):
    """With no extra, and the newest of each dependency."""
    return venv(tmp_path_factory.mktemp("from_wheel"), wheel)


@pytest.fixture(scope="session")
def from_git(origin, tmp_path_factory):
    return venv(tmp_path_factory.mktemp("from_git"), f"git+{origin.folder.as_uri()}")
