"""The remaining-set recurrence, over any block cost.

The best split of a set into k connected blocks takes a first block and solves the rest with k - 1.
A disconnected set may instead give j blocks to its first component and k - j to the others.
Both are "solve a part, then solve the rest", which is all that a frame of the search does.
The first block holds the least point, so each partition is met once and none is missed.

Raykov and Little, sections 3.1 and 3.2, and appendix F.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from eesp._core.jit import Floats, Ints, inlined, inner, variable
from eesp._core.search import Deadline
from eesp.scaffold import bitsets, blocks, memo
from eesp.scaffold.blocks import ANY_NUMBER, BLOCK
from eesp.scaffold.costs import Cost, block_cost, block_level
from eesp.scaffold.graphs import Graph
from eesp.scaffold.memo import COUNT, LEVEL, VALUE, Memo

CACHE_BYTES = 2**28
_WORK_PER_CALL = 4_000_000
_TIE = 1e-13  # values this close differ by rounding alone
_WHOLE, _PART, _BEST_PART = range(3)
_K, _PHASE, _PART_K, _LAST_K, _BEST_K, _BASE, _TOP = range(7)
_CHOOSING, _HAS_PART, _HAS_REST = range(3)
_NODES, _STATES, _TRANSITIONS = range(3)
_BY_BLOCKS = -1  # in _LAST_K: this frame generates first blocks


class _Search(NamedTuple):
    neighbours: Ints
    factorise: bool
    prune: bool
    sets: Ints  # [frame, _WHOLE | _PART | _BEST_PART]
    frames: Ints
    best: Floats  # [frame, VALUE | COUNT | LEVEL]
    part: Floats
    nodes: Ints  # the block generators' stacks, end to end
    spare: Ints
    members: Ints
    work: Ints


class Result(NamedTuple):
    """What a search found. Without ``labels`` it was stopped by a limit, and claims nothing."""

    labels: Ints | None
    value: float
    level: float  # the lowest level of a nested family that admits an optimum
    partitions: float  # how many are feasible; NaN unless counted
    states: int  # subproblems of two or more blocks that were searched
    transitions: int  # first blocks inspected
    nodes: int


@inner
def _evaluate(cost: Cost, table: Memo, words: Ints, members: Ints, result: Floats) -> None:
    block = members[: bitsets.list_members(words, members)]
    result[VALUE], result[COUNT] = block_cost(cost, block), 1.0
    result[LEVEL] = block_level(cost, block)
    memo.store(table, words, variable(1), result)


@inlined
def _recall(cost: Cost, table: Memo, words: Ints, k: int, members: Ints, result: Floats) -> bool:
    """Fill ``result`` if that needs no search."""
    slot = memo.find(table, words, k)
    if slot >= 0:
        for j in range(3):
            result[j] = table.results[slot, j]
    elif bitsets.first(words) < 0:
        result[VALUE], result[COUNT], result[LEVEL] = 0.0, 1.0, 0.0
    elif k == 1:
        _evaluate(cost, table, words, members, result)
    else:
        return False
    return True


@inner
def _open(search: _Search, depth: int, k: int, base: int) -> None:
    """Start a frame for the set that has been put in it."""
    whole, part, frame = search.sets[depth, _WHOLE], search.sets[depth, _PART], search.frames[depth]
    frame[_K], frame[_PHASE], frame[_LAST_K] = k, _CHOOSING, _BY_BLOCKS
    frame[_BASE] = frame[_TOP] = base
    search.best[depth, VALUE], search.best[depth, COUNT] = np.inf, 0.0
    search.work[_STATES] += 1
    blocks.open_root(search.neighbours, whole, search.nodes[base])
    if search.factorise:
        rest, n_pieces = search.spare[0], 0
        bitsets.copy(whole, rest)
        while bitsets.first(rest) >= 0:
            piece = search.spare[1] if n_pieces else part
            bitsets.take_component(search.neighbours, rest, piece, search.spare[2])
            n_pieces += 1
        if n_pieces > 1 and k == ANY_NUMBER:
            frame[_PART_K], frame[_LAST_K] = ANY_NUMBER - 1, ANY_NUMBER
        elif n_pieces > 1:
            frame[_PART_K] = max(1, k - bitsets.size(whole) + bitsets.size(part)) - 1
            frame[_LAST_K] = min(bitsets.size(part), k - n_pieces + 1)


@inlined
def _combine(search: _Search, depth: int) -> None:
    best, part, rest = search.best[depth], search.part[depth], search.best[depth + 1]
    value, level = part[VALUE] + rest[VALUE], max(part[LEVEL], rest[LEVEL])
    best[COUNT] += part[COUNT] * rest[COUNT]
    tie = _TIE * abs(value)
    if value < best[VALUE] - tie or (value <= best[VALUE] + tie and level < best[LEVEL]):
        best[VALUE], best[LEVEL] = value, level
        search.frames[depth, _BEST_K] = search.frames[depth, _PART_K]
        bitsets.copy(search.sets[depth, _PART], search.sets[depth, _BEST_PART])


@inlined
def _try_node(search: _Search, cost: Cost, table: Memo, depth: int) -> bool:
    """Take one step of the block generator; True if it put a block in the frame."""
    frame, whole = search.frames[depth], search.sets[depth, _WHOLE]
    node = search.nodes[frame[_TOP]]
    alive = blocks.is_feasible(search.neighbours, whole, frame[_K], node, search.spare)
    # A sum of squares only grows with its block. With two blocks, the refused begin the other.
    n_known, least = (2 if frame[_K] == 2 else 1) * search.prune, 0.0
    for known in range(n_known):
        if alive:
            _recall(cost, table, node[known], variable(1), search.members, search.part[depth])
            least += search.part[depth, VALUE]
            alive = least <= search.best[depth, VALUE] * (1 + _TIE)
    if alive and blocks.branch(search.neighbours, whole, search.nodes, frame[_TOP]):
        frame[_TOP] += 1
        return False
    frame[_TOP] -= 1
    if alive:
        frame[_PART_K] = 1
        bitsets.copy(node[BLOCK], search.sets[depth, _PART])
        search.work[_TRANSITIONS] += 1
    return alive


@inner
def _advance(search: _Search, cost: Cost, table: Memo, depth: int, last_node: int) -> int:
    """Search until done (-1), or until the table is full or the nodes are spent."""
    while depth >= 0 and search.work[_NODES] < last_node and not memo.is_full(table):
        frame, sets = search.frames[depth], search.sets[depth]
        child = search.sets[depth + 1, _WHOLE]
        if frame[_PHASE] == _HAS_PART:
            for j in range(3):
                search.part[depth, j] = search.best[depth + 1, j]
            for w in range(len(child)):
                child[w] = sets[_WHOLE, w] & ~sets[_PART, w]
            k = max(frame[_K] - frame[_PART_K], ANY_NUMBER)
        else:
            if frame[_PHASE] == _HAS_REST:
                _combine(search, depth)
                frame[_PHASE] = _CHOOSING
            search.work[_NODES] += 1
            by_blocks = frame[_LAST_K] == _BY_BLOCKS
            if frame[_TOP] < frame[_BASE] if by_blocks else frame[_PART_K] == frame[_LAST_K]:
                memo.store(table, sets[_WHOLE], frame[_K], search.best[depth])
                depth -= 1
                continue
            if not by_blocks:
                frame[_PART_K] += 1
            elif not _try_node(search, cost, table, depth):
                continue
            bitsets.copy(sets[_PART], child)
            k = frame[_PART_K]
        frame[_PHASE] += 1
        if not _recall(cost, table, child, k, search.members, search.best[depth + 1]):
            depth += 1
            _open(search, depth, k, frame[_TOP] + 1)
    return depth


def neighbour_sets(graph: Graph) -> Ints:
    rows = (graph[low : low + 1024].toarray() for low in range(0, graph.shape[0], 1024))
    return np.vstack([bitsets.pack(some) for some in rows])


def steps(
    cost: Cost,
    graph: Graph,
    k: int = ANY_NUMBER,
    *,
    factorise: bool = True,
    count: bool = False,
    cache_size: int | None = None,
    max_states: float = math.inf,
    max_nodes: float = math.inf,
) -> Iterator[Result]:
    """The cheapest partition into ``k`` connected blocks, which must exist, in slices of work.

    Each slice yields the work so far, and the last the partition too, unless a limit stopped it.
    ``count`` visits every feasible block, also those too dear to win. ``cache_size`` bounds the
    solutions kept; it changes the work, and never the result.
    """
    neighbours = neighbour_sets(graph)
    n, n_words = neighbours.shape
    n_frames = 2 * (k or n) + 2
    search = _Search(
        neighbours,
        factorise,
        not (count or cost.collapsed),
        np.zeros((n_frames, 3, n_words), np.int64),
        np.zeros((n_frames, 7), np.int64),
        np.zeros((n_frames, 3)),
        np.zeros((n_frames, 3)),
        np.zeros((n + n_frames + 2, 3, n_words), np.int64),
        np.zeros((4, n_words), np.int64),
        np.zeros(n, np.int64),
        np.zeros(3, np.int64),
    )
    most_slots = max(8, 2 * cache_size) if cache_size else CACHE_BYTES // (8 * n_words + 32)
    table = memo.make(min(1 << 12, 1 << (most_slots.bit_length() - 1)), n_words)
    stride = 1 + _WORK_PER_CALL // (n * (n_words + cost.row.size) // 16 + 1)
    labels, n_blocks, found = np.empty(n, np.int64), 0, None
    # The table keeps no choices, since it may forget: each part of the winner is solved again.
    waiting = [(bitsets.pack(np.ones(n, dtype=bool)), k)]
    while waiting:
        whole, k = waiting.pop()
        if found and k == 1:
            labels[bitsets.unpack(whole, n)], n_blocks = n_blocks, n_blocks + 1
            continue
        search.sets[0, _WHOLE], depth = whole, 0
        _open(search, 0, k, 0)
        while depth >= 0:
            last_node = int(min(search.work[_NODES] + stride, math.inf if found else max_nodes))
            depth = _advance(search, cost, table, depth, last_node)
            nodes, states, transitions = search.work.tolist()
            spent = states > max_states or (depth >= 0 and nodes >= max_nodes)
            if depth >= 0 or (spent and not found):
                yield Result(None, math.nan, math.nan, math.nan, states, transitions, nodes)
            if spent and not found:
                return
            if memo.is_full(table):
                table = memo.with_room(table, most_slots)
        value, partitions, level = search.best[0].tolist()
        partitions = partitions if count else math.nan
        found = found or Result(labels, value, level, partitions, states, transitions, nodes)
        part, part_k = search.sets[0, _BEST_PART].copy(), int(search.frames[0, _BEST_K])
        if (rest := whole & ~part).any():
            waiting.append((rest, max(k - part_k, ANY_NUMBER)))
        waiting.append((part, part_k))
    assert found
    yield found


def advance(
    search: Iterator[Result], deadline: Deadline, last_node: float = math.inf
) -> Result | None:
    """Run ``steps`` until they end, or time or nodes run out. None if they had ended already."""
    result = None
    for result in search:
        deadline.report(f"{result.states:,} states, {result.nodes:,} nodes")
        if deadline.passed or result.nodes >= last_node:
            break
    return result


def solve(
    cost: Cost,
    graph: Graph,
    k: int = ANY_NUMBER,
    *,
    deadline: Deadline | None = None,
    **options: Any,
) -> Result:
    """The last of ``steps``, whose options these are."""
    result = advance(steps(cost, graph, k, **options), deadline or Deadline(None))
    assert result
    return result
