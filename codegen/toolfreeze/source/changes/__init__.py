"""Finds out whether any code in the project can change a value.

`reader` sums up each file as flows between paths, and `search` follows them from a value to a
change. The order of statements is ignored, so a change counts wherever it is written.
"""
