"""Resolves names and evaluates constants and types from syntax, without running user code."""
