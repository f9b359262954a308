"""Turns summaries into tool specs: names, constants and stand-in types."""
