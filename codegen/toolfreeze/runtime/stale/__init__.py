"""Notice that a tool's source has changed since its output was generated."""
