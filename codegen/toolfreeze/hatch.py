"""The hatchling build hook, which `[tool.hatch.build.hooks.toolfreeze]` turns on."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.plugin import hookimpl

from .runtime.errors import FunctionSchemaError


# The base's type parameters differ between versions of hatchling.
class BuildHook(BuildHookInterface):  # type: ignore[type-arg]
    """Generates before each build, and ships the output even if git ignores it."""

    PLUGIN_NAME = "toolfreeze"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # hatchling imports every installed plugin, for projects that do not use this one too.
        from .build.api import generate

        root = Path(self.root).resolve()
        try:
            files = generate(root / "pyproject.toml")
        except FunctionSchemaError as problem:
            self.app.abort(f"toolfreeze: {problem}")
            return
        # An editable install reads the project's folder: a copy would shadow it, and go stale.
        if version == "editable":
            return
        if not files[0].is_relative_to(root):
            self.app.abort("toolfreeze: `output` is outside the project, so it cannot be shipped")
        # Once any file is forced in, hatchling no longer objects to finding no package of the
        # project's own, and ships those files alone. Reading its choice now keeps that objection.
        _ = self.build_config.packages
        for file in files:
            path = str(file.relative_to(root))
            build_data["force_include"][path] = path


@hookimpl
def hatch_register_build_hook() -> type[BuildHook]:
    """Register the hook with hatchling."""
    return BuildHook
