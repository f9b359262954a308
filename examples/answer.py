"""Answers a model's tool calls offline. response.json stands in for Anthropic's API."""

import json
from mailbox import Maildir
from pathlib import Path
from tempfile import TemporaryDirectory

from generated import tools
from toolfreeze import ToolCall

from .rooms.diary import Diary
from .rooms.models import Equipment, Room, Slot

USER = "ada@example.com"


def office() -> Diary:
    diary = Diary(
        [
            Room(name="Attic", seats=4, equipment=[Equipment.WHITEBOARD]),
            Room(name="Garden", seats=8, equipment=[Equipment.SCREEN, Equipment.CAMERA]),
            Room(name="Library", seats=12, equipment=[Equipment.SCREEN]),
        ]
    )
    diary.add(USER, "Attic", "Design review", Slot(start="2030-03-04T10:00"))
    diary.add(USER, "Library", "Planning", Slot(start="2030-03-05T09:00", minutes=90))
    return diary


def confirm(call: ToolCall) -> bool:
    """A real app would ask the user here."""
    print(f"approved: {call.name} {json.dumps(call.arguments)}")
    return True


def main() -> None:
    # With a live model: client.messages.create(..., tools=definitions)
    definitions = tools.schemas("anthropic")
    print("offered:", ", ".join(each["name"] for each in definitions))
    response = Path(__file__).with_name("response.json").read_bytes()

    with TemporaryDirectory() as folder:
        outbox = Maildir(Path(folder, "outbox"))
        results = tools.bind(office(), outbox, user=USER).run(response, confirm=confirm)
        for result in results:
            print(f"{result.name}: {result.text}")
        for mail in outbox:
            print(f"outbox: {mail['Subject']!r} to {mail['To']}")

    # Append this to the conversation, and ask the model again.
    (reply,) = results.messages()
    print(f"reply: {len(reply['content'])} tool results in one {reply['role']} message")


if __name__ == "__main__":
    main()
