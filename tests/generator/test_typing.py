"""What a type checker accepts and refuses in a program that uses a generated package."""

import importlib.util
import re
import sys

import pytest

SHOP = '''
from typing import Annotated

from toolfreeze import Injected, Progress, tool


class Session: ...


Db = Injected[Session]


@tool
def refund(db: Db, user: Injected[str], amount: int, limit: Injected[int] = 5) -> str:
    """Refund an amount."""
    return "refunded"


@tool
def tally(
    user: Injected[int], /, self: Injected[int], progress: Progress, most: Annotated[int, "Most."]
) -> int:
    """Count the orders."""
    return 1
'''
USE = """
from generated import ProviderName, Tools, tools
from shop import Session
from toolfreeze import Toolset

chain = tools.select("refund").with_hooks().refine("refund", description="Pay back.").attach()
bound: Toolset = chain.prefixed("a").bind(Session(), user="ada").bind(db=Session(), limit=1, user=2)
typed: Tools = tools.bind(user="ada")
typed.bind(usr="ada")  # wrong
provider: ProviderName = "mcp"
tools.schemas(provider) + tools.schemas("anthropic")
text: str = tools.bind(user="ada").call("refund")
(tools + bound).bind(anything=1)
tools.bind(usr="ada")  # wrong
chain.bind(db="not a session")  # wrong
chain.bind(user=1.5)  # wrong
chain.schemas("antropic")  # wrong
tools.schemas("gemini")  # wrong
"""
COMMANDS = {
    "mypy": ["--strict", "--follow-imports=silent", "use.py", "generated"],
    "pyright": ["--pythonpath", sys.executable, "use.py", "generated"],
}


@pytest.mark.parametrize("checker", COMMANDS)
def test_bind_providers_and_hidden_parameters_are_typed(checker, project, tmp_path_factory):
    if importlib.util.find_spec(checker) is None:
        pytest.skip(f"{checker} is not installed")
    project.write({"shop.py": SHOP, "use.py": USE})
    project.configure(sources=["shop.py"], discover="marked").generate()
    env = {
        "MYPY_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "mypy"),
        "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",
    }

    def errors():
        said = project.run(sys.executable, "-m", checker, *COMMANDS[checker], **env).stdout
        return set(re.findall(r"(\w+)\.pyi?:(\d+)\S* (?:- )?error", said))

    lines = enumerate(USE.split("\n"), 1)
    wrong = {("use", str(number)) for number, line in lines if line.endswith("# wrong")}
    assert errors() == wrong
    project.write({"shop.py": SHOP.replace("user: Injected[str]", "user: Injected[bytes]")})
    assert [module for module, _ in errors() - wrong] == ["shop"]


LOOSE = """
from toolfreeze import tool

class _Private(dict): ...

@tool
def loose(rows: list, table: dict = {}) -> _Private:
    "Take anything."
    return _Private()
"""


@pytest.mark.parametrize("settings", [{"standalone": True}, {"dispatch": False}], ids=str)
def test_the_output_passes_strict_pyright_whatever_the_source_does(settings, project):
    project.write({"shop.py": SHOP, "loose.py": LOOSE})
    project.write(
        {"pyrightconfig.json": '{"typeCheckingMode": "strict", "include": ["generated"]}'}
    )
    project.configure(sources=["*.py"], discover="marked", **settings).generate()
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable]
    done = project.run(*command, PYRIGHT_PYTHON_IGNORE_WARNINGS="1")
    assert done.returncode == 0, done.stdout
    assert project.python("from generated import *; print(isinstance(tools, Tools))") == "True\n"
