"""Generating the connected first blocks of a set, without a dictionary of them.

The blocks are the leaves of a binary tree. A node of the tree is an array of three bit sets, shape
(3, n_words): the block so far, the points that it has refused, and the block's neighbours. One
child of a node takes the least undecided neighbour into the block, and the other refuses it. So
each connected block is reached exactly once. The tree is walked depth first, on a stack of nodes.

Raykov and Little, appendix F.2.
"""

import numpy as np

from eesp._core.jit import Ints, inlined, kernel
from eesp.scaffold import bitsets
from eesp.scaffold.bitsets import copy, first, flip, meet, size, take_component

# The rows of a node.
BLOCK, REFUSED, NEAR = range(3)
NODE_ROWS = 3
# The rows of the scratch array of bit sets.
REST, COMPONENT, WAITING, LOOSE = range(4)
SPARE_ROWS = 4
# In place of a number of blocks: as many as are cheapest.
ANY_NUMBER = 0


@inlined
def open_root(neighbours: Ints, remaining: Ints, node: Ints) -> None:
    """Make ``node`` the root, whose block is the least point of ``remaining`` alone.

    The first block always holds that point, so that each partition arises once.
    """
    i = first(remaining)
    for w in range(len(remaining)):
        node[BLOCK, w] = 0
        node[REFUSED, w] = 0
        node[NEAR, w] = neighbours[i, w]
    flip(node[BLOCK], i)


@inlined
def is_feasible(neighbours: Ints, remaining: Ints, k: int, node: Ints, spare: Ints) -> bool:
    """Whether the node's block can grow so as to leave room for k - 1 more blocks.

    Without the block, ``remaining`` falls into components. One that holds a refused point, or
    does not touch the block, will need a block of its own. The others are loose: the block could
    still take them in whole. If no block is left over for them it must, and they are added to the
    node's block in place.
    """
    if k == ANY_NUMBER:
        return True
    rest = spare[REST]
    component = spare[COMPONENT]
    loose = spare[LOOSE]
    for w in range(len(rest)):
        rest[w] = remaining[w] & ~node[BLOCK, w]
        loose[w] = 0
    staying = 0
    while first(rest) >= 0:
        take_component(neighbours, rest, component, spare[WAITING])
        if meet(component, node[REFUSED]) or not meet(component, node[NEAR]):
            staying += 1
        else:
            for w in range(len(rest)):
                loose[w] |= component[w]
    if staying == k - 1:
        for w in range(len(rest)):
            node[BLOCK, w] |= loose[w]
    return staying < k and size(remaining) - size(node[BLOCK]) >= k - 1


@inlined
def branch(neighbours: Ints, remaining: Ints, nodes: Ints, top: int) -> bool:
    """Replace the top node by its two children. False if it has none, and so is a block.

    The child that refuses the neighbour stays at ``top``, and the one that takes it goes above.
    """
    node = nodes[top]
    child = nodes[top + 1]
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
    remaining = everything.copy()
    count = 0
    nodes = np.zeros((len(neighbours) + 2, NODE_ROWS, len(everything)), np.int64)
    for i in range(len(neighbours)):
        open_root(neighbours, remaining, nodes[0])
        top = 0
        while top >= 0 and count <= most:
            if branch(neighbours, remaining, nodes, top):
                top += 1
            else:
                top -= 1
                count += 1
        flip(remaining, i)  # every set that holds i has now been counted
    return count
