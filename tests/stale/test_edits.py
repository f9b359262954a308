"""An edit to a declaration stops the tools that were frozen from it. No other edit stops any."""

import random

import black
import pytest
from ruff import find_ruff_bin

from projects import Project
from stale.sample import FILES, SETTINGS, TOOLS, edited, importable, refused

# The module, the text to replace (None appends), its replacement, and the tools that go stale.
DECLARATIONS = [
    ("tools", "timeout=WAIT", "timeout=WAIT, requires_confirmation=True", "refund"),
    ("tools", "@tool\ndef explain", "@logged\n@tool\ndef explain", "explain"),
    ("tools", "user: str", "user: Injected[str]", "refund"),
    ("tools", '"""Paint it."""', '"""Paint it twice."""', "paint"),
    ("tools", "le=1000", "le=10", "refund"),
    ("tools", "@tool\ndef paint", "@tool  # toolfreeze: skip\ndef paint", "paint"),
    ("tools", "le=1000)]", "le=10)]\n# Amount = Annotated[int, Field(le=1000)]", "refund"),
    ("tools", "le=1000)]", "le=10)]\n'''\nAmount = Annotated[int, Field(le=1000)]\n'''", "refund"),
    ("tools", "WAIT = 30", "WAIT = 3", "refund"),
    ("tools", "if STRICT:", "if not STRICT:", "refund"),
    ("tools", "def logged", "Amount = Annotated[int, Field(le=5)]\n\n\ndef logged", "refund"),
    ("tools", "def logged", "x = 1; LARGEST = 2\n\n\ndef logged", "refund"),
    ("tools", "def logged", "float = int\n\n\ndef logged", "price"),
    ("tools", "import LARGEST", "import limits\nfrom .limits import UNUSED as LARGEST", "refund"),
    (
        "tools",
        None,
        "@tool\ndef paint(colour: str = '') -> str:\n    'New.'\n    return ''",
        "paint",
    ),
    ("tools", None, "tool(paint, requires_confirmation=True)", "paint"),
    ("tools", None, "explain.__doc__ = 'Say why.'", "explain"),
    ("tools", "SMALL = 5", "SMALL = 4", "price"),
    ("tools", "    calls = 0", "    calls = 0\n    SMALL -= 1", "price"),
    ("tools", "def add(self, count: int", "def add(self, count: float", "add"),
    ("limits", "MOST = 50", "MOST = 5", "add refund"),
    ("limits", None, "MOST = 6", "add refund"),
    ("limits", None, "if UNUSED:\n    MOST, _ = 7, 0", "add refund"),
    ("limits", None, "def lower():\n    global MOST\n    MOST = 8\n\n\nlower()", "add refund"),
    ("limits", None, "def trim():\n    COLOURS.pop()\n\n\ntrim()", "paint"),
    ("limits", "STRICT = True", "STRICT = (\n    True,\n)", "refund"),
    ("limits", '"green"]', '"green", "blue"]', "paint"),
    ("limits", None, "COLOURS.remove('green')", "paint"),
    ("limits", "STRICT = True", "STRICT = False", "refund"),
    ("limits", "NOTE = 200", "NOTE = 20", "explain"),
    ("limits", None, "Limits.NOTE = 21", "explain"),
    ("limits", "number * 2", "number * 3", "paint"),
    ("limits", "name.upper()", "name.title()", "explain"),
    ("__init__", "MOST as", "UNUSED as", "refund"),
    ("models", 'LOST = "lost"', 'LOST = "lost"\n    TORN = "torn"', "explain"),
    ("models", '+ "!"\n', '+ "!"\n\n    urgent: bool = False\n', "explain"),
    ("models", "alias_generator=camel", "alias_generator=camel, extra='forbid'", "explain"),
    ("models", '@field_validator("text")', '@field_validator("text", mode="before")', "explain"),
    ("models", "class Reason(Base)", "class Reason(BaseModel)", "explain"),
    ("models", "Why it was refunded.", "Why.", "explain"),
    ("models", "number: int", "number: int\n    secret: str = ''", "explain"),
]
BODIES = [
    ("tools", '    return f"refunded', '    amount += 1\n    return f"refunded'),
    (
        "tools",
        '    return "painted"',
        '    def paint(): pass\n    WAIT = "#("\n    return "painted"',
    ),
    (
        "tools",
        "return Receipt(number=1)",
        'x = """\ndef refund(): \\"""\n"""\n    return Receipt(\nnumber=2)',
    ),
    ("tools", "        return function(*", "        print(args)\n        return function(*"),
    ("tools", "self.items = []", "self.items = {}"),
    ("tools", "return 2.5", "return 3.5"),
    ("tools", "calls = 0", "calls = 1"),
    ("models", "text.strip()", "text.rstrip()"),
    ("models", "value.lower()", "value.casefold()"),
    ("models", 'self.text + "!"', 'self.text * 2 + "!"'),
]
OTHER_CODE = [
    ("tools", "# who asked", "# who it's for"),
    ("tools", "import functools\n", "import os\nimport functools  # (\n\n\n"),
    ("tools", "Annotated, Literal", "Any, Literal, Annotated"),
    ("tools", "@tool(timeout=WAIT)", "@tool(\n    timeout = WAIT,\n)\n# Keep this below it."),
    ("tools", 'user: str = "ada"', "user: str = 'ada'"),
    ("tools", None, "def helper():\n    return 1\n\n\nTOTAL: int = LARGEST + helper()"),
    ("tools", None, "if __name__ == '__main__':\n    print(refund('bob'))"),
    ("tools", ") -> str:", ") -> (\n    str\n):"),
    ("tools", "WAIT = 60", "WAIT = (\n        60\n    )"),
    ("limits", None, "def own():\n    MOST = [1]\n    MOST.pop()\n\n\nown()"),
    ("limits", "OTHER = 3", "OTHER = 4"),
    ("limits", None, "class Other:\n    MOST = 1"),
    ("models", "    def shout", "    def whisper(self):\n        return 1\n\n    def shout"),
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("stale")).write(FILES).configure(**SETTINGS)
    project.generate()
    assert project.records("stale_frozen").keys() == TOOLS
    return project


def refused_with(project, files):
    project.write(files)
    with importable(project.folder):
        return refused()


@pytest.mark.parametrize(("module", "old", "new", "stale"), DECLARATIONS)
def test_a_declaration(built, module, old, new, stale):
    assert refused_with(built, edited(FILES, module, old, new)) == set(stale.split())


@pytest.mark.parametrize("edit", DECLARATIONS[::3])
def test_a_cached_build_renews_the_checksums(built, edit):
    for files in (FILES, edited(FILES, *edit[:3])):
        built.write(files).cli("generate", "--keep-going", "--out", "cached")
    built.cli("generate", "--keep-going", "--out", "clean", "--no-cache")
    assert built.output("cached") == built.output("clean")


@pytest.mark.parametrize("edit", BODIES + OTHER_CODE)
def test_other_edits_stop_nothing_and_change_no_output(built, edit):
    assert refused_with(built, edited(FILES, *edit)) == set()
    done = built.cli("generate", "--diff")
    assert done.returncode == 0, done.stdout


def with_black(project, files, chance):
    flags = ("string_normalization", "magic_trailing_comma", "preview")
    mode = black.Mode(
        line_length=chance.randrange(20, 140), **{each: chance.random() < 0.5 for each in flags}
    )
    return {path: black.format_str(text, mode=mode) for path, text in files.items()}


def with_ruff(project, files, chance):
    choices = {
        "line-length": range(20, 140),
        "indent-width": (2, 4, 8),
        "format.indent-style": ("'tab'", "'space'"),
        "format.quote-style": ("'single'", "'double'"),
        "format.skip-magic-trailing-comma": ("true", "false"),
        "format.docstring-code-format": ("true", "false"),
        "format.preview": ("true", "false"),
    }
    settings = [f"--config={key}={chance.choice(each)}" for key, each in choices.items()]
    done = project.write(files).run(find_ruff_bin(), "format", "--no-cache", *settings, *files)
    assert done.returncode == 0, done.stderr
    return {path: (project.folder / path).read_bytes() for path in files}


@pytest.mark.parametrize("seed", range(25))
def test_random_edits_are_refused_whenever_a_new_build_would_differ(built, seed):
    chance = random.Random(seed)
    declarations = chance.sample(DECLARATIONS, chance.choice([0, 1, 2, 3]))
    edits = [each[:3] for each in declarations] + chance.sample(BODIES + OTHER_CODE, 5)
    files = FILES
    for module, old, new in chance.sample(edits, len(edits)):
        if old is None or old in files[f"stale_shop/{module}.py"]:
            files = edited(files, module, old, new)
    stale = refused_with(built, files)
    for formatter in (with_black, with_ruff):
        assert refused_with(built, formatter(built, files, chance)) == stale
    built.write(files)
    built.cli("generate", "--keep-going", "--out", "rebuilt")
    before, after = built.records("stale_frozen"), built.records("rebuilt")
    assert {name for name in TOOLS if before[name] != after.get(name)} <= stale
    assert stale <= {name for each in declarations for name in each[3].split()}
    if not declarations:
        assert built.output("rebuilt") == built.output("stale_frozen")
