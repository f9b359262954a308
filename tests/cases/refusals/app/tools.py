from .shapes import Scene


def no_docs() -> int: ...


def render(
    scene: Scene,
    width,
) -> bytes:
    """Render a scene.

    Args:
        scene: What to render.
        width: In pixels.
        height: In pixels.
    """


def scratch(anything):  # toolfreeze: skip
    pass


def version(
    short: bool = False,  # toolfreeze: ignore[TF103]
    *extra: str,
):
    """Give the version."""
    return "1" if short else "1.0"


def größe() -> int:
    """Not a name that every provider takes."""
