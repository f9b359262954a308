"""The code that a generated package runs on.

`standalone` copies this folder into the output, so it uses relative imports only. The modules that
list tools (`errors`, `table`, `table_view`, `registry`, `toolset`, `frozen`) import nothing slow,
not even `typing`.
"""
