"""A folder in tests/cases is a project, with its expected output, diagnostics and calls.

`REFRESH=1 pytest tests/generator/test_cases.py` records the output and diagnostics anew.
"""

import compileall
import os
import shutil
import sys

import black
import pytest

from projects import CHECKOUT, Project

CASES = sorted(path.parent for path in (CHECKOUT / "tests/cases").glob("*/calls.py"))


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def case(request, tmp_path):
    shutil.copytree(
        request.param, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("expected")
    )
    project = Project(tmp_path)
    return request.param, project, project.cli("generate", "--keep-going")


def test_output_is_as_expected_and_runs(case):
    folder, project, done = case
    project.python((folder / "calls.py").read_text(encoding="utf-8"))
    if os.environ.get("REFRESH"):
        shutil.rmtree(folder / "expected", ignore_errors=True)
        Project(folder / "expected").write(project.output())
        (folder / "diagnostics.txt").write_bytes(done.stdout.encode())
    assert done.stdout == (folder / "diagnostics.txt").read_text(encoding="utf-8")
    assert project.output() == Project(folder).output("expected")


def test_output_runs_as_bytecode_alone(case):
    folder, project, _ = case
    compileall.compile_dir(project.folder, legacy=True, quiet=2)
    for path in project.folder.rglob("*.py"):
        path.unlink()
    project.python((folder / "calls.py").read_text(encoding="utf-8"))


def test_output_is_as_black_would_format_it(case):
    for path, data in case[1].output().items():
        if path.endswith(".py"):
            code = data.decode().replace("# fmt: off\n", "")
            assert black.format_str(code, mode=black.Mode()) == code, path


def test_the_live_functions_agree(case):
    done = case[1].cli("verify")
    assert done.returncode == 0, done.stdout + done.stderr
    assert ", 0 different" in done.stdout


def test_output_passes_a_strict_type_check(case, tmp_path_factory):
    folder, project, _ = case
    if folder.name == "refusals":
        pytest.skip("its sources are faulty on purpose")
    cache = tmp_path_factory.getbasetemp() / "mypy"
    flags = ["--strict", "--follow-imports=silent", f"--cache-dir={cache}"]
    done = project.run(sys.executable, "-m", "mypy", *flags, "generated")
    assert done.returncode == 0, done.stdout
