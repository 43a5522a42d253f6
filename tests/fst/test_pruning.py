import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fst.arrays import Ragged
from fst.ngram import sentence_costs
from fst.ngram_trie import count_ngrams
from fst.pruning import pruned
from fst.smoothing import _interpolate, _witten_bell, estimate

N_WORDS = 4
texts = st.lists(st.lists(st.integers(0, N_WORDS - 1), max_size=6), min_size=1, max_size=8)


def spelt(trie):
    grams = [()]
    for context, word in zip(trie.context[1:], trie.word[1:].tolist(), strict=True):
        grams.append((*grams[context], word))
    return grams


def plain_survivors(model, counts, threshold):
    """Take out one n-gram at a time, renormalise, and sum the relative entropy word by word."""
    grams, words = spelt(model.trie), range(N_WORDS + 1)
    listed = dict(zip(grams, np.exp(-model.cost), strict=True))
    backoff = dict(zip(grams, np.exp(-model.backoff_cost), strict=True))
    frequency = dict(zip(grams, counts / counts[0], strict=True))

    def p(gram):
        return listed.get(gram) or backoff[gram[:-1]] * p(gram[1:])

    def rise(gram):
        history = gram[:-1]
        lost = [(*history, w) for w in words if (*history, w) not in listed or w == gram[-1]]
        weight = sum(map(p, lost)) / sum(p(g[1:]) for g in lost)
        entropy = sum(p(g) * math.log(p(g) / (weight * p(g[1:]))) for g in lost)
        return math.expm1(frequency[history] * entropy)

    wanted = [gram for gram in grams if len(gram) < 2 or rise(gram) >= threshold]
    return {g[low:high] for g in wanted for high in range(len(g) + 1) for low in range(high + 1)}


@settings(max_examples=50)
@given(texts, st.integers(2, 4), st.sampled_from([1e-4, 3e-3, 0.03]))
def test_what_survives_is_what_matters_and_keeps_its_cost(text, order, threshold):
    trie, counts = count_ngrams(Ragged.of(text), N_WORDS, order)
    model = _interpolate(trie, *_witten_bell(trie, counts * (trie.word != trie.start)))
    smaller = pruned(model, counts, threshold)
    assert set(spelt(smaller.trie)) == plain_survivors(model, counts, threshold)
    before = dict(zip(spelt(trie), model.cost, strict=True))
    assert smaller.cost.tolist() == [before[gram] for gram in spelt(smaller.trie)]


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell"])
def test_higher_thresholds_trade_fit_for_size_down_to_the_unigrams(smoothing):
    steps = np.random.default_rng(0).zipf(2, (300, 8))
    text = Ragged.of((steps.cumsum(axis=1) % 30).tolist())
    ngrams = [estimate(text, 30, 3, smoothing, prune) for prune in (0, 1e-4, 1e-3, 1e-2, 9)]
    assert (np.diff([len(ngram.word) for ngram in ngrams]) < 0).all()
    assert (np.diff([sentence_costs(ngram, text).sum() for ngram in ngrams]) > 0).all()
    assert (ngrams[-1].n_states, len(ngrams[-1].word)) == (1, 30)
