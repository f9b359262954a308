"""Run calls: their steps, policies and hooks, and the threads and loops that they run on."""
