"""The order of the text report, what it folds, and where its advice leads."""

import re
import tomllib

import pytest

from toolfreeze.checks.rules import RULES

NOISY = '''
    def first(a: int, b: int, c: int, d: int, e: int):
        """One.

        Args:
            gone: No more.
        """
    def second(**rest: int) -> str:
        "Two."
    def third(a) -> str:
        """:param a: It."""
'''


@pytest.fixture
def noisy(project):
    return project.write({"t.py": NOISY}).configure(sources=["t.py"])


def test_serious_findings_come_first_and_style_is_counted(noisy):
    said = noisy.cli("check").stdout
    assert re.findall(r"(?:error|warning) TF\d+", said) == ["error TF201", "warning TF209"]
    assert said.endswith(
        "8 style warnings; add `--format concise` to list them\n"
        "  1 TF102 missing-summary\n"
        "  5 TF103 undocumented-parameter\n"
        "  1 TF104 unknown-documented-parameter\n"
        "  1 TF208 missing-return-hint\n"
        "`toolfreeze check --fix --unsafe-fixes` can make 7 edits\n"
        "1 error, 9 warnings\n"
    )


@pytest.mark.parametrize("form", ["concise", "github"])
def test_the_other_formats_are_complete(noisy, form):
    codes = re.findall(r"TF\d+", noisy.cli("check", "--format", form).stdout)
    assert codes[:2] == ["TF201", "TF209"]
    assert sorted(codes) == sorted(each["code"] for each in noisy.diagnostics())


def test_a_fix_is_not_offered_once_it_is_made(noisy):
    assert "can make" not in noisy.cli("check", "--fix", "--unsafe-fixes").stdout


def test_a_finding_that_tools_share_is_shown_once(project):
    def long(name, size):
        return f"def {name}() -> str:\n    '{'x' * size}'\n"

    files = {"a.py": long("one", 1100) + long("two", 1200), "b.py": long("three", 1300)}
    said = project.write(files).configure(sources=["*.py"]).cli("check").stdout
    assert said.count("warning TF503") == 1
    assert "= Also in a.py: two (line 3)\n    = Also in b.py: three (line 1)\n" in said


def test_no_distinct_finding_is_cut(project):
    source = "".join(f"def f_{name}(*{name}: int) -> str:\n    'F.'\n" for name in "abcde")
    said = project.write({"t.py": source}).configure(sources=["t.py"]).cli("check").stdout
    assert said.count("warning TF209") == 5


IGNORABLE = [rule for rule in RULES if "ignore this rule" in rule.remedy]


@pytest.mark.parametrize("rule", IGNORABLE, ids=lambda rule: rule.name)
def test_advice_to_ignore_is_for_one_place(rule, project):
    said = project.cli("explain", rule.code).stdout
    assert f"with `# toolfreeze: ignore[{rule.code}]`" in said
    assert "ignore = " not in said


@pytest.mark.parametrize("rule", [r for r in IGNORABLE if r.bad], ids=lambda rule: rule.name)
def test_the_advised_comment_silences_the_line_shown(rule, project):
    settings = {"sources": ["tools.py"], "discover": "marked", **tomllib.loads(rule.settings)}
    project.write({"tools.py": rule.bad}).configure(**settings)
    comment = re.search(rf"`(#[^`]*{rule.code}.)`", project.cli("check").stdout)[1]
    lines = rule.bad.split("\n")
    for line in {each["line"] for each in project.diagnostics() if each["code"] == rule.code}:
        lines[line - 1] += f"  {comment}"
    project.write({"tools.py": "\n".join(lines)})
    assert rule.code not in [each["code"] for each in project.diagnostics()]
