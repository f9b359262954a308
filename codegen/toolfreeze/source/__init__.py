"""Finds source files and reads them into plain summaries. The only importer of libcst."""
