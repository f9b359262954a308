from pathlib import Path

from generated import BaseToolError, tools

# The stored checksums still notice an edit, and still match all the rest.
limits = Path("shop/limits.py")
limits.write_text(limits.read_text().replace("COATS = 3", "COATS = 2"))
try:
    tools.call("paint")
except BaseToolError as error:
    assert "paint is stale: its declarations in shop.limits" in str(error), error
else:
    raise AssertionError("a stale tool ran")

from shop.tools import Cart, make

ledger = []
tools = tools.bind(Cart(), user="ada", ledger=ledger).attach(make(2.5))

assert tools.call("refund", {"amount": 7}) == "7 to ada"
assert not tools.answer("refund").ok
assert tools.call("refund", confirm=lambda call: True) == "500 to ada"
assert not tools.answer("refund", {"amount": 7, "user": "eve"}).ok

explained = tools.answer("explain", {"reason": {"kind": "late", "text": "SLOW"}})
assert "slow" in explained.text and "withheld" not in explained.text, explained
assert ledger == ["late"]

assert tools.call("find", {"item": "tea"}) == ["Filter", "tea", "10"]
assert not tools.answer("find", {"item": "tea", "limit": 51}).ok

assert tools.call("weigh", {"item": "tea"}) == "tea: 2 kg"
assert not tools.answer("weigh", {"item": "tea", "unit": "oz"}).ok

assert tools.call("add", {"item": " tea "}) == "tea"
assert tools.call("price", {"units": 2}) == 5.0
assert tools.call("level", {"item": "tea"}) == 3
