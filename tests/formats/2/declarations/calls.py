from pathlib import Path

from generated import BaseToolError, tools

# The stored checksums still notice an edit, and still match all the rest.
limits = Path("shop/limits.py")
limits.write_text(limits.read_text().replace("number * 2", "number * 3"))
try:
    tools.call("paint")
except BaseToolError as error:
    assert "paint is stale" in str(error), error
else:
    raise AssertionError("a stale tool ran")

from shop.tools import Cart, make

tools = tools.bind(Cart()).attach(make())
assert tools.call("refund", {"amount": 7}) == "refunded 7"
assert tools.call("explain", {"reason": {"TEXT": "late"}}).number == 1
assert (tools.call("add"), tools.call("price")) == (1, 2.5)
