"""The Jinja templates of a generated package. It is a package so that every install finds it."""
