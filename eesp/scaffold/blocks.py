"""Generating the connected first blocks of a set, without a dictionary of them (Appendix F.2).

A node of the search is three sets: the block so far, the points refused, and the block's
neighbours. Each block is reached by one sequence of "take this neighbour" and "refuse it".
"""

import numpy as np

from eesp._core.jit import Ints, inlined, kernel
from eesp.scaffold import bitsets
from eesp.scaffold.bitsets import copy, first, flip, meet, size, take_component

BLOCK, REFUSED, NEAR = range(3)
ANY_NUMBER = 0


@inlined
def open_root(neighbours: Ints, remaining: Ints, node: Ints) -> None:
    """The first block always holds the least point, so that each partition arises once."""
    i = first(remaining)
    for w in range(len(remaining)):
        node[BLOCK, w], node[REFUSED, w], node[NEAR, w] = 0, 0, neighbours[i, w]
    flip(node[BLOCK], i)


@inlined
def is_feasible(neighbours: Ints, remaining: Ints, k: int, node: Ints, spare: Ints) -> bool:
    """Whether the block can grow to leave room for k - 1 more. Takes in what it must."""
    if k == ANY_NUMBER:
        return True
    rest, component, waiting, loose = spare[0], spare[1], spare[2], spare[3]
    for w in range(len(rest)):
        rest[w], loose[w] = remaining[w] & ~node[BLOCK, w], 0
    staying = 0
    while first(rest) >= 0:
        take_component(neighbours, rest, component, waiting)
        if meet(component, node[REFUSED]) or not meet(component, node[NEAR]):
            staying += 1
        else:
            for w in range(len(rest)):
                loose[w] |= component[w]
    if staying == k - 1:  # no cluster is left for the loose pieces
        for w in range(len(rest)):
            node[BLOCK, w] |= loose[w]
    return staying < k and size(remaining) - size(node[BLOCK]) >= k - 1


@inlined
def branch(neighbours: Ints, remaining: Ints, nodes: Ints, top: int) -> bool:
    """Replace the top node by its two children. False if it has none, and so is a block."""
    node, child = nodes[top], nodes[top + 1]
    for w in range(len(remaining)):
        frontier = node[NEAR, w] & remaining[w] & ~(node[BLOCK, w] | node[REFUSED, w])
        if frontier:
            i = 64 * w + bitsets.lowest_bit(frontier)
            copy(node[BLOCK], child[BLOCK])
            copy(node[REFUSED], child[REFUSED])
            for v in range(len(remaining)):
                child[NEAR, v] = node[NEAR, v] | neighbours[i, v]
            flip(child[BLOCK], i)
            flip(node[REFUSED], i)
            return True
    return False


@kernel
def count_connected(neighbours: Ints, everything: Ints, most: int) -> int:
    """How many connected sets there are, or any number above ``most``."""
    remaining, count = everything.copy(), 0
    nodes = np.zeros((len(neighbours) + 2, 3, len(everything)), np.int64)
    for i in range(len(neighbours)):
        open_root(neighbours, remaining, nodes[0])
        top = 0
        while top >= 0 and count <= most:
            if branch(neighbours, remaining, nodes, top):
                top += 1
            else:
                top, count = top - 1, count + 1
        flip(remaining, i)
    return count
