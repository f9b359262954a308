"""A project with each kind of declaration, and a way to import it afresh in this process."""

import contextlib
import importlib
import sys

FILES = {
    "stale_shop/__init__.py": "from .limits import MOST as LARGEST\n",
    "stale_shop/limits.py": """\
MOST = 50
UNUSED = 1
COLOURS = ["red", "green"]
STRICT = True


class Limits:
    NOTE = 200
    OTHER = 3


def doubled(number):
    return number * 2


def camel(name):
    return name.upper()
""",
    "stale_shop/models.py": '''\
from enum import Enum
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from .limits import *


def tidy(text):
    return text.strip()


class Kind(Enum):
    LATE = "late"
    LOST = "lost"


class Base(BaseModel):
    model_config = ConfigDict(alias_generator=camel)


class Reason(Base):
    """Why it was refunded."""

    text: Annotated[str, AfterValidator(tidy), Field(max_length=Limits.NOTE)] = ""
    kind: "Kind | None" = None

    @field_validator("text")
    @classmethod
    def lowered(cls, value):
        return value.lower()

    def shout(self):
        return self.text + "!"


class Receipt(BaseModel):
    number: int
''',
    "stale_shop/tools.py": '''\
import functools
from typing import Annotated, Literal

from pydantic import Field

import stale_shop.limits
from toolfreeze import Injected, tool

from . import LARGEST
from .limits import COLOURS, STRICT, doubled
from .models import Reason, Receipt

Amount = Annotated[int, Field(le=1000)]
if STRICT:
    WAIT = 30
else:
    WAIT = 60


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@tool(timeout=WAIT)
@logged
def refund(
    user: str = "ada",  # who asked
    amount: Amount = 1,
    tip: Annotated[int, Field(le=LARGEST)] = 0,
) -> str:
    """Refund an amount."""
    return f"refunded {amount}"


@tool
def explain(reason: Reason | None = None) -> Receipt:
    """Note why."""
    return Receipt(number=1)


@tool
def paint(colour: Literal[*COLOURS] = "red", coats: int = Field(1, le=doubled(2))) -> str:
    """Paint it."""
    return "painted"


class Cart:
    def __init__(self):
        self.items = []

    @tool
    def add(self, count: int = Field(1, le=stale_shop.limits.MOST)) -> int:
        """Add items."""
        return 1


def make():
    SMALL = 5
    calls = 0

    @tool
    def price(size: int = Field(1, le=SMALL, description="How big " 'it is.')) -> float:
        """ Price an item.\x20

        The price includes tax.

        >>> print( 'it costs',price( size = 1 ), 'with tax' )
        """
        return 2.5

    return price
''',
}
TOOLS = {"add", "explain", "paint", "price", "refund"}
SETTINGS = {"sources": ["stale_shop"], "output": "stale_frozen", "discover": "marked"}


def edited(files, module, old, new):
    """Replace `old` in a module, or append to the module if `old` is None."""
    path = f"stale_shop/{module}.py"
    assert old is None or old in files[path], old
    text = f"{files[path]}\n{new}\n" if old is None else files[path].replace(old, new, 1)
    return {**files, path: text}


@contextlib.contextmanager
def importable(path):
    """Import from `path` inside the block, as a new process would."""
    before, writes = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, str(path))
    sys.dont_write_bytecode = True
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes
        sys.path.remove(str(path))
        for name in set(sys.modules) - before:
            if name.startswith("stale_"):
                del sys.modules[name]


def refused():
    """Call each tool, and return the names of those that are refused as stale."""
    tools = importlib.import_module("stale_frozen").tools
    module = importlib.import_module("stale_shop.tools")
    tools = tools.bind(module.Cart()).attach(module.make())
    results = {name: tools.answer(name) for name in tools}
    stale = {name for name, each in results.items() if "toolfreeze generate" in str(each.error)}
    assert all(each.ok or name in stale for name, each in results.items()), results
    return stale
