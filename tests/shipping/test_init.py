"""`toolfreeze init` finds the tools, and adds to the user's files without disturbing them."""

import os
import re
import sys
import tomllib

import pytest
import yaml
from pre_commit.clientlib import load_config

from shipping.installs import Repository, marked, succeeded

HOOKS = ".pre-commit-config.yaml"
SERVER = "from fastmcp import FastMCP\nmcp = FastMCP('shop')\n"
ONE = 'def one() -> str:\n "Say."\n return "one"\n'
CONTRACT = {"providers": ["mcp"], "dispatch": False}
SIBLING = f"from words import WORD\n{marked('one')}"

# The files, the folder that the app is run from, and the settings that fit.
LAYOUTS = {
    "script": (
        {"server.py": f"{SERVER}@mcp.tool\n{ONE}", "other.py": "raise SystemExit('imported')"},
        ".",
        {"sources": ["server.py"], "output": "generated", **CONTRACT},
    ),
    "flat": (
        {
            "shop/__init__.py": "",
            "shop/a.py": marked("one"),
        },
        ".",
        {"sources": ["shop"], "output": "shop/generated", "exclude": ["shop/generated"]},
    ),
    "src": (
        {
            "src/shop/__init__.py": "",
            "src/shop/server.py": SERVER,
            "src/shop/tools/a.py": f"from shop.server import mcp\n@mcp.tool()\n{ONE}",
            "src/shop/tests/fakes.py": marked("fake"),
        },
        "src",
        {
            "sources": ["src/shop"],
            "output": "generated",
            "exclude": ["**/tests"],
            **CONTRACT,
        },
    ),
    "stray-import-of-src": (
        {
            "src/shop/__init__.py": "",
            "src/shop/words.py": "WORD = 1",
            "src/shop/a.py": SIBLING.replace("words", "shop.words"),
            "scripts/show.py": "from src.shop.words import WORD",
        },
        "src",
        {
            "sources": ["src/shop"],
            "output": "src/shop/generated",
            "exclude": ["src/shop/generated"],
        },
    ),
    "shared-namespace": (
        {"src/acme/shop/__init__.py": "", "src/acme/shop/a.py": marked("one")},
        "src",
        {
            "sources": ["src/acme"],
            "output": "src/acme/shop/generated",
            "exclude": ["src/acme/shop/generated"],
        },
    ),
    "flat-under-setuptools": (
        {
            "pyproject.toml": "[project]\nname = 'shop'\n",
            "shop/__init__.py": f"from langchain_core.tools import tool\n@tool\n{ONE}",
        },
        ".",
        {"sources": ["shop"], "output": "_generated", "dispatch": False},
    ),
    "registered-elsewhere": (
        {"logic.py": ONE, "server.py": f"import logic\n{SERVER}mcp.add_tool(logic.one)"},
        ".",
        {"sources": ["server.py"], "output": "generated", **CONTRACT},
    ),
    "script-in-src": (
        {"src/a.py": marked("one")},
        "src",
        {"sources": ["src/a.py"], "output": "src/generated"},
    ),
    "src-as-package": (
        {"src/words.py": "WORD = 1", "src/a.py": SIBLING.replace("words", "src.words")},
        ".",
        {
            "sources": ["src"],
            "output": "src/generated",
            "exclude": ["src/generated"],
            "roots": ["."],
        },
    ),
    "run-from-a-subfolder": (
        {"backend/words.py": "WORD = 1", "backend/a.py": SIBLING},
        "backend",
        {"sources": ["backend/a.py"], "output": "backend/generated", "roots": ["backend", "."]},
    ),
    "module-named-after-its-library": (
        {"shop/__init__.py": "", "shop/adapters/fastmcp.py": f"{SERVER}@mcp.tool\n{ONE}"},
        ".",
        {"sources": ["shop"], "output": "generated", **CONTRACT},
    ),
    "folder-that-is-no-name": (
        {"my-server/a.py": marked("one")},
        "my-server",
        {
            "sources": ["my-server/a.py"],
            "output": "my-server/generated",
            "roots": ["my-server", "."],
        },
    ),
    "generated-is-taken": (
        {"a.py": marked("one"), "generated/orders_pb2.py": ""},
        ".",
        {"sources": ["a.py"], "output": "generated_tools"},
    ),
}
NOISE = {
    **dict.fromkeys(
        ["tests/a.py", "test_a.py", "examples/a.py", "build/lib/a.py", ".venv/a.py", "py311/a.py"],
        marked("noise"),
    ),
    "py311/pyvenv.cfg": "",
    "py312/conda-meta/history": "",
    "py312/a.py": marked("noise"),
    "legacy.py": "print 'old'",
    "latin.py": b"# \xe9\n",
}


def settings(project):
    text = (project.folder / "pyproject.toml").read_text(encoding="utf-8-sig")
    return tomllib.loads(text)["tool"]["toolfreeze"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_generate_works_after_init(layout, project):
    files, root, expected = LAYOUTS[layout]
    said = succeeded(project.write(NOISE | files).cli("init"))
    assert settings(project) == expected
    project.generate()
    statement = said.partition("in your app: ")[2]
    if "dispatch" in expected:
        assert "set `dispatch = true`" in said
        file = project.folder / "pyproject.toml"
        file.write_text(file.read_text().replace("dispatch = false", "dispatch = true"))
        project.generate()
        statement, root = f"from {expected['output']} import tools\n", f"{root}{os.pathsep}."
    code = f"{statement}print(tools.names(), tools.call('one'))"
    done = project.run(sys.executable, "-P", "-c", code, PYTHONPATH=root)
    assert succeeded(done) == "['one'] one\n"

    before = project.output(".")
    assert succeeded(project.cli("init")).count(": kept ") == 2
    assert project.output(".") == before


@pytest.mark.parametrize(
    ("imports", "providers"),
    [
        ("import anthropic", ["anthropic"]),
        ("from google import genai\nimport ollama", ["gemini", "ollama"]),
        ("from openai import OpenAI", ["openai", "openai-responses"]),
        ("import boto3\nboto3.client('bedrock-runtime')", ["bedrock"]),
        ("import boto3, agents, google.cloud  # import openai", None),
    ],
)
def test_providers_follow_the_imports(imports, providers, project):
    files = {"a.py": marked("one"), "main.py": imports, "agents.py": "", "tests/a.py": "import mcp"}
    succeeded(project.write(files).cli("init"))
    assert settings(project).get("providers") == providers


def test_each_member_of_a_workspace_has_its_own_output(project):
    project.write({"pyproject.toml": '[tool.uv.workspace]\nmembers = ["*"]\n'})
    for name in ("mail", "chat"):
        project.write({f"{name}/src/{name}.py": marked(name)})
        said = succeeded(project.cli("init", "--config", f"{name}/pyproject.toml"))
        assert f"from {name}_generated import tools" in said


def test_with_no_main_package_the_output_goes_beside_them(project):
    succeeded(project.write({"mail/a.py": marked("a"), "chat/b.py": marked("b")}).cli("init"))
    assert settings(project) == {"sources": ["chat", "mail"], "output": "generated"}


def test_a_tool_with_an_error_is_found_and_nothing_is_imported(project):
    source = "open('imported', 'w')\n" + marked("one").replace('"Say."', "pass")
    succeeded(project.write({"a.py": source}).cli("init"))
    assert [each["code"] for each in project.diagnostics()] == ["TF101"]
    assert not (project.folder / "imported").exists()


def test_files_that_git_ignores_are_no_sources(tmp_path):
    repo = Repository(tmp_path).create()
    repo.write({"a.py": marked("one"), "scratch.py": marked("two"), ".gitignore": "scratch.py"})
    succeeded(repo.cli("init"))
    assert settings(repo)["sources"] == ["a.py"]


def test_a_pyproject_above_the_repository_is_left_alone(project):
    project.write({"pyproject.toml": "# Not this one.\n"})
    repo = Repository(project.folder / "repo").create().write({"a.py": marked("one")})
    succeeded(repo.cli("init"))
    assert settings(repo)["sources"] == ["a.py"]
    assert (project.folder / "pyproject.toml").read_text() == "# Not this one.\n"


def test_each_project_of_a_repository_gets_one_hook(tmp_path):
    repo = Repository(tmp_path).create().write({"a/a.py": marked("a"), "b c/b.py": marked("b")})
    for name in ("a", "b c", "a", "b c"):
        succeeded(repo.cli("init", "--config", f"{name}/pyproject.toml"))
    assert [each["hooks"][0]["args"] for each in load_config(tmp_path / HOOKS)["repos"]] == [
        ["--config", "a/pyproject.toml"],
        ["--config", "b c/pyproject.toml"],
    ]


@pytest.mark.parametrize(
    "given",
    [
        'output = "shop/frozen"',
        'exclude = ["shop/old.py"]',
        'roots = ["."]',
        'sources = ["shop/a.py"]',
        "[tool.toolfreeze.options.one]\ntimeout = 5",
    ],
)
def test_settings_that_are_there_are_kept_and_fitted(given, project):
    text = f"[tool.toolfreeze]  # ours\n{given}\n"
    succeeded(project.write({"shop/a.py": marked("one"), "pyproject.toml": text}).cli("init"))
    assert settings(project).items() >= tomllib.loads(text)["tool"]["toolfreeze"].items()
    assert "1 tool" in project.generate().stdout


def test_the_projects_own_decorator_counts(project):
    project.write({"a.py": f"from lib import reader\n@reader\n{ONE}"})
    project.write({"pyproject.toml": '[tool.toolfreeze]\ndecorators = ["*.reader"]\n'})
    succeeded(project.cli("init"))
    assert settings(project)["sources"] == ["a.py"]


SAVED = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no-final-newline": lambda text: text.rstrip("\n"),
}
# What stands before the new entry, and what after.
YAMLS = {
    "empty": ("", ""),
    "no-repos": ("---\n# Ours.\nfail_fast:   true\n", ""),
    "null-repos": ("repos:  # none yet\n", "fail_fast: true\n"),
    "indented": (
        "repos:\n  # Déjà vu.\n  - repo: meta  # why\n    hooks: [{id: 'identity'}]\n",
        "\n# About CI.\nci:\n  skip: [identity]\n",
    ),
    "flush": ("repos:\n-   repo: meta\n    hooks:\n    -   id: identity\n    # - id: old\n", ""),
    "block-scalar": (
        "repos:\n- repo: meta\n  hooks:\n  - id: identity\n    files: |-\n      a\n      # b\n",
        "",
    ),
    "alias": (
        "x: &x {id: identity}\nrepos:\n- repo: meta\n  hooks:\n  - *x\n",
        "fail_fast: true\n",
    ),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", YAMLS)
def test_every_byte_that_was_there_stays(layout, saved, project):
    head, tail = YAMLS[layout]
    toml = SAVED[saved]("# Ours.\n[project]\nname   = 'shop'  # é\n").encode()
    hooks = SAVED[saved](head + tail).encode()
    project.write({"a.py": marked("one"), "pyproject.toml": toml, HOOKS: hooks})
    succeeded(project.cli("init"))
    after = project.output(".")
    assert after["pyproject.toml"].startswith(toml)
    assert settings(project)["sources"] == ["a.py"]
    start = SAVED[saved](head).encode()
    assert after[HOOKS].startswith(start)
    assert hooks[len(start) :] in after[HOOKS][len(start) :]
    assert load_config(project.folder / HOOKS)["repos"][-1]["hooks"][0]["id"] == "toolfreeze"
    for old, new in ((toml, after["pyproject.toml"]), (hooks, after[HOOKS])):
        assert new.count(b"\r\n") == (new.count(b"\n") if b"\r" in old else 0)


@pytest.mark.parametrize(
    "exclude",
    ["^old/  # why", "'^old/'", '"^old/"', "|\n  (?x)^(\n    old/.*\n  )$\n", ">-\n  ^old/"],
)
def test_the_output_joins_what_is_excluded(exclude, project):
    text = f"exclude: {exclude}\nrepos: []\n"
    succeeded(project.write({"a.py": marked("one"), HOOKS: text}).cli("init"))
    pattern = load_config(project.folder / HOOKS)["exclude"]
    paths = ["old/a.py", "generated/tools.json", "a.py", "generated_by_hand.py"]
    assert [each for each in paths if re.search(pattern, each)] == paths[:2]


@pytest.mark.parametrize(
    "types", [" [commit-msg]", "\n- commit-msg", "\n  - commit-msg", " [pre-push, commit-msg]"]
)
def test_a_push_joins_the_hook_types(types, project):
    text = f"default_install_hook_types:{types}\nrepos: []\n"
    succeeded(project.write({"a.py": marked("one"), HOOKS: text}).cli("init"))
    config = yaml.safe_load((project.folder / HOOKS).read_bytes())
    assert config["default_install_hook_types"] == ["pre-push", "commit-msg"]
    assert "default_stages" not in config


def test_a_review_shows_only_the_contract(tmp_path):
    repo = Repository(tmp_path).create()
    repo.write({"b c/b.py": marked("b"), ".gitattributes": "* text=auto", ".prettierrc": "{}"})
    succeeded(repo.cli("init", "--config", "b c/pyproject.toml"))
    repo.generate("--config", "b c/pyproject.toml")
    shown = repo.commit_all().git("ls-files", "b c", ":(exclude,attr:linguist-generated)")
    assert shown.splitlines() == ["b c/b.py", "b c/generated/tools.json", "b c/pyproject.toml"]
    assert (tmp_path / ".prettierignore").read_text() == "/b?c/generated/\n"


def test_an_empty_list_of_repos_is_filled(project):
    succeeded(project.write({"a.py": marked("one"), HOOKS: "repos: []  # soon\n"}).cli("init"))
    assert (project.folder / HOOKS).read_text().startswith("repos:  # soon\n  - repo: local\n")


def test_a_link_and_its_mode_survive(project):
    project.write({"a.py": marked("one"), "shared.yaml": "repos:\n"})
    shared = project.folder / "shared.yaml"
    shared.chmod(0o640)
    (project.folder / HOOKS).symlink_to(shared)
    succeeded(project.cli("init"))
    assert len(yaml.safe_load(shared.read_bytes())["repos"]) == 1
    assert shared.stat().st_mode & 0o777 == 0o640


def test_the_check_hook_counts_as_the_hook(project):
    text = "exclude: ^gen\nrepos:\n- {repo: ../ours, rev: v1, hooks: [{id: toolfreeze-check}]}\n"
    succeeded(project.write({"a.py": marked("one"), HOOKS: text}).cli("init"))
    assert (project.folder / HOOKS).read_text() == text


@pytest.mark.parametrize(
    ("files", "status", "cause"),
    [
        ({"a.py": ONE}, 1, 'discover = "public"'),
        ({"pyproject.toml": "[project"}, 2, "not valid TOML"),
        ({"pyproject.toml": "a = 1".encode("utf-16")}, 2, "save it as UTF-8"),
        ({"pyproject.toml": "[tool.toolfreeze]\nsource = []"}, 2, "did you mean 'sources'"),
        ({"pyproject.toml": "[tool.toolfreeze]\nsources = []"}, 2, "`sources` is empty"),
        ({"pyproject.toml": "tool = {toolfreeze = {}}"}, 2, 'sources = ["a.py"]'),
        ({HOOKS: "repos: ["}, 2, "not valid YAML"),
        ({HOOKS: "repos:".encode("utf-16")}, 2, "save it as UTF-8"),
        ({HOOKS: "- repo: meta"}, 2, "not a pre-commit configuration"),
        ({HOOKS: "repos: {a: 1}"}, 2, "not a pre-commit configuration"),
        ({HOOKS: "repos: [{repo: meta, hooks: []}]"}, 2, "id: toolfreeze"),
        ({HOOKS: "exclude: |\n  (?x)^a  # why\n"}, 2, "|^generated/"),
        ({HOOKS: "default_install_hook_types:\n"}, 2, "[pre-push]"),
        ({f"{HOOKS}/file": ""}, 2, "cannot be read"),
    ],
)
def test_a_refusal_names_the_cause_and_writes_nothing(files, status, cause, project):
    before = project.write({"a.py": marked("one")} | files).output(".")
    done = project.cli("init")
    assert done.returncode == status
    assert cause in done.stdout + done.stderr
    assert project.output(".") == before


def test_tools_that_source_does_not_show_are_left_to_record(project):
    done = project.write({"a.py": f"{SERVER}mcp.add_tool(load())"}).cli("init")
    assert done.returncode == 0
    assert "a.py:3:1: warning TF405" in done.stdout
    assert "run `toolfreeze record`" in done.stdout
    assert 'sources = ["a.py"]' in (project.folder / "pyproject.toml").read_text()


def test_a_decorator_that_registers_under_two_names_is_listed_and_gives_both(project):
    source = f"""{SERVER}
def expose(name):
    def decorate(function):
        mcp.tool(function, name=name)
        mcp.tool(function, name=f"shop_{{name}}")
        return function
    return decorate
@expose("first")
{ONE}"""
    assert project.write({"server.py": source}).cli("init").returncode == 0
    assert 'decorators = ["server.expose"]' in (project.folder / "pyproject.toml").read_text()
    project.generate()
    assert list(project.records()) == ["first", "shop_first"]
