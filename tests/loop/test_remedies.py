"""Following the remedy that a rule prints makes its finding go.

A remedy that rewrites the source is a rule's `good` sample, which test_rules.py builds. Those that
name `toolfreeze record` are applied in test_record.py. The others are applied here.
"""

import tomllib

import pytest

from toolfreeze.checks.rules import RULES

TOOL = 'from toolfreeze import tool\n@tool{}\ndef find({}) -> str:\n    """Find."""\n'
PLAIN = TOOL.format("", "")
CHOICES = f"from typing import Literal\n{TOOL}".format("{}", f"n: Literal{list(range(1001))}")
MANY = "".join(PLAIN.replace("find", f"find{n}") for n in range(129))
OPENAI = {"providers": ["openai"], "strict": True}
# For the rules that have no sample: the files and settings that break one, then what is changed.
UNSAMPLED = {
    "TF002": (
        {"src/a.py": PLAIN + "x = " + "[" * 101 + "]" * 101},
        {},
        {},
        {"exclude": ["src/a.py"]},
    ),
    "TF003": ({"src/my-app/a.py": PLAIN}, {"roots": ["."]}, {}, {"roots": ["src/my-app", "."]}),
    "TF502": (
        {"src/a.py": CHOICES.format("")},
        OPENAI,
        {"src/a.py": CHOICES.format("(strict=False)")},
        {},
    ),
    "TF503": (
        {"src/a.py": TOOL.format("", "größe: int")},
        {},
        {"src/a.py": TOOL.format("", "größe: int  # toolfreeze: ignore[TF503]\n")},
        {},
    ),
    "TF504": ({"src/a.py": MANY}, OPENAI, {}, {"ignore": ["TF504"]}),
}


def findings(project, code, **settings):
    project.configure(**{"sources": ["tools.py"], "discover": "marked", **settings})
    return [each for each in project.diagnostics() if each["code"] == code]


def advising(words):
    rules = [rule for rule in RULES if rule.bad and words in rule.remedy]
    return pytest.mark.parametrize("rule", rules, ids=lambda rule: rule.name)


@advising("ignore this rule there")
def test_a_comment_on_the_reported_line(rule, project):
    settings, lines = tomllib.loads(rule.settings), rule.bad.split("\n")
    found = findings(project.write({"tools.py": rule.bad}), rule.code, **settings)
    assert found
    for number in {each["line"] for each in found}:
        lines[number - 1] += f"  # toolfreeze: ignore[{rule.code}]"
    assert not findings(project.write({"tools.py": "\n".join(lines)}), rule.code, **settings)


@advising("`dispatch = false`")
def test_leaving_calls_to_the_framework(rule, project):
    project.write({"tools.py": rule.bad})
    assert not findings(project, rule.code, dispatch=False, **tomllib.loads(rule.settings))


@advising("`exclude`")
def test_excluding_the_file(rule, project):
    project.write({"src/bad.py": rule.bad, "src/good.py": PLAIN})
    assert findings(project, rule.code, sources=["src"])
    assert not findings(project, rule.code, sources=["src"], exclude=["src/bad.py"])


@pytest.mark.parametrize("code", UNSAMPLED)
def test_a_rule_that_has_no_sample(code, project):
    files, settings, edits, changes = UNSAMPLED[code]
    project.write({**files, "src/other.py": PLAIN.replace("find", "other")})
    assert findings(project, code, sources=["src"], **settings)
    assert not findings(project.write(edits), code, sources=["src"], **settings | changes)
    project.generate()


def test_every_rule_has_its_remedy_applied():
    # TF312 takes a project that is too large for a test, and test_record.py has the other two.
    rest = {rule.code for rule in RULES if not rule.bad} - UNSAMPLED.keys()
    assert rest == {"TF312", "TF601", "TF602"}
