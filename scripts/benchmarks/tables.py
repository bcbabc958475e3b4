"""Markdown tables, and the gaps that their figures show."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    note: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]] = field(default_factory=list)
    gaps: list[tuple[float, str, str]] = field(default_factory=list)

    def add(self, *cells: str) -> None:
        self.rows.append(cells)

    def hold(self, work: str, cost: float, allowed: float, yardstick: str) -> bool:
        """Whether a cost is within what a rival or a stated floor allows. If not, it is kept as a gap."""
        if cost > allowed:
            self.gaps.append((cost / allowed, f"{self.title}: {work}", yardstick))
        return cost <= allowed

    def __str__(self) -> str:
        header, *rows = (f"| {' | '.join(cells)} |" for cells in (self.columns, *self.rows))
        return "\n".join([f"\n## {self.title}\n\n{self.note}\n", header, "|---" * len(self.columns) + "|", *rows])


def ranking(tables: Iterable[Table]) -> Table:
    result = Table("Gaps", "What costs more than its yardstick, widest first.", ("Work", "Yardstick", "Over by"))
    for ratio, work, yardstick in sorted((gap for table in tables for gap in table.gaps), reverse=True):
        result.add(work, yardstick, times(ratio))
    return result


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def times(ratio: float) -> str:
    return f"{figure(ratio)}x"


def duration(seconds: float) -> str:
    size, unit = next((pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= pair[0]), (1e-9, "ns"))
    return f"{figure(seconds / size)} {unit}"
