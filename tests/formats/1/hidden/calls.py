from app import Database
from generated import tools


def answer(toolset, name, **arguments):
    return toolset.run([{"type": "tool_use", "id": "1", "name": name, "input": arguments}])[0].text


bound = tools.bind(Database("main"), user="reader")
assert answer(bound, "lend", isbn="123") == "main Isbn reader 1"
assert answer(bound.bind(desk=4), "lend", isbn="123") == "main Isbn reader 4"
assert "user: no such parameter" in answer(bound, "lend", isbn="123", user="admin")
assert "needs db and user from the app" in answer(tools, "lend", isbn="123")
assert (answer(tools, "search", words="w"), answer(bound, "search", words="w")) == ("w None None", "w main None")
assert answer(tools, "stamp", pages=[1, 2]) == "noon 3"
