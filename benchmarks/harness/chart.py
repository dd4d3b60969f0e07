"""The comparisons with peers as an SVG: a panel for each, with bars of speed-up on a logarithmic scale."""

import math
import re
from html import escape
from itertools import groupby
from statistics import median

COLUMNS = 3
PANEL_WIDTH, LABEL_WIDTH, VALUE_WIDTH = 300, 92, 52
ROW_HEIGHT, PANEL_HEADING, HEADING, MARGIN = 20, 62, 56, 16
INK, FAINT, FASTER, SLOWER = "#1f2328", "#59636e", "#2f81c7", "#d9772b"


def text(x, y, words, anchor="start", size=12, colour=INK, weight="normal"):
    style = f'text-anchor="{anchor}" font-size="{size}" font-weight="{weight}" fill="{colour}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(words)}</text>'


def segment(x1, y1, x2, y2, colour, width=1):
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" stroke="{colour}" stroke-width="{width}"/>'


def speed_ups(row):
    return [1 / ratio for ratio in row.figures]


def spaced(workload):
    return re.sub(r"(?<=\d)(?=[KM]?i?B)", " ", workload).replace("x", " × ")


def panel(rows, x_of):
    ours, theirs = rows[0].title.replace("`", "").split(" / ")
    yield text(0, 20, f"Against {theirs}", size=14, weight="bold")
    yield text(0, 37, ours, colour=FAINT)
    top = PANEL_HEADING - 16
    for index, row in enumerate(rows):
        y, values = top + (index + 0.5) * ROW_HEIGHT, speed_ups(row)
        middle = median(values)
        yield text(LABEL_WIDTH - 6, y + 4, spaced(row.workload), "end")
        yield segment(x_of(1), y, x_of(middle), y, FASTER if middle >= 1 else SLOWER, 13)
        yield segment(x_of(min(values)), y, x_of(max(values)), y, INK)
        digits = 0 if middle >= 10 else 1 if middle >= 2 else 2
        yield text(x_of(max(1, *values)) + 5, y + 4, f"{middle:.{digits}f}×")
    yield segment(x_of(1), top, x_of(1), top + len(rows) * ROW_HEIGHT, FAINT)


def svg(rows):
    """Returns None if no row compares with a peer."""
    rows = [row for row in rows if row.comparison.suite == "peers" and row.target is not None]
    if not rows:
        return None
    logarithms = [0, *(math.log(value) for row in rows for value in speed_ups(row))]
    low, span = min(logarithms), max(max(logarithms) - min(logarithms), 1)

    def x_of(value):
        return LABEL_WIDTH + (math.log(value) - low) / span * (PANEL_WIDTH - LABEL_WIDTH - VALUE_WIDTH)

    panels = [list(group) for _, group in groupby(rows, lambda row: row.title)]
    panel_height = PANEL_HEADING + ROW_HEIGHT * max(map(len, panels))
    width = 2 * MARGIN + COLUMNS * PANEL_WIDTH
    height = HEADING + panel_height * math.ceil(len(panels) / COLUMNS)
    title = "Allreduce on two ranks: how many times as fast horovod4j is"
    method = f"Median and range of the rounds, on a logarithmic scale. {rows[0].conditions['machine']}."
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" rx="6" fill="white"/>',
        text(MARGIN, 28, title, size=17, weight="bold"),
        text(MARGIN, 47, method, colour=FAINT),
    ]
    for index, group in enumerate(panels):
        x, y = MARGIN + index % COLUMNS * PANEL_WIDTH, HEADING + index // COLUMNS * panel_height
        parts += [f'<g transform="translate({x} {y})">', *panel(group, x_of), "</g>"]
    return "\n".join([*parts, "</svg>\n"])
