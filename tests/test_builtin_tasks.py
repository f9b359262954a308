"""The task tools, called as a model calls them."""

import pytest

from toolfreeze import ToolValidationError
from toolfreeze.builtin import TaskError, TaskList


def test_a_plan_from_start_to_finish():
    tasks = TaskList()
    call = tasks.tools.call
    assert tasks.tools.names() == ["add_tasks", "complete_task", "skip_task"]
    assert tasks.all_resolved() and tasks.to_prompt() == ""
    added = call("add_tasks", {"descriptions": [" Read ", "Write", "Check", "Send"]})
    assert added == "Added tasks:\n#1: Read\n#2: Write\n#3: Check\n#4: Send"
    assert (
        call("complete_task", {"task_id": "1", "result": "ok"}) == "Task #1 marked completed — ok"
    )
    assert call("skip_task", {"task_id": 2, "reason": "no"}) == "Task #2 marked skipped — no"
    tasks.update(3, "in_progress")
    assert [task.id for task in tasks.pending()] == [3, 4] and not tasks.all_resolved()
    assert tasks.to_prompt().splitlines() == [
        "## Task list",
        "[x] #1 (completed) — Read → ok",
        "[/] #2 (skipped) — Write → no",
        "[~] #3 (in_progress) — Check",
        "[ ] #4 (pending) — Send",
    ]
    call("complete_task", {"task_id": 2, "result": ""})
    assert tasks.to_dict()[1] == {
        "id": 2,
        "description": "Write",
        "status": "completed",
        "result": "no",
    }
    assert TaskList().to_dict() == []


@pytest.mark.parametrize(
    ("name", "arguments", "error", "message"),
    [
        ("add_tasks", {"descriptions": []}, TaskError, "descriptions list is empty"),
        ("add_tasks", {"descriptions": ["c", 4]}, ToolValidationError, r"descriptions\[1\]"),
        ("add_tasks", {"descriptions": ["c", " "]}, TaskError, "blank"),
        ("complete_task", {"task_id": 2, "result": "x"}, TaskError, "no task with id #2."),
        ("skip_task", {"task_id": 0, "reason": "x"}, TaskError, "no task with id #0."),
    ],
)
def test_a_refused_call_changes_nothing(name, arguments, error, message):
    tasks = TaskList()
    tasks.add("First")
    before = tasks.to_dict()
    with pytest.raises(error, match=message):
        tasks.tools.call(name, arguments)
    assert tasks.to_dict() == before


def test_the_calls_of_one_response_apply_in_order():
    tasks = TaskList()
    calls = []
    for number in range(1, 21):
        calls.append(("add_tasks", {"descriptions": [str(number)]}))
        calls.append(("complete_task", {"task_id": number, "result": str(number)}))
    blocks = [{"type": "tool_use", "id": "c", "name": name, "input": each} for name, each in calls]
    assert all(result.ok for result in tasks.tools.run(blocks))
    assert [(task.description, task.result) for task in tasks] == [
        (str(number), str(number)) for number in range(1, 21)
    ]
