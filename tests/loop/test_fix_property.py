"""On random files, the fixes give exactly the expected bytes, and a second run changes nothing.

Each function is drawn once and written three times: as it is, after the safe fixes, and after all.
"""

import random
import re
from typing import NamedTuple

import pytest

NAMES = {"city": "citty", "limit": "limti", "query": "querry", "page_size": "pageSize"}
GONE = ["wrap", "zoom"]
DEFAULTS = {"3": "int", "'é'": "str", "False": "bool", "-0.5": "float"}
ENCODINGS = {"utf-8": "", "utf-8-sig": "", "latin-1": "# coding: latin-1\n"}
ORIGINAL, SAFE, UNSAFE = range(3)


class Parameter(NamedTuple):
    name: str
    default: str
    has_hint: bool
    entry: str  # "right", "misspelt" or "missing"


def entry(style, name, text, hint, step):
    if style == "numpy":
        return [f"{name} : {hint}", *([step + text] if text else [])]
    first = f":param {name}: {text}" if style == "sphinx" else f"{step}{name}: {text}"
    return [first.rstrip()]


def docstring_lines(style, parameters, gone, has_returns, step, stage):
    entries = []
    for name, default, _, state in parameters:
        written = NAMES[name] if state == "misspelt" and stage == ORIGINAL else name
        if state != "missing" or stage == UNSAFE:
            text = "" if state == "missing" else f"The café's {NAMES[name]}."
            entries += entry(style, written, text, DEFAULTS[default], step)
    for name in gone if stage != UNSAFE else ():
        entries += entry(style, name, "No more.", "int", step)
    header, returns = {
        "google": (["Args:"], ["", "Returns:", f"{step}It."]),
        "numpy": (["Parameters", "----------"], ["", "Returns", "-------", "str"]),
        "sphinx": ([], ["", ":return: It."]),
    }[style]
    section = ["", *header, *entries] if entries else []
    return section + returns[style == "sphinx" and bool(entries) :] * has_returns


def function(draw, number, style, step):
    """Return a function's three texts."""
    parameters = [
        Parameter(
            name,
            draw.choice(list(DEFAULTS)),
            draw.random() < 0.6,
            draw.choice(["right", "misspelt", "missing"]),
        )
        for name in draw.sample(list(NAMES), draw.randrange(4))
    ]
    gone, has_returns = GONE[: draw.randrange(3)], draw.random() < 0.4
    prefix, quote = draw.choice(["", "r"]), draw.choice(['"""', "'''"])
    summary = draw.choice(["Do it.", r"Match \\d+ # not a comment.", "\n{margin}Start below."])
    returns, body = draw.choice([(" -> str", "return 'x'"), ("", "print( 1 )"), ("", "return 1")])
    outer = draw.choice(["", f"class Box{number}:", f"def make{number}():"])
    indent = step * bool(outer)
    margin, summary = indent + step, summary.format(margin=indent + step)
    was_one_line = not docstring_lines(style, parameters, gone, has_returns, step, ORIGINAL)
    for stage in (ORIGINAL, SAFE, UNSAFE):
        written = ["self"] * outer.startswith("class") + [
            f"{name}: {DEFAULTS[default]} = {default}"
            if has_hint or stage == UNSAFE
            else f"{name}={default}"
            for name, default, has_hint, _ in parameters
        ]
        hint = " -> None" if stage == UNSAFE and "return" not in body else returns
        lines = docstring_lines(style, parameters, gone, has_returns, step, stage)
        rest = "".join(f"\n{line and margin + line}" for line in lines)
        closing = "" if was_one_line and not lines else f"\n{margin}"
        yield (
            f"{outer}\n{indent}@tool\n"
            f"{indent}def tool{number}({',  '.join(written)}){hint}:  # keep   ¿this?\n"
            f"{margin}{prefix}{quote}{summary}{rest}{closing}{quote}\n{margin}{body}\n"
        )


def module(draw, number):
    """Return a file's three texts, and its encoding."""
    style, step = draw.choice(["google", "numpy", "sphinx"]), draw.choice(["    ", "\t"])
    encoding = draw.choice(list(ENCODINGS))
    sample = "\n".join(docstring_lines(style, [], [], True, step, ORIGINAL))
    head = f'{ENCODINGS[encoding]}from toolfreeze import tool\ndef _a():\n """A.\n{sample}"""\n'
    functions = [function(draw, number * 10 + each, style, step) for each in range(4)]
    return [head + "".join(texts) for texts in zip(*functions, strict=True)], encoding


@pytest.mark.parametrize("seed", range(4))
def test_fixes_change_exactly_what_they_should(project, seed):
    draw = random.Random(seed)
    expected = {}
    for number in range(12):
        texts, encoding = module(draw, number)
        # importlib finds no coding declaration in a file whose lines end in CR alone.
        ending = draw.choice(["\n", "\r\n", "\r"][: 2 if ENCODINGS[encoding] else 3])
        size = draw.choice([None, -1])
        versions = [text[:size].replace("\n", ending).encode(encoding) for text in texts]
        expected[f"app/m{number}.py"] = versions
    project.write({path: versions[ORIGINAL] for path, versions in expected.items()})
    project.configure(sources=["app"], discover="marked")
    for stage, flags in ((SAFE, ["--fix"]), (UNSAFE, ["--fix", "--unsafe-fixes"])):
        project.cli("check", *flags)
        for path, versions in expected.items():
            assert (project.folder / path).read_bytes() == versions[stage]
        assert project.cli("check", *flags, "--diff").returncode == 0
    project.generate()


@pytest.mark.parametrize("seed", range(8))
def test_each_line_keeps_its_own_ending(project, seed):
    draw = random.Random(seed)
    texts, encoding = module(draw, 0)
    mixed = re.sub("\n", lambda _: draw.choice(["\n", "\r\n"]), texts[ORIGINAL])
    project.write({"t.py": mixed.encode(encoding)}).configure(sources=["t.py"], discover="marked")
    project.cli("check", "--fix", "--unsafe-fixes")
    result = (project.folder / "t.py").read_bytes().decode(encoding)
    assert result.replace("\r\n", "\n") == texts[UNSAFE]

    def lasting_lines(text):
        lasting = r"@tool|# keep|café|return |print|^class|^def make"
        lines = text.splitlines(keepends=True)
        return [line.endswith("\r\n") for line in lines if re.search(lasting, line)]

    assert lasting_lines(result) == lasting_lines(mixed)
