"""Sentences and recognisers' lattices in the one form that the search over words reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corpora.corpus import WordLattice
from fst.arrays import offsets
from fst.lattice import EDGE, Lattice, one_path
from giati.conventions import SourceSide


class Source(NamedTuple):
    lattice: Lattice  # label `w + 1` is source word `w`; unknown words follow the vocabulary
    tokens: list[str]  # of each edge, as typed
    text: str | None  # if it is one sentence


def from_text(text: str, side: SourceSide, numbers: Mapping[str, int]) -> Source:
    tokens = side.tokens(text)
    return Source(one_path(_labels(tokens, side, numbers)), tokens, " ".join(text.split()))


def from_lattice(
    words: WordLattice, place: str, side: SourceSide, numbers: Mapping[str, int]
) -> Source:
    from corpora.lattice_graphs import respelt

    words = respelt(words, lambda word: " ".join(side.tokens(word)), place)
    edges = np.zeros(len(words.words), EDGE)
    edges["source"], edges["cost"] = words.source, words.cost
    edges["label"] = _labels(words.words, side, numbers)
    first = offsets(np.bincount(words.target, minlength=words.n_nodes))
    return Source(Lattice(first, edges), list(words.words), None)


def _labels(tokens: Sequence[str], side: SourceSide, numbers: Mapping[str, int]) -> list[int]:
    new: dict[str, int] = {}
    return [
        1 + (numbers.get(side.word(token)) or new.setdefault(token, len(numbers) + len(new)))
        for token in tokens
    ]
