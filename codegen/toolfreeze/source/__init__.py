"""Finds source files and parses them into typed syntax nodes. The only importer of libcst."""
