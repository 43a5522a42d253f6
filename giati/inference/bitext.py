"""A corpus as rows of word numbers."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np
from numpy.typing import NDArray

from corpora.corpus import Utterance
from fst.arrays import Ints, Ragged
from giati.conventions import SourceSide, TargetSide, split_targets
from giati.machines.phrases import UNKNOWN

LONGEST_SENTENCE = 400  # words; longer ones are not trained on


@dataclass(frozen=True)
class Bitext:
    """One row for each utterance. In every vocabulary, word 0 is "": UNKNOWN or COPY."""

    transcripts: Ragged  # the source, with UNKNOWN for each noise mark
    source: Ragged
    targets: list[Ragged]
    source_words: list[str]
    target_words: list[list[str]]
    target_sides: list[TargetSide]
    monolingual: list[Ragged]  # for each target, sentences that translate nothing

    @property
    def lengths(self) -> NDArray:
        """The number of words on each side, the source first, of each row."""
        return np.array([side.lengths for side in (self.source, *self.targets)])

    @cached_property
    def translated(self) -> NDArray[np.bool_]:
        """For each target, whether each row has words in it."""
        return self.lengths[1:] > 0

    @cached_property
    def copies(self) -> list[Ints]:
        """For each target, the word that each source word is when it passes through, or -1."""
        copies = []
        for side, words in zip(self.target_sides, self.target_words, strict=True):
            numbers = {word if side.tokenized else word.lower(): n for n, word in enumerate(words)}
            copies.append(np.array([numbers.get(w, -1) for w in self.source_words], np.int32))
        return copies

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.source_words)}

    @property
    def checksum(self) -> str:
        digest = hashlib.sha256(json.dumps([self.source_words, self.target_words]).encode())
        for array in chain(self.transcripts, *self.targets, *self.monolingual):
            digest.update(array.tobytes())
        return digest.hexdigest()


def number_corpus(
    utterances: Sequence[Utterance],
    side: SourceSide,
    languages: Sequence[str],
    more_words: Sequence[str] = (),
    monolingual: Sequence[Sequence[str]] = (),
) -> Bitext:
    tokens = (side.tokens_and_noise(utterance.source) for utterance in utterances)
    source_words, transcripts = _numbered([list(map(side.word, row)) for row in tokens], more_words)
    source = transcripts.where(transcripts.values != UNKNOWN)
    bitext = Bitext(transcripts, source, [], source_words, [], [], [])
    for language, more in zip_longest(languages, monolingual, fillvalue=""):
        texts = [utterance.targets.get(language, "") for utterance in utterances]
        target_side, sentences = split_targets(
            language, [*texts, *filter(str.strip, more)], side.tokenized
        )
        words, rows = _numbered(sentences)
        bitext.targets.append(rows.take(np.arange(len(texts))))
        bitext.monolingual.append(rows.take(np.arange(len(texts), rows.n_rows)))
        bitext.target_words.append(words)
        bitext.target_sides.append(target_side)
    return bitext


def _numbered(sentences: list[list[str]], more: Sequence[str] = ()) -> tuple[list[str], Ragged]:
    words = sorted({"", *more, *chain.from_iterable(sentences)})
    number = {word: n for n, word in enumerate(words)}.__getitem__
    return words, Ragged.of(list(map(number, sentence)) for sentence in sentences)
