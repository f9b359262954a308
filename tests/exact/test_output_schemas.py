"""A return type's schema says what pydantic will write, or there is none."""

import pytest


def output_schema(project, body):
    source = f"from pydantic import *\nclass Row(BaseModel):\n    {body}\ndef f() -> Row:\n    'F.'"
    project.write({"t.py": source}).configure(sources=["t.py"]).generate()
    return project.records()["f"]["output_schema"]


def test_a_field_that_may_be_excluded_is_not_required(project):
    body = "a: int\n    b: int = Field(exclude_if=lambda b: not b)"
    assert output_schema(project, body)["required"] == ["a"]


@pytest.mark.parametrize(
    "config",
    [
        "model_config = ConfigDict(json_encoders={int: hex})",
        "class Config: json_encoders = {int: hex}",
    ],
)
def test_encoders_leave_no_schema(config, project):
    assert output_schema(project, f"a: int\n    {config}") is None
