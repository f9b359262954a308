"""MCP in both directions: remote servers as a Toolset, and a Toolset as a server.

Importing this package does not import the MCP SDK, which is slow to load and may be absent.
"""

__all__ = ["Client", "OAuth", "Server", "ServerError", "asgi_app"]

# The front must start in milliseconds and lives below this package, so these load on first use.
_LAZY = {
    "Client": "client",
    "OAuth": "descriptions",
    "Server": "descriptions",
    "ServerError": "errors",
    "asgi_app": "serve.asgi",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .client import Client
    from .descriptions import OAuth, Server
    from .errors import ServerError
    from .serve.asgi import asgi_app
else:

    def __getattr__(name: str) -> object:
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "asgi_app":
            from .errors import require_sdk

            require_sdk()
        return getattr(__import__(f"{__name__}.{_LAZY[name]}", fromlist=[name]), name)
