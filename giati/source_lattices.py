"""Sentences and recognisers' lattices in the one form that the search over words reads."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corpora.corpus import WordLattice
from fst.arrays import offsets
from fst.lattice import EDGE, Lattice, one_path
from giati.conventions import SourceSide
from giati.glossary import Glossary


class Source(NamedTuple):
    """Label `w + 1` is source word `w`. Added phrases come next, and then unknown words."""

    lattice: Lattice
    tokens: list[str] | None  # of each edge, as typed; None if they were heard
    text: str | None  # if it is one sentence


def from_text(text: str, side: SourceSide, numbers: Mapping[str, int], added: Glossary) -> Source:
    tokens = added.merged(side.tokens(text), side)
    labels = _labels(tokens, side, numbers, added)
    return Source(one_path(labels), tokens, " ".join(text.split()))


def from_lattice(
    words: WordLattice, place: str, side: SourceSide, numbers: Mapping[str, int], added: Glossary
) -> Source:
    from corpora.lattice_graphs import respelt

    words = respelt(words, lambda word: " ".join(side.tokens(word)), place)
    edges = np.zeros(len(words.words), EDGE)
    edges["source"], edges["cost"] = words.source, words.cost
    edges["label"] = _labels(words.words, side, numbers, added)
    first = offsets(np.bincount(words.target, minlength=words.n_nodes))
    return Source(Lattice(first, edges), list(words.words), None)


def _labels(
    tokens: Sequence[str], side: SourceSide, numbers: Mapping[str, int], added: Glossary
) -> list[int]:
    new: dict[str, int] = {}

    def number(token: str) -> int:
        if added.entries and (entry := added.find(token, side)) is not None:
            return len(numbers) + entry
        first_unknown = len(numbers) + len(added.entries)
        return numbers.get(side.word(token)) or new.setdefault(token, first_unknown + len(new))

    return [1 + number(token) for token in tokens]
