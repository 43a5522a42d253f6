"""Relative-entropy pruning of back-off n-grams (Stolcke 1998)."""

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Doubles, Ints
from fst.ngram import ROOT
from fst.ngram_trie import BackoffModel, Trie


def pruned(model: BackoffModel, counts: Ints, threshold: float) -> BackoffModel:
    """Drop each n-gram whose loss alone raises perplexity by less than the fraction `threshold`.

    Unigrams stay, and so do the context and the suffix of whatever stays. Back-off costs are set
    anew, so every history still sums to 1.

    Histories are weighted by their `counts`. The paper weights them by the model's own lower
    orders, but those of Kneser-Ney do not estimate how often anything occurs.
    """
    trie = model.trie
    upper = np.exp(-model.cost)
    lower = upper[trie.suffix]
    # The mass of the words that back off from each history: in its suffix, and in itself.
    lower_rest = np.maximum(1 - trie.sum_by_context(lower), 0)
    upper_rest = np.exp(-model.backoff_cost) * lower_rest

    history = trie.context
    backoff_without = np.log((lower_rest[history] + lower) / (upper_rest[history] + upper))
    rise = upper * (backoff_without + model.cost[trie.suffix] - model.cost)
    rise += upper_rest[history] * (backoff_without - model.backoff_cost[history])
    rise *= counts[history] / max(counts[ROOT], 1)
    kept = _with_parts(trie, rise >= np.log1p(threshold))

    lower_rest += trie.sum_by_context(lower * ~kept)
    upper_rest += trie.sum_by_context(upper * ~kept)
    changed = trie.sum_by_context(~kept) > 0
    backoff_cost: Doubles = model.backoff_cost.copy()
    backoff_cost[changed] = np.log(lower_rest[changed] / upper_rest[changed])
    backoff_cost[trie.sum_by_context(kept) == 0] = 0  # exactly, or it would keep its state
    return BackoffModel(_subtrie(trie, kept), model.cost[kept], backoff_cost[kept])


def _with_parts(trie: Trie, wanted: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Add the unigrams, and every n-gram that lies inside a wanted one."""
    kept = wanted.copy()
    kept[trie.levels[0]] = True
    for level in reversed(trie.levels):
        kept[trie.context[level][kept[level]]] = True
        kept[trie.suffix[level][kept[level]]] = True
    return kept


def _subtrie(trie: Trie, kept: NDArray[np.bool_]) -> Trie:
    number = np.zeros(trie.n_nodes + 1, np.int32)
    np.cumsum(kept, out=number[1:])
    context, suffix = number[trie.context[kept]], number[trie.suffix[kept]]
    return Trie(number[trie.first], context, suffix, trie.word[kept])
