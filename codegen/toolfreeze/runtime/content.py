"""Content other than text that a tool can return to a model."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeGuard

_TEXT_SUBTYPES = ("json", "x-ndjson", "xml", "yaml", "x-yaml", "toml", "javascript", "sql")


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


class File:
    """A document, a recording or a text file for a tool to return.

    `data` is its bytes, or text that is stored as UTF-8. `media_type` is kept in lower case,
    without parameters. Text in another charset that `media_type` names is converted to UTF-8.
    """

    __slots__ = ("data", "media_type", "name")
    __toolfreeze_file__ = True

    def __init__(self, data: bytes | str, media_type: str, name: str | None = None) -> None:
        if not isinstance(data, bytes | bytearray | memoryview | str):
            raise TypeError(f"a File is made of bytes or text, not {type(data).__name__}")
        if not isinstance(media_type, str) or "/" not in media_type:
            raise ValueError(
                f"a File needs a media type such as 'application/pdf', not {media_type!r}"
            )
        if not isinstance(name, str | None):
            raise TypeError(f"a File's name is text, not {type(name).__name__}")
        kind, _, parameters = media_type.lower().partition(";")
        self.media_type = kind.strip()
        charset = parameters.partition("charset=")[2].partition(";")[0].strip('" ')
        # Some servers name a charset for a PDF too, which converting would damage.
        if self._is_text() and charset not in ("", "utf-8", "binary") and not isinstance(data, str):
            data = str(data, charset, "replace")
        self.data: bytes = encodable(data).encode() if isinstance(data, str) else bytes(data)
        self.name = name and encodable(name)

    def base64(self) -> str:
        """The bytes as base64 text."""
        from base64 import b64encode

        return b64encode(self.data).decode("ascii")

    def text(self) -> str | None:
        """The content of a text file, or None for any other media type."""
        return self.data.decode("utf-8-sig", "replace") if self._is_text() else None

    def _is_text(self) -> bool:
        kind, _, subtype = self.media_type.partition("/")
        return kind == "text" or subtype.rpartition("+")[2] in _TEXT_SUBTYPES

    def __eq__(self, other: object) -> bool:
        if not is_file(other):
            return NotImplemented
        return (self.media_type, self.name, self.data) == (other.media_type, other.name, other.data)

    def __hash__(self) -> int:
        return hash((self.media_type, self.name, self.data))

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        return f"<File{name} {self.media_type}, {len(self.data)} bytes>"


def encodable(text: str) -> str:
    """Replace lone surrogates, as in an undecodable file name, which UTF-8 cannot encode."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def is_file(value: object) -> TypeGuard[File]:
    """Whether `value` is a File of this runtime or of a standalone package's copy."""
    return hasattr(type(value), "__toolfreeze_file__")


def is_image(value: object) -> TypeGuard[Image]:
    """Whether `value` is an Image of this runtime or of a standalone package's copy."""
    return hasattr(type(value), "__toolfreeze_image__")
