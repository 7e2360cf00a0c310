"""A bounded hash table from a set and a number of blocks to the solution for them."""

from typing import NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner

VALUE, COUNT, LEVEL = range(3)


class Memo(NamedTuple):
    keys: Ints  # a row is a set, then one more than its number of blocks; 0 there is an empty slot
    results: Floats
    filled: Ints  # of length one


def make(n_slots: int, n_words: int) -> Memo:
    return Memo(
        np.zeros((n_slots, n_words + 1), np.int64), np.empty((n_slots, 3)), np.zeros(1, np.int64)
    )


@inner
def is_full(memo: Memo) -> bool:
    return 2 * memo.filled[0] >= len(memo.keys)


@inlined
def find(memo: Memo, words: Ints, k: int) -> int:
    """The slot that holds a key or, as its complement, the empty slot where it belongs."""
    n_words, code = len(words), k
    for w in range(n_words):
        code = (code ^ (code >> 29)) * 0x2545F4914F6CDD1D + words[w]
    code = ((code ^ (code >> 32)) * 0x2545F4914F6CDD1D) >> 33
    while True:
        code &= len(memo.keys) - 1
        if memo.keys[code, n_words] == 0:
            return ~code
        difference = memo.keys[code, n_words] ^ (k + 1)
        for w in range(n_words):
            difference |= memo.keys[code, w] ^ words[w]
        if difference == 0:
            return code
        code += 1


@inner
def store(memo: Memo, words: Ints, k: int, result: Floats) -> None:
    slot = find(memo, words, k)
    if slot < 0:
        memo.filled[0] += 1
        for w in range(len(words)):
            memo.keys[~slot, w] = words[w]
        memo.keys[~slot, len(words)] = k + 1
        for j in range(3):
            memo.results[~slot, j] = result[j]


@inner
def _transfer(old: Memo, new: Memo) -> None:
    for slot in range(len(old.keys)):
        if old.keys[slot, -1]:
            store(new, old.keys[slot, :-1], old.keys[slot, -1] - 1, old.results[slot])


def with_room(memo: Memo, most_slots: int) -> Memo:
    """A larger table with the same entries or, at the limit, an empty one."""
    n_slots, n_words = len(memo.keys), memo.keys.shape[1] - 1
    if 2 * n_slots > most_slots:
        return make(n_slots, n_words)
    larger = make(2 * n_slots, n_words)
    _transfer(memo, larger)
    return larger
