from pathlib import Path

from generated import tools

results = tools.resume(Path("results.json").read_bytes(), confirm=lambda call: True)
assert [result.text for result in results[:2]] == ["paid 10", "90"]
assert type(results[2].error).__name__ == "ToolNotFoundError"
assert [block["tool_use_id"] for block in results.messages()[0]["content"]] == ["a", "b", "c"]
assert (tools.select(tag="money").names(), tools.call("balance")) == (["pay"], 90)
