"""Choose an n-gram's order by its perplexity on sentences that it has not seen."""

import numpy as np

from fst.arrays import Ragged
from fst.ngram import sentence_costs
from fst.smoothing import Smoothing, estimate

_FEWEST_HELD_OUT, _MOST_WORDS = 20, 500_000


def choose_order(
    sentences: Ragged, n_words: int, orders: range, smoothing: Smoothing, least_gain: float
) -> int:
    """Return the lowest of `orders` whose perplexity the next lowers by less than `least_gain`."""
    sentences = sentences.take(
        np.arange(0, sentences.n_rows, 1 + sentences.first[-1] // _MOST_WORDS)
    )
    is_held_out = sentences.hashes() % 10 == 0  # so that repeated sentences stay together
    if min(is_held_out.sum(), (~is_held_out).sum()) < _FEWEST_HELD_OUT:
        return orders[1]
    known, new = (sentences.take(np.flatnonzero(rows)) for rows in (~is_held_out, is_held_out))
    best = np.inf
    for order in orders:
        ngram = estimate(known, n_words, order, smoothing)
        cost = sentence_costs(ngram, new).sum() / (len(new.values) + new.n_rows)
        if cost > best - least_gain:
            return order - 1
        best = cost
    return orders[-1]
