"""A bounded hash table from a set and a number of blocks to the solution for them.

It uses open addressing with linear probing. The number of slots is a power of two, and the table
counts as full when half of them are taken.
"""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, kernel

# The entries of a solution: the least cost, the number of partitions, and the optimum's level.
VALUE, COUNT, LEVEL = range(3)
SOLUTION_SIZE = 3
_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, with well mixed bits; the products wrap around


class Memo(NamedTuple):
    """The table. A key is a set's words and then k + 1, so a last entry of 0 marks a free slot."""

    keys: Ints  # (n_slots, n_words + 1)
    results: Floats  # (n_slots, SOLUTION_SIZE)
    filled: Ints  # the number of entries, in an array of length one so that kernels can change it


def make(n_slots: int, n_words: int) -> Memo:
    """An empty table for sets of ``n_words`` words."""
    return Memo(
        keys=np.zeros((n_slots, n_words + 1), np.int64),
        results=np.empty((n_slots, SOLUTION_SIZE)),
        filled=np.zeros(1, np.int64),
    )


@kernel
def is_full(memo: Memo) -> bool:
    return 2 * memo.filled[0] >= len(memo.keys)


@inlined
def find(memo: Memo, words: Ints, k: int) -> int:
    """The slot that holds a key. If none does, ``~slot`` (negative) for the slot that it needs."""
    n_words = len(words)
    code = k
    for w in range(n_words):
        code = (code ^ (code >> 29)) * _MULTIPLIER + words[w]
    slot = ((code ^ (code >> 32)) * _MULTIPLIER) >> 33
    while True:
        slot &= len(memo.keys) - 1
        if memo.keys[slot, n_words] == 0:
            return ~slot
        difference = memo.keys[slot, n_words] ^ (k + 1)
        for w in range(n_words):
            difference |= memo.keys[slot, w] ^ words[w]
        if difference == 0:
            return slot
        slot += 1


@kernel
def store(memo: Memo, words: Ints, k: int, result: Floats) -> None:
    """Enter the solution for a set and a number of blocks, unless the table has it already."""
    slot = find(memo, words, k)
    if slot < 0:
        free = ~slot
        memo.filled[0] += 1
        for w in range(len(words)):
            memo.keys[free, w] = words[w]
        memo.keys[free, len(words)] = k + 1
        for j in range(SOLUTION_SIZE):
            memo.results[free, j] = result[j]


@kernel
def _transfer(old: Memo, new: Memo) -> None:
    """Store every entry of ``old`` in ``new``."""
    for slot in range(len(old.keys)):
        if old.keys[slot, -1]:
            store(new, old.keys[slot, :-1], old.keys[slot, -1] - 1, old.results[slot])


def with_room(memo: Memo, most_slots: int) -> Memo:
    """A larger table with the same entries or, at the limit, an empty one."""
    n_slots = len(memo.keys)
    n_words = memo.keys.shape[1] - 1
    if 2 * n_slots > most_slots:
        return make(n_slots, n_words)
    larger = make(2 * n_slots, n_words)
    _transfer(memo, larger)
    return larger
