"""Run the ASGI app under uvicorn, for `toolfreeze serve --http`."""

import asyncio
import socket

import uvicorn

from ...runtime.toolset import Toolset
from . import ServerInfo
from .asgi import TOKEN_VARIABLE, asgi_app, fixed_token, is_loopback

# Seconds that calls under way are given to finish, once the server is told to stop.
_SHUTDOWN_TIMEOUT = 10


class Listener:
    """A bound socket. Raises ValueError if the address cannot, or must not, be served.

    Attributes:
        url: Where clients reach the server.
    """

    def __init__(self, host: str, port: int) -> None:
        if not (fixed_token(None) or is_loopback(host)):
            raise ValueError(
                f"{host!r} is not loopback: set {TOKEN_VARIABLE} to a bearer token first"
            )
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        try:
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError, ValueError) as problem:
            raise ValueError(f"cannot serve on {shown}:{port}: {problem}") from None
        # Accepted connections inherit this. asyncio sets it only on sockets that it made itself.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}/mcp"

    async def serve(self, toolset: Toolset, info: ServerInfo, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, or uvicorn itself gets a signal."""
        app = asgi_app(toolset, **info._asdict())
        config = uvicorn.Config(
            app,
            lifespan="on",
            log_config=None,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
        )
        server = uvicorn.Server(config)
        stopping = asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: setattr(server, "should_exit", True))
        await server.serve([self._socket])
