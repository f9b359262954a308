"""The rules, and the checks that apply them to tool specs."""
