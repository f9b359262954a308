"""Finds tools among markers, registrations and classes, and makes a ToolSpec of each."""
