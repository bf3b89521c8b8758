"""Rows as an SVG chart: a bar for each ratio on a logarithmic scale, with a tick at its target."""

import math
from html import escape

from figures import Row
from table import number

LEFT, PLOT, RIGHT, TOP, PITCH = 500, 360, 70, 56, 22
COLOURS = {True: "#2b6cb0", False: "#c05621", None: "#718096"}


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words.replace("`", ""))}</text>'


def upright(x: float, top: float, bottom: float, colour: str, width: int) -> str:
    return f'<path d="M{x:.1f} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def svg(rows: list[Row]) -> str:
    bars = [(row, row.ratio) for row in rows if row.ratio and row.unit == "seconds"]
    ends = [1, 10, *(ratio for _, ratio in bars), *(row.times_better or 1 for row, _ in bars)]
    least, most = math.log10(min(ends)), math.log10(max(ends))
    width, bottom = LEFT + PLOT + RIGHT, TOP + PITCH * len(bars)

    def place(ratio: float) -> float:
        return LEFT + PLOT * (math.log10(ratio) - least) / (most - least)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {bottom + 10}"'
        ' font-family="sans-serif" font-size="12" fill="#1a202c">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(width / 2, 20, "How many times faster jobfs is than its peer. A tick is the target.", "middle"),
    ]
    for power in range(math.ceil(least), math.floor(most) + 1):
        parts.append(upright(place(10**power), TOP - 6, bottom, "#cbd5e0", 1))
        parts.append(text(place(10**power), TOP - 12, f"{number(10**power)}×", "middle"))
    for index, (row, ratio) in enumerate(bars):
        top = TOP + PITCH * index
        start, end = sorted([place(1), place(ratio)])
        parts.append(text(LEFT - 10, top + 13, f"{row.work} / {row.peer}", "end"))
        parts.append(
            f'<path d="M{start:.1f} {top + 2}H{end:.1f}v14H{start:.1f}z" fill="{COLOURS[row.met]}"/>'
        )
        if row.times_better:
            parts.append(upright(place(row.times_better), top - 1, top + 19, "#1a202c", 2))
        parts.append(text(max(end, place(row.times_better or 1)) + 6, top + 13, f"{number(ratio)}×", "start"))
    return "\n".join([*parts, "</svg>\n"])
