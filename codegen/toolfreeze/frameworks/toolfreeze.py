"""toolfreeze's own `@tool`, `Injected` and `Progress`."""

from ..runtime import options
from .interface import Factory, Framework
from .roles import CarriedOption

FRAMEWORK = Framework(
    packages=("toolfreeze",),
    factories=(
        Factory(
            name="tool",
            keywords={name: CarriedOption(name) for name in options.NAMES},
            is_decorator=True,
            is_distinctive=True,
            positional=("name",),
        ),
    ),
    contexts=("Progress",),
    injections=("Injected", "Injection"),
    keeps_function=True,
)
