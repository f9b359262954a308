from typing import Annotated

from semantic_kernel import Kernel
from semantic_kernel.functions import kernel_function


class Sink:
    @kernel_function(name="rinse_dish", description="Rinse a dish.")
    def rinse(self, dish: Annotated[str, "What to rinse."], times: int = 1) -> str:
        return f"rinsed {dish} {times} times"

    @kernel_function
    async def dry(
        self,
        dish: str,
        kernel: Annotated[Kernel, {"include_in_function_choices": False}],
        towel: Annotated[str, {"include_in_function_choices": False}] = "linen",
    ) -> str:
        """Dry a dish.

        Args:
            dish: What to dry.

        Returns:
            What came of it.
        """
        return f"dried {dish} with {towel}"


INSTANCES = [Sink()]
HIDDEN = {"kernel": None}
CALLS = {"rinse_dish": {"dish": "cup", "times": 2}, "dry": {"dish": "cup"}}
