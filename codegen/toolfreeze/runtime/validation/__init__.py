"""Decodes, repairs and validates a call's arguments."""
