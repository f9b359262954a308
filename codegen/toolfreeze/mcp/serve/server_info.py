"""What a server says about itself."""

from typing import NamedTuple


class ServerInfo(NamedTuple):
    """The name, version and instructions in a server's greeting."""

    name: str
    version: str = ""
    instructions: str | None = None
