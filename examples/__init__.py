"""An app that uses toolfreeze. From the top of the repository: `python -m examples.answer`."""
