import textwrap

import pytest


@pytest.fixture
def build(project):
    """`build(source)` gives the records of the tools that pass, and the codes that are reported."""

    def build(source, **files):
        project.write(
            {"app.py": textwrap.dedent(source), **{f"{k}.py": v for k, v in files.items()}}
        )
        project.configure(sources=["app.py"], discover="marked", ignore=["TF103"])
        codes = [each["code"] for each in project.diagnostics("--keep-going")]
        is_written = (project.folder / "generated/tools.json").exists()
        return project.records() if is_written else {}, codes

    return build
