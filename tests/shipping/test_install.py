"""Installed outside the checkout, toolfreeze does its main job."""

import shutil
import tomllib
import zipfile

import pytest
import yaml

from projects import CHECKOUT
from shipping.installs import ADD, succeeded


@pytest.mark.parametrize("install", ["from_wheel", "from_git"])
def test_init_generate_and_call(install, request, project):
    bin = request.getfixturevalue(install)
    project.write({"sums.py": ADD})
    for command in ("init", "generate", "check", "verify"):
        succeeded(project.run(bin / "toolfreeze", command))
    code = """
import toolfreeze.builtin
from generated import tools
print(toolfreeze.__file__)
print(tools.schemas("anthropic")[0]["name"], tools.call("add", '{"a": 1, "b": 2}'))
"""
    location, answer = succeeded(project.run(bin / "python", "-c", code)).splitlines()
    assert location.startswith(str(bin.parent))
    assert answer == "add 3"


def test_the_wheel_holds_every_source_file(origin, wheel):
    paths = origin.git("ls-files", "codegen", "templates").splitlines()
    expected = {path.partition("/")[2] for path in paths}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


def test_the_command_gives_the_version_that_was_installed(project, from_wheel):
    version = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    said = succeeded(project.run(from_wheel / "toolfreeze", "--version"))
    assert said == f"toolfreeze {version}\n"


def test_init_pins_the_hook_to_the_commit_that_was_installed(project, origin, from_git):
    succeeded(project.write({"sums.py": ADD}).run(from_git / "toolfreeze", "init"))
    assert yaml.safe_load((project.folder / ".pre-commit-config.yaml").read_bytes())["repos"] == [
        {
            "repo": origin.folder.as_uri(),
            "rev": origin.git("rev-parse", "HEAD").strip(),
            "hooks": [{"id": "toolfreeze"}, {"id": "toolfreeze-check", "stages": ["pre-push"]}],
        }
    ]


def test_the_example_answers_its_recorded_response(project, from_wheel):
    for name in ("examples", "generated"):
        shutil.copytree(CHECKOUT / name, project.folder / name)
    said = succeeded(project.run(from_wheel / "python", "-m", "examples.answer"))
    starts = [
        "offered: book_room, cancel_booking, find_rooms, invite",
        'approved: cancel_booking {"booking_id": 1}',
        'find_rooms: [{"name":"Garden","seats":8,"equipment":["screen","camera"]}]',
        'book_room: {"id":3,"room":"Garden","title":"Design review",',
        "cancel_booking: Attic is free again at 10:00",
        "invite: invited sam@example.com",
        "book_room: ERROR: ToolValidationError: invalid arguments for book_room: slot.start:",
        "outbox: 'Planning' to sam@example.com",
        "reply: 5 tool results in one user message",
    ]
    for line, start in zip(said.splitlines(), starts, strict=True):
        assert line.startswith(start)
