from app.counter import Counter, register
from app.server import Server
from generated import tools

one, two = (tools.bind(Counter(Server(), count)) for count in (1, 20))
assert (one.call("add"), two.call("add", {"step": 2}), one.call("counter_reset")) == (2, 22, 0)
assert (tools.call("limit"), tools.call("kind")) == (99, "Counter")
for greeting in ("Hello", "Ahoy"):
    attached = tools.attach(register(Server(), greeting))
    assert attached.call("greet", {"name": "you", "tone": "warm"}) == f"{greeting}, you"
assert (tools.call("countdown", {"start": 2}), tools.call("list", {"prefix": "p"})) == ([2, 1], "p")
