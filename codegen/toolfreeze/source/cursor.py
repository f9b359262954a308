"""Gives the offset of each token and comment of a libcst tree, as it is walked in source order.

The tree holds the exact text of every token, so each one is the next occurrence of that text
outside a comment. libcst's own PositionProvider takes three times as long as the parse, and it
measures regenerated code, which loses some line breaks (as in `except A \\` with `:` below it).
"""


class Cursor:
    """A position in the source text. `at` is the offset after the last token taken.

    The caller must take every string, and whatever could be mistaken for the token after it: names,
    keywords, numbers and brackets. It may leave out separators such as `,` and `=`.
    """

    def __init__(self, text: str) -> None:
        # With a final line break, every comment has an end.
        self._text = f"{text}\n"
        self._comments: list[slice] = []
        self.at = 0
        # The offset of each token that was taken.
        self.starts: list[int] = []

    def take(self, token: str) -> int:
        """Move past the next token, and return the offset where it starts."""
        start = self._text.index(token, self.at)
        while start > self.at and (comment := self._text.find("#", self.at, start)) >= 0:
            self._take_comment(comment)
            if start < self.at:
                start = self._text.index(token, self.at)
        self.at = start + len(token)
        self.starts.append(start)
        return start

    def comments(self) -> list[slice]:
        """Return the span of every comment. Call this after the last token has been taken."""
        while (comment := self._text.find("#", self.at)) >= 0:
            self._take_comment(comment)
        return self._comments

    def _take_comment(self, start: int) -> None:
        # libcst has delimited every string, so a `#` between two tokens can only start a comment.
        self.at = self._text.index("\n", start)
        self._comments.append(slice(start, self.at))
