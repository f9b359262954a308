"""`requires_confirmation` as a function of the arguments."""

import json

import pytest

from projects import COMMAND
from toolfreeze.runtime.providers import Call
from toolfreeze.runtime.results.result import structured_content

BANK = '''
from pydantic import BaseModel

from toolfreeze import Flatten, Injected, tool

LIMIT = 100


def is_large(amount):
    return amount > LIMIT


@tool(requires_confirmation=lambda amount: amount > 100)
def refund(order: int, amount: int = 500) -> str:
    """Refund."""
    return f"paid {amount}"


@tool(requires_confirmation=is_large)
def send(amount: int) -> str:
    """Send."""
    return "sent"


@tool(requires_confirmation=lambda user, amount, limit=10: limit / amount < 1 and user != "root")
def lend(user: Injected[str], amount: int) -> str:
    """Lend."""
    return "lent"


class Order(BaseModel):
    amount: int
    is_abroad: bool = False


@tool(requires_confirmation=lambda order, is_abroad=True: is_abroad or order.amount > 7)
def ship(order: Flatten[Order]) -> str:
    """Ship."""
    return "shipped"


class Till:
    limit = 5

    @tool(requires_confirmation=lambda self, amount: amount > self.limit)
    def take(self, amount: int) -> str:
        """Take."""
        return "taken"


def make(limit):
    @tool(requires_confirmation=lambda amount: amount > limit)
    def tip(amount: int) -> str:
        """Tip."""
        return "tipped"

    return tip
'''


def pending(tools, name, *amounts):
    return [tools.answer(name, {"amount": each}).pending for each in amounts]


def test_a_condition_is_given_validated_default_and_bound_values(freeze):
    tools, bank = freeze(BANK, discover="marked")
    given = [{"order": 1, "amount": 5}, {"order": 2, "amount": "150"}, {"order": 3}]
    results = tools.run_calls([Call(str(each), "refund", each) for each in given])
    assert [each.pending for each in results] == [False, True, True]
    tools.resume(results, confirm=lambda call: call.arguments["order"] == 3)
    assert [each.value for each in results] == ["paid 5", None, "paid 500"]

    assert pending(tools, "send", 100, 101) == [False, True]
    assert pending(tools, "ship", 7, 8) == [False, True]
    assert pending(tools.bind(user="ada"), "lend", 10, 11) == [False, True]
    assert pending(tools.bind(user="root"), "lend", 11) == [False]
    assert pending(tools.bind(bank.Till()), "take", 5, 6) == [False, True]
    assert pending(tools.attach(bank.make(2)).prefixed("a_"), "a_tip", 2, 3) == [False, True]

    failed = tools.bind(user="ada").answer("lend", {"amount": 0}, confirm=lambda call: True)
    assert (failed.pending, failed.value) == (False, None)
    assert "ZeroDivisionError" in failed.text


@pytest.fixture
def bank(project):
    project.write({"bank.py": BANK}).configure(sources=["bank.py"], discover="marked").generate()
    return project


def edit(project, old, new):
    assert old in BANK
    project.write({"bank.py": BANK.replace(old, new)})


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("refund", "amount > 100", "amount > 1000"),
        ("send", "amount > LIMIT", "amount > 2 * LIMIT"),
        ("send", "LIMIT = 100", "LIMIT = 1000"),
    ],
)
def test_an_edited_condition_is_stale_and_unsafe(bank, name, old, new):
    assert bank.records()[name]["options"]["requires_confirmation"]["parameters"] == ["amount"]
    (bank.folder / "old.json").write_bytes((bank.folder / "generated/tools.json").read_bytes())
    edit(bank, old, new)
    code = f"from generated import tools; print(tools.answer({name!r}, {{}}).text)"
    assert f"{name} is stale" in str(bank.python(code))
    done = bank.cli("diff", "--against", "old.json", "--format", "json")
    assert done.returncode == 1
    assert json.dumps(json.loads(done.stdout)).count('"kind": "unsafe"') == 1


def test_the_layout_of_a_condition_is_no_change_and_verify_agrees(bank):
    edit(bank, "amount > 100", "(amount>100)")
    bank.generate("--check")
    done = bank.run(COMMAND, "verify")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lambda amount: amount > 100", "lambda total: total > 100", "cannot be given total"),
        ("order, is_abroad=True:", "order, is_abraod:", "cannot be given is_abraod"),
        ("order, is_abroad=True:", "order, is_abraod=False:", "cannot be given is_abraod"),
        ("def is_large", "async def is_large", "must not be async"),
        ("=is_large)", "=is_large)\n@tool(requires_confirmation=lambda: False)", "once"),
    ],
)
def test_a_condition_that_cannot_be_applied_is_refused(bank, old, new, message):
    edit(bank, old, new)
    done = bank.cli("generate")
    assert done.returncode == 1
    assert message in done.stdout + done.stderr


def test_the_note_of_an_edit_stays_out_of_the_structured_content(freeze):
    tools, _ = freeze(BANK, discover="marked")
    result = tools.answer("send", {"amount": 500}, confirm=lambda call: {"amount": 5})
    assert "edited" in result.text
    assert structured_content(result) == "sent"
