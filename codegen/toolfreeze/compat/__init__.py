"""Drop-in replacements for other libraries' tool interfaces, built on our runtime.

The public modules are `swarms`, `reactive_agents`, `baf` and `from_scratch`.
"""
