"""Functions that become tools by a call, a wrapper or a helper."""

import textwrap

import pytest

HEAD = '''
import functools, os
class Server:
    def tool(self, **options): return lambda function: function
    def add_tool(self, function, **options): ...
server = Server()
def double(n: int) -> int:
    """Double a number."""
    return 2 * n
'''
HELPER = """
def _register_tool(app, name, function):
    app.add_tool(function, name=name)
_register_tool(server, "twice", double)
"""


@pytest.fixture
def frozen(freeze):
    def frozen(source, **settings):
        return freeze(HEAD + textwrap.dedent(source), **{"discover": "marked", **settings})[0]

    return frozen


@pytest.fixture
def found(project):
    def found(source, **settings):
        project.write({"t.py": HEAD + textwrap.dedent(source)})
        project.configure(
            sources=["t.py"], discover="marked", ignore=["TF103", "TF004"], **settings
        )
        return [(each["code"], each["tool"]) for each in project.diagnostics()]

    return found


@pytest.mark.parametrize("kind", ["prompts import Prompt", "resources import ResourceTemplate"])
def test_a_prompt_or_a_resource_is_no_tool(kind, found, project):
    assert found(f"from fastmcp.{kind} as Made\nMade.from_function(double)") == []
    assert project.records() == {}


def test_a_wrapper_is_called_with_the_signature_that_it_copies(frozen):
    tools = frozen("""
        @functools.wraps(double)
        async def logged(*args, **kwargs):
            return double(*args, **kwargs) + 1
        server.add_tool(logged)
    """)
    assert tools.schemas("anthropic")[0]["input_schema"]["required"] == ["n"]
    assert tools.call("double", {"n": "4"}) == 9


def test_a_wrapper_of_an_unknown_function_is_refused(found):
    source = "@server.tool()\n@functools.wraps(os.getenv)\ndef env(*args) -> str:\n    'Read.'"
    assert ("TF404", "t:env") in found(source)


@pytest.mark.parametrize(("name", "expected"), [("tool", []), ("expose", [("TF405", None)])])
def test_the_wrapper_inside_a_decorator_is_no_tool(name, expected, found, project):
    source = f"""
        def {name}(function):
            @functools.wraps(function)
            def wrapper(*args): ...
            return server.tool()(wrapper)
    """
    assert found(source) == expected
    assert project.records() == {}


def test_a_helper_must_be_listed(found, frozen):
    assert found(HELPER) == [("TF403", "t:double")]
    assert found(HELPER, decorators=["t._register_tool"]) == []
    assert frozen(HELPER, decorators=["*._register_tool"]).call("twice", {"n": 2}) == 4


def test_a_helper_does_not_hold_back_a_public_function(frozen):
    assert frozen(HELPER, discover="public").names() == ["double"]


@pytest.mark.parametrize(
    ("loop", "name"),
    [
        ("for f in [double]: server.add_tool(f, name=f.__name__)", "double"),
        ("for f, name in [(double, 'twice')]: server.tool(name=name)(f)", "twice"),
        (
            "ALL = {'twice': double}\nfor name, f in ALL.items(): server.add_tool(f, name=name)",
            "twice",
        ),
        ("for f in {'twice': double}.values(): server.add_tool(f)", "double"),
    ],
)
def test_a_loop(loop, name, frozen):
    assert frozen(loop).call(name, {"n": 2}) == 4


@pytest.mark.parametrize("rows", ["load()", "load().items()", "{**load()}.items()", "[load()]"])
def test_a_loop_that_cannot_be_followed(rows, found):
    assert found(f"for name, f in {rows}: server.add_tool(f)") == [("TF405", None)]


def test_each_unfollowed_call_has_its_own_line(project):
    source = "server.add_tool(f)\nserver.add_tool(double)\nserver.add_tool(\n    f\n)"
    found = project.write({"t.py": HEAD + source}).configure(sources=["t.py"]).diagnostics()
    assert [each["line"] for each in found if each["code"] == "TF405"] == [10, 12]


def test_a_decorator_that_registers_through_another_must_be_listed(found):
    source = """
        def _register(hints):
            return lambda function: server.tool(annotations=hints)(function)
        def reader():
            return _register({})
        @reader()
        def read() -> str:
            "Read."
    """
    assert ("TF403", "t:read") in found(source)


@pytest.mark.parametrize(
    ("body", "codes"),
    [
        ("f.__doc__ = f.__doc__.format(n=5); return f", ["TF105"]),
        ("f.__name__ = 'other'; return f", ["TF304"]),
        ("setattr(f, '__name__', 'other'); return f", ["TF304"]),
        ("setattr(f, '__doc__', 'Other.'); return f", ["TF105"]),
        ("@functools.wraps(f)\n def w(*args): return f(*args)\n return w", ["TF404"]),
        ("def w(**k):\n  k['n'] = 1\n  return f(**k)\n return w", ["TF406"]),
        ("def w(**k):\n  k['n'] = abs(k['n'])\n  return f(**k)\n return w", []),
        ("name = f.__name__; f.__name__ = name; f.__doc__ = inspect.getdoc(f); return f", []),
        ("seen = inspect.signature(f); f.__signature__ = seen; return f", []),
        ("f.__annotations__ = dict(getattr(f, '__annotations__', {})); return f", []),
        ("a = f.__annotations__.copy(); del a['n']; f.__annotations__ = a; return f", ["TF401"]),
        ("def w(text: str): return f(len(text))\n return w", ["TF401"]),
        ("def w(n): return f(n)\n w.__name__ = f.__name__\n w.__doc__ = f.__doc__\n return w", []),
    ],
)
def test_what_a_decorator_of_the_project_changes(body, codes, found):
    source = f"def changed(f):\n {body}\n@server.tool()\n@changed\ndef g(n: int) -> int:\n 'G.'"
    assert found(source) == [(code, "t:g") for code in codes]


def test_a_factory_that_calls_its_argument_is_no_wrapper(found):
    source = """
        def feature(enabled):
            def mark(function):
                function.enabled = enabled()
                return function
            return mark
        @server.tool()
        @feature(bool)
        def g(n: int) -> int:
            "G."
    """
    assert found(source) == []


def test_a_lambda_that_only_gives_a_marker_is_followed(frozen):
    source = "reader = lambda **k: server.tool(**k)\n@reader(name='h')\ndef g() -> int:\n 'G.'"
    assert frozen(source).names() == ["h"]


def test_a_nested_wrapper_of_one_function_is_the_tool(found, project):
    source = """
        def fill():
            @functools.wraps(double)
            def logged(**arguments): ...
            server.add_tool(logged)
    """
    assert (found(source), list(project.records())) == ([], ["double"])


def test_a_name_that_is_passed_in_is_followed(found, project):
    source = """
        def fill(prefix):
            @server.tool(name=f"{prefix}_g")
            def g() -> int:
                "G."
        fill("my")
    """
    assert (found(source), list(project.records())) == ([], ["my_g"])


def test_another_packages_helper_takes_the_function_by_any_keyword(found, project):
    source = "import company\ncompany.offer(name='twice', handler=double)"
    assert found(source, decorators=["company.offer"]) == []
    assert list(project.records()) == ["twice"]


def test_two_parameters_cannot_share_an_alias(found):
    source = """
        from pydantic import Field
        @server.tool()
        def g(x: int = Field(alias="y"), y: int = 1) -> int:
            "G."
    """
    assert found(source) == [("TF207", "t:g")]


def test_a_conditional_registration_is_refused(found):
    assert found("if os.getenv('ON'):\n    double = server.tool()(double)") == [
        ("TF308", "t:double")
    ]


def test_settings_settle_two_registrations(found):
    source = """
        if os.getenv("A"):
            server.add_tool(double, description="One.")
        else:
            server.add_tool(double, description="Other.")
    """
    assert ("TF301", "t:double") in found(source)
    assert found(source, options={"double": {"description": "Both."}}) == []


def test_settings_stand_in_for_a_computed_name(found, project):
    source = "server.add_tool(double, name=os.getenv('PREFIX') + 'double')"
    assert found(source) == [("TF304", "t:double")]
    assert found(source, options={"t:double": {"name": "x_double"}}) == []
    assert list(project.records()) == ["x_double"]


def test_a_name_and_a_docstring_that_are_assigned(frozen):
    tools = frozen("""
        double.__name__ = "twice"
        double.__doc__ += " Quickly."
        server.add_tool(double)
    """)
    (definition,) = tools.schemas("anthropic")
    assert (definition["name"], definition["description"]) == ("twice", "Double a number. Quickly.")


@pytest.mark.parametrize("change", ["__signature__ = made()", "__annotations__['n'] = str"])
def test_a_signature_that_is_assigned(change, found):
    source = f"double.{change}\nserver.add_tool(double)"
    assert found(source) == [("TF401", "t:double")]
    assert found(source, wrappers={"t.double": []}) == []
