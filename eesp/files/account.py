"""What became of a file's rows, and what else its user should know about how it was read."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from eesp._core.jit import Flags, Ints

_MOST_LISTED = 12


def listed(numbers: list[int]) -> str:
    """As "3, 7, 8", or the first dozen and a count of the rest."""
    text = ", ".join(map(str, numbers[:_MOST_LISTED]))
    n_more = len(numbers) - _MOST_LISTED
    return f"{text} and {n_more:,} more" if n_more > 0 else text


class Account:
    """``lines`` gives each row's number in the file."""

    def __init__(self, lines: Ints, notes: list[str]) -> None:
        self._lines = lines
        self.notes = list(notes)
        self.reasons: dict[int, str] = {}  # why each row that was left out was

    def leave_out(self, rows: Iterable[int], reason: str) -> None:
        """A row keeps the first reason that it is given."""
        self.reasons = dict.fromkeys(map(int, rows), reason) | self.reasons

    @property
    def used(self) -> Flags:
        """Which rows remain. It is an error if none does."""
        used = np.ones(len(self._lines), dtype=bool)
        used[list(self.reasons)] = False
        if not used.any():
            commonest = Counter(self.reasons.values()).most_common(1)[0][0]
            raise ValueError(f"No row can be used: {commonest}.")
        return used

    def lines_left_out(self) -> list[int]:
        """The numbers in the file of the rows that were left out."""
        return self._lines[sorted(self.reasons)].tolist()

    def report(self) -> list[str]:
        """The notes, and then one that names the rows left out."""
        if not self.reasons:
            return self.notes
        lines_by_reason = defaultdict(list)
        for row, reason in sorted(self.reasons.items()):
            lines_by_reason[reason].append(self._lines[row])
        parts = [
            f"{'rows' if len(lines) > 1 else 'row'} {listed(lines)} ({reason})"
            for reason, lines in lines_by_reason.items()
        ]
        total = f"Left out {len(self.reasons):,} of {len(self._lines):,} rows"
        return [*self.notes, f"{total}: {'; '.join(parts)}."]
