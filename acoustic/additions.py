"""A small network of phrases for a slot, built without pynini and in a moment."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from acoustic.context import N_STATES, PAUSE_STARTS, Triphones, with_self_loops
from acoustic.lexicon import BEGINS_WORD, ENDS_WORD, FILLER_COSTS, PLACES, Lexicon
from acoustic.scorer import GaussianScorer
from fst.arrays import Ints, offsets, owners, ranges
from fst.transducer import Builder, Transducer


def phrase_network(
    phrases: Sequence[Sequence[int]], lexicon: Lexicon, scorer: GaussianScorer, cost: float
) -> Transducer:
    """Return HMMs for any one of `phrases`, which are rows of the lexicon's words.

    Phrase `p` ends by writing `p + 1` at `cost`, so the beam spares it until it has been heard.
    """
    builder = Builder()
    start, end = builder.add_states(2)
    phones = [(start, start, 0)][:0]  # the source, the target and the placed phone
    for number, words in enumerate(phrases):
        between = builder.add_states(len(words))
        builder.add_arcs(between[-1], end, 0, number + 1, cost)
        phones += [(state, state, 0) for state in between[:-1]]
        for word, before, after in zip(words, [start, *between], between, strict=False):
            for variant in range(*lexicon.first[word : word + 2]):
                placed = lexicon.pronunciations.row(variant)
                states = [before, *builder.add_states(len(placed) - 1), after]
                phones += [(*pair, one) for pair, one in zip(pairwise(states), placed, strict=True)]
    builder.add_arcs([], [])
    if phones:
        source, target, placed = np.array(phones, np.int32).T
        _add_hmms(builder, source, target, placed, len(lexicon.phones), scorer)
    return with_self_loops(builder.build(end))


def _add_hmms(
    builder: Builder,
    source: Ints,
    target: Ints,
    placed: Ints,
    n_phones: int,
    scorer: GaussianScorer,
) -> None:
    """A word's neighbours are not known, so its edges take every form that they can have."""
    opens, closes = placed & BEGINS_WORD > 0, placed & ENDS_WORD > 0
    n_left, n_right = np.where(opens, n_phones, 1), np.where(closes, n_phones, 1)
    phone = owners(offsets(n_left * n_right))
    any_left, any_right = np.divmod(ranges(0 * n_left, n_left * n_right), n_right[phone])
    left = np.where(opens[phone], any_left, np.roll(placed, 1)[phone] // PLACES)
    right = np.where(closes[phone], any_right, np.roll(placed, -1)[phone] // PLACES)
    triphones = Triphones(left, placed[phone], right)
    forms = np.column_stack([phone, triphones.marks, scorer.units(triphones)])
    forms = np.unique(forms, axis=0)
    phone, marks, units = forms[:, 0], forms[:, 1:2], forms[:, 2:]

    inner = builder.add_states(len(forms) * (N_STATES - 1)).reshape(len(forms), -1)
    states, is_first = np.column_stack([source[phone], inner, target[phone]]), np.eye(N_STATES)[0]
    costs = FILLER_COSTS[0] * (marks == PAUSE_STARTS) * is_first
    builder.add_arcs(states[:, :-1], states[:, 1:], units + 1, marks * is_first, costs)
