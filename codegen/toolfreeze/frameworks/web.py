"""The web frameworks and servers that an MCP server's app is served through.

They make no tools, so this module defines no `FRAMEWORK`, and importing one of them leads nowhere.
"""

from .interface import Container, Framework
from .roles import effects

WEB = Framework(
    packages=(
        *("asgi_lifespan", "daphne", "fastapi", "granian", "httpx", "hypercorn", "mangum"),
        *("starlette", "uvicorn"),
    ),
    containers=tuple(
        Container(name) for name in ("FastAPI", "Host", "Mount", "Route", "Starlette")
    ),
    # The middleware that lets every caller through, whoever it is.
    wrappers=effects(
        harmless="""CORSMiddleware GZipMiddleware HTTPSRedirectMiddleware ProxyHeadersMiddleware
        SessionMiddleware TrustedHostMiddleware"""
    ),
)
