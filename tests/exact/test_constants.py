"""A value is constant only if nothing in the project can change it."""

import random
import textwrap

import pytest

CONFIG = """
SIZES = ["s", "m"]
TABLE = {"max": 5, "tags": ["a"]}
MAX = 5
class Base:
    LIMIT = 5
    KINDS = ["a"]
class Limits(Base):
    pass
"""
TOOL = """
from typing import Annotated, Literal
from pydantic import Field
from shop.config import MAX, SIZES, TABLE, Limits
def order(
    size: Literal[tuple(SIZES + TABLE["tags"] + Limits.KINDS)],
    count: Annotated[int, Field(le=MAX + TABLE["max"] + Limits.LIMIT)],
) -> str:
    '''Order.

    Args:
        size: The size.
        count: How many.
    '''
"""
IMPORTS = "from shop import config\nfrom shop.config import *\n"
AS_LIST = TOOL.replace("(SIZES +", "(list(SIZES) +")
KEPT = "class A:\n    def __init__(self):\n        self.sizes = {}"
CHANGES = {
    "method": "SIZES.append('l')",
    "item": "TABLE['max'] = 9",
    "nested": "def load():\n    TABLE['tags'].append('b')",
    "delete": "del SIZES[0]",
    "augment": "SIZES += ['l']",
    "alias": "mine = SIZES\nmine.reverse()",
    "bound-method": "add = SIZES.append\nadd('l')",
    "unbound-method": "list.append(SIZES, 'l')",
    "helper": "def grow(items):\n    items.append('l')\ngrow(SIZES)",
    "helper-keyword": "def grow(*, items):\n    items += ['l']\ngrow(items=SIZES)",
    "helper-varargs": "def grow(*all):\n    all[0].pop()\ngrow(SIZES)",
    "helper-elsewhere": "from .helpers import grow\ngrow(config.SIZES)",
    "returned": "def sizes():\n    return SIZES\nsizes().pop()",
    "default": "def grow(items=SIZES):\n    items.pop()",
    "in-a-container": "both = {'s': [SIZES]}\nboth['s'][0].pop()",
    "stored-through-alias": "a = []\nb = a\nb.append(SIZES)\na[0].pop()",
    "loop": "for each in (SIZES, []):\n    each.clear()",
    "values": "for each in TABLE.values():\n    each.clear()",
    "shallow-copy": "dict(TABLE)['tags'].pop()",
    "get": "TABLE.get('tags', []).pop()",
    "comprehension": "[each.pop() for each in [SIZES]]",
    "lambda": "(lambda items: items.pop())(SIZES)",
    "walrus": "(mine := SIZES).pop()",
    "capture": "match SIZES:\n    case mine:\n        mine.pop()",
    "instance": "class A:\n    def __init__(self, x):\n        self.x = x\nA(SIZES).x.pop()",
    "own-method": "class A:\n    def info(self, x):\n        x.pop()\na = A()\na.info(SIZES)",
    "library": "import random\nrandom.shuffle(SIZES)",
    "unknown-callee": "def run(hook):\n    hook(SIZES)",
    "module-attribute": "config.MAX = 9",
    "dotted": "import shop.config\nshop.config.MAX += 1",
    "module-passed": "def tune(module):\n    module.MAX = 9\ntune(config)",
    "setattr": "setattr(config, 'MAX', 9)",
    "setattr-method": "config.__setattr__('MAX', 9)",
    "patched": "from unittest import mock\nmock.patch.object(config, 'MAX', 9).start()",
    "sort-key": "sorted([SIZES], key=lambda each: each.pop())",
    "computed-setattr": "def load(key, value):\n    setattr(config, key, value)",
    "vars": "vars(config).update(MAX=9)",
    "sys-modules": "import sys\nsys.modules['shop.config'].MAX = 9",
    "getattr": "import shop\nfound = getattr(shop, 'config')\nsetattr(found, 'MAX', 9)",
    "dunder-import": "setattr(__import__('shop.config').config, 'MAX', 9)",
    "relative-vars": "import importlib\nvars(importlib.import_module('.config', 'shop')).clear()",
    "class-replaced": "config.Limits = object",
    "class-attribute": "Base.LIMIT = 9",
    "subclass-attribute": "Limits.LIMIT = 9",
    "through-self": "class A(Limits):\n    def add(self):\n        self.KINDS.append('b')",
    "through-super": "class A(Limits):\n    def add(self):\n        super().KINDS.pop()",
    "override": (
        "class A:\n    def take(self, x): ...\n    def run(self): self.take(SIZES)\n"
        "class B(A):\n    def take(self, x): x.pop()"
    ),
    "context-manager": "class A:\n    def __enter__(self): return SIZES\nwith A() as s: s.pop()",
    "getitem": "class A:\n    def __getitem__(self, key): return SIZES\nA()[0].pop()",
    "modules-get": "import sys\nsys.modules.get('shop.config').MAX = 9",
    "wrapped-without-end": "x = SIZES\nx = [x]\nx = {'a': x}\nx = {'b': x}\nhook(x)",
    "method-result": "class A:\n    def sizes(self): return SIZES\nA().sizes().pop()",
    "property": "class A:\n    @property\n    def sizes(self): return SIZES\nA().sizes.pop()",
    "unicode": "\uff33IZES.pop()",
    "module-to-a-method": "class A:\n    def tune(self, m): m.MAX = 9\nA().tune(config)",
    "module-kept": "class A:\n    def f(self):\n        self.c = config\n        self.c.MAX = 9",
    "class-of-an-instance": "type(Limits()).LIMIT = 9",
    "relative-lookup": "import importlib\nimportlib.import_module('.config', 'shop').MAX = 9",
    "setattr-of-builtins": "import builtins\nbuiltins.setattr (config, input(), 9)",
    "fromkeys": "dict.fromkeys('a', SIZES)['a'].pop()",
    "sum": "sum([[SIZES]], [])[0].pop()",
}
READS = {
    "builtins": "print(len(SIZES), sorted(TABLE), 's' in SIZES, f'{SIZES}', ', '.join(SIZES))",
    "copy": "mine = list(SIZES)\nmine.pop()\nother = SIZES[:] + ['l']\nother.sort()",
    "deep-copy": "import copy\ncopy.deepcopy(TABLE)['tags'].pop()",
    "top-of-copy": "mine = {**TABLE}\nmine['max'] = 9",
    "reading-helper": "def last(items):\n    return items[-1]\nlast(SIZES)",
    "immutable-item": "def run(hook):\n    hook(TABLE['max'], SIZES[0], MAX, *SIZES)",
    "keys": "def run(hook):\n    for key in TABLE:\n        hook(key)",
    "returned": "def sizes():\n    return {'sizes': SIZES}",
    "logged": "import json, logging\nlogging.getLogger().info('%s', SIZES)\njson.dumps(TABLE)",
    "logged-beside-a-variable": "def f(log, error):\n    log.error(error, SIZES)",
    "property": "class A:\n    @property\n    def sizes(self):\n        return SIZES",
    "library-object": "import httpx\nclient = httpx.Client()\nclient.post('', json=TABLE)",
    "library-base": (
        "from pydantic import BaseModel\n"
        "class A(BaseModel):\n    def __init__(self):\n        super().__init__(sizes=SIZES)"
    ),
    "raised": "def check():\n    raise ValueError(SIZES)",
    "shadowed": "def f(SIZES):\n    SIZES.pop()\n    TABLE = {}\n    TABLE['max'] = 1",
    "own-name": "MAX = 9",
    "foreign-namesake": "import openai\nopenai.MAX = 9",
    "namesakes": "from . import helpers\nclass A: ...\na = A()\nhelpers.MAX = A.MAX = a.MAX = 9",
    "instance-attribute": "class A(Limits):\n    def __init__(self):\n        self.LIMIT = 9",
    "sibling": "class A(Base):\n    @classmethod\n    def lift(cls):\n        cls.LIMIT = 9",
    "sorted": "def run(hook):\n    hook(sorted(TABLE, key=str), list(TABLE), max(SIZES, key=len))",
    "nested-loop": "for at, (key, each) in enumerate(TABLE.items()):\n    print(key, each)",
    "method-named-like-a-builtin": "class A:\n    def list(self):\n        return list(SIZES)",
    "mapped": "names = list(map(str, SIZES))",
    "pydantic": "import pydantic\nField = pydantic.Field(examples=SIZES)",
}


@pytest.fixture
def shop(project):
    helpers = "def grow(items):\n    items.insert(0, 'l')"
    files = {"__init__": "", "config": CONFIG, "tools": TOOL, "helpers": helpers}
    project.write({f"shop/{name}.py": text for name, text in files.items()})
    return project.configure(sources=["shop/tools.py"])


def errors(project):
    return [each["message"] for each in project.diagnostics() if each["severity"] == "error"]


@pytest.mark.parametrize("how", CHANGES)
def test_a_change_in_a_module_that_the_tool_never_imports(how, shop):
    found = errors(shop.write({"shop/plugin.py": IMPORTS + CHANGES[how]}))
    assert found
    assert all("is not constant" in each and "shop." in each for each in found)


@pytest.mark.parametrize("how", READS)
def test_a_harmless_read(how, shop):
    assert errors(shop.write({"shop/plugin.py": IMPORTS + READS[how]})) == []
    assert shop.records()["order"]["input_schema"]["properties"]["count"]["maximum"] == 15


@pytest.mark.parametrize(
    "code",
    [
        "def load():\n    global MAX\n    MAX = 9",
        "globals()['MAX'] = 9",
        "from .helpers import grow\ngrow(SIZES)\nSIZES = list(SIZES)",
        "def lift(cls):\n    cls.LIMIT = 9\n    return cls\n@lift\nclass Limits(Base): pass",
        "same = SIZES\nsame += ['l']",
        "KINDS = Base.KINDS\nKINDS += ['b']",
        "class Limits(Base):\n    @classmethod\n    def lift(cls):\n        cls.LIMIT = 9",
        "same = SIZES = ['s']\nsame.append('l')",
        "class A:\n    @classmethod\n    def lift(cls): cls.LIMIT = 9\n"
        "class Limits(A, Base):\n    LIMIT = 5",
        "class A:\n    def add(self): self.KINDS.pop()\nclass Limits(A, Base):\n    KINDS = ['a']",
        "if (MAX := input()): pass",
        "n = 5\nfor _ in 'ab':\n    MAX = n\n    n = 9",
        "try: pass\nexcept OSError as MAX: pass",
        "match input():\n    case MAX: pass",
        "from contextlib import suppress\nwith suppress(OSError):\n    input()\n    MAX = 9",
        "try:\n    import fast\n    from .big import MAX\nexcept ImportError: pass",
    ],
)
def test_a_change_in_the_defining_module(code, shop):
    assert errors(shop.write({"shop/config.py": CONFIG + code, "shop/big.py": "MAX = 9"}))


def test_a_list_that_is_extended_where_it_is_defined(shop):
    shop.write({"shop/config.py": CONFIG + "SIZES += ['l']"}).generate()
    size = shop.records()["order"]["input_schema"]["properties"]["size"]
    assert size["enum"] == ["s", "m", "l", "a"]


def test_a_change_through_a_re_export(shop):
    exported = "from .config import SIZES as ALL"
    assert errors(
        shop.write({"shop/__init__.py": exported, "run-me.py": "import shop\nshop.ALL.pop()"})
    )


def test_a_change_to_a_module_that_a_star_import_gives(shop):
    assert errors(shop.write({"plugin.py": "from shop import *\nconfig.MAX = 9"}))


def test_a_change_through_an_instance_that_another_module_makes(shop):
    shop.write({"made.py": IMPORTS + "limits = Limits()"})
    assert errors(shop.write({"plugin.py": "from made import limits\nlimits.KINDS.pop()"}))


@pytest.mark.parametrize(
    "code", ["from shop import config\ntune(config)", "from shop.config import Base\ntune(Base, 9)"]
)
def test_a_helper_in_a_third_module_that_assigns_attributes(code, shop):
    helper = "def tune(target, to=9):\n    for name in NAMES:\n        setattr(target, name, to)"
    assert not errors(shop.write({"tuning.py": helper}))
    assert errors(shop.write({"plugin.py": f"from tuning import tune\n{code}"}))


@pytest.mark.parametrize(
    ("giver", "user"),
    [
        ("from shop import config as c", "from giver import c\nc.MAX = 9"),
        (
            "from shop.config import Base\ndef get(): return Base",
            "import giver\ngiver.get().LIMIT = 9",
        ),
        (
            "import user\nfrom shop import config\ndone = user.tune(m=config)",
            "def tune(m): m.MAX = 9",
        ),
    ],
)
def test_an_assignment_in_a_file_that_never_names_the_module(giver, user, shop):
    assert not errors(shop.write({"giver.py": giver}))
    assert errors(shop.write({"user.py": user}))


def test_a_helper_s_result_goes_back_only_to_the_call_that_gave_it(shop):
    same = "def same(items):\n    kept = items\n    return kept\n"
    assert not errors(shop.write({"plugin.py": f"{IMPORTS}{same}len(same(SIZES))\nsame([]).pop()"}))
    assert errors(shop.write({"plugin.py": f"{IMPORTS}{same}same(same(SIZES)).pop()"}))


def test_modules_that_import_each_other_are_not_followed_in_circles(shop):
    names = [f"part{number}" for number in range(6)]
    code = f"from shop import config, {', '.join(names)}\nprint({', '.join(names)})"
    shop.write({"shop/config.py": CONFIG + "def late():\n    from shop.part0 import config"})
    assert not errors(shop.write({f"shop/{name}.py": code for name in names}))


def test_a_test_may_patch_a_constant(shop):
    assert not errors(shop.write({"tests/helper.py": IMPORTS + "config.MAX = 9"}))


def test_a_cached_build_follows_a_far_module(shop, monkeypatch):
    from toolfreeze.build import workers

    assert not errors(shop)
    assert errors(shop.write({"far.py": IMPORTS + "SIZES.pop()"}))
    assert not errors(shop.write({"far.py": IMPORTS + "print(SIZES)"}))
    with monkeypatch.context() as patch:
        patch.delattr(workers, "freeze")
        assert not errors(shop.write({"far.py": IMPORTS + "print(len(SIZES))"}))
    assert errors(shop.write({"far.py": IMPORTS + "config.MAX = 1"}))
    (shop.folder / "far.py").unlink()
    assert not errors(shop)


WRAPPERS = [
    "{}", "[{}][0]", "{{'k': {}}}['k']", "({},)[-1]", "same({})", "Box({}).item", "(None or {})",
    "next(iter([{}]))", "[x for x in [{}]][0]", "(lambda: {})()", "dict(k={}).get('k')",
    "list({})", "{}[:]", "{}.copy()", "[*{}]", "sorted({})", "([] + {})",
]  # fmt: skip
USES = ["{}.append('x')", "{}[0] = 'x'", "grow({})", "v = {}\nv += ['x']", "len({})", "same({})"]
PRELUDE = """
class Box:
    def __init__(self, item):
        self.item = item
def same(value):
    return value
def grow(items):
    items.append('x')
"""


@pytest.mark.parametrize("seed", range(60))
def test_random_code_is_refused_whenever_python_changes_the_value(seed, shop):
    chance = random.Random(seed)
    value = chance.choice(["SIZES", "TABLE['tags']", "Limits().KINDS"])
    for wrapper in chance.choices(WRAPPERS[: chance.choice([11, 17])], k=chance.randint(1, 3)):
        value = wrapper.format(value)
    code = PRELUDE + chance.choice(USES).format(value)
    names = {}
    exec(textwrap.dedent(CONFIG) + code, names)
    is_changed = names["SIZES"] + names["TABLE"]["tags"] + names["Base"].KINDS != [*"smaa"]
    found = errors(shop.write({"shop/plugin.py": IMPORTS + code}))
    assert found or not is_changed, code
    # Code that changes nothing is refused only for a use that is not a known read.
    if "'x'" not in code.removeprefix(PRELUDE) and "\ngrow(" not in code:
        assert all("use a tuple" in each for each in found), code


WAYS_IN = [
    ("import shop.config", "shop.config"),
    ("import os, shop.config as c", "c"),
    ("from.import config", "config"),
    ("from shop import (\n    helpers,  # first (always)\n    config,\n)", "config"),
    ("from shop \\\n    import config as c", "c"),
    ("# We import (late\nfrom shop import config", "config"),
    ("from shop.giver import c", "c"),
    ("from shop.giver import *", "config"),
    ("from shop import giver", "giver.config"),
    ("from shop.starred import c", "c"),
]
ASSIGNMENTS = [
    "{0}.{1} = 9", "{0}.{1}: int = 9", "(\n    {0}.{1},\n    a,\n) = 9, 1", "({0}  # x\n .{1}) = 9",
    "for {0}.{1} in [9]: pass", "setattr(\n    {0},\n    '{1}',\n    9,\n)",
    "for name in ['{1}']: setattr({0}, name, 9)",
]  # fmt: skip
HANDOVERS = [
    "go({})", "go(value={})", "done = go(\n    {},\n)", "for each in [{}]: go(each)",
    "def run(key):\n    go({{0: 0, key: {}}}[key])",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(60))
def test_an_assignment_is_found_however_it_is_imported_and_laid_out(seed, shop):
    chance = random.Random(seed)
    imports, value = chance.choice(WAYS_IN)
    holder, name = chance.choice([("", "most"), (".Base", "least")])
    assignment = chance.choice(ASSIGNMENTS)
    in_helper = textwrap.indent(assignment.format("value", name), "    ")
    handover = "from shop.setter import go\n" + chance.choice(HANDOVERS).format(value + holder)
    code = chance.choice([handover, assignment.format(value + holder, name)])
    files = {
        "shop/config.py": CONFIG.replace("MAX", "most").replace("LIMIT", "least"),
        "shop/tools.py": TOOL.replace("MAX", "most").replace("LIMIT", "least"),
        "shop/giver.py": "from shop import config, config as c",
        "shop/starred.py": "from .giver import *",
        "shop/setter.py": f"def go(value):\n{in_helper}",
    }
    assert not errors(shop.write(files))
    assert errors(shop.write({"shop/plugin.py": f"{imports}\n{code}"})), code


@pytest.mark.parametrize(
    "remedy",
    [
        {"shop/config.py": CONFIG.replace('["s", "m"]', '("s", "m")'), "shop/tools.py": AS_LIST},
        {"shop/plugin.py": IMPORTS + "import copy\n" + KEPT.format("copy.deepcopy(SIZES)")},
    ],
)
def test_the_remedy_for_a_read_that_is_not_known(remedy, shop):
    (found,) = errors(shop.write({"shop/plugin.py": IMPORTS + KEPT.format("SIZES")}))
    assert "shop.plugin:A.__init__" in found
    assert "use a tuple" in found
    assert not errors(shop.write(remedy))


def test_a_file_that_does_not_import_a_constant_is_not_parsed(shop, monkeypatch):
    from toolfreeze.source import parse

    parsed, parse_module = [], parse.parse_module
    monkeypatch.setattr(
        parse, "parse_module", lambda t, *a: parsed.append(t.text) or parse_module(t, *a)
    )
    far = "config = SIZES = []\nSIZES.append(1)\nsetattr(config, 'MAX', 1)"
    assert not errors(shop.write({"far.py": far}))
    assert any("class Limits" in each for each in parsed)
    assert not any("setattr" in each for each in parsed)


@pytest.mark.parametrize(
    "files",
    [
        {"shop/plugin.py": "from .tools import order\norder.__doc__ = 'Buy.'"},
        {"shop/tools.py": TOOL + "def _fill(f):\n    f.__doc__ = 'Buy.'\n_fill(order)"},
    ],
)
def test_a_docstring_that_is_changed(files, shop):
    (found,) = shop.write(files).diagnostics()
    assert "order.__doc__ is not constant" in found["message"]


def test_a_flag_that_an_optional_import_sets(shop):
    code = "try:\n    from . import fast\nexcept ImportError:\n    MAX = 9"
    assert errors(shop.write({"shop/config.py": CONFIG + code, "shop/fast.py": "import numpy"}))
