"""Follows servers, agents, toolsets, tools and lists of them as values through the whole project.

It is an abstract interpreter: it steps through the source as Python would, takes both sides of a
test that it cannot decide, and runs none of the project's code.
"""
