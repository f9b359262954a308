"""Generation at build time: the hatchling hook, and `toolfreeze.generate` for any other system."""

import re
import sys
import tarfile
import zipfile

import pytest

import pages
import toolfreeze
from projects import Project
from shipping.installs import ADD, marked, succeeded, uv, venv

PYPROJECT = """
    [build-system]
    requires = ["{backend}", "toolfreeze @ {wheel}"]
    build-backend = "{module}"

    [project]
    name = "shop"
    version = "1"

    [tool.toolfreeze]
    sources = ["{top}shop/tools.py"]
    output = "{output}"
    standalone = true
    discover = "public"
"""
PLAIN = ADD.replace("from toolfreeze import tool", "").replace("@tool", "")


def hatch_project(project, wheel, top="", output="shop/generated"):
    text = PYPROJECT.format(
        backend="hatchling", module="hatchling.build", wheel=wheel.as_uri(), top=top, output=output
    )
    return project.write(
        {
            "pyproject.toml": text + "    [tool.hatch.build.hooks.toolfreeze]\n",
            ".gitignore": "generated/\n",
            f"{top}shop/__init__.py": "",
            f"{top}shop/tools.py": PLAIN,
        }
    )


def hatchling(project, *words):
    """In this environment, which is quicker than an isolated one."""
    return project.run(sys.executable, "-m", "hatchling", "build", *words)


def answer(built, package, project):
    """What the wheel alone answers, with the project's folder off the path."""
    code = f"from {package} import tools; print(tools.call('add', dict(a=1, b=2)))"
    return succeeded(project.run(sys.executable, "-P", "-c", code, PYTHONPATH=str(built)))


def test_hatchling_from_sdist_to_wheel(project, wheel, tmp_path_factory):
    [(_, recipe)] = pages.blocks("docs/shipping.md#Hatchling")
    text = re.sub(r'git\+<[^"]*', wheel.as_uri(), recipe)
    text += 'standalone = true\ndiscover = "public"\n[project]\nname = "shop"\nversion = "1"\n'
    hatch_project(project, wheel, "src/").write({"pyproject.toml": text})
    uv("build", "--sdist", project.folder)
    (sdist,) = project.folder.glob("dist/*.tar.gz")
    with tarfile.open(sdist) as archive:
        assert "shop-1/src/shop/generated/tools.json" in archive.getnames()
    uv("build", "--wheel", sdist, "--out-dir", project.folder / "dist")
    (built,) = project.folder.glob("dist/*.whl")
    bin = venv(tmp_path_factory.mktemp("production"), built, "pydantic")
    code = "from shop.generated import tools; print(tools.call('add', dict(a=1, b=2)))"
    assert succeeded(project.run(bin / "python", "-c", code)) == "3\n"


@pytest.mark.parametrize("output", ["shop/generated", "generated"])
def test_hatchling_replaces_stale_output_that_git_does_not_ignore(output, project, wheel):
    hatch_project(project, wheel, output=output)
    project.write({".gitignore": "", "shop/tools.py": marked("old")}).generate()
    succeeded(hatchling(project.write({"shop/tools.py": PLAIN}), "--target", "wheel"))
    (built,) = project.folder.glob("dist/*.whl")
    with zipfile.ZipFile(built) as archive:
        assert len(archive.namelist()) == len(set(archive.namelist()))
    assert answer(built, output.replace("/", "."), project) == "3\n"


def test_an_editable_install_reads_the_projects_folder(project, wheel, tmp_path_factory):
    hatch_project(project, wheel, output="generated")
    bin = venv(tmp_path_factory.mktemp("editable"), "--editable", project.folder)
    code = "import generated; print(generated.__file__)"
    said = succeeded(project.run(bin / "python", "-P", "-c", code))
    assert said == f"{project.folder / 'generated/__init__.py'}\n"


def test_an_error_in_a_tool_stops_hatchling(project, wheel):
    done = hatchling(hatch_project(project, wheel).write({"shop/tools.py": "def bare(): ..."}))
    assert done.returncode == 1
    assert "shop/tools.py:1:5: TF101" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(project.folder.glob("dist/*"))


def test_hatchling_refuses_output_outside_the_project(project, wheel):
    inner = hatch_project(Project(project.folder / "inner"), wheel, output="../outside")
    done = hatchling(inner)
    assert done.returncode == 1
    assert "outside the project" in done.stderr


def test_hatchling_still_objects_to_finding_no_package(project, wheel):
    hatch_project(project, wheel, "lib/python/", "generated")
    done = hatchling(project, "--target", "wheel")
    assert done.returncode == 1
    assert "Unable to determine which files to ship" in done.stderr


def test_setuptools_through_the_function(project, wheel):
    text = PYPROJECT.format(
        backend="setuptools",
        module="setuptools.build_meta",
        wheel=wheel.as_uri(),
        top="src/",
        output="src/shop/generated",
    )
    project.write(
        {
            "pyproject.toml": text + pages.blocks("docs/shipping.md")[0][1],
            "setup.py": "import setuptools, toolfreeze\ntoolfreeze.generate()\nsetuptools.setup()",
            "src/shop/__init__.py": "",
            "src/shop/tools.py": PLAIN,
        }
    )
    uv("build", project.folder)
    (built,) = project.folder.glob("dist/*.whl")
    assert answer(built, "shop.generated", project) == "3\n"


def test_generate_writes_what_the_command_does_and_lists_it(project, capsys):
    project.write({"sums.py": ADD}).configure(sources=["sums.py"])
    paths = toolfreeze.generate(project.folder / "pyproject.toml")
    assert paths == sorted(project.folder / "generated" / path for path in project.output())
    assert {each.name for each in project.folder.iterdir()} == {
        "generated",
        "pyproject.toml",
        "sums.py",
    }
    assert capsys.readouterr() == ("", "")
    assert "1 tool, up to date" in project.generate("--check").stdout


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"sums.py": "def bare(): ..."}, "sums.py:1:5: TF101"),
        ({"pyproject.toml": "[tool.toolfreeze]\nstrict = 1"}, "strict: expected true or false"),
    ],
)
def test_generate_raises_and_leaves_the_output(files, cause, project, monkeypatch):
    project.write({"sums.py": ADD}).configure(sources=["sums.py"]).generate()
    before = project.output()
    monkeypatch.chdir(project.write(files).folder)
    with pytest.raises(toolfreeze.FunctionSchemaError, match=cause):
        toolfreeze.generate()
    assert project.output() == before
