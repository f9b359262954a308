"""Reads live functions into the same tool specs that source gives."""
