from generated import tools

arguments = {"place": {"town": "Bergen", "country": None}, "days": None}
assert tools.call("forecast", arguments) == ["rain in Bergen, NO"] * 3
assert tools.schemas("openai")[0]["function"]["strict"] is True
