"""A machine with its vocabularies: from text to a lattice, and from any lattice to results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from acoustic.context import WORD_STARTS
from corpora.tokens import bare
from fst.arrays import Ints
from fst.lattice import Lattice, one_path
from fst.search import Beams
from giati.conventions import SourceSide, TargetSide
from giati.machines.machine import Machine
from giati.machines.phrases import COPY, UNKNOWN
from giati.machines.search import search_words
from giati.results import Phrase, Result, Word

TEXT_BEAMS = Beams(beam=12, max_active=16)


@dataclass(frozen=True)
class Translator:
    source_side: SourceSide
    target_sides: list[TargetSide]
    source_words: list[str]
    target_words: list[list[str]]
    machine: Machine

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.source_words)}

    def translate(self, id: str, text: str, beams: Beams, nbest: int) -> Result:
        side = self.source_side
        tokens = side.tokens(text)
        labels = [self.numbers.get(side.word(token), UNKNOWN) + 1 for token in tokens]
        lattice = search_words(self.machine, one_path(labels), beams)
        assert lattice is not None  # any word can pass through
        return self.result(id, lattice, nbest, typed=(" ".join(text.split()), tokens))

    def result(
        self,
        id: str,
        lattice: Lattice,
        nbest: int,
        *,
        typed: tuple[str, list[str]] | None = None,
        frame_shift: float = 0.0,
    ) -> Result:
        """Read the best path, and its rivals, from a search of `typed` text or else of sound."""
        phrases, n_targets = self.machine.phrases, len(self.target_sides)
        spellings = (phrases.targets, n_targets) if n_targets else (phrases.source, 1)
        wanted, found = nbest, dict[str, Result]()
        while True:  # different words can still join into the same text
            paths = lattice.best_paths(wanted, *spellings)
            for number, cost in enumerate(paths.cost.tolist()):
                span = slice(*paths.labels.first[number : number + 2])
                labels, times = paths.labels.values[span], paths.times[span]
                result = self._read_path(id, labels, times * frame_shift, cost, typed)
                found.setdefault(str(result), result)
            if len(found) >= nbest or len(paths.cost) < wanted or wanted > 16 * nbest:
                break
            wanted *= 2
        results = tuple(found.values())[:nbest]
        return replace(results[0], nbest=results if nbest > 1 else (), lattice=lattice)

    def _read_path(
        self, id: str, labels: Ints, times: np.ndarray, cost: float, typed: tuple | None
    ) -> Result:
        path = self.machine.phrases.take(labels[labels > 0] - 1)
        if typed:
            (source, tokens), words = typed, None
        else:
            tokens = [self.source_words[word] for word in path.source.values.tolist()]
            source, words = self.source_side.join(tokens), tuple(timed_words(tokens, labels, times))
        bounds, rows = path.source.first.tolist(), iter(path.targets.rows())
        phrases, outputs = [], [list[str]() for _ in self.target_sides]
        for start, end in pairwise(bounds):
            pieces = {}
            for side, known, output in zip(
                self.target_sides, self.target_words, outputs, strict=True
            ):
                piece = [tokens[start] if word == COPY else known[word] for word in next(rows)]
                pieces[side.language] = side.join(piece, whole=False)
                output += piece
            phrases.append(Phrase(self.source_side.join(tokens[start:end]), pieces, start, end))
        targets = {
            side.language: side.join(output)
            for side, output in zip(self.target_sides, outputs, strict=True)
        }
        return Result(id, source, targets, round(cost, 4), words, tuple(phrases))

    def is_sound(self) -> bool:
        sizes = [len(words) for words in self.target_words]
        return len(sizes) == len(self.target_sides) and self.machine.is_sound(
            len(self.source_words), sizes
        )


def timed_words(words: Sequence[str], marks: Ints, times: np.ndarray) -> Iterator[Word]:
    """A word lasts from its own mark to the next mark of any kind."""
    times = times[marks < 0].round(3).tolist()
    starts = np.flatnonzero(marks[marks < 0] == WORD_STARTS).tolist()
    return (Word(bare(w), times[at], times[at + 1]) for w, at in zip(words, starts, strict=True))
