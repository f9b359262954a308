from generated import tools

assert tools.names() == ["version"]
assert tools.call("version", {"short": True}) == "1"
