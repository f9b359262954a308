"""`Flatten[Model]`: its fields are the tool's arguments, and the function gets the model."""

import json

import pytest

from chat import either_run, response
from projects import COMMAND
from toolfreeze import ToolValidationError

SOURCE = '''
import dataclasses, uuid
from decimal import Decimal
from pydantic import BaseModel, Field, model_validator
from typing_extensions import TypedDict
from toolfreeze import Flatten, Injected, tool

class Filter(BaseModel):
    status: str = Field(description="Such as shipped.")
    days: int = Field(7, ge=1)
    tags: list[str] = Field([], alias="labels")

    @model_validator(mode="after")
    def check(self):
        if self.status == "new" and self.days > 30:
            raise ValueError("nothing is new for that long")
        return self

@dataclasses.dataclass
class Page:
    page: int = 1

class Sort(TypedDict, total=False):
    by: str

class Payment(BaseModel):
    amount: Decimal
    key: uuid.UUID = Field(default_factory=uuid.uuid4)

@tool(cacheable=True)
def find(where: Flatten[Filter], page: Flatten[Page], sort: Flatten[Sort], limit: int = 10):
    """Find orders.

    Args:
        days: How far back.
    """
    return where, page, sort, limit

@tool(requires_confirmation=True, retries=1)
def pay(payment: Flatten[Payment], /, note: str = "none"):
    """Pay."""
    return payment, note
'''


def test_the_fields_are_offered_in_the_parameters_place(freeze):
    schema = freeze(SOURCE)[0].record("find")["input_schema"]
    assert list(schema["properties"]) == ["status", "days", "labels", "page", "by", "limit"]
    assert (schema["required"], "$defs" in schema) == (["status"], False)
    days = {"type": "integer", "minimum": 1, "default": 7, "description": "How far back."}
    assert schema["properties"]["days"] == days


@pytest.mark.parametrize("form", [dict, json.dumps])
def test_the_function_gets_the_models(freeze, form):
    tools, app = freeze(SOURCE)
    sent = {"status": "new", "days": None, "labels": '["a"]', "page": "2", "limit": 3}
    where, *rest = tools.call("find", form(sent))
    assert where == app.Filter(status="new", labels=["a"])
    assert where.model_fields_set == {"status", "tags"}
    assert rest == [app.Page(2), {}, 3]
    assert tools.call("find", form({**sent, "status": "old"}))[0].status == "old"


@pytest.mark.parametrize(
    ("sent", "message"),
    [
        ({}, "find: status: required"),
        ({"status": "a", "days": 0, "page": "x"}, "find: days: .*; page: "),
        ({"status": "a", "labels": [1]}, r"find: labels\[0\]: "),
        ({"status": "new", "days": 31}, "find: arguments: nothing is new"),
        ({"where": {"status": "a"}}, r"where: no such parameter \(it takes status, days"),
    ],
)
def test_an_error_names_what_was_sent(freeze, sent, message):
    with pytest.raises(ToolValidationError, match=message):
        freeze(SOURCE)[0].call("find", json.dumps(sent))


def test_a_number_that_would_be_rounded_is_refused(freeze):
    with pytest.raises(ToolValidationError, match="too many digits"):
        freeze(SOURCE)[0].call("pay", '{"amount": 1.00000000000000000001}')


@either_run
def test_an_approver_sees_and_edits_the_fields(freeze, run):
    shown = {}

    def confirm(call):
        shown.update(call.arguments)
        return {**call.arguments, "amount": 3}

    payment, note = run(freeze(SOURCE)[0], ("pay", {"amount": 5}), confirm=confirm)[0].value
    assert shown == {"amount": 5, "key": payment.key, "note": "none"}
    assert (payment.amount, note) == (3, "none")


def test_a_stored_call_runs_with_the_default_that_was_shown(freeze):
    tools, shown = freeze(SOURCE)[0], []
    stored = tools.run(response(("pay", {"amount": 5})), confirm=shown.append).to_json()
    payment, _ = tools.resume(stored, confirm=lambda call: True)[0].value
    assert payment.key == shown[0].arguments["key"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("where: Flatten[Filter], days: int", "field days, which clashes with the parameter days"),
        ("where: Flatten[Filter], tags: int", "field tags, which clashes"),
        ("where: Flatten[Filter], status: Injected[str]", "field status, which clashes"),
        ("one: Flatten[Page], two: Flatten[Page]", "clashes with the parameter one"),
        ("where: Flatten[Filter] | None", "Flatten must be a whole hint"),
        ("where: Flatten[dict[str, int]]", "hold a model"),
        ("page: Flatten[Page] = Page(2)", "takes no default"),
    ],
)
def test_what_cannot_be_flattened_is_a_build_error(project, parameters, message):
    project.write({"app.py": f'{SOURCE}\n@tool\ndef bad({parameters}):\n    "Fail."\n'})
    done = project.configure(sources=["app.py"]).cli("generate")
    assert (done.returncode, message in done.stdout + done.stderr) == (1, True)


def test_verify_and_the_stale_guard_follow_the_model(project):
    project.write({"app.py": SOURCE}).configure(sources=["app.py"]).generate()
    verified = project.run(COMMAND, "verify")
    assert verified.returncode == 0, verified.stdout
    call = "from generated import tools; print(tools.answer('find', {'status': 'a'}).text)"
    for old, new in (("ge=1", "ge=2"), ("Flatten[Page]", "Page")):
        project.write({"app.py": SOURCE.replace(old, new)})
        assert "toolfreeze generate" in project.python(call)


@pytest.mark.parametrize("sent", [{}, {"maxPrice": 9, "roomType": "suite"}])
def test_an_approver_edits_an_aliased_field_by_the_name_that_is_shown(freeze, sent):
    tools, _ = freeze("""
        from pydantic import BaseModel, Field
        from toolfreeze import Flatten, tool

        class Stay(BaseModel):
            max_price: int = Field(7, alias="maxPrice")
            room_type: str = Field("suite", alias="roomType")

        @tool(requires_confirmation=lambda max_price: max_price > 5)
        def book(stay: Flatten[Stay]) -> str:
            "Book."
            return f"{stay.room_type} for {stay.max_price}"
    """)
    result = tools.answer("book", sent, confirm=lambda call: {**call.arguments, "max_price": 3})
    assert result.value == "suite for 3"


SHOWN = """
from dataclasses import dataclass, field
from datetime import date
from pydantic import AliasPath, BaseModel, Field
from pydantic.json_schema import SkipJsonSchema
from toolfreeze import Flatten, tool

class Stay(BaseModel, strict=True):
    day: date
    rooms: tuple[int, int]
    guest: str = Field(validation_alias=AliasPath("guests", 0))
    is_free: SkipJsonSchema[bool] = False

@dataclass
class Bill:
    price: int
    total: int = field(default=0, init=False)

@tool
def flat(stay: Flatten[Stay], bill: Flatten[Bill]) -> str:
    "Book."
    return f"{stay.day.year} {stay.rooms} {stay.guest} {bill.total}"

@tool
def nested(stay: Stay, bill: Bill) -> str:
    "Book."
    return f"{stay.day.year} {stay.rooms} {stay.guest} {bill.total}"
"""


def test_every_field_that_is_shown_can_be_sent(freeze):
    tools, _ = freeze(SHOWN)
    stay, bill = {"day": "2030-01-02", "rooms": [1, 2], "guest": "ada"}, {"price": 1, "total": 5}
    assert tools.describe("openai")[0].parameters["properties"].keys() == {*stay, *bill}
    assert tools.call("flat", stay | bill) == "2030 (1, 2) ada 0"
    assert tools.call("nested", {"stay": stay, "bill": bill}) == "2030 (1, 2) ada 0"
    wrong = {"stay": stay | {"rooms": ["1", 2]}, "bill": bill | {"tip": 1}}
    assert tools.answer("nested", wrong).text.endswith(
        "stay.rooms[0]: Input should be a valid integer; bill.tip: no such field"
    )
