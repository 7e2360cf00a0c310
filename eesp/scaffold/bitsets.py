"""Sets of points as rows of 64-bit words. Signed words, since mixed signs become floats."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from eesp._core.jit import Flags, Ints, inlined, instruction


def _trailing_zeros(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@instruction(_trailing_zeros)
def lowest_bit(word: int) -> int:
    """The place of the lowest bit that is set."""
    return (int(word) & -int(word)).bit_length() - 1


def _population_count(typing_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@instruction(_population_count)
def _count_bits(word: int) -> int:
    return (int(word) % 2**64).bit_count()


def pack(members: Flags) -> Ints:
    """Sets from flags, along the last axis."""
    padding = [(0, 0)] * (members.ndim - 1) + [(0, -members.shape[-1] % 64)]
    packed = np.packbits(np.pad(members, padding), axis=-1, bitorder="little")
    return np.ascontiguousarray(packed).view("<i8")


def unpack(words: Ints, n: int) -> Flags:
    return np.unpackbits(words.astype("<i8").view(np.uint8), count=n, bitorder="little") > 0


@inlined
def size(words: Ints) -> int:
    total = 0
    for w in range(len(words)):
        total += _count_bits(words[w])
    return total


@inlined
def first(words: Ints) -> int:
    """The least member, or -1."""
    for w in range(len(words)):
        if words[w]:
            return 64 * w + lowest_bit(words[w])
    return -1


@inlined
def flip(words: Ints, i: int) -> None:
    words[i >> 6] ^= np.int64(1) << (i & 63)


@inlined
def copy(source: Ints, target: Ints) -> None:
    for w in range(len(source)):
        target[w] = source[w]


@inlined
def meet(words: Ints, others: Ints) -> bool:
    shared = 0
    for w in range(len(words)):
        shared |= words[w] & others[w]
    return shared != 0


@inlined
def list_members(words: Ints, members: Ints) -> int:
    count = 0
    for w in range(len(words)):
        word = words[w]
        while word:
            members[count] = 64 * w + lowest_bit(word)
            word &= word - 1
            count += 1
    return count


@inlined
def take_component(neighbours: Ints, rest: Ints, component: Ints, waiting: Ints) -> None:
    """Move the connected component of the least member of ``rest`` into ``component``."""
    i = first(rest)
    for w in range(len(rest)):
        component[w] = waiting[w] = 0
    flip(rest, i)
    flip(component, i)
    while i >= 0:
        left = 0
        for w in range(len(rest)):
            reached = neighbours[i, w] & rest[w]
            rest[w] ^= reached
            component[w] |= reached
            waiting[w] |= reached
            left |= rest[w]
        i = first(waiting) if left else -1
        if i >= 0:
            flip(waiting, i)
