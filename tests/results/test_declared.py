"""The declared return type governs what a model is sent."""

import copy
import json
import pickle
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from chat import either_run, response, run_sync
from projects import CHECKOUT, Project

TYPES = """
import collections.abc as abc, contextlib, datetime, functools, sqlite3, types
from dataclasses import dataclass, field
from typing import *
from pydantic import *
from pydantic import v1
from pydantic.alias_generators import to_camel
from toolfreeze import Image, tool

class User(BaseModel):
    name: str

class Stored(User):
    password: str = "SECRET"

class Pet(BaseModel):
    legs: int

class Team(BaseModel):
    lead: User | Pet
    size: int = 1

class Node(BaseModel):
    user: User
    below: list["Node"] = []

class Row(TypedDict):
    name: str

@dataclass
class Account:
    name: str
    token: Annotated[str, Field(exclude=True)] = "SECRET"

@dataclass
class Point:
    x: int

@dataclass
class Marked(Point):
    mark: str = "SECRET"

@dataclass
class Login:
    __pydantic_config__ = ConfigDict(
        alias_generator=to_camel, ser_json_timedelta="float", ser_json_bytes="hex",
        ser_json_inf_nan="strings",
    )
    pass_word: SecretStr
    took: datetime.timedelta = datetime.timedelta(seconds=2)
    raw: bytes = b"\\xff"
    top: float = float("inf")

class Card(BaseModel):
    number: str

    @field_serializer("number", mode="wrap")
    def _last(self, number, handler):
        return handler(number)[-2:]

    @computed_field
    def holder(self) -> User:
        return ada

T = TypeVar("T")

class Page(BaseModel, Generic[T]):
    items: list[T]

@dataclass
class Box(Generic[T]):
    item: T

class Anonymous(User):
    name: str = Field("SECRET", exclude=True)

class Initial(User):
    @field_serializer("name")
    def _first(self, name):
        return name[0]

class Redacted(User):
    @model_serializer
    def _whole(self):
        return {"name": "***"}

class Shy(User):
    name: str = Field("SECRET", exclude_if=bool)

@dataclass
class Unplaced(Point):
    x: Annotated[int, Field(exclude=True)]

class Pair(NamedTuple):
    user: User
    n: int

class Options(TypedDict, total=False):
    name: str

def sql_row():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    with contextlib.closing(connection):
        return connection.execute("select 'ada' as name, 'SECRET' as password").fetchone()

@dataclass
class Index:
    # Pydantic refuses this type, since it cannot make a default User.
    users: DefaultDict[str, User]

class Old(v1.BaseModel):
    name: str
    token: str = v1.Field("SECRET", exclude=True)

class OldStored(Old):
    password: str = "SECRET"

class OldTeam(v1.BaseModel):
    members: list[Old]

class Part(BaseModel, serialize_by_alias=False):
    part_no: str = Field(alias="PartNo")

@dataclass
class Rule:
    action: Literal["include", "exclude"]

@dataclass
class Quiet:
    token: str = field(default="SECRET", metadata={"exclude": True})

class Opaque:
    def __str__(self):
        return "opaque"

Masked = Annotated[str, PlainSerializer(lambda value: "****")]
ada = Stored(name="ada")
record = types.SimpleNamespace(name="ada", password="SECRET")
"""
ADA = {"name": "ada"}
LEGS = {"lead": {"legs": 1}, "size": 1}
SENT = [
    ("User", "ada", ADA),
    ("User | None", "ada", ADA),
    ("User | None", "None", None),
    ("Union[Any, User]", "ada", ADA),
    ("dict[str, Any] | User", "ada", ADA),
    ("User | dict[str, Any]", "{'name': 'ada', 'n': 1}", {"name": "ada", "n": 1}),
    ("list[User]", "[ada]", [ADA]),
    ("Sequence[User]", "(ada,)", [ADA]),
    ("Iterator[User]", "iter([ada])", [ADA]),
    ("abc.Generator[User, None, None]", "(each for each in [ada])", [ADA]),
    ("dict[int, tuple[User, int]]", "{1: (ada, 2)}", {"1": [ADA, 2]}),
    ("Team", "Team(lead=ada)", {"lead": ADA, "size": 1}),
    (
        "Node",
        "Node(user=ada, below=[Node(user=ada)])",
        {"user": ADA, "below": [{"user": ADA, "below": []}]},
    ),
    ("Row", "{'name': 'ada', 'password': 'SECRET'}", ADA),
    ("Row | Pet", "{'name': 'ada', 'password': 'SECRET'}", ADA),
    ("Point", "Marked(1)", {"x": 1}),
    ("Account", "Account('ada')", ADA),
    ("object", "{'a': Account('ada')}", {"a": ADA}),
    ("list[Masked]", "['SECRET']", ["****"]),
    (
        "Login",
        "Login('SECRET')",
        {"passWord": "**********", "took": 2.0, "raw": "ff", "top": "Infinity"},
    ),
    ("Card", "Card(number='SECRET42')", {"number": "42", "holder": ADA}),
    ("SerializeAsAny[Point]", "Marked(1, 'shown')", {"x": 1, "mark": "shown"}),
    ("DefaultDict[str, User]", "{'a': ada}", {"a": ADA}),
    ("Index", "Index({'a': ada})", {"users": {"a": ADA}}),
    ("Pair", "Pair(ada, 1)", [ADA, 1]),
    ("ChainMap[str, User]", "{'a': ada}", {"a": ADA}),
    ("types.MappingProxyType[str, User]", "types.MappingProxyType({'a': ada})", {"a": ADA}),
    ("abc.ValuesView[User]", "{'a': ada}.values()", [ADA]),
    ("abc.ItemsView[str, User]", "{'a': ada}.items()", [["a", ADA]]),
    ("User | dict[str, Any]", "{'a': ada}", {"a": ADA}),
    # What a subclass hides stays hidden.
    ("User", "Redacted(name='SECRET')", {"name": "***"}),
    ("User", "Shy()", {}),
    ("Point", "Unplaced(1)", {}),
    ("Page", "Page[User](items=[ada])", {"items": [ADA]}),
    ("User", "Anonymous()", {}),
    ("User", "Initial(name='SECRET')", {"name": "S"}),
    # A dict or a row stands for the class.
    ("User", "{'name': 'ada', 'password': 'SECRET'}", ADA),
    ("list[User]", "[record, ada]", [ADA, ADA]),
    ("User", "ada.model_dump_json()", ADA),
    ("list[User]", "[ada.model_dump_json()]", ['{"name":"ada"}']),
    ("dict[str, list[User]]", "{'a': f'[{ada.model_dump_json()}]'}", {"a": '[{"name":"ada"}]'}),
    ("User", "' ' + ada.model_dump_json()", ADA),
    ("list[Old]", "[OldStored(name='ada').json()]", ['{"name":"ada"}']),
    ("dict[str, User]", "{'user': ada, 'status': 'ok'}", {"user": ADA, "status": "ok"}),
    ("Pet | User", "record", ADA),
    ("Row", "record", ADA),
    ("tuple[Row, User]", "sql_row(), sql_row()", [ADA, ADA]),
    ("Account", "record", ADA),
    ("Team", "Team.model_construct(lead=vars(record))", {"lead": ADA, "size": 1}),
    # Models of pydantic 1.
    ("Old", "OldStored(name='ada')", ADA),
    ("Old | None", "{'name': 'ada', 'password': 'SECRET'}", ADA),
    ("list[OldTeam]", "[OldTeam(members=[OldStored(name='ada')])]", [{"members": [ADA]}]),
    ("dict", "{'a': Old(name='ada')}", {"a": ADA}),
    # Aliases are used unless the class says otherwise.
    ("Part", "Part(PartNo='k')", {"part_no": "k"}),
    ("Any", "[Part(PartNo='k')]", [{"part_no": "k"}]),
    # One odd value among plain ones.
    ("list[User]", "[User(name='ada'), Anonymous()]", [ADA, {}]),
    ("Any", "[Team(lead=Pet(legs=1)), Team(lead=Shy())]", [LEGS, {"lead": {}, "size": 1}]),
    ("Any", "[Point(1), Unplaced(1)]", [{"x": 1}, {}]),
    ("Box", "Box([Account('ada')])", {"item": [ADA]}),
    ("dict", "{'a': Rule('exclude')}", {"a": {"action": "exclude"}}),
    ("dict", "{'a': Quiet()}", {"a": {}}),
    # The annotation is loose, or wrong in a way that hides nothing.
    ("str", "7", 7),
    ("dict", "Pet(legs=4)", {"legs": 4}),
    ("BaseModel", "Pet(legs=4)", {"legs": 4}),
    ("Opaque | User", "Opaque()", "opaque"),
    ("tuple[Opaque, User]", "[Opaque(), ada]", ["opaque", ADA]),
    ("Point", "Marked(1.5)", {"x": 1.5}),
    ("Pet | Point", "Marked(None)", {"x": None}),
    (
        "dict[str, list[Point]]",
        "{'a': iter([Marked(1), Marked(None)])}",
        {"a": [{"x": 1}, {"x": None}]},
    ),
    ("Row", "{}", {}),
    ("User", "None", None),
    ("User", "{'error': 'no such user'}", {"error": "no such user"}),
    ("Options", "{'error': 'no such user'}", {"error": "no such user"}),
    ("User", "{'error': 'timed out', 'token': 'SECRET'}", {"error": "timed out"}),
    ("str", "{'error': 'timed out', 'token': 'SECRET'}", {"error": "timed out"}),
    ("list[str]", "[{'error': 'none'}]", [{"error": "none"}]),
    ("None", "True", True),
    ("list[int]", "(1, 2)", [1, 2]),
    ("dict[str, int]", "{'a': {'b': 1}}", {"a": {"b": 1}}),
    ("list[Card]", "[{'message': 'none'}]", [{"message": "none"}]),
    ("list[Card]", "['none']", ["none"]),
    ("User", "False", False),
    ("User", "[]", []),
    ("User", "[ada]", [ADA]),
    ("list[User]", "ada", ADA),
    ("list[User]", "{'users': [ada], 'count': 1}", {"users": [ADA], "count": 1}),
    ("Team", "{'size': 2}", {"size": 2}),
    ("'Missing[int]'", "{'n': 1}", {"n": 1}),
    ("'missing.Pet'", "Pet(legs=4)", {"legs": 4}),
]
WITHHELD = [
    ("User", "{'password': 'SECRET'}"),
    ("Row", "{'password': 'SECRET'}"),
    ("Pet", "ada"),
    ("Pet | str", "ada"),
    ("Pet | Point", "record"),
    ("list[User]", "{'a': vars(record)}"),
    ("User", "[record]"),
    ("Box[User]", "[Box(ada)]"),
    ("User", "{'error': 'failed', 'row': vars(record)}"),
    ("Options", "{'password': 'SECRET'}"),
    ("Account", "{'token': 'SECRET'}"),
    ("Card", "[{'number': 'SECRET'}]"),
    ("Card", "{'error': 'declined', 'number': ['SECRET']}"),
    ("list[Masked]", "'SECRET'"),
    ("list[Pet] | list[str]", "[ada]"),
    ("'Missing'", "ada"),
    ("'Missing'", "{'a': iter([ada])}"),
    ("'Missing'", "{'a': ada}.values()"),
    ("str", "['ada'], ['SECRET']"),
    ("None", "ada"),
    ("str", "ada"),
    ("str", "vars(record)"),
    ("str | None", "sql_row()"),
    ("int", "('ada', 'SECRET')"),
    ("list[str]", "[vars(record)]"),
    ("Iterator[str]", "iter([ada])"),
    ("dict[str, str]", "{'a': ada}"),
    ("Point", "Point(vars(record))"),
    ("Rule", "Rule(ada)"),
    ("Any", "[Point(ada)]"),
    ("User", "('ada', 'SECRET')"),
    ("list[User]", "('ada', 'SECRET')"),
    ("list[Row] | None", "sql_row()"),
    ("Pet", "ada.model_dump_json()"),
    ("list[Pet]", "[ada.model_dump_json()]"),
    ("User", "[ada.model_dump_json()]"),
    ("list[Card]", "[ada.model_dump_json()]"),
    ("Team", "{'size': 'SECRET', 'error': 'timed out'}"),
    ("tuple[User, ...]", "sql_row()"),
    ("dict[str, User]", "vars(record)"),
    ("dict[str, User]", "{'name': None, 'password': 'SECRET'}"),
    ("User", "['ada', 'SECRET']"),
    ("list[User]", "[['ada', 'SECRET']]"),
    ("dict[str, User]", "{'a': ['ada', 'SECRET']}"),
    ("list[Pet | int]", "[ada.model_dump_json()]"),
    ("User", "ada.model_dump_json().encode()"),
    ("Card", """'{"number": "42", "holder": {"name": "ada", "number": "SECRET"}}'"""),
    ("Old", "ada"),
    ("Old", "OldStored(name='ada').json()"),
]


def tools_for(cases):
    return TYPES + "".join(
        f"\n@tool\ndef t{n}() -> {hint}:\n    'Give.'\n    return {value}\n"
        for n, (hint, value, *_) in enumerate(cases)
    )


@pytest.fixture
def marked(freeze):
    return lambda source: freeze(source, discover="marked")


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"])
def test_a_result_has_the_fields_of_its_type(marked, header):
    tools, _ = marked(header + tools_for(SENT))
    results = run_sync(tools, *[f"t{n}" for n in range(len(SENT))])
    wrong = [
        (case, result.text)
        for case, result in zip(SENT, results, strict=True)
        if not result.ok or json.loads(result.text) != case[2]
    ]
    assert not wrong
    assert "SECRET" not in results.to_json()


def test_a_value_that_does_not_fit_is_withheld(marked):
    tools, _ = marked(tools_for(WITHHELD))
    results = run_sync(tools, *[f"t{n}" for n in range(len(WITHHELD))])
    for case, result in zip(WITHHELD, results, strict=True):
        assert "ran, but its result was withheld" in result.text, case
        assert result.value is not None
    assert "SECRET" not in results.to_json()


def test_text_is_masked_or_passed_as_text(marked):
    cases = [
        ("Masked", "'SECRET'"),
        ("User", "'no such user'"),
        ("tuple[Image, User]", "Image(b'', 'image/png'), ada"),
        ("User", "'[none]'"),
    ]
    results = run_sync(marked(tools_for(cases))[0], "t0", "t1", "t2", "t3")
    assert [each.text for each in results] == ["****", "no such user", '{"name":"ada"}', "[none]"]
    assert len(results[2].images) == 1


THREAD = """
from typing import Any
from pydantic import BaseModel, Field
from toolfreeze import tool

class Post(BaseModel):
    email: str = ""
    reply: "Post | None" = None

class Stored(Post):
    email: str = Field("SECRET", exclude=True)

class Loose(BaseModel):
    reply: Any
    size: int

@tool
def hiding() -> Post:
    "Give."
    post = None
    for _ in range(40):
        post = Stored(reply=post)
    return post

@tool
def inexact() -> Loose:
    "Give."
    post = None
    for _ in range(40):
        post = Loose.model_construct(reply=post, size=0.5)
    return post
"""


def test_the_work_does_not_double_at_each_level_of_a_result(marked):
    hiding, inexact = run_sync(marked(THREAD)[0], "hiding", "inexact")
    assert hiding.text == '{"reply":' * 40 + "null" + "}" * 40
    assert inexact.text == '{"reply":' * 40 + "null" + ',"size":0.5}' * 40


KINDS = """
def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

@tool(cacheable=True)
def cached() -> User:
    "Give."
    return ada

@tool
@logged
async def wrapped() -> User:
    "Give."
    return ada

@tool
async def streamed() -> AsyncIterator[User]:
    "Give."
    yield ada

class Service:
    @tool
    def method(self) -> User:
        "Give."
        return ada

    @tool
    @classmethod
    def of_class(cls) -> User:
        "Give."
        return ada

def make():
    class Local(BaseModel):
        name: str

    class More(Local):
        password: str

    @tool
    def nested() -> "Local":
        "Give."
        return More(name="ada", password="SECRET")

    return nested

def make_service():
    class LocalService:
        @tool
        def local(self):
            "Give."
            return User(name="ada")

    return LocalService()
"""


@either_run
def test_every_kind_of_tool_obeys(marked, run):
    tools, module = marked(TYPES + KINDS)
    tools = tools.bind(module.Service(), module.make_service()).attach(module.make()).prefixed("a_")
    for _ in range(2):
        results = run(tools, *tools.names())
        assert {result.text.strip("[]") for result in results} == {'{"name":"ada"}'}
    assert tools.call("a_method") is module.ada


def test_a_result_from_another_process_obeys(marked):
    tools, module = marked(tools_for([("User", "ada")]))
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        (result,) = tools.run(response("t0"), executor=pool)
    assert (result.text, result.value) == ('{"name":"ada"}', module.ada)


def test_a_copy_of_a_result_obeys(marked):
    (result,) = run_sync(marked(tools_for([("list[Masked]", "['SECRET']")]))[0], "t0")
    for made in (copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert made.with_value(made.value).text == '["****"]'


def test_a_hooks_value_obeys_as_far_as_it_fits(marked):
    tools, _ = marked(tools_for([("list[User]", "[ada, ada]")]))
    for change, text in [
        (lambda users: users[:1], '[{"name":"ada"}]'),
        (lambda users: {"first": users[0]}, '{"first":{"name":"ada"}}'),
        (lambda users: "redacted", "redacted"),
    ]:
        hooked = tools.with_hooks(after=lambda r, change=change: r.with_value(change(r.value)))
        assert run_sync(hooked, "t0")[0].text == text


LATE = """
from __future__ import annotations
from dataclasses import dataclass
from typing import TYPE_CHECKING
from toolfreeze import tool

if TYPE_CHECKING:
    import late_types
    from late_types import Row, User as Public
    from not_installed import Stub

@dataclass
class Page:
    rows: list[Row]

@tool
def user() -> Public:
    "Give."
    from late_types import ada
    return ada

@tool
def page() -> Page:
    "Give."
    return Page([{"name": "ada", "password": "SECRET"}])

@tool
def masked() -> late_types.Masked:
    "Give."
    return "SECRET"

@tool
def stub() -> Stub:
    "Give."
    return {"n": 1}
"""


def test_names_imported_for_type_checkers_count(marked, project):
    project.write({"late_types.py": TYPES})
    results = run_sync(marked(LATE)[0], "user", "page", "masked", "stub")
    assert [result.text for result in results] == [
        '{"name":"ada"}',
        '{"rows":[{"name":"ada"}]}',
        "****",
        '{"n":1}',
    ]
    del sys.modules["late_types"]


def test_the_output_schema_serves_where_the_type_cannot_be_found(marked):
    tools, module = marked("""
        from typing import TypedDict
        from toolfreeze import tool

        def make():
            class Row(TypedDict):
                name: str

            @tool
            def rows(fits: bool) -> "list[Row | None]":
                "Give."
                return [{"name" if fits else "other": "ada", "password": "SECRET"}, None]

            return rows
    """)
    calls = [("rows", {"fits": fits}) for fits in (True, False)]
    fitting, other = run_sync(tools.attach(module.make()), *calls)
    assert fitting.text == '[{"name":"ada"},null]'
    assert "withheld" in other.text


def test_a_package_of_format_1_obeys(tmp_path):
    shutil.copytree(CHECKOUT / "tests/formats/1/pending", tmp_path, dirs_exist_ok=True)
    printed = Project(tmp_path).python(f"""
        import bank, pydantic, typing
        from generated import tools
        masked = typing.Annotated[int, pydantic.PlainSerializer(lambda value: -1)]
        bank.balance.__annotations__["return"] = masked
        print(tools.run({response("balance")!r})[0].text)
    """)
    assert printed == "-1\n"


def test_plain_results_do_not_import_pydantic(project):
    source = """
        from __future__ import annotations
        from dataclasses import dataclass

        def word() -> str:
            "Give."
            return "a"

        def words() -> list[str] | None:
            "Give."
            return ["a"]
    """
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    printed = project.python(f"""
        import sys
        from generated import tools
        print([each.text for each in tools.run({response("word", "words")!r})])
        print("pydantic" in sys.modules)
    """)
    assert printed == """['a', '["a"]']\nFalse\n"""


DECORATED = """
import functools
from pydantic import BaseModel
from toolfreeze import Injected, tool

class User(BaseModel):
    name: str

def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper

@tool
@logged
def text(value: Injected[object]) -> str:
    "Give."
    return value

@tool
@logged
def user(value: Injected[object]) -> User:
    "Give."
    return value
"""


def test_a_decorator_lets_out_only_an_envelopes_payload_and_status(freeze):
    tools, _ = freeze(DECORATED, discover="marked")

    def sent(name, value):
        return tools.bind(value=value).answer(name).text

    for name in ("text", "user"):
        assert "withheld" in sent(name, {"id": 1, "hash": "secret"})
        assert "withheld" in sent(name, {"data": {"id": 1, "hash": "secret"}})
        assert sent(name, {"ok": True, "result": "a", "hash": "s"}) == '{"ok":true,"result":"a"}'
    assert sent("user", {"data": {"name": "a", "hash": "s"}}) == '{"data":{"name":"a"}}'
