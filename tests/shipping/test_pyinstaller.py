"""An app that PyInstaller has bundled calls its tools, with no option and no source."""

import shutil

from shipping.installs import succeeded, venv

FILES = {
    "shop/__init__.py": "",
    "shop/models.py": """
        from pydantic import BaseModel

        class Order(BaseModel):
            count: int
    """,
    "shop/orders.py": """
        from toolfreeze import tool
        from .models import Order

        @tool
        def double(order: Order) -> Order:
            "Double an order."
            return Order(count=2 * order.count)
    """,
    "main.py": """
        from importlib.util import find_spec
        from shop.generated import tools

        use = {"type": "tool_use", "id": "1", "name": "double", "input": {"order": {"count": 2}}}
        print(tools.schemas("anthropic")[0]["name"], tools.run([use])[0].text, find_spec("libcst"))
    """,
}


def test_a_bundled_app(project, wheel, tmp_path_factory):
    bin = venv(tmp_path_factory.mktemp("pyinstaller"), wheel, "pyinstaller")
    project.write(FILES).configure(sources=["shop/orders.py"], output="shop/generated").generate()
    succeeded(project.run(bin / "pyinstaller", "main.py", PYINSTALLER_CONFIG_DIR=str(bin.parent)))
    shutil.rmtree(project.folder / "shop")
    assert succeeded(project.run(project.folder / "dist/main/main")) == 'double {"count":4} None\n'
