"""Turns tool specs into JSON Schema, in each provider's dialect, and compares contracts."""
