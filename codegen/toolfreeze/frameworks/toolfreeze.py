"""toolfreeze's own `@tool` and `Injected`."""

from ..runtime import options
from .interface import Factory, Framework
from .roles import Option

FRAMEWORK = Framework(
    packages=("toolfreeze",),
    factories=(
        Factory(
            name="tool",
            keywords={name: Option(name) for name in options.NAMES},
            is_decorator=True,
            is_distinctive=True,
            positional=("name",),
        ),
    ),
    injections=("Injected", "Injection"),
    keeps_function=True,
)
