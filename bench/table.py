"""The rows that cases yield, and the Markdown table that shows them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from harness import ProgramError

COLUMNS = {
    "case": 36,
    "device": 6,
    "ms": 8,
    "peer": 16,
    "peer ms": 8,
    "ratio": 7,
    "target": 25,
    "notes": 36,
    "checks": 0,
}


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.value <= self.limit

    def __str__(self) -> str:
        return f"{self.name} {self.value:.0e}" + ("" if self.passed else " WRONG")


@dataclass
class Row:
    """A time is None where its program was skipped or failed."""

    case: str
    device: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    target_seconds: float | None = None
    target_ratio: float | None = None
    target_cost: float | None = None  # the most that our time may be, over the peer's
    target_count: tuple[str, bool] | None = None  # one that is no time, and whether it is met
    notes: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def ratio(self) -> float | None:
        return self.peer_seconds / self.seconds if self.seconds and self.peer_seconds else None

    @property
    def correct(self) -> bool:
        return not self.errors and all(check.passed for check in self.checks)

    def beside(self, peer: str) -> "Row":
        """Another row with our time."""
        return Row(self.case, self.device, self.seconds, peer)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except ProgramError as error:
            self.errors.append(str(error))


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.3g}" if seconds < 0.1 else f"{1e3 * seconds:.0f}"


def target_cell(row: Row) -> str:
    if row.target_seconds and row.seconds:
        target, met = f"{milliseconds(row.target_seconds)} ms", row.seconds <= row.target_seconds
    elif row.target_ratio and row.ratio is not None:
        target, met = f"{row.target_ratio:g}x", row.ratio >= row.target_ratio
    elif row.target_cost and row.ratio:
        cost = 1 / row.ratio
        target, met = f"cost {cost:.2f} of {row.target_cost:g}", cost <= row.target_cost
    elif row.target_count:
        target, met = row.target_count
    else:
        return ""
    return f"{target}, {'met' if met else 'missed'}"


def print_cells(*cells: str) -> None:
    padded = (cell.ljust(width) for cell, width in zip(cells, COLUMNS.values(), strict=True))
    # Flushed, so that a run that is cut short keeps its finished rows.
    print("|", " | ".join(padded), "|", flush=True)


def print_header() -> None:
    print_cells(*COLUMNS)
    print_cells(*("-" * max(width, len(name)) for name, width in COLUMNS.items()))


def print_row(row: Row) -> None:
    absent = "-" if row.errors else "skipped"
    print_cells(
        row.case,
        row.device,
        milliseconds(row.seconds) if row.seconds else absent,
        row.peer,
        milliseconds(row.peer_seconds) if row.peer_seconds else absent if row.peer else "",
        f"{row.ratio:.1f}x" if row.ratio else "",
        target_cell(row),
        ", ".join(row.notes),
        ", ".join([*map(str, row.checks), *(f"FAILED: {error}" for error in row.errors)]),
    )
