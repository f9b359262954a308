"""Each provider's module is listed, and checked against its protocol."""

import importlib
import inspect
import pkgutil

import pytest

from toolfreeze.runtime import providers


def test_every_provider_module_is_listed():
    modules = (
        importlib.import_module(f"{providers.__name__}.{each.name}")
        for each in pkgutil.iter_modules(providers.__path__)
    )
    assert {each.NAME for each in modules if hasattr(each, "NAME")} == set(providers.NAMES)


@pytest.mark.parametrize("name", providers.NAMES)
def test_mypy_is_asked_to_check_the_module(name):
    module = providers.provider(name)
    protocol = "Reader" if providers.can_read(module) else "Provider"
    protocol = "DeferredLoader" if providers.can_defer(module) else protocol
    assert name == module.NAME
    assert f"_conforms: {protocol} = _module" in inspect.getsource(module)
