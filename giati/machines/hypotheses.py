"""The kernels of `giati.machines.search`: pass hypotheses along a lattice, one node at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Floats, Ints
from fst.kernels import float32, int64, kernel
from fst.lattice import Lattice
from fst.trace import Trace, Way, merge, write
from giati.machines.machine import ANY_PLACEMENT, Machine, final_cost, stack, step
from giati.machines.phrases import child
from giati.machines.standard import Steps

HYPOTHESIS = np.dtype([("cost", "f4"), ("input_cost", "f4"), ("record", "i4"), ("slot", "i4")])
# The words from input node `start` to here spell out `trie_node`.
MATCH = np.dtype(
    [*((name, "i4") for name in ("start", "trie_node", "shorter", "edge")), ("input_cost", "f4")]
)
_INFINITY = float32(np.inf)
NO_ROOM = -2
Limits = tuple[float, int]  # a node's beam, and how many it keeps in each stack
LASTING = 7  # the workspace's first fields, which outlive the node in hand


class Reading(NamedTuple):
    """How edges are read. Label `w + 1` is word `w`, and any past the last count as the last."""

    words: Ints  # the machine's word for each
    costs: Floats
    weights: Floats  # of an edge's cost, and of its input cost


class Workspace(NamedTuple):
    done: Ints  # the counts of the nodes that have been searched, and of their records
    first_match: Ints  # by input node
    matches: NDArray[np.void]
    first_kept: Ints  # by input node; its hypotheses are sorted by cost
    kept: NDArray[np.void]
    kept_states: Ints
    trace: Trace
    rivals: NDArray[np.void]  # the hypotheses at the node in hand
    rival_states: Ints
    table: Ints  # by the hash of a state: 1 + the rival that has it, or 0
    cheapest: Floats  # by stack: the lowest costs with which rivals came, in order
    n_cheapest: Ints
    cutoffs: Floats
    steps: Steps


@kernel(allocates=False)
def search_nodes(
    machine: Machine,
    reading: Reading,
    words: Lattice,
    shares: Floats,
    space: Workspace,
    beam: float,
    lattice_beam: float,
    is_whole: bool,
) -> int:
    """Return `NO_ROOM`, or the last record of the trace, or -1 if no path has ended."""
    start, n_records, end = space.kept[0], int64(space.done[1]), len(words.first) - 2
    start.cost, start.input_cost, start.record = 0, 0, 0
    _copy(machine.start, space.kept_states[0])
    space.first_kept[1] = 1
    for node in range(space.done[0], end + 1):
        if not _match(machine, reading, words, space, node):
            return NO_ROOM
        if node:
            share = shares[node] if node < len(shares) else float32(1)
            limits = beam * np.sqrt(share), max(1, int(share * space.cheapest.shape[1]))
            n_records = _expand(machine, space, node, n_records, limits, lattice_beam)
            if n_records == NO_ROOM:
                return NO_ROOM
        space.done[0], space.done[1] = node + 1, n_records
    if not is_whole:
        return -1

    best = space.rivals[0]
    best.cost = _INFINITY
    for number in range(words.first[end] - 1, words.first[end + 1]):
        node, closing = end, float32(0)
        if number >= words.first[end]:
            edge = words.edges[number]
            if edge.label:
                continue
            node, closing = int64(edge.source), _weighted(reading, edge)
        for at in range(space.first_kept[node], space.first_kept[node + 1]):
            last, features = space.kept[at], space.steps.features[0]
            cost = float32(last.cost + final_cost(machine, space.kept_states[at], features))
            if cost < _INFINITY:
                way = last.record, cost + closing, last.input_cost + closing
                n_records = merge(space.trace, n_records, best, way, lattice_beam)
    if n_records >= len(space.trace):
        return NO_ROOM
    if best.cost == _INFINITY:
        return -1
    return write(space.trace, n_records, (best.record, best.cost, best.input_cost), 0, 0)


@kernel(inline=True, allocates=False)
def _weighted(reading: Reading, edge: Any) -> float:
    return reading.weights[0] * edge.cost + reading.weights[1] * edge.input_cost


@kernel(inline=True, allocates=False)
def _match(machine: Machine, reading: Reading, words: Lattice, space: Workspace, node: int) -> bool:
    """List the beginnings of phrases that lead up to `node`, and one that has no words yet."""
    count = space.first_match[node]
    for at in range(words.first[node], words.first[node + 1]):
        edge = words.edges[at]
        if not edge.label:
            continue
        word = min(edge.label, len(reading.words)) - 1
        cost = _weighted(reading, edge) + reading.costs[word]
        for before in range(space.first_match[edge.source], space.first_match[edge.source + 1]):
            shorter = space.matches[before]
            trie_node = child(machine.trie, shorter.trie_node, reading.words[word])
            if trie_node:
                if count + 1 >= len(space.matches):
                    return False
                match = space.matches[count]
                match.start, match.trie_node, match.edge = shorter.start, trie_node, at
                match.shorter, match.input_cost = before, shorter.input_cost + cost
                count += 1
    if count >= len(space.matches):
        return False
    match = space.matches[count]
    match.start, match.trie_node, match.input_cost = node, 0, 0
    space.first_match[node + 1] = count + 1
    return True


@kernel(inline=True, allocates=False)
def _expand(
    machine: Machine,
    space: Workspace,
    node: int,
    n_records: int,
    limits: Limits,
    lattice_beam: float,
) -> int:
    """Read the phrases that end at `node` from the hypotheses before them, and keep the best.

    Every span's likeliest phrase goes first, then every second one, so the cut-offs tighten early.
    """
    n_rivals, choices, steps, cutoffs = 0, machine.trie.phrases, space.steps, space.cutoffs
    for number in range(len(cutoffs)):
        cutoffs[number], space.n_cheapest[number] = _INFINITY, 0
    rank, goes_on = 0, True
    while goes_on:
        goes_on = False
        for time in range(space.first_match[node], space.first_match[node + 1]):
            match = space.matches[time]
            choice = choices.first[match.trie_node] + rank
            if choice >= choices.first[match.trie_node + 1]:
                continue
            phrase = choices.values[choice]
            for at in range(space.first_kept[match.start], space.first_kept[match.start + 1]):
                before, state = space.kept[at], space.kept_states[at]
                spent = before.cost + match.input_cost
                if spent + machine.estimate[phrase] > cutoffs[stack(state)]:
                    continue
                goes_on = True
                made = step(machine, state, phrase, ANY_PLACEMENT, spent, cutoffs, steps)
                placement = -1
                while made:
                    placement, is_made, made = placement + 1, made & 1, made >> 1
                    cost, following = steps.costs[placement], steps.states[placement]
                    if not is_made or cost > cutoffs[stack(following)] or cost == _INFINITY:
                        continue
                    input_cost = before.input_cost + match.input_cost
                    label = 1 + phrase + placement * len(machine.cost)
                    way = before.record, cost, input_cost
                    way = write(space.trace, n_records, way, label, time), cost, input_cost
                    n_rivals, n_records = _add(
                        space, n_rivals, n_records + 1, following, way, limits, lattice_beam
                    )
                    if n_rivals == len(space.rivals):
                        return NO_ROOM
        rank += 1
    if n_records >= len(space.trace) or space.first_kept[node] + n_rivals > len(space.kept):
        return NO_ROOM
    _keep(space, node, n_rivals)
    return n_records


@kernel(inline=True, allocates=False)
def _add(
    space: Workspace,
    n_rivals: int,
    n_records: int,
    state: Ints,
    way: Way,
    limits: Limits,
    lattice_beam: float,
) -> tuple[int, int]:
    """Merge a path with the rival in its state, or make it one. Return the two counts."""
    slot = _slot(space.table, space.rival_states, state)
    if space.table[slot]:
        rival = space.rivals[space.table[slot] - 1]
        return n_rivals, merge(space.trace, n_records, rival, way, lattice_beam)
    rival = space.rivals[n_rivals]
    rival.record, rival.cost, rival.input_cost = way
    rival.slot, space.table[slot] = slot, n_rivals + 1
    _copy(state, space.rival_states[n_rivals])

    own, cutoffs = stack(state), space.cutoffs
    beam, active = limits
    cheapest = space.cheapest[own, :active]
    space.n_cheapest[own] = min(space.n_cheapest[own] + 1, len(cheapest))
    _insert(cheapest, space.n_cheapest[own], rival.cost)
    if space.n_cheapest[own] == len(cheapest):
        cutoffs[own] = min(cutoffs[own], cheapest[-1])
    # A stack is cut by those below it, which are nearer to an end, but never by those above.
    for number in range(own, len(cutoffs)):
        cutoffs[number] = min(cutoffs[number], rival.cost + beam)
    return n_rivals + 1, n_records


@kernel(inline=True, allocates=False)
def _keep(space: Workspace, node: int, n_rivals: int) -> None:
    """Move the rivals within their cut-offs to the kept hypotheses, cheapest first."""
    first = end = space.first_kept[node]
    for number in range(n_rivals):
        rival = space.rivals[number]
        space.table[rival.slot], rival.slot = 0, number
        if rival.cost <= space.cutoffs[stack(space.rival_states[number])]:
            at = end
            while at > first and space.kept[at - 1].cost > rival.cost:
                space.kept[at] = space.kept[at - 1]
                at -= 1
            space.kept[at] = rival
            end += 1
    for at in range(first, end):
        _copy(space.rival_states[space.kept[at].slot], space.kept_states[at])
    space.first_kept[node + 1] = end


@kernel(inline=True, allocates=False)
def _slot(table: Ints, states: Ints, state: Ints) -> int:
    """Return the slot of the table that holds `state`, or the empty one where it belongs."""
    hashed, mask = np.uint64(0), len(table) - 1
    for number in state:
        hashed = (hashed + np.uint64(number)) * np.uint64(0x9E3779B97F4A7C15)
    slot = int64(hashed >> np.uint64(33)) & mask
    while table[slot]:
        other, differences = states[table[slot] - 1], 0
        for at in range(len(state)):
            differences |= state[at] ^ other[at]
        if not differences:
            break
        slot = (slot + 1) & mask
    return slot


@kernel(inline=True, allocates=False)
def _insert(ordered: Floats, count: int, cost: float) -> None:
    """Put `cost` among the first `count` elements, in place of the last of them."""
    at = count - 1
    while at and ordered[at - 1] > cost:
        ordered[at] = ordered[at - 1]
        at -= 1
    ordered[at] = cost


@kernel(inline=True, allocates=False)
def _copy(source: Ints, destination: Ints) -> None:
    for at in range(len(source)):
        destination[at] = source[at]
