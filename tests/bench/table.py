"""Rows as a Markdown table."""

import statistics

from figures import Row, Unit, p99

PREFIXES = {
    "seconds": [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")],
    "bytes": [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1.0, "B")],
}


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def amount(value: float, unit: Unit) -> str:
    prefixes = PREFIXES.get(unit, [(1.0, unit)])
    size, name = next((prefix for prefix in prefixes if abs(value) >= prefix[0]), prefixes[-1])
    return f"{number(value / size)} {name}"


def summary(samples: list[float], unit: Unit) -> list[str]:
    return [
        amount(statistics.median(samples), unit) if samples else "",
        amount(p99(samples), unit) if len(samples) > 1 else "",
    ]


def target(row: Row) -> str:
    if row.times_better is not None:
        return f"{number(row.times_better)}×"
    if row.within is not None:
        return f"within {amount(row.within, row.unit)}"
    if row.at_most is not None:
        return f"≤ {amount(row.at_most, row.unit)}"
    if row.p99_at_most is not None:
        return f"p99 ≤ {amount(row.p99_at_most, row.unit)}"
    return ""


def cells(row: Row) -> list[str]:
    ratio = f"{number(row.ratio)}×" if row.ratio else ""
    verdict = {True: "yes", False: "**no**", None: ""}[row.met]
    figures = [*summary(row.ours, row.unit), row.peer, *summary(row.theirs, row.unit)]
    return [row.work, *figures, ratio, target(row), verdict]


def markdown(rows: list[Row]) -> str:
    header = ["work", "jobfs", "p99", "beside", "median", "p99", "ratio", "target", "met"]
    rule = ["---", "--:", "--:", "---", "--:", "--:", "--:", "---", "---"]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, rule, *map(cells, rows)])
