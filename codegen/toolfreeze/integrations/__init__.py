"""Run frozen tools inside other libraries. Each module imports its own, and needs its extra."""
