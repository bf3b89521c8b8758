"""What a benchmark reports: rows that set jobfs's samples beside a peer's and a target."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Literal

Unit = Literal["seconds", "bytes", "calls/s", "%", "threads"]


def p99(samples: list[float]) -> float:
    """The largest of fewer than a hundred samples."""
    return sorted(samples)[math.ceil(len(samples) * 0.99) - 1]


@dataclass
class Row:
    """Less is better in every unit. A row has one of the last four fields as its target, or none."""

    work: str
    ours: list[float]
    peer: str = ""
    theirs: list[float] = field(default_factory=list)
    unit: Unit = "seconds"
    times_better: float | None = None
    within: float | None = None  # of the peer
    at_most: float | None = None
    p99_at_most: float | None = None

    @property
    def ratio(self) -> float | None:
        """How many times better than the peer."""
        if not self.theirs:
            return None
        ours, theirs = statistics.median(self.ours), statistics.median(self.theirs)
        return theirs / ours if min(ours, theirs) > 0 else None

    @property
    def met(self) -> bool | None:
        ours = statistics.median(self.ours)
        if self.times_better is not None:
            return ours * self.times_better <= statistics.median(self.theirs)
        if self.within is not None:
            return ours <= statistics.median(self.theirs) + self.within
        if self.at_most is not None:
            return ours <= self.at_most
        if self.p99_at_most is not None:
            return p99(self.ours) <= self.p99_at_most
        return None
