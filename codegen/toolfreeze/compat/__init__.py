"""Stand-ins for other libraries' tool interfaces, over our own runtime and schema code.

The public modules are `swarms`, `reactive_agents`, `baf` and `from_scratch`.
"""
