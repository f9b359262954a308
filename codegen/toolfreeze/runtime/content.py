"""Content other than text that a tool can return to a model."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeGuard


class Image:
    """An image for a tool to return: its encoded bytes, and a media type such as `image/png`."""

    __slots__ = ("data", "media_type")
    __toolfreeze_image__ = True

    def __init__(self, data: bytes, media_type: str) -> None:
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"an Image is made of bytes, not {type(data).__name__}")
        if not isinstance(media_type, str) or not media_type.lower().startswith("image/"):
            raise ValueError(f"an Image needs a media type such as 'image/png', not {media_type!r}")
        self.data = bytes(data)
        self.media_type = media_type.lower()

    def base64(self) -> str:
        """The bytes as base64 text."""
        from base64 import b64encode

        return b64encode(self.data).decode("ascii")

    def __eq__(self, other: object) -> bool:
        if not is_image(other):
            return NotImplemented
        return (self.media_type, self.data) == (other.media_type, other.data)

    def __hash__(self) -> int:
        return hash((self.media_type, self.data))

    def __repr__(self) -> str:
        return f"<Image {self.media_type}, {len(self.data)} bytes>"


def is_image(value: object) -> TypeGuard[Image]:
    """Whether `value` is an Image of this runtime or of a standalone package's copy."""
    return hasattr(type(value), "__toolfreeze_image__")
