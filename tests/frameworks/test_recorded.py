"""The sample tools of each framework freeze to what that framework advertised for them.

The tests that need the real packages run only under `.ci/frameworks`, which installs them.
"""

import json
import os
from pathlib import Path

import pytest

from frameworks.surfaces import RECORDED
from projects import CHECKOUT

HERE = Path(__file__).parent
ENVIRONMENTS = os.environ.get("FRAMEWORK_VENVS")

pytestmark = pytest.mark.parametrize("name", RECORDED)
needs_packages = pytest.mark.skipif(not ENVIRONMENTS, reason="only .ci/frameworks installs them")


def recording(name):
    return json.loads((HERE / "recorded" / f"{name}.json").read_bytes())


def generate(project, name):
    file = f"sample_{name}.py"
    project.write({file: (HERE / "samples" / file).read_bytes()})
    project.configure(sources=[file], discover="marked").generate()


def probe(project, name, *words):
    python = Path(ENVIRONMENTS, name, "bin/python")
    path = os.pathsep.join(map(str, (project.folder, HERE / "samples", CHECKOUT / "codegen")))
    done = project.run(python, HERE / "probe.py", name, *words, PYTHONPATH=path)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shape(schema, root):
    """Keep what a schema admits, and leave out how it is written."""
    if "$ref" in schema:
        schema = root["$defs"][schema["$ref"].rpartition("/")[2]]
    kept = {key: schema[key] for key in ("type", "enum", "minimum") if key in schema}
    if "items" in schema:
        kept["items"] = shape(schema["items"], root)
    for name, each in schema.get("properties", {}).items():
        kept[f".{name}"] = name in schema.get("required", ()), shape(each, root)
    return kept


@needs_packages
def test_the_recording_is_current(name, project):
    found = probe(project, name)
    if os.environ.get("FRAMEWORK_REFRESH"):
        (HERE / "recorded" / f"{name}.json").write_text(found, encoding="utf-8")
    assert json.loads(found) | {"version": None} == recording(name) | {"version": None}


def test_names_and_schemas_are_those_that_were_advertised(name, project):
    generate(project, name)
    frozen = {tool: record["input_schema"] for tool, record in project.records().items()}
    advertised = recording(name)["schemas"]
    assert {tool: shape(each, each) for tool, each in frozen.items()} == {
        tool: shape(each, each) for tool, each in advertised.items()
    }


def wording(description, schema):
    """Leave out the layout, and what a framework makes up for a parameter with no description."""
    texts = {name: each.get("description") or name for name, each in schema["properties"].items()}
    return description.split(), {name: text for name, text in texts.items() if text != name}


def test_descriptions_are_those_that_were_advertised(name, project):
    generate(project, name)
    advertised = recording(name)
    for tool, record in project.records().items():
        theirs = wording(advertised["descriptions"][tool], advertised["schemas"][tool])
        assert wording(record["description"], record["input_schema"]) == theirs


@needs_packages
def test_a_frozen_call_gives_what_the_framework_gave(name, project):
    generate(project, name)
    assert json.loads(probe(project, name, "generated")) == recording(name)["results"]
