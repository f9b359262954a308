"""Each provider's module is listed, and checked against its protocol."""

import importlib
import inspect
import pkgutil
import re

import pytest

from toolfreeze.runtime import providers
from toolfreeze.runtime.providers import detect


def test_every_provider_module_is_listed():
    modules = (
        importlib.import_module(f"{providers.__name__}.{each.name}")
        for each in pkgutil.iter_modules(providers.__path__)
    )
    assert {each.NAME for each in modules if hasattr(each, "NAME")} == set(providers.NAMES)


@pytest.mark.parametrize("name", providers.NAMES)
def test_mypy_is_asked_to_check_the_module(name):
    module = providers.provider(name)
    [lists] = re.findall(r"_conforming = (.*)", inspect.getsource(detect))
    # Those that follow Provider, then Reader, then DeferredLoader.
    listed = re.findall(r"\[(.*?)\]", lists)[
        providers.can_read(module) + providers.can_defer(module)
    ]
    assert name == module.NAME
    assert name.replace("-", "_") in listed.split(", ")
