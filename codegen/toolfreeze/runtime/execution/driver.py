"""The interface between the steps of a call and its sync or async caller."""

from typing import Any, Protocol

from .batch import Job


class Driver(Protocol):
    """Does the waiting for the steps of a call."""

    async def resolve(self, value: object) -> Any:
        """Return what a hook returned, awaiting it if necessary."""

    async def sleep(self, seconds: float) -> None:
        """Pause between attempts."""

    async def attempt(self, job: Job) -> Any:
        """Run the tool once, within its timeout."""
