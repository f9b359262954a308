"""Bad input gets a message that names the cause. A file as people save it reads as a clean one."""

import os

import pytest

from projects import COMMAND

GOOD = '''def greet(name: str = "Zoë") -> str:
    """Say héllo.

    Args:
        name: Whom to greet,
            in full.
    """
    return name
'''

SAVED = {
    "crlf": GOOD.replace("\n", "\r\n").encode(),
    "cr": GOOD.replace("\n", "\r").encode(),
    "bom": GOOD.encode("utf-8-sig"),
    "latin-1": f"# -*- coding: latin-1 -*-\n{GOOD}".encode("latin-1"),
    "no-final-newline": GOOD.rstrip().encode(),
    "tabs": GOOD.replace("    ", "\t").encode(),
    "trailing-spaces": GOOD.replace("\n", "  \n").encode(),
    "form-feed": f"\f\n{GOOD}\f\n".encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_saved_gives_the_same_output(how, project):
    project.write({"t.py": GOOD}).configure(sources=["t.py"]).generate()
    clean = project.output()
    project.write({"t.py": SAVED[how]}).generate()
    changed = {path for path, data in project.output().items() if data != clean[path]}
    # The checksum of a declaration covers its text, and these two change that text.
    assert changed <= ({"dispatch/t.json"} if how in ("tabs", "trailing-spaces") else set())
    assert project.output().keys() == clean.keys()


UNREADABLE = {
    "syntax": (b"x = 1\ndef f(:\n", "TF001", 2, "syntax"),
    "indentation": (b"def f():\n    a\n  b\n", "TF001", 3, "syntax"),
    "conflict": (b"x = 1\n<<<<<<< HEAD\n", "TF001", 2, "syntax"),
    "open-string": (b'x = 1\ny = "a\n', "TF001", 2, "syntax"),
    "cp1252": (GOOD.encode("cp1252"), "TF001", 1, "encoding"),
    "utf-16": (GOOD.encode("utf-16"), "TF001", 1, "encoding"),
    "unknown-coding": (b"# coding: klingon\n", "TF001", 1, "encoding"),
    "nul": (b"x = 1\0\n", "TF001", 1, ""),
    "large": (b"#" * (2 * 2**20 + 1), "TF002", 1, "MiB"),
    "brackets": (b"x = " + b"[" * 101 + b"]" * 101, "TF002", 1, "100"),
    "chain": (b"x = 1" + b" + 1" * 20_000, "TF002", 1, "1000"),
    "attributes": (b"x = a" + b".b" * 20_000, "TF002", 1, "1000"),
    "calls": (b"x = a" + b"()" * 20_000, "TF002", 1, "1000"),
    "unary": (b"x = " + b"not " * 20_000 + b"a", "TF002", 1, "1000"),
    "lambdas": (b"x = " + b"lambda: " * 20_000 + b"a", "TF002", 1, "1000"),
    "strings": (b"x = (" + b"'a' " * 20_000 + b")", "TF002", 1, "1000"),
    "lambda-parameters": (b"x = " + b"lambda a, b: " * 20_000 + b"a", "TF002", 1, "1000"),
    "chain-of-chains": (b"x = " + b"(" * 50 + b"1" + (b"+1" * 900 + b")") * 50, "TF002", 1, "1000"),
    "in-f-string": (b'x = f"{d["#"]' + b" + 1" * 20_000 + b'}"', "TF002", 1, "1000"),
    "after-f-string": (b'x = f"{"#"}"' + b" + a" * 20_000, "TF002", 1, "1000"),
    "branches": (b"if a: pass\n" + b"elif a: pass\n" * 20_000, "TF002", None, "1000"),
}


@pytest.mark.parametrize("how", UNREADABLE)
def test_an_unreadable_file_is_a_diagnostic_and_loses_nothing(how, project):
    data, code, line, cause = UNREADABLE[how]
    project.write({"app/good.py": GOOD}).configure(sources=["app"]).generate()
    before = project.output()
    # In a process of its own, since the parser can crash on some of these.
    done = project.write({"app/bad.py": data}).run(COMMAND, "generate", "--format", "concise")
    assert (done.returncode, done.stderr) == (1, "")
    said = done.stdout.splitlines()[0]
    assert said.startswith(f"app/bad.py:{line or ''}")
    assert f"error {code}" in said
    assert cause in said
    assert project.output() == before


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('f"{d["' + "(" * 200 + '"]}"', id="brackets-in-a-nested-string"),
        pytest.param('f"' + "{{ - " * 2000 + '"', id="escaped-braces"),
        pytest.param('f"' + "{a.b:->{c}}" * 2000 + '"', id="many-fields"),
        pytest.param("[" + "lambda a, b: a.b, " * 2000 + "]", id="many-lambdas"),
    ],
)
def test_long_but_shallow_code_is_within_the_limits(text, project):
    project.write({"t.py": f"x = {text}\n{GOOD}"}).configure(sources=["t.py"]).generate()
    assert list(project.records()) == ["greet"]


@pytest.mark.parametrize("path", ["my-tools/t.py", "app/2fa.py", "app/class.py", "app/a.b.py"])
def test_a_path_that_is_no_module_name(path, project):
    (found,) = project.write({path: GOOD}).configure(sources=[path]).diagnostics()
    assert (found["code"], found["path"]) == ("TF003", path)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sources": []}, "no sources"),
        ({"sources": ["nowhere"]}, "nowhere does not exist"),
        ({"sources": ["app/x*.py"]}, "matches no file"),
        ({"sources": ["pyproject.toml"]}, "not a Python file"),
        ({"sources": "app"}, "sources: expected a list"),
        ({"output": "app/generated"}, "inside the source"),
        ({"output": "."}, "inside the output folder"),
        ({"output": "pyproject.toml"}, "not a folder"),
        ({"roots": ["nowhere"]}, "nowhere is not a folder"),
        ({"provider": ["openai"]}, "did you mean 'providers'?"),
        ({"providers": ["openia"]}, "expected one of openai"),
        ({"strict": "yes"}, "expected true or false"),
        ({"ignore": ["E501"]}, "there is no rule 'E501'"),
        ({"types": {"a.B": "list["}}, "not an annotation"),
        ({"options": {"greet": {"timeout": "soon"}}}, "timeout must be"),
        ({"required-version": ">=99"}, ">=99 is required"),
        ({"required-version": "new"}, "required-version"),
    ],
    ids=str,
)
def test_a_bad_setting(settings, cause, project):
    project.write({"app/t.py": GOOD}).configure(**{"sources": ["app"], **settings})
    done = project.cli("generate")
    assert done.returncode == 2
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"[tool.toolfreeze\n", "not valid TOML"),
        ("[tool.toolfreeze]\n".encode("utf-16"), "save it as UTF-8"),
        (b"tool = 3\n", "must be a table"),
    ],
)
def test_a_bad_settings_file(data, cause, project):
    done = project.write({"pyproject.toml": data}).cli("generate")
    assert done.returncode == 2
    assert cause in done.stderr


def test_settings_saved_on_windows(project):
    settings = '[tool.toolfreeze]\r\nsources = ["t.py"]\r\ndiscover = "public"\r\n'
    project.write({"t.py": GOOD, "pyproject.toml": settings.encode("utf-8-sig")}).generate()
    assert list(project.records()) == ["greet"]


@pytest.mark.parametrize("sources", ["app", "app/**/*.py"])
@pytest.mark.parametrize("target", [".", "..", "loop"])
def test_a_symlink_loop(sources, target, project):
    project.write({"app/t.py": GOOD}).configure(sources=[sources])
    os.symlink(target, project.folder / "app/loop")
    done = project.cli("generate")
    assert done.returncode == 2
    assert "app/loop is a symlink loop" in done.stderr
    project.configure(sources=[sources], exclude=["app/loop"]).generate()


@pytest.mark.parametrize(
    "value", ["'a' * 10**10", "9**9**9", "1 << 10**10", "f'{1:>9999999999}'", "list(range(10**10))"]
)
def test_folding_is_bounded(value, project):
    source = f"BIG = {value}\ndef f(x: str = BIG) -> str:\n    'F.'\n"
    project.write({"t.py": source}).configure(sources=["t.py"]).generate()
    assert project.records()["f"]["input_schema"]["properties"] == {"x": {"type": "string"}}


@pytest.mark.parametrize(
    "parameter",
    [
        "x: \"open('ran', 'w') and int\"",
        "x: list[\"open('ran', 'w') and int\"]",
        "x: Annotated[\"open('ran', 'w') and int\", 1]",
        "x: str = Path('ran').write_text('')",
        "x: int = Field(default_factory=lambda: open('ran', 'w'))",
        "x: Annotated[ImportString, Field(validate_default=True)] = 'mark'",
        "x: Hooked",
    ],
)
def test_no_code_of_the_project_runs(parameter, project):
    source = f"""
        from pathlib import Path
        from typing import Annotated
        from pydantic import BaseModel, Field, ImportString
        import mark
        class Hooked(BaseModel):
            def __init_subclass__(cls): open('ran', 'w')
            a: int = open('ran', 'w').write('')
        def f({parameter}) -> str:
            'F.'
    """
    project.write({"t.py": source, "mark.py": "open('ran', 'w')"}).configure(sources=["t.py"])
    done = project.run(COMMAND, "generate", PYTHONPATH=".")
    assert done.returncode in (0, 1)
    assert done.stderr == ""
    assert not (project.folder / "ran").exists()
