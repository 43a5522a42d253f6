"""Run chosen paths through a machine again, for their features and the order of their output."""

from typing import NamedTuple

import numpy as np

from fst.arrays import Doubles, Floats, Ints, Ragged, owners
from fst.kernels import float32, kernel
from giati.machines.machine import CLASSIC, Machine, final_cost, step
from giati.machines.phrases import COPY, Phrases, copied_places
from giati.machines.placements import JOINS_LEFT, MOST_SEGMENTS, gap_and_joins
from giati.machines.standard import LAST_SEGMENT, Steps, new_steps


class Derivations(NamedTuple):
    """Paths as rows of phrases in source order."""

    phrases: Ragged
    order: Ints  # places in `phrases.values`, each path's in the order that they are written
    features: Doubles
    n_settled: Ints  # of each path's phrases in its first segment, before which nothing can come

    def take(self, paths: np.ndarray) -> "Derivations":
        phrases = self.phrases.take(paths)
        moved = np.repeat(phrases.first[:-1] - self.phrases.first[paths], phrases.lengths)
        order = Ragged(self.phrases.first, self.order).take(paths).values + moved
        return Derivations(phrases, order, self.features[paths], self.n_settled[paths])

    def written(self, phrases: Phrases, target: int) -> tuple[Ragged, Ints]:
        """Return each path's target words, and what each COPY copies, among all the words read."""
        words = phrases.targets.take(self.phrases.values[self.order] * phrases.n_targets + target)
        copied = copied_places(phrases.source.take(self.phrases.values))
        copying = self.order[owners(words.first)[words.values == COPY]]
        return Ragged(words.first[self.phrases.first], words.values), copied[copying]


def replay(machine: Machine, labels: Ragged, whole: bool = True) -> Derivations:
    """Follow rows of the search's labels. Unless they are `whole` sentences, they do not end."""
    labels = labels.where(labels.values > 0)
    placements, phrases = np.divmod(labels.values - 1, np.int32(machine.phrases.n_phrases))
    derivations = Derivations(
        Ragged(labels.first, phrases),
        np.empty_like(phrases),
        np.zeros((labels.n_rows, len(machine.weights))),
        np.empty(labels.n_rows, np.int32),
    )
    no_limits, ends = np.full(MOST_SEGMENTS, np.inf, np.float32), np.empty(MOST_SEGMENTS, np.int32)
    room = machine.start.copy(), new_steps(len(machine.start)), no_limits, ends
    _replay(machine, derivations, placements, whole, *room)
    return derivations


@kernel(allocates=False)
def _replay(
    machine: Machine,
    derivations: Derivations,
    placements: Ints,
    whole: bool,
    state: Ints,
    steps: Steps,
    no_limits: Floats,
    ends: Ints,
) -> None:
    """`ends` holds the place in the order at which each open segment ends."""
    first, order = derivations.phrases.first, derivations.order
    n_contextual = len(machine.weights) - machine.features.shape[1]
    for path in range(len(first) - 1):
        totals, n_segments = derivations.features[path], 1
        ends[0] = first[path]
        for column in range(len(state)):
            state[column] = machine.start[column]
        for at in range(first[path], first[path + 1]):
            phrase, placement = derivations.phrases.values[at], placements[at]
            gap, joins = gap_and_joins(
                placement, 0 if machine.kind == CLASSIC else state[LAST_SEGMENT]
            )
            n_segments = _insert(order, at, ends, n_segments, gap, joins)
            step(machine, state, phrase, 1 << placement, float32(0), no_limits, steps)
            for column in range(len(state)):
                state[column] = steps.states[placement, column]
            for feature in range(n_contextual):
                totals[feature] += steps.features[placement, feature]
            for feature in range(n_contextual, len(totals)):
                totals[feature] += machine.features[phrase, feature - n_contextual]
        derivations.n_settled[path] = ends[0] - first[path]
        if whole:
            final_cost(machine, state, steps.features[0])
            for feature in range(n_contextual):
                totals[feature] += steps.features[0, feature]


@kernel(inline=True, allocates=False)
def _insert(order: Ints, at: int, ends: Ints, n_segments: int, gap: int, joins: int) -> int:
    """Put `at` into a gap among the places before it. Return the number of segments."""
    for later in range(at, ends[gap], -1):
        order[later] = order[later - 1]
    order[ends[gap]] = at
    if joins == 0:  # a new segment
        for segment in range(n_segments, gap, -1):
            ends[segment] = ends[segment - 1] + 1
        return n_segments + 1
    for segment in range(gap + 1 - (joins & JOINS_LEFT), n_segments):
        ends[segment] += 1
    if joins == 3:  # two segments become one
        for segment in range(gap, n_segments - 1):
            ends[segment] = ends[segment + 1]
        return n_segments - 1
    return n_segments
