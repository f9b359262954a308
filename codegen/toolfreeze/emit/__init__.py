"""Renders a generated package and brings the output folder up to date."""
