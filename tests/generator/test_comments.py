"""A `# toolfreeze:` comment applies where it is written, whatever strings surround it."""

import pytest

SKIP = "# toolfreeze: skip"
TEMPLATE = """\
from toolfreeze import tool
{before}
@tool(  {decorator_start}
    timeout=1,
)  {decorator_end}
{between}
def drop(  {header_start}
    a: int,
    b: int,  {parameter}
    c: int,
) -> int:  {header_end}
    "Drop."
    return 1  {body}
@tool
def keep() -> int:
    "Keep."
"""
PLACES = {
    "before": True,
    "decorator_start": True,
    "decorator_end": True,
    "between": True,
    "header_start": True,
    "header_end": True,
    "parameter": False,
    "body": False,
}


def write(project, **comments):
    source = TEMPLATE.format(**dict.fromkeys(PLACES, "") | comments)
    return project.write({"t.py": source}).configure(sources=["t.py"])


def is_skipped(project, **comments):
    write(project, **comments).generate()
    assert "keep" in project.records()
    return "drop" not in project.records()


@pytest.mark.parametrize("place", PLACES)
def test_where_skip_applies(place, project):
    assert is_skipped(project, **{place: SKIP}) == PLACES[place]


@pytest.mark.parametrize(
    "code",
    ['''x = f"{'"'}" + f"{"\'\'\'"}"''', 'x = f"{d["("]:#x}"', 'x = """\ndef drop(): ...\n"""'],
    ids=["quotes", "bracket", "definition"],
)
def test_skip_applies_after_a_confusing_string(code, project):
    assert is_skipped(project, before=code, header_end=SKIP)


def test_skip_applies_after_a_line_break_that_libcst_does_not_keep(project):
    assert is_skipped(project, before="try: a\nexcept A \\\n\\\n: b", header_end=SKIP)


@pytest.mark.parametrize(
    "code", [f'x = "{SKIP}"', f'x = """\n{SKIP}"""', f'x = f"{{"{SKIP}"}}"', f"x = 1  {SKIP}"]
)
def test_skip_in_a_string_or_after_other_code_does_not_apply(code, project):
    assert not is_skipped(project, before=code)


def test_ignore_on_a_parameter_applies_to_it_alone(project):
    found = write(project, parameter="# toolfreeze: ignore[TF103]").diagnostics()
    assert [(each["code"], each["line"], each["column"]) for each in found] == [
        ("TF103", 8, 5),
        ("TF103", 10, 5),
    ]
