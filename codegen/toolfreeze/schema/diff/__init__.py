"""Compares two versions of a tool contract."""
