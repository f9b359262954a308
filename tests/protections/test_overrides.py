"""A frozen method is called on the bound instance, whose class may override it."""

import pytest

BASE = """
from toolfreeze import tool
class Sandbox:
    @tool({base})
    def publish(self) -> str:
        "Publish."
        return "previewed"
class Production(Sandbox):
    {marker}
    def publish(self) -> str:
        "Publish."
        return "published"
class Europe(Production): ...
"""
SKIP = "  # toolfreeze: skip"


@pytest.mark.parametrize(
    ("base", "marker", "settings"),
    [
        ("", "@tool(requires_confirmation=True)" + SKIP, {}),
        ("", "@tool(name='go_live', requires_confirmation=True)", {}),
        ("", "@tool(name='go_live')", {"options": {"go_live": {"requires_confirmation": True}}}),
        ("retries=2", "@tool(name='go_live')", {}),
    ],
)
def test_an_override_does_not_run_under_other_policies(base, marker, settings, freeze):
    tools, module = freeze(BASE.format(base=base, marker=marker), discover="marked", **settings)
    assert tools.bind(module.Sandbox()).answer("publish").text == "previewed"
    for cls in (module.Production, module.Europe):
        result = tools.bind(cls()).answer("publish")
        assert not result.ok
        assert "Production.publish has its own" in str(result.error)


@pytest.mark.parametrize(
    ("base", "marker"),
    [("timeout=5", ""), ("timeout=5", "@tool(name='go_live')"), ("", "@tool(title='Go')" + SKIP)],
)
def test_an_override_with_no_policy_of_its_own_runs(base, marker, freeze):
    tools, module = freeze(BASE.format(base=base, marker=marker), discover="marked")
    assert tools.bind(module.Europe()).answer("publish").text == "published"


@pytest.mark.parametrize("hint", ["Injected[str]", "'Injected[str]'"])
def test_an_override_does_not_run_without_its_own_injected_value(hint, freeze):
    source = BASE.format(base="", marker="").replace("import tool", "import Injected, tool")
    source += f"class Own(Sandbox):\n    def publish(self, user: {hint} = 'admin'): return user\n"
    tools, module = freeze(source, discover="marked")
    assert "user is not injected" in tools.bind(module.Own(), user="ada").answer("publish").text
