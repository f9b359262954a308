"""Draws times as an SVG bar chart."""

from html import escape

WIDTH, LABELS, LONGEST, ROW = 640, 120, 430, 28


def bars(title: str, seconds: dict[str, float]) -> str:
    """The shortest comes first, in its own colour."""
    height = ROW * (len(seconds) + 2)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="14">',
        f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
        f'<text x="12" y="24" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, value) in enumerate(sorted(seconds.items(), key=lambda each: each[1])):
        top, length = ROW * row + 42, round(LONGEST * value / max(seconds.values()))
        colour = "#9aa5b1" if row else "#1570cb"
        lines += [
            f'<text x="{LABELS - 8}" y="{top + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="20" fill="{colour}"/>',
            f'<text x="{LABELS + length + 6}" y="{top + 15}">{value * 1000:,.0f} ms</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
