"""Bundles what is loaded by name: the runtime, and each generated package that the app imports."""

from pathlib import Path
from typing import Any

# Only `toolfreeze.generate` leads here, and it would bring libcst and black along.
excludedimports = ["toolfreeze.build"]


def hook(api: Any) -> None:
    """Add the modules and the JSON files. PyInstaller calls this once it has scanned the app."""
    graph = api.module_graph
    for name in ("toolfreeze.runtime", *graph.get_code_using("toolfreeze.runtime.frozen")):
        file = Path(graph.find_node(name).filename)
        if name == "toolfreeze.runtime" or file.with_name("tools.json").is_file():
            for path in file.parent.rglob("*.*"):
                folders = [*name.split("."), *path.parent.relative_to(file.parent).parts]
                if path.suffix == ".json":
                    api.add_datas([(str(path), "/".join(folders))])
                elif path.suffix == ".py":
                    api.add_imports(".".join([*folders, path.stem]).removesuffix(".__init__"))
