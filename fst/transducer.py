"""A weighted transducer as a flat list of arcs, which NumPy can rewrite all at once."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fst.arrays import Floats, Ints, Ragged, offsets, owners, ranges


class Transducer(NamedTuple):
    """Tropical weights and OpenFst's labels: 0 is ε."""

    source: Ints
    target: Ints
    input: Ints
    output: Ints
    cost: Floats
    final: Floats  # one for each state; inf where no path ends
    start: int = 0

    @property
    def n_states(self) -> int:
        return len(self.final)

    def keep(self, arcs: NDArray) -> "Transducer":
        """Return the transducer with only these arcs, given as a mask or as numbers."""
        columns = self.source, self.target, self.input, self.output, self.cost
        source, target, input, output, cost = (column[arcs] for column in columns)
        return Transducer(source, target, input, output, cost, self.final, self.start)

    def with_inputs(self, choices: Ragged) -> "Transducer":
        """Let each arc that reads symbol `s` read any one of `choices.row(s)` instead."""
        labels = Ragged(np.append(0, choices.first + 1), np.append(0, choices.values + 1)).take(
            self.input
        )
        return self.keep(owners(labels.first))._replace(input=labels.values.astype(np.int32))


class Builder:
    """Collects states and arcs, singly or an array at a time.

    >>> builder = Builder()
    >>> start, end = builder.add_states(2)
    >>> builder.add_arcs(start, end, input=[1, 2], cost=0.5)
    >>> builder.build(final=end).target.tolist()
    [1, 1]
    """

    def __init__(self, n_states: int = 0) -> None:
        self.n_states = n_states
        self._arcs: list[tuple[NDArray, ...]] = []

    def add_states(self, count: int) -> Ints:
        self.n_states += count
        return np.arange(self.n_states - count, self.n_states, dtype=np.int32)

    def add_arcs(
        self,
        source: ArrayLike,
        target: ArrayLike,
        input: ArrayLike = 0,
        output: ArrayLike = 0,
        cost: ArrayLike = 0.0,
    ) -> None:
        self._arcs.append(np.broadcast_arrays(source, target, input, output, cost))

    def build(self, final: ArrayLike, final_cost: ArrayLike = 0.0, start: int = 0) -> Transducer:
        source, target, input, output, cost = (
            np.concatenate([part.ravel() for part in column], dtype=kind, casting="unsafe")
            for column, kind in zip(zip(*self._arcs, strict=True), "iiiif", strict=True)
        )
        final_costs = np.full(self.n_states, np.inf, np.float32)
        final_costs[np.asarray(final, np.intp)] = final_cost
        return Transducer(source, target, input, output, cost, final_costs, start)


def split_by_entry(machine: Transducer, kinds: Ints) -> tuple[Transducer, Ints]:
    """Copy states until all arcs that enter a state are of one kind; return that kind too.

    `kinds` holds a number from 0 up for each arc. The start state counts as entered by kind 0.
    """
    width = int(kinds.max(initial=0)) + 1
    entries = np.append(machine.target.astype(np.int64) * width + kinds, machine.start * width)
    copies, copy_entered = np.unique(entries, return_inverse=True)
    original, kind = np.divmod(copies, width)
    fan_out = np.bincount(machine.source, minlength=machine.n_states)
    by_source = np.argsort(machine.source, kind="stable")
    arcs = by_source[ranges(offsets(fan_out)[original], fan_out[original])]
    split = machine.keep(arcs)._replace(
        source=np.repeat(np.arange(len(copies), dtype=np.int32), fan_out[original]),
        target=copy_entered[arcs].astype(np.int32),
        final=machine.final[original],
        start=int(copy_entered[-1]),
    )
    return split, kind.astype(np.int32)
