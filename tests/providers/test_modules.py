"""Each provider's module is listed."""

import importlib
import pkgutil

from toolfreeze.runtime import providers


def test_every_provider_module_is_listed():
    modules = (
        importlib.import_module(f"{providers.__name__}.{each.name}")
        for each in pkgutil.iter_modules(providers.__path__)
    )
    found = [each.PROVIDER for each in modules if hasattr(each, "PROVIDER")]
    assert {each.NAME: each for each in found} == {
        n: providers.provider(n) for n in providers.NAMES
    }
