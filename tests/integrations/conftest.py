import importlib
import sys

import pytest

from projects import Project

SHOP = '''
import asyncio

from toolfreeze import File, Image, Injected, Progress, tool

REFUNDS = []


@tool
async def add_note(notes: Injected[list], note: str) -> str:
    """Save a note."""
    before = notes[:]
    await asyncio.sleep(0.01)
    notes[:] = [*before, note]
    return "saved"


@tool
async def meet(notes: Injected[list], barrier: Injected[asyncio.Barrier]) -> str:
    """Wait for another call."""
    await asyncio.wait_for(barrier.wait(), 10)
    return "met"


@tool(requires_confirmation=True)
def refund(user: Injected[str], amount: int) -> str:
    """Refund an amount."""
    REFUNDS.append((user, amount))
    return "refunded"


@tool(requires_confirmation=lambda amount: 10 / amount < 1)
def tip(amount: int) -> str:
    """Leave a tip."""
    REFUNDS.append(amount)
    return "tipped"


@tool(strict=True, read_only=True, tags=["read"])
def price(item: str, count: int = 1) -> float:
    """Price an item."""
    return {"tea": 2.5}[item] * count


@tool(
    examples=[{"config": "a"}],
    provider_options={
        "anthropic": {"cache_control": {"type": "ephemeral"}},
        "openai-responses": {"allowed_callers": ["direct"]},
    },
)
def echo(config: str, run_manager: str = "") -> str:
    """Repeat the arguments."""
    return config + run_manager


@tool(mask_errors=True)
def leak() -> str:
    """Fail."""
    raise ValueError("the password is hunter2")


@tool
def ticket():
    """Print a ticket."""
    return ["here", Image(b"png", "image/png"), File(b"%PDF", "application/pdf", name="t.pdf")]


@tool
def restock(progress: Progress) -> str:
    """Order more."""
    progress(1, total=2, message="ordered")
    progress.log("no tea", "warning")
    return "done"


@tool
def count_stock():
    """Count the stock."""
    from langchain_core.messages import ToolMessage

    return ToolMessage("3 left", tool_call_id="", artifact={"rows": 3})


@tool(app_only=True)
def redraw() -> str:
    """Redraw the view."""
    return "drawn"
'''


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop")).write({"agent_shop.py": SHOP})
    providers = ["openai-responses", "mcp"]
    project.configure(sources=["agent_shop.py"], output="agent_shop_frozen", providers=providers)
    project.generate()
    return project.folder


@pytest.fixture
def tools(shop_folder, monkeypatch):
    """The shop's Toolset, with its module not yet imported."""
    monkeypatch.syspath_prepend(shop_folder)
    yield importlib.import_module("agent_shop_frozen").tools
    for name in [name for name in sys.modules if name.startswith("agent_shop")]:
        del sys.modules[name]


@pytest.fixture
def refunds(tools):
    return importlib.import_module("agent_shop").REFUNDS
