"""toolfreeze's own `@tool`, `Injected` and `Progress`."""

from ..runtime import options
from .interface import Factory, Framework
from .roles import CarriedOption

KEYWORDS = {name: CarriedOption(name) for name in options.OPTIONS}

FRAMEWORK = Framework(
    packages=("toolfreeze",),
    factories=(Factory("tool", KEYWORDS, "name", is_decorator=True, is_distinctive=True),),
    contexts=("Progress",),
    injections=("Injected", "Injection"),
    keeps_function=True,
    sends_output_schema=True,
)
