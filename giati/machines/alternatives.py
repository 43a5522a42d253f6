"""The best paths of a search that differ in what they write."""

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Ints, Ragged, offsets, owners
from fst.lattice import Lattice, Paths
from giati.machines.phrases import COPY, Phrases, copied_places
from giati.machines.placements import JOINS_RIGHT
from giati.machines.search import edges_read

_COPIED = 1 << 30  # plus an input label: a number that no target word has
_JOINED = _COPIED - 1


def told_apart(words: Ragged, copied: Ints) -> Ragged:
    """Give each COPY a number of its own, from the input label that it has `copied`."""
    values = words.values.copy()
    values[values == COPY] = _COPIED + copied
    return Ragged(words.first, values)


class Alternatives:
    """A search's lattice, spelt edge by edge, since what a phrase copies depends on the input.

    Paths that reach one order by different placements still count as different.
    """

    def __init__(
        self, phrases: Phrases, lattice: Lattice, matches: NDArray[np.void], words: Lattice
    ) -> None:
        edges = lattice.edges.copy()
        writing = np.flatnonzero(edges["label"] > 0)
        self._labels, self._n_tapes = edges["label"][writing], phrases.n_targets
        placements, numbers = np.divmod(self._labels - 1, phrases.n_phrases)
        rows = numbers[:, None] * self._n_tapes + np.arange(self._n_tapes)
        spelt = phrases.targets.take(rows.ravel())

        copying = owners(spelt.first)[spelt.values == COPY] // self._n_tapes
        sources = phrases.source.take(numbers[copying])
        read = edges_read(matches, edges["time"][writing[copying]], sources.lengths)
        spelt = told_apart(spelt, words.edges["label"][read.values[copied_places(sources)]])

        # What follows a phrase that joined its right neighbour comes after that neighbour too.
        joined = np.repeat(placements & JOINS_RIGHT > 0, self._n_tapes)
        values = np.insert(spelt.values, spelt.first[1:][joined], _JOINED)
        self._spellings = Ragged(spelt.first + offsets(joined), values)
        edges["label"][writing] = 1 + np.arange(len(writing)) + placements * len(writing)
        self._lattice = Lattice(lattice.first, edges)

    def best(self, n: int) -> Paths:
        paths = self._lattice.best_paths(n, self._spellings, self._n_tapes)
        first, labels = paths.labels
        return paths._replace(labels=Ragged(first, self._labels[(labels - 1) % len(self._labels)]))
