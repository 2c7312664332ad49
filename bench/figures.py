"""Collects samples, and prints their medians as Markdown tables."""

import statistics
import sys
from collections import defaultdict
from collections.abc import Mapping


class Table:
    def __init__(self, title: str) -> None:
        self._title = title
        self._rows: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, row: str, samples: Mapping[str, float]) -> None:
        """One sample for each of these columns."""
        for column, sample in samples.items():
            self._rows[row][column].append(sample)
        shown = ", ".join(f"{column} {_number(sample)}" for column, sample in samples.items())
        print(f"{row}: {shown}", file=sys.stderr, flush=True)

    def median(self, row: str, column: str) -> float:
        return statistics.median(self._rows[row][column])

    def __str__(self) -> str:
        columns = list(dict.fromkeys(column for row in self._rows.values() for column in row))
        lines = [[self._title, *columns], ["---"] * (1 + len(columns))]
        for row, filled in self._rows.items():
            lines.append([row, *(_number(self.median(row, each)) if each in filled else "" for each in columns)])
        return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"
