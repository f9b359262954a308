"""Finds out whether any code in the project can change a value.

Each file is summed up as flows between paths, which are then followed from a value to a change. The
order of statements is ignored, so a change counts wherever it is written.
"""
