"""Notice that a tool's source has changed since its output was generated."""

# In a generated package, the settings that bear on its tools, as they were when it was generated.
SETTINGS_FILE = "dispatch/__settings__.json"
