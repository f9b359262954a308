"""A name means what it would mean on import, or the tool is refused."""

import textwrap

import pytest

TOOL = "\ndef f(x: Key) -> int:\n    'F.'\n"
KEYS = {"app/keys.py": "Key = int\n_Other = str", "app/__init__.py": ""}

FOLLOWED = {
    "relative": ("from .keys import Key", {}),
    "module": ("from . import keys\nKey = keys.Key", {}),
    "dotted": ("import app.keys\nKey = app.keys.Key", {}),
    "aliased": ("import app.keys as k\nKey = k.Key", {}),
    "star": ("Key = str\nfrom app.keys import *", {}),
    "star-with-all": ("Key = int\nfrom .few import *", {"app/few.py": "__all__ = []\nKey = str"}),
    "re-export": ("from app import Key", {"app/__init__.py": "from .keys import *"}),
    "cycle": ("from .b import Key\nBase = int", {"app/b.py": "from .t import Base as Key"}),
    "namespace-package": ("from space.deep.k import Key", {"space/deep/k.py": "Key = int"}),
    "rebound-later": ("Key = int", {}),
    "decided-branch": ("NEW = True\nif NEW:\n    Key = int\nelse:\n    Key = str", {}),
    "agreeing-branches": ("if flag():\n    Key = int\nelse:\n    from .keys import Key", {}),
    "version": (
        "import sys\nif sys.version_info < (3, 9):\n    Key = str\nelse:\n    Key = int",
        {},
    ),
    "fallback": ("try:\n    from .keys import Key\nexcept ImportError:\n    Key = str", {}),
}
REFUSED = {
    "undefined": ("", "TF202"),
    "not-exported": ("from .keys import Missing as Key", "TF202"),
    "self-import": ("from .t import Key", "TF202"),
    "third-party": ("from numpy import ndarray as Key", "TF202"),
    "computed": ("Key = load_type()", "TF202"),
    "changed": (
        """
        from typing import Literal
        K = ["a"]
        K.append("b")
        Key = Literal[*K]
        """,
        "TF202",
    ),
    "remade": (
        """
        from pydantic import *
        def _partial(cls):
            return create_model("P")
        @_partial
        class Key(BaseModel): ...
        """,
        "TF203",
    ),
    "edited": (
        """
        from pydantic import *
        class Key(BaseModel):
            a: int
        Key.model_fields["a"].default = 1
        """,
        "TF203",
    ),
    "own-values": (
        """
        import enum
        class Key(enum.Enum):
            A = 1, 2
            def __init__(self, a, b):
                self._value_ = b
        """,
        "TF203",
    ),
    "environment": (
        """
        import os
        Key = int
        if os.getenv("A"):
            Key = str
        """,
        "TF204",
    ),
    "platform": (
        """
        import sys
        if sys.platform == "win32":
            Key = str
        else:
            Key = int
        """,
        "TF204",
    ),
    "version": (
        """
        import sys
        Key = int
        if sys.version_info >= (3, 12):
            Key = str
        """,
        "TF204",
    ),
    "optional-package": (
        """
        try:
            from fast import Key
        except ImportError:
            Key = str
        """,
        "TF204",
    ),
}


@pytest.mark.parametrize("how", FOLLOWED)
def test_followed(how, project):
    head, files = FOLLOWED[how]
    project.write({**KEYS, **files, "app/t.py": f"{head}{TOOL}Key = bytes"})
    project.configure(sources=["app/t.py"]).generate()
    assert project.records()["f"]["input_schema"]["properties"] == {"x": {"type": "integer"}}


@pytest.mark.parametrize("how", REFUSED)
def test_refused(how, project):
    head, code = REFUSED[how]
    project.write({**KEYS, "app/t.py": textwrap.dedent(head) + TOOL}).configure(
        sources=["app/t.py"]
    )
    assert [(each["code"], each["tool"]) for each in project.diagnostics()] == [(code, "app.t:f")]


def test_an_unknown_type_shows_its_route(project):
    source = """
        from bson import ObjectId
        from pydantic import BaseModel
        class Owner(BaseModel):
            id: ObjectId
        class Key(BaseModel):
            owners: list[Owner]
        def f(x: Key) -> int:
            'F.'
    """
    (found,) = project.write({"t.py": source}).configure(sources=["t.py"]).diagnostics()
    assert found["message"].startswith("parameter x > Key.owners > Owner.id: bson.ObjectId")
    assert "`types`" in found["message"]
