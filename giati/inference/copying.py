"""Teach a machine where unknown words go, from the words that its corpus merely copies."""

from collections.abc import Sequence

import numpy as np

from fst.arrays import Ints
from giati.inference.word_links import Aligned
from giati.machines.phrases import COPY, UNKNOWN

_RARE = 3


def hide_copies(pairs: Aligned, copies: Ints, words: Sequence[str]) -> Aligned:
    """Make UNKNOWN of rare words that are always copied, and of numbers that mostly are.

    They will be copied all the same, and no chance link can then drop one or change it.
    `copies` holds the target word that is spelt as each source word is, or -1.
    """
    sources, targets = pairs.source.values, pairs.target.values.copy()
    source_ends, target_ends = pairs.ends()
    is_copy = copies[sources[source_ends]] == targets[target_ends]
    count = np.bincount(sources, minlength=len(words))
    n_copied = np.bincount(sources[np.unique(source_ends[is_copy])], minlength=len(words))
    is_code = np.array([any(map(str.isdigit, word)) or "://" in word for word in words])
    codes_are_copied = 2 * n_copied[is_code].sum() > count[is_code].sum()
    hidden = (n_copied == count) & (count <= _RARE)
    hidden |= is_code & codes_are_copied & ((2 * n_copied > count) | (count <= _RARE))
    targets[target_ends[is_copy & hidden[sources[source_ends]]]] = COPY
    source = pairs.source._replace(values=np.where(hidden[sources], UNKNOWN, sources))
    return pairs._replace(source=source, target=pairs.target._replace(values=targets))
