"""What toolfreeze assumes of pydantic's core schemas. A new pydantic may fail these first."""

import re
import subprocess
import sys
import typing

from pydantic import BaseModel
from pydantic_core import core_schema

from toolfreeze.runtime.validation import core_schemas


def test_the_walker_knows_each_key_that_holds_a_schema():
    holds = re.compile(r"Schema\b|Field\b|Parameter\b")
    keys = {
        key
        for each in vars(core_schema).values()
        if isinstance(each, type) and hasattr(each, "__required_keys__")
        for key, hint in each.__annotations__.items()
        if holds.search(hint.__forward_arg__ if isinstance(hint, typing.ForwardRef) else str(hint))
    }
    # The last is only described, and never validates or serializes anything.
    assert keys == {*core_schemas.CHILDREN, "json_schema_input_schema"}


def test_a_change_to_a_models_node_is_obeyed():
    class User(BaseModel):
        name: str

    def changed(node):
        is_field = node["type"] == "model-field"
        return node | {"validation_alias": "a", "serialization_exclude": True} if is_field else node

    schema = core_schemas.map_nodes(User.__pydantic_core_schema__, changed)
    user = core_schemas.validator_of(schema).validate_python({"a": "ada"})
    assert user == User(name="ada")
    assert core_schemas.serializer_of(schema).to_python(user) == {}


UNKNOWN_SECRETS = """
import pydantic
from toolfreeze.runtime.providers import Call
from toolfreeze.runtime.results import from_value

class Login(pydantic.BaseModel):
    password: pydantic.SecretStr

{}
print(from_value(Call("1", "login", "{{}}"), Login.model_construct(password="SECRET")).text)
"""


def test_nothing_is_written_if_secrets_cannot_be_recognised():
    def text(change):
        command = [sys.executable, "-c", UNKNOWN_SECRETS.format(change)]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert text("") == '{"password":"**********"}\n'
    unknown = "pydantic.SecretStr.__get_pydantic_core_schema__ = lambda *_: {'type': 'str'}"
    assert "cannot recognise the secret types" in text(unknown)
