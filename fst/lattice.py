"""What every search returns, and the best distinct paths through it."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Doubles, Floats, Ints, Ragged, offsets
from fst.kernels import kernel

# A label above 0 is symbol `label - 1`, and one below 0 marks a moment. `time` is the frame or
# input position at which the label was written. `cost` includes `input_cost`.
EDGE = np.dtype(
    [("source", "i4"), ("label", "i4"), ("time", "i4"), ("cost", "f4"), ("input_cost", "f4")],
    align=True,
)
_NOTHING = Ragged.of([])
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Paths(NamedTuple):
    """Paths through one lattice, best first."""

    labels: Ragged
    times: Ints  # beside `labels.values`
    cost: Doubles
    input_cost: Doubles


class Lattice(NamedTuple):
    """Node `n` is entered by `edges[first[n]:first[n + 1]]`, all from earlier nodes.

    Paths run from node 0 to the last node.
    """

    first: Ints
    edges: NDArray[np.void]

    def best_paths(self, n: int = 1, spellings: Ragged = _NOTHING, n_tapes: int = 0) -> Paths:
        """Return the `n` best paths that differ in what they write.

        Row `symbol * n_tapes + tape` of `spellings` is what a symbol writes on that tape. Labels
        past the last symbol start again at the first, and count as writing it somewhere else.
        """
        first, labels, times, cost, input_cost = _best_paths(*self, n, *spellings, n_tapes)
        return Paths(Ragged(first, labels), times, cost, input_cost)

    def reweighted(self, input_factor: float, symbol_costs: Floats) -> "Lattice":
        """Return the lattice with its input costs scaled, and more cost on each symbol."""
        edges = self.edges.copy()
        edges["cost"] += (input_factor - 1) * edges["input_cost"]
        edges["cost"] += np.where(edges["label"] > 0, symbol_costs[edges["label"].clip(1) - 1], 0)
        edges["input_cost"] *= input_factor
        return Lattice(self.first, edges)


def one_path(labels: Sequence[int] | Ints, start_time: int = 0) -> Lattice:
    """Return the lattice that writes `labels`, one at each step of time, at no cost."""
    edges = np.zeros(len(labels), EDGE)
    edges["source"], edges["label"] = np.arange(len(labels)), labels
    edges["time"] = edges["source"] + start_time
    return Lattice(np.arange(-1, len(labels) + 1, dtype=np.int32).clip(0), edges)


def concatenate(lattices: Sequence[Lattice], start_times: Sequence[int]) -> Lattice:
    """Join lattices end to start, each moved to its own time."""
    sizes = np.array([len(lattice.edges) for lattice in lattices])
    nodes = offsets(np.array([len(lattice.first) - 2 for lattice in lattices]))
    edges = np.concatenate([lattice.edges for lattice in lattices], dtype=EDGE)
    edges["source"] += np.repeat(nodes[:-1], sizes)
    edges["time"] += np.repeat(np.array(start_times, np.int32), sizes)
    fan_in = np.concatenate([[0], *(np.diff(lattice.first[1:]) for lattice in lattices)])
    return Lattice(offsets(fan_in), edges)


@kernel
def _best_paths(
    first: Ints, edges: NDArray[np.void], n: int, spelt_first: Ints, spelt: Ints, n_tapes: int
) -> tuple[Ints, Ints, Ints, Doubles, Doubles]:
    """Search back from the end by A*, visiting each node once for each distinct output after it."""
    end = len(first) - 2
    best = np.zeros(end + 1)
    for node in range(1, end + 1):
        best[node] = np.inf
        for edge in edges[first[node] : first[node + 1]]:
            best[node] = min(best[node], best[edge.source] + edge.cost)

    # A suffix is an edge and the suffix after it. Among equals the newest goes first, so that
    # ties cannot spread the search: along best edges the regret stays exactly the same.
    suffixes, hashes = [(-1, -1)], [np.uint64(0)] * n_tapes
    agenda, seen, found = [(0.0, 0)], {np.uint64(0)}, [0][:0]
    while agenda and len(found) < n:
        regret, suffix = heapq.heappop(agenda)
        suffix = -suffix
        node = edges[suffixes[suffix][0]].source if suffix else end
        key = _mixed(_MIXER, node)
        for tape in range(n_tapes):
            key = _mixed(key + hashes[suffix * n_tapes + tape], tape)
        if key in seen:
            continue
        seen.add(key)
        if node == 0:
            found.append(suffix)
        for at in range(first[node], first[node + 1]):
            edge = edges[at]
            for tape in range(n_tapes):
                written = hashes[suffix * n_tapes + tape]
                if edge.label > 0:
                    place, row = divmod((edge.label - 1) * n_tapes + tape, len(spelt_first) - 1)
                    for word in range(spelt_first[row + 1] - 1, spelt_first[row] - 1, -1):
                        written = _mixed(written, spelt[word])
                    if place:
                        written = _mixed(written, -2 - place)
                hashes.append(written)
            detour = best[edge.source] + edge.cost - best[node]
            heapq.heappush(agenda, (regret + detour, -len(suffixes)))
            suffixes.append((at, suffix))

    starts = np.zeros(len(found) + 1, np.int32)
    cost, input_cost = np.zeros(len(found)), np.zeros(len(found))
    labelled = [0][:0]
    for path, suffix in enumerate(found):
        while suffix:
            at, suffix = suffixes[suffix]
            cost[path] += edges[at].cost
            input_cost[path] += edges[at].input_cost
            if edges[at].label:
                labelled.append(at)
        starts[path + 1] = len(labelled)
    labels, times = np.zeros(len(labelled), np.int32), np.zeros(len(labelled), np.int32)
    for position, at in enumerate(labelled):
        labels[position], times[position] = edges[at].label, edges[at].time
    return starts, labels, times, cost, input_cost


@kernel(inline=True, allocates=False)
def _mixed(hashed: np.uint64, number: int) -> np.uint64:
    hashed = (hashed + np.uint64(number + 2)) * _MIXER
    return hashed ^ (hashed >> np.uint64(29))
