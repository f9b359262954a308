"""Every keyword and public method of each framework's decorators and classes is classified."""

import json
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import pytest

from frameworks import surfaces
from toolfreeze import frameworks
from toolfreeze.frameworks.interface import UNKNOWN, Factory
from toolfreeze.frameworks.roles import Effect, Role

RECORDINGS = Path(__file__).with_name("recorded")
FUNCTIONS = ("function", "function-or-name")


def signatures_of(name):
    if name in surfaces.RECORDED:
        return json.loads((RECORDINGS / f"{name}.json").read_bytes())["signatures"]
    if not find_spec(name):
        pytest.skip(f"{name} is not installed")
    return surfaces.read(surfaces.INSTALLED[name])


def faults_of(where, signature, described):
    """Yield each keyword that is not classified, and any order that differs from the real one."""
    roles = described.keywords
    yield from (f"{where}({name}=)" for name in signature.split() if name not in ("*", *roles))
    real, order = signature.partition("*")[0].split(), list(described.positional)
    if isinstance(described, Factory):
        real = [name for name in real if roles.get(name) not in FUNCTIONS]
    if any(roles.get(one) != roles.get(other) for one, other in zip(real, order, strict=False)):
        yield f"{where} takes {real} by position, not {order}"


def unclassified(path, found):
    dotted = path.replace(":", ".")
    framework = frameworks.owner(dotted)
    api = frameworks.find_api(dotted, framework) or frameworks.find_tool_class(dotted)
    yield from faults_of(path, found["signature"], api)
    for name, signature in found["methods"].items():
        method = framework.method(api.name, name)
        if method is UNKNOWN:
            yield f"{path}.{name}"
        elif method.effect == "registers":
            registrar = frameworks.find_api(f"{dotted}.{name}", framework)
            yield from faults_of(f"{path}.{name}", signature, registrar)
        elif method.keywords:
            yield from faults_of(f"{path}.{name}", signature, method)


@pytest.mark.parametrize("name", [*surfaces.INSTALLED, *surfaces.RECORDED])
@pytest.mark.filterwarnings("ignore")
def test_everything_is_classified(name):
    found = signatures_of(name).items()
    assert [fault for path, each in found for fault in unclassified(path, each)] == []


def test_a_new_keyword_or_method_is_noticed():
    found = {
        "signature": "instructions * name quota",
        "methods": {"lock": "", "mount": "server key"},
    }
    assert list(unclassified("fastmcp:FastMCP", found)) == [
        "fastmcp:FastMCP(quota=)",
        "fastmcp:FastMCP.lock",
        "fastmcp:FastMCP.mount(key=)",
        "fastmcp:FastMCP.mount takes ['server', 'key'] by position, "
        "not ['server', 'namespace', 'tool_names']",
    ]


def test_the_tables_name_only_roles_and_effects_that_exist():
    plain, effects = get_args(get_args(Role)[-1]), get_args(Effect)
    for framework in frameworks.ALL:
        methods = [method for api in framework.apis for method in api.methods.values()]
        roles = {role for each in (*framework.apis, *methods) for role in each.keywords.values()}
        assert {each for each in roles if isinstance(each, str)} <= {*plain}
        assert {*framework.wrappers.values(), *(each.effect for each in methods)} <= {*effects}
