"""The content hash behind cache keys and generated file names."""

import hashlib


def digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()
