"""Builds the source of the rules' samples."""


def sample(
    parameters: str = "",
    *,
    above: str = "@tool",
    doc: str = "Find a book.",
    returns: str = " -> str",
) -> str:
    """Write a function named `find`. `above` is the text before its `def` line."""
    return f'{above}\ndef find({parameters}){returns}:\n    """{doc}"""\n'.lstrip()


TITLE_DOC = "Find a book.\n\n    Args:\n        title: Its title.\n    "
DOCUMENTED = sample("title: str", doc=TITLE_DOC)
