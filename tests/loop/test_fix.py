"""What `check --fix` changes, and what it leaves alone."""

import json
import os
import stat
import subprocess
import textwrap

import pytest

from projects import COMMAND
from toolfreeze.build import fixes

UNSAFE = ("--fix", "--unsafe-fixes")
MISSPELT = 'def f(city: str) -> str:\n    """Do.\n\n    Args:\n        citty: Where.\n    """\n'
CORRECTED = MISSPELT.replace("citty", "city")


def fixed(project, source, *flags, **settings):
    """The source after the fixes. A second run must change nothing."""
    project.write({"t.py": source}).configure(sources=["t.py"], **settings)
    project.cli("check", *flags)
    once = (project.folder / "t.py").read_bytes()
    assert project.cli("check", *flags, "--diff").returncode == 0
    return once.decode()


def documented(parameters, docstring, body="return 'x'"):
    docstring = textwrap.indent(docstring, "    ").lstrip(" ")
    return f'def f({parameters}) -> str:\n    """{docstring}\n    """\n    {body}\n'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Args:\n    citty (str): Not citty.", "Args:\n    city (str): Not citty."),
        ("Args: citty: Where.", "Args: city: Where."),
        ("Arguments:\n- `ctiy`: Where.", "Arguments:\n- `city`: Where."),
        ("Args:\n    City: Where.", "Args:\n    city: Where."),
        (
            "Parameters\n----------\ncty : str\n    Where.",
            "Parameters\n----------\ncity : str\n    Where.",
        ),
        (":param citty: Where.\n:type citty: str", ":param city: Where.\n:type city: str"),
        (":param str citty: Where.", ":param str city: Where."),
    ],
)
def test_safe_fixes(project, before, after):
    source = documented("city: str", f"Do.\n\n{before}")
    assert fixed(project, source, "--fix") == documented("city: str", f"Do.\n\n{after}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "Args:\n    units: One\n\n        more.\n    city: Where,\n        units: no.",
            "Args:\n    city: Where,\n        units: no.",
        ),
        (
            "Parameters\n----------\ncity\n    Where.\nunits : str\n    Gone.",
            "Parameters\n----------\ncity\n    Where.",
        ),
        ("Args:\n    city: Where.\n    **kwargs: Gone.", "Args:\n    city: Where."),
    ],
)
def test_deleting_a_description_is_unsafe(project, before, after):
    source = documented("city: str", f"Do.\n\n{before}")
    assert fixed(project, source, "--fix") == source
    assert fixed(project, source, *UNSAFE) == documented("city: str", f"Do.\n\n{after}")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Args:\n    units: Gone.\n\nReturns:\n    Text.", "Returns:\n    Text."),
        (":param units: Gone.\n:type units: str\n:return: Text.", ":return: Text."),
    ],
)
def test_an_entry_in_the_place_of_an_optional_parameter_is_removed(project, before, after):
    source = documented("city: str = ''", f"Do.\n\n{before}")
    assert fixed(project, source, "--fix") == source
    assert fixed(project, source, *UNSAFE, ignore=["TF103"]) == documented(
        "city: str = ''", f"Do.\n\n{after}"
    )


def test_a_section_goes_with_its_last_entry(project):
    source = documented("", "Do.\n\nArgs:\n    a: Gone.\n    b: Gone.")
    assert fixed(project, source, *UNSAFE) == documented("", "Do.")


@pytest.mark.parametrize(
    ("parameters", "entries", "body"),
    [
        ("max_price: int", "min_price: Least.", "pass"),
        ("line1: str", "line2: Second.", "pass"),
        ("encode: str", "decode: Other.", "pass"),
        ("data: str", "date: When.", "pass"),
        ("user_id: str", "id: Whose.", "pass"),
        ("location: str", "city: Where.", "pass"),
        ("place: str, span: int, days: int = 1", "city: Where.\n    hours: How long.", "pass"),
        ("ctx: dict, days: int, place: str", "days: How many.\n    city: Where.", "pass"),
        ("items: str, itemz: str", "item: Which.", "pass"),
        ("city: str", "citty: One.\n    ciity: Two.", "pass"),
        ("a: int", "a: One.\n    Default: 5.", "pass"),
        ("a: int", "a, b: Both.", "pass"),
        ("a: int", "a: See\n    https://example.com/a.", "pass"),
        ("a: Literal['fast']", "a: One of\n    fast: Quick.", "pass"),
        ("a: int", "a: One.\n\n    For each kind:\n    - audio: A format.", "pass"),
        ("a: dict", "a: Has:\n    depth: How deep.", "return a['depth']"),
    ],
)
def test_an_entry_that_may_still_be_wanted_is_kept(project, parameters, entries, body):
    source = documented(parameters, f"Do.\n\nArgs:\n    {entries}", body)
    assert fixed(project, source, *UNSAFE, ignore=["TF103"]) == source
    assert "--fix`" not in project.cli("check").stdout


def test_the_entry_of_a_models_field_is_kept(project):
    model = "import pydantic\nclass Query(pydantic.BaseModel):\n    depth: int\n"
    source = model + documented("q: Query", "Do.\n\nArgs:\n    q: It.\n    depth: How deep.")
    assert fixed(project, source, *UNSAFE) == source


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a=3", "a: int = 3"),
        ("a = -1.5", "a: float = -1.5"),
        ("*, a=(True)", "*, a: bool = (True)"),
        ("a='x' 'y', b=b''", "a: str = 'x' 'y', b: bytes = b''"),
        ("a=['x'], b={}", "a: list[str] = ['x'], b: dict = {}"),
        ("a={'x': (1, 2)}", "a: dict[str, tuple[int, ...]] = {'x': (1, 2)}"),
        *((each, each) for each in ("a", "a=None", "a=LIMIT", "a=[1, 'x']", "a=f'{1}'")),
    ],
)
def test_a_hint_comes_from_a_literal_default(project, before, after):
    result = fixed(project, f"def f({before}) -> str: ...\n", *UNSAFE)
    assert result == f"def f({after}) -> str: ...\n"


def test_no_hint_names_a_builtin_that_the_file_hides(project):
    source = "def list() -> str: ...\ndef f(a=[1]) -> str: ...\n"
    assert fixed(project, source, *UNSAFE) == source


@pytest.mark.parametrize(
    ("body", "gives_none"),
    [
        ("pass", True),
        ("return None", True),
        ("def inner(): return 1", True),
        ("if f: return 1", False),
        ("yield", False),
        ("...", False),
        ("raise NotImplementedError", False),
    ],
)
def test_none_is_the_hint_of_a_function_that_gives_nothing(project, body, gives_none):
    source = f"def f() :  # (a)\n    {body}\n"
    expected = source.replace("f()", "f() -> None") if gives_none else source
    assert fixed(project, source, *UNSAFE) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Do.", "Do.\n\nArgs:\n    a:\n    b:"),
        ("Do.\n\nArgs:\n  b: Two.", "Do.\n\nArgs:\n  a:\n  b: Two."),
        ("Do.\n\nReturns:\n    It.", "Do.\n\nArgs:\n    a:\n    b:\n\nReturns:\n    It."),
        ("Do.\n\n:return: It.", "Do.\n\n:param a:\n:param b:\n:return: It."),
        (
            "Do.\n\n:param a: One.\n:type a: int\n:return: It.",
            "Do.\n\n:param a: One.\n:type a: int\n:param b:\n:return: It.",
        ),
        (
            "Do.\n\nReturns\n-------\nstr",
            "Do.\n\nParameters\n----------\na : int\nb : int\n\nReturns\n-------\nstr",
        ),
    ],
)
def test_new_entries_are_empty_and_still_warn(project, before, after):
    source, expected = (documented("a: int, b: int", each) for each in (before, after))
    assert fixed(project, source, "--fix") == source
    warnings = project.diagnostics()
    assert fixed(project, source, *UNSAFE) == expected
    assert project.diagnostics() == warnings


def test_a_new_section_has_the_style_of_its_file(project):
    other = 'def _g(x):\n    """:param x: It."""\n'
    result = fixed(project, other + "def f(a: int) -> str:\n    'Do.'\n", *UNSAFE)
    assert result == other + "def f(a: int) -> str:\n    '''Do.\n\n    :param a:\n    '''\n"


@pytest.mark.parametrize("body", ["return 'x'", "''", "'Do ' 'it.'", "('Do.')"])
def test_no_docstring_is_made_or_joined(project, body):
    source = f"def f(a: int) -> str:\n    {body}\n"
    assert fixed(project, source, *UNSAFE) == source


def test_a_silenced_rule_is_not_fixed(project):
    source = MISSPELT.replace("str:", "str:  # toolfreeze: ignore[TF104]")
    assert fixed(project, source, "--fix") == source


@pytest.fixture
def misspelt(project):
    project.write({"t.py": MISSPELT}).configure(sources=["t.py"])
    return project.folder / "t.py"


def test_diff_shows_a_patch_and_writes_nothing(project, misspelt):
    misspelt.write_text(MISSPELT.rstrip())
    done = project.cli("check", "--fix", "--diff")
    assert (done.returncode, misspelt.read_text()) == (1, MISSPELT.rstrip())
    project.write({"fix.patch": done.stdout.encode()}).run("git", "apply", "fix.patch")
    assert misspelt.read_text() == CORRECTED.rstrip()


@pytest.mark.parametrize(
    ("encoding", "head"), [("latin-1", "# coding: latin-1\n"), ("utf-8-sig", "")]
)
def test_a_patch_has_the_bytes_of_its_file(project, encoding, head):
    source = f'{head}def f(city: str) -> str:\n    """Café.\n\n    Args: citty: Où."""\n'
    project.write({"t.py": source.encode(encoding)}).configure(sources=["t.py"])
    command = [COMMAND, "check", "--fix", "--diff"]
    patch = subprocess.run(command, cwd=project.folder, capture_output=True, check=False).stdout
    project.write({"fix.patch": patch}).run("git", "apply", "fix.patch")
    assert (project.folder / "t.py").read_bytes() == source.replace("citty", "city").encode(
        encoding
    )


def test_diff_says_when_only_unsafe_fixes_are_left(project):
    project.write({"t.py": documented("days=3", "Do.\n\nArgs:\n    days: How many.")})
    project.configure(sources=["t.py"])
    assert "nothing to fix without --unsafe-fixes" in project.cli("check", "--fix", "--diff").stderr


def test_a_read_only_file_is_left(project, misspelt):
    misspelt.chmod(0o444)
    if os.access(misspelt, os.W_OK):
        pytest.skip("root may write any file")
    done = project.cli("check", "--fix")
    assert (done.returncode, misspelt.read_text()) == (1, MISSPELT)
    assert "read-only" in done.stderr


def test_diff_alone_still_compares_the_output(project, misspelt):
    project.generate()
    assert project.cli("check", "--diff").returncode == 0
    assert project.cli("check", "--unsafe-fixes").returncode == 2
    assert misspelt.read_text() == MISSPELT


def test_a_fix_says_how_to_update_the_output(project, misspelt):
    project.generate()
    before = project.output()
    done = project.cli("check", "--fix", "--format", "json")
    assert (done.returncode, json.loads(done.stdout), project.output()) == (1, [], before)
    assert "made 1 edit in 1 file; run `toolfreeze generate`" in done.stderr


@pytest.mark.skipif(os.name == "nt", reason="needs links and modes")
def test_a_link_and_a_mode_are_kept(project, misspelt):
    target = misspelt.rename(project.folder / "target.txt")
    misspelt.symlink_to(target)
    target.chmod(0o750)
    assert project.cli("check", "--fix").returncode == 0
    assert misspelt.is_symlink()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (CORRECTED, 0o750)


@pytest.mark.parametrize("step", ["fix_file", "save"])
def test_a_file_that_changes_meanwhile_is_left(project, misspelt, monkeypatch, step):
    original = getattr(fixes, step)

    def after_an_edit(*arguments):
        misspelt.write_text(f"# Newer.\n{MISSPELT}")
        return original(*arguments)

    monkeypatch.setattr(fixes, step, after_an_edit)
    done = project.cli("check", "--fix")
    assert (done.returncode, misspelt.read_text()) == (1, f"# Newer.\n{MISSPELT}")
    assert "t.py was not fixed: it changed" in done.stderr


def test_a_failed_write_loses_nothing(project, misspelt, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", fail)
    done = project.cli("check", "--fix", "--no-cache")
    assert (done.returncode, misspelt.read_text()) == (1, MISSPELT)
    assert "No space left" in done.stderr
    assert sorted(os.listdir(project.folder)) == ["pyproject.toml", "t.py"]
