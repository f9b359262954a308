import importlib
import itertools
import os
import sys

import pytest

from projects import Project

# No framework under test may report to anyone.
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    FASTMCP_CHECK_FOR_UPDATES="off",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
)

_numbers = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def _scratch_cache(tmp_path_factory):
    """No test reads or fills the user's own cache."""
    folder = str(tmp_path_factory.mktemp("cache"))
    os.environ.update(XDG_CACHE_HOME=folder, LOCALAPPDATA=folder)


@pytest.fixture
def project(tmp_path):
    """An empty project in a scratch folder."""
    return Project(tmp_path)


@pytest.fixture
def freeze(tmp_path, monkeypatch):
    """`freeze(source, **settings)` generates a package and gives (its Toolset, the tool module).

    Both are imported into this process, under names that no other test has.
    """
    monkeypatch.syspath_prepend(tmp_path)
    made = []

    def freeze(source, **settings):
        name = f"app{next(_numbers)}"
        made.append(name)
        project = Project(tmp_path)
        project.write({f"{name}.py": source})
        project.configure(**{"sources": [f"{name}.py"], "output": f"{name}_frozen", **settings})
        project.generate()
        importlib.invalidate_caches()
        return importlib.import_module(f"{name}_frozen").tools, importlib.import_module(name)

    yield freeze
    for module in list(sys.modules):
        if module.partition(".")[0].removesuffix("_frozen") in made:
            del sys.modules[module]
