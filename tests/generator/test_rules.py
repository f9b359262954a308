"""Each rule's samples, as `toolfreeze explain` shows them, do what the rule says."""

import tomllib

import pytest

from projects import CHECKOUT
from toolfreeze.checks.rules import RULES

SAMPLED = [rule for rule in RULES if rule.bad]
each_rule = pytest.mark.parametrize("rule", SAMPLED, ids=lambda rule: rule.name)


def codes(project, source, *settings):
    merged = {key: value for text in settings for key, value in tomllib.loads(text).items()}
    project.write({"tools.py": source})
    project.configure(**{"sources": ["tools.py"], "discover": "marked", **merged})
    return {each["code"] for each in project.diagnostics()}


@each_rule
def test_the_bad_sample_breaks_it(rule, project):
    assert rule.code in codes(project, rule.bad, rule.settings)
    assert project.cli("generate").returncode == (rule.severity == "error")
    assert (project.folder / "generated").exists() == (rule.severity == "warning")


@each_rule
def test_the_good_sample_passes(rule, project):
    found = codes(project, rule.good or rule.bad, rule.settings, rule.good_settings)
    assert rule.code not in found
    project.generate()


@each_rule
def test_only_a_fatal_rule_cannot_be_ignored(rule, project):
    project.write({"tools.py": rule.bad})
    settings = tomllib.loads(rule.settings)
    project.configure(sources=["tools.py"], discover="marked", ignore=[rule.code], **settings)
    done = project.cli("generate", "--format", "concise")
    if rule.level != "fatal":
        assert done.returncode < 2
        assert rule.code not in done.stdout
    else:
        assert done.returncode == 2
        assert f"{rule.code} cannot be ignored" in done.stderr


def test_a_comment_silences_a_rule_for_one_function(project):
    source = """
        def quiet(a: int) -> int:  # toolfreeze: ignore[TF103]
            "One."
        def partly(
            a: int,  # toolfreeze: ignore[TF103, TF201]
            b: int,
        ) -> int:
            "Two."
        def loud(a: int) -> int:
            "Three. # toolfreeze: ignore[TF103]"
        # toolfreeze: skip
        def left_out(a): ...
    """
    found = project.write({"t.py": source}).configure(sources=["t.py"]).diagnostics()
    assert [(each["code"], each["tool"], each["line"]) for each in found] == [
        ("TF103", "t:partly", 6),
        ("TF103", "t:loud", 9),
    ]
    assert list(project.records()) == ["loud", "partly", "quiet"]


def test_explain_takes_a_code_or_a_name(project):
    assert project.cli("explain", "tf201").stdout == project.cli("explain", "missing-hint").stdout
    assert "Add a type hint" in project.cli("explain", "TF201").stdout
    assert project.cli("explain", "TF999").returncode == 2


def test_the_reference_is_fresh(project):
    page = (CHECKOUT / "docs/rules.md").read_text(encoding="utf-8")
    assert page == project.cli("explain", "--all").stdout, (
        "toolfreeze explain --all > docs/rules.md"
    )
