"""MCP in both directions: remote servers as a Toolset, and a Toolset as a server.

Importing this package does not import the MCP SDK, which is slow to load and may be absent.
"""

from .asgi import asgi_app
from .client import Client
from .descriptions import OAuth, Server
from .errors import ServerError

__all__ = ["Client", "OAuth", "Server", "ServerError", "asgi_app"]
