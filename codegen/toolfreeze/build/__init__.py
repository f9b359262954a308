"""The pipeline from settings to generated files and diagnostics, with its workers and cache."""
