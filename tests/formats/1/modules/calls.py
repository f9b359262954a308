from generated import tools

assert tools.names() == ["travel_book", "travel_status"]
arguments = {"who": {"name": "a", "home": {"town": "Ely"}}, "route": [{"town": "Hull"}], "seats": 6}
assert tools.call("travel_book", arguments) == "Ely ['Stop'] 6"
assert tools.select(tag="public").call("travel_status") == "running"
