"""What a generated package runs on.

`standalone` copies this folder into the output, so it uses relative imports only. Whatever is
imported to list tools (`errors`, `table`, `frozen`, `toolset`) imports nothing slow, not even
`typing`.
"""
