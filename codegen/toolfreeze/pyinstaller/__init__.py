"""The PyInstaller hook, which PyInstaller finds through an entry point."""


def hook_folders() -> list[str]:
    """Return the folders that hold our hooks."""
    return list(__path__)
