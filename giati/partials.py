"""The best guess at a sentence that is still being spoken, and the part that can no longer change.

The final path will extend one of the search's prospects, so what they all begin with is stable.
"""

from collections.abc import Sequence

import numpy as np

from fst.arrays import Ints, Ragged
from fst.lattice import Lattice
from giati.machines.alternatives import COPIED, told_apart
from giati.machines.engine import Translating
from giati.machines.phrases import Phrases
from giati.machines.replay import Derivations
from giati.results import Partial
from giati.translator import Translator

# The leader's path comes first. The rows beside the derivations are the words that they read.
Prospects = tuple[Phrases, Derivations, Ragged]


def from_network(translator: Translator, lattice: Lattice, nodes: Ints, leader: int) -> Partial:
    """Read a lattice of the classic machine's phrases."""
    paths = lattice.best_edges_to(np.append(leader, nodes))
    symbols = Ragged(paths.first, lattice.edges["label"][paths.values] - 1)
    order, read = (
        np.arange(len(symbols.values), dtype=np.int32),
        translator.symbols.source.take(symbols.values),
    )
    derivations = Derivations(symbols, order, np.empty((symbols.n_rows, 0)), symbols.lengths)
    prospects = translator.symbols, derivations, Ragged(read.first[symbols.first], read.values)
    return _partial(translator, [(prospects, range(len(translator.target_sides)))], False)


def from_searches(
    translator: Translator,
    searches: Sequence[Translating],
    lattice: Lattice,
    nodes: Ints,
    leader: int,
    may_change: bool,
) -> Partial:
    """Nothing is stable if the result `may_change` when the sentence is over."""
    found = []
    for number, one in enumerate(searches):
        one.search.advance(lattice)
        derivations, edges = one.prospects(nodes, leader)
        read = Ragged(edges.first, lattice.edges["label"][edges.values] - 1)
        found.append(
            ((one.engine.machine.phrases, derivations, read), translator.targets_of(number))
        )
    return _partial(translator, found, may_change or any(one.engine.rescoring for one in searches))


def _partial(
    translator: Translator, found: Sequence[tuple[Prospects, range]], may_change: bool
) -> Partial:
    read = found[0][0][2]
    tokens = [translator.names[word] for word in read.row(0).tolist()]
    source = tokens[: 0 if may_change else _n_shared(read, read.lengths)]
    # An added phrase that is heard as separate words has its sentence translated again.
    may_change = may_change or translator.knows_an_added_phrase
    targets, stable = {}, {}
    for (phrases, derivations, read), numbers in found:
        for tape, target in enumerate(numbers):
            written, copied = derivations.written(phrases, tape)
            written, side = (
                told_apart(written, read.values[copied]),
                translator.target_sides[target],
            )
            n = 0 if may_change else _n_shared(written, derivations.settled_lengths(phrases, tape))
            targets[side.language] = _text(translator, target, written.row(0))
            stable[side.language] = _text(translator, target, written.row(0)[:n])
    return Partial(translator.transcript(tokens), targets, translator.transcript(source), stable)


def _n_shared(rows: Ragged, lengths: Ints) -> int:
    """Count the words that all rows begin with, within their `lengths`."""
    words = rows.values[rows.first[:-1, None] + np.arange(lengths.min())]
    return int(np.append((words != words[0]).any(axis=0), True).argmax())


def _text(translator: Translator, target: int, words: Ints) -> str:
    tokens = []
    for word in words.tolist():
        if (copied := word - COPIED) >= 0:
            tokens += translator.copy(copied, translator.names[copied], target)
        else:
            tokens.append(translator.target_words[target][word])
    return translator.target_sides[target].join(tokens)
