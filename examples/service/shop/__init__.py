"""A shop whose customers talk to an agent."""
