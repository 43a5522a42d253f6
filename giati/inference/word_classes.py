"""Word classes by the exchange algorithm, which raises a class bigram's likelihood (Och 1999)."""

import numpy as np

from fst.arrays import Doubles, Ints, Ragged, offsets
from fst.kernels import kernel

_SWEEPS = 6


def word_classes(sentences: Ragged, n_words: int, n_classes: int) -> Ints:
    """Return a class for each word. Words that never occur go where most rare words went."""
    words = np.insert(sentences.values, sentences.first, n_words).astype(np.int64)
    counts = np.bincount(words[1:], minlength=n_words + 1)
    by_count = np.argsort(-counts[:-1], kind="stable")
    classes = np.full(n_words + 1, n_classes, np.int32)  # the sentences' edges have their own
    classes[by_count] = np.arange(n_words) % n_classes
    neighbours = _neighbours(words[:-1], words[1:]), _neighbours(words[1:], words[:-1])
    size = n_classes + 1
    pairs = np.bincount(classes[words[:-1]] * size + classes[words[1:]], minlength=size * size)
    pairs = pairs.reshape(size, size)
    tables = np.stack([pairs, pairs.T])
    n_log_n = np.arange(2 * len(words) + 1.0)
    n_log_n[1:] *= np.log(n_log_n[1:])
    for _ in range(_SWEEPS):
        _sweep(by_count[counts[by_count] > 0], counts, neighbours, classes, tables, n_log_n)
    rare = classes[:-1][counts[:-1] == 1]
    classes[counts == 0] = np.bincount(rare, minlength=1).argmax()
    return classes[:-1]


def _neighbours(words: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return, for each word, the distinct words beside it and their counts."""
    codes, counts = np.unique(words << 32 | others, return_counts=True)
    return offsets(np.bincount(codes >> 32)), codes & 0xFFFFFFFF, counts


@kernel
def _sweep(
    words: np.ndarray,
    counts: np.ndarray,
    neighbours: tuple[tuple[np.ndarray, ...], ...],
    classes: np.ndarray,
    tables: np.ndarray,
    n_log_n: Doubles,
) -> None:
    """Move each word to its best class. `tables` counts class pairs, and the same transposed."""
    size = tables.shape[1]
    totals, beside, gain = np.zeros(size, np.int64), np.zeros((2, size), np.int64), np.zeros(size)
    for word in range(len(counts)):
        totals[classes[word]] += counts[word]
    for word in words:
        repeats = 0
        for side in range(2):
            first, others, times = neighbours[side]
            for kind in range(size):
                beside[side, kind] = 0
            for at in range(first[word], first[word + 1]):
                if others[at] == word:
                    repeats = times[at]
                else:
                    beside[side, classes[others[at]]] += times[at]
        _move(tables, totals, beside, classes[word], -1, repeats, counts[word])
        for kind in range(size):
            gain[kind] = 2 * (n_log_n[totals[kind]] - n_log_n[totals[kind] + counts[word]])
            own, more, less = tables[0, kind, kind], beside[0, kind], beside[1, kind]
            # The loop below counts the pair of a class with itself twice, and each time in part.
            gain[kind] += n_log_n[own + more + less + repeats] + n_log_n[own]
            gain[kind] -= n_log_n[own + more] + n_log_n[own + less]
        for side in range(2):
            for other in range(size):
                if beside[side, other]:
                    for kind in range(size):
                        pair = np.uint32(tables[1 - side, other, kind])
                        gain[kind] += n_log_n[np.uint32(pair + beside[side, other])] - n_log_n[pair]
        for kind in range(size - 1):
            if gain[kind] > gain[classes[word]]:
                classes[word] = kind
        _move(tables, totals, beside, classes[word], 1, repeats, counts[word])


@kernel(inline=True, allocates=False)
def _move(
    tables: np.ndarray,
    totals: np.ndarray,
    beside: np.ndarray,
    kind: int,
    sign: int,
    repeats: int,
    count: int,
) -> None:
    """Add a word's counts to a class, or with a negative `sign` take them away."""
    totals[kind] += sign * count
    for side in range(2):
        tables[side, kind, kind] += sign * repeats
        for other in range(len(totals)):
            tables[side, kind, other] += sign * beside[side, other]
            tables[1 - side, other, kind] += sign * beside[side, other]
