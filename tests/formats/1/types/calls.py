import sys
from datetime import date

from generated import ToolValidationError, tools

line = {"sku": "a", "parts": [{"sku": "b"}]}
for _ in range(2):
    assert tools.call("place_order", {"lines": [line]}) == [[line], None, "small", ["placed"], "north"]
assert tools.call("place_order", '{"lines": "[]", "due": "2031-05-06", "size": null}')[1:3] == [date(2031, 5, 6), "small"]
assert tools.call("refund", {"order": "0" * 31 + "7", "wait": "P3D", "why": "late"}) == "7 1.50 3 late"
assert "pydantic" not in sys.modules
assert tools.call("tally", {"counts": {"a": "2"}, "span": [1, 4]}) == 7

circle = {"kind": "circle", "radius": -2, "lineWidth": None}
group = tools.call("draw", {"shape": {"kind": "group", "members": [circle]}, "layer": {"label": {"text": "t"}, "points": [[1]]}})
assert (type(group).__name__, group.members[0].radius, group.members[0].line_width) == ("Group", 2, 1)
assert tools.call("count", {"page": {"items": ["red"], "after": {"items": ["blue", "red"]}}, "max": 2}) == 2
assert tools.call("shout", {"text": "hi"}) == "HI!"
try:
    tools.call("count", {"page": {"items": ["green"]}, "limit": 2})
except ToolValidationError as error:
    assert str(error) == (
        "invalid arguments for count: page.items[0]: Input should be 'red' or 'blue'; "
        "limit: no such parameter (it takes page, max)"
    ), error
else:
    raise AssertionError("green is no colour")
