"""Run frozen tools inside other libraries. Each module imports its own, and needs its extra."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, requires, version

from packaging.requirements import Requirement


def require(extra: str) -> None:
    """Raise ImportError if a framework is older than its extra allows, before it is imported."""
    # A bundled app may have no metadata, and a framework that is absent has its own error.
    with suppress(PackageNotFoundError):
        for each in map(Requirement, requires("toolfreeze") or ()):
            is_needed = each.marker and each.marker.evaluate({"extra": extra})
            if is_needed and not each.specifier.contains(version(each.name), prereleases=True):
                raise ImportError(
                    f"this adapter needs {each.name}{each.specifier}, and {version(each.name)} is "
                    f'installed: run `pip install "toolfreeze[{extra}]"`'
                )
