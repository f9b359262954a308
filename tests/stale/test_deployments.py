"""However it is shipped, sound output runs and stale output does not."""

import compileall
import importlib
import shutil
import sys
from unittest import mock

import pytest
from hatchling.builders.wheel import WheelBuilder

from projects import CHECKOUT, Project
from shipping.installs import uv
from stale.sample import FILES, SETTINGS, edited, importable, refused
from toolfreeze import BaseToolError

TIGHTER = edited(FILES, "limits", "MOST = 50", "MOST = 5")
CONFIRMED = edited(
    FILES, "tools", "@tool\ndef paint", "@tool(requires_confirmation=True)\ndef paint"
)
CALL_REFUND = "import stale_frozen; print(stale_frozen.tools.answer('refund').text)"


@pytest.fixture
def shop(project):
    project.write(FILES).configure(**SETTINGS).generate()
    return project


def saved_on_windows(files):
    return {path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in files.items()}


@pytest.mark.parametrize("zipped", [False, True])
def test_crlf_and_a_bom_in_a_folder_or_a_zip(shop, zipped, tmp_path_factory):
    for files, stale in ((FILES, set()), (TIGHTER, {"add", "refund"})):
        path = shop.write(saved_on_windows(files)).folder
        if zipped:
            path = shutil.make_archive(tmp_path_factory.mktemp("zip") / "app", "zip", path)
        with importable(path):
            assert refused() == stale


def test_a_standalone_package_under_oo(project):
    project.write(FILES).configure(**SETTINGS, standalone=True).generate()
    command = (sys.executable, "-OO", "-B", "-c", CALL_REFUND)
    assert project.run(*command).stdout == "refunded 1\n"
    assert "refund is stale" in project.write(TIGHTER).run(*command).stdout


@pytest.mark.parametrize(
    ("files", "stale"),
    [
        (FILES, ""),
        (CONFIRMED, "paint"),
        (edited(FILES, "tools", "timeout=WAIT", "timeout=3"), "refund"),
        (edited(FILES, "tools", "@tool(timeout=WAIT)", "@tool"), "refund"),
        (edited(FILES, "tools", "user: str", "user: Injected[str]"), "refund"),
        (TIGHTER, "add refund"),
        (edited(FILES, "tools", "user: str", "user: int"), "refund"),
        (edited(FILES, "limits", '"red", "green"', '"red"'), "paint"),
        (edited(FILES, "tools", "self, count", "self, number"), "add"),
        (edited(FILES, "tools", "price(size", "price(item: str = '', size"), "price"),
    ],
)
def test_bytecode_alone(shop, files, stale):
    shop.write(files)
    compileall.compile_dir(shop.folder, legacy=True, quiet=2, optimize=2)
    for path in shop.folder.rglob("*.py"):
        path.unlink()
    with importable(shop.folder):
        assert refused() == set(stale.split())


def without_source(project, path):
    compileall.compile_file(project.folder / path, legacy=True, quiet=2)
    (project.folder / path).unlink()


def test_without_source_a_tool_with_classes_is_held_to_its_live_bounds(project):
    source = """
        from pathlib import PurePath
        from pydantic import Field
        def read(path: PurePath, lines: int = Field(1, le=100)) -> int:
            "Read."
            return lines
    """
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    without_source(project.write({"app.py": source.replace("100", "10")}), "app.py")
    fitting, too_many = project.python("""
        from generated import tools
        for lines in (10, 11):
            print(tools.answer("read", {"path": "a", "lines": lines}).text)
    """).splitlines()
    assert fitting == "10"
    assert "less than or equal to 10" in too_many


def test_without_source_a_new_approval_flag_is_noticed(project):
    source = """
        from langchain_core.tools import tool
        @tool
        def pay() -> int:
            "Pay."
            return 1
    """
    project.write({"app.py": source}).configure(sources=["app.py"]).generate()
    flagged = f"{source}    vars(pay)['needs_approval'] = True\n"
    without_source(project.write({"app.py": flagged}), "app.py")
    said = project.python("from generated import tools; print(tools.answer('pay').text)")
    assert "it now needs approval" in said


@pytest.mark.parametrize(
    ("settings", "stale"),
    [
        ({"options": {"paint": {"requires_confirmation": True}}}, "paint"),
        ({"options": {"stale_shop.tools:Cart.add": {"timeout": 5}}}, "add"),
        ({"inject": ["user"]}, "refund"),
        ({"inject": ["stale_shop.models.Reason"]}, "add explain paint price refund"),
        ({"inject": ["db"], "options": {"other": {"timeout": 5}}, "ignore": ["TF105"]}, ""),
        # These are the settings of another package.
        ({"inject": ["user"], "output": "stale_shop"}, ""),
    ],
)
def test_a_new_setting_stops_the_tools_that_it_bears_on(shop, settings, stale):
    with importable(shop.configure(**SETTINGS | settings).folder):
        assert refused() == set(stale.split())


def test_sorting_the_settings_stops_no_tool(project):
    options = {"paint": {"timeout": 5, "tags": ["b", "a"]}}
    project.write(FILES).configure(**SETTINGS, options=options).generate()
    project.configure(**SETTINGS, options={"paint": {"tags": ["a", "b"], "timeout": 5}})
    with importable(project.folder):
        assert refused() == set()
    project.generate("--check")


def test_settings_in_a_file_of_their_own(project):
    project.write(FILES).configure(**SETTINGS, inject=["user"])
    path = (project.folder / "pyproject.toml").rename(project.folder / "tools.toml")
    project.generate("--config", "tools.toml")
    path.write_text(path.read_text().replace('"user"', ""))
    with importable(project.folder):
        assert refused() == {"refund"}
    path.write_text("not TOML")
    with importable(project.folder):
        assert refused() == set()


OPTIONAL = """
    from pydantic import Field
    try:
        from stale_trial import MOST
    except ImportError:
        MOST = 5
    def refund(amount: int = Field(1, le=MOST)) -> int:
        "Refund."
        return amount
"""


def test_an_optional_module_that_has_gone(project):
    project.write({"stale_app.py": OPTIONAL, "stale_trial.py": "MOST = 50"})
    project.configure(sources=["stale_app.py"], output="stale_frozen").generate()
    (project.folder / "stale_trial.py").unlink()
    with importable(project.folder), pytest.raises(BaseToolError, match="stale_trial has gone"):
        importlib.import_module("stale_frozen").tools.call("refund")


def test_a_module_that_python_cannot_parse_is_refused(project):
    project.write({"app.py": OPTIONAL, "stale_trial.py": "MOST = 50\nNAME = '\\N{NO SUCH NAME}'"})
    said = project.configure(sources=["app.py"]).cli("generate")
    assert said.returncode == 1
    assert "stale_trial" in said.stdout


def test_a_script_that_was_not_shipped_is_no_difference(project):
    script = """
        from agents import Agent
        from stale_shop.tools import paint
        Agent("a", tools=[paint])
    """
    project.write({**FILES, "stale_demo.py": script})
    project.configure(**SETTINGS | {"sources": ["stale_shop", "stale_demo.py"]}).generate()
    assert b"stale_demo" in project.output("stale_frozen")["dispatch/stale_shop_tools.json"]
    (project.folder / "stale_demo.py").unlink()
    with importable(project.folder):
        assert refused() == set()


def test_without_source_an_option_from_the_settings_is_no_difference(project):
    options = {"refund": {"timeout": 5}, "paint": {"retries": 2}}
    project.write(FILES).configure(**SETTINGS, options=options).generate()
    compileall.compile_dir(project.folder / "stale_shop", legacy=True, quiet=2)
    for path in project.folder.glob("stale_shop/*.py"):
        path.unlink()
    with importable(project.folder):
        assert refused() == set()


@pytest.mark.parametrize("later", [TIGHTER, CONFIRMED, dict.fromkeys(FILES, "def (")])
def test_source_that_changes_after_it_was_imported(shop, later):
    with importable(shop.folder):
        importlib.import_module("stale_frozen")
        importlib.import_module("stale_shop.tools")
        shop.write(later)
        assert refused() == set()


def test_source_that_changes_before_it_is_imported(shop):
    with importable(shop.folder):
        importlib.import_module("stale_frozen")
        shop.write(TIGHTER)
        assert refused() == {"add", "refund"}
        # The imported code is still the edited code.
        shop.write(FILES)
        assert refused() == {"add", "refund"}


def test_source_that_changes_before_the_generated_package_is_imported(shop):
    edit = "open('stale_shop/limits.py', 'a').write('MOST = 5')"
    assert shop.python(f"import stale_shop.tools; {edit}; {CALL_REFUND}") == "refunded 1\n"


def test_listing_reads_no_source(shop):
    code = "import stale_frozen, sys; stale_frozen.tools.schemas('openai'); print(*sys.modules)"
    loaded = shop.python(code).split()
    assert not [name for name in loaded if name.startswith("stale_shop") or "checksums" in name]


def test_a_tool_that_is_gone(shop):
    shop.write({"stale_shop/models.py": "", "stale_shop/tools.py": ""})
    with importable(shop.folder), pytest.raises(BaseToolError, match="explain is stale"):
        importlib.import_module("stale_frozen").tools.call("explain")


def test_a_module_that_has_moved(shop):
    (shop.folder / "stale_shop/tools.py").rename(shop.folder / "stale_shop/moved.py")
    with (
        importable(shop.folder),
        pytest.raises(BaseToolError, match="tools has gone"),
    ):
        importlib.import_module("stale_frozen").tools.call("paint")


def test_beside_an_import_hook_that_asks_the_others(shop, monkeypatch):
    asked = []

    class Hook:
        def find_spec(self, name, path, target=None):
            asked.append(name)
            specs = (each.find_spec(name, path) for each in sys.meta_path if each is not self)
            return next(filter(None, specs), None)

    with importable(shop.folder):
        importlib.import_module("stale_frozen")
        monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, Hook()])
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module("stale_nothing")
        assert asked == ["stale_nothing"]
        assert refused() == set()


def test_an_installed_wheel(project, tmp_path_factory):
    metadata = 'project = {name = "shop", version = "1"}\ntool.hatch.build.include = ["stale_*"]'
    project.write(FILES).configure(**SETTINGS).generate()
    for files, stale in ((FILES, set()), (TIGHTER, {"add", "refund"})):
        project.write({**files, "pyproject.toml": metadata})
        (wheel,) = WheelBuilder(str(project.folder)).build(versions=["standard"])
        site = tmp_path_factory.mktemp("site")
        uv("pip", "install", "--no-cache", "--python", sys.executable, "--target", site, wheel)
        with importable(site):
            assert refused() == stale


def test_check_and_the_call_command(shop):
    shop.write(TIGHTER)
    with importable(shop.folder):
        tools = importlib.import_module("stale_frozen").tools.select("refund", "paint")
        with pytest.raises(BaseToolError, match=r"1 of 2.*\n- refund is stale.*stale_shop\.limits"):
            tools.check()
        done = shop.cli("call", "refund")
    assert done.returncode == 1
    assert "Run `toolfreeze generate`" in done.stderr


def test_warn_runs_the_tool_and_warns_once(project):
    project.write(FILES).configure(**SETTINGS, **{"on-stale": "warn"}).generate()
    with importable(project.write(TIGHTER).folder):
        tools = importlib.import_module("stale_frozen").tools
        with pytest.warns(RuntimeWarning, match="refund is stale") as caught:
            assert [tools.bind().call("refund") for _ in "ab"] == ["refunded 1"] * 2
    assert len(caught) == 1


@pytest.mark.parametrize("called_before", [False, True])
def test_a_patch_ends_with_its_test(shop, called_before):
    with importable(shop.folder):
        tools = importlib.import_module("stale_frozen").tools
        assert not called_before or tools.call("paint") == "painted"
        with mock.patch("stale_shop.tools.paint", return_value="fake"):
            assert tools.call("paint") == "fake"
        assert tools.call("paint") == "painted"


def test_a_fake_and_the_real_tool_share_no_cached_result(freeze):
    source = """
        from toolfreeze import tool
        calls = []
        @tool(cacheable=True)
        def count() -> int:
            "Count."
            calls.append(1)
            return len(calls)
    """
    tools, module = freeze(source)
    for fake in (7, 8):
        with mock.patch.object(module, "count", return_value=fake):
            assert tools.call("count") == fake
        assert tools.call("count") == 1


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("timeout=60", "timeout=60, retries=2", "gained the option retries"),
        ("amount: int", "amount: Injected[int]", "amount is now hidden"),
        ("amount: int", "amount: list[int]", "the type of its parameter amount has changed"),
        ("amount: int", "cents: int", "lost the parameter amount"),
    ],
)
def test_format_1(tmp_path, old, new, problem):
    shutil.copytree(CHECKOUT / "tests/formats/1/pending", tmp_path, dirs_exist_ok=True)
    source = (tmp_path / "bank.py").read_text().replace("import tool", "import Injected, tool")
    done = (
        Project(tmp_path)
        .write({"bank.py": source.replace(old, new)})
        .run(sys.executable, "-c", "from generated import tools; tools.check()")
    )
    assert "1 of 2 tools" in done.stderr
    assert problem in done.stderr
