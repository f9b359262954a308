"""What users have written or stored against a release goes on working."""

import importlib
import inspect
import json
import shutil
import sys

import pytest

from projects import CHECKOUT, Project
from toolfreeze import Toolset
from toolfreeze.checks.rules import RULES

SAMPLES = sorted(path.parent for path in CHECKOUT.glob("tests/formats/*/*/calls.py"))
RELEASED = json.loads((CHECKOUT / "tests/formats/interface.json").read_bytes())


def copy_of(sample, tmp_path):
    shutil.copytree(sample, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_stored_output_opens_and_runs(sample, tmp_path):
    project = copy_of(sample, tmp_path)
    project.python((sample / "calls.py").read_text(encoding="utf-8"))
    for path in sample.glob("generated/schemas/*.json"):
        listed = f"print(json.dumps(generated.tools.schemas({path.stem!r})))"
        printed = project.python(f"import generated, json; {listed}")
        assert json.loads(printed) == json.loads(path.read_bytes())


def test_a_stored_contract_can_be_compared(tmp_path):
    project = copy_of(CHECKOUT / "tests/formats/1/pending", tmp_path)
    project.configure(sources=["bank.py"])
    assert project.cli("diff", "--against", "generated/tools.json").returncode == 0
    project.write({"bank.py": (tmp_path / "bank.py").read_text().replace("def pay", "def send")})
    assert project.cli("diff", "--against", "generated/tools.json").returncode == 1


def test_an_unknown_format_is_refused(tmp_path):
    project = copy_of(CHECKOUT / "tests/formats/1/pending", tmp_path)
    project.write({"generated/tools.json": '{"format": 1000, "tools": []}'})
    said = project.run(sys.executable, "-c", "import generated").stderr
    assert "format 1000" in said
    assert "upgrade toolfreeze, or regenerate" in said


@pytest.mark.parametrize("name", RELEASED["modules"])
def test_public_names(name):
    module = importlib.import_module(name)
    assert set(RELEASED["modules"][name]) <= set(module.__all__)
    assert all(hasattr(module, each) for each in module.__all__)


@pytest.mark.parametrize("method", RELEASED["Toolset"])
def test_the_parameters_of_a_toolsets_methods(method):
    parameters = list(inspect.signature(getattr(Toolset, method)).parameters)[1:]
    released = RELEASED["Toolset"][method]
    assert parameters[: len(released)] == released


def test_rule_codes():
    assert RELEASED["rules"].items() <= {rule.code: rule.name for rule in RULES}.items()
