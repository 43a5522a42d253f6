"""GIATI's first step: rewrite each sentence pair as one string of bilingual symbols."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fst.arrays import Ints, Ragged, offsets, owners
from giati.inference.word_links import Aligned
from giati.machines.phrases import COPY, Phrases


def segment(
    source: Ragged, targets: Sequence[Aligned], join: bool, lean_forward: bool = False
) -> tuple[Phrases, Ints]:
    """Return every symbol of every sentence in order, and where each sentence's symbols begin.

    A target word is written at the furthest source word that it, or any target word before it, is
    linked to. An unlinked word stays with the word before it, or with the one after it if
    `lean_forward`. With `join`, a source word that writes nothing joins the next.
    """
    written_at = [_writing_places(pairs, lean_forward) for pairs in targets]
    closes = np.full(len(source.values), not (join and targets))
    for places in (*written_at, source.first[1:] - 1):
        closes[places] = True
    for places, pairs in zip(written_at, targets, strict=True):
        closes[places[pairs.target.values == COPY] - 1] = True  # a symbol copies its only word
    symbol = offsets(closes)  # of each source word, and then the count of symbols
    reads = Ragged(np.append(0, np.flatnonzero(closes) + 1).astype(np.int32), source.values)
    writes = [
        Ragged(offsets(np.bincount(symbol[places], minlength=symbol[-1])), pairs.target.values)
        for places, pairs in zip(written_at, targets, strict=True)
    ]
    return Phrases.of(reads, writes), symbol[source.first]


def _writing_places(pairs: Aligned, lean_forward: bool) -> NDArray:
    """Return the place in `source.values` at which each target word can be written."""
    source_ends, target_ends = pairs.ends()
    pair = owners(pairs.target.first)
    places = pairs.source.first[pair]
    np.maximum.at(places, target_ends, source_ends)
    if lean_forward:
        linked = np.union1d(target_ends, pairs.target.first[1:] - 1)
        places = places[linked[np.searchsorted(linked, np.arange(len(places)))]]
    return np.maximum.accumulate(places)
