"""The remaining-set recurrence, over any block cost.

The best split of a set into k connected blocks takes a first block and solves the rest with k - 1.
The first block holds the least point, so each partition is met once and none is missed. A
disconnected set may instead be factorised: it gives j blocks to its first component and k - j to
the others. Either way, the set is solved by trying each choice of a *part*, solving the part,
solving the rest, and keeping the cheapest sum.

The recursion runs on an explicit stack, so that it can return to Python at any node and go on
later. Each depth of the stack has a *frame*, which holds one subproblem and cycles through three
phases: it chooses a part, it has the part's solution, and it has the rest's solution. A part or a
rest whose solution is not in the memo table gets the next frame.

Raykov and Little, sections 3.1 and 3.2, and appendix F.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from eesp._core.borrowing import borrowed
from eesp._core.jit import Floats, Ints, inlined, kernel, variable
from eesp._core.search import Deadline
from eesp.scaffold import bitsets, blocks, memo
from eesp.scaffold.blocks import ANY_NUMBER, BLOCK, COMPONENT, REFUSED, REST, WAITING
from eesp.scaffold.costs import Cost, block_cost, block_level
from eesp.scaffold.graphs import Graph
from eesp.scaffold.memo import COUNT, LEVEL, SOLUTION_SIZE, VALUE, Memo

CACHE_BYTES = 2**28
_WORK_PER_CALL = 4_000_000
_TIE = 1e-13  # values this close differ by rounding alone
_FIRST_SLOTS = 4096  # the memo table's size before it grows
_ROWS_AT_ONCE = 1024  # of an adjacency matrix that is made dense

# A frame's sets: the one that it solves, the part that it is trying, and the best part so far.
_WHOLE, _PART, _BEST_PART = range(3)
_N_SETS = 3

# A frame's integers.
_K = 0  # the number of blocks for the whole
_PHASE = 1
_PART_K = 2  # the number of blocks for the part
_LAST_K = 3  # the last value of _PART_K to try, or _BY_BLOCKS
_BEST_K = 4  # the number of blocks of the best part
_BASE = 5  # where the stack of the frame's block generator begins in ``nodes``
_TOP = 6  # its top node; below _BASE when no block is left
_FRAME_SIZE = 7
_BY_BLOCKS = -1  # the frame's parts are first blocks, and not a component

_CHOOSING, _HAS_PART, _HAS_REST = range(3)  # the phases, in order
_NODES, _STATES, _TRANSITIONS = range(3)  # the counters of work
_N_COUNTERS = 3


class _Search(NamedTuple):
    """The whole state of a search. The kernels change its arrays in place."""

    neighbours: Ints  # (n, n_words): each point's neighbours, as a bit set
    factorise: bool
    prune: bool  # whether to drop a block that already costs more than the best partition
    sets: Ints  # (n_frames, _N_SETS, n_words)
    frames: Ints  # (n_frames, _FRAME_SIZE)
    best: Floats  # (n_frames, SOLUTION_SIZE): the best solution so far for each frame's whole
    part: Floats  # (n_frames, SOLUTION_SIZE): the solution for each frame's part
    nodes: Ints  # the block generators' stacks, end to end
    spare: Ints  # scratch bit sets
    members: Ints  # (n,) scratch for a block's points
    work: Ints  # (_N_COUNTERS,)


class Result(NamedTuple):
    """What a search found. Without ``labels`` it was stopped by a limit, and claims nothing."""

    labels: Ints | None
    value: float
    level: float  # the lowest level of a nested family that admits an optimum
    partitions: float  # how many are feasible; NaN unless counted
    states: int  # subproblems of two or more blocks that were searched
    transitions: int  # first blocks inspected
    nodes: int


@kernel
def _evaluate(cost: Cost, table: Memo, words: Ints, members: Ints, result: Floats) -> None:
    """Write the solution for the set ``words`` as one block into ``result``, and store it."""
    block = members[: bitsets.list_members(words, members)]
    result[VALUE] = block_cost(cost, block)
    result[COUNT] = 1.0
    result[LEVEL] = block_level(cost, block)
    memo.store(table, words, variable(1), result)


@inlined
def _recall(cost: Cost, table: Memo, words: Ints, k: int, members: Ints, result: Floats) -> bool:
    """Write the solution for a set into ``result``. False if that would need a search."""
    slot = memo.find(table, words, k)
    if slot >= 0:
        for j in range(SOLUTION_SIZE):
            result[j] = table.results[slot, j]
    elif bitsets.first(words) < 0:  # the empty set has one partition, which costs nothing
        result[VALUE] = 0.0
        result[COUNT] = 1.0
        result[LEVEL] = 0.0
    elif k == 1:
        _evaluate(cost, table, words, members, result)
    else:
        return False
    return True


@kernel
def _open(search: _Search, depth: int, k: int, base: int) -> None:
    """Start the frame at ``depth`` on splitting its whole, which is already set, into k blocks.

    If the whole is factorised, its first component becomes the part. ``_PART_K`` then starts one
    below its first value, since the frame raises it before each try.
    """
    whole = search.sets[depth, _WHOLE]
    part = search.sets[depth, _PART]
    frame = search.frames[depth]
    frame[_K] = k
    frame[_PHASE] = _CHOOSING
    frame[_LAST_K] = _BY_BLOCKS
    frame[_BASE] = base
    frame[_TOP] = base
    search.best[depth, VALUE] = np.inf
    search.best[depth, COUNT] = 0.0
    search.work[_STATES] += 1
    blocks.open_root(search.neighbours, whole, search.nodes[base])
    if not search.factorise:
        return
    rest = search.spare[REST]
    bitsets.copy(whole, rest)
    n_pieces = 0
    while bitsets.first(rest) >= 0:
        piece = part if n_pieces == 0 else search.spare[COMPONENT]
        bitsets.take_component(search.neighbours, rest, piece, search.spare[WAITING])
        n_pieces += 1
    if n_pieces > 1 and k == ANY_NUMBER:
        frame[_PART_K] = ANY_NUMBER - 1
        frame[_LAST_K] = ANY_NUMBER
    elif n_pieces > 1:
        # Each component needs a block, and no set has more blocks than points.
        frame[_PART_K] = max(1, k - bitsets.size(whole) + bitsets.size(part)) - 1
        frame[_LAST_K] = min(bitsets.size(part), k - n_pieces + 1)


@inlined
def _combine(search: _Search, depth: int) -> None:
    """Join the solutions for a frame's part and its rest, and keep them if they are the best.

    Of two equal values, the one at the lower level wins, and then the earlier.
    """
    best = search.best[depth]
    part = search.part[depth]
    rest = search.best[depth + 1]
    value = part[VALUE] + rest[VALUE]
    level = max(part[LEVEL], rest[LEVEL])
    best[COUNT] += part[COUNT] * rest[COUNT]
    tie = _TIE * abs(value)
    if value < best[VALUE] - tie or (value <= best[VALUE] + tie and level < best[LEVEL]):
        best[VALUE] = value
        best[LEVEL] = level
        search.frames[depth, _BEST_K] = search.frames[depth, _PART_K]
        bitsets.copy(search.sets[depth, _PART], search.sets[depth, _BEST_PART])


@inlined
def _try_node(search: _Search, cost: Cost, table: Memo, depth: int) -> bool:
    """Take one step of the block generator; True if it put a block in the frame."""
    frame = search.frames[depth]
    whole = search.sets[depth, _WHOLE]
    node = search.nodes[frame[_TOP]]
    alive = blocks.is_feasible(search.neighbours, whole, frame[_K], node, search.spare)
    if search.prune:
        # A sum of squares only grows with its block, so the block so far gives a lower bound.
        # With two blocks, the refused points all lie in the other one, and their cost adds to it.
        last_known = REFUSED if frame[_K] == 2 else BLOCK
        least = 0.0
        for known in range(BLOCK, last_known + 1):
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


@inlined
def _is_exhausted(frame: Ints) -> bool:
    """Whether a frame has tried all its parts."""
    if frame[_LAST_K] == _BY_BLOCKS:
        return frame[_TOP] < frame[_BASE]
    return frame[_PART_K] == frame[_LAST_K]


@kernel
def _advance(search: _Search, cost: Cost, table: Memo, depth: int, last_node: int) -> int:
    """Search until it is done, the table is full, or the count of nodes reaches ``last_node``.

    Returns the depth from which to go on, or -1 if it is done.
    """
    search = borrowed(search)
    cost = borrowed(cost)
    table = borrowed(table)
    while depth >= 0 and search.work[_NODES] < last_node and not memo.is_full(table):
        frame = search.frames[depth]
        sets = search.sets[depth]
        child = search.sets[depth + 1, _WHOLE]
        if frame[_PHASE] == _HAS_PART:
            # Keep the part's solution. The next subproblem is the rest.
            for j in range(SOLUTION_SIZE):
                search.part[depth, j] = search.best[depth + 1, j]
            for w in range(len(child)):
                child[w] = sets[_WHOLE, w] & ~sets[_PART, w]
            k = max(frame[_K] - frame[_PART_K], ANY_NUMBER)
        else:
            if frame[_PHASE] == _HAS_REST:
                _combine(search, depth)
                frame[_PHASE] = _CHOOSING
            search.work[_NODES] += 1
            if _is_exhausted(frame):
                memo.store(table, sets[_WHOLE], frame[_K], search.best[depth])
                depth -= 1
                continue
            # The next subproblem is a new part.
            if frame[_LAST_K] != _BY_BLOCKS:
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
    """Each point's neighbours as a bit set, shape (n, n_words)."""
    starts = range(0, graph.shape[0], _ROWS_AT_ONCE)
    return np.vstack([bitsets.pack(graph[low : low + _ROWS_AT_ONCE].toarray()) for low in starts])


def _new_search(graph: Graph, k: int, factorise: bool, prune: bool) -> _Search:
    neighbours = neighbour_sets(graph)
    n, n_words = neighbours.shape
    most_blocks = n if k == ANY_NUMBER else k
    n_frames = 2 * most_blocks + 2  # a block may need one frame to factorise and one to be chosen
    return _Search(
        neighbours=neighbours,
        factorise=factorise,
        prune=prune,
        sets=np.zeros((n_frames, _N_SETS, n_words), np.int64),
        frames=np.zeros((n_frames, _FRAME_SIZE), np.int64),
        best=np.zeros((n_frames, SOLUTION_SIZE)),
        part=np.zeros((n_frames, SOLUTION_SIZE)),
        nodes=np.zeros((n + n_frames + 2, blocks.NODE_ROWS, n_words), np.int64),
        spare=np.zeros((blocks.SPARE_ROWS, n_words), np.int64),
        members=np.zeros(n, np.int64),
        work=np.zeros(_N_COUNTERS, np.int64),
    )


def _most_slots(cache_size: int | None, n_words: int) -> int:
    """How large the memo table may grow. It is never more than half full."""
    if cache_size:
        return max(8, 2 * cache_size)
    bytes_in_slot = 8 * (n_words + 1 + SOLUTION_SIZE)
    return CACHE_BYTES // bytes_in_slot


def _best_split(search: _Search) -> list[tuple[Ints, int]]:
    """The first frame's rest, if it has one, and its best part, each with its number of blocks."""
    sets = search.sets[0]
    frame = search.frames[0]
    part = sets[_BEST_PART].copy()
    part_k = int(frame[_BEST_K])
    rest = sets[_WHOLE] & ~part
    if not rest.any():
        return [(part, part_k)]
    rest_k = max(int(frame[_K]) - part_k, ANY_NUMBER)
    return [(rest, rest_k), (part, part_k)]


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
    ``count`` visits every feasible block, also those too costly to win. ``cache_size`` bounds the
    solutions kept; it changes the work, and never the result.

    The memo table may forget, so it keeps values and no choices. The first search finds the value
    and the best first part. That part and its rest are then solved again, mostly from the table,
    until only single blocks are left. The limits and the counts are those of the first search.
    """
    search = _new_search(graph, k, factorise, prune=not (count or cost.collapsed))
    n, n_words = search.neighbours.shape
    most_slots = _most_slots(cache_size, n_words)
    power_of_two = 1 << (most_slots.bit_length() - 1)
    table = memo.make(min(_FIRST_SLOTS, power_of_two), n_words)
    work_per_node = n * (n_words + cost.row.size) // 16 + 1
    nodes_per_call = 1 + _WORK_PER_CALL // work_per_node

    labels = np.empty(n, np.int64)
    n_blocks = 0
    found = None
    waiting = [(bitsets.pack(np.ones(n, dtype=bool)), k)]
    while waiting:
        whole, k = waiting.pop()
        if found and k == 1:
            labels[bitsets.unpack(whole, n)] = n_blocks
            n_blocks += 1
            continue
        search.sets[0, _WHOLE] = whole
        depth = 0
        _open(search, depth, k, 0)
        while depth >= 0:
            last_node = min(search.work[_NODES] + nodes_per_call, math.inf if found else max_nodes)
            depth = _advance(search, cost, table, depth, int(last_node))
            nodes, states, transitions = search.work.tolist()
            is_unfinished = depth >= 0
            is_over_limit = states > max_states or (is_unfinished and nodes >= max_nodes)
            gives_up = is_over_limit and not found
            if is_unfinished or gives_up:
                yield Result(None, math.nan, math.nan, math.nan, states, transitions, nodes)
            if gives_up:
                return
            if memo.is_full(table):
                table = memo.with_room(table, most_slots)
        if not found:
            best = search.best[0].tolist()
            partitions = best[COUNT] if count else math.nan
            found = Result(labels, best[VALUE], best[LEVEL], partitions, states, transitions, nodes)
        waiting.extend(_best_split(search))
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
    """Run ``steps`` with these options to its end or the deadline, and give its last result."""
    result = advance(steps(cost, graph, k, **options), deadline or Deadline(None))
    assert result
    return result
