"""A flag's schema admits the combinations that its class accepts."""

import jsonschema
import pytest


@pytest.mark.parametrize("base", ["Flag", "IntFlag"])
@pytest.mark.parametrize("size", [3, 12])
def test_combinations(base, size, freeze):
    members = "".join(f"    M{n} = auto()\n" for n in range(size))
    tools, app = freeze(
        f"from enum import *\nclass Access({base}):\n{members}    BOTH = M0 | M1\n"
        "def grant(access: Access = Access.M0 | Access.M2) -> Access:\n"
        "    'Grant.'\n    return access\n"
    )
    (definition,) = tools.schemas("mcp")
    schema = jsonschema.Draft202012Validator(definition["inputSchema"])
    assert "M0=1, M1=2, M2=4" in str(definition["inputSchema"])
    assert all(schema.is_valid({"access": value}) for value in range(8))
    assert not schema.is_valid({"access": 2**size})
    assert tools.call("grant", {"access": 6}) == app.Access.M1 | app.Access.M2
